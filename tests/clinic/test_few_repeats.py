"""An identifier says who is who when few patients repeat, and chance collisions do not."""

import numpy as np
import pandas as pd
import pytest

from bnkit.tables.patients import patients_of
from bnkit.tables.reading import read_table


def registry(n: int, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    numbers = rng.choice(9_000_000, n, replace=False) + 1_000_000
    dx = np.where(rng.random(n) < 0.08, "yes", "no")
    return pd.DataFrame({"lopnr": numbers, "dx": dx, "hb": rng.normal(13, 1, n).round(2)})


@pytest.mark.parametrize(("n", "returning"), [(600, 5), (3000, 40), (60_000, 300)])
@pytest.mark.parametrize("state", ["yes", "no"])
def test_a_few_returning_patients_are_found(n, returning, state):
    cases = registry(n)
    again = cases[cases["dx"] == state].tail(returning)
    found = patients_of(read_table(pd.concat([cases, again, again, again])), "dx", ["hb"])
    assert found.certain
    assert found.codes.max() + 1 == n


@pytest.mark.parametrize("heading", ["postcode", "zip", "cost"])
@pytest.mark.parametrize("seed", range(3))
def test_chance_collisions_are_not_patients(heading, seed):
    cases = registry(5000, seed).drop(columns="lopnr")
    cases[heading] = np.random.default_rng(seed + 9).integers(10_000, 99_999, len(cases))
    cases["region"] = cases[heading] * 7919 % 13
    assert patients_of(read_table(cases), "dx", ["hb", "region"]) is None


def test_a_stand_in_number_is_no_patient():
    cases = registry(3000)
    cases.loc[cases.index[cases["dx"] == "yes"][:40], "lopnr"] = 9_999_999
    assert patients_of(read_table(cases), "dx", ["hb"]) is None
