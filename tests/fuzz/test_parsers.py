"""Whatever bnkit is given to read, it answers soundly or says what is wrong.

For a longer run, on other inputs: `BNKIT_FUZZ=3000 BNKIT_FUZZ_SEED=1 pytest tests/fuzz`.
"""

import io
import json
import os
import random
import re
import signal
import traceback
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnkit
from bnkit import logic, temporal
from bnkit.cli.main import run
from bnkit.errors import BnkitError
from bnkit.network.io.model_file import to_yaml
from bnkit.screening import oda, ra
from bnkit.tables.reading import read_table
from bnkit.views.form.content import form_of
from tests.builders import parse
from tests.families.test_contract import AROUND, TRUTHS
from tests.fuzz.mutation import WORDS, mutated
from tests.network.io.conftest import TINY
from tests.screening.ra.test_cases import FILE as OCCAM

pytestmark = pytest.mark.filterwarnings("ignore::bnkit.errors.BnkitWarning")

COUNT, SEED = int(os.environ.get("BNKIT_FUZZ", 12)), os.environ.get("BNKIT_FUZZ_SEED", "0")
STORED = Path(__file__).parent.parent / "stored"
EXAMPLES = STORED.parent.parent / "networks"
MODEL = STORED / "model_format_2.yaml"
PATIENT = {"age": "50", "sex": "male", "fatigue": "often", "crp": "9", "time": ">40", "alt": "30"}
ENTRIES = (
    *("12.5", "1.200", ">1,200", "<=5 mg/L", "1:42", "0:01:42.5", "10;6", "2 y 3 mo", "45 H"),
    *("often", "never:0.2,often:0.8", "low", "5%", "2024-01-31", "31/01/24 3:04 pm", "240131"),
)
HUNG = 30  # seconds of the processor, for an input that takes milliseconds


@contextmanager
def hang_guard():
    def stop(*_):
        raise RuntimeError("this input hangs")

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, HUNG)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.fixture
def fuzz(request, tmp_path):
    """Give `use` the originals and then mutants, as texts or, with a suffix, as files."""

    def fuzz(originals, use, suffix=None, share=1):
        rng, faults = random.Random(f"{SEED} {request.node.name}"), {}
        mutants = (mutated(rng.choice(originals), rng) for _ in range(round(COUNT * share)))
        for number, text in enumerate([*originals, *mutants]):
            file = tmp_path / f"input.{suffix or 'txt'}"
            file.write_text(text, "utf-8")
            try:
                with hang_guard():
                    use(file if suffix else text)
            except BnkitError as error:
                assert number >= len(originals), error
                if " object at 0x" in str(error):
                    faults.setdefault("object", str(error))
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                own = [f for f in frames if f.filename.startswith(str(EXAMPLES.parent))][-1]
                kept = file.rename(tmp_path / f"{number}.{suffix or 'txt'}")
                place = f"{Path(own.filename).name}:{own.lineno} {type(error).__name__}"
                faults.setdefault(place, f"{str(error)[:100]}: {kept}")
        assert not faults, "\n".join(f"{place}: {what}" for place, what in faults.items())

    return fuzz


def texts(folder, *patterns):
    return [file.read_text("utf-8") for own in patterns for file in sorted(folder.glob(own))]


def assert_chances(chances):
    chances = np.asarray(chances, float)
    assert ((chances >= -1e-9) & (chances <= 1 + 1e-9)).all()


def command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        run([*map(str, words), "--json"])
    return json.loads(out.getvalue())


def assert_diagnosis(found):
    for chances in found["posteriors"].values():
        assert_chances(list(chances.values()))


def use_model(file):
    model = bnkit.load(file)
    if not isinstance(model, bnkit.Network):
        return
    str(model)
    cases = bnkit.simulate(model, 3)
    given = {*cases.columns[::2], *model.covariates}
    result = bnkit.diagnose(model, {name: cases[name][0] for name in sorted(given)})
    str(result)
    assert_diagnosis(result.to_dict())
    if model.targets:
        assert_chances(bnkit.predict(model, cases).select_dtypes("number"))


@pytest.mark.parametrize("suffix", TINY)
def test_networks_of_other_tools(fuzz, suffix, tmp_path):
    if suffix != "dne":  # which is only read
        bnkit.load(EXAMPLES / "lung_cancer.yaml").save(tmp_path / f"lungs.{suffix}")
    fuzz([TINY[suffix], *texts(tmp_path, "lungs.*")], use_model, suffix, share=2)


def test_models(fuzz):
    fuzz([*texts(STORED, "model.yaml"), to_yaml(bnkit.load(MODEL))], use_model, "yaml", share=3)


