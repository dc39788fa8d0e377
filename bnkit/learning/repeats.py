"""Tell from checksums and outlines alone whether a table largely repeats one that was learned."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import scipy

from bnkit.learning.origin import COINCIDENCE, histograms, learned_end, n_patterns
from bnkit.network.evidence.records import Records
from bnkit.network.network import Network
from bnkit.network.origin import Histogram

_CHANCE = 1e-5  # that other patients would match an outline so closely
_LARGELY = 0.25  # of the squared distance between independent samples; 75% of rows shared leave it
_MOST_ROWS, _MOST_COLUMNS = 4000, 60  # from which the outline's covariance is taken
_LEAST_VARIANCE = 5  # of a count, below which it is too coarse for the chi-squared curve


def repetition(model: Network, records: Records) -> str:
    """How these cases repeat learned ones, in words; or nothing, if they do not seem to."""
    if not (model.fitted and (origin := model.fitted.origin)):
        return ""
    for end, rows in learned_end(origin, records):
        if n_patterns(records.take(rows)) >= COINCIDENCE:
            return f"The {end} {len(rows):,} rows are a table that the model has learned from"
    now = histograms(model, records, {name: own.edges for name, own in origin.columns.items()})
    for outline in (origin.columns, *origin.outlines):
        names = [n for n in now if n in outline and any(now[n].counts) and any(outline[n].counts)]
        findings = [name for name in names if name not in model.targets]  # diagnoses get revised
        if any(_too_close(outline, now, own[:_MOST_COLUMNS], records) for own in (names, findings)):
            return (
                "These cases match a table that the model has learned from more closely than other "
                "patients would, so most are the same"
            )
    return ""


def _too_close(
    before: Mapping[str, Histogram],
    now: Mapping[str, Histogram],
    names: list[str],
    records: Records,
) -> bool:
    """Whether Hotelling's distance between two outlines is far in its lower tail."""
    if not names:
        return False
    sizes = [sum(own[names[0]].counts) + own[names[0]].blank for own in (before, now)]
    old, new = (np.hstack([own[name].counts for name in names]) for own in (before, now))
    gaps, scale = old / sizes[0] - new / sizes[1], 1 / sizes[0] + 1 / sizes[1]
    if np.mean(gaps**2) > scale / 4:  # no share varies more, so they are not even close
        return False
    records = records.take(np.arange(0, len(records), 1 + len(records) // _MOST_ROWS))
    if not records.weights.any():
        return False
    cells = np.hstack([_cells(records, name, now[name]) for name in names])
    covariance = np.cov(cells.T, aweights=records.weights, ddof=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(covariance))
    if not (freedom := int((kept := variances * min(sizes) > _LEAST_VARIANCE).sum())):
        return False
    rounding = (0.5 / min(sizes)) ** 2  # whole counts are equal more often than the curve says
    distance = (((gaps @ axes[:, kept]) ** 2 + rounding) / variances[kept]).sum() / scale
    return bool(distance < _LARGELY * freedom and scipy.special.chdtr(freedom, distance) < _CHANCE)


def _cells(records: Records, name: str, histogram: Histogram) -> np.ndarray:
    """Whether each row is in each of a histogram's counts."""
    if name in records.states:
        places = records.states[name]
    else:
        scores = records.numbers(name)
        places = np.where(np.isnan(scores), -1, np.searchsorted(histogram.edges, scores))
    return places[:, None] == np.arange(len(histogram.counts))
