"""Tables of what followed each context, with an entry only for the cells that are not zero.

A context is the `order` values before an observation. With S states, a cell's key is the number
whose base-S digits are its context, oldest first, and then the value that followed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.progress import checkpoint

MOST_KEYS = 2**62
# Keys are made a piece at a time, so that they never leave the processor's cache.
_CHUNK = 2**16
# Up to this many possible keys, an array of them all is quicker than sorting or searching.
_DENSE_KEYS = 2**22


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
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], 0.0)


def _key_chunks(data: Dataset, scored: Bools, order: int, size: int) -> Iterator[NDArray[Any]]:
    dtype = np.int32 if size ** (order + 1) < 2**31 else np.int64
    yield np.zeros(0, dtype)
    for first in range(order, data.size, _CHUNK):
        checkpoint()
        last = min(first + _CHUNK, data.size)
        wanted = scored[first:last]
        if wanted.any():
            keys = data.values[first - order : last - order].astype(dtype)
            for back in reversed(range(order)):
                keys *= size
                keys += data.values[first - back : last - back]
            yield keys if wanted.all() else keys[wanted]


def cell_keys(sample: Sample, order: int, size: int) -> Ints:
    """The key of each observation."""
    return np.concatenate(list(_key_chunks(sample.data, sample.mask, order, size)))


def count(data: Dataset, order: int = 1, scored: Bools | None = None) -> Transitions:
    """Count the `scored` values, by default all those that have a context."""
    scored = data.preceded(order) if scored is None else scored
    size = len(data.states)
    span = size ** (order + 1)
    chunks = _key_chunks(data, scored, order, size)
    if data.weights is not None:
        keys, cells = np.unique(np.concatenate(list(chunks)), return_inverse=True)
        counts = np.bincount(cells, np.repeat(data.weights, data.lengths)[scored])
    elif span <= _CHUNK:
        keys, counts = np.arange(span), np.zeros(span, np.int64)
        for chunk in chunks:
            counts += np.bincount(chunk, minlength=span)
    elif span <= min(_DENSE_KEYS, 4 * data.size):
        keys, counts = np.arange(span), np.bincount(np.concatenate(list(chunks)), minlength=span)
    else:
        keys, counts = np.unique(np.concatenate(list(chunks)), return_counts=True)
    seen = counts > 0
    return Transitions(order, size, keys[seen].astype(np.int64), counts[seen].astype(np.float64))


_counted: WeakKeyDictionary[Sample, dict[int, Transitions]] = WeakKeyDictionary()


def counts_of(sample: Sample, order: int) -> Transitions:
    """Remembered, as the fit, the evidence, the tests and each pseudo-count all start from them."""
    known = _counted.setdefault(sample, {})
    if order not in known:
        known[order] = count(sample.data, order, sample.mask)
    return known[order]
