"""A diagnosis in words, the same on the command line and in the form."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from bnkit.discretize.scale import short
from bnkit.errors import listing
from bnkit.network.diseases import Disease, absence_notes, disease_of

if TYPE_CHECKING:
    from bnkit.inference.decisions import Decision
    from bnkit.inference.posterior import Posterior

NO_TEST = "No test is likely to change it."
GUESSED = "This model names no target, so its diseases are guessed from its arcs."

# The least factor on the odds for each word. 2, 5 and 10 are the usual marks for likelihood ratios.
_STRENGTHS = ((math.exp(14), "decisively"), (10, "strongly"), (2, "moderately"), (1.2, "slightly"))
_CLEAR_CHANGE = 0.05  # in probability: worth a test wherever it starts
_SMALL_CHANGE, _SMALL_FACTOR = 0.01, 3  # worth one if it is also this factor, as in ruling out
_LIKELY = 0.05  # the least chance of the results that must bring such a change
_WORTHLESS = 1e-5  # bits; by Pinsker's inequality, fewer cannot bring it
_RIVALS = 5  # the likeliest diseases, for which a test is judged


class Reason(NamedTuple):
    """What one finding, or one domain's findings together, do to the focus."""

    name: str
    label: str
    value: str  # as entered, with its unit; empty for a domain
    side: str  # "for", "against", or empty if it hardly matters
    strength: str  # "slightly" to "decisively", or empty
    contribution: float  # to the log odds

    @property
    def words(self) -> str:
        """Such as "strongly for"."""
        return f"{self.strength} {self.side}".strip() or "little effect"


class Advice(NamedTuple):
    """A test that is worth taking."""

    name: str
    label: str
    words: str  # such as "would move ADHD to between 0.31 and 0.88"
    cost: str  # such as "cost 3", or empty
    disease: Disease  # the one that `low` and `high` concern
    low: float
    high: float


def probability_text(probability: float, decimals: int = 3) -> str:
    """A probability, without rounding a doubt to a certainty."""
    step = 10.0**-decimals
    if 0 < probability < step / 2:
        return f"<{step:.{decimals}f}"
    if 1 - step / 2 < probability < 1 - 1e-13:
        return f">{1 - step:.{decimals}f}"
    return f"{probability:.{decimals}f}"


