"""Forecasts past the fitted ages, against a simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import expm

from bnkit import temporal
from bnkit.errors import NetworkError
from bnkit.temporal.loading import from_yaml

STEP = 0.1  # in years
TRUTHS = {
    "rising": lambda age: 0.02 * np.exp(0.09 * (age - 70)),
    "constant": lambda age: 0.03 + 0 * age,
    "level after 55": lambda age: np.where(age < 55, 0.01, 0.05),
}


def cohort(truth, n, seed):
    """Entered at 40 to 70 and seen yearly for ten years. The ill die three times as fast."""
    rng = np.random.default_rng(seed)
    entries, states, rows = rng.uniform(40, 70, n), np.zeros(n, int), []
    for step in range(101):
        ages, alive = entries + step * STEP, np.flatnonzero(states < 2)
        if step % 10 == 0:
            rows.append((alive, ages[alive], states[alive]))
        if step < 100:
            rate, draws = TRUTHS[truth](ages + STEP / 2), rng.random((3, n))
            states[(states == 0) & (draws[0] < -np.expm1(-0.04 * STEP))] = 1
            died = alive[(draws[1] < -np.expm1(-rate * (1 + 2 * states) * STEP))[alive]]
            states[died] = 2
            rows.append((died, (ages + STEP * (0.01 + 0.98 * draws[2]))[died], states[died]))
    patients, ages, states = map(np.concatenate, zip(*rows, strict=True))
    stages = np.array(["well", "ill", "dead"])[states]
    frame = pd.DataFrame({"patient": patients, "age": ages, "stage": stages})
    return frame.sort_values(["patient", "age"])


def fitted(truth, n, seed=0, **options):
    columns = {"subject": "patient", "time": "age", "state": "stage"}
    return temporal.fit_rates(cohort(truth, n, seed), **columns, exact=["dead"], **options)


def true_risk(truth, age, horizon):
    chances = np.array([1.0, 0, 0])
    for rate in TRUTHS[truth](np.arange(age, age + horizon - 1e-9, STEP) + STEP / 2):
        rates = np.array([[-0.04 - rate, 0.04, rate], [0, -3 * rate, 3 * rate], [0, 0, 0]])
        chances = chances @ expm(rates * STEP)
    return chances[2]


def risk(model, age, horizon):
    found = temporal.forecast(model, {"stage": "well", "age": age}, horizon=horizon)
    return np.array([own["stage"]["dead"].iloc[-1] for own in (found, found.low, found.high)])


@pytest.fixture(scope="module")
def rising():
    return fitted("rising", 4000)


@pytest.mark.parametrize("truth", TRUTHS)
def test_forecasts_past_the_fitted_ages_are_near_the_truth(truth):
    model = fitted(truth, 8000).model
    for age in (65, 80, 90):
        assert risk(model, age, 10)[0] == pytest.approx(true_risk(truth, age, 10), abs=0.08)


def test_the_trend_is_reported(rising):
    trends = rising.trends().set_index(["from", "to"])
    assert trends.loc[("ill", "dead"), "estimate"] == pytest.approx(np.exp(0.09), abs=0.02)
    assert trends.loc[("well", "ill"), "estimate"] == pytest.approx(1, abs=0.02)
    assert "multiplied a rate by" in str(rising)


def test_doubt_about_the_trend_widens_the_interval(rising):
    model, slopes = rising.model, rising.model.trend.slopes
    sure = replace(model, trend=model.trend._replace(slopes=slopes[:1].repeat(len(slopes), 0)))
    estimate, low, high = risk(model, 95, 2)
    assert high - estimate > 1.1 * (risk(sure, 95, 2)[2] - estimate)
    assert low < risk(model, 80, 2)[0]  # as if the rates had levelled off


def test_a_saved_trend_gives_the_same_forecast(rising):
    text = rising.model.to_yaml()
    assert risk(from_yaml(text), 85, 5) == pytest.approx(risk(rising.model, 85, 5), abs=1e-5)
    with pytest.raises(NetworkError, match="trend is damaged"):
        from_yaml(text.replace("centres: [", "centres: [1, "))


def test_pieces_that_were_given_stay_level():
    fit = fitted("rising", 500, pieces=[60])
    assert fit.trends().empty
    assert risk(fit.model, 90, 5) == pytest.approx(risk(fit.model, 70, 5))


def test_a_steady_rise_rejects_constant_rates_in_a_small_cohort():
    fit = fitted("rising", 1000)
    assert fit.pieces
    truth, constant = true_risk("rising", 80, 10), fitted("rising", 1000, pieces=1).model
    errors = [abs(risk(model, 80, 10)[0] - truth) for model in (fit.model, constant)]
    assert errors[0] < errors[1] / 2


CUMULATIVE_HAZARDS = {
    "rising Weibull": lambda t: (t / 7) ** 2,
    "falling Weibull": lambda t: (t / 12) ** 0.5,
    "Gompertz": lambda t: 0.05 * np.expm1(0.4 * t),
    "levelling": lambda t: 0.12 * (t + 1.5 * np.expm1(-t / 1.5)),
}


def survivors(hazard, n, seed):
    """Followed for three to five years."""
    rng, grid = np.random.default_rng(seed), np.geomspace(1e-3, 100, 2000)
    deaths, ends = np.interp(rng.exponential(size=n), hazard(grid), grid), rng.uniform(3, 5, n)
    first = pd.DataFrame({"id": range(n), "year": 0.0, "stage": "well"})
    last = first.assign(year=deaths.clip(max=ends), stage=np.where(deaths < ends, "dead", "well"))
    columns = {"subject": "id", "time": "year", "state": "stage"}
    return temporal.fit_rates(pd.concat([first, last]), **columns, exact=["dead"], replicates=60)


def deaths_by(fit, year):
    found = temporal.forecast(fit.model, {"stage": "well"}, horizon=year)
    return [own["stage"]["dead"].iloc[-1] for own in (found.low, found, found.high)]


@pytest.mark.parametrize("hazard", CUMULATIVE_HAZARDS.values(), ids=CUMULATIVE_HAZARDS)
def test_intervals_at_twice_the_follow_up_hold_whatever_the_shape(hazard):
    low, _, high = np.transpose([deaths_by(survivors(hazard, 600, seed), 8) for seed in range(12)])
    truth = -np.expm1(-hazard(8))
    assert ((low < truth) & (truth < high)).mean() >= 0.75


def test_a_hint_of_a_trend_widens_the_interval_and_leaves_the_estimate():
    fits = (survivors(lambda t: (t / 9) ** 1.2, 300, seed) for seed in range(20))
    fit = next(fit for fit in fits if fit.model.trend and fit.trends().empty)
    constant = replace(fit, model=replace(fit.model, trend=None))
    assert deaths_by(fit, 3) == pytest.approx(deaths_by(constant, 3))
    assert deaths_by(fit, 10)[1] == pytest.approx(deaths_by(constant, 10)[1])
    assert deaths_by(fit, 10)[2] > deaths_by(constant, 10)[2] + 0.05
