"""What stands around a table's numbers is never taken for a state, and never turns it silently."""

import pytest
import xlsxwriter

from engine.building import to_chain
from engine.errors import MarkovError
from engine.formats import holds_chain, load_chain, read_text

NAMES = ("rain", "drizzle", "grey")
WEATHER = [[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]]
COUNTS = [[2, 6, 2], [6, 0, 14], [0, 4, 4]]
TURNED = list(zip(*COUNTS, strict=True))
MOVES = [(NAMES[x], NAMES[y], count) for x, row in enumerate(COUNTS) for y, count in enumerate(row)]


def matrix(rows, more="", extra=None, header=",rain,drizzle,grey", names=NAMES):
    extras = [[each] for each in extra] if extra else [[]] * 3
    lines = [[name, *row, *end] for name, row, end in zip(names, rows, extras, strict=True)]
    return header + more + "\n" + "".join(",".join(map(str, line)) + "\n" for line in lines)


def edges(header, line):
    return (
        header + "\n" + "".join(line.format(*move, n=n) + "\n" for n, move in enumerate(MOVES, 1))
    )


TABLES = {
    "a sum under any name": matrix(COUNTS, ",row_sum", [10, 20, 8]),
    "a sum with no telling name": matrix(COUNTS, ",days", [10, 20, 8]),
    "both margins": matrix(COUNTS, ",All days", [10, 20, 8]) + "All days,8,10,20,38\n",
    "a check": matrix(WEATHER, ",check", [1, 1, 1]),
    "sample sizes": matrix(WEATHER, ",Observations", [120, 200, 150]),
    "a stationary row": matrix(WEATHER) + "\nStationary,0.128,0.342,0.530\n",
    "missing values": matrix(COUNTS, ",<NA>", [0, 0, 1]),
    "NA for unseen pairs": matrix(COUNTS).replace(",0", ",NA"),
    "NaN in complete rows": matrix([[x or "NaN" for x in row] for row in WEATHER]),
    "errors in brackets": matrix([[f"{x} (0.01)" for x in row] for row in WEATHER]),
    "a footnote mark": matrix(WEATHER).replace("0.6", "0.6*") + "* estimated\n",
    "bold labels": matrix(WEATHER, names=[f"**{x}**" for x in NAMES]).replace(",", "|"),
    "from across the top": matrix(
        TURNED, header=",from rain,from drizzle,from grey", names=[f"to {x}" for x in NAMES]
    ),
    "from over the header": ",,From,,\n,,rain,drizzle,grey\nTo,rain,2,6,0\n,drizzle,6,0,4\n"
    ",grey,2,14,4\n",
    "a source above": "Source: diary\n" + matrix(COUNTS, header="today,rain,drizzle,grey"),
    "labels last": "rain,drizzle,grey,today\n2,6,2,rain\n6,0,14,drizzle\n0,4,4,grey\n",
    "NumPy's header": "# rain drizzle grey\n.2 .6 .2\n.3 0 .7\n0 .5 .5\n",
    "previous state second": edges("state,prev_state,n", "{1},{0},{2}"),
    "current before previous": edges("current,previous,n", "{1},{0},{2}"),
    "amount first": edges("days,from,to", "{2},{0},{1}"),
    "a series with no name": edges("a,b,0", "{0},{1},{2}"),
    "R's row numbers": edges('"from" "to" "p"', '"{n}" "{0}" "{1}" {2}'),
    "R's printed frame": edges("     from       to  Freq", "{n} {0:>7} {1:>8} {2:>5}"),
    "subtotals and the last value": edges("from,to,n", "{0},{1},{2}") + "rain,Total,10\ngrey,NA,1",
    "each source once": "from,to,p\nrain,rain,.2\n,drizzle,.6\n,grey,.2\ndrizzle,rain,.3\n"
    ",grey,.7\ngrey,drizzle,.5\n,grey,.5\n",
}


@pytest.mark.parametrize("kind", TABLES)
def test_it_is_the_weather_chain(kind):
    chain = to_chain(read_text(TABLES[kind]).model)
    assert (tuple(chain.states), chain.dense().tolist()) == (NAMES, WEATHER)


@pytest.mark.parametrize(
    "text",
    [
        "The transition matrix for the weather\n.2 .6 .2\n.3 0 .7\n0 .5 .5\n",
        matrix(WEATHER, header=",A.,A,A..1", names=["A+", "A", "A-"]),
        ",grey,rain,drizzle\nRain (wet),.2,.2,.6\nDrizzle (damp),.7,.3,0\nGrey (dry),.5,0,.5\n",
        "matrix(c(.2, .6, .2, .3, 0, .7, 0, .5, .5), 3, 3, TRUE)",
        "t(matrix(c(.2, .6, .2, .3, 0, .7, 0, .5, .5), 3))",
        "structure(c(.2, .3, 0, .6, 0, .5, .2, .7, .5), dim = c(3L, 3L))",
        "np.matrix('.2 .6 .2; .3 0 .7; 0 .5 .5')",
        "np.array([.2, .6, .2, .3, 0, .7, 0, .5, .5]).reshape(3, 3)",
    ],
)
def test_it_has_the_weather_numbers(text):
    assert to_chain(read_text(text).model).dense().tolist() == WEATHER


@pytest.mark.parametrize("name", ["dead", "all clear", "check"])
def test_a_column_with_no_row_may_be_a_state(name):
    assert read_text(matrix(COUNTS, f",{name}", [1, 3, 2])).model.names == (*NAMES, name)


def test_a_log_of_moves_is_counted_whatever_its_ids_and_years():
    rows = [
        f"{n},{x},{y},{2000 + n}\n" for n, (x, y, count) in enumerate(MOVES) for _ in range(count)
    ]
    opened = read_text("firm,from,to,year\n" + "".join(rows))
    assert to_chain(opened.model).dense().tolist() == WEATHER
    assert "counted as one" in opened.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (matrix(WEATHER, header=",rain,drizzle,overcast"), "Row “grey” has no column"),
        (matrix(WEATHER).replace("0.6", "03-May"), "is the date “03-May”"),
    ],
)
def test_a_slip_is_named(text, message):
    with pytest.raises(MarkovError, match=message):
        read_text(text)


def test_a_matrix_is_found_beside_a_larger_sheet_of_raw_data(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Raw").write_column(0, 0, NAMES * 40)
        sheet = book.add_worksheet("Counts")
        for line, row in enumerate(matrix(COUNTS).splitlines()):
            sheet.write_row(line, 0, row.split(","))
    chain = load_chain(tmp_path / "a.xlsx")
    assert chain.dense().tolist() == WEATHER and "“Counts”" in chain.notes[0]


@pytest.mark.parametrize("text", ["0110100010111010\n", '[1] "a" "b" "a"\n[4] "b" "b"\n'])
def test_a_run_of_values_is_no_chain(text, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    assert not holds_chain(tmp_path / "a.txt")
