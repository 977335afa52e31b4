"""The value of a formula: exactly for single numbers, or elementwise for arrays."""

import math
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.errors import FormulaError
from engine.expressions.operations import EXACT_BITS, OPERATIONS, bit_size
from engine.expressions.tree import Name, Node, Number

Scalar: TypeAlias = Fraction | float
_OUT_OF_RANGE = "This gives a number too large or too small to work with."


def _look_up(node: Name, values: Mapping[str, Any]) -> Any:
    if node.name not in values:
        known = f" The names here are {', '.join(list(values)[:12])}." if values else ""
        raise FormulaError(f"“{node.name}” has no value.{known}", node.span)
    return values[node.name]


def evaluate(node: Node, values: Mapping[str, Scalar] | None = None) -> Scalar:
    """A Fraction where the formula is rational in its values, otherwise a finite float."""
    if isinstance(node, Number):
        result: Any = node.value
    elif isinstance(node, Name):
        result = _look_up(node, values or {})
    elif node.name == "if":
        test, yes, no = node.arguments
        return evaluate(yes if evaluate(test, values) else no, values)
    else:
        arguments = [evaluate(argument, values) for argument in node.arguments]
        try:
            result = OPERATIONS[node.name].scalar(*arguments)
        except ZeroDivisionError:
            raise FormulaError("This divides by zero.", node.span) from None
        except OverflowError:
            raise FormulaError(_OUT_OF_RANGE, node.span) from None
        except ValueError:
            given = " and ".join(f"{float(argument):g}" for argument in arguments)
            raise FormulaError(f"{node.name} is not defined for {given}.", node.span) from None
    return _in_range(Fraction(result) if isinstance(result, int) else result, node)


def total_of(values: Collection[Any]) -> Scalar:
    """The sum. Fractions are added over one denominator, which is far quicker than in turn."""
    if not all(type(value) is Fraction for value in values):
        return float(sum(values))
    ratios = [value.as_integer_ratio() for value in values]
    common = math.lcm(*(below for _, below in ratios))
    return Fraction(sum(above * (common // below) for above, below in ratios), common)


def _in_range(value: Scalar, node: Node) -> Scalar:
    try:
        rounded = float(value)
    except OverflowError:
        rounded = math.inf
    if not math.isfinite(rounded):
        raise FormulaError(_OUT_OF_RANGE, node.span)
    return rounded if isinstance(value, Fraction) and bit_size(value) > EXACT_BITS else value


def evaluate_array(
    node: Node,
    values: Mapping[str, ArrayLike | Fraction],
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Floats:
    """Evaluate with broadcasting. An undefined element is NaN or infinite, not an error.

    `functions` implements those that were added when parsing.
    """

    def value_of(node: Node) -> Floats:
        if isinstance(node, Number):
            return np.asarray(float(evaluate(node)))
        if isinstance(node, Name):
            return np.asarray(_look_up(node, values), dtype=np.float64)
        function = (functions or {}).get(node.name) or OPERATIONS[node.name].array
        return np.asarray(function(*map(value_of, node.arguments)), dtype=np.float64)

    with np.errstate(all="ignore"):
        return value_of(node)
