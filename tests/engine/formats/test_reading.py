from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from engine.building import build, to_chain
from engine.chain import Kind
from engine.data.catalogue import DATASETS
from engine.errors import LimitError, MarkovError
from engine.formats import holds_chain, load_chain, read_model, read_text

CASES = Path(__file__).parents[2] / "cases" / "matrices"
NAMES = ["rain", "drizzle", "grey"]
WEATHER = [[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]]
SPECIAL = ("mobility_rounded.csv", "credit_counts.csv", "transposed.csv", "short_row.csv")
UNNAMED = ("r_write_csv_unnamed.csv", "bare.txt", "prism.tra")
BODY = "rain,0.2,0.6,0.2\ndrizzle,0.3,0,0.7\ngrey,0,0.5,0.5\n"
PLAIN = ",rain,drizzle,grey\n" + BODY
EDGES = (
    "rain,rain,.2\nrain,drizzle,.6\nrain,grey,.2\ndrizzle,rain,.3\ndrizzle,grey,.7\ngrey,drizzle,.5\n"
    "grey,grey,.5\n"
)


def matrix_of(text):
    return to_chain(read_text(text).model).dense().tolist()


@pytest.mark.parametrize("name", sorted({p.name for p in CASES.iterdir()} - set(SPECIAL)))
def test_other_tools_files_give_the_weather_chain(name):
    chain = load_chain(CASES / name)
    assert chain.matrix.tolist() == WEATHER
    assert name in UNNAMED or list(chain.states) == NAMES
    assert holds_chain(CASES / name)


def test_rounded_rows_are_rescaled_and_reported():
    chain = load_chain(CASES / "mobility_rounded.csv")
    assert [row[0] for row in chain.exact] == [
        Fraction(38, 100),
        Fraction(25, 101),
        Fraction(21, 99),
        Fraction(16, 100),
    ]
    assert "“2nd” and “3rd” summed to 1.01 and 0.99" in chain.notes[0]


def test_a_row_with_no_counts_is_absorbing():
    chain = load_chain(CASES / "credit_counts.csv")
    assert (chain.exact[0][0], chain.exact[7]) == (Fraction(208, 232), {7: 1})
    assert "State “D” has no counts, so it is absorbing." in chain.notes


def test_a_transposed_matrix_is_noticed_and_turned_only_when_asked():
    assert read_model(CASES / "transposed.csv").looks_transposed
    with pytest.raises(MarkovError, match="columns sum to 1"):
        load_chain(CASES / "transposed.csv")
    assert load_chain(CASES / "transposed.csv", transpose=True).matrix.tolist() == WEATHER


def test_a_short_row_opens_as_a_draft():
    model = read_model(CASES / "short_row.csv").model
    assert [problem.message(model) for problem in build(model).problems] == [
        "Row “drizzle” sums to 0.7, not 1."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Weather\nYear,2024\n\n" + PLAIN + "\nSource: a diary kept for a year\n",
        ",,to,,\n,,rain,drizzle,grey\nfrom,rain,.2,.6,.2\n,drizzle,.3,0,.7\n,grey,0,.5,.5",
        ",rain,drizzle,grey,Total\n" + BODY.replace("\n", ",1\n"),
        ",rain,drizzle,grey,remark\n" + BODY.replace("\n", ",checked\n"),
        ",rain,drizzle,grey,All\nrain,2,6,2,10\ndrizzle,6,0,14,20\ngrey,0,3,3,6\nAll,8,9,19,36",
        'x,rain,drizzle,grey\nrain,200,600,200\ndrizzle,"3,000",0,"7,000"\ngrey,0,55,55',
        "x;rain;drizzle;grey\nrain;200;600;200\ndrizzle;3.000;0;7.000\ngrey;0;55;55",
        ",GREY, Rain ,drizzle\nrain,20,20,60\ndrizzle,70,30,0\ngrey,50,0,50",
        ",to grey,to rain,to drizzle\nfrom rain,.2,.2,.6\nfrom drizzle,.7,.3,0\nfrom grey,.5,0,.5",
        "\train\tdrizzle\tgrey\r\nrain\t1/5\t3/5\t1/5\r\ndrizzle\t0,3\t–\t70 %\r\ngrey\t\t½\t5E-1",
        "| |rain|drizzle|grey|\n|--|--|--|--|\n|rain|.2|.6|.2|\n|drizzle|.3|0|.7|\n|grey|0|.5|.5|",
        "         rain  drizzle  grey\nrain      0.2      0.6   0.2\ndrizzle   0.3      0.0   0.7\n"
        "grey      0.0      0.5   0.5",
        BODY,
        EDGES,
        EDGES.replace(",", " "),
        "From,To,Probability\n" + EDGES.replace("rain,grey", "rain,GREY") + "Total,,3",
        "weight,target,source\n" + "\n".join(",".join(x.split(",")[::-1]) for x in EDGES.split()),
        "from,to,n\nrain,rain,1\nrain,drizzle,2\nrain,drizzle,1\nrain,grey,1\ndrizzle,rain,3\n"
        "drizzle,grey,7\ngrey,drizzle,4\ngrey,grey,4",
    ],
)
def test_a_labelled_table_as_people_save_it(text):
    assert list(read_text(text).model.names) == NAMES
    assert matrix_of(text) == WEATHER


