import argparse
import json
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from engine.cli.data_source import add_data_arguments, chosen_setup
from engine.data import catalogue
from engine.data.catalogue import DATASETS
from engine.data.dataset import END, Categories, Question, ValueKind
from engine.data.loading import load
from engine.data.recipe import ColumnType, Derived, Filter, Reading, Recipe, Shape
from engine.data.setup import Choice, DataSetup
from engine.data.setup_file import open_setup, save_setup
from engine.errors import MarkovError
from engine.fitting.registry import NUMBERS, STATE_SEQUENCES

FITS = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text("utf-8"))


def paths(source, **choices):
    """Each sequence as a string, with _ for a missing value."""
    data = load(Recipe(source, **choices)).dataset
    labels = [*data.states, "_"]
    return [" ".join(labels[x] for x in data.values[a:b]) for a, b in pairwise(data.bounds)]


@pytest.mark.parametrize("name", ["alofi_rain", "seattle_weather", "preproglucacon", "holson"])
def test_bundled_sequences_give_the_published_counts(name):
    expected = FITS[f"{name}.csv"]
    pairs = Counter(
        pair for path in paths(DATASETS / f"{name}.csv") for pair in pairwise(path.split())
    )
    assert list(load(Recipe(DATASETS / f"{name}.csv")).dataset.states) == expected["states"]
    assert [[pairs[x, y] for y in expected["states"]] for x in expected["states"]] == expected[
        "counts"
    ]


@pytest.mark.parametrize(
    ("name", "question", "kind", "column"),
    [
        ("earthquakes", Question.SEQUENCE, ValueKind.COUNTS, "count"),
        ("galaxies82", Question.DISTRIBUTION, ValueKind.NUMBERS, "velocity"),
        ("pacific_sea_temperature", Question.CURVE, ValueKind.NUMBERS, "temp"),
        ("iris", Question.CURVE, ValueKind.NUMBERS, "Petal.Width"),
    ],
)
def test_the_question_is_proposed_from_the_columns(name, question, kind, column):
    data = load(Recipe(DATASETS / f"{name}.csv")).dataset
    assert (data.question, data.kind, data.label) == (question, kind, column)


def test_the_models_asked_for_steer_the_proposal():
    quakes = Recipe(DATASETS / "earthquakes.csv")
    assert load(quakes, STATE_SEQUENCES).dataset.kind is ValueKind.STATES
    assert load(quakes, NUMBERS).dataset.kind is ValueKind.NUMBERS
    waiting = load(Recipe(DATASETS / "faithful.csv", column="WAITING")).dataset
    assert (waiting.question, waiting.kind) == (Question.DISTRIBUTION, ValueKind.NUMBERS)


def test_counts_on_one_line_are_the_same_series():
    table = load(Recipe(DATASETS / "earthquakes.csv")).dataset
    line = load(Recipe(" ".join(f"{count:.0f}" for count in table.values) + " \n")).dataset
    assert (line.question, line.kind, line.fingerprint) == (
        table.question,
        table.kind,
        table.fingerprint,
    )


@pytest.mark.parametrize("example", catalogue.EXAMPLES, ids=lambda each: each.name)
def test_every_example_loads_whole_and_has_a_credit(example):
    assert load(example.setup.recipe).report.used.all()
    assert example.credit


