import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.cli.main import COMMANDS
from tests.builders import SIX_SCORES, TINY

FINDINGS = [f"{name}={value}" for name, value in SIX_SCORES.items()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, examples, ld_adhd):
    monkeypatch.chdir(tmp_path)
    shutil.copy(examples / "ld_adhd.yaml", "net.yaml")
    shutil.copy(examples / "ld_adhd_cases.csv", "cases.csv")
    ld_adhd.network.save("model.yaml")
    Path("tiny.yaml").write_text(TINY)


def test_the_demo_runs_real_commands_and_spares_the_users_edits(cli):
    for _ in range(2):
        done = cli("demo")
        assert done.status == 0
    command = done.out.split("$ bnkit ")[2].splitlines()[0]
    assert cli(*command.split()).out in done.out
    Path("bnkit-demo/ld_adhd.yaml").write_text("# mine")
    assert "may hold your edits" in cli("demo").err
    assert Path("bnkit-demo/ld_adhd.yaml").read_text() == "# mine"


def test_fit_and_diagnose_agree_with_python(cli, ld_adhd):
    fitted = json.loads(cli("fit", "net.yaml", "cases.csv", "-o", "new.yaml", "--json").out)
    keys = "log_likelihood", "n_parameters", "bic", "converged", "rows"
    assert [fitted[key] for key in keys] == [getattr(ld_adhd, key) for key in keys]
    answer = json.loads(cli("diagnose", "new.yaml", "--json", *FINDINGS).out)
    result = bnkit.diagnose(ld_adhd.network, SIX_SCORES)
    assert answer["posteriors"] == dict(result)
    assert answer["log_evidence"] == result.log_evidence


def test_soft_findings_and_base_rates(cli):
    done = cli(
        "diagnose", "tiny.yaml", "T=neg:0.1,pos:0.9", "--base-rates", "no:.5,yes:.5", "--json"
    )
    assert json.loads(done.out)["posteriors"]["D"]["yes"] == approx(0.74 / (0.74 + 0.18))


def test_the_interview_asks_for_age_first_and_survives_slips(cli, monkeypatch, ld_adhd):
    monkeypatch.setattr("sys.stdin", io.StringIO("ten\n10\n44\n\nstop\n"))
    done = cli("diagnose", "model.yaml", "--ask", "--json")
    assert (
        done.err.index("age (") < done.err.index("cannot be 'ten'") < done.err.index("Trail A time")
    )
    expected = bnkit.diagnose(ld_adhd.network, {"age": 10, "trail_a_time": 44})
    assert json.loads(done.out)["posteriors"] == dict(expected)


def test_simulate_then_predict_keeps_identifiers_as_text(cli):
    assert cli("simulate", "model.yaml", "-n", 3, "-o", "new.csv").status == 0
    cases = pd.read_csv("new.csv").assign(id=["007", "=1+1", "c"], note="x")
    cases.drop(columns="omissions").to_csv("new.csv", index=False)
    done = cli("predict", "model.yaml", "new.csv", "-o", "out.csv")
    assert "not observed: omissions" in done.err
    out = pd.read_csv("out.csv", dtype=str)
    assert list(out) == [
        "typical",
        "LD",
        "ADHD",
        "LD/ADHD",
        "note",
        "diagnosis",
        "id",
        "note (input)",
    ]
    assert out["id"].tolist() == ["007", "'=1+1", "c"]


def test_rows_can_be_printed_as_json(cli):
    assert len(json.loads(cli("simulate", "tiny.yaml", "-n", 4, "--json").out)) == 4
    assert json.loads(cli("predict", "model.yaml", "cases.csv", "--json").out)[0]["id"] == "sim001"


