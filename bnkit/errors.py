"""The one family of errors. Every message says where, what, and how to mend it."""

from collections.abc import Iterable


class BnkitError(Exception):
    """A mistake that the user can mend. Commands print it and exit with status 2."""


class NetworkError(BnkitError, ValueError):
    """A network or model that is invalid, or unfit for what was asked of it."""


class DataError(BnkitError, ValueError):
    """A table of cases, or an argument, that cannot be used as given."""


class EvidenceError(BnkitError, ValueError):
    """A finding that is invalid or impossible. `name` is the finding at fault."""

    def __init__(self, message: str, name: str | None = None) -> None:
        super().__init__(message)
        self.name = name


class UnknownNameError(BnkitError, KeyError):
    """A look-up of a node or state that does not exist."""

    def __str__(self) -> str:
        return str(self.args[0])


class LimitError(BnkitError):
    """A job past one of the limits in docs/reference/limits.md, refused before the work starts."""


class BnkitWarning(UserWarning):
    """Something left out or changed in work that succeeded. Commands print it as a note."""


def listing(names: Iterable[object], last: str = "and", most: int = 12) -> str:
    """Join names as prose: 'a, b and c'. A long list is cut short with a count."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def suggest(typed: object, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest choice, if one is near, and all of them."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(typed)[:200].casefold(), folded, n=1)
    guess = f"Did you mean '{folded[nearest[0]]}'? " if nearest else ""
    return f"{guess}Choose {listing(folded.values(), 'or')}."


def require_count(name: str, value: object, least: int, most: int) -> int:
    """Return an argument that must be a whole number from `least` to `most`."""
    whole = value.__index__() if hasattr(value, "__index__") else None
    if whole is None or not least <= whole <= most:
        raise DataError(f"{name} is {value!r}. Give a whole number from {least:,} to {most:,}.")
    return int(whole)


def require_seed(seed: object) -> int | None:
    """Return a random seed. None asks for fresh randomness."""
    return None if seed is None else require_count("seed", seed, 0, 2**128)
