"""Exact inference for one case: every marginal from one run of the tape."""

import threading
from typing import NamedTuple

import numpy as np

from bnkit.engine.parallel import spread
from bnkit.engine.plan import Plan, make_plan
from bnkit.engine.structure import Structure
from bnkit.engine.tape import LOG_MAX, LOG_SUM, PLAIN, SAFE_TOTAL, run_tape

_WORKSPACE_CELLS = 2**20


class Pass(NamedTuple):
    """The outcome of a run. The last two axes of each array are (variants, table sets)."""

    likelihoods: np.ndarray
    total: np.ndarray  # P(evidence)
    gradients: np.ndarray  # its derivative by each likelihood, then by each table cell if asked for
    logarithmic: bool  # whether `total` and `gradients` are logarithms

    @property
    def log_evidence(self) -> np.ndarray:
        return self.total if self.logarithmic else np.log(self.total)

    @property
    def log_gradients(self) -> np.ndarray:
        return self.gradients if self.logarithmic else log(self.gradients)

    @property
    def beliefs(self) -> np.ndarray:
        """P(state | evidence) for every state; all zero where the evidence is impossible."""
        gradients = self.gradients[: len(self.likelihoods)]
        if not self.logarithmic:
            return self.likelihoods * gradients / self.total
        total = np.where(self.total > -np.inf, self.total, np.inf)
        return np.exp(log(self.likelihoods) + gradients - total)


class Propagator:
    """The plan for all of an untied structure's marginals, made once and run often."""

    def __init__(self, structure: Structure, *, table_gradients: bool = False) -> None:
        variables = range(len(structure.sizes))
        scopes = (*((v,) for v in variables), *map(structure.family, variables))
        wanted = range(len(scopes) if table_gradients else len(variables))
        self.structure = structure
        self.plan = plan = make_plan(structure.sizes, scopes, wanted)
        self._kept = threading.local()  # a large workspace costs more to obtain than to fill
        tables_start = plan.starts[len(variables)]
        self._likelihoods = slice(1, tables_start)
        self._tables = slice(tables_start, tables_start + structure.n_cells)
        last = self._tables.stop if table_gradients else tables_start
        self._gradients = slice(plan.size + 1, plan.size + last)

    def run(self, tables: np.ndarray, likelihoods: np.ndarray) -> Pass:
        """Propagate each variant of the evidence through each set of tables.

        tables: (n_cells, sets). likelihoods: (n_states, variants, 1 or sets), at most 1.
        """
        total, gradients = self._run(tables, likelihoods, PLAIN)
        if (total.item() if total.size == 1 else total.min()) > SAFE_TOTAL:
            return Pass(likelihoods, total, gradients, False)
        return Pass(likelihoods, *self._run(log(tables), log(likelihoods), LOG_SUM), True)

    def most_probable(self, tables: np.ndarray, likelihoods: np.ndarray) -> tuple[list[int], float]:
        """The likeliest state of all variables together, and its log joint with the evidence."""
        log_tables, allowed = log(tables)[:, None], log(likelihoods)
        while True:
            total, gradients = self._run(log_tables, allowed[:, None, None], LOG_MAX)
            best = gradients[: len(allowed), 0, 0] + allowed >= total.item() - 1e-9
            choices = [np.flatnonzero(best[span]) for span in self.structure.spans]
            tied = next((v for v, states in enumerate(choices) if len(states) > 1), None)
            if tied is None or total.item() == -np.inf:
                return [int(states[0]) for states in choices], total.item()
            allowed[self.structure.spans[tied]][choices[tied][1:]] = -np.inf

    def _run(
        self, tables: np.ndarray, likelihoods: np.ndarray, arithmetic: int
    ) -> tuple[np.ndarray, np.ndarray]:
        plan, variants, sets = self.plan, likelihoods.shape[1], tables.shape[1]
        lanes = variants * sets
        if lanes > 1 and lanes * plan.size > _WORKSPACE_CELLS:
            return self._run_halves(tables, likelihoods, arithmetic)
        kept = self._kept.__dict__ if plan.size > _WORKSPACE_CELLS else {}
        if "work" not in kept:
            kept["work"] = np.empty((2 * plan.size, variants, sets))
        work = kept["work"]
        work[self._likelihoods] = likelihoods
        work[self._tables] = tables[:, None]
        run_plan(plan, work, arithmetic)
        return work[plan.root.start].copy(), work[self._gradients].copy()

    def _run_halves(
        self, tables: np.ndarray, likelihoods: np.ndarray, arithmetic: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Halve the lanes until the workspace is small."""
        if likelihoods.shape[1] > 1:
            axis, halves = -2, [(tables, part) for part in np.array_split(likelihoods, 2, 1)]
        else:
            each = np.broadcast_to(likelihoods, (len(likelihoods), 1, tables.shape[1]))
            parts = np.array_split(tables, 2, 1), np.array_split(each, 2, 2)
            axis, halves = -1, list(zip(*parts, strict=True))
        totals, gradients = zip(*(self._run(*half, arithmetic) for half in halves), strict=True)
        return np.concatenate(totals, axis), np.concatenate(gradients, axis)


def run_plan(plan: Plan, work: np.ndarray, arithmetic: int) -> None:
    """Run a whole tape on a workspace shaped (slots, ...) that holds the given factors."""
    lanes = work.size // len(work)
    work[0] = work[plan.size + plan.root.start] = 1.0 if arithmetic == PLAIN else 0.0
    run = run_tape.for_job(1e-5 * len(plan.tiles) + 1e-8 * plan.cost * (lanes + 1))
    rest = plan.offsets, work.ravel(), lanes, arithmetic
    for stage in plan.stages:
        if len(stage) == 1:
            run(plan.tiles[stage[0]], *rest)
        else:
            list(spread(lambda tiles: run(plan.tiles[tiles], *rest), stage))


def log(values: np.ndarray) -> np.ndarray:
    """The natural logarithm, with log 0 = -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)
