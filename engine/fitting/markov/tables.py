"""Tests on tables of counts: the statistic, its law, and whether chi-squared can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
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


def _summed(keys: Ints, masses: Floats) -> Floats:
    return np.bincount(np.unique(keys, return_inverse=True)[1], masses).astype(np.float64)


def information(counts: Floats | Ints) -> float:
    """Σ n log n, for counts above 0."""
    return float(counts @ np.log(counts))


def g_statistic(counts: Transitions, lower: int) -> float:
    """Twice the log likelihood ratio of the table's own order to the lower one."""
    size = counts.size
    cells = _summed(counts.keys % size ** (lower + 1), counts.masses)
    contexts = _summed(counts.contexts % size**lower, counts.totals)
    own = float(counts.masses @ np.log(counts.shares))
    return max(2 * (own - information(cells) + information(contexts)), 0.0)


def shuffling(counts: Transitions, lower: int) -> Callable[[np.random.Generator], float]:
    """Draws the statistic under the lower order, given that order's own counts.

    Running the fitted chain instead would not do: on thin counts it forbids every step that the
    data happened to miss, and the test would then reject a true null almost every time. Given the
    counts, each two-way table is hypergeometric up to an end effect (Whittle's formula).
    """
    size, observed = counts.size, g_statistic(counts, lower)

    def replicate(rng: np.random.Generator) -> float:
        limits.require_within(int(counts.masses.sum()), limits.TRANSITIONS, "steps to shuffle")
        tables = np.unique(counts.contexts % size**lower, return_inverse=True)[1][counts.rows]
        order = np.argsort(tables, kind="stable")
        repeats = np.ceil(counts.masses[order]).astype(np.int64)
        cells = np.repeat(order, repeats)
        partners = cells[np.argsort(tables[cells] + rng.random(len(cells)))]
        dealt = np.unique(counts.rows[cells] * size + counts.targets[partners], return_counts=True)
        # The margins are fixed, so only the cells' own term changes.
        return observed + 2 * (information(dealt[1]) - information(repeats))

    return replicate


def stacked(first: Transitions, second: Transitions) -> Transitions:
    """Two tables as one of the next order, whose oldest value says which table a cell is from."""
    keys = np.concatenate([first.keys, second.keys + first.size ** (first.order + 1)])
    return Transitions(first.order + 1, first.size, keys, np.append(first.masses, second.masses))
