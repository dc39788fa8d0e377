"""Fit log-linear effects to rows of counts, and try further effects from that fit."""

from collections.abc import Sequence

import numpy as np

from bnkit.screening.ra import newton
from bnkit.screening.ra.contingency import Sample, group_rows, total_by
from bnkit.screening.ra.relations import ALL, Relation, parameter_count, require_parameters

_NULL = 1e-12  # an eigenvalue this small beside the largest is rounding error
_STILL = 1e-7  # and so is a move this small in a logit


# Effects as the kernels take them: predictors' states, and ranges of outcome columns.
Packed = tuple[np.ndarray, np.ndarray]
_NO_EFFECT = np.full((1, 1, 2), -1, np.int64), np.zeros((1, 2), np.int64)


def pack(effects: Sequence[Relation], sample: Sample) -> Packed:
    if sample.directed:
        states = [effect[-1][1] for effect in effects]
        outcomes = [(1, sample.sizes[-1]) if z == ALL else (z, z + 1) for z in states]
        effects = [effect[:-1] for effect in effects]
    else:
        outcomes = [(0, 1)] * len(effects)
    most = max(map(len, effects), default=0) + 1
    padded = [(*effect, *[(-1, -1)] * (most - len(effect))) for effect in effects]
    packed = np.array(padded, np.int64).reshape(-1, most, 2)
    return packed, np.array(outcomes, np.int64).reshape(-1, 2)


class LogLinear:
    """The maximum-likelihood fit of some effects. A neutral sample must list its empty cells."""

    def __init__(self, effects: Sequence[Relation], sample: Sample) -> None:
        counts = [parameter_count(effect, sample.sizes) for effect in effects]
        require_parameters(sum(counts))
        self._sample, self._sizes = sample, np.array(sample.sizes)
        packed, outcomes = pack(effects, sample)
        labels = np.empty((len(effects), len(sample.counts)), np.int32)
        newton.label_rows(sample.codes, self._sizes, packed, labels)
        if sample.directed:  # rows that share all their parameters are fitted as one
            self._group, first = group_rows(labels)
        else:
            self._group = first = np.arange(len(sample.counts))
        self._active, self._outcome = _parameters(labels[:, first], counts, outcomes)
        self._observed = total_by(self._group, sample.counts)
        self._logits = np.full(self._observed.shape, np.log(sample.n / len(first)))
        self.log_likelihood = np.inf
        cells = (
            np.empty((0, len(first)), np.int32),
            self._sizes,
            self._observed,
            np.arange(len(first)),
        )
        [self.log_likelihood], self.converged = self._extend(
            cells, _NO_EFFECT, 1, np.zeros(1), np.full(1, -np.inf)
        )

    def probabilities(self) -> np.ndarray:
        """(rows, outcomes): q(outcome | row), or in a neutral sample q(row)."""
        axis = 1 if self._sample.directed else 0
        weights = np.exp(self._logits - self._logits.max(axis=axis, keepdims=True))
        return (weights / weights.sum(axis=axis, keepdims=True))[self._group]

    def determined(self) -> np.ndarray:
        """Whether the cases settle each row's parameters, though the row itself may be empty."""
        from scipy.sparse import csr_array

        rows, places = (self._active >= 0).nonzero()
        shape = len(self._active), len(self._outcome)
        design = csr_array((np.ones(len(rows)), (rows, self._active[rows, places])), shape)
        seen = design[self._observed.any(axis=1)]
        overlaps = (seen.T @ seen).toarray() * (self._outcome[:, None] == self._outcome)
        values, vectors = np.linalg.eigh(overlaps)
        loose = vectors[:, values < _NULL * values[-1]]
        # One irregular mixture of the undetermined directions moves every row that any does.
        mixture = loose @ np.cos(np.arange(loose.shape[1]))
        moves = design @ (mixture[:, None] * np.eye(self._observed.shape[1])[self._outcome])
        return (np.ptp(moves, axis=1) < _STILL)[self._group]

    def gains(self, added: Packed, most: int, costs: np.ndarray, leaders: np.ndarray) -> np.ndarray:
        """The rise in log-likelihood from each added effect, of at `most` so many parameters.

        It is -inf where the rise, less its cost, cannot join the `leaders`, which are updated.
        """
        sample, order = self._sample, self._group.argsort(kind="stable")
        rows = sample.codes.take(order, 1), self._sizes, sample.counts[order], self._group[order]
        return (
            self._extend(rows, added, most, costs + self.log_likelihood, leaders)[0]
            - self.log_likelihood
        )

    def _extend(
        self,
        rows: tuple[np.ndarray, ...],
        added: Packed,
        most: int,
        costs: np.ndarray,
        leaders: np.ndarray,
    ) -> tuple[np.ndarray, bool]:
        parent = self._active, self._outcome, self._logits, self.log_likelihood
        heights, counts, n = np.empty(len(costs)), rows[2], self._sample.n
        cut, width = newton.room_to_cut(counts, most), self._active.shape[1] + counts.shape[1]
        scratch = newton.room_to_extend(counts, width, len(self._outcome) + most)
        return heights, newton.extend(
            rows, parent, *added, costs, leaders, n, cut, scratch, heights
        )


def _parameters(
    labels: np.ndarray, counts: Sequence[int], outcomes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's parameters in falling order, then -1, and each parameter's outcome column."""
    effect, before = [], []
    outcome: list[int] = []
    for index, (low, high) in enumerate(outcomes.tolist()):
        for z in range(low, high):
            effect.append(index)
            before.append(len(outcome) - 1)
            outcome += [z] * (counts[index] // (high - low))
    local = labels[effect].T
    active = np.sort(np.where(local > 0, local + np.array(before), -1), axis=1)[:, ::-1]
    return active.copy(), np.array(outcome)
