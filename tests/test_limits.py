"""Work just past a limit is refused before it starts, and damage is told from a model."""

import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnkit
from bnkit import temporal
from bnkit.cli.using import read_evidence
from bnkit.errors import BnkitError, DataError, LimitError, NetworkError
from bnkit.learning import objective
from bnkit.network.io.model_file import to_yaml
from bnkit.tables import formats
from bnkit.tables.reading import read_table
from bnkit.temporal.loading import from_yaml
from tests.builders import parse

pytestmark = pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")

MODEL = Path(__file__).parent / "stored/model_format_2.yaml"


def network(*nodes):
    return parse("nodes:\n" + "".join(f"  {node}\n" for node in nodes))


def states(count):
    return f"states: {list(range(count))}"


def noise(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x")


def domain(scores, combinations):
    own = (f"x{k}: {{score: {{}}, parents: [p]}}" for k in range(scores))
    return network(f"g: {{{states(combinations)}}}", "p: {correlated: {}, parents: [g]}", *own)


def regression(family, size, covariates, rows, above=2, **options):
    cases = noise(rows, covariates)
    own = f"y: {{{states(size)}, parents: [g], {family}: {{covariates: {list(cases)}}}}}"
    cases = cases.assign(g=np.arange(rows) % above, y=np.arange(rows) // 2 % size)
    return bnkit.fit(network(f"g: {{{states(above)}}}", own), cases, **options)


def many_parents(count, kind):
    cases = (noise(400, count) > 0).astype(int)
    nodes = (f"{name}: {{{states(2)}}}" for name in cases)
    y = noise(400, 1)["x0"] if "score" in kind else 0
    return bnkit.fit(network(*nodes, f"y: {{{kind}, parents: {list(cases)}}}"), cases.assign(y=y))


def related(columns):
    items = (noise(60, 3).add(np.arange(60) % 2 * 4 - 2, axis=0) > 0).astype(int).add_suffix("i")
    nodes = (f"{name}: {{{states(2)}, parents: [c]}}" for name in items)
    model = bnkit.fit(network("c: {latent: 2}", *nodes), items, restarts=1, replicates=0).network
    return bnkit.relate(model, items.join(columns), predictors=list(columns))


def rates(size=3, covariates=0, **options):
    visits = pd.DataFrame({"id": np.arange(400) // 4, "t": np.arange(400) % 4})
    others = noise(400, covariates)
    visits = visits.assign(s=np.random.default_rng(0).permutation(400) % size).join(others)
    return temporal.fit_rates(
        visits, subject="id", time="t", state="s", covariates=list(others), **options
    )


def validated(sites):
    lungs = bnkit.load(bnkit.example("lung_cancer.yaml"))
    cases = bnkit.simulate(lungs, 2000).assign(site=np.arange(2000) % sites)
    return bnkit.validate(lungs, cases, by="site")


def words(count, rows):
    return [f"{chr(97 + k % count % 26) * 3}{'xyz'[k % count // 26] * 3}" for k in range(rows)]


PAST = {
    "1 to 200 scores": lambda: domain(201, 2),
    "over 100 combinations": lambda: domain(2, 101),
    "limit of 1,048,576": lambda: many_parents(19, states(2)),
    "too many to hold": lambda: many_parents(16, "score: {}"),
    "1,002 coefficients": lambda: regression("logistic", 2, 498, 20),
    "1,001 coefficients": lambda: regression("ordinal", 999, 1, 20),
    "limit of 33,554,432": lambda: regression("ordinal", 100, 1, 3400, above=100),
    "1,001 odds ratios": lambda: related(noise(60, 1001)),
    "into 30 or fewer": lambda: related(pd.DataFrame({"t": words(31, 60)})),
    "up to 200 values": lambda: validated(201),
    "from 1 to 30": lambda: bnkit.classes(noise(40, 3), most=31),
    "Classes are limited to 2,000": lambda: bnkit.classes(noise(40, 2001)),
    "from 1 to 10,000": lambda: bnkit.classes(noise(40, 3), restarts=10_001),
    "from 0 to 10,000": lambda: bnkit.classes(noise(40, 3), bootstrap=10_001),
    "draft is limited": lambda: bnkit.draft(noise(40, 2001).assign(dx=words(2, 40)), "dx"),
    "2 to 30 diagnoses": lambda: bnkit.draft(noise(310, 2).assign(dx=words(31, 310)), "dx"),
    "limit of 50 states": lambda: rates(51),
    "1,002 rates": lambda: rates(covariates=166, pieces=1),
    "pieces are limited to 100": lambda: rates(pieces=list(np.linspace(0.1, 2.9, 100))),
    "from . to 8": lambda: temporal.fit_stages(
        noise(40, 2).assign(id=np.arange(40) // 4, t=np.arange(40) % 4),
        subject="id",
        time="t",
        stages=9,
    ),
}


@pytest.mark.parametrize("message", PAST)
def test_work_just_past_a_limit_is_refused(message):
    with pytest.raises(BnkitError, match=message):
        PAST[message]()


def peak(work):
    """In megabytes."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_a_regression_holds_the_derivatives_of_few_patterns_at_once():
    regression("logistic", 3, 1, 30, replicates=0)  # so that nothing is loaded later
    all_at_once = 8 * 2000 * 40 * 130 / 2**20
    assert peak(lambda: regression("logistic", 10, 8, 2000, 4, replicates=0)) < all_at_once


def test_points_that_take_turns_give_the_same_fit(monkeypatch):
    together = regression("logistic", 3, 1, 100, replicates=5).network.points
    monkeypatch.setattr(objective, "_MOST_HELD", 1)
    assert regression("logistic", 3, 1, 100, replicates=5).network.points == pytest.approx(together)


def test_a_score_under_many_states_needs_no_memory_for_their_square():
    many = network(f"g: {{{states(300)}}}", "x0: {score: {}, parents: [g]}")
    cases = noise(1500, 1).assign(g=np.arange(1500) % 300)
    assert peak(lambda: bnkit.fit(many, cases, replicates=20)) < 200


def test_a_finding_full_of_equals_signs_is_refused_in_little_memory():
    model = bnkit.load(MODEL)

    def refuse():
        with pytest.raises(BnkitError, match="no node 'x'"):
            read_evidence(model, ["x=" * 20_000])

    assert peak(refuse) < 20


@pytest.mark.parametrize("stated", [3, -1])
def test_an_spss_file_of_too_many_cells_is_refused(tmp_path, monkeypatch, stated):
    pytest.importorskip("pyreadstat").write_sav(noise(3, 2), file := tmp_path / "t.sav")
    content = file.read_bytes()
    file.write_bytes(content[:80] + struct.pack("<i", stated) + content[84:])
    assert len(read_table(file)) == 3
    monkeypatch.setattr(formats, "MAX_SPSS_CELLS", 5)
    with pytest.raises(LimitError, match="limit of 5 cells"):
        read_table(file)


def test_a_draft_admits_no_score_too_large_to_square():
    cases = noise(40, 2).assign(dx=words(2, 40))
    cases.loc[3, "x0"] = -1e300
    with pytest.raises(DataError, match="row 3: x0 is too large"):
        bnkit.draft(cases, "dx")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("DTp+B97l", "DTp+B97m"),
        ("span: [5.0, 80.0]", "span: [5.0, -80.0]"),
        ("rows: 400", "rows: 1e20"),
        ("  covariates:\n    age: {mean: 50.9525", "  covariates:\n    age: {mean: 509.525"),
        ("  covariates:\n    age:", "  covariates:\n    other:"),
    ],
)
def test_damage_to_a_fit_is_noticed(old, new):
    text = to_yaml(bnkit.load(MODEL))
    assert old in text
    with pytest.raises(NetworkError, match="Fit the model again"):
        parse(text.replace(old, new))


def test_hazard_ratios_count_towards_the_changes_to_simulate():
    text = rates(2, 1, pieces=1, replicates=0).model.to_yaml()
    head, _, rest = text.partition("x0: [")
    fast = from_yaml(f"{head}x0: [50, 50]{rest.partition(']')[2]}")
    with pytest.raises(LimitError, match="too many changes"):
        temporal.simulate(fast, 20)
