"""Time bnkit and a peer in the same run, and print one Markdown row for each comparison."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

EXAMPLES = Path(__file__).parent.parent / "networks"
HEADER = "| Work | bnkit | Peer | Peer's time | Ratio |"


def reference(path: str) -> Path:
    """A file of the outside reference data."""
    folder = os.environ.get("BNKIT_REFERENCE_DATA")
    if not folder:
        raise SystemExit("Point BNKIT_REFERENCE_DATA at the reference data to run this group.")
    return Path(folder) / path


def seconds(work: Callable[[], object], budget: float = 1.0, warm: bool = True) -> float:
    """The median time of as many calls as fit the budget, after one call to warm up."""
    if warm:
        work()
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def r_seconds(package: str, script: str) -> float | None:
    """The last number that an R script prints, or None where R lacks the package."""
    if not shutil.which("Rscript"):
        return None
    command = ["Rscript", "-e", f"suppressMessages(library({package})); {script}"]
    done = subprocess.run(command, capture_output=True, text=True)
    return float(done.stdout.split()[-1]) if done.returncode == 0 else None


def row(work: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    """Print one comparison. The ratio is the peer's time over bnkit's."""
    if theirs is None:
        cells = ["not installed" if peer else "", ""]
    else:
        ratio = theirs / ours
        cells = [duration(theirs), f"{ratio:,.{0 if ratio >= 10 else 1}f}×"]
    print("|", " | ".join([work, duration(ours), peer, *cells]), "|", flush=True)


def line(*cells: object) -> None:
    """Print one row of a table that holds no times."""
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def duration(time: float) -> str:
    unit, name = (1, "s") if time >= 0.9995 else (1e-3, "ms") if time >= 9.995e-4 else (1e-6, "µs")
    return f"{time / unit:.3g} {name}"
