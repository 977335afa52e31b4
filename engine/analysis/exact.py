"""The same elimination with no rounding, over fractions or any other field."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np

from engine.analysis.caching import per_chain
from engine.analysis.classes import Classes, classes
from engine.analysis.hitting import Hitting
from engine.chain import Chain
from engine.errors import LimitError
from engine.expressions.operations import bit_size
from engine.isolation import isolated

Element: TypeAlias = Any
Rows: TypeAlias = Sequence[Mapping[int, Element]]
Vector: TypeAlias = dict[int, Element]
_Result = TypeVar("_Result")

EXACT_STATES = 50
_SECONDS = 30
_QUICK_STATES, _QUICK_EDGES, _QUICK_BITS = 12, 110, 80


class _Eliminated:
    """The system for leaving `inside`, with the least connected state removed at each turn."""

    def __init__(self, rows: Rows, inside: Iterable[int]) -> None:
        left = {x: {y: p for y, p in rows[x].items() if y != x} for x in inside}
        self._turns: list[tuple[int, Element, Vector, Vector]] = []
        while left:
            state = min(left, key=lambda x: len(left[x]))
            row = left.pop(state)
            pivot = sum(row.values())
            onward = {y: p / pivot for y, p in row.items()}
            into = {x: other.pop(state) for x, other in left.items() if state in other}
            for x, entering in into.items():
                for y in onward.keys() - {x}:
                    left[x][y] = left[x].get(y, 0) + entering * onward[y]
            self._turns.append((state, pivot, into, {y: onward[y] for y in onward if y in left}))

    def totals(self, gains: Mapping[int, Element]) -> Vector:
        carried, result = dict(gains), Vector()
        for state, pivot, into, _ in self._turns:
            result[state] = carried.get(state, 0) / pivot
            for x, entering in into.items():
                carried[x] = carried.get(x, 0) + entering * result[state]
        for state, _, _, onward in reversed(self._turns):
            result[state] += sum(p * result[y] for y, p in onward.items())
        return result

    def visits(self, start: Mapping[int, Element]) -> Vector:
        carried, result = dict(start), Vector()
        for state, _, _, onward in self._turns:
            for y, p in onward.items():
                carried[y] = carried.get(y, 0) + carried.get(state, 0) * p
        for state, pivot, into, _ in reversed(self._turns):
            inflow = sum(result[x] * entering for x, entering in into.items())
            result[state] = (carried.get(state, 0) + inflow) / pivot
        return result


def _states(chosen: Any) -> list[int]:
    states: list[int] = np.flatnonzero(chosen).tolist()
    return states


def shares_in(rows: Rows, found: Classes, one: Element) -> Vector:
    """Each recurrent state's stationary probability within its class."""
    shares = Vector()
    for label in range(found.closed_count):
        root, *others = found.members(label).tolist()
        weights = {root: one} | _Eliminated(rows, others).visits(rows[root])
        total = sum(weights.values())
        shares |= {state: weight / total for state, weight in weights.items()}
    return shares


def class_weights_in(rows: Rows, found: Classes, start: Mapping[int, Element]) -> list[Element]:
    """The probability of ending in each closed class."""
    weights = [0 * sum(start.values())] * found.count
    for state, weight in start.items():
        weights[found.labels[state]] += weight
    for state, visits in _Eliminated(rows, _states(~found.recurrent)).visits(start).items():
        for target, value in rows[state].items():
            weights[found.labels[target]] += visits * value
    return weights[: found.closed_count]


def hitting_in(rows: Rows, result: Hitting, one: Element) -> tuple[Vector, Vector]:
    """Where arrival is possible: its probability, and the mean among runs that arrive."""
    on_the_way = _states(result.possible & ~result.targets)
    system = _Eliminated(rows, on_the_way)
    direct = {x: sum(p for y, p in rows[x].items() if result.targets[y]) for x in on_the_way}
    chances = system.totals(direct)
    means = {x: total / chances[x] for x, total in system.totals(chances).items()}
    goals = _states(result.targets)
    return chances | dict.fromkeys(goals, one), means | dict.fromkeys(goals, 0 * one)


@dataclass(frozen=True)
class ExactLongRun:
    shares: Vector
    class_weights: list[Element]


def long_run_in(
    rows: Rows, found: Classes, start: Mapping[int, Element], one: Element
) -> ExactLongRun:
    weights = class_weights_in(rows, found, start) if found.closed_count > 1 else [one]
    return ExactLongRun(shares_in(rows, found, one), weights)


def _fundamental_in(rows: Rows, states: list[int]) -> list[Vector]:
    system = _Eliminated(rows, states)
    return [system.visits({state: Fraction(1)}) for state in states]


def has_fractions(chain: Chain) -> bool:
    return chain.exact is not None and chain.size <= EXACT_STATES


def is_quick(chain: Chain) -> bool:
    """Whether the fractions take only milliseconds, and need no process of their own."""
    values = [value for row in chain.exact or () for value in row.values()]
    few = chain.size <= _QUICK_STATES or len(values) <= min(3 * chain.size, _QUICK_EDGES)
    return few and all(bit_size(value) <= _QUICK_BITS for value in values)


def _bounded(chain: Chain, function: Callable[..., _Result], *arguments: Any) -> _Result | None:
    """None if the chain has no fractions, or they would take too long."""
    if not has_fractions(chain):
        return None
    if is_quick(chain):
        return function(chain.exact, *arguments)
    try:
        return isolated(function, chain.exact, *arguments, seconds=_SECONDS)
    except LimitError:
        return None


@per_chain
def exact_long_run(chain: Chain, start: Mapping[int, Fraction]) -> ExactLongRun | None:
    return _bounded(chain, long_run_in, classes(chain), start, Fraction(1))


@per_chain
def exact_hitting(chain: Chain, result: Hitting) -> tuple[Vector, Vector] | None:
    return _bounded(chain, hitting_in, result, Fraction(1))


@per_chain
def exact_visits(chain: Chain) -> list[Vector] | None:
    """From each transient state, the expected visits to each."""
    return _bounded(chain, _fundamental_in, _states(~classes(chain).recurrent))
