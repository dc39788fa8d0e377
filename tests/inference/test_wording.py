"""A diagnosis in words, and a default output that fits a screen."""

import pytest

import bnkit
from bnkit.cli.main import main
from bnkit.inference import wording
from bnkit.network.loading import from_yaml
from tests.builders import SIX_SCORES


def one_test(prior, false_alarm, hit, more=""):
    return from_yaml(f"""
target: clot
nodes:
  clot: {{states: [no, yes], table: [{1 - prior}, {prior}], {more}}}
  dimer:
    states: [low, high]
    parents: [clot]
    table: {{no: [{1 - false_alarm}, {false_alarm}], yes: [{1 - hit}, {hit}]}}
""")


def test_a_test_is_described_by_what_it_could_do():
    result = bnkit.diagnose(one_test(0.3, 0.1, 0.8), focus="yes")
    assert "dimer would move clot to between 0.09 and 0.77." in str(result)
    assert "bits" not in result.details()
    assert result.to_dict()["next_tests"][0]["information"] == pytest.approx(0.348, abs=0.001)


@pytest.mark.parametrize(
    ("chances", "worthwhile"),
    [
        ((0.3, 0.48, 0.52), False),  # a weak test
        ((0.0005, 0.1, 0.8), False),  # a good test, of what is already excluded
        ((0.04, 0.5, 0.97), True),  # a test that can only rule out, and by less than 0.05
    ],
)
def test_a_test_is_proposed_only_if_it_is_likely_to_matter(chances, worthwhile):
    result = bnkit.diagnose(one_test(*chances))
    assert bool(wording.advice(result)) == worthwhile
    assert (wording.NO_TEST in str(result)) != worthwhile


def test_reasons_take_sides():
    network = one_test(0.3, 0.05, 0.8)
    high, low = (bnkit.diagnose(network, {"dimer": each}, focus="yes") for each in ("high", "low"))
    assert wording.reason_sentences(high) == ["For clot: dimer = high (strongly)."]
    assert wording.reason_sentences(low) == ["Against clot: dimer = low (moderately)."]
    assert wording.headline(low) == "Likeliest: no clot (0.92), then clot (0.08)."
    assert "There is no test left to take." in str(low)


def test_sentences_concern_the_disease_even_when_its_absence_is_likelier():
    network = one_test(0.01, 0.05, 0.8)
    result = bnkit.diagnose(network, {"dimer": "high"})
    assert (result.focus, result.contributions["dimer"] < 0) == ("no", True)
    assert wording.reason_sentences(result) == ["For clot: dimer = high (strongly)."]
    assert "would move clot to between <0.01 and 0.14" in str(bnkit.diagnose(network))


def test_a_weak_test_is_proposed_if_it_could_cross_a_threshold():
    near = bnkit.diagnose(one_test(0.3, 0.48, 0.52, "thresholds: {yes: {rule_in: 0.31}}"))
    assert "clot is undecided at 0.300 (in from 0.31). dimer could change that." in str(near)
    assert [test.name for test in wording.advice(near)] == ["dimer"]
    far = bnkit.diagnose(one_test(0.3, 0.3, 0.7, "thresholds: {yes: {rule_in: 0.1}}"))
    assert "More tests are unlikely" in str(far)
    assert not wording.advice(far)


def test_nodes_with_one_label_are_told_apart():
    network = one_test(0.3, 0.1, 0.8)
    for name in ("left", "right"):
        table = {"no": [0.9, 0.1], "yes": [0.3, 0.7]}
        network = network.add(name, label="Swollen?", states=[0, 1], parents=["clot"], table=table)
    labels = {test.label for test in wording.advice(bnkit.diagnose(network))}
    assert labels == {"dimer", "Swollen (left)", "Swollen (right)"}


def test_the_demo_fits_a_screen_and_the_rest_comes_on_request(ld_adhd, tmp_path, capsys):
    ld_adhd.network.save(path := tmp_path / "model.yaml")
    words = ["diagnose", str(path), *(f"{name}={value}" for name, value in SIX_SCORES.items())]
    main(words)
    summary = capsys.readouterr().out
    assert len(summary.splitlines()) <= 24
    assert max(map(len, summary.splitlines())) <= 80
    main([*words, "--all"])
    everything = capsys.readouterr().out
    assert everything.startswith(summary)
    assert "Untaken tests" in everything


@pytest.mark.parametrize("seen", ["settled", "struggling", "restless"])
def test_the_demo_proposes_only_what_could_move_it_and_says_how_far(ld_adhd, seen):
    findings = SIX_SCORES | {"gender": "boy", "clinical_observation": seen}
    result = bnkit.diagnose(ld_adhd.network, findings)
    proposed = wording.advice(result, 20)
    assert len(proposed) < len(result.next_tests)
    assert all(test.high - test.low >= 0.01 for test in proposed)
    assert ("would move" if proposed else wording.NO_TEST) in str(result)
    assert "bits" not in str(result)


def test_another_target_is_named_beside_its_states(ld_adhd):
    result = bnkit.diagnose(ld_adhd.network, {"word_memory_1": 14, "age": 10}, target="memory")
    assert wording.headline(result).startswith("Likeliest: Memory (high)")
    assert "diagnosis" not in [test.name for test in result.next_tests]


def test_a_unit_in_a_name_is_not_said_twice():
    score = (
        "score: {unit: mg/L, cuts: [10]}, parents: [d], table: {no: [0.9, 0.1], yes: [0.2, 0.8]}"
    )
    nodes = (
        f"d: {{states: [no, yes], table: [0.5, 0.5]}}, CRP (mg/L): {{{score}}}, alt: {{{score}}}"
    )
    network = from_yaml(f"target: d\nnodes: {{{nodes}}}")
    result = bnkit.diagnose(network, {"CRP": 48, "alt": 30})
    assert wording.value_text(result, "CRP (mg/L)") == "48"
    assert wording.value_text(result, "alt") == "30 mg/L"


@pytest.mark.parametrize("states", ["0, 1", "False, True"])
def test_a_coded_target_reads_as_a_disease_and_its_absence(states):
    network = from_yaml(f"target: clot\nnodes: {{clot: {{states: [{states}], table: [0.9, 0.1]}}}}")
    headline = wording.headline(bnkit.diagnose(network, {}))
    assert headline == "Likeliest before any finding: no clot (0.90), then clot (0.10)."
