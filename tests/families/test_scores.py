"""Normal scores and correlated domains, against SciPy, mclust and known truth."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bnkit
from bnkit.discretize import student
from bnkit.discretize.axis import Power
from bnkit.errors import NetworkError
from bnkit.network.io.model_file import to_yaml
from tests.builders import parse

pytestmark = pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")

CORRELATIONS = np.array(
    [[1, 0.8, 0.5, 0.3], [0.8, 1, 0.6, 0.2], [0.5, 0.6, 1, 0], [0.3, 0.2, 0, 1]]
)


def network(names, domain=None, options="", head="states: [no, yes]"):
    lines = [f"target: ill\nnodes:\n  ill: {{{head}}}"]
    if domain is not None:
        lines.append(f"  panel: {{correlated: {{{domain}}}, parents: [ill]}}")
    own = f"parents: [ill], normal: {{{options}}}" if domain is None else "parents: [panel]"
    return parse("\n".join([*lines, *(f"  {name}: {{score: {{}}, {own}}}" for name in names)]))


def panel(n, seed):
    rng = np.random.default_rng(seed)
    ill = rng.random(n) < 0.35
    noise = rng.multivariate_normal(np.zeros(4), CORRELATIONS, n) * (1 + 0.4 * ill[:, None])
    scores = (20 + np.outer(ill, [1.5, 0.3, 1, 0]) + noise).round(2)
    return pd.DataFrame(scores, columns=list("abcd")).assign(ill=ill)


@pytest.fixture(scope="module", params=["normal", 5])
def correlated(request):
    cases = panel(500, 0).mask(np.random.default_rng(1).random((500, 5)) < 0.15)
    fit = bnkit.fit(network("abcd", f"axis: raw, tails: {request.param}"), cases, replicates=0)
    assert min(np.diff(fit.traces[0])) > -1e-8
    return fit.network


def joints(model, given):
    """P(ill, the scores) by SciPy."""
    family = model.family_of[model.number("panel")]
    places = ["abcd".index(name) for name in given]
    at = [model.scales[name].axis.position(float(x)) for name, x in given.items()]
    stretch = math.prod(1 / model.scales[name].axis.power.spread for name in given)
    found = []
    for means, root in zip(
        family.moments(model.points)[0][0], family.roots(model.points)[0], strict=True
    ):
        shape = (root @ root.T)[np.ix_(places, places)]
        found.append(stats.multivariate_t(means[places], shape, family.tails).pdf(at) * stretch)
    return model.table("ill") * found


def chance(joint):
    return joint[1] / joint.sum()


@pytest.mark.parametrize("tails", [math.inf, 3, 10, 47])
def test_the_distribution_and_its_moments_match_scipy(tails):
    low, high = np.array([[-np.inf, -9, -1, 0.5, 6, -np.inf], [-7, -8, 2, 0.6, np.inf, 1.3]])
    logs, *moments = student.moments(low, high, tails, student.spline(tails))
    law = stats.t(tails)
    for k, ends in enumerate(zip(low, high, strict=True)):
        total = integrate.quad(law.pdf, *ends, epsabs=0)[0]
        assert logs[k] == approx(math.log(total), abs=1e-7)
        for power, found in enumerate(moments):
            own = integrate.quad(
                lambda z, p=power: student.trust(np.array(z * z), tails) * z**p * law.pdf(z),
                *ends,
                epsabs=0,
            )
            assert found[k] == approx(own[0] / total, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("exponent", [-1, 0, 0.5, 1, 3])
def test_a_power_has_an_inverse_and_a_slope_everywhere(exponent):
    power, scores = Power(exponent, 0, 2, 50, 0.3, 0.2), np.array([-40, 0, 2.5, 11, 49, 300.0])
    assert power.score(power.position(scores)) == approx(scores, abs=1e-9)
    rise = (power.position(scores + 1e-5) - power.position(scores - 1e-5)) / 2e-5
    assert power.slope(scores) == approx(rise, rel=1e-5)


@pytest.mark.parametrize("names", ["a", "bd", "acd", "abcd"])
def test_any_subset_of_a_domain_is_exact(correlated, names):
    given = dict(zip(names, [21.5, 19.0, 22.0, 20.5], strict=False))
    result, joint = bnkit.diagnose(correlated, given), joints(correlated, given)
    assert result["ill"]["yes"] == approx(chance(joint), abs=1e-12)
    assert result.log_evidence == approx(math.log(joint.sum()))
    assert bnkit.predict(correlated, pd.DataFrame([given]))["yes"][0] == approx(chance(joint))


def test_a_bound_and_an_untaken_score_match_numerical_integration(correlated):
    given, cut = {"a": 21.5, "d": 19.0}, correlated.scales["b"].cuts[0]
    above = integrate.quad_vec(lambda b: joints(correlated, given | {"b": b}), cut, np.inf)[0]
    untaken = bnkit.diagnose(correlated, given)["b"]["high"]
    assert untaken == approx(above.sum() / joints(correlated, given).sum(), abs=1e-7)
    for entry in ("high", f">{cut!r}"):
        assert bnkit.diagnose(correlated, given | {"b": entry})["ill"]["yes"] == approx(
            chance(above)
        )
        row = pd.DataFrame([given | {"b": entry}])
        assert bnkit.predict(correlated, row)["yes"][0] == approx(chance(above))


def test_several_bands_of_a_domain_are_not_counted_twice(correlated):
    cases = bnkit.simulate(correlated, 200_000)
    high = np.all([cases[name] > correlated.scales[name].cuts[0] for name in "abc"], axis=0)
    found = bnkit.diagnose(correlated, dict.fromkeys("abc", "high"))["ill"]["yes"]
    assert found == approx((cases["ill"][high] == "yes").mean(), abs=0.015)


@pytest.mark.parametrize("given", [{"a": 22, "b": 19.5, "c": 21}, {"a": 22, "b": "<20"}, {"c": 18}])
@pytest.mark.parametrize("domain", [None, "", "weight: 0.6", "weight: 2"])
def test_a_contribution_is_what_withdrawing_the_score_would_lose(domain, given):
    model = bnkit.fit(network("abcd", domain), panel(200, 2), replicates=10).network

    def log_odds(findings):
        belief = bnkit.diagnose(model, findings)["ill"]
        return math.log(belief["yes"] / belief["no"])

    found = bnkit.diagnose(model, given, focus="yes").contributions
    for name in given:
        rest = {other: value for other, value in given.items() if other != name}
        assert found[name] == approx(log_odds(given) - log_odds(rest), abs=1e-9)


@pytest.mark.parametrize(("weight", "powers"), [(0.5, [1, 0.5 ** (2 / 3), 0.5]), (3, [1, 1, 3])])
def test_a_weight_counts_in_full_only_for_whole_rows(weight, powers):
    models = [
        bnkit.fit(network("abcd", own), panel(200, 2), replicates=0).network
        for own in ("", f"weight: {weight}")
    ]
    for names, power in zip(["a", "abc", "abcd"], powers, strict=True):
        given = dict.fromkeys(names, 21.0)
        plain, weighted = (bnkit.diagnose(model, given, focus="yes") for model in models)
        odds = [
            np.log(r["ill"]["yes"] / r["ill"]["no"] * np.divide(*models[0].table("ill")))
            for r in (plain, weighted)
        ]
        assert odds[1] == approx(power * odds[0])
        assert bnkit.predict(models[1], pd.DataFrame([given]))["yes"][0] == approx(
            weighted["ill"]["yes"]
        )


def test_the_next_test_allows_for_what_the_taken_ones_said(correlated):
    """Alone, b tells little. Beside a, with which it is correlated, it tells a's own error."""
    alone, beside = (
        {test.name: test.information for test in bnkit.diagnose(correlated, given).next_tests}
        for given in ({}, {"a": 21})
    )
    assert alone["b"] < alone["c"] / 2
    assert beside["b"] > 2 * beside["c"]


