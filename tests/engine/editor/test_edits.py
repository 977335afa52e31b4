import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.building import build, to_chain
from engine.chain import Kind
from engine.edits.cells import paste_block, set_cells, split_block
from engine.edits.edges import add_edge, bend_edge, check_formula, set_formulas
from engine.edits.fixes import rescale_rows, row_fixes
from engine.edits.fragments import fragment, paste
from engine.edits.kinds import with_kind
from engine.edits.parameters import set_range, slider_stops, typed_number
from engine.edits.removal import make_absorbing, remove
from engine.edits.states import add_states, rename_state, toggle_role
from engine.errors import FormulaError, LimitError, MarkovError
from engine.examples import load_example
from engine.examples.templates import TEMPLATES
from engine.formats import chain_file
from engine.model import Model, Parameter, Reward, Setup


def matrix(model):
    return to_chain(model).dense()


def row_model(*formulas):
    loops = {(state, state): "1" for state in range(1, len(formulas))}
    edges = {(0, target): formula for target, formula in enumerate(formulas) if formula}
    return Model.from_formulas("abcd"[: len(formulas)], edges | loops)


@pytest.mark.parametrize("start", ["", "weather", "three_state_walk", "pagerank", "gamblers_ruin"])
@pytest.mark.parametrize("seed", range(4))
def test_a_chain_is_valid_at_every_step_of_drawing(start, seed):
    chance = random.Random(seed)
    model = load_example(start) if start else add_states(Model(), [(0, 0)])
    for _ in range(60):
        pair = (chance.choice(model.ids), chance.choice(model.ids))
        roll = chance.random()
        if roll < 0.15:
            model = add_states(model, [(roll, roll)])
        elif roll < 0.75:
            is_new, model = pair not in model.edges, add_edge(model, pair)
            assert not is_new or build(model).values[pair] > 0
        elif pair[0] != pair[1]:
            model = remove(model, edges=[pair]) if roll < 0.92 else remove(model, [pair[0]])
        assert not build(model).problems
        for parameter in model.parameters:
            for end in (parameter.low, parameter.high):
                assert not build(model.with_values({parameter.name: end})).problems
    assert chain_file.loads(chain_file.dumps(model)) == model


def test_typing_into_a_new_edge_of_a_full_row_keeps_it_valid():
    model = add_edge(load_example("weather"), (2, 0))
    model = set_formulas(model, {(2, 0): "10%"})
    assert matrix(model)[2].tolist() == [0.1, 0.5, 0.4]


def test_deleting_a_state_takes_everything_that_mentions_it():
    model = replace(
        bend_edge(load_example("weather"), (0, 1), 30),
        rewards=(Reward("cost", {0: "1", 1: "k"}, {(0, 1): "2", (2, 2): "3"}),),
        setup=Setup(start={1: Fraction(1)}, targets=frozenset({1, 2}), avoid=frozenset({0})),
    ).with_used_parameters()
    left = remove(model, [1])
    assert left.rewards == (Reward("cost", {0: "1"}, {(2, 2): "3"}),)
    assert left.setup == Setup(targets=frozenset({2}), avoid=frozenset({0}))
    assert (set(left.layout.positions), left.layout.bends, left.parameters) == ({0, 2}, {}, ())
    assert matrix(left).tolist() == [[0.8, 0.2], [0, 1]]


def test_a_deleted_self_loop_leaves_its_share_to_the_largest_edge():
    assert matrix(remove(load_example("weather"), edges=[(0, 0)]))[0].tolist() == [0, 0.8, 0.2]


def test_make_absorbing():
    assert matrix(make_absorbing(load_example("weather"), [1]))[1].tolist() == [0, 1, 0]


def test_names_are_new_and_distinct():
    assert add_states(Model(), [(0, 0)] * 28).names[-3:] == ("Z", "AA", "AB")
    assert add_states(load_example("ehrenfest"), [(0, 0)]).names[-1] == "6"
    for name in ("grey", "  "):
        with pytest.raises(MarkovError):
            rename_state(load_example("weather"), 0, name)


def test_a_state_is_never_both_a_target_and_avoided():
    model = toggle_role(load_example("weather"), [0, 1], "targets")
    model = toggle_role(model, [1], "avoid")
    assert (model.setup.targets, model.setup.avoid) == ({0}, {1})
    assert not toggle_role(model, [0], "targets").setup.targets


@pytest.mark.parametrize(
    "formulas",
    [("0.3", "0.4", ""), ("", "0.9", "0.9"), ("rest", "2", "3"), ("", "", ""), ("a", "1+a", "1")],
)
def test_every_fix_mends_its_row(formulas):
    model = row_model(*formulas)
    fixes = row_fixes(model, 0)
    assert fixes
    assert all(not build(set_formulas(model, fix.formulas)).problems for fix in fixes)


def test_rescaling_is_exact_and_follows_sliders():
    assert to_chain(rescale_rows(row_model("1", "2", "4"), [0])).exact[0][1] == Fraction(2, 7)
    weighted = rescale_rows(row_model("w", "1+w", "1"), [0]).with_values({"w": Fraction(1)})
    assert matrix(weighted)[0].tolist() == [0.25, 0.5, 0.25]