def test_summaries_for_updates(fuzz):
    cases = bnkit.simulate(MODEL, 200)
    model = bnkit.fit(MODEL, cases, afresh=True, replicates=0).network
    new = bnkit.simulate(MODEL, 30, seed=1)
    whole = to_yaml(model)

    def use(old, text):
        updated = bnkit.update(parse(whole.replace(old, text, 1)), new, anyway=True)
        assert np.isfinite(updated.network.points).all()

    for pattern in (r"  summary:\n(    .*\n)+", r"  origin:\n(    .*\n)+", r"worth: \|\n.*\n"):
        part = re.search(pattern, whole)[0]
        fuzz([part], partial(use, part), share=0.3)


def test_networks_of_every_family(fuzz):
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({name: rng.choice(["no", "yes"], 40) for name in "gabd"})
    cases = cases.assign(age=rng.integers(20, 80, 40), z=rng.normal(20, 3, 40))

    def use(file):
        network = bnkit.load(file)
        is_score = "y" in network and network["y"].score
        y = rng.normal(50, 3, 40) if is_score else rng.choice(["p", "q"], 40)
        model = bnkit.fit(network, cases.assign(y=y), restarts=1, replicates=0).network
        file.write_text(to_yaml(model), "utf-8")
        try:
            bnkit.load(file)
        except BnkitError as error:
            raise AssertionError(f"a fitted model does not open: {error}") from None
        use_model(file)

    fuzz([f"{AROUND}  y: {{{own}}}\n" for own, _ in TRUTHS.values()], use, "yaml")


def test_example_networks(fuzz):
    originals = texts(EXAMPLES, "ld_adhd.yaml", "cnp_battery.yaml", "lung_cancer.yaml")
    originals += texts(STORED, "network.yaml")
    originals.append(MODEL.read_text("utf-8").partition("fitted:")[0])
    fuzz(originals, lambda file: str(bnkit.check(file)), "yaml")


def use_temporal(file):
    model = temporal.load(file)
    str(model)
    visits = temporal.simulate(model, 1, duration=2 * model.clock.pace)
    course = temporal.forecast(model, visits, horizon=2 * model.clock.pace)
    for frame in course.smoothed.values():
        assert_chances(frame)


def test_models_over_time(fuzz):
    written = texts(EXAMPLES, "illness_death.yaml", "flares*.yaml", "multimorbidity.yaml")
    fuzz([*texts(STORED, "temporal_*.yaml"), *written], use_temporal, "yaml", share=2)


@pytest.fixture(scope="module")
def visits():
    found = temporal.simulate(EXAMPLES / "illness_death.yaml", 60, duration=5)
    rng = np.random.default_rng(0)
    alive = found["stage"] != "dead"
    return found.assign(
        age=rng.integers(40, 80, 61)[found["patient"]],
        score=(rng.normal(50, 3, len(found)) + 9 * (found["stage"] == "ill")).round(1) * alive,
        died=~alive,
        stage=found["stage"].astype(str).mask(alive & (rng.random(len(found)) < 0.05), "99"),
    )


def test_fitted_rates_and_stages(fuzz, visits):
    common = {"subject": "patient", "time": "year", "replicates": 2, "covariates": ["age"]}
    rates = temporal.fit_rates(
        visits, state="stage", censored={99: ["well", "ill"]}, pieces=[2.0], **common
    )
    scored = visits.assign(score=visits["score"].mask(visits["died"]))
    stages = temporal.fit_stages(
        scored, stages=2, items=["score"], death="died", restarts=1, pieces=1, **common
    )
    fuzz([fit.model.to_yaml() for fit in (rates, stages)], use_temporal, "yaml")


def test_options_of_rates(fuzz, visits, tmp_path):
    visits.to_csv(table := tmp_path / "visits.csv", index=False)
    start = "temporal", "rates", table, "--subject=patient", "--time=year", "--state=stage"

    def use(text):
        words = (word if word in options else word.lstrip("-") for word in text.split())
        command(*start, "--replicates=0", *words)

    options = "--censored", "--transitions", "--exact", "--pieces", "--covariates", "--misread"
    originals = [
        "--censored 99=well,ill --transitions well-ill ill-well ill-dead well-dead --pieces 1",
        "--censored 99=well,ill --exact dead --pieces 2.5 4 --covariates age",
        "--censored 99=well,ill --misread well-ill --pieces 1",
    ]
    fuzz(originals, use, share=0.5)


def test_trees(fuzz):
    cases = pd.DataFrame({"time": [5, 70, None], "site": ["off"] * 3, "smoker": ["no", "yes", ""]})
    fuzz(texts(STORED, "tree.yaml"), lambda file: oda.load(file).explain(cases), "yaml")


def test_occam_files(fuzz):
    rebinned = OCCAM.replace("1, bl", "1, bl, [1(1,2);2(*)]")
    fuzz([OCCAM, rebinned], lambda file: str(ra.fit(file, "IV:ABlZ", folds=0)), "in")


