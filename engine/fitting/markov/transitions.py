"""Tables of what followed each context, with an entry only for the cells that are not zero.

A context is the `order` values before an observation. With S states, a cell's key is the number
whose base-S digits are its context, oldest first, and then the value that followed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import iadd
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints, read_only
from engine.data.dataset import Dataset, Sample
from engine.jit import kernel
from engine.progress import CORES, checkpoint, thread_map

MOST_KEYS = 2**62
# Keys are made a piece at a time, so that they never leave the processor's cache.
_CHUNK = 2**16
# Up to this many possible keys, an array of them all is quicker than sorting or searching.
_DENSE_KEYS = 2**22
_LONG = 500_000
_MOST_THREADS = 4


@dataclass(frozen=True, eq=False)
class Transitions:
    """`keys` rise, and each has a positive mass: a count, or anything proportional to a chance."""

    order: int
    size: int
    keys: Ints
    masses: Floats

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Transitions":
        keys = np.flatnonzero(matrix)
        return cls(1, len(matrix), keys, matrix.ravel()[keys])

    @cached_property
    def targets(self) -> Ints:
        return self.keys % self.size

    @cached_property
    def firsts(self) -> Ints:
        """Where each context's cells begin."""
        return np.flatnonzero(np.diff(self.keys // self.size, prepend=-1))

    @cached_property
    def contexts(self) -> Ints:
        return self.keys[self.firsts] // self.size

    @cached_property
    def totals(self) -> Floats:
        return np.add.reduceat(self.masses, self.firsts)

    @cached_property
    def rows(self) -> Ints:
        """For each cell, the index of its context."""
        return np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=len(self.keys)))

    @cached_property
    def shares(self) -> Floats:
        return self.masses / self.totals[self.rows]

    @property
    def frequencies(self) -> Floats:
        """The total mass of each following value."""
        return np.bincount(self.targets, self.masses, self.size).astype(np.float64)

    def with_masses(self, masses: Floats) -> "Transitions":
        return replace(self, keys=self.keys[masses > 0], masses=masses[masses > 0])

    def dense(self) -> Floats:
        table = np.zeros((self.size**self.order, self.size))
        table.ravel()[self.keys] = self.masses
        return table

    def masses_at(self, keys: Ints) -> Floats:
        return _look_up(self.keys, self.masses, keys)

    def totals_at(self, contexts: Ints) -> Floats:
        return _look_up(self.contexts, self.totals, contexts)

    def chances_at(self, keys: Ints, pseudo_count: float = 0.0) -> Floats:
        """With no pseudo-count, nothing has a chance after a context that has no cells."""
        totals = self.totals_at(keys // self.size) + self.size * pseudo_count
        return (self.masses_at(keys) + pseudo_count) / np.where(totals > 0, totals, 1)

    def context_name(self, context: int, states: Sequence[str]) -> str:
        places = (self.size**power for power in reversed(range(self.order)))
        return ", ".join(states[int(context) // place % self.size] for place in places)


def _look_up(keys: Ints, values: Floats, wanted: Ints) -> Floats:
    if not len(keys):
        return np.zeros(np.shape(wanted))
    span = int(keys[-1]) + 1
    if span <= min(_DENSE_KEYS, 16 * wanted.size):
        table = np.zeros(span + 1)
        table[keys] = values
        return table.take(wanted, mode="clip")
    # Searching in order keeps a large table in the cache, which more than repays the sort.
    rising = np.argsort(wanted, axis=None)
    ordered = wanted.ravel()[rising]
    places = np.minimum(np.searchsorted(keys, ordered), len(keys) - 1)
    found = np.empty(wanted.size)
    found[rising] = np.where(keys[places] == ordered, values[places], 0.0)
    return found.reshape(wanted.shape)


def _key_chunks(data: Dataset, scored: Bools, order: int, size: int) -> Iterator[NDArray[Any]]:
    dtype: Any = np.int32 if size ** (order + 1) < 2**31 else np.int64
    yield np.zeros(0, dtype)
    for first in range(order, data.size, _CHUNK):
        checkpoint()
        last = min(first + _CHUNK, data.size)
        wanted = scored[first:last]
        if wanted.any():
            keys: Ints = data.values[first - order : last - order].astype(dtype)
            for back in reversed(range(order)):
                keys *= size
                keys += data.values[first - back : last - back]
            yield keys if wanted.all() else keys[wanted]


def cell_keys(sample: Sample, order: int, size: int) -> Ints:
    """The key of each observation."""
    return np.concatenate(list(_key_chunks(sample.data, sample.mask, order, size)))


@kernel
def _tally(
    values: Ints,
    bounds: Ints,
    scored: Bools,
    backs: tuple[int, ...],
    size: int,
    part: Ints,
    counts: Ints,
) -> None:
    """Add the keys at positions part[0] to part[1]. An empty `scored` stands for all of them.

    `backs` counts down from the order to 0. As a tuple, it lets the compiler unroll the key.
    """
    masked, order = len(scored) > 0, len(backs) - 1
    for sequence in range(np.searchsorted(bounds, part[0], side="right") - 1, len(bounds) - 1):
        if bounds[sequence] >= part[1]:
            break
        first, last = max(bounds[sequence] + order, part[0]), min(bounds[sequence + 1], part[1])
        # Unsigned indices spare Numba its test for negative ones, which doubles the speed.
        for place in range(np.uint64(first), np.uint64(max(first, last))):
            key, least = 0, 0
            for back in backs:
                value = values[place - np.uint64(back)]
                key, least = key * size + value, least | value
            if least >= 0 and not (masked and not scored[place]):
                counts[np.uint64(key)] += 1


def _tallied(data: Dataset, order: int, scored: Bools | None) -> Ints:
    """One pass on every core, with no array of keys. It pays for loading Numba on long data."""
    size = len(data.states)
    mask = read_only(np.zeros(0, np.bool_) if scored is None else scored.view())

    def tally(part: tuple[int, int]) -> Ints:
        counts = np.zeros(size ** (order + 1), np.uint32)
        _tally(
            data.values,
            data.bounds,
            mask,
            tuple(range(order, -1, -1)),
            size,
            np.array(part),
            counts,
        )
        return counts

    cuts = np.linspace(0, data.size, min(CORES, _MOST_THREADS) + 1).astype(np.int64)
    return reduce(iadd, thread_map(tally, pairwise(cuts)))


def count(data: Dataset, order: int = 1, scored: Bools | None = None) -> Transitions:
    """Count the `scored` values, by default all those that have a context."""
    size = len(data.states)
    if data.weights is None and data.size > _LONG and size ** (order + 1) <= _DENSE_KEYS:
        tallies = _tallied(data, order, scored)
        keys = np.flatnonzero(tallies > 0)
        return Transitions(order, size, keys, tallies.take(keys).astype(np.float64))
    scored = data.preceded(order) if scored is None else scored
    each = np.concatenate(list(_key_chunks(data, scored, order, size)))
    if data.weights is None:
        keys, counts = np.unique(each, return_counts=True)
    else:
        keys, cells = np.unique(each, return_inverse=True)
        counts = np.bincount(cells, np.repeat(data.weights, data.lengths)[scored])
    seen = counts > 0
    return Transitions(order, size, keys[seen].astype(np.int64), counts[seen].astype(np.float64))


_counted: WeakKeyDictionary[Sample, dict[int, Transitions]] = WeakKeyDictionary()


def counts_of(sample: Sample, order: int) -> Transitions:
    """Remembered, as the fit, the evidence, the tests and each pseudo-count all start from them."""
    known = _counted.setdefault(sample, {})
    if order not in known:
        known[order] = count(sample.data, order, sample.mask)
    return known[order]


def warm_up() -> None:
    for order in range(4):
        _tallied(Dataset.from_sequences(["ab"]), order, None)
