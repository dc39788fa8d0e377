"""Fit rival networks to the same cases by maximum likelihood, and test them by the bootstrap."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from bnkit import stats
from bnkit.discretize.continuous import Continuous
from bnkit.engine.batch import Column
from bnkit.errors import DataError
from bnkit.learning.driver import MAXIMISED, ROUGH, Solution, refine, solve
from bnkit.learning.identifiability import Identifiability, identifiability
from bnkit.learning.objective import Objective
from bnkit.learning.preparation import PILOT_ROWS
from bnkit.network.evidence.encoding import Evidence, encode, evidence_of
from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout

MAX_BOOTSTRAP = 10_000
MAX_BOOTSTRAP_ROWS = 10_000  # beyond which BIC decides alone
SIGNIFICANT = 0.05
_WORTH_THREADS = 20_000  # rows times values; a smaller step is mostly Python's own time
_FIRST_FEW = 5  # samples, before their spread is trusted at all
_OUT_OF_REACH = 0.05  # samples still expected beyond the observed value, at which a test stops
_LEAST_SPREAD = 0.1  # of cube roots; a chi-square's is more up to 100 degrees of freedom
_DRAWN_TOGETHER, _DRAWN_ROWS = 8, 20_000  # the most samples and rows in one simulation
_TIE = 1e-6
_ENOUGH = 0.1  # share of the samples beyond the observed value, at which a test stops early


@dataclass(frozen=True, eq=False)
class Candidate:
    """A network at the maximum of its likelihood."""

    layout: Layout
    point: np.ndarray
    log_likelihood: float  # of the evidence, without the study's `log_factor`
    recorded: tuple[int, ...] = ()
    solution: Solution = field(default_factory=lambda: Solution([]))
    stand_in: Candidate | None = None  # whose identifiability is taken for its own

    @cached_property
    def identifiability(self) -> Identifiability | None:
        if self.stand_in:
            return self.stand_in.identifiability
        return identifiability(self.layout, self.recorded)

    @property
    def identified(self) -> bool:
        """One that is too large to check is given the benefit of the doubt."""
        return self.identifiability is None or self.identifiability.identified


@dataclass(frozen=True, eq=False)
class Study:
    """The distinct rows that have a finding, and how many samples a bootstrap test may draw."""

    evidence: Evidence
    recorded: tuple[int, ...] = ()
    log_factor: float = 0.0
    sampled: bool = False  # whether the weights are not frequencies, so that no test holds
    bootstrap: int = 0
    design_effect: float = 1.0  # how many cases tell as much as one would with equal weights

    @classmethod
    def of(cls, layout: Layout, records: Records, bootstrap: int) -> Study:
        encoded = encode(layout, records)
        if not (rows := np.flatnonzero(encoded.informed & (records.weights > 0))).size:
            raise DataError("No row has a finding for this model, so there is nothing to examine.")
        evidence = evidence_of(layout, records, encoded).take(rows).merged(layout)[0]
        log_factor = float(records.weights[rows] @ encoded.log_factors[rows])
        sampled = records.sampled or records.shares is not None
        effect = max(float(records.variances[rows].sum() / records.weights[rows].sum()), 1)
        return cls(evidence, tuple(encoded.columns), log_factor, sampled, bootstrap, effect)

    @property
    def cases(self) -> float:
        return float(self.evidence.weights.sum())

    @property
    def effective(self) -> float:
        """How many equally weighted cases would tell as much (Kish, 1965)."""
        return self.cases / self.design_effect

    def criteria(self, fit: Candidate) -> dict[str, float]:
        """For the `effective` cases, since unequal weights swell every gain in likelihood."""
        value = (fit.log_likelihood + self.log_factor) / self.design_effect
        size = fit.layout.n_parameters
        return {
            "aic": stats.aic(value, size),
            "bic": stats.bic(value, size, self.effective),
            "sabic": stats.sabic(value, size, self.effective),
        }

    @property
    def untested(self) -> str:
        """Why there is no bootstrap test, if there is none."""
        if self.sampled:
            return "it does not hold under sampling weights or with several rows for a patient"
        if self.cases > MAX_BOOTSTRAP_ROWS:
            return f"there are over {MAX_BOOTSTRAP_ROWS:,} cases"
        return "" if self.bootstrap else "bootstrap is 0"

    def objective(self, layout: Layout) -> Objective:
        return Objective.of(layout, layout.prior(0), self.evidence).unsmoothed()

    def fit(
        self, layout: Layout, starts: Callable[[Objective], np.ndarray], rng: np.random.Generator
    ) -> Candidate:
        """The best of some starts. On a large table they compete on a sample."""
        pilot = objective = self.objective(layout)
        if objective.n_rows > 2 * PILOT_ROWS:
            pilot = Study(self._resampled(PILOT_ROWS, rng)).objective(layout)
        parallel = pilot.n_rows * layout.n_values > _WORTH_THREADS
        solution = solve(pilot, starts(pilot), MAXIMISED, parallel=parallel)
        best = solution.best
        if pilot is not objective:
            [best] = refine(objective, objective.loosened(best.point, 1e-4)[None], MAXIMISED)
        point = objective.settled(best.point)
        return Candidate(layout, point, objective.log_likelihood(point), self.recorded, solution)

    def quick_fit(self, layout: Layout, starts: Callable[[Objective], np.ndarray]) -> Candidate:
        """As each bootstrap sample is fitted."""
        objective = self.objective(layout)
        runs = refine(objective, objective.loosened(starts(objective), 1e-3), ROUGH, parallel=False)
        point = objective.settled(max(runs, key=lambda run: run.objective).point)
        return Candidate(layout, point, objective.log_likelihood(point))

    def p_value(self, observed: float, simulated: Iterator[float]) -> float:
        """By parametric bootstrap, with the sequential stopping of Besag and Clifford (1991).

        It also stops once the remaining samples are all but sure to fall short.
        """
        beyond, values = 0, []
        for drawn in range(1, self.bootstrap + 1):
            values.append(next(simulated))
            beyond += values[-1] >= observed - _TIE
            if beyond >= max(_ENOUGH * self.bootstrap, 4):
                return beyond / drawn
            left = self.bootstrap - drawn
            if drawn >= _FIRST_FEW and left * _tail(observed, values) < _OUT_OF_REACH:
                break
        return (beyond + 1) / (self.bootstrap + 1)

    def samples(
        self,
        null: Candidate,
        rng: np.random.Generator,
        seen_as: Callable[[Evidence], Evidence] = lambda evidence: evidence,
    ) -> Iterator[Evidence]:
        """Endless samples from a fit, each as large as the study. Several are drawn at once."""
        n = max(round(self.cases), 1)
        rows = np.arange(n * min(_DRAWN_TOGETHER, max(_DRAWN_ROWS // n, 1))).reshape(-1, n)
        while True:
            yield from map(seen_as(self._simulated(null, rows.size, rng)).take, rows)

    def on(self, evidence: Evidence, layout: Layout) -> Study:
        """The same study of other rows."""
        scores = (layout.numbers[name] for name in layout.continuous if name in evidence.scores)
        recorded = (*evidence.columns, *scores)
        return replace(self, evidence=evidence.merged(layout)[0], recorded=recorded)

    def _resampled(self, n: int, rng: np.random.Generator) -> Evidence:
        weights = self.evidence.weights
        rows = rng.choice(len(weights), n, p=weights / weights.sum())
        return self.evidence.take(rows)._replace(weights=np.ones(n))

    def _simulated(self, null: Candidate, n: int, rng: np.random.Generator) -> Evidence:
        """Cases with covariates and gaps like those that were fitted."""
        layout = null.layout
        like = self._resampled(n, rng)
        levels, columns = layout.sample(null.point, like.scores, n, rng), {}
        for variable, column in like.columns.items():
            seen, states = column.codes > 0, levels[variable]
            if scale := layout.scales.get(layout.nodes[variable].name):
                vectors = scale.likelihoods(scale.draw(states, rng.random(n)))
                codes = np.arange(1, n + 1) * seen
                columns[variable] = Column(codes, np.vstack([column.vectors[0], vectors]))
            else:
                columns[variable] = Column((states + 1) * seen, column.vectors)
        positions = layout.positions(null.point, levels, rng).items()
        scores = {
            name: _as_seen(layout.continuous[name], own, like.scores[name])
            for name, own in positions
            if name in like.scores
        }
        return Evidence(columns, like.weights, {**like.scores, **scores})


def _tail(observed: float, values: list[float]) -> float:
    """The chance that one more value reaches `observed`, by Student's t for a prediction.

    Likelihood ratios are like chi-squares, whose cube roots are near normal (Wilson and Hilferty).
    """
    roots, n = np.cbrt(np.maximum(values, 0)), len(values)
    spread = max(roots.std(ddof=1), _LEAST_SPREAD) * math.sqrt(1 + 1 / n)
    return float(stdtr(n - 1, (roots.mean() - np.cbrt(observed - 1)) / spread))


def _as_seen(scale: Continuous, positions: np.ndarray, like: np.ndarray) -> np.ndarray:
    """New positions of a score, with the gaps, rounding, floor and ceiling of some real ones."""
    if like.ndim == 1:
        return np.where(np.isnan(like), np.nan, positions)
    (low, high), ends = like.T, np.column_stack([positions, positions])
    if scale.rounded:
        scores = np.round(scale.axis.score(positions) / scale.step) * scale.step
        ends = np.column_stack(scale.ends(scores, scores))
    if (floored := low == -np.inf).any():
        ends[positions < high[floored].min()] = -np.inf, high[floored].min()
    if (capped := high == np.inf).any():
        ends[positions > low[capped].max()] = low[capped].max(), np.inf
    return np.where(np.isnan(like), np.nan, ends)
