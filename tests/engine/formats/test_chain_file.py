import json
import subprocess
import sys
from dataclasses import fields, replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import diags_array

from engine import files
from engine.building import build
from engine.chain import Chain, Kind
from engine.errors import MarkovError
from engine.examples import NAMES, load_example
from engine.formats import chain_file, read_model, write_model
from engine.model import Layout, Model, Parameter, Reward, Setup, Source, State

FULL = Model(
    states=(State(7, "<b>x</b>"), State(2, 'a,"b"'), State(3, "晴")),
    edges={(7, 2): "1-α", (7, 7): "rest", (2, 3): "25%", (3, 3): "1/(", (2, 7): " 0,1"},
    parameters=(Parameter("α", Fraction(1, 3), Fraction(-1), Fraction(5, 2)),),
    rewards=(Reward("cost", {7: "10α"}, {(2, 3): "-2"}, "6%"),),
    layout=Layout({7: (0.1, -2.5), 3: (1 / 3, 1e6)}, {(7, 2): -12.25}),
    setup=Setup(
        {2: Fraction(1, 3), 3: Fraction(2)}, True, frozenset({3}), frozenset({7}), 9, 0, 4, "half"
    ),
    title="Title",
    description="Two\nlines",
    source=Source("rain.csv", "abc", "markov:1"),
)
RULE = Model(
    Kind.RULE, rule="X + Poisson(a)", setup=Setup({5: Fraction(1)}, targets=frozenset({0}))
)


def test_the_sample_uses_every_field():
    for record in (FULL, FULL.setup, FULL.layout):
        usual = type(record)()
        same = {f.name for f in fields(record) if getattr(record, f.name) == getattr(usual, f.name)}
        assert same <= {"kind", "rule", "arrays"}


@pytest.mark.parametrize(
    "model", [FULL, RULE, Model(), replace(FULL, kind=Kind.RATES, edges={(7, 2): "3"})]
)
def test_a_model_or_draft_reopens_as_it_was(model, tmp_path):
    write_model(model, tmp_path / "a.chain")
    assert read_model(tmp_path / "a.chain").model == model


@pytest.mark.parametrize("name", NAMES)
def test_every_example_survives(name):
    model = load_example(name)
    assert chain_file.loads(chain_file.dumps(model)) == model


def test_two_states_of_one_name_stay_apart():
    model = Model(states=(State(0, "a"), State(1, "a")), edges={(0, 1): "1", (1, 1): "1"})
    assert chain_file.loads(chain_file.dumps(model)) == model


def test_mentions_of_a_deleted_state_do_not_spoil_the_file():
    model = replace(FULL, setup=Setup({99: Fraction(1)}, targets=frozenset({3, 99})))
    assert chain_file.loads(chain_file.dumps(model)).setup == Setup(targets=frozenset({3}))


def test_a_large_chain_keeps_every_bit():
    up = np.random.default_rng(1).random(2_999)
    matrix = diags_array([np.append(1 - up, 1), up], offsets=[0, 1])
    chain = Chain.from_matrix(matrix, [f"s{index}" for index in range(3_000)])
    model = Model(arrays=chain, setup=Setup(targets=frozenset({2_999})))
    again = chain_file.loads(chain_file.dumps(model))
    assert (again.arrays.sparse != chain.sparse).nnz == 0
    assert (again.names, again.setup) == (model.names, model.setup)


def test_a_file_written_by_hand_needs_only_states_and_edges():
    text = """{"format": "markovlab-chain", "version": 1, "states": [{"name": "a"}, {"name": "b"}],
    "edges": [{"from": "a", "to": "b", "value": 1}, {"from": "b", "to": "a", "value": 0.5},
              {"from": "b", "to": "b", "value": "rest"}]}"""
    assert build(chain_file.loads(text)).chain.matrix.tolist() == [[0, 1], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer Markov Lab, in version 2"),
        ({"format": "other"}, "not a Markov Lab chain"),
        ({"kind": "jumps"}, "kind should be one of steps, rates, rule"),
        ({"edges": [{"from": "晴", "to": "sun", "value": "1"}]}, r'edges\[0\].to .* not "sun"'),
        ({"states": [{"position": [0, 0]}]}, r"states\[0\].name is missing"),
        ({"parameters": [{"name": "α", "value": "9^9^9"}]}, r"parameters\[0\].value"),
        ({"setup": {"runs": 0}}, "setup.runs should be a whole number from 1"),
    ],
)
def test_a_fault_is_named_with_its_file_and_place(change, message, tmp_path):
    path = tmp_path / "mine.chain"
    path.write_text(json.dumps(json.loads(chain_file.dumps(FULL)) | change))
    with pytest.raises(MarkovError, match=f"mine.chain: .*{message}"):
        read_model(path)


def test_a_file_cut_short_names_the_line():
    with pytest.raises(MarkovError, match="damaged at line 4"):
        chain_file.loads("\n".join(chain_file.dumps(FULL).split("\n")[:4]))


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "a.chain"
    write_model(FULL, path)

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", disk_full)
    with pytest.raises(MarkovError, match="No space left"):
        write_model(RULE, path)
    assert read_model(path).model == FULL
    assert list(tmp_path.iterdir()) == [path]


def test_a_small_chain_opens_without_the_heavy_libraries():
    code = (
        "import sys, engine; engine.load_chain('tests/cases/matrices/r_write_csv.csv');"
        "print(*{'polars', 'scipy', 'numba'} & set(sys.modules))"
    )
    root = files.RESOURCES.parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b""
