"""A report's text, item by item in the order of TRIPOD+AI (Collins and others, BMJ, 2024)."""

from __future__ import annotations

from collections.abc import Iterator

from bnkit.discretize.report import cuts_grid
from bnkit.errors import listing
from bnkit.evaluation.performance import Performance, count, text
from bnkit.evaluation.result import Evaluation
from bnkit.evaluation.shift import shift_sections, shifts
from bnkit.evaluation.validation import Validation
from bnkit.learning.result import parameters_grid
from bnkit.learning.tempering import tempered
from bnkit.tables.display import Grid
from bnkit.views.form.bands import with_neutral_bands
from bnkit.views.report.glossary import glossary
from bnkit.views.report.markup import doubts, item, subheading, tables
from bnkit.views.report.study import Study

_MOST_PARAMETERS = 400
_UNTEMPERED = (
    "These estimates describe the population, so they are not tempered; the model's diagnoses and "
    "figures use ones that 'shrink' and 'pool' draw together, which predict better."
)


def chapters(study: Study) -> dict[str, list[str]]:
    parts = {
        "Summary": _summary,
        "Introduction": _introduction,
        "Methods": _methods,
        "Open science": _open_science,
        "Results": _results,
        "Discussion": _discussion,
        "Estimates": _appendix,
    }
    found = {name: own for name, part in parts.items() if (own := list(part(study)))}
    return found | {"Terms": [glossary(" ".join(each for part in found.values() for each in part))]}


def _summary(study: Study) -> Iterator[str]:
    cases = f"{count(study.cases.sum()):,} cases"
    if study.own:
        opening = f"A Bayesian network was fitted to {cases}."
    else:
        opening = (
            f"A Bayesian network was applied as it stands to {cases}. Nothing was fitted again."
        )
    lines = [_headline(study, name) for name in study.results]
    yield item(
        2, "Abstract", " ".join([opening, *lines]), author="Add the setting and conclusions."
    )
    yield doubts(study.doubts)


def _headline(study: Study, target: str) -> str:
    result, overall = study.results[target], study.performances[target].overall
    found = (
        f"the log loss is {text(overall['log_loss'])} and the AUC is {text(overall['auc'])}, "
        f"with {100 * study.level:g}% intervals."
    )
    scored = study.performances[target].cases
    among = f" (recorded in {scored:,} cases)" * bool(scored < study.cases.sum() - 0.5)
    about = f"For {study.label(target)}{among}"
    if isinstance(result, Validation):
        return f"{about}, {found} A lower log loss and a higher AUC are better."
    rival, rates = (result.scores(model)["log_loss"] for model in result.models[-2:])
    return (
        f"{about} in held-out cases, {found} The log loss of logistic regression "
        f"is {rival:.3f}, and that of the base rates alone is {rates:.3f}. Lower is better."
    )


def _introduction(study: Study) -> Iterator[str]:
    gap = "Give the clinical context, existing models, the intended users, and known inequalities."
    yield item(3, "Background", author=gap)
    aim = "To develop a model" if study.own else "To assess an existing model"
    targets = listing(map(study.label, study.model.targets)) or "each unknown finding"
    yield item(4, "Objectives", f"{aim} that gives the probability of {targets} from the findings.")


def _methods(study: Study) -> Iterator[str]:
    model, records = study.model, study.records
    weighting = " Sampling weights were applied." * records.sampled
    rows = f"The table has {len(records):,} rows.{weighting}"
    yield item(5, "Data", rows, author="Give the source of the cases and their dates.")
    population = model.population and f"The model is meant for: {model.population}"
    gap = "Give the setting, the centres, who was eligible, and any treatments."
    yield item(6, "Participants", population, author=gap)
    codes = dict.fromkeys(
        [*model.missing, *(code for node in model.nodes for code in node.missing)]
    )
    declared = f"These codes were read as not measured: {listing(codes)}." * bool(codes)
    yield item(7, "Data preparation", declared, author="Describe any cleaning and checks.")
    outcomes = [f"{study.label(n)}: {listing(model.states(n), 'or')}." for n in model.targets]
    standard = model.reference_standard and f"Reference standard: {model.reference_standard}"
    gap = "Say how, when and by whom it was assessed, and whether blind to the findings."
    yield item(8, "Outcome", *outcomes, standard, author=gap)
    gap = "Say why these were chosen, and how, when and by whom they were measured."
    yield item(9, "Predictors", study.predictors(), author=gap)
    yield item(10, "Sample size", author="Say how the size was arrived at. Item 21 has the counts.")
    yield item(
        11,
        "Missing data",
        "No case was dropped for a missing finding, and nothing was imputed: the network averages "
        "over what is unknown. This assumes that being missing tells nothing beyond the recorded "
        "findings. Item 20 counts the gaps.",
    )
    yield item(12, "Analytical methods", *_analysis(study))
    yield item(
        13, "Class imbalance", "bnkit does not resample or reweight cases to balance the outcomes."
    )
    columns = {own.subgroups.column for own in study.performances.values() if own.subgroups}
    apart = f"Performance is given apart for each {listing(columns)}." * bool(columns)
    yield item(14, "Fairness", apart, author="Say which groups matter, and what was done for them.")
    yield item(
        15, "Model output", "A probability for each state of the outcome.", *_thresholds(study)
    )
    if study.own:
        yield item(
            16, "Training versus evaluation", "Both used the same table, in different folds."
        )
    else:
        gap = "Say how the setting, eligibility, outcome and measurements differ from development."
        yield item(16, "Training versus evaluation", "Item 20 compares the findings.", author=gap)
    yield item(
        17, "Ethical approval", author="Name the committee, and describe consent or its waiver."
    )


