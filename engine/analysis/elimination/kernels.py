"""The inner loops of elimination, written once for two kinds of number.

A plain number is a float, in a 1-D array. A long one is (high + low) × UNIT^power, a row of a 2-D
array: about 30 digits by Dekker's double-double arithmetic, and a range without practical end.
Numba compiles each kernel for each kind, and drops the branches for the other.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from engine.analysis.elimination.plan import Plan
from engine.analysis.wide import Wide
from engine.arrays import Floats, Ints
from engine.jit import helper, kernel

Number: TypeAlias = Any
Index: TypeAlias = int | np.integer[Any]

_UNIT_BITS = 200
_UNIT, _PER_UNIT = 2.0**_UNIT_BITS, 2.0**-_UNIT_BITS
_HIGHEST, _LOWEST = 2.0 ** (_UNIT_BITS // 2), 2.0 ** -(_UNIT_BITS // 2)
_SPLITTER = 2.0**27 + 1


def to_long(values: Floats | Wide) -> Floats:
    wide = Wide.of(values)
    exponents = np.where(wide.positive, wide.exponents, 0)
    powers = (exponents + _UNIT_BITS // 2) // _UNIT_BITS
    numbers = np.zeros((len(wide), 3))
    numbers[:, 0] = np.ldexp(wide.mantissas, (exponents - powers * _UNIT_BITS).astype(np.int32))
    numbers[:, 2] = powers
    return numbers


def from_long(numbers: Floats) -> Wide:
    return Wide.of(numbers[:, 0], numbers[:, 2].astype(np.int64) * _UNIT_BITS)


@helper
def _get(array: Floats, index: Index) -> Number:
    if array.ndim == 1:
        return array[index]
    return array[index, 0], array[index, 1], array[index, 2]


@helper
def _put(array: Floats, index: Index, number: Number) -> None:
    if array.ndim == 1:
        array[index] = number
    else:
        array[index, 0], array[index, 1], array[index, 2] = number


@helper
def _constant(value: float, like: Floats) -> Number:
    if like.ndim == 1:
        return value
    return value, 0.0, 0.0


@helper
def _is_zero(number: Number) -> Any:
    if isinstance(number, float):
        return number == 0
    return number[0] == 0


@helper
def _tidied(high: float, low: float, power: float) -> Number:
    total = high + low
    low -= total - high
    if total > _HIGHEST:
        return total * _PER_UNIT, low * _PER_UNIT, power + 1
    if total < _LOWEST:
        return total * _UNIT, low * _UNIT, power - 1
    return total, low, power


@helper
def _product_error(a: float, b: float) -> float:
    """Exactly what rounding takes from a × b."""
    a_high, b_high = a * _SPLITTER, b * _SPLITTER
    a_high, b_high = a_high - (a_high - a), b_high - (b_high - b)
    a_low, b_low = a - a_high, b - b_high
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


@helper
def _times(a: Number, b: Number) -> Number:
    if isinstance(a, float):
        return a * b
    low = _product_error(a[0], b[0]) + (a[0] * b[1] + a[1] * b[0])
    return _tidied(a[0] * b[0], low, a[2] + b[2])


@helper
def _over(a: Number, b: Number) -> Number:
    if isinstance(a, float):
        return a / b
    high = a[0] / b[0]
    left = a[0] - high * b[0] - _product_error(high, b[0]) + a[1] - high * b[1]
    return _tidied(high, left / b[0], a[2] - b[2])


@helper
def _plus(a: Number, b: Number) -> Number:
    if isinstance(a, float):
        return a + b
    if a[0] == 0 or b[0] == 0:
        return b if a[0] == 0 else a
    large, small = (a, b) if a[2] >= b[2] else (b, a)
    gap = large[2] - small[2]
    scale = 1.0 if gap == 0 else _PER_UNIT if gap == 1 else 0.0
    high = large[0] + small[0] * scale
    part = high - large[0]
    error = (large[0] - (high - part)) + (small[0] * scale - part)
    return _tidied(high, error + large[1] + small[1] * scale, large[2])


@helper
def _add(array: Floats, index: Index, number: Number) -> None:
    _put(array, index, _plus(_get(array, index), number))


@helper
def _copy(source: Floats, first: Any, target: Floats, place: Any, count: Any) -> None:
    for step in range(count):
        _put(target, np.uint64(place + step), _get(source, np.uint64(first + step)))


@helper
def _clear_column(front: Floats, width: int, pivot: int, first: int, stop: int) -> None:
    """Send what the rows first..stop give to the pivot on along its row."""
    row = pivot * width
    for other in range(first * width, stop * width, width):
        factor = _get(front, other + pivot)
        if other != row and not _is_zero(factor):
            _put(front, other + pivot, _constant(0.0, front))
            # Unsigned indices need no test for wrapping, which lets the loop use SIMD.
            for column in range(width):
                term = _times(factor, _get(front, np.uint64(row + column)))
                _add(front, np.uint64(other + column), term)


@helper
def _clear_four_columns(front: Floats, width: int, pivot: int, first: int, stop: int) -> None:
    """Four pivots in one pass over each row, which takes a third of the loads and stores."""
    row = pivot * width
    for other in range(first * width, stop * width, width):
        a, b = _get(front, other + pivot), _get(front, other + pivot + 1)
        c, d = _get(front, other + pivot + 2), _get(front, other + pivot + 3)
        for column in range(pivot, pivot + 4):
            _put(front, other + column, _constant(0.0, front))
        for column in range(width):
            from_a = _times(a, _get(front, np.uint64(row + column)))
            from_b = _times(b, _get(front, np.uint64(row + width + column)))
            from_c = _times(c, _get(front, np.uint64(row + 2 * width + column)))
            from_d = _times(d, _get(front, np.uint64(row + 3 * width + column)))
            term = _plus(_plus(from_a, from_b), _plus(from_c, from_d))
            _add(front, np.uint64(other + column), term)


@helper
def _sweep(front: Floats, size: int, first: int, stop: int) -> None:
    """`dense.sweep` for a flat front of `size` rows."""
    width = size + 1
    for block in range(first, stop, 4):
        together = front.ndim == 1 and block + 4 <= stop
        top, bottom = (block, block + 4) if together else (0, size)
        for pivot in range(block, min(block + 4, stop)):
            row, total = pivot * width, _constant(0.0, front)
            for column in range(pivot + 1, width):
                total = _plus(total, _get(front, row + column))
            _put(front, row + pivot, _constant(1.0, front))
            for column in range(width):
                place = np.uint64(row + column)
                _put(front, place, _over(_get(front, place), total))
            _clear_column(front, width, pivot, top, bottom)
        if together:
            _clear_four_columns(front, width, block, 0, top)
            _clear_four_columns(front, width, block, bottom, size)


sweep = kernel(_sweep)


class Rows(NamedTuple):
    """A CSR matrix of either kind of number."""

    starts: Ints
    columns: Ints
    values: Floats


class Workspace(NamedTuple):
    """`factors` keeps, from offsets[f], the pivot rows of front f and then its border rows.

    `tops` holds the height of the stack and the number of fronts waiting on it.
    """

    front: Floats
    stack: Floats
    factors: Floats
    offsets: Ints
    places: Ints
    waiting: Ints
    tops: Ints


@kernel
def eliminate(
    plan: Plan, moves: Rows, into: Rows, exits: Floats, space: Workspace, first: int, stop: int
) -> None:
    """Run the stages first..stop. Each front in the sequence has three: fill, sweep and store."""
    front, stack, factors, offsets, places, waiting, tops = space
    front_of, starts, states, pivots, children, sequence, _ = plan
    for stage in range(first, stop):
        current = sequence[stage // 3]
        start, taken = starts[current], pivots[current]
        size = starts[current + 1] - start
        width = size + 1
        if stage % 3 == 0:
            for place in range(size * width):
                _put(front, place, _constant(0.0, front))
            for place in range(size):
                places[states[start + place]] = place
            for place in range(taken):
                state = states[start + place]
                _put(front, place * width + size, _get(exits, state))
                for entry in range(moves.starts[state], moves.starts[state + 1]):
                    other = moves.columns[entry]
                    if front_of[other] >= current:
                        _put(front, place * width + places[other], _get(moves.values, entry))
                for entry in range(into.starts[state], into.starts[state + 1]):
                    other = into.columns[entry]
                    if front_of[other] > current:
                        _put(front, places[other] * width + place, _get(into.values, entry))
            for _ in range(children[current]):
                tops[1] -= 1
                child = waiting[tops[1]]
                border, end = starts[child] + pivots[child], starts[child + 1]
                tops[0] -= (end - border) * (end - border + 1)
                source = tops[0]
                for member in range(border, end):
                    row = places[states[member]] * width
                    for slot in range(border, end):
                        column = places[np.uint64(states[np.uint64(slot)])]
                        _add(front, np.uint64(row + column), _get(stack, np.uint64(source)))
                        source += 1
                    _add(front, row + size, _get(stack, source))
                    source += 1
        elif stage % 3 == 1:
            _sweep(front, size, 0, taken)
        else:
            for place in range(taken):
                _copy(front, place * width, factors, offsets[current] + place * size, size)
            for place in range(taken, size):
                stored = offsets[current] + taken * (size + place - taken)
                _copy(front, place * width, factors, stored, taken)
                _copy(front, place * width + taken, stack, tops[0], width - taken)
                tops[0] += width - taken
            if size > taken:
                waiting[tops[1]] = current
                tops[1] += 1


@helper
def _position(size: int, taken: int, row: int, column: int, left: bool) -> int:
    """Where a stored front keeps an entry, or its mirror image if `left`."""
    down, across = (column, row) if left else (row, column)
    return down * size + across if down < taken else taken * (size + down - taken) + across


@kernel
def substitute(plan: Plan, factors: Floats, offsets: Ints, given: Floats, left: bool) -> Floats:
    """x with x M = given if `left`, and otherwise with M x = given."""
    _, starts, states, pivots, _, _, _ = plan
    carried, result = given.copy(), given.copy()
    for front in range(len(pivots)):
        start, taken = starts[front], pivots[front]
        size = starts[front + 1] - start
        for row in range(taken, size):
            total = _constant(0.0, given)
            for column in range(taken):
                factor = _get(factors, offsets[front] + _position(size, taken, row, column, left))
                total = _plus(total, _times(factor, _get(carried, states[start + column])))
            _add(carried, states[start + row], total)
    for front in range(len(pivots) - 1, -1, -1):
        start, taken = starts[front], pivots[front]
        size = starts[front + 1] - start
        for row in range(taken):
            total = _constant(0.0, given)
            for column in range(size):
                state = states[start + column]
                known = _get(carried, state) if column < taken else _get(result, state)
                factor = _get(factors, offsets[front] + _position(size, taken, row, column, left))
                total = _plus(total, _times(factor, known))
            _put(result, states[start + row], total)
    return result


@helper
def _lifted(value: float) -> Number:
    number = (value, 0.0, 0.0)
    while not _LOWEST <= number[0] <= _HIGHEST:
        number = _tidied(number[0], 0.0, number[2])
    return number


@kernel
def multiply_down(order: Ints, parents: Ints, down: Floats, up: Floats, weights: Floats) -> None:
    """Give each state in `order` its parent's long weight times down / up, both positive."""
    for place, state in enumerate(order):
        ratio = _over(_lifted(down[place]), _lifted(up[place]))
        _put(weights, state, _times(_get(weights, parents[state]), ratio))
