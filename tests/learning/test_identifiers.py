import numpy as np
import pandas as pd
import pytest

from bnkit.tables.identifiers import is_identifier
from bnkit.tables.patients import patients_of
from bnkit.tables.reading import read_table

FIRST = ["Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "Jun"]
LAST = ["Oak", "Elm", "Ash", "Yew", "Fir", "Box", "Bay", "Lime", "Pine", "Teak"]


def table_with(column, dx=None, **others):
    rng = np.random.default_rng(1)
    dx = rng.integers(2, size=len(column)) if dx is None else dx
    crp = rng.normal(10, 3, len(column)).round(1)
    return read_table(pd.DataFrame({"v": column, "dx": dx, "crp": crp, **others}))


def birthdays(rng, pattern):
    days = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.choice(20000, 90, replace=False), "D")
    return days.strftime(pattern).astype(int).to_numpy()


CODES = {
    "ten digits": lambda rng: rng.integers(4e9, 5e9, 90),
    "seven digits": lambda rng: rng.integers(1e6, 1e7, 90),
    "six digits": lambda rng: rng.integers(1e5, 1e6, 90),
    "phone": lambda rng: np.array([f"07700{n}" for n in rng.integers(1e5, 1e6, 90)]),
    "year first": lambda rng: birthdays(rng, "%Y%m%d"),
    "day first": lambda rng: birthdays(rng, "%d%m%Y"),
    "short date": lambda rng: birthdays(rng, "%d%m%y"),
    "serial": lambda rng: np.arange(1, 91),
    "lettered": lambda rng: np.array([f"K{n}" for n in rng.permutation(90)]),
}
MEASUREMENTS = {
    "platelets": lambda rng, n: rng.integers(150, 400, n) * 1000,
    "red cells": lambda rng, n: rng.normal(4.8e6, 4e5, n).round(-4),
    "viral load": lambda rng, n: (10 ** rng.uniform(2, 9, n)).round(),
    "income": lambda rng, n: rng.lognormal(10.5, 0.5, n).round(),
    "birth weight": lambda rng, n: rng.normal(3400, 500, n).round(),
    "age": lambda rng, n: rng.integers(18, 80, n),
    "points": lambda rng, n: rng.integers(0, 31, n),
}


@pytest.mark.parametrize("kind", CODES)
@pytest.mark.parametrize("visits", [1, 3])
def test_record_numbers_are_known_under_any_name(kind, visits):
    column = pd.Series(CODES[kind](np.random.default_rng(0)).repeat(visits), dtype=object)
    column[4] = None
    table = table_with(column)
    assert is_identifier(table, "v", "dx")
    found = patients_of(table, "dx")
    if visits == 1:
        assert found is None
    else:
        assert found[0] == "v"
        assert sorted(np.bincount(found[1])) == [1, 2] + [3] * 89


@pytest.mark.parametrize("kind", MEASUREMENTS)
@pytest.mark.parametrize("n", [30, 150, 3000])
def test_measurements_are_not_identifiers_even_if_sorted_and_decisive(kind, n):
    column = MEASUREMENTS[kind](np.random.default_rng(n), n)
    for values in column, np.sort(column):
        for dx in None, values > np.median(values):
            table = table_with(values, dx, squared=values**2.0)
            assert not is_identifier(table, "v", "dx")
            assert patients_of(table, "dx") is None


@pytest.mark.parametrize("children", [6, 10])
def test_names_are_known_though_the_diagnosis_changes(children):
    who = np.random.default_rng(0).integers(children, size=5 * children)
    name, patients, _ = patients_of(table_with([f"{FIRST[n]} {LAST[n]}" for n in who]), "dx")
    assert name == "v"
    assert (patients[:, None] == patients).tolist() == (who[:, None] == who).tolist()


def test_serial_numbers_are_known_in_any_order_by_what_goes_with_them():
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(60).repeat(rng.integers(1, 6, 60)))
    assert is_identifier(table_with(who + 317, rng.integers(2, size=60)[who]), "v", "dx")
    assert is_identifier(table_with(who, height=rng.normal(170, 9, 60).round()[who]), "v")


@pytest.mark.parametrize("label", [int, "site {}".format])
def test_a_site_is_not_a_patient(label):
    rng = np.random.default_rng(0)
    site = np.arange(1, 41).repeat(25)
    dx = rng.random(1000) < np.where(site % 2, 0.9, 0.1)
    table = table_with([label(n) for n in site], dx, clinic_id=site)
    assert not is_identifier(table, "v", "dx")
    assert patients_of(table, "dx") is None


def test_the_patients_own_column_decides():
    namesakes = {"surname": LAST * 6, "broken": [np.inf] * 60}
    assert patients_of(table_with([0] * 60, patient_id=range(60), **namesakes), "dx") is None
    once_again = table_with([0] * 60, patient_id=[*range(59), 0], **namesakes)
    assert patients_of(once_again, "dx")[0] == "patient_id"


def test_a_table_sorted_by_its_target_and_values_with_units_show_no_patients():
    age = np.random.default_rng(0).integers(50, 70, 4000)
    table = table_with(age, np.arange(4000) // 2000, dose=[f"{n % 400} mg" for n in range(4000)])
    assert patients_of(table, "dx") is None


@pytest.mark.parametrize("label", [int, "ward {}".format])
def test_the_rows_of_a_table_of_counts_are_not_visits(label):
    table = table_with([label(n // 2) for n in range(40)], np.arange(40) % 2)
    assert not is_identifier(table, "v", "dx")


def test_a_unique_identifier_beats_shared_birthdays():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("1961-01-01") + pd.to_timedelta(rng.integers(365, size=900), "D")
    cases = pd.DataFrame({"Date of birth": days, "dx": rng.choice(["well", "ill"], 900)})
    assert patients_of(read_table(cases), "dx").column == "Date of birth"
    assert patients_of(read_table(cases.assign(ID=range(900))), "dx") is None
    visits = cases.drop_duplicates("Date of birth").loc[lambda own: own.index.repeat(3)]
    assert patients_of(read_table(visits.assign(ID=range(len(visits)))), "dx").certain


def test_an_infinite_value_elsewhere_hides_no_returning_patient():
    rng = np.random.default_rng(0)
    numbers = rng.choice(8 * 10**6, 3000, replace=False) + 10**6
    rows = np.r_[:3000, :60]
    table = table_with(numbers[rows], (rng.random(3000) < 0.5)[rows], ratio=np.inf)
    assert patients_of(table, "dx").codes.max() == 2999
