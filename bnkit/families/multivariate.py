"""The multivariate normal or t, given whichever of its scores a row has.

Arrays are shaped (sets, combinations, rows, ...). Where all combinations share a covariance, its
second axis has length 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnkit.discretize import student

_BLOCK_CELLS = 2**17  # of residuals at once, which then stay in cache
_PRODUCT_CELLS = 2**19  # up to which whole rows keep their products, and need no residuals


class Block(NamedTuple):
    """Rows that lack the same number of exact scores."""

    rows: np.ndarray
    low: np.ndarray
    high: np.ndarray
    patterns: np.ndarray  # the places of the gaps, shaped (distinct patterns, gaps)
    codes: np.ndarray  # each row's pattern
    products: np.ndarray | None  # [1, x][1, x]ᵀ shaped (cells, rows), if that is small and known


def blocks(low: np.ndarray, high: np.ndarray, n_combinations: int) -> list[Block]:
    """The rows with any finding, in blocks that are small for one set of parameters."""
    gaps, found = low != high, []
    counts = np.where(np.isnan(low).all(axis=1), -1, gaps.sum(axis=1))
    for count in np.unique(counts[counts >= 0]).tolist():
        rows = np.flatnonzero(counts == count)
        step = max(_BLOCK_CELLS // (n_combinations * (low.shape[1] + count**2)) // 4, 32)
        for own in (rows[first : first + step] for first in range(0, len(rows), step)):
            places, codes = gaps[own].nonzero()[1].reshape(len(own), count), np.zeros(len(own), int)
            if count and len(own) > 1:
                places, codes = np.unique(places, axis=0, return_inverse=True)
            products = None
            if not count and (low.shape[1] + 1) ** 2 * len(low) <= _PRODUCT_CELLS:
                terms = np.vstack([np.ones(len(own)), low[own].T])
                products = (terms * terms[:, None]).reshape(-1, len(own))
            found.append(Block(own, low[own], high[own], places, codes.ravel(), products))
    return found


class Conditioned(NamedTuple):
    """What some rows' findings say."""

    log_likelihood: np.ndarray
    squares: np.ndarray  # the squared Mahalanobis distance of the exact scores
    trust: np.ndarray  # the row's weight in an M-step
    residuals: np.ndarray  # from the means, with each gap at its expected value
    doubt: np.ndarray  # the covariance of the gaps, times `trust`


