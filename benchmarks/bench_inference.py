"""One case and many cases, beside pyAgrum."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyagrum as gum

import bnkit
from benchmarks.peers import CASES, NETWORK, agrum_posteriors, banded, cohort, each_case, to_agrum
from benchmarks.timing import reference, row, seconds
from tests.builders import SIX_SCORES

SCRIPT = """import sys, pyagrum as gum
engine = gum.LazyPropagation(gum.loadBN(sys.argv[1]))
engine.setEvidence({"gender": "boy"})
print(engine.posterior("diagnosis"))
"""


def main():
    network, cases = banded(cohort(100_000, seed=1))
    categorical = bnkit.fit(network, cases[:220], replicates=0).network
    plain = bnkit.fit(NETWORK, CASES, replicates=0).network
    default = bnkit.fit(NETWORK, CASES).network
    one_case(categorical, plain, default, cases)
    for name in ("alarm", "hepar2", "andes", "pathfinder"):
        network = standard(name)
        all_posteriors(name, network, some_findings(network, 10))
    many_cases(categorical, plain, default, cases)
    whole_process(default, categorical)


def standard(name):
    return bnkit.load(reference(f"data/files/networks/{name}.bif.gz"))


def some_findings(network, n):
    """Simulated cases, each with a random tenth of the nodes observed, and at least five."""
    cases = bnkit.simulate(network, n, seed=0)
    count = max(5, len(network.nodes) // 10)
    return [case.sample(count, random_state=seed).to_dict() for seed, case in cases.iterrows()]


def all_posteriors(name, network, cases, peer_cases=None, budget=1.0):
    ours = each_case(lambda case: list(bnkit.diagnose(network, case).values()), cases, budget)
    theirs = agrum_posteriors(to_agrum(network), peer_cases or cases, network.numbers, budget)
    row(f"All posteriors, {name}", ours, "pyAgrum", theirs)


def one_case(categorical, plain, default, cases):
    six = [case.dropna().to_dict() for _, case in cases[list(SIX_SCORES)[1:]][:20].iterrows()]
    all_posteriors("LD/ADHD, six bands", categorical, six)
    raw = [SIX_SCORES | {"trail_a_time": 30 + shift, "age": 8 + shift} for shift in range(10)]
    soft = [
        {name: f.likelihoods.tolist() for name, f in bnkit.diagnose(plain, case).findings.items()}
        for case in raw
    ]
    all_posteriors("LD/ADHD, six raw scores (the peer is given likelihoods)", plain, raw, soft)

    def full(case):
        result = bnkit.diagnose(default, case)
        return result.intervals("diagnosis"), result.contributions, result.flags, result.next_tests

    row("Diagnosis with intervals, reasons and next tests", each_case(full, raw))


def many_cases(categorical, plain, default, cases):
    some = [case.dropna().to_dict() for _, case in cases.drop(columns="diagnosis")[:200].iterrows()]
    theirs = agrum_posteriors(to_agrum(categorical), some, ["diagnosis"])
    raw = cohort(len(cases), seed=1)
    for work, model, table in [
        ("bands", categorical, cases),
        ("raw scores", plain, raw),
        ("raw scores, 100 replicates", default, raw),
    ]:
        ours = seconds(lambda model=model, table=table: bnkit.predict(model, table)) / len(table)
        row(f"`predict` for each of 100,000 cases, {work}", ours, "pyAgrum", theirs)


def whole_process(default, categorical):
    with tempfile.TemporaryDirectory() as folder:
        model, net = Path(folder, "model.yaml"), Path(folder, "model.bifxml")
        default.save(model)
        gum.saveBN(to_agrum(categorical), str(net))
        findings = [f"{name}={value}" for name, value in SIX_SCORES.items()]
        ours = process("-m", "bnkit", "diagnose", model, *findings)
        theirs = process("-c", SCRIPT, net)
    row("`bnkit diagnose`, whole process, 100 replicates", ours, "pyAgrum script", theirs)


def process(*words):
    return seconds(
        lambda: subprocess.run([sys.executable, *words], check=True, capture_output=True), 2
    )
