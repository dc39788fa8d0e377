"""Simulate the tutorial's sheet: 300 breathless adults, recorded as a clinic might record them.

Every number is invented, and says nothing about real patients. Run this to write breathless.csv.
"""

from pathlib import Path

import numpy as np
import pandas as pd

DIAGNOSES = np.array(["heart failure", "pneumonia", "COPD"])
TREATMENTS = np.array(["diuretic", "antibiotic", "bronchodilator"])


def simulate(n: int = 300, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    cause = rng.choice(3, n, p=[0.4, 0.3, 0.3])
    inflammation = rng.normal(np.take([0, 1.6, 0.4], cause))  # shared by three of the tests

    def sign(*chances: float) -> np.ndarray:
        return np.where(rng.random(n) < np.take(chances, cause), "yes", "no")

    sheet = pd.DataFrame(
        {
            "Patient ID": [f"P{number:03}" for number in range(1, n + 1)],
            "Smoker": sign(0.35, 0.35, 0.85),
            "Wheeze": sign(0.2, 0.2, 0.75),
            "Oedema": sign(0.6, 0.12, 0.2),
            "Temperature (°C)": rng.normal(36.9 + 0.5 * inflammation, 0.35).round(1),
            "CRP (mg/L)": rng.lognormal(2.7 + 0.8 * inflammation, 0.4).round().astype(int),
            "WBC (10^9/L)": rng.lognormal(2.1 + 0.22 * inflammation, 0.15).round(1),
            "BNP (pg/mL)": rng.lognormal(np.take([6.1, 4.9, 4.6], cause), 0.8).round().astype(int),
            "Diagnosis": DIAGNOSES[cause],
            "Treatment": TREATMENTS[np.where(rng.random(n) < 0.98, cause, rng.choice(3, n))],
        }
    ).astype(str)
    sheet.loc[sheet["CRP (mg/L)"].astype(int) < 5, "CRP (mg/L)"] = "<5"
    sheet.loc[rng.random(n) < 0.2, "BNP (pg/mL)"] = "not done"
    sheet.loc[rng.random(n) < 0.1, "Wheeze"] = ""
    sheet.loc[rng.random(n) < 0.3, "Smoker"] = sheet["Smoker"].str[0].str.upper()
    return sheet


if __name__ == "__main__":
    table = simulate().to_csv(index=False, lineterminator="\n")
    text = f"Breathlessness audit (simulated patients)\n\n{table}"
    Path(__file__).with_name("breathless.csv").write_text(text, encoding="utf-8")
