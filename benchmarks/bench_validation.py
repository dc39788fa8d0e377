"""`validate` with its intervals, beside a bootstrap of scikit-learn's metrics. Simulated cases."""

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import bnkit
from benchmarks.timing import HEADER, row, seconds
from bnkit.network.loading import from_yaml

CASES = 100_000
RESAMPLES = 200  # the fewest that are usually advised for a percentile interval
THRESHOLD = 0.2


def cohort(n, seed):
    """Four signs and four scores, of which a tenth are blank."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.25
    signs = {f"sign_{k}": (rng.random(n) < 0.2 + 0.3 * ill) * 1.0 for k in range(4)}
    scores = {f"score_{k}": rng.normal(50 + 7 * ill, 10).round(1) for k in range(4)}
    return pd.DataFrame(signs | scores).mask(rng.random((n, 8)) < 0.1).assign(ill=ill * 1)


def bootstrap(predicted, events):
    """One confusion table and one regression for each resample, on predictions that it is given."""
    rng, found = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        rows = rng.integers(len(events), size=len(events))
        p, y = predicted[rows], events[rows]
        line = LogisticRegression(C=1e12, solver="newton-cholesky").fit(logit(p)[:, None], y)
        tn, fp, fn, tp = metrics.confusion_matrix(y, p >= THRESHOLD).ravel()
        losses = metrics.log_loss(y, p), metrics.brier_score_loss(y, p)
        shares = tp / (tp + fn), tn / (tn + fp), tp / (tp + fp), tn / (tn + fn)
        found.append([*losses, metrics.roc_auc_score(y, p), line.coef_[0, 0], *shares])
    return np.quantile(found, [0.05, 0.95], axis=0)


def main() -> None:
    first, cases = cohort(2000, 1), cohort(CASES, 2)
    lines = [
        f"  {n}: {{{'score: {}' if 'score' in n else 'states: [0, 1]'}, parents: [ill]}}"
        for n in first.columns[:-1]
    ]
    model = bnkit.fit(
        from_yaml("\n".join(["target: ill\nnodes:\n  ill: {states: [0, 1]}", *lines])), first
    ).network
    predicted, events = bnkit.predict(model, cases)["1"].to_numpy(), cases["ill"].to_numpy()
    row(
        f"Predict and validate {CASES:,} cases, with every interval and curve",
        seconds(lambda: bnkit.validate(model, cases, THRESHOLD).to_dict()),
        f"{RESAMPLES} resamples of scikit-learn's metrics",
        seconds(lambda: bootstrap(predicted, events), warm=False),
    )


if __name__ == "__main__":
    print(HEADER)
    main()
