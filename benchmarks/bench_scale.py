"""A registry of a million simulated LD/ADHD rows through the command line, beside pandas.

Times are of whole processes, except where pandas' is that of its call alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import EXAMPLES, duration, line

HEADER = "| Work | Time | Peak memory | × pandas' read, whole process | × its call alone |"
NETWORK = EXAMPLES / "ld_adhd.yaml"
# Children make and read the tables, since each later child starts out as large as this process.
_WRITE = """
import sys
from benchmarks.peers import cohort

for n in range(int(sys.argv[2])):
    cases = cohort(10**6, 3 + n)
    cases["id"] = [f"sim{n * 10**6 + row + 1:03}" for row in range(10**6)]
    cases.to_csv(sys.argv[1], index=False, header=n == 0, mode="a")
"""
_WARM = """
import sys, bnkit
from benchmarks.peers import cohort

cases = cohort(20_000)
bnkit.predict(bnkit.fit(sys.argv[1], cases, restarts=2, replicates=2).network, cases)
"""
_READ = """
import sys, time, pandas

start = time.perf_counter()
pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start)
"""


def main(millions=1):
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), f"{millions * 10**6:,} rows"
        cases, model = folder / "cases.csv", folder / "model.yaml"
        run("-c", _WRITE, cases, millions)
        # So that no compilation is timed.
        run("-c", _WARM, NETWORK)
        whole, memory, alone = sorted(run("-c", _READ, cases) for _ in range(3))[1]

        def report(work, seconds, memory, beside=True):
            ratios = (f"{seconds / each:.1f}×" * beside for each in (whole, float(alone)))
            line(work, duration(seconds), f"{memory:,.0f} MB", *ratios)

        def command(work, *words, beside=True):
            report(work, *run("-m", "bnkit", *words)[:2], beside)

        report(f"pandas reads {rows} of CSV", whole, memory)
        command(f"Fit {rows} of CSV", "fit", NETWORK, cases, "-o", model)
        command(f"Predict {rows} of CSV", "predict", model, cases, "-o", folder / "out.csv")
        many, out, n = folder / "many.parquet", folder / "out.parquet", millions * 10**6
        command(f"Simulate {rows} as Parquet", "simulate", model, "-n", n, "-o", many, beside=False)
        command(f"Predict {rows} of Parquet", "predict", model, many, "-o", out, beside=False)


def run(*words):
    """A Python child's seconds, its peak memory in MB, and what it printed."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE, text=True)
    with child.stdout:
        printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(map(str, words))} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed
