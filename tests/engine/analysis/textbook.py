"""An independent exact solver: Gauss-Jordan on the textbook equations, in fractions."""

import json
from fractions import Fraction
from math import gcd
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

CASES = json.loads((Path(__file__).parents[2] / "cases" / "chains.json").read_text())


def solve(rows, right):
    work = [[*map(Fraction, row), Fraction(value)] for row, value in zip(rows, right, strict=True)]
    for column in range(len(work)):
        pivot = next(row for row in range(column, len(work)) if work[row][column])
        work[column], work[pivot] = work[pivot], work[column]
        top = work[column] = [value / work[column][column] for value in work[column]]
        for index, row in enumerate(work):
            if index != column:
                work[index] = [a - row[column] * b for a, b in zip(row, top, strict=True)]
    return [row[-1] for row in work]


def reach(matrix, state, stops=()):
    found, waiting = {state}, [state]
    while waiting:
        source = waiting.pop()
        if source not in stops:
            new = {target for target, value in enumerate(matrix[source]) if value} - found
            found |= new
            waiting += new
    return found


def closed_classes(matrix):
    reached = [reach(matrix, state) for state in range(len(matrix))]
    closed = {
        frozenset(each) for x, each in enumerate(reached) if all(x in reached[y] for y in each)
    }
    return sorted(map(sorted, closed))


def period(matrix, state):
    edges, power, found = np.array(matrix) != 0, np.eye(len(matrix), dtype=bool), 0
    for steps in range(1, 3 * len(matrix) + 1):
        power = power @ edges
        found = gcd(found, steps) if power[state, state] else found
    return found


def stationary(matrix, members):
    rows = [[matrix[y][x] - (x == y) for y in members] for x in members[1:]]
    values = solve([*rows, [1] * len(members)], [0] * len(rows) + [1])
    law = dict(zip(members, values, strict=True))
    return [law.get(state, Fraction(0)) for state in range(len(matrix))]


def _until_leaving(matrix, inside, gains):
    rows = [[(x == y) - matrix[x][y] for y in inside] for x in inside]
    return dict(zip(inside, solve(rows, gains), strict=True))


def hitting(matrix, targets, avoid=()):
    """The probability of arriving, and the mean among runs that do."""
    states, stops = range(len(matrix)), {*targets, *avoid}
    inside = [x for x in states if x not in stops and reach(matrix, x, stops) & set(targets)]
    chances = _until_leaving(matrix, inside, [sum(matrix[x][y] for y in targets) for x in inside])
    weighted = _until_leaving(matrix, inside, chances.values())
    means = {x: weighted[x] / chances[x] for x in inside} | dict.fromkeys(targets, 0)
    return [chances.get(x, int(x in targets)) for x in states], [
        means.get(x, np.nan) for x in states
    ]


def long_run(matrix, start):
    parts = [
        (hitting(matrix, members)[0][start], stationary(matrix, members))
        for members in closed_classes(matrix)
    ]
    return [sum(weight * law[x] for weight, law in parts) for x in range(len(matrix))]


def is_reversible(matrix):
    laws = [stationary(matrix, members) for members in closed_classes(matrix)]
    pairs = [(x, y) for x in range(len(matrix)) for y in range(x)]
    return all(law[x] * matrix[x][y] == law[y] * matrix[y][x] for law in laws for x, y in pairs)


@st.composite
def chains(draw, smallest=30):
    """Often reducible or periodic, with entries from about 10^-smallest to 1."""
    size, cycle = draw(st.integers(1, 7)), draw(st.integers(1, 3))
    weight = st.builds(lambda a, b: Fraction(a, 10**b), st.integers(1, 9), st.integers(0, smallest))
    weights = [[Fraction(0)] * size for _ in range(size)]
    for x, row in enumerate(weights):
        allowed = [y for y in range(size) if (y - x - 1) % cycle == 0] or [x]
        for y in draw(st.lists(st.sampled_from(allowed), min_size=1, max_size=4)):
            row[y] = draw(weight)
    shape = draw(st.sampled_from(["directed", "directed", "two-way", "symmetric"]))
    for x, y in np.argwhere(np.array(weights) != 0) if shape != "directed" else ():
        weights[y][x] = weights[x][y] if shape == "symmetric" else draw(weight)
    return [[value / sum(row) for value in row] for row in weights]


def assert_close(found, right, tolerance=1e-12):
    """In every entry, relatively, down to where floats run out."""
    right = np.array(
        [
            np.inf
            if each == "inf"
            else float(Fraction(each))
            if isinstance(each, str)
            else float(each)
            for each in right
        ]
    )
    np.testing.assert_allclose(np.asarray(found, dtype=float), right, rtol=tolerance, atol=1e-305)
