"""The rivals that a network has to beat: base rates, and tuned logistic regression."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from bnkit.evaluation.ridge import ridge_path
from bnkit.network.evidence.readers import Reader
from bnkit.network.evidence.records import Records
from bnkit.stats import deal_counts, deal_folds

INVERSE_PENALTIES = np.logspace(-3, 2, 9)  # scikit-learn's C, from nearly flat to nearly free
INNER_FOLDS = 5  # as in scikit-learn's searches, so that the rival is the usual one
DRAWS = 60  # of a case's missing cells; their mean has an eighth of the noise of one
_PAST_THE_BEST = 3  # weaker penalties that do worse, after which the dearest fits are spared
BLOCK_CELLS = 2**21  # numbers held at once while drawing


def base_rates(truth: np.ndarray, weights: np.ndarray, n_states: int) -> np.ndarray:
    """Each state's share, with half a case added so that none is impossible."""
    counts = np.bincount(truth, weights, n_states) + 0.5
    return counts / counts.sum()


def design(columns: Iterable[tuple[Reader, Records]], n_rows: int) -> np.ndarray:
    """Scores as numbers and categories as indicators, with NaN for blanks."""
    parts = [np.full((n_rows, 1), np.nan)]  # so that there is always a column
    for reader, own in columns:
        name = reader.name
        if name in own.states:
            states = own.states[name][:, None]
            first = len(reader.states) == 2  # one indicator says it all
            parts.append(np.where(states < 0, np.nan, states == range(first, len(reader.states))))
        else:
            parts.append(own.numbers(name)[:, None])
    return np.hstack(parts)


def logistic(
    known: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    n_states: int,
    unknown: Sequence[np.ndarray],
    seed: int | None = 0,
    patients: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Probabilities for each design in `unknown`, by ridge regression on standardised columns.

    The penalty is chosen by cross-validated log loss. A gap in `known` takes its column's mean.
    Predictions are averaged over draws of a case's gaps, given its other cells, from a
    Ledoit-Wolf normal. Rows whose truth is -1 count towards that normal only.
    """
    labelled = (truth >= 0) & (weights > 0)
    rates = base_rates(truth[labelled], weights[labelled], n_states)
    answers = [np.tile(rates, (len(rows), 1)) for rows in unknown]
    present, labels = np.unique(truth[labelled], return_inverse=True)
    means = weights @ np.nan_to_num(known) / np.maximum(weights @ ~np.isnan(known), 1e-300)
    sds = np.sqrt(weights @ np.nan_to_num(known - means) ** 2 / weights.sum())
    varying = sds > 1e-12 * np.abs(means)
    if len(present) < 2 or not varying.any():
        return answers

    def standard(rows: np.ndarray) -> np.ndarray:
        return (rows - means)[:, varying] / sds[varying]

    rng = np.random.default_rng(seed)
    filled = np.nan_to_num(standard(known))
    held = _inner_folds(
        labels, weights[labelled], None if patients is None else patients[labelled], rng
    )
    slopes, intercepts = _tuned_ridge(filled[labelled], labels, held)
    precision = np.linalg.inv(_ledoit_wolf(filled, weights))
    for answer, rows in zip(answers, unknown, strict=True):
        answer[:, present] = _mean_over_gaps(standard(rows), precision, slopes, intercepts, rng)
        answer /= answer.sum(axis=1, keepdims=True)
    return answers


def _inner_folds(
    labels: np.ndarray, weights: np.ndarray, patients: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """The weight of each row in each fold: (folds, rows). Frequencies are dealt case by case."""
    if patients is None and (weights > 1).any() and (weights % 1 == 0).all():
        counts = weights[:, None] * (labels[:, None] == np.unique(labels))
        if counts.sum() < 1e9:  # NumPy deals no more
            return deal_counts(counts.astype(np.int64), INNER_FOLDS, rng).sum(axis=2)
    return weights * (
        deal_folds(labels, INNER_FOLDS, rng, patients) == np.arange(INNER_FOLDS)[:, None]
    )


def _tuned_ridge(
    rows: np.ndarray, labels: np.ndarray, held: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes (columns, states) and intercepts, at the penalty with the least held-out loss."""
    weights = held.sum(axis=0)

    def losses_of(fold: np.ndarray) -> Iterator[float]:
        # A state that lies wholly in this fold cannot be predicted, so it stays in training.
        out = fold * (np.bincount(labels, weights - fold) > 0)[labels]
        at = np.flatnonzero(out)
        for found in ridge_path(rows, labels, weights - out, INVERSE_PENALTIES):
            logs = log_softmax(rows[at] @ found[1:] + found[0], axis=1)
            yield -out[at] @ logs[np.arange(len(at)), labels[at]]

    losses: list[float] = []
    for parts in zip(*map(losses_of, held), strict=True):
        losses.append(sum(parts))
        if len(losses) > np.argmin(losses) + _PAST_THE_BEST:
            break
    [found] = ridge_path(rows, labels, weights, [INVERSE_PENALTIES[np.argmin(losses)]])
    return found[1:], found[0]


def _ledoit_wolf(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The shrunken covariance of centred rows. scikit-learn's takes no weights."""
    n, identity = weights.sum(), np.eye(rows.shape[1])
    sample = (rows.T * weights) @ rows / n
    target = identity * sample.diagonal().mean()
    noise = (weights @ (rows**2).sum(axis=1) ** 2 / n - (sample**2).sum()) / n
    distance = max(((sample - target) ** 2).sum(), 1e-300)
    share = np.clip(min(noise, distance) / distance, 1e-6, 1)  # never singular
    return (1 - share) * sample + share * target


def _mean_over_gaps(
    rows: np.ndarray,
    precision: np.ndarray,
    slopes: np.ndarray,
    intercepts: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Probabilities, averaged over draws of the gaps.

    The log odds are linear in the gaps, so it is enough to draw the log odds from their normal.
    """
    gaps, seen = np.isnan(rows), np.nan_to_num(rows)
    logits = seen @ slopes + intercepts
    chances = softmax(logits, axis=1)
    n_gaps = gaps.sum(axis=1)
    for n in np.unique(n_gaps[n_gaps > 0]):
        alike = np.flatnonzero(n_gaps == n)
        cells = len(alike) * (n * n + DRAWS * len(intercepts))
        for block in np.array_split(alike, min(len(alike), cells // BLOCK_CELLS + 1)):
            at = np.nonzero(gaps[block])[1].reshape(-1, n)
            solved = np.linalg.solve(precision[at[:, :, None], at[:, None]], slopes[at])
            pull = np.take_along_axis(seen[block] @ precision, at, axis=1)
            centre = logits[block][:, None] - pull[:, None] @ solved
            variances, axes = np.linalg.eigh(slopes[at].swapaxes(1, 2) @ solved)
            noise = rng.standard_normal((len(block), DRAWS, len(intercepts)))
            drawn = centre + noise * np.sqrt(variances.clip(0))[:, None] @ axes.swapaxes(1, 2)
            chances[block] = softmax(drawn, axis=2).mean(axis=1)
    return chances