def test_init_check_cut_evaluate_and_examine(cli):
    domains = "speed=trail_a_time,trail_b_time,divided_trail_time"
    done = cli("init", "cases.csv", "--target", "diagnosis", "--domains", domains, "-o", "d.yaml")
    assert "Set aside: id" in done.out
    assert "so are the table's 220 rows" in cli("check", "d.yaml", "cases.csv").out
    cuts = json.loads(cli("cut", "cases.csv", "trail_a_time", "--levels", 4, "--json").out)
    assert (len(cuts["trail_a_time"]["cuts"]), cuts["trail_a_time"]["supported_components"]) == (
        3,
        1,
    )
    quick = "--folds", 2, "--replicates", 2, "--json"
    results = json.loads(cli("evaluate", "net.yaml", "d.yaml", "cases.csv", *quick).out)["results"]
    assert [row["model"] for row in results[:4]] == [
        "net",
        "d",
        "logistic regression",
        "base rates",
    ]
    assert "Classes of memory" in cli("examine", "model.yaml", "cases.csv", "--bootstrap", 0).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fitt", "Did you mean 'fit'"),
        ("fit net.yaml", "required: DATA"),
        ("fit net.yaml absent.csv", "Cannot read absent.csv"),
        ("fit cases.csv net.yaml", "cases.csv"),
        ("fit net.yaml cases.csv -o ./net.yaml", "both an input and the output"),
        ("fit net.yaml cases.csv -o absent/model.yaml", "create the folder"),
        ("init cases.csv --target diagnosis -o net.yaml", "may hold your edits"),
        ("diagnose net.yaml", "Fit the network"),
        ("diagnose model.yaml gender", "NODE=VALUE"),
        ("diagnose model.yaml gender=boy gender=girl", "twice"),
        ("diagnose model.yaml gender=girl:1,boy:0,5", "decimal points"),
        ("diagnose model.yaml --focus nothing", "no state 'nothing'"),
        ("predict model.yaml cases.csv -o cases.csv", "both an input and the output"),
        ("simulate model.yaml -n 0", "n is 0"),
        ("cut cases.csv gender", "gender cannot be 'boy'"),
    ],
)
def test_a_mistake_exits_2_with_one_message(cli, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*line.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_command_has_help(cli, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        cli(name, "--help")
    assert capsys.readouterr().out.startswith(f"usage: bnkit {name}")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_harms_no_older_model(cli, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(os, "fsync", fail)
    assert cli("fit", "net.yaml", "cases.csv", "--replicates", 0, "-o", "model.yaml").status in (
        2,
        130,
    )
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def python(script, **variables):
    root = str(Path(bnkit.__file__).parent.parent)
    environment = os.environ | {"PYTHONPATH": root} | variables
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_terminated_command_leaves_no_partial_file():
    script = """if True:
        import os, signal
        from bnkit.cli.main import main
        os.fsync = lambda descriptor: signal.raise_signal(signal.SIGTERM)
        print(main(["simulate", "tiny.yaml", "-n", "5", "-o", "new.csv"]))"""
    before = set(Path().iterdir())
    assert python(script) == "130\n"
    assert set(Path().iterdir()) == before


SLOW_TO_LOAD = {
    *("numba", "pandas", "sklearn", "matplotlib", "pgmpy", "rich", "chardet", "clevercsv"),
    *("scipy.special", "scipy.sparse", "scipy.linalg", "scipy.optimize", "scipy.stats"),
    "numba.np.arraymath",  # with all else that Numba needs only to compile
}


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        (f"diagnose model.yaml {' '.join(FINDINGS)}", ""),
        ("convert model.yaml -o model.bif", ""),
        ("simulate model.yaml -n 5", "pandas"),
        ("check net.yaml cases.csv", "pandas"),
        ("cut cases.csv", "numba pandas"),
        ("predict model.yaml cases.csv", "numba pandas"),
        ("fit net.yaml cases.csv --restarts 2 --replicates 9", "numba pandas"),
        ("plot model.yaml -o network.png", "matplotlib"),
    ],
)
def test_a_command_loads_only_the_large_libraries_that_it_needs(cli, command, needed):
    assert cli(*command.split()).status == 0  # which leaves its kernels compiled
    script = f"""if True:
        import sys
        from bnkit.__main__ import run
        sys.argv[1:] = {command.split()}
        assert run() == 0
        print("loaded", *sys.modules)"""
    loaded = set(python(script).rpartition("loaded")[2].split())
    assert loaded & SLOW_TO_LOAD <= set(needed.split())
    assert needed or "scipy" not in loaded


def test_a_first_run_says_why_it_is_slow_and_keeps_json_clean(tmp_path):
    caches = {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "MPLCONFIGDIR": str(tmp_path / "fonts")}
    command = ["cut", "cases.csv", "trail_a_time", "--json", "--plot"]
    environment = os.environ | {"PYTHONPATH": str(Path(bnkit.__file__).parent.parent)} | caches
    first, second = (
        subprocess.run(
            [sys.executable, "-m", "bnkit", *command], capture_output=True, env=environment
        )
        for _ in range(2)
    )
    assert json.loads(first.stdout) == json.loads(second.stdout)
    assert first.stderr.count(b"Compiling") == first.stderr.count(b"listing your fonts") == 1
    assert second.stderr.strip() == b"Wrote cuts.png."


def test_kernels_run_where_no_cache_can_be_written():
    script = """if True:
        import numba.core.caching as caching, pandas, bnkit
        def refuse(self):
            raise PermissionError
        caching._CacheLocator.ensure_cache_path = refuse
        print(bnkit.cut("cases.csv", "trail_a_time")["trail_a_time"].components)"""
    assert python(script) == "1\n"


def test_the_evidence_entry_script(examples):
    script = f"import runpy; runpy.run_path({str(examples / 'enter_evidence.py')!r})"
    assert python(script).count("P(any ADHD)") == 5
