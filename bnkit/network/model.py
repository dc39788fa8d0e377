"""A network with all its parameters, written or fitted, ready for the engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from bnkit import stats
from bnkit.discretize.axis import Covariates
from bnkit.engine.narrowing import Narrower
from bnkit.engine.propagation import Pass, Propagator
from bnkit.families.node import frozen
from bnkit.network.layout import Layout, Scaling
from bnkit.network.origin import Origin

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Summary:
    """What a model remembers about its fit."""

    rows: float
    log_likelihood: float
    n_parameters: int
    converged: bool
    prior: float
    notes: tuple[str, ...] = ()

    @property
    def bic(self) -> float:
        return stats.bic(self.log_likelihood, self.n_parameters, self.rows)


@dataclass(frozen=True, eq=False)
class Fitted(Scaling):
    """What a fit learned, by node. Replicates stack their tables on a first axis."""

    tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    replicates: Mapping[str, np.ndarray] = field(default_factory=dict)
    summary: Summary | None = None
    # For one node, or for a node's parents, the combinations of levels that no case had.
    unseen: Mapping[tuple[str, ...], np.ndarray] = field(default_factory=dict)
    # What a node has besides its table: a row for the main fit, and one for each replicate.
    values: Mapping[str, np.ndarray] = field(default_factory=dict)
    origin: Origin | None = None
    # How many cases each node's parameters are worth, as its family counts them, for `update`.
    worth: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        layout: Layout,
        points: np.ndarray,
        summary: Summary | None = None,
        unseen: Mapping[tuple[str, ...], np.ndarray] | None = None,
    ) -> Fitted:
        """From the main fit's point, and then the replicates'. Fixed tables are left out."""
        tables, replicates, values = {}, {}, {}
        for v, node in enumerate(layout.nodes):
            stack = frozen(layout.structure.table(points, v))
            if not (node.fixed or layout.family_of[v].derives_tables):
                tables[node.name] = stack[0]
                replicates.update({node.name: stack[1:]} if len(points) > 1 else {})
            if (own := points[:, layout.family_of[v].spans[v]]).size:
                values[node.name] = frozen(own)
        found = tables, replicates, summary, unseen or {}, values
        return cls(
            layout.scales, *found, covariates=layout.scaling.covariates, units=layout.scaling.units
        )


@dataclass(frozen=True, eq=False, repr=False)
class Model(Layout):
    """It can answer once each node's table is written or fitted."""

    fitted: Fitted | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "scaling", self.fitted or Scaling())
        super().__post_init__()

    @cached_property
    def table_sets(self) -> np.ndarray:
        """Flat tables shaped (1 + replicates, n_cells): the main fit, then each replicate."""
        return self.points[:, : self.structure.n_cells]

    @cached_property
    def points(self) -> np.ndarray:
        """`table_sets`, each followed by the families' values."""
        fitted = self.fitted or Fitted({})
        tables = {
            node.name: fitted.tables.get(node.name, node.table)
            for node in self.nodes
            if node.name not in self.continuous and not (node.is_correlated and self.fitted)
        }
        self._require(name for name, table in tables.items() if table is None)
        valued = (n.name for v, n in enumerate(self.nodes) if self.family_of[v].blocks(v))
        self._require(name for name in valued if name not in fitted.values)
        points = np.ones((1 + self.n_replicates, self.n_values))
        for name, table in tables.items():
            own = self.structure.table(points, self.numbers[name])
            own[:] = table
            if name in fitted.replicates:
                own[1:] = fitted.replicates[name]
        cells = slice(self.structure.n_cells)
        points[:, cells] = self.structure.normalise(points[:, cells])
        for name, values in fitted.values.items():
            v = self.numbers[name]
            points[:, self.family_of[v].spans[v]] = values
        return frozen(self.tabulated(points))

    def tables_at(self, covariates: Covariates) -> np.ndarray:
        """`table_sets` for a patient with these covariates."""
        tables = self.table_sets
        for family in self.families[1:]:
            for v, own in family.tables_at(self.points, covariates).items():
                tables = tables if tables.flags.writeable else tables.copy()
                self.structure.table(tables, v)[:] = own[:, 0]
        return tables

    @property
    def n_replicates(self) -> int:
        fitted = self.fitted or Fitted({})
        counts = [len(values) - 1 for values in fitted.values.values()]
        return max([*map(len, fitted.replicates.values()), *counts], default=0)

    @cached_property
    def answering(self) -> slice:
        """Which of `table_sets` a diagnosis averages over: the replicates, or else the main fit."""
        return slice(1 if self.n_replicates else 0, None)

    def table(self, name: str) -> np.ndarray:
        """A node's table in the main fit: one axis of `levels` for each parent, then its own."""
        return self.structure.table(self.table_sets[0], self.number(name))

    def entries(self) -> pd.DataFrame:
        """Every table entry, in flat order, with its 90% interval if there are replicates."""
        import pandas as pd

        labels = [
            (node.name, ", ".join(map("{}={}".format, node.parents, given)), state)
            for node in self.nodes
            for *given, state in product(*map(self.levels, (*node.parents, node.name)))
        ]
        frame = pd.DataFrame(labels, columns=["node", "given", "state"])
        frame["probability"] = self.table_sets[0]
        if self.n_replicates:
            low, high = stats.interval(self.table_sets[1:].T)
            frame["low"] = np.minimum(low, self.table_sets[0])
            frame["high"] = np.maximum(high, self.table_sets[0])
        return frame

    @cached_property
    def propagator(self) -> Propagator:
        return Propagator(self.structure)

    @cached_property
    def narrower(self) -> Narrower:
        return Narrower(self.structure)

    def given_each(self, variable: int, likelihoods: np.ndarray) -> Pass:
        """The main fit's run with each row of `likelihoods`, in turn, as the only evidence."""
        spans = self.structure.spans
        variants = np.ones((spans[-1].stop, len(likelihoods), 1))
        variants[spans[variable], :, 0] = likelihoods.T
        return self.propagator.run(self.table_sets[:1].T, variants)
