"""Time one piece of work in a fresh process, with its loading told apart."""

import subprocess
import sys
import time
from typing import NamedTuple

from benchmarks.timing import row

# The second run finds the kernels loaded. Import times go to the same stream, before their run's.
SCRIPT = """
import sys, time
for _ in range({runs}):
    print("begun", file=sys.stderr, flush=True)
    start = time.perf_counter()
    exec({work!r})
    print("took", time.perf_counter() - start, file=sys.stderr, flush=True)
"""


class Times(NamedTuple):
    whole: float
    less_imports: float  # and less the interpreter's start and exit
    less_kernels: float  # and less Numba's loading of cached kernels too


def command(*words: object) -> str:
    """A bnkit command as Python."""
    return f"from bnkit.cli.main import main; assert not main({list(map(str, words))!r})"


def python_times(work: str) -> Times:
    """After a run that fills Numba's cache."""
    less_imports(work, 1)
    return Times(_whole([sys.executable, "-c", work]), *less_imports(work, 2))


def r_times(package: str, work: str) -> Times | None:
    """None where R lacks the package."""
    script = f'library({package}); cat("", system.time({{{work}}})[["elapsed"]])'
    start = time.perf_counter()
    try:
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    own = float(done.stdout.split()[-1])
    return Times(time.perf_counter() - start, own, own)


def rows(work: str, ours: Times, peer: str, theirs: Times | None) -> None:
    """A peer has no kernels to load, and only its first run counts."""
    whole, first = theirs[:2] if theirs else (None, None)
    row(f"{work}: whole process", ours.whole, peer, whole)
    row(f"{work}: less start and imports", ours.less_imports, peer, first)
    row(f"{work}: less the loading of kernels too", ours.less_kernels, peer, first)


def _whole(words: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(words, capture_output=True, check=True)
    return time.perf_counter() - start


def less_imports(work: str, runs: int) -> list[float]:
    """The time of each of several runs in one process."""
    words = [sys.executable, "-X", "importtime", "-c", SCRIPT.format(work=work, runs=runs)]
    errors = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    times, imports = [], 0.0
    for line in errors.splitlines():
        if line == "begun":
            imports = 0
        elif line.startswith("import time:") and (own := line[12:].split()[0]).isdigit():
            imports += int(own) / 1e6
        elif line.startswith("took "):
            times.append(float(line[5:]) - imports)
    return times
