"""Files as people save them read the same as a clean one."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from engine.data.dataset import Question
from engine.data.loading import load
from engine.data.recipe import AmbiguousDates, ColumnType, Derived, Form, Reading, Recipe
from engine.data.table import read_table
from engine.errors import MarkovError

RNG = np.random.default_rng(4)
DAYS = [date(2023, 12, 20) + timedelta(days) for days in range(30)]
SKIES = RNG.choice(["rain", "été", "light snow"], 30).tolist()
DEPTHS = (RNG.normal(0, 20, 30).round(1) + 0.25).round(2).tolist()
ROWS = [[str(day), sky, str(depth)] for day, sky, depth in zip(DAYS, SKIES, DEPTHS, strict=True)]
HEADER = ["date", "sky", "depth"]


def text_of(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def states_of(source, **choices):
    data = load(Recipe(source, **choices)).dataset
    return [data.states[code] if code >= 0 else None for code in data.values]


CLEAN = text_of([HEADER, *ROWS])
MESSY = {
    "semicolons and decimal commas": text_of([HEADER, *ROWS], ";").replace(".", ","),
    "tabs": text_of([HEADER, *ROWS], "\t"),
    "aligned": "".join(f"{a:<12}{b:<12}{c:>8}\n" for a, b, c in [HEADER, *ROWS]),
    "quoted": text_of([[f'"{cell}"' for cell in row] for row in [HEADER, *ROWS]], ", "),
    "old line endings": CLEAN.replace("\n", "\r"),
    "title and units": "Station 12, daily\nYear,2024\n\n"
    + text_of([HEADER, ["", "", "mm"], *ROWS]),
    "two header rows": "when,what,\n" + CLEAN,
    "totals and a note": CLEAN + f"Total,,{sum(DEPTHS)}\n\nSource: the station log\n",
    "blank rows": CLEAN.replace("\n", "\n,,\n \n", 9),
    "stray spaces and case": CLEAN.replace(",", " , ").replace("rain", "RAIN", 1),
    "no header": text_of(ROWS),
    "joined files": text_of([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "newest first": text_of([HEADER, *ROWS[::-1]]),
    "row names": "date sky depth\n"
    + "".join(f'"{n}" {a} "{b}" {c}\n' for n, (a, b, c) in enumerate(ROWS, 1)),
    "units in cells": text_of([HEADER, *([a, b, f"{c} mm".replace("-", "−")] for a, b, c in ROWS)]),
    "rows quoted whole": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "markdown": text_of([["", *row, ""] for row in [HEADER, ["---"] * 3, *ROWS]], "|"),
}


@pytest.mark.parametrize("kind", MESSY)
def test_a_messy_table_reads_like_a_clean_one(kind):
    assert states_of(MESSY[kind]) == SKIES
    curve = load(Recipe(MESSY[kind], question=Question.CURVE)).dataset
    assert curve.values.tolist() == DEPTHS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    assert states_of(tmp_path / "a.csv") == SKIES


@pytest.mark.parametrize(
    "spelling",
    [
        *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
        *("%Y%m%d", "%a, %d %B %Y", "%Y-%m-%dT09:30:00Z", "%Y-%m-%d 23:00:00+02:00"),
        *("%m/%d/%Y 12:05 AM", "%a %b %d 08:00:00 %Y", "%Y-%m-%d 08:00:00 CET", "%Y%m%dT080000"),
    ],
)
def test_date_spellings_sort_and_show_their_gaps(spelling):
    rows = [[day.strftime(spelling), sky] for day, sky in zip(DAYS, SKIES, strict=True)]
    del rows[15]
    text = text_of([HEADER[:2], *sorted(rows, key=lambda row: row[1])], ";")
    assert states_of(text) == [*SKIES[:15], None, *SKIES[16:]]


def test_times_with_offsets_and_half_days_are_exact():
    cells = ["2024-03-31T01:30:00+01:00", "31 March 2024 12:30 AM", "31/03/2024 00:30:00.0"]
    table = read_table(text_of([["when"], *([cell] for cell in cells)]), Reading(separator="none"))
    seconds = (datetime(2024, 3, 31, 0, 30) - datetime(1970, 1, 1)).total_seconds()
    assert table.column("when").numbers.tolist() == [seconds] * 3


def test_ambiguous_dates_are_asked_about_only_when_used():
    text = "date,sky\n01/02/2024,a\n02/01/2024,b\n03/03/2024,a\n"
    with pytest.raises(AmbiguousDates, match="01/02/2024"):
        load(Recipe(text))
    assert states_of(text, time="") == ["a", "b", "a"]
    assert states_of(text, reading=Reading(day_first=True))[0] == "b"
    assert states_of(text, reading=Reading(day_first=False))[0] == "a"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "(3.5)", "$7"], [1234.5, 12, -3.5, 7]),
        (["1.234,5", "12", "3,5-", "1 000"], [1234.5, 12, -3.5, 1000]),
        (["1,234", "950", "12,000"], [1234, 950, 12000]),
        (["3.5", "-9999.00", "-99.9", "2"], [3.5, np.nan, np.nan, 2]),
        (["1.234", "0.950", "12.000"], [1.234, 0.95, 12]),
        (["11.0*", "4.9#", "---", "-999", "inf"], [11, 4.9, np.nan, np.nan, np.nan]),
    ],
)
def test_number_spellings(cells, expected):
    table = read_table("id;amount\n" + "".join(f"k;{cell}\n" for cell in cells), Reading())
    np.testing.assert_array_equal(table.column("amount").numbers, expected)


def test_a_doubtful_decimal_mark_is_reported_and_can_be_changed():
    text = "k;x\n1;1,234\n2;2,500\n3;3,125\n"
    assert "read as 1.234" in " ".join(load(Recipe(text)).report.notes)
    assert load(Recipe(text, reading=Reading(decimal="."))).dataset.values[0] == 1234


def test_case_merges_only_longer_labels_and_can_be_undone():
    text = "state\nRain\n RAIN\nRain\nAA\nAa\naa\n"
    loaded = load(Recipe(text))
    assert set(loaded.dataset.states) == {"Rain", "AA", "Aa", "aa"}
    assert "“Rain” = “RAIN”" in loaded.report.notes[0]
    assert len(load(Recipe(text, reading=Reading(merge_case=False))).dataset.states) == 5


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T\nF\nT\nT\nF\nF\n", "T F T T F F"),
        ("state\n01\n1\n01\n1\n", "01 1 01 1"),
        ("state\n1\n2.0\n1.0\n2\n", "1 2 1 2"),
        ("state\n+\n-\n-\n+\n", "+ - - +"),
        ("pain\nNone\nmild\nNone\nmild\nmild\nNone\n", "None mild None mild mild None"),
        ("grade\npoor\naverage\ngood\naverage\n", "poor average good average"),
        ("sun\nrain\nrain\nfog\n", "sun rain rain fog"),
        ("My weather diary\nweather\nfog\n" + "sun\nrain\n" * 20, "fog" + " sun rain" * 20),
        ("s\nA\nB\nB\nA\nB\nA\n", "A B B A B A"),
        ("a, b, b, a", "a b b a"),
        ("['a', 'b', 'b']", "a b b"),
        ('x <- c("a", "b",\n  "b")', "a b b"),
        ("['a' 'b'\n 'b']", "a b b"),
        ('[1] "a" "b"\n[3] "b"\n', "a b b"),
        ("0\nsun\nfog\nsun\n", "sun fog sun"),
        ("a b a b a a b b\nb b a b a a b a\na b\n", "a b a b a a b b b b a b a a b a a b"),
        ("weather,sun,fog,sun,sun", "sun fog sun sun"),
        ("sun fog sun", "sun fog sun"),
        ("ACGTTGCAAC", "A C G T T G C A A C"),
        (">gene 1\nACGT\nacg\n", "A C G T A C G"),
    ],
)
def test_one_column_or_one_line(text, expected):
    assert states_of(text) == expected.split()


def test_labels_with_spaces_stay_whole():
    skies = ["light rain", "no rain", "no rain", "light rain", "no rain"]
    assert states_of("\n".join(skies)) == skies


def test_prose_as_letters_or_words():
    text = "The sea, the sea! It's grey today and cold, and no boat goes out past the old wall.\n"
    assert "".join(states_of(text)).startswith("the␣sea␣the␣sea␣its␣grey")
    words = states_of(text, reading=Reading(form=Form.WORDS))
    assert words[:6] == ["the", "sea", "the", "sea", "it's", "grey"]


def test_a_header_and_a_type_can_be_chosen():
    assert states_of("a\nb\na\nb\n", reading=Reading(header=1)) == ["b", "a", "b"]
    assert states_of("state\na\nb\n", reading=Reading(header=0)) == ["state", "a", "b"]
    codes = Reading(types={"code": ColumnType.TEXT})
    assert states_of("code\n1.1\n1.10\n1.1\n", reading=codes) == ["1.1", "1.10", "1.1"]


def test_a_workbook_offers_its_sheets(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        for name, skies in (("North", SKIES), ("South", SKIES[::-1])):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Daily log")
            for line, row in enumerate([HEADER, *zip(DAYS, skies, DEPTHS, strict=True)], 2):
                sheet.write_row(line, 1, row)
    loaded = load(Recipe(tmp_path / "a.xlsx"))
    assert (loaded.table.sheets, loaded.recipe.time) == (("North", "South"), "date")
    assert states_of(tmp_path / "a.xlsx") == SKIES
    assert states_of(tmp_path / "a.xlsx", reading=Reading(sheet="South")) == SKIES[::-1]


def test_a_stray_cell_in_the_far_corner_is_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["state", "a", "b"])
        sheet.write("XFD1048576", "x")
    with pytest.raises(MarkovError, match="XFD1048576"):
        load(Recipe(tmp_path / "a.xlsx"))


def test_parquet_keeps_names_nulls_and_dates(tmp_path):
    skies = [*SKIES[:5], None, *SKIES[6:]]
    table = pl.DataFrame({"when": DAYS, "1": pl.Series(skies, dtype=pl.Categorical)})
    table.reverse().write_parquet(tmp_path / "a.parquet")
    assert states_of(tmp_path / "a.parquet") == skies


def test_a_station_file_with_prose_units_and_flags():
    lines = [
        f"   {1990 + n // 12}{n % 12 + 1:4}{10 + n / 10:7.1f}{'*' if n == 7 else ' '}"
        f"{n / 10 - 1:7.1f}{'---' if n < 20 else n:>8}{'    Provisional' * (n > 32)}\n"
        for n in range(36)
    ]
    text = (
        "Northfield\nLocation: 5435E 2606N, Lat 52.245 Lon 0.102, 26 metres amsl\n"
        "Estimated data is marked with a * after the value.\n"
        "   yyyy  mm   tmax    tmin    rain\n              degC    degC      mm\n" + "".join(lines)
    )
    data = load(Recipe(text, derived=(Derived("temp", "(tmin+tmax)/2"),))).dataset
    np.testing.assert_allclose(data.values, 4.5 + np.arange(36) / 10)
    np.testing.assert_allclose(data.columns[data.x], 1990 + np.arange(36) / 12)
    assert (data.question, data.x_is_time, data.time_unit) == (Question.CURVE, True, "year")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "empty"),
        ("day,state\n\n,\n", "no rows of data"),
        ("state\nNA\nNA\n", "Every value is missing"),
        ('day,state\n1,"a\n2,b\n', "Line 2 has a quotation mark"),
        ("".join(f"k{n}\n" for n in range(100_000)), "no states that repeat"),
        ('[{"a": 1}]', "JSON"),
    ],
    ids=range(6),
)
def test_unusable_data_gets_a_message(text, message):
    with pytest.raises(MarkovError, match=message):
        load(Recipe(text))


@pytest.mark.parametrize("label", ["°C°C", "晴α", "→", "ß€", "😀"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_symbols_in_a_short_file_are_not_garbled(label, encoding, tmp_path):
    (tmp_path / "a.csv").write_text(f"state\n{label}\na\n{label}\n", encoding)
    assert states_of(tmp_path / "a.csv") == [label, "a", label]
