"""A rule's parameters: the range of each, read from where it stands, and a first guess at them."""

from collections.abc import Iterator, Mapping
from enum import IntEnum

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.expressions import Name, Node, Number, Operation, evaluate_array
from engine.expressions.operations import COMPARISONS, OPERATIONS
from engine.model import COUNT


class Range(IntEnum):
    """From the loosest to the tightest. The search moves along a line that each maps to values."""

    REAL = 0
    POSITIVE = 1
    ABOVE_ONE = 2
    PROBABILITY = 3
    WHOLE = 4

    def at(self, place: Floats) -> Floats:
        if self in (Range.REAL, Range.WHOLE):
            return place
        grown = special.expit(place) if self is Range.PROBABILITY else np.exp(place)
        return np.asarray(grown + (self is Range.ABOVE_ONE))


_ARGUMENTS = {
    "Poisson": (Range.POSITIVE,),
    "Binomial": (Range.WHOLE, Range.PROBABILITY),
    "Bernoulli": (Range.PROBABILITY,),
    "Geometric": (Range.PROBABILITY,),
    "NegativeBinomial": (Range.POSITIVE, Range.PROBABILITY),
    "Uniform": (Range.WHOLE, Range.WHOLE),
}


def ranges(tree: Node) -> dict[str, Range]:
    found: dict[str, Range] = {}
    for name, needed in _needs(tree, Range.WHOLE):
        if name.upper() != COUNT:
            found[name] = max(found.get(name, needed), needed)
    return found


def _needs(node: Node, wanted: Range) -> Iterator[tuple[str, Range]]:
    """What each name must be, for the node's value to lie in this range."""
    if isinstance(node, Name):
        yield node.name, wanted
    if not isinstance(node, Operation):
        return
    from_one = node.arguments[:1] == (Number(1),)  # type: ignore[arg-type]
    inner: Range = wanted if wanted in (Range.REAL, Range.WHOLE) else Range.POSITIVE
    if node.name == "exp":
        inner = Range.REAL
    elif node.name in ("floor", "ceil", "round"):
        inner = Range.POSITIVE
    elif node.name in COMPARISONS:
        inner = Range.WHOLE
    elif node.name == "if":
        inner = wanted
    elif wanted is Range.PROBABILITY and from_one and node.name in ("-", "/"):
        inner = Range.PROBABILITY if node.name == "-" else Range.ABOVE_ONE
    for index, argument in enumerate(node.arguments):
        yield from _needs(
            argument, _ARGUMENTS[node.name][index] if node.name in _ARGUMENTS else inner
        )


def moments(node: Node, values: Mapping[str, Floats]) -> tuple[Floats, Floats]:
    """The mean and variance: exact for sums of draws, rough otherwise, and NaN if illegal."""
    if not isinstance(node, Operation):
        is_count = isinstance(node, Name) and node.name.upper() == COUNT
        return (values[COUNT] if is_count else evaluate_array(node, values)), np.zeros(())
    parts = [moments(argument, values) for argument in node.arguments]
    means, variances = [mean for mean, _ in parts], [variance for _, variance in parts]
    if node.name in _ARGUMENTS:
        return _of_draw(node.name, means)
    mean = np.asarray(OPERATIONS[node.name].array(*means), np.float64)
    if node.name == "*":
        return mean, variances[0] * (means[1] ** 2 + variances[1]) + variances[1] * means[0] ** 2
    if node.name == "/":
        return mean, variances[0] / means[1] ** 2
    if node.name == "if":
        return mean, np.where(means[0], variances[1], variances[2]) + variances[0]
    return mean, np.asarray(sum(variances, np.zeros(())))


def _of_draw(name: str, given: list[Floats]) -> tuple[Floats, Floats]:
    first = np.where(given[0] >= 0, given[0], np.nan)
    if name == "Poisson":
        return first, first
    if name == "Uniform":
        width = np.where(given[1] >= given[0], given[1] - given[0] + 1, np.nan)
        return (given[0] + given[1]) / 2, (width**2 - 1) / 12
    p = np.where((given[-1] >= 0) & (given[-1] <= 1), given[-1], np.nan)
    size = first if len(given) == 2 else 1.0
    if name in ("Binomial", "Bernoulli"):
        return size * p, size * p * (1 - p)
    return size * (1 - p) / p, size * (1 - p) / p**2
