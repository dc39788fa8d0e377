"""The times that a fit has seen, past which its forecasts extrapolate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnkit.temporal.model import Doubt
from bnkit.temporal.visits import Visits

_FEWEST = 5  # subjects who must reach a time: fewer say little, and a model keeps nobody's own
_ROUNDING = 0.01  # of the longest follow-up


class Reach(NamedTuple):
    """How early, how late and for how long several subjects were followed."""

    first: float
    last: float
    longest: float

    @classmethod
    def of(cls, visits: Visits) -> Reach:
        lengths, place = visits.times[visits.starts[1:] - 1], min(_FEWEST, visits.n_subjects) - 1
        first, last = np.sort(visits.origins)[place], np.sort(visits.origins + lengths)[-1 - place]
        digits = 2 - int(np.floor(np.log10(lengths.max())))
        return cls(*(round(float(x), digits) for x in (first, last, np.sort(lengths)[-1 - place])))

    def start_of_trend(self, cuts: tuple[float, ...]) -> float:
        """A trend takes over the last piece. Constant rates hold for as long as they were seen."""
        return cuts[-1] if cuts else self.last

    def doubts(
        self, visits: Visits, horizon: float, in_pieces: bool, trending: bool
    ) -> Iterator[Doubt]:
        """Constant rates hold at any time for as long as was seen; pieces only where they were."""
        now, label = visits.clock_times[visits.starts[1:] - 1], visits.clock.label
        slack = _ROUNDING * self.longest
        beyond = (
            "the rates follow any clear trend from there: this extrapolates. The interval allows "
            "for a trend that levels off or keeps its pace, but not for one that turns."
            if trending
            else "the last rates are carried on from there: this extrapolates. If risks go on "
            "rising, as with age, they are understated, and the interval does not allow for it."
        )
        yield (
            now + horizon * (in_pieces or trending) > self.last + slack,
            f"The fitted visits thin out at {self.last:.10g} ({label}), and {beyond}",
        )
        if in_pieces:
            yield (
                now < self.first - slack,
                f"The fitted visits begin at about {self.first:.10g} ({label}), and the first "
                "rates are carried back from there: this extrapolates.",
            )
        elif not trending:
            yield (
                np.full(len(now), horizon > self.longest + slack),
                f"Few fitted subjects were followed for over {self.longest:.10g} ({label}), and "
                "the rates are taken to stay constant beyond that: this extrapolates. The "
                "interval does not allow for a change.",
            )
