"""Reconstructability analysis beside pyoccam, on pyoccam's two samples, from file to best model."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.timing import row, seconds
from bnkit.screening import ra

SAMPLES = {"dementia": "dementia05.txt", "landslides": "landslides.txt"}

# In a process of its own, since it prints as it goes and keeps its fits between searches.
PYOCCAM = """
import sys, time, pyoccam
start = time.perf_counter()
manager = pyoccam.VBMManager()
manager.init_from_command_line(["occam", sys.argv[1]])
manager.generate_search_report(sys.argv[2] + "-up", 7, 3)
print(time.perf_counter() - start, file=sys.stderr)
"""


def pyoccam_seconds(path: Path, kind: str) -> float:
    command = [sys.executable, "-c", PYOCCAM, str(path), kind]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return float(done.stderr.split()[-1])


def search(path: Path, kind: str) -> object:
    """What pyoccam reports: the best models, and each kept model's statistics and accuracy."""
    found = ra.search(path, kind=kind)
    return found.best, found.to_frame()


def checked_search(path: Path, kind: str) -> object:
    found = ra.search(path, kind=kind)
    return found.p, found.cross_validated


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
    for kind in ("loopless", "full", "state"):
        ours = seconds(partial(checked_search, paths["landslides"], kind), warm=False)
        row(f"landslides, {kind} search with 199 shuffles and 5 folds", ours)
    row("dementia, state-based search", seconds(partial(search, paths["dementia"], "state")))
