import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import FormulaError
from engine.expressions import evaluate, evaluate_array, names, parse

VALUES = {"a": Fraction(3), "α": Fraction(1, 4), "lambda": Fraction(2), "X": Fraction(7)}
PIECES = [
    *"0129.+-*/^%(),<>=aXαe½²√ ",
    "if",
    "else",
    "then",
    "and",
    "not",
    "min(",
    "log(",
    "1e308",
    "9^9",
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 0.2", "3/10"),
        ("1/3", "1/3"),
        ("25%", "1/4"),
        ("=1-α", "3/4"),
        ("0,25", "1/4"),
        ("1-a^2", "-8"),
        ("-a^2", "-9"),
        ("2^3^2", "512"),
        ("2^-1", "1/2"),
        ("2α", "1/2"),
        ("α(1−α)", "3/16"),
        ("a²", "9"),
        ("lambda/(lambda+a)", "2/5"),
        ("1e-30", "1e-30"),
        ("10-1-1-1-1-1-1-1-1", "2"),
        ("512/2/2/2/2/2/2/2*3", "12"),
        ("MAX(0, X-9)", "0"),
        ("1 if 0 < X < 5 else 2", "2"),
        ("if X > 5 and not a = 2 then 1 else 1/0", "1"),
        ("sqrt(α)", "1/2"),
    ],
)
def test_rational_formulas_are_exact(text, expected):
    value = evaluate(parse(text), VALUES)
    assert (type(value), value) == (Fraction, Fraction(expected))
    assert evaluate_array(parse(text), VALUES) == pytest.approx(float(Fraction(expected)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("1 +", "needs a number"),
        ("(1", "needs “\\)”"),
        ("1/2a", "two ways"),
        ("1/0", "divides by zero"),
        ("log(0)", "not defined"),
        ("9^9^9", "too large"),
        ("1e99999", "too large"),
        ("sqr(2)", "Did you mean sqrt"),
        ("b", "no value"),
        ("__import__('os')", "no meaning"),
        ("(" * 60 + "1" + ")" * 60, "nested more than 50"),
        ("1+" * 1001 + "1", "limit is 2,000"),
    ],
)
def test_bad_formulas_name_their_cause(text, cause):
    with pytest.raises(FormulaError, match=cause):
        evaluate(parse(text), VALUES)


def test_an_error_points_at_its_place():
    with pytest.raises(FormulaError) as caught:
        parse("1 + $")
    assert caught.value.span == (4, 5)


def test_column_names_may_hold_dots_and_spaces():
    tree = parse("Sepal.Length * sin(pi/2) + max temp", known=["Sepal.Length", "max temp"])
    assert names(tree) == ("Sepal.Length", "max temp")
    assert evaluate_array(tree, {"Sepal.Length": np.arange(2), "max temp": 5}).tolist() == [5, 6]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=30))
def test_any_text_gives_a_finite_value_or_our_own_error(text):
    try:
        value = evaluate(parse(text), VALUES)
    except FormulaError as error:
        assert 0 <= error.span[0] <= error.span[1] <= len(text)
    else:
        assert math.isfinite(value)