def test_ra_notation(fuzz, tmp_path):
    (file := tmp_path / "study.in").write_text(OCCAM)
    models = ["IV:AZ:BlZ", "IV:age,Z:blood=1,Z", "IV:A1Bl2Z", 'IV:"age"=2,ill']
    fuzz(models, lambda model: str(ra.fit(file, model, folds=0)))


def test_weighted_rules(fuzz):
    def use(file):
        assert_chances(list(logic.lift(file, size=8).probabilities.values()))

    fuzz(texts(EXAMPLES, "w*.rules.yaml"), use, "yaml")


def test_rules_over_measurements(fuzz):
    def use(file, **options):
        found = logic.bound(file, budget=50, **options)
        assert 0 <= found.lower <= found.upper <= 1

    fuzz(texts(EXAMPLES, "hba1c.rules.yaml"), use, "yaml")
    conditions = ["hba1c > 7.2 and not diabetes == no", "2 * (usual_noise - 1) / 3 <= hba1c < 9"]
    fuzz(conditions, lambda text: use(EXAMPLES / "hba1c.rules.yaml", query=text))


def test_findings_of_a_command(fuzz):
    def use(text):
        for name in ("crp", "time", "age", "fatigue", "ast"):
            with suppress(BnkitError):
                words = (f"{key}={value}" for key, value in (PATIENT | {name: text}).items())
                assert_diagnosis(command("diagnose", MODEL, *words))

    assert_diagnosis(command("diagnose", MODEL, *map("=".join, PATIENT.items())))
    fuzz(ENTRIES[:12], use, share=0.5)
    rates = "diagnose", MODEL, "age=50"
    fuzz(["well:0.9,ill:0.1"], lambda own: assert_diagnosis(command(*rates, f"--base-rates={own}")))


def test_requests_of_the_form(fuzz):
    form = form_of(MODEL, None, None)

    def use(text):
        with suppress(json.JSONDecodeError):
            answer = json.dumps(form.answer(json.loads(text, strict=False)), allow_nan=False)
            assert "nan%" not in answer

    def request(entries):
        return json.dumps({"key": form.key, "entries": entries, "target": "", "focus": "ill"})

    assert "problem" not in form.answer(json.loads(request(PATIENT)))
    fuzz([request(PATIENT)], use, share=2)
    for name in ("crp", "time", "age"):
        fuzz(ENTRIES[:3], lambda text, name=name: use(request(PATIENT | {name: text})))


def test_cells(fuzz):
    def use(text):
        for others in (["1.5", "20"], ["1,5", ">3"], ["2024-01-30", "2023-05-06"], [text]):
            table = read_table(pd.DataFrame({"a": [text, *others]}))
            for read in (table.categories, table.values, table.unit, table.times):
                with suppress(BnkitError):
                    read("a")
            with suppress(BnkitError):
                assert not np.isinf(table.numbers("a")).any()

    fuzz([*ENTRIES, *WORDS[:8]], use, share=2)


@pytest.fixture(scope="module")
def sheets():
    plain = bnkit.simulate(MODEL, 14).round(1)
    titled = plain.rename(columns={"crp": "CRP (mg/L)"}).assign(seen="31.01.2024")
    titled = titled.to_csv(index=False, sep=";", decimal=",")
    head, *rows = plain.assign(time="1:42", alt=">30").to_csv(index=False, sep="\t").splitlines()
    units = "\t".join({"crp": "mg/L", "time": "s"}.get(name, "") for name in plain)
    return [
        plain.to_csv(index=False, quoting=1),
        f"Ward 3, simulated\n\n{titled}",
        "\n".join([head, units, *rows]),
    ]


def test_tables_to_predict(fuzz, sheets):
    model = bnkit.load(MODEL)

    def use(file):
        found = bnkit.predict(model, file)
        assert_chances(found.select_dtypes("number")[found.iloc[:, -1] == ""])

    fuzz(sheets, use, "csv", share=2)


def test_tables_to_learn_from(fuzz, sheets):
    def use(file):
        network = bnkit.draft(file, "status")
        model = bnkit.fit(network, file, restarts=1, replicates=0).network
        assert np.isfinite(model.points).all()

    fuzz(sheets[:2], use, "csv", share=0.4)


def test_tables_of_visits(fuzz, visits):
    few = visits[:40].query("stage != '99'")[["patient", "year", "smoker", "stage"]]
    dates = pd.Timestamp("2015-01-20") + pd.to_timedelta((few["year"] * 365).round(), "D")
    originals = [own.to_csv(index=False) for own in (few, few.assign(year=dates))]
    model = temporal.load(EXAMPLES / "illness_death.yaml")
    fuzz(originals, lambda file: temporal.predict(model, file, horizon=1), "csv")
