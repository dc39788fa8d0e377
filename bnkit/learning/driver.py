"""The one driver around EM: how many starts, how far each is taken, and which one wins."""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from bnkit.engine.em import Effort, Progress, Run, climb

CONVERGED = Effort(1e-7, 3000)  # for a fit that is kept
MAXIMISED = Effort(1e-5, 3000)  # for a likelihood that is reported to three decimals
COMPARED = Effort(1e-4, 3000)  # for fits that are only compared by BIC
ROUGH = Effort(0.02, 15)  # for bootstrap samples, and between two searches of a structure
RANKED = Effort(0.05, 12)  # for candidates that held-out cases will rank
SHAPED = Effort(0.05, 15)  # for classes within which the scores' shapes are chosen
SAME_OPTIMUM = 0.1  # in the objective; wide enough for a start that had only its short run
HOPEFUL = 2.0  # a settled start that trails the best by more cannot overtake it

_SHORT = Effort(3e-3, 40)  # for every start, with up to 100 parameters
_LONGER = Effort(1e-5, 300)  # for the best third
_RIVALS = 4
_GAIN_PER_ROW = 1e-7  # at which a million rows stop; fewer can afford to go on


class Problem(Protocol):
    """A model and its cases, as EM sees them."""

    @property
    def n_rows(self) -> int:
        """How many rows one step goes through."""

    @property
    def positive(self) -> slice:
        """Where the parameters lie that cannot be negative."""

    def __call__(self, points: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One step: see `engine.em`."""


class Solution(NamedTuple):
    """Where each start ended, best first."""

    runs: list[Run]

    @property
    def best(self) -> Run:
        return self.runs[0]

    @property
    def reached(self) -> int:
        """How many starts found the best optimum."""
        return sum(run.objective >= self.best.objective - SAME_OPTIMUM for run in self.runs)

    @property
    def rivals(self) -> tuple[np.ndarray, ...]:
        """One point for each of the next few optima."""
        steps = pairwise(self.runs)
        return tuple(b.point for a, b in steps if a.objective - b.objective > SAME_OPTIMUM)[
            :_RIVALS
        ]


def refine(
    problem: Problem,
    points: np.ndarray,
    effort: Effort = CONVERGED,
    runs: np.ndarray | None = None,
    *,
    parallel: bool = True,
    progress: Progress | None = None,
) -> list[Run]:
    """Climb from each point, in the order given. Large tables stop a little sooner."""
    least = _GAIN_PER_ROW * problem.n_rows * min(problem.n_rows / 1e6, 1)
    effort = effort._replace(tolerance=max(effort.tolerance, least))
    parallel &= len(points) > 1
    return climb(
        problem,
        points,
        effort,
        runs,
        positive=problem.positive,
        parallel=parallel,
        progress=progress,
    )


def solve(
    problem: Problem,
    starts: np.ndarray,
    effort: Effort = CONVERGED,
    *,
    parallel: bool = True,
    progress: Progress | None = None,
) -> Solution:
    """Give every start a short run, the best third a longer one, and the best two `effort`."""
    width = max(
        starts.shape[1] / 100, 1
    )  # a start lies further from its optimum in more dimensions
    short = _SHORT._replace(tolerance=_SHORT.tolerance * width)
    longer = _LONGER._replace(tolerance=max(_LONGER.tolerance * width, effort.tolerance))
    runs = refine(problem, starts, short, parallel=parallel, progress=progress)
    for kept, stage in ((max(len(runs) // 3, 3), longer), (2, effort)):
        ranked = sorted(range(len(runs)), key=lambda number: -runs[number].objective)[:kept]
        least = runs[ranked[0]].objective - HOPEFUL
        hopeful = [n for n in ranked if not runs[n].converged or runs[n].objective >= least]
        points = np.array([runs[number].point for number in hopeful])
        ends = refine(problem, points, stage, np.array(hopeful), parallel=parallel)
        for number, end in zip(hopeful, ends, strict=True):
            runs[number] = end._replace(trace=runs[number].trace[:-1] + end.trace)
    order = sorted(range(len(runs)), key=lambda n: (n not in hopeful, -runs[n].objective))
    return Solution([runs[number] for number in order])
