"""Rule bases against ProbLog, and the three other logic methods on their own."""

import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bnkit
from benchmarks.timing import EXAMPLES, row, seconds
from bnkit import logic

SIGNS = ("fever", "runny_nose", "breathless", "crackles", "smoker", "vaccinated")
UNMERGED = """
measurements:
  a: {gamma: {shape: 4, scale: 2}}
  b: {lognormal: {log_mean: 1, log_sd: 0.5}}
query: a > 9
evidence: a + b > 12
"""


def main() -> None:
    _one_query()
    _patients()
    pages, hba1c = EXAMPLES / "web_pages.rules.yaml", EXAMPLES / "hba1c.rules.yaml"
    row(
        "Lifted inference, 1,000 pages",
        seconds(lambda: logic.lift(pages, size=1000)),
    )
    row("HbA1c bounds to 0.01", seconds(lambda: logic.bound(hba1c)))
    with TemporaryDirectory() as folder:
        (path := Path(folder, "sum.yaml")).write_text(UNMERGED)
        row(
            "Gamma plus lognormal, bounds to 0.001", seconds(lambda: logic.bound(path, width=0.001))
        )
    _discovery()


def _one_query() -> None:
    """Reachability, from the text to the answer. ProbLog uses the best compiler that it finds."""
    from problog import get_evaluatable
    from problog.program import PrologFile

    def theirs(program: Path) -> dict[str, float]:
        found = get_evaluatable().create_from(PrologFile(str(program))).evaluate()
        return {str(atom): chance for atom, chance in found.items()}

    def command(*words: object) -> float:
        line = [sys.executable, "-m", *map(str, words)]
        return seconds(partial(subprocess.run, line, check=True, capture_output=True), budget=3)

    paths = EXAMPLES / "paths.pl"
    edges = [
        f"0.5::edge(n{i}{j},n{i + down}{j + 1 - down})."
        for i, j, down in product(range(5), range(5), (0, 1))
        if i + down < 5 and j - down < 4
    ]
    rules = [line for line in paths.read_text().splitlines() if line.startswith("path(")]
    with TemporaryDirectory() as folder:
        (grid := Path(folder, "grid.pl")).write_text(
            "\n".join([*edges, *rules, "query(path(n00,n44))."])
        )
        for name, program in (("7 edges", paths), ("a 5 × 5 grid", grid)):
            ours = logic.query(program)
            for atom, chance in theirs(program).items():
                np.testing.assert_allclose(ours[atom], chance, atol=1e-9)
            times = seconds(partial(logic.query, program), 2), seconds(partial(theirs, program), 2)
            row(f"One query, reachability over {name}", times[0], "ProbLog", times[1])
    times = command("bnkit", "logic", "query", paths), command("problog", paths)
    row("One query as a command, 7 edges", times[0], "ProbLog's command", times[1])


def _patients() -> None:
    """ProbLog compiles once, outside the timing; its time is scaled up from 100 patients."""
    from problog import get_evaluatable
    from problog.logic import Term
    from problog.program import PrologString

    program = EXAMPLES / "cough.pl"
    network = logic.to_network(program)
    cases = bnkit.simulate(network, 1000)[list(SIGNS)]
    text = program.read_text().split("query(")[0] + "query(pneumonia)."
    text += "".join(f"\nevidence({sign}, none)." for sign in SIGNS)
    compiled = get_evaluatable("ddnnf").create_from(PrologString(text))
    patients = [
        {Term(sign): state == "yes" for sign, state in case.items()}
        for case in cases[:100].to_dict("records")
    ]

    def theirs() -> list[float]:
        return [compiled.evaluate(evidence=each)[Term("pneumonia")] for each in patients]

    np.testing.assert_allclose(bnkit.predict(network, cases)["yes"][:100], theirs(), atol=1e-9)
    ours = seconds(lambda: bnkit.predict(network, cases))
    row("1,000 patients, one rule base", ours, "ProbLog, compiled", 10 * seconds(theirs))


def _discovery() -> None:
    """Simulated: 100,000 patients, 2,000 codes under 200 groups under 20 chapters."""
    rng, n = np.random.default_rng(0), 1_000_000
    shares = 1 / np.arange(10, 2010)
    codes, people = rng.choice(2000, n, p=shares / shares.sum()), rng.integers(100_000, size=n)
    planted = np.all(
        [np.isin(np.arange(100_000), people[codes % 200 == g]) for g in (0, 1)], axis=0
    )
    ill = np.flatnonzero(rng.random(100_000) < np.where(planted, 0.6, 0.03))
    history = {"patient": people, "date": rng.integers(1000, size=n), "code": codes.astype(str)}
    onsets = {"patient": ill, "date": 1000, "code": "ill"}
    records = pd.concat(map(pd.DataFrame, [history, onsets]))
    links = [(str(code), f"group {code % 200}") for code in range(2000)]
    links += [(f"group {group}", f"chapter {group % 20}") for group in range(200)]
    hierarchy = pd.DataFrame(links, columns=["code", "parent"])

    def search() -> None:
        found = logic.discover(records, outcome="ill", hierarchy=hierarchy)
        assert ("group 0", "group 1") in [rule.body for rule in found.confirmed]

    row("Rule search, a million records", seconds(search, warm=False))


if __name__ == "__main__":
    main()
