"""The `bnkit` command as a process of its own, which `python -m bnkit` runs too."""

import gc
import os
import time

# Loading libraries makes a great many objects and little garbage, and looking through them again
# and again takes a tenth of a short command. Longer work needs that search, to free its blocks.
_STARTING_SECONDS = 1.5
_YOUNG_OBJECTS_ONLY = 2000, 10**6


def run() -> int:
    # bnkit spreads its own work. The matrix libraries' threads would only spin beside it.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    _collect_less_at_first()
    from bnkit.cli.main import main

    status = main()
    gc.freeze()  # or the interpreter would look through them all once more on its way out
    return status


def _collect_less_at_first() -> None:
    usual, started = gc.get_threshold(), time.monotonic() + _STARTING_SECONDS

    def restore(phase: str, counts: dict[str, int]) -> None:
        if time.monotonic() > started:
            gc.set_threshold(*usual)
            gc.callbacks.remove(restore)

    gc.set_threshold(*_YOUNG_OBJECTS_ONLY)
    gc.callbacks.append(restore)


if __name__ == "__main__":
    raise SystemExit(run())
