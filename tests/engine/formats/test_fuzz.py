"""Damaged files of every kind give a result or a MarkovError, and never anything else."""

import json
import random
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from engine.building import build
from engine.data.dataset import Question, ValueKind
from engine.data.loading import load
from engine.data.recipe import TESTS, ColumnType, Derived, Filter, Form, Reading, Recipe, Shape
from engine.data.setup import Choice, DataSetup
from engine.data.setup_file import open_setup, save_setup
from engine.errors import MarkovError
from engine.examples import NAMES, load_example
from engine.formats import COPIES, chain_file, holds_chain, read_model, read_text

CASES = Path(__file__).parents[2] / "cases" / "matrices"
PIECES = [
    *",;\t|\"' \n\n\r#%-+./:[]{}()>=&\\01e9αé晴²½٣\0\ufeff\x1f",
    *(
        "NA",
        "nan",
        "inf",
        "1e999",
        "1e308",
        "1e-320",
        "-1",
        "9" * 30,
        "9^9^9",
        "1/0",
        "Total",
        "...",
    ),
    *("from", "to", "rate", "id", "time", "rest", "2024-02-30", "13/13/13", "sep=;\n", " > ", "c("),
]
TABLES = [
    "id,time,state\n1,1,a\n1,2,b\n1,3,a\n2,1,b\n2,2,b\n2,4,a\n",
    "Log\ndate;x;y\n;m;kg\n13/01/2024;1,5;2\n14/01/2024;2,5;4\n15/01/2024;3;5\nTotal;7;11\n",
    "id,t1,t2,t3\n1,a,b,a\n2,b,b,\n3,a,a,b\n",
    "path,n\na > b > c,2\nb > c,1\n",
    "from,to,count\na,b,1\nb,a,2\n",
    "yyyy  mm  tmax\n1990   1   4.4\n1990   2   7.5*\n1990   3   ---\n1990   4   9.5\n",
    "id,years,state\n1,0,1\n1,1.3,2\n1,1.9,2\n1,4.4,3\n1,7,3\n",
    "13 14 8 10 16 26\n",
    ">gene\nACGTAC\nGT\n",
]
JSON_VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    10**30,
    1e308,
    float("nan"),
    "",
    "x",
    "\ud800",
    "1/0",
    [],
    [[]],
    {},
]
ROUNDS = 200


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 12, 10_000])
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", text[start:stop] * 2])
        text = text[:start] + piece + text[stop:]
    return text


def with_one_value_changed(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[key] = with_one_value_changed(value[key], rng)
        return value
    return rng.choice(JSON_VALUES)


def check_model(model):
    build(model)
    assert chain_file.loads(chain_file.dumps(model)).names == model.names


@pytest.mark.parametrize("seed", range(3))
def test_matrices_edge_lists_and_code(seed, tmp_path):
    rng, weather = random.Random(seed), load_example("weather")
    samples = [(path.suffix, path.read_text("utf-8")) for path in sorted(CASES.iterdir())]
    samples += [(".txt", COPIES[name](weather)) for name in ("NumPy", "R", "MATLAB")]
    samples += [(".csv", ",a,b\na,-λ,λ\nb,2,-2"), (".txt", r"\begin{matrix}0&1\\1&0\end{matrix}")]
    for _ in range(ROUNDS):
        suffix, text = rng.choice(samples)
        path = tmp_path / f"a{suffix}"
        path.write_bytes(damaged(text, rng).encode())
        assert holds_chain(path) in (True, False)
        try:
            model = read_model(path, rng.random() < 0.2).model
        except MarkovError:
            continue
        check_model(model)


def test_chain_files():
    rng = random.Random(0)
    texts = [chain_file.dumps(load_example(name)) for name in NAMES]
    texts = [text for text in texts if len(text) < 3_000]
    texts.append(
        chain_file.dumps(
            replace(type(load_example("weather"))(), arrays=build(load_example("weather")).chain)
        )
    )
    for _ in range(2 * ROUNDS):
        text = rng.choice(texts)
        changed = json.dumps(with_one_value_changed(json.loads(text), rng))
        try:
            model = chain_file.loads(changed if rng.random() < 0.8 else damaged(text, rng))
        except MarkovError:
            continue
        check_model(model)


def random_recipe(text, rng):
    def maybe(choices):
        return rng.choice(list(choices)) if rng.random() < 0.1 else None

    types = {name: rng.choice(list(ColumnType)) for name in ("time", "state", "x") if maybe([1])}
    return Recipe(
        text,
        reading=Reading(
            maybe(Form),
            separator=maybe([",", " ", "aligned", "none"]),
            header=maybe(range(4)),
            types=types,
        ),
        derived=(Derived("d", "[2]/[1]"),) if maybe([1]) else (),
        filters=(Filter(rng.choice("12"), rng.choice(TESTS), rng.choice(PIECES)),)
        if maybe([1])
        else (),
        shape=maybe(Shape),
        question=maybe(Question),
        kind=maybe(ValueKind),
        end=maybe([True]),
        **{role: maybe(["", "1", "2", "3"]) for role in ("column", "id", "time", "x", "count")},
    )


@pytest.mark.parametrize("seed", range(2))
def test_data_with_any_choices(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        try:
            data = load(random_recipe(damaged(rng.choice(TABLES), rng), rng)).dataset
        except MarkovError:
            continue
        assert data.present.any() and data.lengths.min() > 0
        assert not data.states or data.values.max() < len(data.states) == len(set(data.states))


def test_setup_files(tmp_path):
    rng, path = random.Random(0), tmp_path / "a.fit"
    for _ in range(ROUNDS // 3):
        save_setup(
            DataSetup(random_recipe(TABLES[0], rng), (Choice("a", {"b": 1}),), {"seed": 1}), path
        )
        path.write_text(json.dumps(with_one_value_changed(json.loads(path.read_bytes()), rng)))
        with suppress(MarkovError):
            assert load(open_setup(path).recipe).dataset.size


def test_workbooks_parquet_and_stray_bytes(tmp_path):
    rng = random.Random(0)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["state", "a", "b", "a"])
    pl.DataFrame({"state": ["a", "b", "a"]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_text(TABLES[0], "utf-16")
    for path in sorted(tmp_path.iterdir()):
        whole = path.read_bytes()
        for _ in range(ROUNDS // 6):
            at = rng.randrange(len(whole))
            path.write_bytes(
                whole[:at] + rng.randbytes(2) + whole[at + rng.choice([2, 3, 10**6]) :]
            )
            assert holds_chain(path) in (True, False)
            with suppress(MarkovError):
                assert load(Recipe(path)).dataset.size


@pytest.mark.parametrize(
    "text",
    [
        "[" * 50_000,
        '{"a":' * 50_000,
        "1," * 15_000 + "1\n" + "1,1\n" * 15_000,
        "# Transitions (DTMC)\n1999999 1\n0 99999999999999999999 1\n",
        "a" * 50_000 + ",1\n" + "1" * 50_000 + "x,2",
    ],
    ids=range(5),
)
def test_a_small_file_cannot_take_much_memory(text):
    tracemalloc.start()
    try:
        with pytest.raises(MarkovError):
            read_text(text)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
