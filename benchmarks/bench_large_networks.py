"""The two largest standard networks."""

import pyagrum as gum

import bnkit
from benchmarks.bench_inference import all_posteriors, some_findings, standard
from benchmarks.peers import each_case, to_agrum
from benchmarks.timing import row, seconds


def main():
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