def test_a_score_at_odds_with_its_domain_is_flagged_and_few_others_are(correlated):
    odd = {"a": 22.5, "b": 17.5, "c": 21.5, "d": 20}
    assert bnkit.diagnose(correlated, odd).conflict[1:] == ("b", True)
    assert "conflict" in bnkit.predict(correlated, pd.DataFrame([odd]))["note"][0]
    assert bnkit.predict(correlated, panel(2000, 5))["note"].str.contains("conflict").mean() < 0.05


def test_floors_and_bounds_are_intervals_of_the_distribution():
    cases = panel(4000, 3)[["a", "ill"]]
    cases["a"] = cases["a"].clip(19.5).astype(object).mask(cases["a"] > 22.5, ">22.5")
    fit = bnkit.fit(network("a"), cases, replicates=0)
    assert fit.network.scales["a"].floor == 19.5
    assert min(np.diff(fit.traces[0])) > -1e-6
    found = fit.parameters().query("node == 'a'")["estimate"]
    assert list(found) == approx([20, 1, 21.5, 1.4], abs=0.08)
    for entry in (19.5, ">22.5"):
        seen = cases["ill"][cases["a"] == entry].mean()
        assert bnkit.diagnose(fit.network, {"a": entry})["ill"]["yes"] == approx(seen, abs=0.02)


