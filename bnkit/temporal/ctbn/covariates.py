"""Columns that multiply a node's rates, as in a proportional hazards model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnkit.discretize.codes import is_code
from bnkit.errors import DataError, NetworkError
from bnkit.families.node import Node
from bnkit.learning.labels import far_value, read_labels
from bnkit.network.evidence.records import block_records
from bnkit.network.network import Network
from bnkit.temporal.items import refuse_covariate_codes
from bnkit.temporal.visits import Visits

FAR = 4  # spreads from a covariate's mean; hardly any case lies further, so a forecast extrapolates

_ABSURD = 20  # spreads, past which a number such as 999 can only be a code
_POSITIVE = 2  # spreads from zero up to the mean, from which a far number such as -9 is a code
_LEAST_SUBJECTS = 5  # with a category, so that no model file names a single patient's


@dataclass(frozen=True)
class Covariate:
    """A number, or a category whose `levels` after the first each have a term."""

    name: str
    levels: tuple[str, ...] = ()
    means: tuple[float, ...] = ()  # of the terms; the rates as stored hold there
    sds: tuple[float, ...] = ()

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[1:]] or [self.name]

    def read(self, visits: Visits, missing: Sequence[str]) -> np.ndarray:
        """Its terms' latest values, shaped (rows, terms), and NaN until the first is recorded."""
        table = visits.table
        if table.find(self.name) is None:
            return np.full((len(visits), len(self.terms)), np.nan)
        if not self.levels:
            return visits.latest(table.numbers(self.name, missing))[:, None]
        network = Network((Node(self.name, self.levels),), missing=tuple(missing))
        states = block_records(network, table).states[self.name]
        states = visits.latest(np.where(states < 0, np.nan, states))[:, None]
        return np.where(np.isnan(states), np.nan, states == np.arange(1, len(self.levels)))

    def learned(self, visits: Visits, missing: Sequence[str]) -> Covariate:
        """With the levels, means and spreads that it has in these visits."""
        table, own = visits.table, Covariate(self.name)
        if table.is_numeric(table.require(self.name)) and not table.is_category(self.name):
            refuse_covariate_codes(visits, self.name, missing)
        else:
            codes, levels = read_labels(table, self.name, missing)
            pairs = np.unique((codes * visits.n_subjects + visits.owners)[codes >= 0])
            held = np.bincount(pairs // visits.n_subjects, minlength=1)
            if levels and held.min() < _LEAST_SUBJECTS:
                raise DataError(
                    f"{table.where(int(np.argmax(codes == held.argmin())))}: fewer than "
                    f"{_LEAST_SUBJECTS} subjects have this {self.name}, too few for a hazard "
                    "ratio. Pool it with another value, or list it under missing."
                )
            own = Covariate(self.name, tuple(levels))
        values = own.read(visits, missing)[visits.later - 1]
        values = values[~np.isnan(values).any(axis=1)]
        if not values.size or not np.ptp(values, axis=0).all():
            raise DataError(f"{self.name} does not vary, so it can have no effect. Leave it out.")
        means, sds = values.mean(axis=0).tolist(), values.std(axis=0).tolist()
        return replace(own, means=tuple(means), sds=tuple(sds))

    def distances(self, visits: Visits, missing: Sequence[str]) -> np.ndarray:
        """Each row's spreads from the fitted mean; 0 for a category. A far code is an error."""
        if self.levels or not self.means:
            return np.zeros(len(visits))
        values, [mean], [sd] = self.read(visits, missing)[:, 0], self.means, self.sds
        distances = np.nan_to_num(np.abs(values - mean) / sd)
        limits = np.where((values < 0) & (mean > _POSITIVE * sd), FAR, _ABSURD)
        for code in filter(is_code, np.unique(values[distances > limits]).tolist()):
            raise far_value(visits.table, self.name, values, code)
        return distances

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Simulated cells, and their terms less the means."""
        if not self.levels:
            digits = 2 - int(np.floor(np.log10(self.sds[0])))
            cells = rng.normal(self.means[0], self.sds[0], n).round(digits)
            return cells, cells[:, None] - self.means
        states = rng.choice(len(self.levels), n, p=[1 - sum(self.means), *self.means])
        terms = np.eye(len(self.levels))[states, 1:]
        return np.array(self.levels, object)[states], terms - self.means


def design(covariates: Sequence[Covariate], visits: Visits, missing: Sequence[str]) -> np.ndarray:
    """All the terms less their means, shaped (rows, terms). Each subject must begin with them."""
    parts = [np.empty((len(visits), 0))]
    for covariate in covariates:
        if not covariate.means:
            raise NetworkError(f"{covariate.name} has no hazard ratios yet. Fit the network first.")
        parts.append(covariate.read(visits, missing) - covariate.means)
        if (unknown := np.isnan(parts[-1][:, 0])).any():
            raise DataError(
                f"{visits.table.where(int(unknown.argmax()))}: the rates depend on "
                f"{covariate.name}. Give it for the subject's first visit."
            )
    return np.hstack(parts)
