"""What the printed fits and forecasts say."""

import pytest

from bnkit import example, temporal

MODEL = example("illness_death.yaml")


def test_states_follow_the_transitions_and_rates_are_per_year():
    visits = temporal.simulate(MODEL, 200).astype({"stage": str})
    options = {"subject": "patient", "time": "year", "state": "stage", "exact": ["dead"]}
    changes = ["well-dead", "well-ill", "ill-well", "ill-dead"]
    fits = [temporal.fit_rates(visits, **options, transitions=own) for own in (changes, None)]
    assert fits[0].model.states("stage") == ("well", "ill", "dead")
    given, seen = (fit.estimates.set_index(["from", "to"])["value"].to_dict() for fit in fits)
    assert given == pytest.approx(seen, rel=1e-3)
    assert "Rates per year" in str(fits[0])


def test_a_known_static_node_takes_one_line():
    known = str(temporal.forecast(MODEL, {"stage": "ill", "smoker": "no"}))
    assert (known.count("smoker"), "Throughout: smoker=no." in known) == (1, True)
    assert "Throughout" not in str(temporal.forecast(MODEL, {"stage": "ill"}))
    assert "dead" in str(temporal.forecast(MODEL, {"stage": "dead", "smoker": "no"}))
