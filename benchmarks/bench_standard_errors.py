"""Standard errors against the spread over simulated samples."""

import numpy as np
import pandas as pd
from scipy.special import expit

import bnkit
from benchmarks.timing import line

HEADER = "| Simulated design | Figure | Value |"
SAMPLES = 200


def main():
    for name, draw in DESIGNS.items():
        errors(name, draw)


def items(rng, ill):
    return rng.random((len(ill), 6)) < np.where(ill, 0.8, 0.2)[:, None]


def scores(rng, ill):
    return rng.normal(1.5 * ill[:, None], 1 + 0.3 * ill[:, None], (len(ill), 4)).round(2)


DESIGNS = {"Six items": items, "Four scores": scores}


def cohort(draw, n, seed):
    """Two classes, which `age` predicts and `days` follows."""
    rng = np.random.default_rng(seed)
    age = rng.normal(50, 10, n)
    ill = rng.random(n) < expit((age - 56) / 12)
    findings = pd.DataFrame(draw(rng, ill)).add_prefix("x")
    return findings, findings.assign(age=age, days=rng.normal(10 + ill))


def errors(name, draw):
    tables = {"parameters": [], "relate": []}
    for seed in range(SAMPLES):
        findings, cases = cohort(draw, 500, seed)
        fit = bnkit.classes(findings, list(findings), 2, restarts=3, bootstrap=0).fit(2)
        tables["parameters"].append(fit.parameters())
        tables["relate"].append(bnkit.relate(fit.network, cases, None, "days", "age").to_frame())
    for source, frames in tables.items():
        estimates, found = (np.array([f[key] for f in frames]) for key in ("estimate", "se"))
        ratios = found.mean(axis=0) / estimates.std(axis=0, ddof=1)
        summary = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        line(f"{name}, 500 cases", f"Error over spread, in `{source}`", summary)
