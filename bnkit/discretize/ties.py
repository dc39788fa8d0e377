"""Floors, ceilings and counts: tied values that would otherwise pass for populations."""

import numpy as np

from bnkit.discretize.axis import Axis
from bnkit.discretize.mixture import Mixture
from bnkit.discretize.sample import Sample

FEW_VALUES = 12  # if so few hold nearly all cases, the score is a count
HEAVY_TIE = 0.3  # as it is if one value holds more than this share
_NEARLY_ALL = 0.95  # leaves room for a count's long tail
# Ties can mimic components, so among them a population must be plain to see.
_APART = 4.5  # spreads between two means
_LEAST_CASES = 6  # in each component


def is_count(sample: Sample) -> bool:
    commonest = np.sort(sample.counts)[::-1] / sample.total
    return bool(commonest[:FEW_VALUES].sum() >= _NEARLY_ALL or commonest[0] > HEAVY_TIE)


def is_coarse(sample: Sample) -> bool:
    """Whether scores start at zero in steps so large that they are lumpy, like a long count."""
    return bool(sample.values[0] == 0 and sample.counts.max() > 0.08 * sample.total)


def piled_ends(sample: Sample) -> list[int]:
    """Which of the first and last values, 0 and -1, hold far more cases than their neighbours."""
    if len(sample.values) <= FEW_VALUES:
        return []
    neighbours = {0: sample.counts[1:4], -1: sample.counts[-4:-1]}
    least = max(5, 0.01 * sample.total)
    return [
        end
        for end, beside in neighbours.items()
        if sample.counts[end] >= max(least, 2 * beside.mean() + 3 * beside.mean() ** 0.5)
    ]


def are_apart(mixture: Mixture, cases: float) -> bool:
    """Whether the components are too distinct, and too large, to be made by ties or a cut-off."""
    wider = np.maximum(mixture.sds[1:], mixture.sds[:-1])
    large = len(mixture) == 1 or min(mixture.weights) * cases >= _LEAST_CASES
    return large and bool((np.diff(mixture.means) >= _APART * wider).all())


def with_pile(mixture: Mixture, axis: Axis, sample: Sample, end: int, total: float) -> Mixture:
    """The mixture, which covers `total` cases, with a narrow component for the pile at one end."""
    value, share = sample.values[end], sample.counts[end] / (total + sample.counts[end])
    gap = min(abs(value - sample.values[1 if end == 0 else -2]), sample.step)
    position = axis.position(value)
    pile = share, position, (axis.position(value + gap) - position) / 3
    others = zip(np.multiply(mixture.weights, 1 - share), mixture.means, mixture.sds, strict=True)
    parts = [pile, *others] if end == 0 else [*others, pile]
    return Mixture(*(tuple(map(float, field)) for field in zip(*parts, strict=True)))