@pytest.mark.parametrize("options", ["axis: raw, tails: normal", "axis: raw, tails: 4", ""])
def test_a_wide_class_never_wins_again_in_the_far_tail(options):
    rng = np.random.default_rng(4)
    ill = rng.random(600) < 0.4
    cases = pd.DataFrame(
        {"ill": ill, "a": np.where(ill, rng.normal(70, 15, 600), rng.normal(50, 5, 600))}
    )
    model = bnkit.fit(network("a", options=options), cases.round(1), replicates=20).network
    scores = np.arange(-50.0, 250, 5)
    found = bnkit.predict(model, pd.DataFrame({"a": scores}))["yes"]
    assert np.diff(found).min() > -1e-12
    assert [bnkit.diagnose(model, {"a": x})["ill"]["yes"] for x in scores] == approx(list(found))


def test_a_cut_lies_where_the_classes_cross_and_has_an_interval():
    model = bnkit.fit(network("a"), panel(3000, 6)).network
    [cut], [(low, high)] = model.scales["a"].cuts, model.scales["a"].cut_intervals
    grid = np.linspace(20, 21.5, 1501)
    gaps = 0.65 * stats.norm(20, 1).pdf(grid) - 0.35 * stats.norm(21.5, 1.4).pdf(grid)
    assert low < cut < high
    assert (cut, high - low) == approx((grid[np.abs(gaps).argmin()], 0.12), abs=0.08)
    main = bnkit.fit(network("a"), panel(3000, 6), replicates=0).network
    assert bnkit.diagnose(main, {"a": cut})["ill"]["yes"] == approx(0.5, abs=1e-4)
    assert parse(to_yaml(model)).scales == model.scales


@pytest.mark.parametrize(
    ("bend", "noise", "axis", "heavy"),
    [
        (np.exp, stats.norm, "log scale", False),
        (np.abs, stats.t(3), "", True),
        (np.abs, stats.norm, "", False),
    ],
)
def test_a_small_class_is_recovered_whatever_the_shape(bend, noise, axis, heavy):
    rng = np.random.default_rng(7)
    ill = rng.random(3000) < 0.07
    scores = bend(8 + 0.4 * (3 * ill[:, None] + noise.rvs(size=(3000, 4), random_state=rng)))
    head = "latent: [no, yes], anchor: {yes: {a: high}}"
    cases = pd.DataFrame(scores.round(3), columns=list("abcd"))
    wide = to_yaml(network("abcd", head=head)).replace("score: {}", "score: {range: [0, 1e9]}")
    model = bnkit.fit(parse(wide), cases, restarts=6, replicates=0).network
    assert model.table("ill")[1] == approx(ill.mean(), abs=0.01)
    assert (model.scales["a"].axis.name, model.scales["a"].tails < 10) == (axis, heavy)


@pytest.mark.parametrize(
    ("domain", "pool", "expected"),
    [
        (None, "", -2303.022),
        (None, ", pool: all", -2981.536),
        ("axis: raw, tails: normal", "", -2238.390),
    ],
)
def test_mclust_on_thyroid(reference, domain, pool, expected):
    cases = pd.read_csv(reference / "data/files/diagnosis/thyroid_mclust.csv").select_dtypes(
        "number"
    )
    written = to_yaml(network(cases, domain, f"axis: raw, tails: normal{pool}", "latent: 3"))
    written = written.replace("score: {}", "score: {range: [-100, 1000]}")
    fit = bnkit.fit(parse(written), cases, prior=0, replicates=0)
    assert fit.log_likelihood == approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("p: {correlated: {}}", "needs parents"),
        ("p: {correlated: {}, parents: [ill]}", "needs 1 to 200 scores"),
        (
            "p: {correlated: {}, parents: [ill]}\n  a: {score: {}, parents: [p, ill]}",
            "other parents",
        ),
        ("p: {correlated: {}, parents: [ill]}\n  a: {states: [x, y], parents: [p]}", "only scores"),
        ("p: {correlated: {pool: some}, parents: [ill]}\n  a: {score: {}, parents: [p]}", "number"),
        ("a: {score: {cuts: [3]}, normal: {}, parents: [ill]}", "no cuts"),
    ],
)
def test_a_mistaken_definition_is_named(nodes, message):
    with pytest.raises(NetworkError, match=message):
        parse(f"nodes:\n  ill: {{states: [no, yes]}}\n  {nodes}")