@pytest.mark.parametrize("header", ["id,time,state\n", "who,week,mood\n", "name,wave,answer\n", ""])
@pytest.mark.parametrize("when", [str, lambda t: str(t / 4), lambda t: f"2024-{t + 1:02}-01"])
def test_long_rows_in_any_order(header, when):
    rng = np.random.default_rng(3)
    runs = rng.choice(["a", "b", "c"], (9, 12))
    rows = [f"p{x},{when(t)},{state}\n" for (x, t), state in np.ndenumerate(runs)]
    assert paths(header + "".join(rng.permutation(rows))) == [" ".join(run) for run in runs]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('state\na\na\nNA\nb\n""\nb\n', ["a a _ b _ b"]),
        ("day,state\n1,a\n2,b\n3,\n4,a\n7,b\n8,a\n9,a\n", ["a b _ a _ _ b a a"]),
        ("day,state\n1,a\n2,b\n2,b\n3,a\n,b\n5,a\n6,b\n", ["a b a _ a b"]),
        ("month,state\n2024-01-31,a\n2024-02-29,b\n2024-03-31,a\n2024-05-31,b\n", ["a b a _ b"]),
        ("id,state\n1,a\n2,b\n1.0,b\n2.0,a\n", ["a b", "b a"]),
        ("id,state\n1,a\n2,b\n1,b\n2,NA\n2,a\n3,NA\n", ["a b", "b _ a"]),
        ("id,state\nx,a\n,b\n,b\ny,b\n,a\n", ["a b b", "b a"]),
        ("id,t,state\n1,1,a\n1,2,b\n2,3,a\n2,4,a\n2,6,b\n", ["a b", "a a _ b"]),
        ("id,wave,state\n1,wave 10,b\n1,wave 9,a\n2,wave 1,a\n2,wave 2,a\n", ["a b", "a a"]),
        ("id,t1,t2,t3,t4\n1,a,b,a,b\n2,b,,a,\n3,,,,\n4,a,a\n", ["a b a b", "b _ a", "a a"]),
        ("name,2001,2002,2003\nx,a,b,b\ny,b,a,a\nz,a,a,b\n", ["a b b", "b a a", "a a b"]),
        ("id,1,2,3\n7,1,2,2\n8,2,1,1\n9,1,1,2\n", ["1 2 2", "2 1 1", "1 1 2"]),
        ("month,state\n1,a\n2,a\n3,b\n1,b\n2,a\n3,b\n", ["a a b b a b"]),
        ("year,month,state\n2024,Jan,b\n2023,Dec,a\n2024,Feb,a\n", ["a b a"]),
        ("period,state\n202311,a\n202312,b\n202401,a\n202403,a\n", ["a b a _ a"]),
        ("date,time,state\n2024-01-02,0:00,c\n2024-01-01,12:00,b\n2024-01-01,0:00,a\n", ["a b c"]),
        ("day,north,south,west\n1,a,b,b\n2,b,b,a\n3,a,a,a\n4,a,b,a\n", ["a b a a"]),
        ("".join(f"{k},{x}\n" for k in "pqr" for x in "abba"), ["a b b a"] * 3),
        ("path\nab-c-c\nc-ab\nab-ab-c\n", [f"{x} {END}" for x in ("ab c c", "c ab", "ab ab c")]),
        ("id,Nov-20,Dec-20,Jan-21\n1,a,b,c\n2,c,b,b\n3,b,a,a\n", ["a b c", "c b b", "b a a"]),
        ("id,baseline,m3,m6,m9\n1,a,b,b,a\n2,b,a,a,b\n", ["a b b a", "b a a b"]),
        ("sex,Mon,Tue,Wed\nf,a,b,b\nm,b,a,a\nf,a,a,b\n", ["a b b", "b a a", "a a b"]),
        ("s1,age1,s2,age2,s3,age3\na,30,b,31,b,32\nb,44,a,45,a,46\n", ["a b b", "b a a"]),
        ("run1,run2,run3\na,b,b\nb,b,a\nb,a,a\n", ["b a a"]),
        ("state,prev_state,n\nb,a,1\nc,b,1\n", ["a b", "b c"]),
        (",Var1,Var2,Freq\n1,a,a,1\n2,b,a,1\n3,a,b,1\n4,b,b,1\n", ["a a", "b a", "a b", "b b"]),
        ("date,weekday,sky\n2024-01-01,Mon,a\n2024-01-02,Tue,b\n2024-01-03,Wed,a\n", ["a b a"]),
        ("year,quarter,state\n2024,Q1,b\n2023,Q4,a\n2024,Q2,a\n2024,Q4,b\n", ["a b a _ b"]),
        ("year,week,state\n2023,52,a\n2024,1,b\n2024,2,a\n2024,4,b\n", ["a b a _ b"]),
        (
            "date,hour,state\n2024-01-01,22,a\n2024-01-01,23,b\n2024-01-02,0,a\n2024-01-02,2,b\n",
            ["a b a _ b"],
        ),
        ("date,state\n2024-01-31,a\n2024-02-29,b\n2024-03-29,a\n2024-05-31,b\n", ["a b a _ b"]),
        ("time,state\n23:58,a\n23:59,b\n00:00,b\n00:01,c\n", ["a b b c"]),
        ("week,state\n51,a\n52,b\n1,b\n2,c\n", ["a b b c"]),
        (
            "date,state\n" + "".join(f"2024-01-0{d},{'.abca'[d]}\n" for d in (1, 2, 3, 2, 3, 4)),
            ["a b c a"],
        ),
        ("sky,forecast,count,day\na,b,3,1\nb,a,2,2\na,b,5,3\n", ["a b a"]),
        ("t1,t10,t2,t3\na,c,a,b\nb,c,b,a\n", ["a a b c", "b b a c"]),
        ("a,b,a,b\nb,a\na,a,b\n", ["a b a b", "b a", "a a b"]),
        (
            "home > cart > buy\nhome\nhome -> home\n",
            [f"{x} {END}" for x in ("home cart buy", "home", "home home")],
        ),
    ],
)
def test_nothing_is_bridged(text, expected):
    assert paths(text) == expected


