"""Where a chain spends its time in the long run, from a given start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.classes import classes, periods
from engine.analysis.leaving import Leaving
from engine.analysis.stationary import stationary
from engine.analysis.wide import Wide
from engine.arrays import Bools, Floats, Ints, read_only
from engine.building import start_distribution
from engine.chain import Chain
from engine.model import Model

_MOST_CLOCKED_ENTRIES = 3_000_000
_EVEN = 1e-12


@dataclass(frozen=True, eq=False)
class LongRun:
    """The time average: each closed class's law, weighted by the probability of ending in it."""

    shares: Wide
    class_weights: Floats
    reached: Bools

    @cached_property
    def distribution(self) -> Floats:
        return read_only(self.shares.floats)


def start_of(model: Model, chain: Chain) -> Floats:
    """The model's start, or the long run from it if the model asks for a stationary start."""
    start = start_distribution(model)
    return long_run(chain, start).distribution if model.setup.start_stationary else start


def _entered(moves: graph.Matrix, passing: Bools, start: Floats) -> Wide:
    """For each state outside `passing`, the probability that it is the first such state."""
    size = len(start)
    passing = passing & graph.search(moves, np.flatnonzero(start)).reached
    visits = Wide.of(np.zeros(size))
    visits[passing] = Leaving.of(moves, passing).visits(start[passing])
    sources, targets, values = graph.entries(moves)
    out = passing[sources] & ~passing[targets]
    begun = np.flatnonzero(~passing & (start > 0))
    amounts = Wide.of(np.concatenate([values[out], start[begun]]))
    amounts[: out.sum()] *= visits[sources[out]]
    return amounts.totals(np.concatenate([targets[out], begun]), size)


def long_run(chain: Chain, start: Floats) -> LongRun:
    return _long_run(chain, np.asarray(start, dtype=np.float64).tobytes())


@per_chain
def _long_run(chain: Chain, start: bytes) -> LongRun:
    law = stationary(chain)
    found = law.classes
    if law.unique:
        return LongRun(law.shares, np.ones(1), np.ones(1, dtype=np.bool_))
    entered = _entered(graph.moves_of(chain), ~found.recurrent, np.frombuffer(start))
    weights = entered.totals(found.labels, found.count) / entered.total()
    closed = weights[: found.closed_count]
    return LongRun(law.shares * weights[found.labels], closed.floats, closed.positive)


def converges(chain: Chain, start: Floats) -> bool | None:
    """Whether the distribution after n steps has a limit, or None if that is too costly to tell.

    A class of period d is d groups of states visited in turn. There is a limit only if the chain
    is equally likely to be at each of the d points of that round.
    """
    found, lengths = classes(chain), periods(chain)
    cycling = long_run(chain, start).reached & (lengths > 1)
    if not cycling.any():
        return True
    depths = graph.search(chain.matrix, found.roots).depths
    for period in np.unique(lengths[cycling]).tolist():
        labels = np.flatnonzero(cycling & (lengths == period))
        arrivals = _arrivals_by_clock(chain, start, period)
        if arrivals is None:
            return None
        states, clocks, amounts = arrivals
        kept = graph.mask(labels, found.count)[found.labels[states]]
        rounds = np.searchsorted(labels, found.labels[states[kept]])
        points = rounds * period + (depths[states[kept]] - clocks[kept]) % period
        masses = amounts[kept].totals(points, len(labels) * period)
        each_round = np.repeat(np.arange(len(labels)), period)
        shares = (masses / masses.totals(each_round, len(labels))[each_round]).floats
        if np.abs(shares * period - 1).max() > _EVEN:
            return False
    return True


def _arrivals_by_clock(chain: Chain, start: Floats, period: int) -> tuple[Ints, Ints, Wide] | None:
    """The state and time, modulo the period, at which a closed class is entered, and how likely."""
    transient = ~classes(chain).recurrent
    if not start[transient].any():
        return np.arange(chain.size), np.zeros(chain.size, dtype=np.int64), Wide.of(start)
    sources, targets, values = graph.entries(chain.matrix)
    kept = transient[sources]
    if (kept.sum() + chain.size) * period > _MOST_CLOCKED_ENTRIES:
        return None
    ticks = np.arange(period)[:, None]
    clocked = graph.from_entries(
        (sources[kept] + ticks * chain.size).ravel(),
        (targets[kept] + (ticks + 1) % period * chain.size).ravel(),
        np.tile(values[kept], period),
        period * chain.size,
    )
    begun = np.concatenate([start, np.zeros((period - 1) * chain.size)])
    clocks, states = np.divmod(np.arange(len(begun)), chain.size)
    return states, clocks, _entered(clocked, np.tile(transient, period), begun)
