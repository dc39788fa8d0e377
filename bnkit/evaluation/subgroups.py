"""Sort cases into the subgroups or sites that a column names."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bnkit.discretize.privacy import LEAST_PATIENTS
from bnkit.errors import DataError
from bnkit.evaluation.measures import Cohort
from bnkit.tables.table import Table

MAX_SUBGROUPS = 200
_POOLED, _BLANK = "(smaller groups)", "(not recorded)"
_JOINED = "(with smaller groups)"


@dataclass(frozen=True)
class Subgroups:
    """Each row's place among the `names` that a column holds."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray

    @property
    def blank(self) -> np.ndarray:
        """Whether each row lacks a value."""
        return self.codes == len(self.names) - 1

    def take(self, rows: np.ndarray) -> Subgroups:
        return replace(self, codes=self.codes[rows])

    def has_pooled(self, shown: Collection[str]) -> bool:
        """Whether some rows are not `shown` under their own group's name."""
        return any(
            n == _POOLED or n not in shown for n in np.take(self.names, np.unique(self.codes))
        )

    def shown(self, cohort: Cohort) -> dict[str, np.ndarray]:
        """The rows of each group that may be shown, for a cohort with these rows.

        Whatever were left out could be found by subtraction from the whole. So groups of under five
        patients are pooled, and if they are still too few they join the smallest of the others.
        """

        def patients(rows: np.ndarray) -> float:
            return cohort.take(rows).n_patients + 1e-6

        members = {name: self.codes == code for code, name in enumerate(self.names)}
        large = {
            n: rows
            for n, rows in members.items()
            if n != _POOLED and patients(rows) > LEAST_PATIENTS
        }
        rest = ~np.any([np.zeros(len(self.codes), bool), *large.values()], axis=0)
        if patients(rest) > LEAST_PATIENTS:
            return large | {_POOLED: rest}
        if large and rest.any():
            host = min(large, key=lambda name: patients(large[name]))
            large[f"{host} {_JOINED}"] = large.pop(host) | rest
        return large


def subgroups_of(table: Table, column: str, rows: np.ndarray, patients: np.ndarray) -> Subgroups:
    """For these `rows` of a table, which are each worth so many `patients`.

    Values that under five patients have are pooled, so that no result names a single one.
    """
    if not isinstance(column, str):
        raise DataError(f"Name one column for the subgroups, not a {type(column).__name__}.")
    column, (codes, names) = table.require(column), table.categories(column)
    codes = codes[rows]
    sizes = np.bincount(codes + 1, patients, len(names) + 1)[1:]
    named = sizes > LEAST_PATIENTS - 1e-6
    if named.sum() > MAX_SUBGROUPS or sizes[named].sum() <= sizes[~named].sum():
        raise DataError(
            f"{column} has {len(names):,} different values, which make no subgroups. Give a column "
            f"with up to {MAX_SUBGROUPS} values that many cases share, such as bands of age."
        )
    kept = [name for name, keep in zip(names, named, strict=True) if keep]
    places = np.append(np.where(named, named.cumsum() - 1, len(kept)), len(kept) + 1)
    return Subgroups(column, (*kept, _POOLED, _BLANK), places[codes])
