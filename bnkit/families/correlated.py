"""A correlated domain: scores that are jointly normal, or t, given the domain's parents.

The domain's own state is the combination of its parents' states. It carries its scores' joint
likelihood for one patient.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bnkit.discretize import student
from bnkit.discretize.scale import Scale
from bnkit.document import Item
from bnkit.families import multivariate
from bnkit.families.base import Block, Parameter, Update
from bnkit.families.multivariate import Multivariate
from bnkit.families.node import Node
from bnkit.families.prior import Prior
from bnkit.families.scores import MEAN_PRIOR, Ends, Reading, Scores, additive, scaled_down, stretch
from bnkit.families.written import Axes

# The default priors, in cases for each score, since a covariance needs more the larger it is.
_SHRINK = 1.0  # toward no correlation
_POOL = 5.0  # of each state's covariance toward the common one
_NARROWEST = 1e-4  # spread of a score given the others, which a copied column would reach


class Correlated(Scores):
    """With one parent, each state has its own covariance. Several add up, and share one."""

    key = "correlated"
    numbers = ("shrink", "weight")

    @classmethod
    def read(cls, item: Item, node: Node, axes: Callable[[], Axes]) -> dict[str, Any]:
        return cls.read_options(item)

    @classmethod
    def group(cls, node: Node, scale: Scale | None) -> object:
        return node.parents[0] if node.score else node.name

    def blocks(self, variable: int) -> Sequence[Block]:
        """The means; the Cholesky factor of the common covariance; and each state's own."""
        if variable != self.head:
            return ()
        triangle = (len(self._lower[0]),)
        own = [] if self.is_pooled else [Block(self.scope, triangle)]
        return Block(self.scope, (len(self.scores),)), Block((), triangle), *own

    def n_parameters(self, variable: int, prior: Prior) -> int:
        if variable != self.head:
            return 1 + sum(self.shape) - len(self.shape) + self._n_covariances
        return self._n_covariances * (len(self._lower[0]) - len(self.scores))

    def moments(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means = self._means(points)
        return means, np.broadcast_to(np.linalg.norm(self.roots(points), axis=3), means.shape)

    def roots(self, points: np.ndarray, common: bool = False) -> np.ndarray:
        """The covariances' Cholesky factors, shaped (sets, combinations or 1, scores, scores)."""
        packed = self._packed(points)[:, slice(1) if common or self.is_pooled else slice(1, None)]
        roots = np.zeros((*packed.shape[:2], len(self.scores), len(self.scores)))
        roots[..., self._lower[0], self._lower[1]] = packed
        return roots

    def joint(self, points: np.ndarray) -> Multivariate:
        return self.kept(
            points, lambda own: Multivariate.of(self._means(own), self.roots(own), self.tails)
        )

    def randomise(self, points: np.ndarray, prior: Prior, rng: np.random.Generator) -> None:
        if self.scores:
            self._means(points)[:], sds = self.random_means(len(points), rng)
            self._packed(points)[:] = np.diag(sds)[self._lower]

    def set_spreads(self, point: np.ndarray, where: np.ndarray, sds: np.ndarray) -> None:
        if not self.is_pooled:
            packed = self._packed(point)
            packed[:, 1:][:, where.any(axis=1)] = np.diag(sds)[self._lower]
            packed[:, 0] = packed[:, 1:].mean(axis=1)  # the common one was a sum over all classes

    def divide_spreads(self, points: np.ndarray, factors: np.ndarray) -> None:
        self._packed(points)[:] /= factors[self._lower[0]]

    def settle(self, points: np.ndarray) -> None:
        if self.scores:
            packed, diagonal = self._packed(points), np.equal(*self._lower)
            packed[..., diagonal] = np.maximum(np.abs(packed[..., diagonal]), _NARROWEST)

    def tabulate(self, points: np.ndarray) -> None:
        super().tabulate(points)
        points[:, self.structure.cells(self.head)] = np.eye(self.n_combinations).ravel()

    def chances(self, points: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        logs = np.zeros((len(points), self.n_combinations, rows.stop - rows.start))
        for sets, joint, block in self.joint(points).pieces(self._blocks(rows)):
            logs[sets, :, block.rows] = joint.log_likelihood(block)
        assert self.low is not None
        return scaled_down(
            logs if self.fitting else self._weighted(logs, (~np.isnan(self.low[rows])).sum(axis=1))
        )

    def statistics(self, points: np.ndarray, rows: slice, counts: np.ndarray) -> np.ndarray:
        """For each combination, the sums of u [1, x][1, x]ᵀ, and below them a row of its count."""
        sums = np.zeros((*counts.shape[:2], len(self.scores) + 2, len(self.scores) + 1))
        for sets, joint, block in self.joint(points).pieces(self._blocks(rows)):
            weights = counts[sets].take(block.rows, axis=2)
            sums[sets, :, -1, 0] += weights.sum(axis=2)
            sums[sets, :, :-1] += joint.sums(block, weights)
        return sums

    def maximise(self, update: Update) -> np.ndarray:
        if update.statistics is None:
            return np.zeros(len(update.before))
        size, sums, prior = len(self.scores), update.statistics, update.prior
        counts, trust, first = sums[..., -1, 0], sums[..., 0, 0], sums[..., 1:-1, 0]
        held = MEAN_PRIOR * prior.strength + 1e-12
        design, weights = self._design, (trust + held)[..., None]
        means = design @ np.linalg.solve(design.T @ (weights * design), design.T @ first)
        cross = first[..., None] * means[:, :, None]
        squares = sums[..., 1:-1, 1:] - cross - cross.swapaxes(2, 3)
        squares += (weights * means)[..., None] * means[:, :, None]
        shrink = self.cases("shrink", _SHRINK * size, prior) + 1e-7
        total = counts.sum(axis=1)[:, None, None, None] + shrink
        common = (squares.sum(axis=1, keepdims=True) + shrink * np.eye(size)) / total
        covariances, pool = common, 0.0
        before, centre = self.joint(update.before), self.roots(update.before, common=True)
        old = centre @ centre.swapaxes(2, 3)
        share = shrink / self._n_covariances
        if not self.is_pooled:
            pool = self.cases("pool", _POOL * size, prior)
            squares += share * np.eye(size)
            cases = (counts + share + pool)[..., None, None]

            def merit(centre: np.ndarray) -> np.ndarray:
                """Of a common covariance, with each state's own at its best."""
                own = cases[..., 0, 0] * np.linalg.slogdet(squares + pool * centre)[1]
                return (pool * np.linalg.slogdet(centre)[1] - own).sum(axis=1)

            # The pooled covariance is close to the best centre. Refusing it keeps EM rising.
            common = np.where((merit(common) >= merit(old))[:, None, None, None], common, old)
            covariances = np.concatenate([common, (squares + pool * common) / cases], axis=1)
        self._means(update.points)[:] = means
        self._packed(update.points)[:] = np.linalg.cholesky(covariances)[
            ..., self._lower[0], self._lower[1]
        ]
        centre_volume = np.log(np.diagonal(centre, 0, 2, 3)).sum(axis=2)
        losses = np.einsum("spjk,spjk->sp", before.precision, share * np.eye(size) + pool * old)
        losses += 2 * (share + pool) * before.log_volume - 2 * pool * centre_volume
        pulls = (before.means[:, :, None] @ before.precision)[:, :, 0] * before.means
        return -((losses - (share + pool) * size).sum(axis=1) + held * pulls.sum(axis=(1, 2))) / 2

    def worth(self, update: Update) -> dict[int, np.ndarray]:
        """For each combination, the cases behind its covariance and those behind its means."""
        if update.statistics is None:
            return {}
        size, prior = len(self.scores), update.prior
        added = self.cases("shrink", _SHRINK * size, prior) / self.n_combinations
        added += 0 if self.is_pooled else self.cases("pool", _POOL * size, prior)
        cases = update.statistics[0, :, [-1, 0], 0]
        return {self.head: cases + np.array([[added], [MEAN_PRIOR * prior.strength]])}

    def pooled(self, update: Update, points: np.ndarray, worth: Mapping[int, np.ndarray]) -> Update:
        if update.statistics is None:
            return update
        count, trust = worth[self.head][..., None, None] + 1e-6
        terms = np.pad(self._means(points), [(0, 0), (0, 0), (1, 0)], constant_values=1)
        roots, sums = self.roots(points), update.statistics.copy()
        sums[..., :-1, :] += trust * terms[..., None] * terms[:, :, None]
        sums[..., 1:-1, 1:] += count * (roots @ roots.swapaxes(2, 3))
        sums[..., -1, 0] += count[:, 0, 0]
        return update._replace(statistics=sums)

    def soften(self, replicates: np.ndarray, point: np.ndarray, cases: np.ndarray) -> None:
        packed, centre = self._packed(replicates), self._packed(point[None])
        packed[:] = centre + (packed - centre) * stretch(cases.mean())
        self.settle(replicates)
        main, precision = self.joint(point[None]).covariance[0], self.joint(replicates).precision
        excess = (precision.mean(axis=0) * main).sum(axis=(1, 2)) / len(self.scores)
        factors = np.sqrt(excess * (1 + 1 / (cases.mean() + 1)))
        packed[:, -len(factors) :] *= factors[:, None]

    def reading(self, points: np.ndarray, ends: Ends) -> Reading:
        """The domain has the likelihood. An untaken score's table is that given the others."""
        low, high = np.array([ends.get(v, (np.nan, np.nan)) for v in self.scores]).T[:, None]
        joint, [block] = self.joint(points), self._inside(low, high)
        found = joint.given(block)
        chances, tops = scaled_down(self._weighted(found.log_likelihood[..., 0], len(ends)))
        if all(start == end for start, end in ends.values()):
            without = joint.without_each(block, found)[:, :, 0]
        else:
            hidden = np.diag(np.where(np.isnan(low[0]), 0, np.nan))
            without = np.zeros(joint.means.shape)
            taken = np.flatnonzero(~np.isnan(low[0]))
            for own in self._inside((low + hidden)[taken], (high + hidden)[taken]):
                without[..., taken[own.rows]] = joint.given(own).log_likelihood
        gaps, variables = block.patterns[0], np.array(list(self.scores))
        tables = {v: self.placed(points, v, *ends[v]).reshape(-1, len(points)) for v in ends}
        if (blank := np.isnan(low[0, gaps])).any():
            means = (joint.means + found.residuals[:, :, 0])[..., gaps[blank]]
            sds = np.sqrt(np.diagonal(found.doubt[:, :, 0], 0, 2, 3)[..., blank] / found.trust)
            tails = self.tails + len(self.scores) - len(gaps)
            tables |= self.sliced(variables[gaps[blank]].tolist(), means, sds, tails)
        return Reading(
            tables,
            {v: {self.head: chances.T} for v in ends},
            float(tops[0]),
            {
                v: (self.head, own)
                for v, own in zip(
                    self.scores, self._weighted(without, len(ends) - 1).T, strict=True
                )
                if v in ends
            },
        )

    def misfits(self, point: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For each row and score, the log of how much rarer the domain's others make it.

        shares: of the parents' combinations. Scores that are not exact are left out, at -inf.
        """
        assert self.low is not None
        exact = np.where(self.low == self.high, self.low, np.nan)
        joint, found = self.joint(point[None]), np.full(exact.shape, -np.inf)
        means, sds = (
            joint.means[0, :, None],
            np.diagonal(joint.covariance[0], 0, 1, 2)[:, None] ** 0.5,
        )
        for block in self._inside(exact, exact):
            given = joint.given(block)
            alone = student.log_density(np.square((block.low - means) / sds), self.tails) - np.log(
                sds
            )
            parts = alone, joint.without_each(block, given)[0], given.log_likelihood[0, ..., None]
            own, others, together = (_log_mixed(shares, part) for part in parts)
            found[block.rows] = np.nan_to_num(own + others - together, nan=-np.inf)
        return found

    def untaken(self, point: np.ndarray, v: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Given the row's other scores."""
        assert self.low is not None
        n_rows, place, joint = len(self.low), list(self.scores).index(v), self.joint(point[None])
        means, sds, tails = (own.repeat(n_rows, axis=-1) for own in super().untaken(point, v))
        for block in self._blocks(slice(0, n_rows)):
            gaps = block.patterns[block.codes]
            rows, slots = np.nonzero(gaps == place)
            if len(rows):
                found, at = joint.given(block), block.rows[rows]
                means[:, at] += found.residuals[0][:, rows, place]
                sds[:, at] = np.sqrt(
                    found.doubt[0][:, rows, slots, slots] / found.trust[0][:, rows]
                )
                tails[at] += len(self.scores) - gaps.shape[1]
        return means, sds, tails

    def noise(
        self, point: np.ndarray, combinations: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        noise = rng.normal(size=(len(combinations), len(self.scores)))
        for number, root in enumerate(self.roots(point[None])[0]):
            rows = slice(None) if self.is_pooled else combinations == number
            noise[rows] = noise[rows] @ root.T
        return noise * self.widened((len(noise), 1), rng)

    def correlations(self, points: np.ndarray) -> np.ndarray:
        """Between the scores on their axes, shaped as `roots`."""
        roots = self.roots(points)
        roots /= np.linalg.norm(roots, axis=3, keepdims=True)
        return roots @ roots.swapaxes(2, 3)

    def parameters(self, variable: int, points: np.ndarray) -> Iterator[Parameter]:
        if variable != self.head:
            yield from super().parameters(variable, points)
            return
        names, found = [self.nodes[v].name for v in self.scores], self.correlations(points)
        for place, given in enumerate([""] if self.is_pooled else self.givens(variable)):
            for (a, first), (b, second) in combinations(enumerate(names), 2):
                yield Parameter(
                    f"correlation of {first} and {second}",
                    given,
                    found[:, place, a, b],
                    "correlation",
                    between=(list(self.scores)[a], list(self.scores)[b]),
                )

    def describe(self, variable: int, point: np.ndarray) -> dict[str, Any]:
        describe = super().describe
        return {self.nodes[v].name: describe(v, point) for v in self.scores}

    def _weighted(self, logs: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
        """Log-likelihoods as they count in a diagnosis from so many of the scores.

        `weight` was judged on whole rows, and a lone score counts for what it is. So a low weight
        fades as scores are missing, and a high one holds only if none is.
        """
        if (weight := self.options.get("weight", 1)) == 1:
            return logs
        share = 1 - (len(self.scores) - counts) / max(len(self.scores) - 1, 1)
        tops = logs.max(axis=1, keepdims=True)
        return tops + (logs - tops) * weight ** (np.maximum(share, 0) if weight < 1 else share == 1)

    @property
    def is_pooled(self) -> bool:
        return super().is_pooled or len(self.scope) > 1

    @property
    def _n_covariances(self) -> int:
        return 1 if self.is_pooled else self.n_combinations

    @cached_property
    def _lower(self) -> tuple[np.ndarray, ...]:
        return np.tril_indices(len(self.scores))

    @cached_property
    def _design(self) -> np.ndarray:
        """An orthonormal basis for the means in which the parents add up."""
        sizes, axes = np.linalg.eigh(additive(np.eye(self.n_combinations)[None], self.shape)[0])
        return axes[:, sizes > 0.5] if len(self.scope) > 1 else np.eye(self.n_combinations)

    def _means(self, points: np.ndarray) -> np.ndarray:
        means = points[:, self.start : self.start + self.n_combinations * len(self.scores)]
        return means.reshape(len(points), self.n_combinations, -1)

    def _packed(self, points: np.ndarray) -> np.ndarray:
        packed = points[:, self.start + self.n_combinations * len(self.scores) : self.span.stop]
        return packed.reshape(len(points), -1, len(self._lower[0]))

    @cached_property
    def _laid_out(self) -> dict[tuple[int, int], list[multivariate.Block]]:
        return {}

    def _blocks(self, rows: slice) -> list[multivariate.Block]:
        if (key := (rows.start, rows.stop)) not in self._laid_out:
            assert self.low is not None
            assert self.high is not None
            self._laid_out[key] = self._inside(self.low[rows], self.high[rows])
        return self._laid_out[key]

    def _inside(self, low: np.ndarray, high: np.ndarray) -> list[multivariate.Block]:
        """In a diagnosis, a score beyond the fitted range counts as at the end of it."""
        if not self.fitting:
            least, most = self._ranges
            low, high = (
                np.where(low == high, end.clip(least, most), end.clip(*limits))
                for end, limits in ((low, (-np.inf, most)), (high, (least, np.inf)))
            )
        return multivariate.blocks(low, high, self.n_combinations)

    @cached_property
    def _ranges(self) -> np.ndarray:
        """The fitted ranges, with as much room again as the covariates can add."""
        ranges = []
        for scale in self.scores.values():
            room = sum(max(abs(t.offset(t.low)), abs(t.offset(t.high))) for t in scale.axis.trends)
            ranges.append(scale.axis.position(np.array(scale.span)) + np.array([-room, room]))
        return np.transpose(ranges)


def _log_mixed(shares: np.ndarray, logs: np.ndarray) -> np.ndarray:
    tops = logs.max(axis=0)
    return np.log(np.tensordot(shares, np.exp(logs - tops), 1) + 1e-300) + tops