@pytest.mark.parametrize(
    "text",
    [
        "P = np.array([[0.2, 0.6, 0.2],  # rain\n [0.3, 0, 0.7],\n [0, 1/2, 1/2]])",
        "[[0.2 0.6\n  0.2]\n [0.3 0.  0.7]\n [0.  0.5 0.5]]",
        "array([[0.2, 0.3, 0], [0.6, 0, 0.5], [0.2, 0.7, 0.5]]).T",
        "P = [.2 .6 .2; .3 0 ...\n .7; 0 .5 .5]; % weather",
        "[.2, .6, .2\n.3, 0, .7\n0, .5, .5]",
        "P =\n\n    0.2000    0.6000    0.2000\n    0.3000         0    0.7000\n"
        "         0    0.5000    0.5000\n",
        "matrix(c(.2, .3, 0, .6, 0, .5, .2, .7, .5), 3)",
        "P <- rbind(c(.2, .6, .2), c(.3, 0, .7), c(0, .5, .5))",
        "     [,1] [,2] [,3]\n[1,]  0.2  0.6  0.2\n[2,]  0.3  0.0  0.7\n[3,]  0.0  0.5  0.5",
        r"\begin{pmatrix} .2 & .6 & .2 \\ \frac{3}{10} & 0 & .7 \\ 0 & \frac12 & .5 \end{pmatrix}",
        "{{1/5, 3/5, 1/5}, {3/10, 0, 7/10}, {0, 1/2, 1/2}}",
        "0,1,2\n.2,.6,.2\n.3,0,.7\n0,.5,.5",
        ",X1,X2,X3\n1,.2,.6,.2\n2,.3,0,.7\n3,0,.5,.5",
        "state,3,1,2\n1,.2,.2,.6\n2,.7,.3,0\n3,.5,0,.5",
        "0,2 0,6 0,2\n0,3 0 0,7\n0 0,5 0,5",
        "3 3 .5\n1 1 .2\n1 2 .6\n1 3 .2\n2 1 .3\n2 3 .7\n3 2 .5",
    ],
)
def test_code_and_numbered_states(text):
    assert matrix_of(text) == WEATHER


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 1\n1 0", [[0, 1], [1, 0]]),
        ("0,1,0\n1,0,0\n0,0,1", [[0, 1, 0], [1, 0, 0], [0, 0, 1]]),
        ("0 1 0\n0 0 1\n1 0 0", [[0, 1, 0], [0, 0, 1], [1, 0, 0]]),
        (",.3,.7\n.3,,.7\n.7,.3,", [[0, 0.3, 0.7], [0.3, 0, 0.7], [0.7, 0.3, 0]]),
        ("s,a,1\na,end,1", [[0, 1, 0], [0, 0, 1], [0, 0, 1]]),
        ("from,to,n\na,a,1\na,b,3\nb,c,2\nc,a,9", [[0.25, 0.75, 0], [0, 0, 1], [1, 0, 0]]),
        ("a,b,1\nb,a,1", [[0, 1], [1, 0]]),
        ("0 1 .5\n0 0 .5\n1 0 1", [[0.5, 0.5], [1, 0]]),
        (",a,won,lost\na,.5,.25,.25", [[0.5, 0.25, 0.25], [0, 1, 0], [0, 0, 1]]),
        (",a,end\nstart,1,0\na,.5,.5", [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 1]]),
        (",a,b\na,.5,.5\nb,NaN,NaN", [[0.5, 0.5], [0, 1]]),
        (",a,b\na,.5,.5\nb,,", [[0.5, 0.5], [0, 1]]),
        (",part,total\npart,.5,.5\ntotal,.5,.5", [[0.5, 0.5], [0.5, 0.5]]),
        ("from,to\na,b\na,b\na,a\na,b", [[0.25, 0.75], [0, 1]]),
        (",AA,Aa,aa\naa,0,0,1\nAa,.25,.5,.25\nAA,1,0,0", [[1, 0, 0], [0.25, 0.5, 0.25], [0, 0, 1]]),
    ],
)
def test_small_tables_that_could_be_mistaken(text, expected):
    assert matrix_of(text) == expected


@pytest.mark.parametrize(
    ("row", "rescaled"),
    [
        (".33 .33 .33", True),
        (".330 .330 .330", False),
        (".3 .3 .3", False),
        (".9 .08 0", False),
        ("33% 33% 33%", True),
        ("1/3 1/3 33/100", False),
        ("0.987654 0.0123456 0", True),
    ],
)
def test_only_an_error_that_rounding_explains_is_rescaled(row, rescaled):
    opened = read_text(f"{row}\n0 .5 .5\n.5 0 .5")
    assert (build(opened.model).chain is not None) == rescaled == bool(opened.notes)


