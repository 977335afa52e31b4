import csv
import io
from fractions import Fraction

import numpy as np
import pytest

from engine.presentation.blocks import Column, Step, Table, Text, Working
from engine.presentation.figures import Axis, Band, Bars, Figure, Line
from engine.presentation.numbers import formula_text, number_text
from engine.presentation.ordering import sorted_rows
from engine.presentation.plain import csv_chunks
from engine.presentation.scales import extent, figure_table, readout, thinned, ticks
from engine.presentation.web import blocks_html


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.128205, "0.1282"),
        (0.9999999, "0.9999999"),
        (1.5e-20, "1.5e-20"),
        (12345.6, "12,346"),
        (np.inf, "∞"),
    ],
)
def test_numbers_for_people(value, text):
    assert number_text(value) == text


@pytest.mark.parametrize(
    "value", [Fraction(1, 3), Fraction(1, 8), Fraction("1e-30"), Fraction(10**20)]
)
def test_formula_text_reads_back_exactly(value):
    assert Fraction(formula_text(value)) == value


def test_csv_keeps_text_as_text_and_numbers_in_full():
    table = Table(
        "", [Column("=x", ["=1+1", 'a,"b"', "-3"]), Column("p", np.array([1 / 3, np.nan, 2]))]
    )
    assert list(csv.reader(io.StringIO("".join(csv_chunks(table))))) == [
        ["'=x", "p"],
        ["'=1+1", repr(1 / 3)],
        ['a,"b"', ""],
        ["-3", "2.0"],
    ]


def test_html_never_carries_a_users_markup():
    evil = "<b>x</b>"
    blocks = [Text(evil), Table(evil, [Column(evil, [evil])]), Working(evil, [Step(evil, "x")])]
    html = blocks_html(blocks, str)
    assert (html.count(evil), html.count("&lt;b&gt;x")) == (0, 6)


def test_sorting_is_natural_with_blanks_last():
    column = Column("", ["s10", None, "S2", "s1"])
    assert sorted_rows(column, descending=False).tolist() == [3, 2, 0, 1]
    assert sorted_rows(column, descending=True).tolist() == [0, 2, 3, 1]
    assert sorted_rows(Column("", np.array([1, np.nan, np.inf])), True).tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("axis", "shown", "labels"),
    [
        (Axis(), (0, 1), ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        (Axis(whole=True), (0, 2), ["0", "1", "2"]),
        (Axis(), (1949, 2011), ["1960", "1980", "2000"]),
        (Axis(), (0, 2e9), ["0", "5e8", "1e9", "1.5e9", "2e9"]),
        (Axis(log=True), (-6.5, 0), ["1e-6", "1e-4", "0.01", "1"]),
        (Axis(categories=list(map(str, range(47)))), (-0.5, 46.5), ["0", "10", "20", "30", "40"]),
        (Axis(categories=list(map(str, range(700)))), (-0.5, 699.5), ["0", "200", "400", "600"]),
        (Axis(categories="abc"), (-0.5, 2.5), ["a", "b", "c"]),
    ],
)
def test_ticks_are_round(axis, shown, labels):
    assert [label for _, label in ticks(axis, shown, 5)] == labels


def test_thinning_keeps_every_spike():
    y = np.zeros(100_000)
    y[[123, 70_000]] = 9, -4
    x, kept = thinned(np.linspace(0, 200, len(y)), y, 200)
    assert len(x) <= 400
    assert (kept.min(), kept.max()) == (-4, 9)


def test_a_figure_gives_its_extent_read_out_and_data():
    marks = [Bars([0, 1], [3, 5], label="seen"), Band([0, 1], [1, 2], [4, 9]), Line([0], [np.inf])]
    figure = Figure("", Axis("state", categories=["a", "b"]), Axis("count"), marks)
    across, (low, high) = extent(figure)
    assert (across, low) == ((-0.5, 1.5), 0)
    assert 9 < high < 10
    assert readout(figure, (1.0, 4.9), (0.01, 0.01)) == "seen\nstate: b\ncount: 5"
    lines = "".join(csv_chunks(figure_table(figure))).splitlines()
    assert lines[:4] == [
        "series,state,count,count (upper)",
        "seen,a,3.0,",
        "seen,b,5.0,",
        "series 2,a,1.0,4.0",
    ]
