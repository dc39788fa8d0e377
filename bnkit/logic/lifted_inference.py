"""Exact inference for weighted rules over many interchangeable individuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bnkit.files import PathLike
from bnkit.logic.cells import cells_of
from bnkit.logic.markov_logic import read_theory
from bnkit.logic.model_counting import count
from bnkit.logic.result import Tabulated
from bnkit.tables.display import Grid, Section


@dataclass(frozen=True, repr=False)
class Lifted(Tabulated):
    """`probabilities[atom]` is for an individual, or two different ones, drawn at random.

    `groups` has the same for a member of each group of evidence. `log_z` is the logarithm of the
    summed weight of all worlds that agree with the evidence.
    """

    name: str
    size: int
    log_z: float  # of the summed weight of the worlds that agree with the evidence
    probabilities: dict[str, float]
    groups: dict[str, dict[str, float]]  # the same for a member of each group, given evidence
    terms: int

    def sections(self) -> Iterator[Section]:
        facts = f"{self.size:,} individuals; ln Z = {self.log_z:,.6f}; {self.terms:,} terms summed."
        yield f"{self.name}\n{facts}".strip()
        yield self.grid()

    def grid(self) -> Grid:
        rows = [
            (atom, chance, *(group.get(atom) for group in self.groups.values()))
            for atom, chance in self.probabilities.items()
        ]
        return Grid(["atom", "probability", *self.groups], rows)


def lift(rules: PathLike, *, size: int | None = None) -> Lifted:
    """Find the probability of each predicate under weighted rules, without grounding them.

    Args:
        rules: The path of a file of weighted rules.
        size: The number of individuals, in place of the file's.

    Returns:
        A `Lifted`, with `log_z` and the `probabilities`, overall and in each of the `groups` of
        evidence.

    Example:
        >>> import bnkit
        >>> from bnkit import logic
        >>> result = logic.lift(bnkit.example("ward.rules.yaml"), size=10)
        >>> round(result.groups["feverish"]["Carrier(x)"], 3)
        0.263
    """
    theory = read_theory(rules, size)
    totals = count(theory, cells_of(theory))
    n = sum(group.size for group in theory.groups)
    own = [f"{name}({','.join('x' * arity)})" for name, arity in theory.arities.items()]
    overall = _named(own, totals.holders.sum(axis=0) / n)
    if n > 1:
        pairs = [f"{name}(x,y)" for name in theory.predicates(2)]
        overall |= _named(pairs, totals.links / (n * n - n))
    groups = {
        group.name: _named(own, holders / group.size)
        for group, holders in zip(theory.groups, totals.holders, strict=True)
        if len(theory.groups) > 1
    }
    return Lifted(theory.name, n, totals.log_z, overall, groups, totals.terms)


def _named(atoms: list[str], shares: np.ndarray) -> dict[str, float]:
    """Probabilities by atom, without the predicates that stand in for `exists`."""
    pairs = zip(atoms, shares.clip(0, 1).tolist(), strict=True)
    return {atom: share for atom, share in pairs if " " not in atom}
