"""Discover rules that foretell an outcome in coded records, and confirm them on other patients."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from bnkit.errors import DataError, listing, require_count, require_seed
from bnkit.logic.beam_search import Bitsets, Body, search, weighted_relative_accuracy, z_score
from bnkit.logic.rule_list import Discovery, Program, Rule
from bnkit.logic.significance import holm, p_values
from bnkit.tables.cells import cell_name

if TYPE_CHECKING:
    from bnkit.logic.cohort import Cohort
    from bnkit.tables.reading import Cases

MAX_LITERALS = 6
MAX_BEAM = 2000
MAX_TOP = 1000
_WORTH_A_CLAUSE = 3.0  # standard errors; strict, since the best of many rules is taken
_SCREENED = 250  # bodies looked at for each one that is tested


def discover(
    cases: Cases,
    *,
    outcome: str,
    hierarchy: Cases | None = None,
    patients: Cases | None = None,
    patient: str = "patient",
    date: str = "date",
    code: str = "code",
    index: Any = None,
    horizon: float | None = None,
    follow_up: str | None = None,
    lag: float = 0,
    literals: int = 3,
    min_cases: int = 5,
    beam: int = 100,
    top: int = 20,
    holdout: float = 0.5,
    alpha: float = 0.05,
    seed: int | None = 0,
) -> Discovery:
    """Search some patients for sets of codes that precede an outcome, and test them on the rest.

    Args:
        cases: A DataFrame, or the path of a table, with a row for each record.
        outcome: The code to foretell.
        hierarchy: A table of code and parent. A code stands for itself and all its descendants.
        patients: A table with a row for each patient, even one without records. Without it, a
            patient counts only if some record precedes the index.
        patient: The column that names the patient, whatever the case and spacing.
        date: The column of each record's date, or its time as a plain number.
        code: The column of codes. They match exactly, so those of different axes must differ.
        index: A date, or a column of `patients`. Without it a case's index is its onset, and a
            control draws a case's index. With it, those who had the outcome by then are left out.
        horizon: The days after `index` in which an outcome counts.
        follow_up: The column of `patients` that says when each was last followed. Without it, all
            are followed to the records' end.
        lag: Days before the index whose codes are ignored, as they may be the outcome's work-up.
        literals: The most codes in a rule.
        min_cases: The fewest cases that a rule must cover.
        beam: The search's width.
        top: How many rules to test.
        holdout: The share of the patients to test them on. With 0 the rules are only ranked.
        alpha: The chance of any false confirmation.
        seed: For the held-out patients and the controls' indices; None for fresh randomness.

    Returns:
        A `Discovery`, with the `rules` tested, those `confirmed`, and their program as `clauses()`.

    Example:
        >>> import bnkit
        >>> from bnkit import logic
        >>> records, codes = map(bnkit.example, ["liver_records.csv", "liver_codes.csv"])
        >>> logic.discover(records, outcome="cholangitis", hierarchy=codes).confirmed[0].body
        ('autoimmune', 'fibrosis', 'liver')
    """
    from bnkit.logic.cohort import Design, read_cohort

    require_count("literals", literals, 1, MAX_LITERALS)
    require_count("min_cases", min_cases, 1, 10**9)
    require_count("beam", beam, 1, MAX_BEAM)
    require_count("top", top, 1, MAX_TOP)
    _require_share("holdout", holdout, 0, 0.9)
    _require_share("alpha", alpha, 1e-12, 0.5)
    design = Design(cell_name(outcome), (patient, date, code), index, horizon, follow_up, lag)
    rng = np.random.default_rng(require_seed(seed))
    cohort = read_cohort(cases, hierarchy, patients, design, rng)
    study = _Study(cohort, _held_out(cohort, holdout, rng), min_cases)
    bodies = study.distinct(search(study.searched, study.ancestors, literals, min_cases, beam), top)
    if holdout:
        bodies = (body for body in bodies if study.is_promising(body, alpha))
    rules = study.rules(list(islice(bodies, top)), alpha)
    return Discovery(
        outcome=design.outcome,
        rules=tuple(rules.values()),
        searched=study.searched.counts(()),
        held_out=study.tested.counts(()),
        left_out=cohort.left_out,
        alpha=alpha,
        is_cohort=index is not None,
        knows_follow_up=follow_up is not None,
        program=study.program([body for body, rule in rules.items() if rule.confirmed]),
    )


def _require_share(name: str, share: float, least: float, most: float) -> None:
    if not (isinstance(share, Real) and least <= float(share) <= most):
        raise DataError(f"{name} is {share!r}. Give a number from {least:g} to {most:g}.")


def _held_out(cohort: Cohort, share: float, rng: np.random.Generator) -> np.ndarray:
    """The same share of the cases and of the controls, at random."""
    groups = np.flatnonzero(cohort.is_case), np.flatnonzero(~cohort.is_case)
    if min(map(len, groups)) < 2:
        reasons = listing(f"{count:,} {reason}" for reason, count in cohort.left_out.items())
        raise DataError(
            f"There are {len(groups[0]):,} cases and {len(groups[1]):,} controls, too few"
            f"{reasons and '; '}{reasons}. Check the outcome, index, horizon and lag."
        )
    held = np.zeros(len(cohort.is_case), bool)
    for rows in groups:
        held[rng.permutation(rows)[: int(share * len(rows))]] = True
    return held


class _Study:
    """The codes with enough searched cases, the most specific first, and their patients."""

    def __init__(self, cohort: Cohort, held: np.ndarray, min_cases: int) -> None:
        self.cohort, lines, names = cohort, cohort.lineages, list(cohort.lineages)
        support = cohort.covered[cohort.is_case & ~held].sum(axis=0)
        columns = sorted(np.flatnonzero(support >= min_cases), key=lambda c: -len(lines[names[c]]))
        self.codes = [names[column] for column in columns]
        numbers = {code: number for number, code in enumerate(self.codes)}
        self.ancestors = [{numbers[a] for a in lines[code] - {code}} for code in self.codes]
        covered = cohort.with_strata(np.array(columns, np.intp))
        self.strata = np.arange(len(columns), covered.shape[1])
        self.searched, self.tested = (
            Bitsets.of(covered[rows], cohort.is_case[rows]) for rows in (~held, held)
        )

    def distinct(self, bodies: Sequence[Body], top: int) -> Iterator[Body]:
        """The first of the bodies that cover the same searched patients."""
        seen = set()
        for body in bodies[: _SCREENED * top]:
            cover = hash(tuple(part.tobytes() for part in self.searched.cover(body)))
            if cover not in seen:
                seen.add(cover)
                yield body

    def is_promising(self, body: Body, alpha: float) -> bool:
        return all(p <= alpha for p in p_values(self.searched, self.strata, body))

    def rules(self, bodies: list[Body], alpha: float) -> dict[Body, Rule]:
        totals, rules = self.searched.counts(()), {}
        adjusted = holm([max(p_values(self.tested, self.strata, body)) for body in bodies])
        for body, p in zip(bodies, adjusted, strict=True):
            counts, held = self.searched.counts(body), self.tested.counts(body)
            score = weighted_relative_accuracy(counts, totals)
            tested = p if any(self.tested.counts(())) else None
            rules[body] = Rule(self._named(body), *counts, score, *held, tested, p <= alpha)
        return rules

    def program(self, bodies: list[Body]) -> Program:
        """Each rule is rated on the held-out patients for whom it is the first to apply."""
        bodies = self._covering(bodies)
        steps = [
            (self._named(body), _risk(*self.tested.counts(body, bodies[:place])))
            for place, body in enumerate([*bodies, ()])
        ]
        cohort, used = self.cohort, {self.codes[code] for body in bodies for code in body}
        under = {code for code, line in cohort.lineages.items() if line & used}
        shares = cohort.recorded.sum(axis=0) / len(cohort.is_case)
        links = [(c, up) for c in sorted(under) for up in cohort.parents.get(c, ()) if up in under]
        recorded = zip(cohort.lineages, shares.tolist(), strict=True)
        return Program(tuple(steps), {c: share for c, share in recorded if c in under}, links)

    def _covering(self, bodies: list[Body]) -> list[Body]:
        """Take the strongest rule among the patients not yet covered, while one clearly helps."""
        taken: list[Body] = []
        while bodies := [body for body in bodies if any(self.tested.counts(body, taken))]:
            rest = self.searched.counts((), taken)
            gain, best = max((z_score(self.searched.counts(b, taken), rest), b) for b in bodies)
            if taken and gain < _WORTH_A_CLAUSE:
                break
            taken.append(best)
        return taken

    def _named(self, body: Body) -> tuple[str, ...]:
        return tuple(sorted(self.codes[code] for code in body))


def _risk(cases: int, controls: int) -> float:
    """The share of cases, kept off 0 and 1 by half a patient of each kind."""
    return (cases + 0.5) / (cases + controls + 1)
