"""Correct for selective verification: the label is known more often for some kinds of patient."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from bnkit.evaluation.subgroups import Subgroups

_BY_LUCK = 1e-3  # the chance that a whole subgroup is verified, below which that is its practice
_MOST_ROWS = 50_000  # from which the kinds of patient are learnt
_FEWEST_ROWS = 10  # of a kind; a shorter run of unverified cases comes by chance
_MARGIN = 2  # nats that a split must gain beyond BIC's price, since its place is chosen too


class Verification(NamedTuple):
    """How many cases of its kind each labelled case stands for, and the rows with no stand-in."""

    factors: np.ndarray
    never: np.ndarray
    by: str = ""  # the column of subgroups that was allowed for, beside the findings


def verification(
    findings: np.ndarray,
    verified: np.ndarray,
    weights: np.ndarray,
    evidence: np.ndarray,
    subgroups: Subgroups | None = None,
) -> Verification:
    """Begg and Greenes's correction, as inverse probability weights within kinds of patient.

    findings: (n_rows, n_columns), NaN for blanks. evidence: how many independent observations
    each row is. All factors are 1 if neither findings nor subgroups tell who was verified.
    """
    counted = (weights > 0) & (verified | ~np.isnan(findings).all(axis=1))
    factors, never = np.ones(len(weights)), np.zeros(len(weights), bool)
    if verified[counted].all():
        return Verification(factors, never)
    by, complete = "", np.zeros(len(weights), bool)
    # A column that unverified cases lack, such as a tumour's stage, follows from verification.
    if subgroups and subgroups.blank[counted & ~verified].mean() < 0.5:
        by, codes = subgroups.column, subgroups.codes
        complete = _always_verified(codes, verified, evidence * counted)
        findings = np.hstack([findings, codes[:, None] == np.unique(codes)])
    kinds, rest = np.zeros(len(weights), int), counted & ~complete
    kinds[rest] = 1 + _kinds(findings[rest], verified[rest], evidence[rest])
    kinds, verified, weights = kinds[counted], verified[counted], weights[counted]
    if not np.ptp(kinds):
        return Verification(factors, never)
    cases, labelled = (np.bincount(kinds, each)[kinds] for each in (weights, weights * verified))
    factors[counted] = cases / np.where(labelled > 0, labelled, cases)
    never[counted] = labelled == 0
    return Verification(factors, never, by)


def verification_notes(
    verified: Verification, cases: np.ndarray, scored: np.ndarray, target: str, fate: str
) -> Iterator[str]:
    """What was done about the cases without a label. `fate` says what became of them."""
    lacking, never = cases[~scored].sum(), cases[verified.never].sum()
    either = f" or {verified.by}" * bool(verified.by)
    if never:
        yield (
            f"Some kinds of patient were never verified: {never:,.0f} cases have findings with "
            f"which {target} was never recorded. No correction is possible for them. The figures "
            "leave them out, so sensitivity and specificity may be far from the truth."
        )
    if (verified.factors != 1).any():
        yield (
            f"{lacking:,.0f} cases lack {target}, and who was verified depends on the findings"
            f"{either}. "
            "The figures are corrected for this: each verified case is weighted to stand for the "
            "unverified ones like it. This assumes that nothing else decided who was verified."
            + " If the site did, give its column as 'by'."
            * (not verified.by)
        )
    elif lacking and not never:
        yield (
            f"{lacking:,.0f} cases lack {target} and {fate}. The findings do not "
            "tell who was verified, so the figures need no correction for them."
        )


def _always_verified(codes: np.ndarray, verified: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The rows of subgroups that verify everyone, and so stand for nobody else."""
    cases, lacking = (np.bincount(codes, each) for each in (evidence, evidence * ~verified))
    share = 1 - lacking.sum() / cases.sum()
    return ((lacking == 0) & (share**cases < _BY_LUCK))[codes]


def _kinds(findings: np.ndarray, verified: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The leaves of a tree that splits patients wherever their chance of verification differs.

    The tree follows rules such as "either test is positive". It may also split on a logistic
    score, which follows a suspicion that many findings add to.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    rows = np.random.default_rng(0).permutation(len(verified))[:_MOST_ROWS]
    labels, weights = verified[rows], evidence[rows]
    if labels.all() or not labels.any():
        return np.zeros(len(verified), int)
    blanks = np.isnan(findings)
    columns = np.hstack([findings[:, ~blanks.all(axis=0)], blanks[:, blanks.any(axis=0)]])
    columns = np.nan_to_num(StandardScaler().fit_transform(columns))
    n, n_columns = weights.sum(), columns.shape[1]
    price = np.log(n) / 2 + np.log(n_columns) + _MARGIN

    regression = LogisticRegression(max_iter=2000).fit(columns[rows], labels, weights)
    loss = log_loss(labels, regression.predict_proba(columns[rows]), sample_weight=weights)
    share = np.average(labels, weights=weights)
    if n * (entr(share) + entr(1 - share) - loss) > n_columns + price:
        columns = np.column_stack([columns, regression.decision_function(columns)])
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=_FEWEST_ROWS,
        min_impurity_decrease=price / np.log(2) / n,
        random_state=0,
    )
    return tree.fit(columns[rows], labels, weights).apply(columns)
