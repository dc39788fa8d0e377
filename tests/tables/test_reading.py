import csv
import gzip
import io
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bnkit.errors import BnkitError, DataError, LimitError
from bnkit.tables import delimited
from bnkit.tables.reading import read_blocks, read_table

CLEAN = "id,level,score\n007,très élevé,62.5\n008,None,\n009,typical,-3.25\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="cases.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=["csv module", "pandas"])
def either_parser(request, monkeypatch):
    """With a short head and short stretches, small files take the path of large ones."""
    if request.param == "pandas":
        monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 25)
        monkeypatch.setattr(delimited, "STRETCH_CHARACTERS", 20)


def rows_of(table):
    return table.to_frame().to_numpy().tolist()


@pytest.mark.parametrize("below", ["+,+", "3,-"], ids=["results", "gaps"])
def test_a_first_row_of_dashes_is_a_case_where_dashes_have_a_meaning(saved, below):
    assert len(read_table(saved(f"a,b\n-,-\n{below}\n"))) == 2


def test_a_first_row_of_dashes_keeps_its_place_if_position_is_all_that_names_a_row(saved):
    assert len(read_table(saved("a,b\n-,-\n1,2\n"), keep_empty=True)) == 2


SPELLINGS = {
    "clean": CLEAN,
    "dashes under the header": CLEAN.replace("score\n", "score\n-,-,-\n"),
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + GERMAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "bare utf-16": CLEAN.encode("utf-16-le"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Clinic cases\n\n" + CLEAN,
    "padded title": "Clinic cases, 2024;;\n;;\n" + GERMAN,
    "export details": "Exported,2024-01-31\nBy,Jane\n\n" + CLEAN,
    "group names": "Patient,,Tests\n" + CLEAN,
    "empty rows": CLEAN.replace("\n0", "\n\n  \n,,\n0") + ",,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after each case": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "separator after the header": CLEAN.replace("score", "score,"),
    "stray spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "zeros kept by formulas": CLEAN.replace("007", '="007"').replace("008", '"=""008"""'),
    "other case": CLEAN.replace("id,level,score", "ID,Level,SCORE"),
}


@pytest.mark.filterwarnings("ignore:.*skipped row 2")
@pytest.mark.parametrize("expect", [(), ("level", "score")])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_files_as_people_save_them(saved, spelling, expect):
    table = read_table(saved(SPELLINGS[spelling]), expect=expect)
    assert [name.lower() for name in table.columns] == ["id", "level", "score"]
    assert table.cells("id")[1] == ["007", "008", "009"]
    assert table.cells("level")[1] == ["très élevé", "None", "typical"]
    np.testing.assert_array_equal(table.numbers("score"), [62.5, np.nan, -3.25])


def test_gzip(saved):
    assert len(read_table(saved(gzip.compress(GERMAN.encode("cp1252")), "cases.csv.GZ"))) == 3


@pytest.mark.parametrize(("word", "encoding"), [("Größe", "cp1252"), ("высокий", "cp1251")])
def test_the_first_accent_may_come_late(saved, word, encoding):
    table = read_table(saved(("a,b\n" + "1,x\n" * 40_000 + f"2,{word}\n").encode(encoding)))
    assert table.cells("b")[1] == ["x", word]


@pytest.mark.parametrize("text", ["x\n1.5\n2\n", "x\n1,5\n2\n", "x\n1,5\n2,0\n", 'x\n"1,5"\n2\n'])
def test_one_column(saved, text):
    assert read_table(saved(text)).numbers("x").tolist() == [1.5, 2]


def test_other_columns_settle_the_decimal_mark(saved):
    table = read_table(saved("a;b;c\n1,234;0,5;1.234\n"))
    assert (table.numbers("a"), table.numbers("c"), table.cells("b")[1]) == (1.234, 1234, ["0,5"])
    assert read_table(saved('a,b\n"1,234",0.5\n')).numbers("a") == 1234
    with pytest.raises(DataError, match=r"cases\.csv, row 2: a is '1\.234', which could mean"):
        read_table(saved("a;b\n1.234;5\n")).numbers("a")


def test_a_case_is_not_taken_for_the_header(saved):
    assert read_table(saved(",a\np,x\nq,y\n")).columns == ("column 1", "a")
    assert len(read_table(saved("dx,sex\nADHD,f\nADHD,m\n"), expect=["ADHD"])) == 2
    assert len(read_table(saved("a,b,\nx,y,\n\np,q,note\n"))) == 2


def test_expected_names_find_a_header_that_width_cannot(saved):
    table = read_table(saved("Exported by,Jane\nid,score\n1,2\n"), expect=["id", "score"])
    assert rows_of(table) == [["1", "2"]]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved, either_parser):
    path = saved('Title\n\nid,note,n\n1,"two\nlines",0\n\n,,\n2,x,0\n3,y,0\n')
    table = read_table(path)
    assert [table.where(row) for row in range(3)] == [f"{path}, row {n}" for n in (4, 7, 8)]
    assert table.take(np.array([False, True, True])).where(0) == f"{path}, row 7"
    assert table.index.equals(pd.RangeIndex(3))


def test_keep_empty_keeps_rows_of_empty_cells(saved, either_parser):
    path = saved("a,b\n,\n1,2\n\n" + ",\n" * 30 + "3,4\n,\n,\n")
    assert rows_of(read_table(path)) == [["1", "2"], ["3", "4"]]
    kept = rows_of(read_table(path, keep_empty=True))
    assert kept == [[None, None], ["1", "2"], *[[None, None]] * 30, ["3", "4"], *[[None, None]] * 2]
    assert len(read_table(saved("x\n1\n\n2\n\n"), keep_empty=True)) == 3


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1,2\n", "row 12: .* has 2 cells, but the table has 3 columns"),
        ("1,2,3,4\n", "row 12: .* has 4 cells"),
        ("1,2,3,\n", "row 12: .* has 4 cells"),
        ("1,2\n1,2,3,4\n", "row 12: .* has 2 cells"),
        ('"1,2",3\n', "row 12: .* has 2 cells"),
        ('1,"2,3\n', "row 12: .* not closed"),
        ('1,2,"3\n', "row 12: .* not closed"),
        ('1,"x,3\n4,"y,6\n', "row 12: .* not closed"),
        ('1,",3\n4,",6\n', "row 12: .* not closed"),
    ],
)
@pytest.mark.parametrize("after", ["", "7,8,9\n" * 5])
def test_no_row_is_shifted_or_lost(saved, either_parser, fault, after, message):
    with pytest.raises(DataError, match=message):
        read_table(saved("a,b,c\n" + "1,2,3\n" * 10 + fault + after))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        ("a,b\n", "no cases"),
        ("a,b\n,\n", "no cases"),
        ("3.5\n4.5\n", "row of numbers"),
        ('"a","b"\n"1",5,6\n"2",7,8\n', "row 2: .* name every column"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2: .* has 4 cells"),
        ("id,n\np,1\nq,2\nTotal,3\n", "row 4: .* totals"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
)
def test_files_that_are_no_table(saved, content, message):
    with pytest.raises(DataError, match=message):
        read_table(saved(content))


def test_paths_that_are_no_table(saved, tmp_path):
    for path, message in [
        (tmp_path / "absent.csv", "No such file"),
        (tmp_path, "folder"),
        (saved(CLEAN, "cases.xls"), "Save it as CSV"),
        (saved(CLEAN, "cases.xlsx"), "damaged"),
        (saved(gzip.compress(CLEAN.encode())[:-9], "cut.csv.gz"), "damaged"),
    ]:
        with pytest.raises(DataError, match=message):
            read_table(path)


def test_an_endless_line_is_refused(saved):
    with pytest.raises(LimitError, match="limit"):
        read_table(saved("a" * 2 * delimited.MAX_LINE_CHARACTERS))


def test_a_long_file_keeps_every_digit_and_identifier(saved):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"{n:06}" for n in range(9000)], "x": rng.normal(size=9000)})
    frame["state"] = rng.choice(["None", "NA", "a, b"], 9000)
    frame["score"] = rng.normal(50, 10, 9000).round(1)
    frame.loc[[5, 8000], "x"] = np.nan
    text = frame.to_csv(index=False)
    table = read_table(saved(text))
    np.testing.assert_array_equal(table.numbers("x"), frame["x"])
    np.testing.assert_array_equal(table.numbers("score"), frame["score"])
    assert rows_of(table.select(["id", "state"])) == frame[["id", "state"]].to_numpy().tolist()
    with pytest.raises(DataError, match="row 9002: x is '>300'"):
        read_table(saved(text + "009000,>300,NA,NA\n")).numbers("x")


def test_streaming_holds_only_part_of_a_file(saved, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 2**10)
    monkeypatch.setattr(delimited, "STRETCH_CHARACTERS", 2**17)
    path = saved("a,b\n" + f"{'x' * 60},{'y' * 60}\n" * 50_000)
    tracemalloc.start()
    rows = sum(map(len, read_blocks(path, rows=2000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 50_000
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("seed", range(15))
def test_blocks_hold_what_the_csv_module_wrote(saved, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 200)
    monkeypatch.setattr(delimited, "STRETCH_CHARACTERS", rng.randint(1, 300))
    words = ["a", "007", "NA", "", "1.50", "é", "x, y", '5" tall', "it's"] * 4 + ["two\nlines"]
    rows = [[f"p{n}", *rng.choices(words, k=3)] for n in range(60)]
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting).writerows([[*"abcd"], *rows])
    blocks = list(read_blocks(saved(text.getvalue()), rows=25))
    assert [block.index.tolist() for block in blocks] == [
        [*range(60)][n:][:25] for n in (0, 25, 50)
    ]
    assert [[cell or "" for cell in row] for block in blocks for row in rows_of(block)] == rows
    assert blocks[-1].where(9).endswith("row 61")


def test_damaged_text_gives_a_table_or_a_clear_error(saved, either_parser):
    rng = random.Random(0)
    read = 0
    for _ in range(150):
        content = bytearray(rng.choice([CLEAN, GERMAN]).encode())
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(content))
            content[place : place + rng.randint(0, 3)] = rng.choices(b"\",;\t\n\r\0\xff'-. 1", k=2)
        try:
            table = read_table(saved(bytes(content)))
            for name in table.columns:
                assert len(table.categories(name)[0]) == len(table.values(name)[0]) == len(table)
            read += 1
        except BnkitError as error:
            assert "cases.csv" in str(error)
            assert error.__cause__ is None
    assert read > 10


@pytest.mark.parametrize("late", ["1234567", "12345678", "007", "é" * 4, "x" * 40])
def test_a_late_cell_is_kept_whole_however_short_the_early_ones(saved, monkeypatch, late):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 100)
    rows = [["1", "negative"], ["2", "negativity"]] * 40 + [[late, late]]
    assert rows_of(read_table(saved("a,b\n" + "\n".join(map(",".join, rows))))) == rows
