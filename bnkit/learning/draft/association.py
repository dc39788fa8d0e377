"""Quick linear measures of how findings go together, from which drafts are proposed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtri

from bnkit.network.evidence.records import Records
from bnkit.network.layout import Layout

_SLIGHT = 0.1  # a correlation that counts too little twice to matter


class Associations:
    """Each finding as uncorrelated standard columns: a score's ranks, a category's indicators."""

    def __init__(self, network: Layout, records: Records, names: Sequence[str]) -> None:
        self.blocks = {name: _standard(_raw(network, records, name)) for name in names}
        self.target = _standard(_raw(network, records, network.targets[0]))
        self.n = len(records)

    def domains(self, names: Sequence[str], least: float) -> list[list[str]]:
        """Groups whose members correlate by at least `least`, on average, given the target."""
        from scipy.cluster.hierarchy import fcluster, linkage  # slow to load, and seldom needed

        if len(names) < 2:
            return [[name] for name in names]
        places = [list(self.blocks).index(name) for name in names]
        distances = 1 - self._correlations[np.ix_(places, places)][np.triu_indices(len(names), 1)]
        labels = fcluster(linkage(distances, "average"), 1 - least, "distance").tolist()
        groups: dict[int, list[str]] = {}
        for name, label in zip(names, labels, strict=True):
            groups.setdefault(label, []).append(name)
        return list(groups.values())

    def dependent(self) -> bool:
        """Whether any two findings clearly go together given the target."""
        pairs = self._correlations[np.triu_indices(len(self.blocks), 1)]
        return bool(pairs.max() > max(_SLIGHT, -ndtri(0.01 / len(pairs)) / self.n**0.5))

    def beyond_domain(self, names: Sequence[str]) -> dict[str, float]:
        """For each member, the p of its link to the target given the domain's main axis."""
        axis = np.linalg.svd(np.hstack([self.blocks[name] for name in names]), False)[0][:, :1]
        target = _standard(_residual(self.target, axis * self.n**0.5))
        found = {}
        for name in names:
            own = _standard(_residual(self.blocks[name], axis * self.n**0.5))
            statistic = np.square(own.T @ target).sum() / self.n
            found[name] = float(chdtrc(max(own.shape[1] * target.shape[1], 1), statistic))
        return found

    @cached_property
    def _correlations(self) -> np.ndarray:
        """Between findings given the target, less what chance adds with many categories."""
        blocks = [_standard(_residual(block, self.target)) for block in self.blocks.values()]
        widths = np.array([block.shape[1] for block in blocks])
        owners = np.repeat(np.eye(len(blocks)), widths, axis=0)
        columns = np.hstack(blocks)
        squares = owners.T @ np.square(columns.T @ columns / self.n) @ owners
        return np.sqrt(np.clip(squares - (np.outer(widths, widths) - 1) / self.n, 0, 1))


def _raw(network: Layout, records: Records, name: str) -> np.ndarray:
    """Centred columns, with zeros for blanks."""
    if name in records.states:
        states = records.states[name]
        seen, values = states >= 0, states[:, None] == np.arange(len(network[name].states))
    else:
        seen = ~np.isnan(scores := records.scores[name])
        ranked = np.sort(scores[seen])
        ranks = ranked.searchsorted(scores, "left") + ranked.searchsorted(scores, "right")
        values = ndtri((ranks + 1) / (2 * len(ranked) + 2))[:, None]
    return (values - values[seen].sum(axis=0) / max(seen.sum(), 1)) * seen[:, None]


def _standard(columns: np.ndarray) -> np.ndarray:
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > 1e-6] * len(columns) ** 0.5


def _residual(columns: np.ndarray, standard: np.ndarray) -> np.ndarray:
    return columns - standard @ (standard.T @ columns) / len(columns)
