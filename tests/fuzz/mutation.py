"""Seeded damage to texts, of the kinds that editing by hand, or a broken copy, brings."""

import base64
import random
import re

import numpy as np

NUMBERS = (
    *("0", "1", "2", "-1", "-0", "0.5", "1.5", "30", "1000", "1e9", "99999999999999999999"),
    *("1e-320", "1e-30", "1e30", "1e300", "-1e300", "1e999", "nan", "inf", "-inf", "1,5", "٣", "²"),
)
WORDS = (
    *NUMBERS,
    *("", " ", "x", "no", "true", "null", "é", "\0", "\n", "\t", "\ufeff", "9" * 5000, "a " * 3000),
    *("[]", "{}", "[a]", "[1, 1]", "[[1]]", "{a: b}", "*a", "&a", "(" * 100, "1:2," * 1000),
    *"()[]{}<>=,;:.-+*/\\|#%'\"",
)
_TOKEN = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?|\w+|\s+|.", re.DOTALL)
_GROUP = re.compile(r"\[[^][]*\]|\{[^{}]*\}|\([^()]*\)|<(\w+)[^<>]*>[^<>]*</\1>")
_PACKED = re.compile(r"(?<=: \|\n)(?: +[A-Za-z0-9+/=]+\n)+")


def mutated(text: str, rng: random.Random) -> str:
    """With one change, mostly, since a file with many is refused at its first."""
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice([_token, _token, _number, _number, _group, _line, _packed])(text, rng)
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.02 else text


def _replaced(text, rng, found, new):
    if not found:
        return text + rng.choice(WORDS)
    old = rng.choice(found)
    return text[: old.start()] + new(old[0]) + text[old.end() :]


def _token(text, rng):
    found = [match for match in _TOKEN.finditer(text) if match[0].strip()]
    own = rng.choice(found)[0] if found else ""
    return _replaced(
        text, rng, found, lambda old: rng.choice([own, own, old + own, rng.choice(WORDS)])
    )


def _number(text, rng):
    found = [match for match in _TOKEN.finditer(text) if re.match(r"-?\d", match[0])]
    return _replaced(text, rng, found, lambda old: rng.choice([*NUMBERS, f"-{old}", f"{old}0"]))


def _group(text, rng):
    found = list(_GROUP.finditer(text))
    other = rng.choice(found)[0] if found else ""
    return _replaced(
        text, rng, found, lambda old: rng.choice([other, old * 2, old[0] + old[-1], "", "1"])
    )


def _line(text, rng):
    lines = text.split("\n")
    line = lines.pop(place := rng.randrange(len(lines)))
    if rng.random() < 0.5:
        lines.insert(place, line)
        lines.insert(rng.randrange(len(lines)), line)
    return "\n".join(lines)


def _packed(text, rng):
    """One of the doubles that a model file keeps in base64."""

    def changed(old):
        try:
            numbers = np.frombuffer(base64.b64decode(old)).copy()
        except ValueError:
            return ""
        numbers[rng.randrange(len(numbers))] = rng.choice([0, -1, 900, -900, 1e300, 1e-300, np.nan])
        return f"{re.match(' +', old)[0]}{base64.b64encode(numbers.tobytes()).decode()}\n"

    found = list(_PACKED.finditer(text))
    return _replaced(text, rng, found, changed) if found else _token(text, rng)
