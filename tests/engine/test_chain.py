from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from engine import Chain, Kind, MarkovError
from engine.building import build, to_chain
from engine.model import Model
from engine.start import read_start


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[0.5, 0.2], [0, 1]], "Row “0” sums to 0.7"),
        ([[0.5, 0.25], [0.5, 0.75]], "transpose"),
        ([[1.5, -0.5], [0, 1]], "from “0” to “1” is -0.5"),
        ([[1, 0], [np.nan, 1]], "Row “1” has an entry that is missing"),
        ([[0.5, 0.5]], "square"),
    ],
)
def test_bad_matrices_name_the_place_and_the_cause(form, matrix, cause):
    with pytest.raises(MarkovError, match=cause):
        Chain.from_matrix(form(np.array(matrix)))


def test_a_chain_is_a_frozen_copy():
    given = np.array([[0.5, 0.5], [1.0, 0.0]])
    chain = Chain.from_matrix(given)
    given[0] = 0
    assert chain.matrix[0].tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="read-only"):
        chain.matrix[0, 0] = 1


def test_rounded_rows_are_rescaled_and_reported():
    chain = Chain.from_matrix([[0.333, 0.333, 0.333], [0, 1, 0], [0, 0, 1]], "abc")
    assert chain.matrix[0] == pytest.approx(1 / 3, rel=1e-15)
    assert "“a” summed to 0.999" in chain.notes[0]


def test_rows_that_sum_to_zero_are_rates():
    assert Chain.from_matrix([[-2, 2], [3, -3]]).kind is Kind.RATES


def test_rest_takes_exactly_what_is_left():
    model = Model.from_formulas("ab", {(0, 1): "1e-20", (0, 0): "rest", (1, 0): "Rest"})
    assert to_chain(model).exact[0] == {0: 1 - Fraction("1e-20"), 1: Fraction("1e-20")}


def test_a_draft_lists_its_problems():
    model = Model.from_formulas("ab", {(0, 1): "0.7", (1, 0): "1 +"})
    assert sorted(problem.message(model) for problem in build(model).problems) == [
        "Row “a” sums to 0.7, not 1.",
        "The edge from “b” to “a”: The formula needs a number or a name after “+”.",
    ]


@pytest.mark.parametrize(
    ("text", "weights"),
    [("b: c", {1: 1}), ("a: 1, d = 3", {0: 0.25, 2: 0.75}), ("[1/2, 0, 50%]", {0: 0.5, 2: 0.5})],
)
def test_a_start_can_be_typed_in_several_ways(text, weights):
    assert read_start(Model.from_formulas(["a", "b: c", "d"], {}), text) == weights


@pytest.mark.parametrize(
    ("text", "cause"), [("z", "no state “z”"), ("a: -1", "negative"), ("a: 1, b", "no weight")]
)
def test_a_bad_start_is_refused(text, cause):
    with pytest.raises(MarkovError, match=cause):
        read_start(Model.from_formulas("ab", {}), text)