@pytest.mark.parametrize(
    "text",
    [
        ",up,down\nup,-0.5,0.5\ndown,2,-2",
        "[[-1/2, 1/2], [2, -2]]",
        "from,to,rate\nup,down,0.5\ndown,up,2",
        "# Transitions (CTMC)\n2 2\n0 1 0.5\n1 0 2 repair",
        ",up,down\nup,-λ,λ\ndown,2,−2",
    ],
)
def test_rates(text):
    assert read_text(text).model.kind is Kind.RATES
    assert matrix_of(text) == [[-0.5, 0.5], [2, -2]]


def test_transposed_rates_are_never_solved_as_they_are():
    opened = read_text("-1 2\n1 -2")
    assert opened.looks_transposed and build(opened.model).chain is None
    assert to_chain(read_text("-1 2\n1 -2", True).model).matrix.tolist() == [[-1, 1], [2, -2]]


def test_formulas_become_parameters():
    opened = read_text(",a,b\na,1-α,α\nb,rest,α²")
    assert to_chain(opened.model).matrix.tolist() == [[0.5, 0.5], [0.75, 0.25]]
    assert "α = 0.5" in opened.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (PLAIN.replace("0.7", "0.7x"), "from “drizzle” to “grey” is “0.7x”"),
        (PLAIN.replace("0.7", "NA"), "from “drizzle” to “grey” is “NA”"),
        (PLAIN.replace("0.7", "-0.7"), "cannot be negative"),
        (PLAIN.replace("\ndrizzle", "\ndrizle"), "Row “drizle” has no column"),
        (PLAIN + "grey,0,1,0", "Two rows are labelled “grey”"),
        (".5 .5 0\n.5 .5\n0 0 1", "Line 2 has fewer entries"),
        (".5 .5 0\n.5 .5 0", "2 rows and 3 columns"),
        ("0 0\n0 0", "Every entry is 0"),
        ("-1 1\n2 -3", "sums to -1, not 0"),
        ("[[.5, .5], [1]]", "Row 2 has 1"),
        ("[[.5, ..., .5], [.5, ..., .5]]", "left entries out"),
        ("from,to,p\na,b,1\nb,a,", "Line 3 has no number"),
        ("# Transitions (DTMC)\n2 3\n0 1 1\n1 0 1", "promises 3"),
        ("# Transitions (DTMC)\n2 2\n0 1 1\n1 2 1", "Line 4: “2” is not a state"),
        ("# Transitions (MDP)\n2 2 2\n0 0 1 1\n1 0 0 1", "decision process"),
        ("id,time,state\n1,1,2\n1,2,1\n2,1,1\n2,2,2\n2,3,2", "Data tab"),
    ],
)
def test_bad_input_is_named(text, message):
    with pytest.raises(MarkovError, match=message):
        read_text(text)


@pytest.mark.parametrize("header", ["2000001 1", "10 20000001"])
def test_a_chain_past_the_limits_is_refused_from_its_header(header, tmp_path):
    (tmp_path / "big.tra").write_text(f"{header}\n0 0 1\n")
    with pytest.raises(LimitError, match="limit"):
        read_model(tmp_path / "big.tra")


def test_a_matrix_past_the_limit_is_refused_from_a_count_of_its_entries(tmp_path):
    (tmp_path / "big.csv").write_text(("1," * 4_499 + "1\n") * 4_500)
    with pytest.raises(LimitError, match="transitions or more"):
        read_model(tmp_path / "big.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(encoding, tmp_path):
    (tmp_path / "a.csv").write_bytes(";été;hiver\rété;0,5;0,5\rhiver;1;0".encode(encoding))
    assert load_chain(tmp_path / "a.csv").states == ("été", "hiver")
    assert holds_chain(tmp_path / "a.csv")


def test_a_workbook_with_a_cover_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Weather")
        sheet = book.add_worksheet("Matrix")
        sheet.write_row(2, 2, ["a", "b"])
        sheet.write_row(3, 1, ["a", 1 - 1e-12, 1e-12])
        sheet.write_row(4, 1, ["b", 1 / 3, 2 / 3])
    expected = [[1 - 1e-12, 1e-12], [1 / 3, 2 / 3]]
    np.testing.assert_allclose(load_chain(tmp_path / "a.xlsx").matrix, expected, rtol=1e-14)
    assert holds_chain(tmp_path / "a.xlsx")


def test_a_large_rounded_matrix_stays_in_arrays(tmp_path):
    matrix = np.random.default_rng(2).dirichlet(np.ones(200), 200).round(6)
    np.savetxt(tmp_path / "a.txt", matrix, "%.6f")
    opened = read_model(tmp_path / "a.txt")
    np.testing.assert_allclose(opened.model.arrays.dense(), matrix / matrix.sum(axis=1)[:, None])
    assert "rescaled" in opened.notes[0] and holds_chain(tmp_path / "a.txt")


@pytest.mark.parametrize("path", sorted(DATASETS.glob("*.csv")), ids=lambda path: path.name)
def test_data_is_not_taken_for_a_chain(path):
    assert not holds_chain(path)