def test_a_model_is_format_2_and_an_export_says_what_it_lacks(correlated, tmp_path):
    assert to_yaml(correlated).startswith("format: 2")
    with pytest.warns(UserWarning, match="correlations in panel"):
        correlated.save(tmp_path / "m.bif")
    exported = bnkit.diagnose(bnkit.load(tmp_path / "m.bif"), {"a": "high"})["ill"]["yes"]
    assert exported == approx(bnkit.diagnose(correlated, {"a": "high"})["ill"]["yes"])


def test_a_fitted_domain_whose_scores_were_reordered_is_refused(correlated):
    text = to_yaml(correlated).replace("\n  a:\n", "\n  swap:\n").replace("\n  b:\n", "\n  a:\n")
    with pytest.raises(NetworkError, match="panel was edited"):
        parse(text.replace("\n  swap:\n", "\n  b:\n"))


def drafted_chance(cases, **findings):
    result = bnkit.diagnose(
        bnkit.fit(bnkit.draft(cases, "ill"), cases, restarts=6, replicates=20).network, findings
    )
    return result["ill"]["yes"]


def test_a_rare_tail_of_whole_numbers_is_not_pooled():
    rng = np.random.default_rng(0)
    ill = rng.random(1000) < 0.03
    cases = pd.DataFrame({"ill": ill, "sodium": rng.normal(np.where(ill, 133, 140), 1.8).round()})
    assert drafted_chance(cases, sodium=131) > 0.95
    assert drafted_chance(cases, sodium=137) < 0.06


def test_a_score_that_is_ill_at_both_ends():
    rng = np.random.default_rng(0)
    side = rng.choice([-1, 0, 1], 600, p=[0.1, 0.8, 0.1])
    cases = pd.DataFrame({"ill": side != 0, "a": rng.normal(20 + 5 * side).round(2)})
    assert [drafted_chance(cases, a=a) for a in (15, 20, 25)] == approx([1, 0, 1], abs=0.05)
    assert "Both low and high values of a" in bnkit.fit(network("a"), cases, replicates=0).notes[0]
    assert not bnkit.fit(network("a"), panel(3000, 1), replicates=0).notes


@pytest.mark.parametrize("domain", [None, ""])
def test_the_only_score_of_a_class_is_not_in_the_model_and_leaves_doubt(domain):
    cases = panel(300, 4)
    cases.loc[cases["ill"], "d"] = np.nan
    fits = []
    for value in (17.5, 23.5):
        cases.loc[cases["ill"].idxmax(), "d"] = value
        fits.append(bnkit.fit(network("abcd", domain), cases))
    first, second = (bnkit.diagnose(fit.network, {"d": 22.5}) for fit in fits)
    assert first["ill"]["yes"] == approx(second["ill"]["yes"], abs=0.03)
    assert np.ptp(first.interval("ill", "yes")) > 0.4
    assert "Fewer than three cases had d for ill = yes" in first.doubts[0]


def test_tests_that_no_case_had_together_are_doubted():
    cases = panel(200, 5)
    cases.loc[:99, "a"] = cases.loc[100:, "b"] = np.nan
    assert (
        "No case had both a and b." in bnkit.fit(network("abcd", ""), cases, replicates=0).notes[0]
    )


def test_flags_of_scores_still_speak_when_given_alone():
    cases = panel(600, 6)
    flagged = cases.assign(flag=cases["a"] > 21.5)
    assert drafted_chance(flagged, flag="yes") == approx(
        cases["ill"][flagged["flag"]].mean(), abs=0.06
    )


def test_a_detection_limit_leaves_the_axis_as_it_is():
    rng = np.random.default_rng(1)
    ill = rng.random(1500) < 0.3
    scores = np.exp(rng.normal(0.3 + 1.2 * ill, 0.8)).round(2)
    cases = pd.DataFrame({"ill": ill, "a": np.where(scores < 1.5, "<1.5", scores.astype(str))})
    wide = parse(to_yaml(network("a")).replace("score: {}", "score: {range: [0, 999]}"))
    found = bnkit.fit(wide, cases, replicates=0).parameters().query("node == 'a'")["estimate"]
    assert list(found[:2]) == approx([np.exp(0.3), np.exp(0.3) * np.sinh(0.8)], abs=0.2)


def test_small_combinations_of_two_parents_lose_no_case():
    cases = panel(40, 7).assign(ward=np.arange(40) % 10)
    text = to_yaml(network("abcd", "")).replace("parents: [ill]", "parents: [ill, ward]")
    fit = bnkit.fit(parse(f"{text}  ward: {{states: {list(range(10))}}}"), cases, replicates=0)
    assert not any("Fewer than three" in note for note in fit.notes)
    assert fit.network.scales["a"].cuts[0] == approx(21, abs=0.8)
