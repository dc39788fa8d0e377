"""The public functions that no other group times, on simulated input and on ten times as much."""

import io
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

from matplotlib.figure import Figure

import bnkit
from benchmarks.timing import duration, line, seconds
from benchmarks.workload import SCORES, SIZES, Workload, chosen, tables
from bnkit import logic, plots, temporal
from bnkit.screening import oda, ra, symbolic

HEADER = "| Function | 300 patients | 3,000 patients | Growth |"
NETWORK, ILLNESS = bnkit.example("ld_adhd.yaml"), bnkit.example("illness_death.yaml")
TRIAL = bnkit.example("depression_trial.yaml")
COLUMNS, PATIENT = SCORES.split(), {"gender": "boy", "age": 9, "trail_a_time": 50}
WEEKS = {"subject": "patient", "time": "week"}

# Each gives the call that is timed. Functions of a network get one of n / 10 nodes.
CALLS = {
    "check": lambda s: partial(bnkit.check, NETWORK, s.cases),
    "update": lambda s: partial(bnkit.update, s.model, s.later),
    "estimate": lambda s: partial(bnkit.estimate, s.wide, {"sign0": "yes"}),
    "evaluate": lambda s: partial(bnkit.evaluate, NETWORK, s.cases),
    "examine": lambda s: partial(bnkit.examine, s.model, s.cases),
    "report": lambda s: partial(bnkit.report, s.model, s.cases, s.folder / "report.html"),
    "simulate": lambda s: partial(bnkit.simulate, s.model, s.n),
    "parameters": lambda s: partial(bnkit.parameters, s.model, s.cases),
    "relate": lambda s: partial(bnkit.relate, s.classes.network(2), s.cases, predictors=["age"]),
    "to_pgmpy": lambda s: partial(bnkit.to_pgmpy, s.wide),
    "from_pgmpy": lambda s: partial(bnkit.from_pgmpy, bnkit.to_pgmpy(s.wide)),
    "widget": lambda s: partial(bnkit.widget, s.wide, target="ill0"),
    "NetworkClassifier": lambda s: partial(bnkit.NetworkClassifier().fit, s.scores, s.diagnoses),
    "MixtureDiscretizer": lambda s: partial(bnkit.MixtureDiscretizer().fit_transform, s.scores),
    "ra.fit": lambda s: partial(ra.fit, s.cases, "IV:gender,Z:omissions,Z", target="diagnosis"),
    "oda.novometric": lambda s: partial(
        oda.novometric, s.cases, target="omissions", attribute=COLUMNS[0]
    ),
    "oda.tree": lambda s: partial(oda.tree, s.screened, target="typical"),
    "oda.index": lambda s: partial(
        oda.index, s.cases, target=COLUMNS[2], prediction=COLUMNS[3], levels=3
    ),
    "oda.predict": lambda s: partial(oda.predict, s.result("oda.tree"), s.cases),
    "symbolic.gather": lambda s: partial(symbolic.gather, s.readings, by="patient"),
    "symbolic.span": lambda s: partial(symbolic.span, s.cases, columns={"trail": COLUMNS[:2]}),
    "symbolic.assemble": lambda s: partial(symbolic.assemble, s.bins, by="patient"),
    "symbolic.describe": lambda s: partial(symbolic.describe, s.result("symbolic.gather")),
    "temporal.choose_states": lambda s: partial(temporal.choose_states, s.visits, **WEEKS, most=3),
    "temporal.simulate": lambda s: partial(temporal.simulate, ILLNESS, s.n),
    "temporal.fit": lambda s: partial(temporal.fit, ILLNESS, s.clinic),
    "temporal.forecast": lambda s: partial(
        temporal.forecast, TRIAL, s.visits, patient=5, horizon=4
    ),
    "temporal.predict": lambda s: partial(temporal.predict, ILLNESS, s.clinic, horizon=5),
    "temporal.validate": lambda s: partial(temporal.validate, ILLNESS, s.clinic, horizon=5),
    "temporal.evaluate": lambda s: partial(temporal.evaluate, ILLNESS, s.clinic, horizon=5),
    "temporal.paths": lambda s: partial(temporal.paths, TRIAL, s.visits),
    "temporal.automaton": lambda s: partial(temporal.automaton, s.states.model),
    "logic.to_network": lambda s: partial(logic.to_network, s.folder / "diseases.pl"),
    "logic.symmetries": lambda s: partial(logic.symmetries, s.wide),
}
# What each figure is drawn from. Its time includes rendering it.
FIGURES = {
    "calibration": lambda s: [s.validation],
    "roc": lambda s: [s.validation],
    "net_benefit": lambda s: [s.validation],
    "classes": lambda s: [s.classes],
    "contributions": lambda s: [bnkit.diagnose(s.model, PATIENT)],
    "cuts": lambda s: [bnkit.cut(s.cases, COLUMNS[0])],
    "scale": lambda s: [s.model, COLUMNS[0]],
    "network": lambda s: [s.wide],
    "profiles": lambda s: [s.model],
    "traces": lambda s: [s.fit],
    "oda_cut": lambda s: [oda.cut(s.cases, target="gender", attribute=COLUMNS[0])],
    "oda_tree": lambda s: [s.result("oda.tree")],
    "novometric": lambda s: [s.result("oda.novometric")],
    "ra_search": lambda s: [_printed(ra.search(s.cases, target="diagnosis"))],
    "ra_tree": lambda s: [s.result("ra.fit")],
    "slopes": lambda s: [symbolic.fit(s.result("symbolic.gather"), target="pressure")],
    "occupancy": lambda s: [s.states],
    "states": lambda s: [s.states.model],
    "prevalence": lambda s: [s.result("temporal.fit")],
    "trajectory": lambda s: [s.result("temporal.forecast")],
}


def draw(plot, *subjects):
    figure = Figure(layout="constrained")
    plot(*subjects, ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


CALLS |= {
    f"plots.{name}": lambda s, name=name: partial(draw, getattr(plots, name), *FIGURES[name](s))
    for name in FIGURES
}


class Subjects(Workload):
    """The simulated tables, and what is fitted to them once some function needs it."""

    def __init__(self, folder, n):
        super().__init__(folder, n)
        vars(self).update(tables(n))
        self.scores, self.diagnoses = self.cases[COLUMNS], self.cases["diagnosis"]

    fit = cached_property(lambda s: bnkit.fit(NETWORK, s.cases))
    model = cached_property(lambda s: s.fit.network)
    validation = cached_property(lambda s: _printed(bnkit.validate(s.model, s.later)))
    classes = cached_property(lambda s: _printed(bnkit.classes(s.cases, COLUMNS, most=3)))
    states = cached_property(lambda s: temporal.fit_states(s.visits, **WEEKS, states=3))
    wide = cached_property(lambda s: s.result("logic.to_network"))

    def result(self, name):
        return _printed(CALLS[name](self)())


def main(*names):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        subjects = [Subjects(Path(folder, str(n)), n) for n in SIZES]
        for name in chosen(names, list(CALLS)):
            small, large = (_seconds(CALLS[name](s), s is subjects[0]) for s in subjects)
            line(f"`{name}`", duration(small), duration(large), f"{large / small:.1f}×")


def _seconds(call, warm):
    """A result is printed too, since much of it is worked out only then."""
    return seconds(lambda: _printed(call()), 0.2, warm)


def _printed(result):
    if isinstance(result, bnkit.Result):
        str(result)
    return result