class Multivariate(NamedTuple):
    means: np.ndarray  # (sets, combinations, scores)
    precision: np.ndarray  # (sets, combinations or 1, scores, scores)
    covariance: np.ndarray
    log_volume: np.ndarray  # half the log determinant of the covariance
    tails: float

    @classmethod
    def of(cls, means: np.ndarray, roots: np.ndarray, tails: float) -> Multivariate:
        """From the lower Cholesky factors of the covariances."""
        inverse = np.linalg.inv(roots)
        volume = np.log(np.diagonal(roots, axis1=2, axis2=3)).sum(axis=2)
        return cls(
            means, inverse.swapaxes(2, 3) @ inverse, roots @ roots.swapaxes(2, 3), volume, tails
        )

    def pieces(self, laid_out: list[Block]) -> Iterator[tuple[slice, Multivariate, Block]]:
        """Each block with as many sets at a time as stay in cache. No sum depends on how many."""
        for block in laid_out:
            gaps = block.patterns.shape[1]
            width = block.low.shape[1] + gaps**2 if block.products is None else 1
            step = max(_BLOCK_CELLS // (self.means.shape[1] * len(block.rows) * width), 1)
            for sets in (slice(first, first + step) for first in range(0, len(self.means), step)):
                own = (
                    self.means[sets],
                    self.precision[sets],
                    self.covariance[sets],
                    self.log_volume[sets],
                )
                yield sets, Multivariate(*own, self.tails), block

    def log_likelihood(self, block: Block) -> np.ndarray:
        if block.products is None:
            return self.given(block).log_likelihood
        logs = student.log_density(self._squares(block.products), self.tails, block.low.shape[1])
        return logs - self.log_volume[..., None]

    def sums(self, block: Block, weights: np.ndarray) -> np.ndarray:
        """The expected sums of u [1, x][1, x]ᵀ over weighted rows, where u is `trust`."""
        size = block.low.shape[1]
        if block.products is not None:
            if self.tails < np.inf:
                weights = weights * student.trust(self._squares(block.products), self.tails, size)
            return (weights @ block.products.T).reshape(*weights.shape[:2], size + 1, -1)
        found = self.given(block)
        terms = np.ones((*weights.shape, size + 1))
        np.add(found.residuals, self.means[:, :, None], out=terms[..., 1:])
        sums = (terms * (weights * found.trust)[..., None]).swapaxes(2, 3) @ terms
        if block.patterns.size:
            sums[..., 1:, 1:] += _scattered(found.doubt, weights, block)
        return sums

    def _squares(self, products: np.ndarray) -> np.ndarray:
        """The Mahalanobis distances of whole rows, as one quadratic form in [1, x]."""
        pulls = (self.means[:, :, None] @ self.precision)[:, :, 0]
        form = np.zeros((*pulls.shape[:2], pulls.shape[2] + 1, pulls.shape[2] + 1))
        form[..., 1:, 1:], form[..., 0, 1:] = self.precision, -2 * pulls
        form[..., 0, 0] = (pulls * self.means).sum(axis=2)
        return np.maximum(form.reshape(*pulls.shape[:2], -1) @ products, 0)

    def given(self, block: Block) -> Conditioned:
        """Gaps are summed out exactly, and so is one interval in a row.

        Further intervals are taken in turn, each from the moments that the last one left.
        """
        exact, gaps = block.low == block.high, block.patterns[block.codes]
        known = exact.shape[1] - gaps.shape[1]
        residuals = np.where(exact, block.low, 0) - self.means[:, :, None]
        at = ..., np.arange(len(gaps))[:, None], gaps
        residuals[at] = 0
        pulls = residuals @ self.precision
        squares = np.einsum("sprj,sprj->spr", pulls, residuals)
        log_volume, doubt = self.log_volume[..., None], np.empty((1, 1, 1, 0, 0))
        if gaps.size:
            doubt, log_volume = (part[:, :, block.codes] for part in self._split(block.patterns))
            residuals[at] = shifts = -(doubt @ pulls[at][..., None])[..., 0]
            squares = np.maximum(squares + (shifts * pulls[at]).sum(axis=3), 0)
        logs = student.log_density(squares, self.tails, known) - log_volume
        found = Conditioned(
            logs, squares, student.trust(squares, self.tails, known), residuals, doubt
        )
        for slot in np.flatnonzero(~np.isnan(block.low[at[1:]]).all(axis=0)).tolist():
            found = self._within(found, block, slot)
        return found

    def _split(self, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pattern, the gaps' covariance given the rest, and the rest's log volume.

        Whichever of the two blocks is smaller is inverted.
        """
        size = self.means.shape[2]
        if 2 * gaps.shape[1] <= size + 1:
            part = self.precision[:, :, gaps[:, :, None], gaps[:, None]]
            return np.linalg.inv(part), self.log_volume[..., None] + np.linalg.slogdet(part)[1] / 2
        rest = (gaps[..., None] != np.arange(size)).all(axis=1).nonzero()[1].reshape(len(gaps), -1)
        own, across, part = (
            self.covariance[:, :, a[:, :, None], b[:, None]]
            for a, b in ((gaps, gaps), (rest, gaps), (rest, rest))
        )
        own -= across.swapaxes(3, 4) @ (np.linalg.inv(part) @ across)
        return own, np.linalg.slogdet(part)[1] / 2

    def _within(self, found: Conditioned, block: Block, slot: int) -> Conditioned:
        """Take in the intervals that some rows have in this one of their gaps."""
        logs, _, trust, residuals, doubt = found
        gaps = block.patterns[block.codes]
        rows = np.flatnonzero(~np.isnan(block.low[np.arange(len(gaps)), gaps[:, slot]]))
        places, tails = gaps[rows, slot], self.tails + block.low.shape[1] - gaps.shape[1]
        doubt = np.broadcast_to(doubt, (*logs.shape, *doubt.shape[3:])).copy()
        along = doubt[:, :, rows, :, slot].transpose(1, 2, 0, 3)
        along = along / np.sqrt(along[..., [slot]])
        root = np.sqrt(trust[..., rows])
        centres = self.means[..., places] + residuals[..., rows, places]
        low, high = (
            (end[rows, places] - centres) * root / along[..., slot]
            for end in (block.low, block.high)
        )
        chance, weight, first, second = student.moments(low, high, tails, student.spline(tails))
        logs[..., rows] += chance
        residuals[..., rows[:, None], gaps[rows]] += along * (first / weight / root)[..., None]
        lost = np.minimum(1 - second + first**2 / weight, 1 - 1e-9)
        doubt[:, :, rows] -= along[..., None] * along[..., None, :] * lost[..., None, None]
        trust[..., rows] *= weight
        return found._replace(doubt=doubt)

    def without_each(self, block: Block, found: Conditioned) -> np.ndarray:
        """The log-likelihood without each exact score, on a last axis. Rows have no intervals."""
        gaps = block.patterns[block.codes]
        known, own = block.low.shape[1] - gaps.shape[1], np.diagonal(self.precision, 0, 2, 3)
        across = self.precision[:, :, gaps]
        own = (
            own[:, :, None] - ((found.doubt @ across) * across).sum(axis=3)
            if gaps.size
            else own[:, :, None]
        )
        own = np.where(block.low == block.high, own, 1)
        rest = found.squares[..., None] - np.square(found.residuals @ self.precision) / own
        log_volume = student.log_density(found.squares, self.tails, known) - found.log_likelihood
        logs = student.log_density(np.maximum(rest, 0), self.tails, known - 1)
        return logs - log_volume[..., None] - np.log(own) / 2


def _scattered(doubt: np.ndarray, weights: np.ndarray, block: Block) -> np.ndarray:
    """The weighted sum of the gaps' covariances, each in its place among all the scores."""
    gaps, size = block.patterns[block.codes], block.low.shape[1]
    cells = (gaps[:, :, None] * size + gaps[:, None]).ravel()
    starts = np.arange(weights.shape[0] * weights.shape[1])[:, None] * size**2
    parts = (doubt * weights[..., None, None]).ravel()
    sums = np.bincount((starts + cells).ravel(), parts, starts.size * size**2)
    return sums.reshape(*weights.shape[:2], size, size)
