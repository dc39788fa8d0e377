"""Simulated inputs of a given size, and the command lines that are timed on them."""

import runpy
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import bnkit
from benchmarks.timing import EXAMPLES

SIZES = 300, 3000  # patients
SCORES = "trail_a_time trail_b_time word_memory_1 word_memory_3"
VISITS = "visits.csv --subject patient --time week"
# What later commands read is made by the earlier ones.
COMMANDS = [
    "demo copy --force",
    "draft cases.csv --target diagnosis",
    "check ld_adhd.yaml cases.csv",
    "cut cases.csv",
    "fit ld_adhd.yaml cases.csv -o model.yaml",
    "update model.yaml later.csv",
    "diagnose model.yaml gender=boy age=9 trail_a_time=50",
    "predict model.yaml cases.csv -o predictions.csv",
    "evaluate ld_adhd.yaml cases.csv",
    "validate model.yaml later.csv",
    "examine model.yaml cases.csv",
    "publish model.yaml -o form.html",
    "report model.yaml cases.csv -o report.html",
    "plot model.yaml -o network.png",
    "simulate model.yaml -n {n} -o simulated.csv",
    "convert model.yaml -o model.bif",
    f"classes cases.csv {SCORES} --most 3 --keep 2 -o classes.yaml",
    "parameters model.yaml cases.csv",
    "relate classes.yaml cases.csv --predictors age --outcomes diagnosis",
    "ra search cases.csv --target diagnosis --kind full",
    "ra fit cases.csv IV:gender,Z:omissions,Z --target diagnosis",
    "oda cut cases.csv --target diagnosis --attribute trail_a_time",
    "oda novometric cases.csv --target omissions --attribute trail_a_time",
    "oda tree screened.csv --target typical -o tree.yaml",
    "oda index cases.csv --target word_memory_1 --prediction word_memory_3 --levels 3",
    "oda predict tree.yaml cases.csv -o classified.csv",
    "symbolic gather readings.csv --by patient -o cells.csv",
    "symbolic span cases.csv --columns trail=trail_a_time,trail_b_time -o spans.csv",
    "symbolic assemble bins.csv --by patient -o histograms.csv",
    "symbolic describe cells.csv",
    "symbolic fit cells.csv --target pressure",
    "symbolic predict cells.csv cells.csv --target pressure -o pressures.csv",
    f"temporal states {VISITS} --states 3 -o states.yaml",
    f"temporal choose {VISITS} --most 3",
    f"temporal rates {VISITS} --state low_mood",
    f"temporal stages {VISITS} --stages 2",
    "temporal simulate multimorbidity.yaml -n {n} -o cohort.csv",
    "temporal fit multimorbidity.yaml cohort.csv",
    "temporal forecast states.yaml visits.csv --patient 5 --horizon 4",
    "temporal validate illness_death.yaml clinic.csv --horizon 5",
    "temporal evaluate illness_death.yaml clinic.csv --horizon 5",
    "temporal predict illness_death.yaml clinic.csv --horizon 5 -o forecasts.csv",
    "temporal paths states.yaml visits.csv -o paths.csv",
    "temporal automaton states.yaml",
    "temporal plot states.yaml states -o states.png",
    "logic query diseases.pl --evidence sign0=yes",
    "logic network diseases.pl -o diseases.yaml",
    "logic lift web_pages.rules.yaml --size {n}",
    "logic symmetries diseases.yaml",
    "logic bound hba1c.rules.yaml --width {width}",
    "logic discover records.csv --hierarchy liver_codes.csv --outcome cholangitis",
]
_GROUPS = "ra", "oda", "symbolic", "temporal", "logic"


def name_of(command: str) -> str:
    words = command.split()
    return " ".join(words[: 2 if words[0] in _GROUPS else 1])


def chosen(names: Sequence[str], among: Sequence[str]) -> list[str]:
    """Those that are named, or are in a named group such as `ra`. Without names, all."""
    found = {
        name: [each for each in among if name in (each, each.replace(".", " ").split()[0])]
        for name in names
    }
    if unknown := [name for name in names if not found[name]]:
        raise SystemExit(f"No {', '.join(unknown)}. Choose from {', '.join(among)}.")
    return [each for each in among if not names or any(each in own for own in found.values())]


LINES = {name_of(command): command for command in COMMANDS}


class Workload:
    """A folder with the examples, and simulated tables of `n` patients."""

    def __init__(self, folder: Path, n: int) -> None:
        self.folder, self.n = folder, n
        shutil.copytree(EXAMPLES, folder)
        for name, table in tables(n).items():
            table.to_csv(folder / f"{name}.csv", index=False)
        (folder / "diseases.pl").write_text(program(n // 30))

    def seconds(self, command: str, env: Mapping[str, str] | None = None) -> float:
        """Time a command as a process, after any that must first write what it reads."""
        words = command.format(n=self.n, width=0.3 / self.n).split()
        for word in words:
            maker = next((each for each in COMMANDS if each.endswith(f"-o {word}")), command)
            if maker != command and not (self.folder / word).exists():
                self.seconds(maker)
        return self.python("-m", "bnkit", *words, env=env)

    def python(self, *words: str, env: Mapping[str, str] | None = None) -> float:
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *words], cwd=self.folder, env=env, capture_output=True
        )
        if done.returncode:
            raise SystemExit(f"{' '.join(words)}\n{done.stderr.decode()}")
        return time.perf_counter() - start


def tables(n: int) -> dict[str, pd.DataFrame]:
    def script(name: str, function: str, seed: int = 77) -> pd.DataFrame:
        return runpy.run_path(str(EXAMPLES / f"simulate_{name}.py"))[function](n, seed=seed)

    rng, patient = np.random.default_rng(77), np.arange(n).repeat(5)
    pulse = rng.normal(75, 8, n)[patient] + rng.normal(0, 4, 5 * n)
    readings = pd.DataFrame({"patient": patient, "pulse": pulse, "pressure": rng.normal(pulse, 9)})
    low = np.tile(np.arange(5), n)
    bins = {"variable": "size", "lo": low, "hi": low + 1, "weight": rng.integers(1, 9, 5 * n)}
    cases = script("ld_adhd", "cohort")
    return {
        "cases": cases,
        "screened": cases[SCORES.split()].assign(typical=cases["diagnosis"] == "typical"),
        "later": script("ld_adhd", "cohort", seed=78).drop(columns="id", errors="ignore"),
        "visits": script("depression_trial", "trial"),
        "records": script("liver_records", "simulate"),
        "clinic": bnkit.temporal.simulate(EXAMPLES / "illness_death.yaml", n, seed=77),
        "readings": readings.round(1),
        "bins": pd.DataFrame({"patient": patient, **bins}),
    }


def program(diseases: int) -> str:
    """A rule base in which each disease shares a sign with the next."""
    rules = "0.1::ill{0}.\n0.8::sign{0} :- ill{0}.\n0.3::sign{1} :- ill{0}.\nquery(ill{0}).\n"
    queries = "".join(f"query(sign{k}).\n" for k in range(diseases + 1))
    return "".join(rules.format(k, k + 1) for k in range(diseases)) + queries