@pytest.mark.parametrize(
    ("formula", "kind"), [("1-rest", Kind.STEPS), ("rest", Kind.RATES), ("1+", Kind.STEPS)]
)
def test_formulas_that_cannot_be_edges(formula, kind):
    with pytest.raises(FormulaError):
        check_formula(formula, kind)


@pytest.mark.parametrize("name", ["weather", "two_wells", "pagerank"])
def test_switching_to_rates_and_back_keeps_the_matrix(name):
    model = load_example(name)
    rates, _ = with_kind(model, Kind.RATES)
    np.testing.assert_allclose(matrix(rates), matrix(model) - np.eye(len(model.ids)), atol=1e-15)
    assert to_chain(with_kind(rates, Kind.STEPS)[0]).exact == to_chain(model).exact


@pytest.mark.parametrize(
    ("typed", "spelt"), [("1 - a", "a"), ("1-a-b", "1-(1-a-b)"), ("2a/3", "1-2a/3")]
)
def test_a_rest_is_written_out_simply(typed, spelt):
    assert with_kind(row_model("", typed, "rest"), Kind.RATES)[0].edges[0, 2] == spelt


@pytest.mark.parametrize(
    ("typed", "spelt"), [("p", "1-2p"), ("e1", "1-2*e1"), ("p+q", "1-2*(p+q)")]
)
def test_like_terms_of_a_rest_are_collected(typed, spelt):
    assert with_kind(row_model(typed, typed, "rest"), Kind.RATES)[0].edges[0, 2] == spelt


def test_shared_rests_are_written_out_as_rates():
    rates, _ = with_kind(row_model("a-1/4", "rest", "rest"), Kind.RATES)
    assert matrix(rates.with_values({"a": Fraction(3, 4)}))[0].tolist() == [-0.5, 0.25, 0.25]


@pytest.mark.parametrize("capacity", [4, 3000])
def test_fast_rates_are_uniformised(capacity):
    queue = TEMPLATES["queue"].make(capacity)
    steps, note = with_kind(queue, Kind.STEPS)
    assert "divided by 5" in note
    np.testing.assert_allclose(to_chain(steps).sparse[[1], :3].toarray(), [[0.6, 0, 0.4]])
    assert to_chain(with_kind(steps, Kind.RATES)[0]).sparse[1, 1] == pytest.approx(-1)


def test_a_pasted_fragment_is_a_valid_copy_with_new_names():
    walk = load_example("three_state_walk").with_values({"α": Fraction(1, 4)})
    joined = paste(walk, fragment(walk, [0, 1]), 500j)
    assert joined.names == ("0", "1", "2", "0 2", "1 2")
    assert matrix(joined)[3:, 3:].tolist() == [[0.75, 0.25], [0.75, 0.25]]
    assert joined.layout.positions[3] == (-95, 500)
    assert paste(load_example("weather"), walk, 0).values == {"α": Fraction(1, 4)}


def test_a_block_from_a_spreadsheet_grows_the_chain():
    block = split_block("0,5\t50%\t\r\n0\t1/3\trest\r\n1\t0\t0\r\n")
    model = paste_block(Model(), block, 0, 0)
    np.testing.assert_allclose(matrix(model), [[0.5, 0.5, 0], [0, 1 / 3, 2 / 3], [1, 0, 0]])
    assert set(model.layout.positions) == set(model.ids)


def test_a_labelled_block_goes_by_its_labels():
    block = split_block("\train\tgrey\ngrey\t0.1\t0.4\nrain\t0.3\t0.1")
    model = paste_block(load_example("weather"), block, 1, 1)
    assert matrix(model).tolist() == [[0.3, 0.6, 0.1], [0.3, 0, 0.7], [0.1, 0.5, 0.4]]


def test_bad_cells_are_named_and_huge_blocks_refused():
    with pytest.raises(MarkovError, match="Row “rain”, column “grey”"):
        set_cells(load_example("weather"), {(0, 2): "1 +"})
    with pytest.raises(LimitError):
        paste_block(Model(), [["1"]] * 5000, 0, 0)


def test_slider_stops_are_round_and_reach_both_ends():
    stops = slider_stops(Parameter("ε", Fraction(1, 20), Fraction(1, 3000), Fraction(1, 2)))
    assert (stops[0], stops[1], stops[-1]) == (Fraction(1, 3000), Fraction(1, 1000), Fraction(1, 2))
    assert slider_stops(Parameter("c", Fraction(2), Fraction(1), Fraction(4))) == (1, 2, 3, 4)


def test_a_range_pulls_its_value_in():
    walk = load_example("three_state_walk")
    assert set_range(walk, "α", typed_number("50%"), Fraction(1)).values["α"] == Fraction(1, 2)
    with pytest.raises(MarkovError):
        set_range(walk, "α", Fraction(1), Fraction(1))


def test_a_row_whose_total_would_overflow_is_a_draft():
    problems = build(row_model("1e308", "1e308")).problems
    assert "too large" in problems[0].cause
