"""Synthetic sequences from a table of transitions, in the shape of real ones."""

from dataclasses import replace

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.data.dataset import MISSING, Dataset
from engine.errors import LimitError
from engine.fitting.markov.transitions import Transitions
from engine.jit import helper, kernel

_NO_END = -2
# A journey under a chain that may never end it is cut off at this multiple of the longest real one.
_LONGEST = 50


@helper
def _next_value(context: int, chance: float, table: tuple[Ints, Ints, Ints, Floats]) -> int:
    """A context that has no cells draws from all the cells, and so by overall frequency."""
    contexts, edges, targets, cumulative = table
    row = np.searchsorted(contexts, context)
    low, high = 0, len(targets)
    if row < len(contexts) and contexts[row] == context:
        low, high = edges[row], edges[row + 1]
    mass = cumulative[low] + chance * (cumulative[high] - cumulative[low])
    return int(targets[low + np.searchsorted(cumulative[low + 1 : high], mass, side="right")])


@kernel
def _walk(
    like: Ints,
    bounds: Ints,
    table: tuple[Ints, Ints, Ints, Floats],
    order: int,
    size: int,
    end: int,
    longest: int,
    chances: Floats,
    values: Ints,
    starts: Ints,
) -> int:
    """Fill `values` and `starts`, and return how many values there are, or -1 if room runs out."""
    filled = 0
    for sequence in range(len(starts)):
        first, length = bounds[sequence], bounds[sequence + 1] - bounds[sequence]
        ends = length > 0 and like[first + length - 1] == end
        starts[sequence] = filled
        known = 0
        for step in range(longest if ends else length):
            if filled == len(values):
                return -1
            value = like[first + step] if step < length else 0
            if value != MISSING and known >= order:
                context = 0
                for back in range(order, 0, -1):
                    context = context * size + int(values[filled - back])
                value = _next_value(context, chances[filled], table)
            known = 0 if value == MISSING else known + 1
            values[filled] = value
            filled += 1
            if value == end:
                break
    return filled


def simulate_like(transitions: Transitions, like: Dataset, rng: np.random.Generator) -> Dataset:
    """Keep each sequence's first values and its gaps. A journey runs until the chain ends it."""
    like = _written_out(like)
    cumulative = np.append(0.0, np.cumsum(transitions.masses))
    edges = np.append(transitions.firsts, len(transitions.keys))
    table = (transitions.contexts, edges, transitions.targets, cumulative)
    end, longest = _NO_END if like.end is None else like.end, _LONGEST * int(like.lengths.max())
    starts = np.empty(len(like.starts), np.int64)
    chances, filled = np.zeros(0), -1
    while filled < 0:
        if len(chances) > max(limits.TRANSITIONS, 4 * like.size):
            raise LimitError("This chain ends its journeys too rarely to generate data like these.")
        chances = np.append(chances, rng.random(len(chances) or like.size))
        values = np.empty(len(chances), np.int32)
        shape = (transitions.order, transitions.size, end, longest)
        walk = _walk.sized(10 * len(values))
        filled = walk(like.values, like.bounds, table, *shape, chances, values, starts)
    times = like.times if like.end is None else None
    return replace(like, values=values[:filled], starts=starts, times=times)


def _written_out(data: Dataset) -> Dataset:
    """Counted sequences, with each repeat as a sequence of its own."""
    if data.weights is None:
        return data
    limits.require_within(int(data.weights.sum()), limits.TRANSITIONS, "sequences to generate")
    sources = np.repeat(np.arange(len(data.starts)), np.ceil(data.weights).astype(np.int64))
    lengths = data.lengths[sources]
    starts = np.cumsum(lengths) - lengths
    places = np.arange(lengths.sum()) + np.repeat(data.starts[sources] - starts, lengths)
    return replace(data, values=data.values[places], starts=starts, weights=None, times=None)


def warm_up() -> None:
    data = Dataset.from_sequences(["ab"])
    table = (np.arange(2), np.arange(3), np.arange(2), np.arange(3.0))
    room = (np.zeros(2), np.zeros(2, np.int32), np.zeros(1, np.int64))
    _walk(data.values, data.bounds, table, 1, 2, _NO_END, 2, *room)