def _analysis(study: Study) -> Iterator[str]:
    model = study.model
    if model.fitted and (summary := model.fitted.summary):
        structure = "drafted from data" if model.drafted else "written by its author"
        replicates = (
            f" A patient's probabilities are the mean over {model.n_replicates:,} replicates."
        ) * bool(model.n_replicates)
        yield (
            f"The model is a Bayesian network whose structure was {structure}. It was "
            f"fitted by EM, with a prior of {summary.prior:g} for each table entry.{replicates}"
        )
        if names := [study.model.labels[node.name] for node in tempered(model).values()]:
            yield f"For prediction, a further prior tempers {listing(names, most=8)}."
    else:
        yield "The model is a Bayesian network whose probabilities were written by its author."
    if not study.results:
        return
    if isinstance(first := next(iter(study.results.values())), Evaluation):
        yield (
            f"{first.design} was used. The whole fit was repeated in each fold and scored on the "
            "cases left out, beside logistic regression on the same findings and the base rates."
        )
    yield (
        f"Intervals are at {100 * study.level:g}%, with patients as the independent units: "
        "DeLong's for the AUC, Wilson's for shares, and otherwise from sandwich standard errors. "
        "They show the doubt from scoring a limited number of cases. The calibration curve is a "
        "logistic regression on a restricted cubic spline of the predicted log odds."
    )


def _thresholds(study: Study) -> Iterator[str]:
    for name in study.model.targets:
        for outcome, own in study.model[name].thresholds.items():
            words = {"rule_out": "ruled out below", "rule_in": "ruled in from"}
            sides = listing(f"{words[key]} {edge:g}" for key, edge in own.given.items())
            yield f"For {study.label(name)}, {outcome} is {sides}."


def _open_science(study: Study) -> Iterator[str]:
    gap = "Give the funding, conflicts of interest, protocol, registration, data and code."
    yield item(18, "Open science", author=gap)
    yield item(
        19, "Patient and public involvement", author="Describe it, or say that there was none."
    )


def _results(study: Study) -> Iterator[str]:
    found = [r.shifts for r in study.results.values() if isinstance(r, Validation)]
    compared = (
        ()
        if study.own
        else shift_sections(found[0] if found else shifts(study.model, study.records))
    )
    gap = "Describe the flow of participants, with those who were excluded."
    yield item(20, "Participants", study.characteristics(), *compared, author=gap)
    yield item(21, "Model development", _counts(study))
    yield from _specification(study)
    yield item(23, "Model performance")
    if not study.results:
        columns = [study.model[name].heading for name in study.model.targets]
        where = f" in a column {listing(columns, 'or')}" * bool(columns)
        yield tables([f"No true outcome is recorded{where}, so accuracy cannot be measured."])
    for name, result in study.results.items():
        yield subheading(study.label(name)) * (len(study.model.targets) > 1)
        yield from _performance(result, study.performances[name], study.curves[name])
    origin = study.model.fitted.origin if study.model.fitted else None
    updates = (
        f"Updates with new cases since the first fit: {origin.updates:,}."
        if origin and origin.updates
        else ""
    )
    yield item(24, "Model updating", updates or "The model has not been updated.")


def _counts(study: Study) -> Grid:
    rows = []
    if study.model.fitted and (summary := study.model.fitted.summary):
        rows += [
            ("Cases that the model was fitted on", f"{summary.rows:,.10g}"),
            ("Free parameters", f"{summary.n_parameters:,}"),
            ("EM converged", "yes" if summary.converged else "no"),
        ]
    for name, own in study.performances.items():
        rows.append((f"Cases scored for {study.label(name)}", f"{own.cases:,}"))
        rows += [(f"Of these, {state}", f"{own.events(state):,}") for state in own.states]
    return Grid(("", ""), rows)


def _specification(study: Study) -> Iterator[str]:
    model, heading = with_neutral_bands(study.model), study.model.heading()
    yield item(
        22, "Model specification", "The model's file holds every parameter, and suffices to use it."
    )
    yield study.portrait.network
    yield tables(part for part in model.sections() if part not in heading)
    if model.scales:
        yield study.portrait.scores
        yield tables([cuts_grid(model.scales)])
    yield study.portrait.classes
    if study.examination:
        yield tables(part for part in study.examination.sections() if part not in heading)


def _appendix(study: Study) -> Iterator[str]:
    if study.parameters is not None:
        shown, left = (
            study.parameters.head(_MOST_PARAMETERS),
            len(study.parameters) - _MOST_PARAMETERS,
        )
        rest = f"{left:,} more are left out. 'bnkit parameters' lists them all." * (left > 0)
        note = _UNTEMPERED * bool(tempered(study.model))
        yield tables([note, parameters_grid(shown, study.level), rest])


def _performance(result: Evaluation | Validation, own: Performance, curves: str) -> Iterator[str]:
    yield tables(Performance.sections(own))
    yield curves
    yield doubts(result.doubts)
    if isinstance(result, Evaluation):
        yield subheading("Beside the rivals")
        yield tables(result.comparisons())


def _discussion(study: Study) -> Iterator[str]:
    yield item(
        25,
        "Interpretation",
        author="Interpret the results, fairness included, beside other studies.",
    )
    limits = "The model has not been tested here on cases from another setting." * study.own
    gap = "Discuss the doubts under Summary, the sample, and any other source of bias."
    yield item(26, "Limitations", limits, author=gap)
    yield item(
        27,
        "Usability",
        "Any finding may be left out. bnkit flags findings that conflict with each other, or that "
        "lie outside the range of the fitted cases.",
        author="Say what skill its users need, and what research should follow.",
    )
