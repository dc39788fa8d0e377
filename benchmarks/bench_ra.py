"""Reconstructability analysis beside pyoccam, on pyoccam's two samples, from file to best model."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.processes import command, less_imports, python_times, rows
from benchmarks.timing import row, seconds
from bnkit.screening import ra

SAMPLES = {"dementia": "dementia05.txt", "landslides": "landslides.txt"}

# In a process of its own, since it prints as it goes and keeps its fits between searches.
PYOCCAM = """
import pyoccam
manager = pyoccam.VBMManager()
manager.init_from_command_line(["occam", {path!r}])
manager.generate_search_report("{kind}-up", 7, 3)
"""


def pyoccam_seconds(path: Path, kind: str) -> float:
    return less_imports(PYOCCAM.format(path=str(path), kind=kind), 1)[0]


def search(path: Path, kind: str) -> object:
    """What pyoccam reports: the best models, and each kept model's statistics and accuracy."""
    found = ra.search(path, kind=kind)
    return found.best, found.to_frame()


def checked_search(path: Path, kind: str) -> object:
    found = ra.search(path, kind=kind)
    return found.p, found.cross_validated


def whole_processes(name: str, path: Path, kind: str) -> None:
    """pyoccam has no shuffles or folds, so the same work is the command without them."""
    theirs = python_times(PYOCCAM.format(path=str(path), kind=kind))
    words = "ra", "search", path, "--kind", kind
    same = python_times(command(*words, "--permutations", 0, "--folds", 0))
    rows(f"`ra search`, {name}, {kind}, the same work", same, "pyoccam", theirs)
    default = python_times(command(*words))
    rows(f"`ra search`, {name}, {kind}, with shuffles and folds", default, "pyoccam", theirs)


def main() -> None:
    package = find_spec("pyoccam")
    if not (package and package.origin):
        row("Reconstructability: skipped, since the samples are pyoccam's", 0, "pyoccam")
        return
    paths = {name: Path(package.origin).with_name(file) for name, file in SAMPLES.items()}
    for name, path in paths.items():
        for kind in ("loopless", "full"):
            ours = seconds(partial(search, path, kind), budget=0.5)
            row(f"{name}, {kind} search", ours, "pyoccam", pyoccam_seconds(path, kind))
    whole_processes("dementia", paths["dementia"], "loopless")
    whole_processes("landslides", paths["landslides"], "loopless")
    whole_processes("landslides", paths["landslides"], "full")
    ours = seconds(partial(checked_search, paths["landslides"], "state"), warm=False)
    row("landslides, state search with 199 shuffles and 5 folds", ours)
    row("dementia, state-based search", seconds(partial(search, paths["dementia"], "state")))
