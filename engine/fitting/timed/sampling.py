"""Synthetic timed records, in the shape of real ones."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.fitting.timed.estimation import Rates, Records
from engine.fitting.timed.likelihood import Intervals, snapshots
from engine.progress import checkpoint

_CELLS_AT_A_TIME = 500_000
_HALVINGS = 30


def _chances(rates: Floats, sources: Ints, targets: Ints, lengths: Floats) -> Floats:
    parts = [each.ravel() for each in np.broadcast_arrays(sources, targets, lengths)]
    intervals = Intervals.of(*parts)
    return snapshots(rates, intervals, np.zeros(len(rates), np.bool_))[0][intervals.which]


def simulate_like(rates: Rates, like: Dataset, rng: np.random.Generator) -> Dataset:
    """Each sequence keeps its first state and its number of records."""
    assert like.times is not None
    rows, size = Sample.of(like, 1).rows, len(rates.values)
    lengths, states = like.times[rows] - like.times[rows - 1], np.arange(size)
    leaving, values = rates.values.sum(axis=1), like.values.tolist()
    stride = max(1, _CELLS_AT_A_TIME // size**2)
    for first in range(0, len(rows), stride):
        checkpoint(first / len(rows))
        block = slice(first, first + stride)
        laws = (rates.values + np.diag(leaving == 0))[None]
        if rates.records is not Records.EXACT:
            laws = _chances(rates.values, states[:, None], states, lengths[block, None, None])
        cumulative = np.cumsum(laws.reshape(-1, size, size), axis=2)
        draws = rng.random((len(rows[block]), 1, 1)) * cumulative[:, :, -1:]
        for row, successors in zip(
            rows[block], (cumulative < draws).sum(axis=2).tolist(), strict=True
        ):
            values[row] = successors[values[row - 1]]
    drawn = np.array(values)
    before, after = drawn[rows - 1], drawn[rows]
    if rates.records is Records.EXACT:
        moving = leaving[before] > 0
        lengths[moving] = rng.exponential(1 / leaving[before[moving]])
    elif (entered := rates.timed_entry[after] & (before != after)).any():
        lengths[entered] = _entry_times(
            rates, before[entered], after[entered], lengths[entered], rng
        )
    shifts = np.zeros(like.size)
    shifts[rows] = lengths - (like.times[rows] - like.times[rows - 1])
    shifts = np.cumsum(shifts)
    times = like.times + shifts - np.repeat(shifts[like.starts], like.lengths)
    return replace(like, values=drawn, times=times)


def _entry_times(
    rates: Rates, sources: Ints, targets: Ints, within: Floats, rng: np.random.Generator
) -> Floats:
    """When an absorbing state was entered, given that it was within this time."""
    wanted = rng.random(len(within)) * _chances(rates.values, sources, targets, within)
    early, step = np.zeros(len(within)), within.copy()
    for _ in range(_HALVINGS):
        step /= 2
        early += step * (_chances(rates.values, sources, targets, early + step) < wanted)
    return early + step
