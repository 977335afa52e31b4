"""Stationary distributions: π with π P = π, or π Q = 0. There is one for each closed class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.classes import Classes, classes
from engine.analysis.lazy import Lazy
from engine.analysis.leaving import class_weights, eliminated_weights
from engine.analysis.wide import Wide
from engine.arrays import Floats, read_only
from engine.chain import Chain, Kind
from engine.progress import checkpoint

# Small classes are solved together, as one block-diagonal system of about this many states.
_BATCH = 100_000


@dataclass(frozen=True, eq=False)
class Stationary:
    """`shares` holds each state's probability within its own closed class, and 0 if transient."""

    classes: Classes
    shares: Wide

    @property
    def unique(self) -> bool:
        return self.classes.closed_count == 1

    @cached_property
    def within(self) -> Floats:
        """The shares as floats."""
        return read_only(self.shares.floats)

    @property
    def distributions(self) -> Sequence[Floats]:
        """One vector over all states for each closed class, each made when it is asked for."""
        return Lazy(
            self.classes.closed_count,
            lambda label: read_only(np.where(self.classes.labels == label, self.within, 0.0)),
        )


@per_chain
def stationary(chain: Chain) -> Stationary:
    found, moves = classes(chain), graph.moves_of(chain)
    if found.irreducible:
        weights = class_weights(moves)
        return Stationary(found, weights / weights.total())
    weights = Wide.of(found.recurrent)
    sizes = found.sizes[: found.closed_count]
    for label in np.flatnonzero(sizes > graph.SMALL).tolist():
        checkpoint()
        members = found.members(label)
        weights[members] = class_weights(graph.restricted(moves, members))
    small = np.flatnonzero((sizes > 1) & (sizes <= graph.SMALL))
    batches = np.cumsum(sizes[small]) // _BATCH
    for labels in np.split(small, np.flatnonzero(np.diff(batches)) + 1):
        members = np.flatnonzero(graph.mask(labels, found.count)[found.labels])
        roots = np.searchsorted(members, found.roots[labels])
        weights[members] = eliminated_weights(graph.restricted(moves, members), roots)
    totals = weights.totals(found.labels, found.count)
    totals[found.closed_count :] = Wide.of(1.0)
    return Stationary(found, weights / totals[found.labels])


def return_frequencies(chain: Chain) -> Wide:
    """Returns to each state per step or unit of time: 1 over its mean return time (Kac).

    In continuous time a return follows a departure, so an absorbing state has none.
    """
    shares = stationary(chain).shares
    return shares * np.abs(chain.matrix.diagonal()) if chain.kind is Kind.RATES else shares
