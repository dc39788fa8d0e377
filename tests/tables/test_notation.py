"""Bounds are read as their column writes numbers, and dates of six digits are no numbers."""

import numpy as np
import pandas as pd
import pytest

from bnkit.errors import DataError
from bnkit.tables.reading import read_table


def column(tmp_path, cells, other="1", separator=";"):
    rows = (f'"{cell}"{separator}{other}\n' for cell in cells)
    (tmp_path / "t.csv").write_text(f"a{separator}b\n{''.join(rows)}", "utf-8")
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("cells", "other", "meant"),
    [
        (["850,5", "1.150", ">1.200"], "1", ">1200"),
        (["850", "920", "≥ 1.200 ng/mL"], "2,5", "≥ 1200 ng/mL"),
        (["850,5", ">1.200.000"], "1", ">1200000"),
        (["850,5", "<1,200"], "1", "<1.2"),
        (["850.5", ">1,200"], "1", ">1200"),
        (["0.85", ">1.200"], "1", ">1.200"),
        (["<1.200", ">1.200"], "1", ">1.200"),
    ],
)
def test_a_bound_is_read_as_its_column_writes_numbers(tmp_path, cells, other, meant):
    assert column(tmp_path, cells, other).values("a")[2][-1] == meant


def test_a_bound_that_could_be_two_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"row 3.*could mean >1200 or >1\.200"):
        column(tmp_path, ["850", ">1.200"]).values("a")


@pytest.mark.parametrize("layout", ["%y%m%d", "%d%m%y", "%m%d%y"])
@pytest.mark.parametrize(("start", "step"), [("2019-01-01", "MS"), ("2004-03-05", "17D")])
def test_dates_of_six_digits_are_refused_as_times(layout, start, step):
    dates = pd.date_range(start, periods=20, freq=step).strftime(layout)
    for cells in (dates, dates.astype(int)):
        with pytest.raises(DataError, match="date of six digits"):
            read_table(pd.DataFrame({"t": cells})).times("t")


def test_other_long_times_and_months_are_still_read():
    seconds = np.random.default_rng(0).integers(10_000, 999_999, 30)
    for numbers in (seconds, 86_400 * np.arange(12), 40_900 + 7 * np.arange(60)):
        assert not read_table(pd.DataFrame({"t": numbers})).times("t")[1]
    assert read_table(pd.DataFrame({"t": [201_011, 201_012, 201_101, 201_102]})).times("t")[1]
