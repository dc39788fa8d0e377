"""The `bnkit` command as a process of its own, which `python -m bnkit` runs too."""

import gc

# Loading libraries makes some 300,000 objects and no garbage. At Python's own threshold of 700,
# looking through them again and again takes a tenth of a short command.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def run() -> int:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from bnkit.cli.main import main

    status = main()
    gc.freeze()  # or the interpreter would look through them all once more on its way out
    return status


if __name__ == "__main__":
    raise SystemExit(run())
