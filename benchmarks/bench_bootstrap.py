"""How often the bootstrap likelihood-ratio test rejects a true model, on simulated samples."""

import numpy as np

import bnkit
from benchmarks.bench_standard_errors import DESIGNS, SAMPLES, cohort
from benchmarks.timing import line

HEADER = "| Simulated design | Figure | Value |"


def main():
    for name, draw in DESIGNS.items():
        level(name, draw)


def level(name, draw):
    p = []
    for seed in range(SAMPLES):
        findings = cohort(draw, 300, seed)[0]
        found = bnkit.classes(findings, list(findings), 3, restarts=3, bootstrap=19, seed=seed)
        p.append(found.to_frame()["p_value"][2])
    rate = f"{np.mean(np.array(p) <= 0.05):.1%}"
    line(f"{name}, 300 cases", "Two true classes rejected at the 5% level", rate)