def headline(result: Posterior) -> str:
    """The likeliest disease and its runner-up, and whatever is only supposed."""
    supposed = [
        f"{label_of(result, name)} is {result.findings[name].text}"
        for name in result.targets
        if result.is_supposed(name)
    ]
    ranked = [
        f"{row.label} ({probability_text(row.probability, 2)})"
        for row in result.differential
        if not row.supposed
    ]
    opening = "Likeliest" if result.findings else "Likeliest before any finding"
    sentences = [
        supposed and f"Supposed, not diagnosed: {listing(supposed)}.",
        ranked and f"{opening}: {', then '.join(ranked[:2])}.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def target_notes(result: Posterior) -> list[str]:
    """What the model leaves unsaid about its diseases."""
    return (
        [GUESSED] if result.targets_are_guessed else absence_notes(result.network, result.targets)
    )


def reasons(result: Posterior) -> list[Reason]:
    """Each finding's effect on the focus, and each domain's, weightiest first."""
    changes = result.contributions | result.domain_contributions
    found = []
    for name, change in sorted(changes.items(), key=lambda item: -abs(item[1])):
        strength = next((word for least, word in _STRENGTHS if abs(change) >= math.log(least)), "")
        side = strength and ("for" if change > 0 else "against")
        value = value_text(result, name) if name in result.findings else ""
        found.append(Reason(name, label_of(result, name), value, side, strength, change))
    return found


def reason_sentences(result: Posterior, most: int = 4) -> list[str]:
    """What speaks for the focus and what against it, naming at most `most` findings on a side."""
    found, disease = reasons(result), result.subject
    label, mirrored = disease.label, disease != result.disease
    if not found or result.is_supposed(result.disease.node):
        return []
    sentences = []
    for side, opposite in (("for", "against"), ("against", "for")):
        own = opposite if mirrored else side
        if named := [_phrase(reason) for reason in found if reason.side == own]:
            rest = [f"and {len(named) - most} more"] * (len(named) > most)
            sentences.append(f"{side.capitalize()} {label}: {'; '.join(named[:most] + rest)}.")
    return sentences or [f"No one finding speaks for or against {label}."]


def decision_sentences(result: Posterior) -> list[str]:
    """Where each outcome stands against its thresholds, and what could move it."""
    return [_decision_text(result, decision) for decision in result.decisions]


def advice(result: Posterior, most: int = 3) -> list[Advice]:
    """The best untaken tests that are likely to change the focus or one of the leading diseases."""
    return [] if result.settled else list(islice(_advice(result), most))


def no_advice(result: Posterior) -> str:
    """What to say when `advice` is empty."""
    return NO_TEST if result.next_tests else "There is no test left to take."


def label_of(result: Posterior, name: str) -> str:
    """What people call a node."""
    return result.network.labels[name]


def value_text(result: Posterior, name: str) -> str:
    """A finding as it was entered, with its unit unless its label ends in that."""
    finding, score = result.findings[name], result.network[name].score
    unit = score.unit if score and finding.text not in result.network.states(name) else ""
    if not unit or label_of(result, name).endswith((f"({unit})", f"[{unit}]")):
        return finding.text
    return f"{finding.text} {unit}"


def _phrase(reason: Reason) -> str:
    what = f"{reason.label} = {reason.value}" if reason.value else f"{reason.label} as a whole"
    return f"{what} ({reason.strength})"


def _decided(result: Posterior, decision: Decision) -> Disease:
    return disease_of(result.network, result.targets, decision.node, decision.outcome)


def _decision_text(result: Posterior, decision: Decision) -> str:
    edges = {"out below": decision.rule_out, "in from": decision.rule_in}
    limits = ", ".join(f"{words} {edge:g}" for words, edge in edges.items() if edge)
    label, now = _decided(result, decision).label, probability_text(decision.probability)
    if result.is_supposed(decision.node):
        return f"{label} was entered, so its thresholds do not apply."
    doubt = ", but its interval crosses a threshold" if decision.interval_crosses else ""
    tests = [label_of(result, name) for name in decision.deciding_tests]
    if tests:
        outlook = f" {listing(tests, 'or', 3)} could change that."
    elif decision.settled:
        outlook = " More tests are unlikely to change that." if result.next_tests else ""
    else:
        outlook = " No one test is likely to change that, but several together could."
    return f"{label} is {decision.side} at {now} ({limits}){doubt}.{outlook}"


def _advice(result: Posterior) -> Iterator[Advice]:
    leading = (row.disease for row in result.differential if not row.supposed)
    unsettled = {_decided(result, each): each for each in result.decisions if not each.settled}
    diseases = dict.fromkeys([*unsettled, result.subject, *islice(leading, _RIVALS)])
    now = {disease: result[disease.node][disease.state] for disease in diseases}
    for test in result.next_tests:
        if test.information < _WORTHLESS and not unsettled:
            continue
        moved = [
            each
            for each in diseases
            if any(_matters(now[each], end) for end in result.reach(test.name, each, _LIKELY))
            or (each in unsettled and test.name in unsettled[each].deciding_tests)
        ]
        if not moved:
            continue
        reaches = {each: result.reach(test.name, each) for each in moved}
        widest = max(moved, key=lambda disease: reaches[disease][1] - reaches[disease][0])
        # Of one target's states, the others only mirror the focus.
        named = dict.fromkeys([moved[0], widest] if widest.node != moved[0].node else moved[:1])
        moves = (
            f"{d.label} to between {' and '.join(probability_text(p, 2) for p in reaches[d])}"
            for d in named
        )
        words, cost = f"would move {', and '.join(moves)}", test.cost and f"cost {short(test.cost)}"
        label = label_of(result, test.name)
        yield Advice(test.name, label, words, cost or "", moved[0], *reaches[moved[0]])


def _matters(now: float, after: float) -> bool:
    change = abs(after - now)
    smaller, larger = sorted([now * (1 - after), after * (1 - now)])
    return change >= _CLEAR_CHANGE or (
        change >= _SMALL_CHANGE and larger >= _SMALL_FACTOR * smaller
    )
