from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from support import quick, seeds

from skerry.tables.reading import text
from skerry.tables.reading.options import ReadOptions
from skerry.tables.reading.sources import read_table
from skerry_common.errors import UserError

CLEAN = "kind,size,town\nfir,1.5,Århus\noak,1250,Évry\nfir,,Évry\noak,-0.25,Århus\n"
COLUMNS = {
    "kind": ["fir", "oak", "fir", "oak"],
    "size": [1.5, 1250, None, -0.25],
    "town": ["Århus", "Évry", "Évry", "Århus"],
}
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), **options):
        path = tmp_path / "trees.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return typed(read_table(path, expected, ReadOptions(**options)))

    return read


def typed(table):
    return {name: table.column(name).to_list() for name in table.frame.columns}


VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",,", ",NA,").replace(",", "  \t "),
    "space after commas": CLEAN.replace(",", ", "),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands": CLEAN.replace("1250", '"1,250.00"'),
    "thousands with decimal comma": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "currency and brackets": CLEAN.replace("1250", "$1250").replace("-0.25", "(0.25)"),
    "units": CLEAN.replace("5,", "5 m,").replace("1250", "1250 m"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Trees, by town\n\n" + CLEAN.replace("\n", ",\n"),
    "padded title": "Trees,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "blank rows": CLEAN.replace("\noak", "\n\n  \n,,\noak") + "\n\n",
    "units row": CLEAN.replace("town\n", "town\n,cm,\n"),
    "totals row": CLEAN + "Total,1251.25,\n",
    "footnote": CLEAN + "\nSource: a survey\n",
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "dash for missing": CLEAN.replace(",,", ",-,"),
    "commented header": "# " + CLEAN,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, variant):
    assert read(VARIANTS[variant], ["kind"]) == COLUMNS
    if variant != "title":  # Only a known name shows that "Trees, by town" is no header.
        assert read(VARIANTS[variant]) == COLUMNS


def test_without_a_header_columns_are_numbered(read):
    assert read(CLEAN.partition("\n")[2]) == dict(zip("123", COLUMNS.values(), strict=True))
    assert read("a,x\nb,y\na,y\n") == {"1": ["a", "b", "a"], "2": ["x", "y", "y"]}
    assert read("1990,2000\n3,4\n", header=True) == {"1990": [3], "2000": [4]}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "is empty"),
        ("kind,size\n", "has a header but no rows"),
        (CLEAN + "\nfir,2\n", "ragged: row 7 has 2 fields, but the header has 3"),
        (CLEAN + "fir,2,5,Évry\n", "ragged: row 6 has 4 fields"),
        (CLEAN.replace("oak,1", '"oak,1'), "quote that is never closed, in row 3"),
        ("a;b\nx;1,234\ny;5\n", "row 2, column 'b': '1,234' can be read two ways"),
        ("a,b\n1,03/04/2024\n2,05/04/2024\n", "row 2, column 'b': '03/04/2024' can be read two"),
        ("a\n" + "".join(f"{n}\n" for n in range(30)) + "ca. 5\n", "row 32, column 'a': 'ca. 5'"),
        (bytes(range(256)), "not text in a known encoding"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (b"PAR1 broken", "damaged Parquet"),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused_with_its_cause(read, content, complaint):
    with pytest.raises(UserError, match=complaint):
        read(content)


def test_any_text_can_name_a_column(read):
    assert list(read("^a$,*,a,a,\n1,2,3,4,5\n").values()) == [[1], [2], [3], [4], [5]]


def test_settings_settle_what_is_ambiguous(read):
    assert read("a;b\nx;1,234\ny;5\n", decimal="comma")["b"] == [1.234, 5]
    assert read("a;b\nx;1,234\ny;5\n", decimal="point")["b"] == [1234, 5]
    assert read("a,b\n1,03/04/2024\n", dates="day-first")["b"] == [datetime(2024, 4, 3)]
    assert read("a,b\n1,03/04/2024\n", dates="month-first")["b"] == [datetime(2024, 3, 4)]


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d-%b-%y",
    ],
)
def test_dates_are_read_in_their_usual_spellings(read, layout):
    days = [datetime(2024, 1, 2), datetime(2024, 1, 31)]
    assert read("n;day\n" + "".join(f"1;{day:{layout}}\n" for day in days))["day"] == days


def test_each_date_in_a_column_may_be_spelled_its_own_way(read):
    typed_in = ["13 Apr 2025", "14/04/2025 06:00", "2025-04-15T06:00"]
    days = read("n;day\n" + "".join(f"1;{day}\n" for day in ["2025-04-12"] * 30 + typed_in))["day"]
    assert days[-3:] == [datetime(2025, 4, 13), datetime(2025, 4, 14, 6), datetime(2025, 4, 15, 6)]


def test_a_workbooks_dates_and_clock_times_read_as_in_a_csv(read, tmp_path):
    days, hours = [date(2024, 1, 31), date(2024, 2, 1)], [time(0), time(6, 30)]
    pl.DataFrame({"day": days, "hour": hours}).write_excel(tmp_path / "log.xlsx")
    expected = read("day,hour\n2024-01-31,00:00:00\n2024-02-01,06:30:00\n")
    assert typed(read_table(tmp_path / "log.xlsx")) == expected


