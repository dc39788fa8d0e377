"""G²: how far a network of categories falls short of the best that any model could do."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from bnkit.evaluation.study import SIGNIFICANT, Candidate, Study
from bnkit.learning.driver import COMPARED, refine
from bnkit.network.evidence.encoding import Evidence

_DENSE = 5  # complete cases for each possible pattern, from which the chi-squared law holds
_SPARSE = 20  # possible patterns for each case, past which G² can detect next to nothing
_MOST_PATTERNS = 4096  # that a saturated model is fitted over, where there are gaps


class AbsoluteFit(NamedTuple):
    """`how` says how `p` was found, or why it is missing."""

    g2: float
    df: float
    p: float
    how: str

    @property
    def fails(self) -> bool:
        return self.p <= SIGNIFICANT

    def __str__(self) -> str:
        if math.isnan(self.p):
            return f"Absolute fit is not tested: {self.how}."
        verdict = "does not fit the cases" if self.fails else "fits within chance"
        return (
            f"The model {verdict}: G² is {self.g2:,.1f} on {self.df:,.0f} degrees of freedom "
            f"({p_text(self.p)}, {self.how})."
        )


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def absolute_fit(study: Study, fit: Candidate, rng: np.random.Generator | None) -> AbsoluteFit:
    """Gaps are taken to be missing at random. Without `rng` there is no bootstrap."""
    layout, evidence = fit.layout, study.evidence
    if evidence.scores or layout.scales:
        return AbsoluteFit(math.nan, math.nan, math.nan, "G² allows no scores or covariates")
    patterns = math.prod(layout.structure.sizes[v] for v in evidence.columns)
    complete = _complete(evidence)
    if not complete.all() and patterns > _MOST_PATTERNS:
        how = f"there are gaps, and over {_MOST_PATTERNS:,} possible patterns"
        return AbsoluteFit(math.nan, math.nan, math.nan, how)
    found = fit.identifiability
    spent = layout.n_parameters - (found.n_parameters - found.rank if found else 0)
    g2, df = _g2(evidence, fit), float(min(patterns, 10**300) - 1 - spent)
    if df <= 0:
        return AbsoluteFit(g2, 0, math.nan, "the model leaves no degree of freedom")
    if study.sampled:
        return AbsoluteFit(g2, df, math.nan, study.untested)
    if evidence.weights[complete].sum() >= _DENSE * patterns:
        return AbsoluteFit(g2, df, float(chdtrc(df, g2)), "by the chi-squared law")
    if patterns > _SPARSE * study.cases:
        return AbsoluteFit(g2, df, math.nan, "there are far more possible patterns than cases")
    if study.untested or rng is None:
        how = f"so sparse a table needs the bootstrap, and {study.untested or 'it was not run'}"
        return AbsoluteFit(g2, df, math.nan, how)

    def statistic(rows: Evidence) -> float:
        sample = study.on(rows, layout)
        return _g2(sample.evidence, sample.quick_fit(layout, lambda _: fit.point[None]))

    p = study.p_value(statistic(evidence), map(statistic, study.samples(fit, rng)))
    return AbsoluteFit(g2, df, p, "by the bootstrap")


def _complete(evidence: Evidence) -> np.ndarray:
    return np.all([column.codes > 0 for column in evidence.columns.values()], axis=0)


def _g2(evidence: Evidence, fit: Candidate) -> float:
    weights = evidence.weights
    if _complete(evidence).all():
        best = weights @ np.log(weights / weights.sum())
    else:
        problem = _Saturated.of(evidence)
        size = problem.allowed.shape[1]
        best = refine(problem, np.full((1, size), 1 / size), COMPARED)[0].objective
    return max(2 * float(best - fit.log_likelihood), 0.0)


@dataclass(frozen=True)
class _Saturated:
    """One free chance for each complete pattern, as a problem for EM."""

    allowed: csr_array  # (rows, patterns)
    weights: np.ndarray
    n_rows: int
    positive: slice

    @classmethod
    def of(cls, evidence: Evidence) -> _Saturated:
        n_rows = len(evidence.weights)
        allowed = np.ones((n_rows, 1), bool)
        for column in evidence.columns.values():
            states = column.vectors[column.codes] > 0
            allowed = (allowed[:, :, None] & states[:, None]).reshape(n_rows, -1)
        return cls(csr_array(allowed, dtype=float), evidence.weights, n_rows, slice(None))

    def __call__(self, points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = points / points.sum(axis=1, keepdims=True)
        seen = chances @ self.allowed.T
        counts = chances * ((self.weights / seen) @ self.allowed)
        return counts / self.weights.sum(), np.log(seen) @ self.weights
