"""Degrees of freedom for tests on tables of counts, and whether chi-squared can be trusted."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.fitting.markov.transitions import Transitions

# Cochran's rule: no expected count below 1, and at most a fifth of them below 5.
_LEAST, _AMPLE, _SHARE_BELOW = 1, 5, 0.2


@dataclass(frozen=True)
class Reference:
    """The chi-squared law of a test's statistic, which fails when the counts are `thin`."""

    freedom: int
    thin: bool


def too_thin(expected: Floats) -> bool:
    if not expected.size:
        return False
    return bool(expected.min() < _LEAST or np.mean(expected < _AMPLE) > _SHARE_BELOW)


def independence(counts: Transitions, lower: int) -> Reference:
    """For the test that only the latest `lower` values of each context matter.

    Each such ending has a two-way table of contexts by next values. Rows and columns that are
    empty don't count, so steps that the process forbids add no freedom.
    """
    size = counts.size
    _, tables = np.unique(counts.contexts % size**lower, return_inverse=True)
    columns, column_of = np.unique(tables[counts.rows] * size + counts.targets, return_inverse=True)
    column_totals = np.bincount(column_of, counts.masses)
    heights, widths = np.bincount(tables), np.bincount(columns // size)
    freedom = int((heights - 1) @ (widths - 1))
    tested = ((heights > 1) & (widths > 1))[tables]
    repeats = widths[tables] * tested
    if repeats.sum() * _LEAST > counts.masses.sum():
        return Reference(freedom, thin=True)
    rows = np.repeat(np.arange(len(tables)), repeats)
    across = np.arange(len(rows)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    in_column = column_totals[(np.cumsum(widths) - widths)[tables[rows]] + across]
    expected = counts.totals[rows] * in_column / np.bincount(tables, counts.totals)[tables[rows]]
    return Reference(freedom, too_thin(expected))


def stacked(first: Transitions, second: Transitions) -> Transitions:
    """Two tables as one of the next order, whose oldest value says which table a cell is from."""
    keys = np.concatenate([first.keys, second.keys + first.size ** (first.order + 1)])
    return Transitions(first.order + 1, first.size, keys, np.append(first.masses, second.masses))
