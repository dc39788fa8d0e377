"""Each command as a whole process, on simulated input and on ten times as much.

Commands that read only a model or a rule base get one that is fitted to more patients, or has ten
times the rules, individuals or precision.
"""

import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import line
from benchmarks.workload import LINES, SIZES, Workload, chosen

HEADER = "| Command | 300 patients | 3,000 patients | The demo, in multiples of `import pandas` |"
FIT_DEMO = "fit ld_adhd.yaml ld_adhd_cases.csv -o demo.yaml"
DEMO = {
    "check": "check ld_adhd.yaml ld_adhd_cases.csv",
    "cut": "cut ld_adhd_cases.csv",
    "fit": FIT_DEMO,
    "predict": "predict demo.yaml ld_adhd_cases.csv -o demo.csv",
    "report": "report demo.yaml ld_adhd_cases.csv -o demo.html",
}


def main(*names):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (Workload(Path(folder, str(n)), n) for n in SIZES)
        small.seconds(FIT_DEMO)
        pandas = statistics.median(small.python("-c", "import pandas") for _ in range(5))
        line("`import pandas`", f"{pandas:.2f} s", "", "")
        for name in chosen(names, list(LINES)):
            # The better of two, since the first may compile.
            times = min(small.seconds(LINES[name]) for _ in range(2)), large.seconds(LINES[name])
            demo = f"{_multiple(small, DEMO[name]):.1f}×" if name in DEMO else ""
            line(f"`{name}`", *(f"{time:.2f} s" for time in times), demo)


def _multiple(work, command):
    return statistics.median(
        work.seconds(command) / work.python("-c", "import pandas") for _ in range(3)
    )
