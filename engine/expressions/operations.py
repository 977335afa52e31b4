"""Everything a formula may do, for single numbers and for arrays. Conditions give 0 or 1."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

MANY = 1_000
# Past this size a fraction continues as a float, so that no formula can run away.
EXACT_BITS = 20_000


@dataclass(frozen=True)
class Definition:
    scalar: Callable[..., Any]
    array: Callable[..., Any]
    arity: tuple[int, int] = (1, 1)


def bit_size(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _power(base: Fraction | float, exponent: Fraction | float) -> Fraction | float:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        whole = exponent.denominator == 1
        if whole and bit_size(base) * abs(exponent.numerator) <= EXACT_BITS:
            return base**exponent.numerator
    result = math.pow(base, exponent)
    if result == 0 and base != 0:
        raise OverflowError
    return result


def _square_root(value: Fraction | float) -> Fraction | float:
    if isinstance(value, Fraction) and value >= 0:
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _binary(function: Callable[[Any, Any], Any]) -> Definition:
    return Definition(function, function, (2, 2))


def _condition(test: Callable[..., Any], arity: int = 2) -> Definition:
    # An unknown (NaN) operand must not pass for true or false.
    def on_arrays(*operands: Any) -> Any:
        unknown = functools.reduce(np.logical_or, map(np.isnan, operands))
        return np.where(unknown, np.nan, test(*operands))

    return Definition(lambda *operands: int(test(*operands)), on_arrays, (arity, arity))


def _extreme(scalar: Callable[..., Any], array: Callable[[Any, Any], Any]) -> Definition:
    return Definition(scalar, lambda *operands: functools.reduce(array, operands), (2, MANY))


CONSTANTS = {"pi": "pi", "π": "pi", "e": "e"}

FUNCTIONS: dict[str, Definition] = {
    "abs": Definition(abs, np.abs),
    "sqrt": Definition(_square_root, np.sqrt),
    "exp": Definition(math.exp, np.exp),
    "log": Definition(math.log, np.log),
    "log2": Definition(math.log2, np.log2),
    "log10": Definition(math.log10, np.log10),
    "sin": Definition(math.sin, np.sin),
    "cos": Definition(math.cos, np.cos),
    "tan": Definition(math.tan, np.tan),
    "atan": Definition(math.atan, np.arctan),
    "tanh": Definition(math.tanh, np.tanh),
    "floor": Definition(math.floor, np.floor),
    "ceil": Definition(math.ceil, np.ceil),
    "round": Definition(lambda x: math.floor(x + Fraction(1, 2)), lambda x: np.floor(x + 0.5)),
    "mod": _binary(operator.mod),
    "min": _extreme(min, np.minimum),
    "max": _extreme(max, np.maximum),
    "if": Definition(
        lambda test, yes, no: yes if test else no,
        lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no)),
        (3, 3),
    ),
}
FUNCTION_ALIASES = {"ln": "log", "ceiling": "ceil", "arctan": "atan"}

COMPARISONS: dict[str, Definition] = {
    "<": _condition(operator.lt),
    "<=": _condition(operator.le),
    ">": _condition(operator.gt),
    ">=": _condition(operator.ge),
    "==": _condition(operator.eq),
    "!=": _condition(operator.ne),
}

OPERATIONS: dict[str, Definition] = {
    "+": _binary(operator.add),
    "-": _binary(operator.sub),
    "*": _binary(operator.mul),
    "/": _binary(operator.truediv),
    "^": Definition(_power, np.power, (2, 2)),
    "negate": Definition(operator.neg, np.negative),
    "and": _condition(lambda left, right: (left != 0) & (right != 0)),
    "or": _condition(lambda left, right: (left != 0) | (right != 0)),
    "not": _condition(lambda operand: operand == 0, arity=1),
    "pi": Definition(lambda: math.pi, lambda: np.float64(math.pi), (0, 0)),
    "e": Definition(lambda: math.e, lambda: np.float64(math.e), (0, 0)),
    **COMPARISONS,
    **FUNCTIONS,
}