@pytest.mark.parametrize("owner", ["m{}", "{}"])
@pytest.mark.parametrize("order", ["shuffled", "by time", "by id"])
def test_an_id_and_a_time_are_found_under_any_names(owner, order):
    rng = np.random.default_rng(5)
    runs = rng.choice(["a", "b", "c"], (9, 6))
    cells = list(np.ndenumerate(runs))
    keys = {"shuffled": lambda _: rng.random(), "by time": lambda cell: cell[0][1], "by id": str}
    rows = [f"{owner.format(x)},{t},{state}\n" for (x, t), state in sorted(cells, key=keys[order])]
    assert paths("mouse,trial,choice\n" + "".join(rows)) == [" ".join(run) for run in runs]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("date,sky\n30-Dec,a\n31-Dec,b\n02-Jan,a\n", "“date” is not used"),
        ("sky\na\nb\n\nb\na\n", "Blank lines were passed over, first line 4"),
    ],
)
def test_a_gap_that_cannot_be_seen_is_remarked_on(text, remark):
    assert remark in " ".join(load(Recipe(text)).report.notes)


def test_padding_can_be_declared():
    text = "1,1,2,0,0\n1,2,2,2,1\n2,1,0,0,0\n"
    assert paths(text, reading=Reading(missing=("0",))) == ["1 1 2", "1 2 2 2 1", "2 1"]


def test_the_end_state_is_offered_and_can_be_switched():
    text = "user,page\n1,a\n1,b\n2,a\n"
    assert load(Recipe(text)).can_end
    assert paths(text, end=True) == [f"a b {END}", f"a {END}"]
    assert paths("path\na > b\nb > b\n", end=False) == ["a b", "b b"]
    assert not load(Recipe("a b a b")).can_end


def test_pairs_and_paths_carry_their_counts():
    text = "from,to,count\na,b,3\nb,a,2\nb,c,0\n"
    assert paths(text) == ["a b", "b a"]
    assert load(Recipe(text)).dataset.weights.tolist() == [3, 2]
    assert load(Recipe("path,users\na > b,4\nb,1\n")).dataset.weights.tolist() == [4, 1]
    with pytest.raises(MarkovError, match="Chain tab"):
        load(Recipe("from,to,probability\na,b,0.5\na,a,0.5\nb,a,1\n"))


def test_the_report_accounts_for_every_row():
    text = "Log\nid,day,state\n1,1,a\n1,2,?\n1,3,b\n1,soon,b\n,4,a\n1,4,b\n1,5,a\n1,6,a\n1,7,a\n"
    report = load(Recipe(text, filters=(Filter("day", "≠", "7"),))).report
    assert report.summary.startswith("5 of 9 rows used")
    assert {each.reason: each.lines.tolist() for each in report.left_out} == {
        "the filter day ≠ 7": [11],
        "no readable time in “day”": [6],
        "no id in “id”": [7],
        "no value in “state”": [4],
        "titles, notes or units above the data": [1],
    }


def test_a_filter_breaks_a_sequence_unless_it_picks_a_series():
    mixed = "city,state\n" + "Ely,a\nWick,c\nEly,b\nWick,c\n" * 2
    assert paths(mixed, column="state", filters=(Filter("city", "=", "ELY"),)) == ["a b a b"]
    assert paths("state\na\nc\nb\nb\n", filters=(Filter("state", "≠", "c"),)) == ["a _ b b"]
    seattle = DATASETS / "seattle_weather.csv"
    assert load(Recipe(seattle, filters=(Filter("date", "=", "2012"),))).dataset.size == 366
    assert load(Recipe(seattle, filters=(Filter("date", "<", "1 Feb 2012"),))).dataset.size == 31
    with pytest.raises(MarkovError, match="No row passes"):
        load(Recipe(seattle, filters=(Filter("wind", ">", "99"),)))


