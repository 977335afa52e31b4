"""Solves large, tangled chains, which elimination would fill in, by Gauss-Seidel sweeps.

A small residual proves nothing on a slowly mixing chain. So two copies run from randomly different
starts, and an answer stands only once they agree in every entry: any slow mode keeps them apart.
Where they do stay apart, their ratio shows the slow parts. These are lumped, and the flows among
the lumps are balanced exactly (iterative aggregation, after Koury, McAllister and Stewart).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from engine.analysis import graph
from engine.analysis.edges import Edges, weights_by_core
from engine.analysis.elimination import Unsolved
from engine.analysis.wide import Wide
from engine.arrays import Floats, Ints, Sparse
from engine.jit import kernel
from engine.progress import checkpoint

# The stationary weights of an irreducible matrix of moves.
Balancer: TypeAlias = Callable[[graph.Matrix], Wide]

_SWEEPS_PER_ROUND = 4
_ROUNDS_PER_REVIEW = 5
_MOST_ROUNDS = 600
_MOST_LUMPINGS = 8
_AGREED = 1e-13
_SETTLED = 4e-15
# Shrinking less than this in a review would take more rounds than are allowed.
_SLOW = 0.6
_WORTH_LUMPING = 0.2
_SMALLEST = 1e-280
_STRONG_SHARE = 0.01
_BANDS = 16
_FEW_LUMPS, _MANY_LUMPS = 300, 1_500
_TANGLED_FROM = 1_500


def is_tangled(moves: graph.Matrix) -> bool:
    """Whether elimination looks far dearer than sweeps: many states at one distance from one."""
    size = moves.shape[0]
    if isinstance(moves, np.ndarray) or size < _TANGLED_FROM:
        return False
    origins = np.array([0, size // 2, size - 1])
    depths = graph.search(moves, origins).depths
    widest = np.bincount(depths[depths >= 0]).max() / len(origins)
    return bool(widest**3 > 1_000 * moves.nnz)


@kernel
def _sweep(starts: Ints, sources: Ints, chances: Floats, flows: Floats) -> None:
    """Set each state's flow to its inflow, in both copies. The sums are Kahan's, for hubs."""
    for state in range(len(flows)):
        first = second = first_lost = second_lost = 0.0
        for entry in range(starts[state], starts[state + 1]):
            source, chance = np.uint32(sources[entry]), chances[entry]
            term = flows[source, 0] * chance - first_lost
            first, first_lost = first + term, (first + term - first) - term
            term = flows[source, 1] * chance - second_lost
            second, second_lost = second + term, (second + term - second) - term
        flows[state, 0], flows[state, 1] = first, second


def _run_round(into: Sparse, flows: Floats) -> None:
    arrays = (*graph.index_arrays(into), into.data, flows)
    for _ in range(_SWEEPS_PER_ROUND - 1):
        checkpoint()
        _sweep(*arrays)
    # Averaging two sweeps damps the oscillation of a periodic chain.
    earlier = flows.copy()
    _sweep(*arrays)
    flows += earlier
    for copy in flows.T:
        copy *= 0.5 ** np.frexp(copy.max())[1]
    if not flows.min() > _SMALLEST:
        raise Unsolved


def _spread(ratios: Floats) -> float:
    return float(ratios.max() / ratios.min() - 1)


class _Lumps:
    """A partition of the states, and the edges between its parts."""

    def __init__(self, into: Sparse, labels: Ints) -> None:
        self.labels, self._count = labels, int(labels.max()) + 1
        targets, sources, chances = graph.entries(into)
        crossing = np.flatnonzero(labels[sources] != labels[targets])
        pairs = labels[sources[crossing]].astype(np.int64) * self._count + labels[targets[crossing]]
        order = np.argsort(pairs, kind="stable")
        self._sources, self._chances = sources[crossing[order]], chances[crossing[order]]
        self._firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        self._pairs = np.divmod(pairs[order][self._firsts], self._count)

    def rebalance(self, flows: Floats, balanced: Balancer) -> None:
        for copy in flows.T:
            between = np.add.reduceat(copy[self._sources] * self._chances, self._firsts)
            if between.min() < _SMALLEST:
                raise Unsolved
            factors, _ = balanced(graph.from_entries(*self._pairs, between, self._count)).scaled()
            copy *= factors[self.labels]


def _parts(links: graph.Matrix, connection: str) -> Ints:
    from scipy.sparse.csgraph import connected_components

    labels: Ints = connected_components(graph.as_sparse(links), connection=connection)[1]
    return labels


def _slow_parts(into: Sparse, flows: Floats, lumps: _Lumps | None) -> Ints:
    """Split the lumps into parts that are strongly tied, and where the copies differ alike."""
    ratios = np.log(flows[:, 0] / flows[:, 1])
    bands = np.floor((ratios - np.median(ratios)) / (np.ptp(ratios) or 1) * _BANDS + 0.5)
    targets, sources, chances = graph.entries(into)
    tied = flows[sources, 0] * chances >= _STRONG_SHARE * flows[targets, 0]
    tied |= chances >= _STRONG_SHARE
    tied &= bands[sources] == bands[targets]
    if lumps:
        tied &= lumps.labels[sources] == lumps.labels[targets]
    ties = graph.from_entries(targets[tied], sources[tied], chances[tied], len(flows))
    return _parts(ties, "weak")


@dataclass(frozen=True)
class Iteration:
    """`balanced` solves the chain of the lumps. A `patient` iteration tries harder and longer."""

    balanced: Balancer
    patient: bool = False

    def weights(self, edges: Edges) -> Wide:
        """Stationary weights of an irreducible chain."""
        return weights_by_core(edges, self._swept) if self.patient else self._swept(edges)

    def visits(self, edges: Edges, exits: Wide, given: Wide) -> Wide:
        """x with x M = given: the long run of a chain that starts afresh on leaving."""
        size, pattern = edges.size, edges.pattern()
        ends, starts = np.flatnonzero(exits.positive), np.flatnonzero(given.positive)
        reached = np.flatnonzero(graph.search(pattern, starts).reached)
        # SciPy numbers classes against the flow. Sweeping with it crosses them all at once.
        reached = reached[np.argsort(-_parts(pattern, "strong")[reached], kind="stable")]
        renewed = (
            edges
            + Edges(ends, np.full(len(ends), size), exits[ends], size + 1)
            + Edges(np.full(len(starts), size), starts, given[starts], size + 1)
        )
        weights = self.weights(renewed.among(np.append(reached, size)))
        visits = Wide.of(np.zeros(size))
        visits[reached] = weights[:-1] / weights[-1:]
        return visits

    def totals(self, edges: Edges, exits: Wide, given: Wide) -> Wide:
        """x with M x = given, as the visits of the chain run backwards."""
        everywhere = Wide.of(np.ones(edges.size))
        visits = self.visits(edges, exits, everywhere)
        flows = edges.values * visits[edges.sources]
        backwards = Edges(edges.targets, edges.sources, flows, edges.size)
        return self.visits(backwards, everywhere, given * visits)

    def _swept(self, edges: Edges) -> Wide:
        totals = edges.values.totals(edges.sources, edges.size)
        chances = (edges.values / totals[edges.sources]).floats
        into = graph.as_sparse(
            graph.from_entries(edges.targets, edges.sources, chances, edges.size)
        )
        # An edge that underflows carries too little to matter, unless it is the only way out.
        if not chances.all() and _parts(into, "strong").any():
            raise Unsolved
        return Wide.of(self._flows(into)) / totals

    def _flows(self, into: Sparse) -> Floats:
        size, random = into.shape[0], np.random.default_rng(0)
        most_lumps = max(_MANY_LUMPS, size // 20) if self.patient else _FEW_LUMPS
        flows = random.uniform(0.5, 1.5, (size, 2))
        lumps, lumpings, reviewed = None, 0, np.inf
        for round_ in range(1, _MOST_ROUNDS + 1):
            before = flows[:, 0].copy()
            if lumps:
                lumps.rebalance(flows, self.balanced)
            _run_round(into, flows)
            apart, change = _spread(flows[:, 0] / flows[:, 1]), _spread(flows[:, 0] / before)
            if apart < _AGREED and change < _SETTLED * (10 if lumps else 1):
                return flows[:, 0]
            if round_ % _ROUNDS_PER_REVIEW:
                continue
            distance = np.log1p(max(apart, change))
            shrunk, reviewed = distance / reviewed, distance
            if shrunk > _WORTH_LUMPING and lumpings < _MOST_LUMPINGS and apart > _AGREED:
                lumpings += 1 if self.patient else _MOST_LUMPINGS // 2
                labels = _slow_parts(into, flows, lumps)
                if 0 < labels.max() < min(most_lumps, size // 2):
                    lumps, reviewed = _Lumps(into, labels), np.inf
                    flows[:, 1] = flows[:, 0] * random.uniform(0.5, 1.5, size)
            elif shrunk > (_SLOW if self.patient else _WORTH_LUMPING):
                break
        raise Unsolved
