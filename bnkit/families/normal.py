"""Normal scores: a mean and a spread for each combination of the parents' states."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from bnkit.discretize import student
from bnkit.discretize.scale import Scale
from bnkit.document import Item
from bnkit.engine.batch import RowFactor
from bnkit.engine.ordering import Scope
from bnkit.families.base import Block, Rows, Update
from bnkit.families.monotone import Turns
from bnkit.families.node import Node
from bnkit.families.normal_steps import new_moments, row_chances, row_sums
from bnkit.families.prior import Prior
from bnkit.families.scores import (
    LEAST_LOG,
    MEAN_PRIOR,
    Ends,
    Reading,
    Scores,
    additive,
    scaled_down,
    stretch,
)
from bnkit.families.written import Axes

_POOL = 6.0  # cases that hold each spread to the common one, so that no class closes on a few
_ADDITIVE = 2.0  # cases that hold a mean to what its parents' separate effects would give
_WIDEST = 20.0  # a log spread that only a wild extrapolation reaches


class _Entries(NamedTuple):
    """Distinct values and intervals, the exact ones first."""

    owners: np.ndarray  # the place of each one's score
    low: np.ndarray
    high: np.ndarray
    n_exact: int


class _Packed(NamedTuple):
    """Rows as the kernels of the E-step take them: see `normal_steps`."""

    values: np.ndarray
    codes: np.ndarray
    ends: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, low: np.ndarray, high: np.ndarray) -> _Packed:
        low, high = low.T.copy(), high.T.copy()
        codes, ends = zip(*map(_distinct, low, high, low < high), strict=True)
        firsts = np.cumsum([0, *(own.shape[1] for own in ends)], dtype=np.int64)
        return cls(np.where(low == high, low, np.nan), np.array(codes), np.hstack(ends), firsts)


@dataclass(frozen=True, eq=False)
class Normal(Scores):
    """All the scores with the same parents, which are independent given those."""

    key = "normal"
    numbers = ()

    packed: _Packed | None = None  # for a fit, in place of `low` and `high`, and half their size

    @classmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        if not node.score or node.score.cuts or node.score.optimal or not node.parents:
            raise item.error(f"normal needs {node.name} to be a score with parents and no cuts.")
        return cls.read_options(item)

    @classmethod
    def group(cls, node: Node, scale: Scale | None) -> object:
        return node.parents, node.options.get("pool"), getattr(scale, "tails", None)

    def blocks(self, variable: int) -> Sequence[Block]:
        return Block(self.scope), Block(self.scope)  # the means, and the logs of the spreads

    def n_parameters(self, variable: int, prior: Prior) -> int:
        return self.n_combinations + (1 if self.is_pooled else self.n_combinations)

    def moments(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, logs = self._values(points)
        return means, np.exp(logs)

    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        means, logs = self._values(points)
        means[:], sds = self.random_means(len(points), rng)
        logs[:] = np.log(sds)

    def set_spreads(self, point: np.ndarray, where: np.ndarray, sds: np.ndarray) -> None:
        if not self.is_pooled:
            np.copyto(self._values(point)[1], np.log(sds), where=where)

    def divide_spreads(self, points: np.ndarray, factors: np.ndarray) -> None:
        self._values(points)[1] -= np.log(factors)

    def settle(self, points: np.ndarray) -> None:
        logs = self._values(points)[1]
        np.clip(logs, self._least, _WIDEST, out=logs)

    def for_rows(self, rows: Rows, fitting: bool = False) -> Self:
        family = super().for_rows(rows, fitting)
        if not fitting:
            return family
        packed = _Packed.of(*Scores.ends_at(family, slice(None)))
        return replace(family, low=None, high=None, packed=packed)

    @property
    def seen(self) -> np.ndarray:
        if not (self.fitting and self.packed):
            return super().seen
        return (~np.isnan(self.packed.values) | (self.packed.codes > 0)).T

    def ends_at(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        if not (self.fitting and self.packed):
            return super().ends_at(rows)
        values, codes, ends, firsts = self.packed
        places = (firsts[:-1] + codes[:, rows].T) * (inexact := codes[:, rows].T > 0)
        low, high = np.where(inexact, np.pad(ends, [(0, 0), (1, 0)])[:, places], values[:, rows].T)
        return low, high

    @property
    def row_factors(self) -> Sequence[RowFactor]:
        """To predict, each score's few distinct values are worked out once, and looked up."""
        return [self] if self.low is None else self._look_ups

    @cached_property
    def _look_ups(self) -> list[_Values]:
        assert self.low is not None
        assert self.high is not None
        return [
            _Values(self, place, self.low[:, place], self.high[:, place], {})
            for place in range(len(self.scores))
        ]

    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        if not self.fitting:
            return scaled_down(reduce(np.add, (own.logs(points, rows) for own in self._look_ups)))
        chances = np.zeros((len(points), self.n_combinations, rows.stop - rows.start))
        tops = np.empty(chances.shape[::2])
        row_chances(*self._arguments(points, rows), chances, tops)
        return chances, tops

    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray:
        """The count, and the sums of u, ux and ux², shaped (sets, combinations, 4, scores)."""
        sums = np.empty((*counts.shape[:2], 4, len(self.scores)))
        row_sums(*self._arguments(points, rows), np.ascontiguousarray(counts), sums)
        return sums

    def maximise(self, update: Update) -> np.ndarray:
        """The means given the spreads, and then the spreads.

        The spreads' prior is centred on their own harmonic mean, and the means' on their own
        additive part. Each centre is the best for the values before the step.
        """
        assert update.statistics is not None
        strength, several = update.prior.strength, len(self.shape) > 1
        means = self._values(update.before)[0]
        log_priors = np.empty(len(means))
        new_moments(
            update.before,
            self.start,
            np.ascontiguousarray(update.statistics),
            np.array(additive(means, self.shape) if several else means, order="C"),
            _ADDITIVE * strength * several + 1e-12,
            MEAN_PRIOR * strength,
            0.0 if self.is_pooled else float(self.cases("pool", _POOL, update.prior)),
            self.is_pooled,
            self._least,
            update.points,
            log_priors,
        )
        return log_priors

    def worth(self, update: Update) -> dict[int, np.ndarray]:
        """For each combination, the cases behind its spread and those behind its mean."""
        assert update.statistics is not None
        pool = 0 if self.is_pooled else self.cases("pool", _POOL, update.prior)
        pull = (_ADDITIVE * (len(self.shape) > 1) + MEAN_PRIOR) * update.prior.strength
        cases = update.statistics[0, :, :2] + np.array([[pool], [pull]])
        return dict(zip(self.scores, cases.T, strict=True))

    def pooled(self, update: Update, points: np.ndarray, worth: Mapping[int, np.ndarray]) -> Update:
        count, trust = np.stack([worth[v] for v in self.scores], axis=2) + 1e-6
        means, sds = self.moments(points)
        sums = np.broadcast_arrays(count, trust, trust * means, count * sds**2 + trust * means**2)
        return update._replace(statistics=update.statistics + np.stack(sums, axis=2))

    def soften(self, replicates: np.ndarray, point: np.ndarray, cases: np.ndarray) -> None:
        logs, main = self._values(replicates)[1], self._values(point[None])[1]
        behind = (
            cases.mean(axis=0)
            if self.is_pooled
            else cases.repeat(self.n_combinations // len(cases), 0)
        )
        logs[:] = main + (logs - main) * stretch(behind)
        logs += np.log(np.exp(2 * (main - logs)).mean(axis=0) * (1 + 1 / (behind + _POOL))) / 2

    def reading(self, points: np.ndarray, ends: Ends) -> Reading:
        """Each score's table has its likelihood where it lies, and the rest in a spare level."""
        exact = [v for v, (low, high) in ends.items() if low == high]
        given = exact + [v for v in ends if v not in exact]
        places, spans = (
            np.array([self._places[v] for v in given]),
            np.array([*map(ends.get, given)]),
        )
        logs, tops = self._evidence(points, _Entries(places, spans[:, 0], spans[:, 1], len(exact)))
        chances = np.exp(np.maximum(logs, LEAST_LOG)).T
        found = Reading({}, {}, sum(tops[0].tolist()), {})
        for place, v in enumerate(given):
            table, own = self.placed(points, v, *ends[v]), chances[place]
            spare = table[0, :, 0].argmin()
            table *= own[:, None]
            table[:, spare] = 1 - own
            found.tables[v] = table.reshape(-1, len(points))
            found.likelihoods[v] = {v: 1 - self.scores[v].outcome_matrix[spare, :, None]}
        return found

    @cached_property
    def _places(self) -> dict[int, int]:
        return {v: place for place, v in enumerate(self.scores)}

    def noise(
        self, point: np.ndarray, combinations: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        sds = self.moments(point[None])[1][0, combinations]
        return sds * rng.normal(size=sds.shape) * self.widened(sds.shape, rng)

    def _evidence(self, points: np.ndarray, entries: _Entries) -> tuple[np.ndarray, np.ndarray]:
        """The entries' log-likelihoods as they count in a diagnosis, less their largest; and those.

        They are shaped (sets, combinations, entries).
        """
        (moments, turns), (owners, low, high, n_exact) = self.kept(points, self._shapes), entries
        moments, tails = moments.take(owners, axis=3), self.tails
        z = (low - moments[0]) * moments[1]
        logs = moments[2] - student.log_fall(z * z, tails, 1)
        free = turns.free.take(owners, axis=1)
        beyond = (high < free[0]) | (low > free[1])
        if n_exact < len(owners):
            cut = ..., slice(n_exact, None)
            ends = z[cut], (high[cut] - moments[0][cut]) * moments[1][cut]
            logs[cut] = student.log_between(*ends, tails, student.spline(tails))
            outer = self._outer_cuts.take(owners, axis=1)  # a band is no tail, and keeps its odds
            beyond &= (low == high) | (high < outer[0]) | (low > outer[1])
        logs -= (tops := np.maximum.reduce(logs, axis=1))[:, None]
        if len(far := beyond.nonzero()[0]):
            logs[..., far] = turns.held(logs[..., far], owners[far], low[far], high[far])
        return logs, tops

    def _shapes(self, points: np.ndarray) -> tuple[np.ndarray, Turns]:
        """The means, the inverse spreads and the log densities at the peaks; and the turns."""
        means, sds = self.moments(points)
        peaks = student.log_peak(self.tails, 1) - np.log(sds)
        return np.array([means, 1 / sds, peaks]), Turns.of(means, sds, self.tails)

    @cached_property
    def _outer_cuts(self) -> np.ndarray:
        return np.transpose([scale.edges[[1, -2]] for scale in self.scores.values()])

    def _values(self, points: np.ndarray) -> np.ndarray:
        """A view of the means and the log spreads, shaped (2, sets, combinations, scores)."""
        return (
            points[:, self.span]
            .reshape(len(points), -1, 2, self.n_combinations)
            .transpose(2, 0, 3, 1)
        )

    @cached_property
    def _least(self) -> np.ndarray:
        """The log of the narrowest spread: that of rounding, where a typical score lies."""
        scales = self.scores.values()
        stretch = [scale.axis.log_stretch(scale.axis.score(0.0)) for scale in scales]
        return np.maximum(np.log([scale.step / 12**0.5 for scale in scales]) + stretch, -7)

    def _arguments(self, points: np.ndarray, rows: slice) -> tuple[Any, ...]:
        """What both kernels of the E-step begin with."""
        if (key := (rows.start, rows.stop)) not in self._laid_out:
            assert self.packed
            whole = key == (0, self.packed.values.shape[1])
            self._laid_out[key] = self.packed if whole else _Packed.of(*self.ends_at(rows))
        family = self.start, float(self.tails), student.spline(self.tails)
        scratch = np.empty(rows.stop - rows.start + 1)
        return np.array(points, order="C"), *family, *self._laid_out[key], scratch

    @cached_property
    def _laid_out(self) -> dict[tuple[int, int], _Packed]:
        return {}


class _Values(NamedTuple):
    """One score of a family as a look-up. Code 0 is a blank."""

    family: Normal
    place: int
    low: np.ndarray
    high: np.ndarray
    laid_out: dict[tuple[int, int], tuple[np.ndarray, _Entries]]

    @property
    def scope(self) -> Scope:
        return self.family.scope

    def codes(self, rows: slice) -> np.ndarray:
        return self._coded(rows)[0]

    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        logs, tops = self.family._evidence(points, self._coded(rows)[1])
        chances = np.ones((*logs.shape[:2], logs.shape[2] + 1))
        np.exp(np.maximum(logs, LEAST_LOG), out=chances[..., 1:])
        return chances, np.hstack([np.zeros((len(tops), 1)), tops])

    def logs(self, points: np.ndarray, rows: slice) -> np.ndarray:
        """The log-likelihoods, shaped (sets, combinations, rows)."""
        codes, entries = self._coded(rows)
        own, tops = self.family._evidence(points, entries)
        logs = np.zeros((*own.shape[:2], own.shape[2] + 1))
        np.add(own, tops[:, None], out=logs[..., 1:])
        return logs.take(codes, axis=2)

    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray:
        return np.empty((len(points), 0))

    def _coded(self, rows: slice) -> tuple[np.ndarray, _Entries]:
        if (key := (rows.start, rows.stop)) not in self.laid_out:
            low, high = self.low[rows], self.high[rows]
            codes, values = _distinct(low, high, low == high)
            more, intervals = _distinct(low, high, low < high)
            n_exact, ends = values.shape[1], np.hstack([values, intervals])
            codes = np.where(more > 0, more.astype(np.intp) + n_exact, codes)
            owners = np.full(ends.shape[1], self.place)
            self.laid_out[key] = codes, _Entries(owners, ends[0], ends[1], n_exact)
        return self.laid_out[key]


def _distinct(
    low: np.ndarray, high: np.ndarray, among: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Codes from 1 for the marked rows and 0 for the rest, and each code's two ends as columns."""
    import pandas as pd  # which whoever has rows has loaded

    codes = np.zeros(len(low), np.uint16 if len(low) < 2**16 else np.uint32)
    low, high = low[among], high[among]
    places = pd.factorize(low)[0]
    if (low != high).any():
        places = pd.factorize(places * len(low) + pd.factorize(high)[0])[0]
    ends = np.empty((2, places.max(initial=-1) + 1))
    codes[among], ends[0, places], ends[1, places] = places + 1, low, high
    return codes, ends