VISITS = (
    "PTNUM,age,years,state\n7,52.5,0,1\n7,53.6,1.1,2\n7,53.6,1.1,2\n7,55.2,2.7,\n7,58,5.5,4\n"
    "9,30,0,1\n9,30.4,0.4,1\n9,33.7,3.7,3\n9,34.4,4.4,3\n9,36.4,6.4,3\n9,36.6,6.6,3\n9,38.3,8.3,4\n9,39.2,9.2,4\n9,42,12,4\n"
)


def test_uneven_times_lead_to_timed_records():
    data = load(Recipe(VISITS)).dataset
    assert (data.question, data.time_unit, data.starts.tolist()) == (Question.TIMED, "year", [0, 3])
    assert data.times[:5].tolist() == [0, 1.1, 5.5, 0, 0.4]
    steps = load(Recipe(VISITS), STATE_SEQUENCES)
    assert steps.dataset.question is Question.SEQUENCE
    assert "continuous time" in steps.report.notes[-1]


def test_clicks_keep_only_their_order():
    text = "user,time,page\n" + "".join(
        f"u,2024-01-01 10:{m:02}:00,{p}\n" for m, p in zip((9, 1, 2, 30, 5), "dabec", strict=True)
    )
    assert paths(text) == ["a b c d e"]


def test_derived_columns_use_names_with_dots_and_spaces():
    text = "Sepal.Length,dry mass,kind\n1,2,a\n3,0,b\n5,10,a\n"
    ratio = Derived("ratio", "Sepal.Length / dry mass")
    data = load(Recipe(text, derived=(ratio,), x="Sepal.Length")).dataset
    assert (data.label, data.values.tolist(), data.columns["dry mass"].tolist()) == (
        "ratio",
        [0.5, 0.5],
        [2, 10],
    )
    assert isinstance(data.columns["kind"], Categories)
    with pytest.raises(MarkovError, match="no column “mass”"):
        load(Recipe(text, derived=(Derived("y", "2*mass"),)))


def test_dates_are_decimal_years_in_a_curve():
    data = load(Recipe(DATASETS / "seattle_weather.csv", column="wind")).dataset
    np.testing.assert_allclose(data.columns["date"][[0, 183, 366]], [2012, 2012.5, 2013])


def test_a_setup_reopens_after_its_folder_moves(tmp_path):
    (tmp_path / "old").mkdir()
    data = Path(shutil.copy(DATASETS / "holson.csv", tmp_path / "old"))
    choices = {
        "reading": Reading(
            header=1, missing=("0",), types={"id": ColumnType.TEXT}, day_first=False
        ),
        "derived": (Derived("d", "time1 + 1"),),
        "filters": (Filter("d", "≥", "2"),),
        "shape": Shape.WIDE,
        "wide": ("time2", "time9"),
        "count": "",
        "end": False,
    }
    rest = (Choice("markov:2", {"pseudo": 0.5, "on": True, "k": None}, 3.0),), {"seed": 7}
    save_setup(DataSetup(Recipe(data, **choices), *rest), tmp_path / "old" / "a.fit")
    new = (tmp_path / "old").rename(tmp_path / "new").resolve()
    assert open_setup(new / "a.fit") == DataSetup(Recipe(new / "holson.csv", **choices), *rest)
    (new / "holson.csv").unlink()
    with pytest.raises(MarkovError, match=r"holson\.csv, is not there"):
        open_setup(new / "a.fit")


@pytest.mark.parametrize("source", ["a b a\n", DATASETS / "iris.csv"])
def test_a_setup_keeps_pasted_and_bundled_data(source, tmp_path):
    save_setup(DataSetup(Recipe(source)), tmp_path / "a.fit")
    assert open_setup(tmp_path / "a.fit") == DataSetup(Recipe(source))


def test_flags_make_a_recipe(tmp_path):
    (tmp_path / "a.txt").write_text(
        "when!x!k\n02/01/2024!3,5!a\n01/02/2024!1,5!a\n03/03/2024!9!b\n"
    )
    parser = argparse.ArgumentParser()
    add_data_arguments(parser)
    flags = "--separator ! --month-first --derive y=2x --filter k!=b --column y --x when"
    setup = chosen_setup(parser.parse_args([str(tmp_path / "a.txt"), *flags.split()]))
    assert load(setup.recipe).dataset.values.tolist() == [3, 7]
