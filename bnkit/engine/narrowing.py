"""Every marginal for one case, from plans made for its findings alone.

In a dense network the one plan that serves all findings costs more to run than new ones cost to
make. These leave out each state that the findings and the tables' zeros rule out. And since a
variable bears on a marginal only as an ancestor of it or of a finding, the leaves can be shared
among several plans, each far narrower than one for them all.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.engine.ordering import Order, Scope, elimination_order
from bnkit.engine.plan import MAX_CLIQUE_CELLS, plan_in_order
from bnkit.engine.propagation import Pass, log, run_plan
from bnkit.engine.structure import Structure
from bnkit.engine.tape import LOG_SUM, PLAIN, SAFE_TOTAL

# What Python's work on each variable takes, in the clique cells that could be run meanwhile:
_CELLS_PER_TRY = 10_000  # to try an order
_CELLS_PER_PLAN = 40_000  # to lay out a tape
_CELLS_TO_NARROW = 400_000  # to do all of this for a few plans, with room to spare
_SHARE_OF_WHOLE = 0.25  # of the cells of the plan for all, which is laid out and allocated once
_ROUNDING = 1e-13  # of a table row's sum


class _Part(NamedTuple):
    """Variables that include all their ancestors, and a first order for them if one fits."""

    variables: list[int]
    order: Order | None

    @property
    def cells(self) -> float:
        return self.order.cells if self.order else math.inf

    @property
    def cost(self) -> float:
        return self.cells + _CELLS_PER_PLAN * len(self.variables)


class Narrower:
    """Answers a case by plans of its own, where that is quicker than by the plan for all cases."""

    def __init__(self, structure: Structure) -> None:
        self.structure, count = structure, len(structure.sizes)
        self.budget = 0.0  # in cells
        if math.prod(structure.sizes) > _CELLS_TO_NARROW:
            whole = _first_order(structure.sizes, list(map(structure.family, range(count))))
            if whole and whole.cells > _CELLS_TO_NARROW * count:
                self.budget = whole.cells * _SHARE_OF_WHOLE

    def run(self, tables: np.ndarray, likelihoods: np.ndarray) -> Pass | None:
        """`Propagator.run` for one variant, less the derivatives by likelihoods that are zero.

        None where the plan for all cases should be run instead.
        """
        if not self.budget:
            return None
        structure, sets, own = self.structure, tables.shape[1], likelihoods[:, 0]
        total, joints = np.full(sets, -np.inf), np.full((len(own), sets), -np.inf)
        live = _possible_states(structure, tables.max(axis=1) > 0, own.max(axis=1) > 0)
        if all(len(states) for states in live):
            case, done = _Case(structure, tables, own, live), set[int]()
            if sum(part.cells for part in case.parts) > self.budget:
                return None
            for part in case.parts:
                wanted = [v for v in part.variables if v not in done]
                for number, (evidence, found) in enumerate(case.runs(part, wanted)):
                    total[number] = evidence
                    for v, joint in zip(wanted, found, strict=True):
                        joints[structure.spans[v].start + live[v], number] = joint
                done.update(wanted)
        gradients = joints - np.log(np.where(own > 0, own, 1))
        return Pass(likelihoods, total[None], gradients[:, None], True)


def _first_order(sizes: Sequence[int], scopes: Sequence[Scope]) -> Order | None:
    return elimination_order(sizes, scopes, (), MAX_CLIQUE_CELLS, math.inf)


def _possible_states(
    structure: Structure, cells: np.ndarray, states: np.ndarray
) -> list[np.ndarray]:
    """The states that every table supports, given which cells and states are above zero."""
    variables = range(len(structure.sizes))
    live = [np.flatnonzero(states[span]) for span in structure.spans]
    pending = dict.fromkeys(reversed(variables))
    while pending:
        v = pending.popitem()[0]
        family = structure.family(v)
        support = _among(structure.table(cells, v), [live[u] for u in family])
        if support.all():
            continue
        for axis, u in enumerate(family):
            kept = support.any(axis=(*range(axis), *range(axis + 1, len(family))))
            if not kept.all():
                live[u] = live[u][kept]
                pending |= {other: None for other in (u, *structure.children[u]) if other != v}
    return live


def _among(table: np.ndarray, states: Sequence[np.ndarray]) -> np.ndarray:
    """A table with only these states on its leading axes."""
    for axis, own in enumerate(states):
        if len(own) < table.shape[axis]:
            table = table.take(own, axis)
    return table


class _Case:
    """The tables cut down to the possible states. A variable with only one is in no scope."""

    def __init__(
        self,
        structure: Structure,
        tables: np.ndarray,
        likelihoods: np.ndarray,
        live: list[np.ndarray],
    ) -> None:
        self.structure, self.sizes = structure, [len(states) for states in live]
        self.scopes: list[Scope] = []
        self.tables: list[np.ndarray] = []  # (parents' states, own states, sets)
        self.likelihoods: list[np.ndarray] = []
        self.findings: list[int] = []
        # A table whose rows do not sum to 1 holds a finding too, as a score's density does.
        unsummed = (abs(structure.row_sums(tables.T) - 1) > _ROUNDING).any(axis=0)
        for v, span in enumerate(structure.spans):
            family, cells = structure.family(v), structure.cells(v)
            table = _among(
                tables[cells].reshape(*structure.shape(v), -1), [live[u] for u in family]
            )
            self.scopes.append(tuple(u for u in family if self.sizes[u] > 1))
            self.tables.append(table.reshape(-1, *table.shape[-2:]))
            self.likelihoods.append(np.broadcast_to(likelihoods[span][live[v]], table.shape[-2:]))
            if unsummed[cells].any() or (likelihoods[span] != 1).any():
                self.findings.append(v)

    @cached_property
    def parts(self) -> list[_Part]:
        """Sets of variables that each hold all the findings, and together every variable."""
        structure = self.structure
        above = structure.ancestry(self.findings)
        leaves = [v for v, below in enumerate(structure.children) if not below and v not in above]
        return self._split(sorted(leaves, key=lambda v: sorted(structure.ancestry([v]) - above)))

    def _split(self, leaves: list[int]) -> list[_Part]:
        """Halve the leaves for as long as that pays. Those with like ancestors are neighbours."""
        variables = sorted(self.structure.ancestry([*self.findings, *leaves]))
        whole = _Part(variables, _first_order(self.sizes, [self.scopes[v] for v in variables]))
        if len(leaves) < 2 or whole.cells < _CELLS_PER_PLAN * len(variables):
            return [whole]
        middle = len(leaves) // 2
        parts = self._split(leaves[:middle]) + self._split(leaves[middle:])
        return parts if sum(part.cost for part in parts) < whole.cost else [whole]

    def runs(self, part: _Part, wanted: list[int]) -> Iterator[tuple[float, list[np.ndarray]]]:
        """For each set of tables: log P(findings), and each wanted variable's joint with them."""
        scopes, order = [self.scopes[v] for v in part.variables], part.order
        assert order
        if order.cells > _CELLS_PER_PLAN * len(scopes):
            order = elimination_order(self.sizes, scopes, (), order.cells, _CELLS_PER_TRY) or order
        places = {v: place for place, v in enumerate(part.variables)}
        uncertain = {places[v] for v in wanted if self.sizes[v] > 1}
        plan = plan_in_order(self.sizes, scopes, order.variables, uncertain)
        work = np.empty(2 * plan.size)

        def slots(v: int, shift: int = 0) -> np.ndarray:
            start, shape = plan.starts[places[v]] + shift, self.tables[v].shape[:2]
            return work[start : start + math.prod(shape)].reshape(shape)

        def log_joint(v: int, total: float, arithmetic: int) -> np.ndarray:
            if self.sizes[v] == 1:
                return np.array([total])
            if arithmetic == PLAIN:
                return log((slots(v) * slots(v, plan.size)).sum(axis=0))
            return np.logaddexp.reduce(slots(v) + slots(v, plan.size))

        for number in range(self.tables[0].shape[2]):
            for arithmetic in (PLAIN, LOG_SUM):
                for v in part.variables:
                    table, likelihood = self.tables[v][..., number], self.likelihoods[v][:, number]
                    slots(v)[:] = log(table) + log(likelihood) if arithmetic else table * likelihood
                run_plan(plan, work, arithmetic)
                if (total := work[plan.root.start]) > SAFE_TOTAL or arithmetic == LOG_SUM:
                    break
            total = total if arithmetic else math.log(total)
            yield total, [log_joint(v, total, arithmetic) for v in wanted]
