"""How much longer each command takes when neither Numba nor Matplotlib has cached anything."""

import os
import tempfile
from pathlib import Path

from benchmarks.timing import line
from benchmarks.workload import LINES, SIZES, Workload, chosen

HEADER = "| Command | First run | Second run | Excess |"


def main(*names):
    with tempfile.TemporaryDirectory() as folder:
        work = Workload(Path(folder, "work"), SIZES[0])
        for name in chosen(names, list(LINES)):
            caches = tempfile.mkdtemp(dir=folder)
            env = os.environ | {"NUMBA_CACHE_DIR": caches, "MPLCONFIGDIR": caches}
            first, second = (work.seconds(LINES[name], env) for _ in range(2))
            line(f"`{name}`", *(f"{t:.1f} s" for t in (first, second, max(first - second, 0))))
