"""Registry-sized tables through the command line, and the two largest standard networks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyagrum as gum

import bnkit
from benchmarks.bench_inference import all_posteriors, some_findings, standard
from benchmarks.peers import NETWORK, cohort, each_case, to_agrum
from benchmarks.timing import row, seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, million = folder / "model.yaml", folder / "million.csv"
        # Made by a child, since each later child starts out as large as this process.
        script = (
            "import sys, benchmarks.peers as p; p.cohort(10**6, 3).to_csv(sys.argv[1], index=False)"
        )
        subprocess.run([sys.executable, "-c", script, million], check=True)
        bnkit.fit(NETWORK, cohort(220))  # so that no compilation is timed
        command("Fit 1,000,000 rows", "fit", NETWORK, million, "-o", model)
        for suffix in ("csv", "parquet"):
            many = folder / f"many.{suffix}"
            command(
                f"Simulate 10,000,000 rows, {suffix}",
                "simulate",
                model,
                "-n",
                10**7,
                "-o",
                many,
            )
            out = folder / f"out.{suffix}"
            command(f"Predict 10,000,000 rows, {suffix}", "predict", model, many, "-o", out)
            many.unlink()
    for name in ("diabetes", "munin1"):
        network = standard(name)
        all_posteriors(name, network, some_findings(network, 2), budget=0.01)
    leaves = [
        n.name
        for n, below in zip(network.nodes, network.structure.children, strict=True)
        if not below
    ]
    findings = bnkit.simulate(network, 2)[leaves].to_dict("records")
    ours = each_case(lambda case: bnkit.diagnose(network, case), findings)
    engine = gum.LazyPropagation(to_agrum(network))
    engine.setEvidence(findings[0])
    row(
        "All posteriors, munin1, every leaf observed",
        ours,
        "pyAgrum",
        seconds(engine.makeInference, 0.01, warm=False),
    )


def command(work, *words):
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "bnkit", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{work} failed.")
    row(f"{work} ({usage.ru_maxrss / 1024:,.0f} MB)", time.perf_counter() - start)