@quick
@given(seeds)
def test_a_file_read_in_many_blocks_gives_what_was_written(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    words = ["plain", "é", "a,b;c", 'say "hi"', "two\nlines", None][: rng.integers(2, 7)]
    numbers = [None if rng.random() < 0.01 else float(n) for n in rng.normal(0, 1e4, 400)]
    written = {
        "word": [*rng.choice(np.array(words, object), 400)],
        "number": numbers,
        "n": [*range(400)],
    }
    separator, path = str(rng.choice([*",;\t"])), tmp_path_factory.mktemp("blocks") / "t.csv"
    pl.DataFrame(written).write_csv(path, separator=separator, decimal_comma=separator == ";")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "HEAD_SIZE", 100)
        patch.setattr(text, "BLOCK_SIZE", 1500)
        assert typed(read_table(path)) == written


def test_far_down_a_file_faults_keep_their_row_and_accents_their_encoding(read, monkeypatch):
    monkeypatch.setattr(text, "HEAD_SIZE", 100)
    monkeypatch.setattr(text, "BLOCK_SIZE", 500)
    rows = "a,b\n" + "1,2\n" * 999
    assert read((rows + "3,café\n").encode("cp1252"))["b"][-2:] == ["2", "café"]
    gaps = read("a,b\n" + "1,x\n" * 999 + "NA,x\n2,NA\n3, y \n")
    assert (gaps["a"][-3:], gaps["b"][-3:]) == ([None, 2, 3], ["x", None, "y"])
    with pytest.raises(UserError, match="row 1001 has 1 field,"):
        read(rows + "3\n4,5,6\n7,8\n")


def test_text_that_begins_like_numbers_keeps_its_spelling(read, monkeypatch):
    monkeypatch.setattr(text, "HEAD_SIZE", 100)
    monkeypatch.setattr(text, "BLOCK_SIZE", 500)
    table = read("dose,code,late\n" + "5 mg,007,\nnone,1.10,\n" * 500 + "placebo,A1,x\n")
    assert table["dose"] == ["5 mg", "none"] * 500 + ["placebo"]
    assert table["code"] == ["007", "1.10"] * 500 + ["A1"]
    assert table["late"] == [None] * 1000 + ["x"]


def test_a_workbook_is_read_from_the_sheet_with_the_wanted_columns(tmp_path):
    path = tmp_path / "trees.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write_column(0, 0, ["Survey", "2024"])
        sheet = book.add_worksheet("Trees")
        sheet.write(1, 1, "Trees by town")
        for at, (name, values) in enumerate(COLUMNS.items(), start=1):
            sheet.write_column(3, at, [name, *values])

    assert typed(read_table(path, ["KIND"])) == COLUMNS
    assert read_table(path, (), ReadOptions(sheet="trees")).rows.tolist() == [5, 6, 7, 8]
    assert typed(read_table(path, (), ReadOptions(sheet=2))) == COLUMNS
    assert typed(read_table(path, ["knd"])) == COLUMNS
    with pytest.raises(UserError, match="one of: About, Trees"):
        read_table(path)


def test_a_workbook_keeps_every_digit(tmp_path):
    cells = {
        "tiny": [1.25e-12, 0.1234567890123, 3],
        "flag": [True, False, True],
        "code": ["007", "x", "1.50"],
    }
    pl.DataFrame(cells, strict=False).write_excel(tmp_path / "small.xlsx")
    assert typed(read_table(tmp_path / "small.xlsx")) == cells | {"flag": ["true", "false", "true"]}


@pytest.mark.parametrize("word", ["°C", "µ", "é", "Ü", "½ €", "naïve – “so”"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_lone_sign_is_enough_to_tell_the_encoding(read, word, encoding):
    assert read(f"a,b\n1,{word}\n2,x\n".encode(encoding))["b"] == [word, "x"]


def test_parquet_frames_and_lists_give_the_same_table(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "trees[1].parquet")
    records = pl.DataFrame(COLUMNS).to_dicts()
    categorical = pd.DataFrame(COLUMNS).astype({"kind": "category", "size": "Float64"})
    for source in (
        tmp_path / "trees[1].parquet",
        pl.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS),
        categorical,
        COLUMNS,
        records,
    ):
        assert typed(read_table(source)) == COLUMNS
    assert typed(read_table(np.eye(2, dtype=int))) == {"1": [1, 0], "2": [0, 1]}


def test_each_separator_of_a_date_has_its_own_order_and_serials_may_stand_between():
    def days(*cells):
        return [time.date() for time in read_table({"day": cells}).column("day")]

    assert days("05.02.2024", "25.02.2024", "1/31/24", "2/5/24", "45292", "2024-03-01") == [
        *(date(2024, 2, 5), date(2024, 2, 25), date(2024, 1, 31), date(2024, 2, 5)),
        *(date(2024, 1, 1), date(2024, 3, 1)),
    ]
    with pytest.raises(UserError, match=r"'05\.02\.2024' can be read two ways"):
        days("05.02.2024", "1/31/24")
