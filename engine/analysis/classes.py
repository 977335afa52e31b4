"""Communicating classes and periods, from the graph of non-zero entries alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.arrays import Bools, Ints, read_only
from engine.chain import Chain, Kind


@dataclass(frozen=True, eq=False)
class Classes:
    """Each state's class. Closed classes come first, and each kind in order of its first state."""

    labels: Ints
    count: int
    closed_count: int

    @property
    def irreducible(self) -> bool:
        return self.count == 1

    @cached_property
    def recurrent(self) -> Bools:
        return read_only(self.labels < self.closed_count)

    @cached_property
    def sizes(self) -> Ints:
        return read_only(np.bincount(self.labels))

    @cached_property
    def _grouped(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.labels, kind="stable")
        return read_only(order), np.concatenate([[0], np.cumsum(self.sizes)])

    def members(self, label: int) -> Ints:
        order, starts = self._grouped
        return order[starts[label] : starts[label + 1]]

    @cached_property
    def firsts(self) -> Ints:
        order, starts = self._grouped
        return read_only(order[starts[:-1]])

    @property
    def roots(self) -> Ints:
        """The first state of each closed class."""
        return self.firsts[: self.closed_count]

    @property
    def absorbing(self) -> Ints:
        states: Ints = self.roots[self.sizes[: self.closed_count] == 1]
        return states


def _components(chain: Chain) -> Ints:
    """For each state, the first state that it communicates with."""
    if chain.is_dense:
        origin = np.zeros(1, dtype=np.int64)
        both_ways = (chain.matrix, chain.matrix.T)
        if all(graph.search(matrix, origin).reached.all() for matrix in both_ways):
            return np.zeros(chain.size, dtype=np.int64)
    if chain.size <= graph.SMALL:
        reach = (graph.as_dense(chain.matrix) != 0) | np.eye(chain.size, dtype=np.bool_)
        for _ in range(chain.size.bit_length()):
            paths = reach.astype(np.float32)
            reach = paths @ paths > 0
        firsts: Ints = (reach & reach.T).argmax(axis=1)
        return firsts
    from scipy.sparse.csgraph import connected_components

    count, found = connected_components(chain.sparse, connection="strong")
    firsts = np.full(count, chain.size)
    np.minimum.at(firsts, found, np.arange(chain.size))
    components: Ints = firsts[found]
    return components


@per_chain
def classes(chain: Chain) -> Classes:
    firsts = _components(chain)
    if not firsts.any():
        return Classes(read_only(firsts), 1, 1)
    sources, targets, _ = graph.entries(chain.matrix)
    leaks = graph.mask(firsts[sources[firsts[sources] != firsts[targets]]], chain.size)
    leads = firsts == np.arange(chain.size)
    closed = np.flatnonzero(leads & ~leaks)
    ranked = np.concatenate([closed, np.flatnonzero(leaks)])
    labels = np.empty(chain.size, dtype=np.int64)
    labels[ranked] = np.arange(len(ranked))
    return Classes(read_only(labels[firsts]), len(ranked), len(closed))


@per_chain
def class_periods(chain: Chain) -> Ints:
    """The period of every class: 0 if it cannot be returned to, and 1 in continuous time."""
    found = classes(chain)
    lazy = graph.mask(found.labels[chain.matrix.diagonal() > 0], found.count)
    if chain.kind is Kind.RATES or (lazy | (found.sizes == 1)).all():
        return read_only((lazy | (chain.kind is Kind.RATES)).astype(np.int64))
    sources, targets, values = graph.entries(chain.matrix)
    inner = chain.matrix
    if not found.irreducible:
        kept = found.labels[sources] == found.labels[targets]
        sources, targets = sources[kept], targets[kept]
        inner = graph.from_entries(sources, targets, values[kept], chain.size)
    depths = graph.search(inner, found.firsts).depths
    slips = (depths[sources] + 1 - depths[targets]).astype(np.int64)
    result = np.zeros(found.count, dtype=np.int64)
    np.gcd.at(result, found.labels[sources], slips)
    return read_only(result)


def periods(chain: Chain) -> Ints:
    """The period of each closed class."""
    return class_periods(chain)[: classes(chain).closed_count]
