import pandas as pd
import pytest

import bnkit
from bnkit.tables.quantities import parse_quantity, split_heading


@pytest.mark.parametrize("unit", ["lb", "lbs", "oz", "in", "ft", "st", "m", "kcal", "µg", "cm³"])
def test_a_headings_unit_need_not_be_typed(unit):
    cases = pd.DataFrame({f"Size ({unit})": range(100, 160), "dx": ["a"] * 30 + ["b"] * 30})
    size = bnkit.Node(f"Size ({unit})", parents=["dx"], score=bnkit.Score())
    network = bnkit.Network([bnkit.Node("dx", ["a", "b"]), size], target="dx")
    model = bnkit.fit(network, cases, replicates=0).network
    bare, full = ({"Size": 120}, {size.name: f"120 {unit}"})
    assert bnkit.diagnose(model, bare)["dx"]["a"] == bnkit.diagnose(model, full)["dx"]["a"] > 0.5


@pytest.mark.parametrize("heading", ["Hb (M)", "Grip (L)", "Admitted (IN)", "Smoker (Y)"])
def test_capitals_in_brackets_are_no_unit(heading):
    assert split_heading(heading) == (heading, "")


@pytest.mark.parametrize(
    ("text", "unit", "number"),
    [
        ("130 lbs", "lb", 130),
        ("64 inches", "in", 64),
        ("7 lb 4 oz", "oz", 116),
        ("7 lb 4 oz", "lb", 7.25),
        ("5'10\"", "in", 70),
        ("5 ft 6 in", "feet", 5.5),
        ("10 st 2 lb", "lb", 142),
        ("130 lb", "kg", None),
        ("7 lb 4 oz", "g", None),
    ],
)
def test_imperial_measures(text, unit, number):
    assert parse_quantity(text, unit) == number
