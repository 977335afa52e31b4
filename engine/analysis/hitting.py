"""Arriving at a set of targets, before any state to avoid. Arrival at a target takes no time."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.evolution import evolve
from engine.analysis.leaving import Leaving
from engine.analysis.wide import Wide
from engine.arrays import Bools, Floats
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import MarkovError


@dataclass(frozen=True, eq=False)
class Hitting:
    """By starting state. `possible` and `certain` come from the graph, so no rounding sways them.

    `chances` and `durations` (the mean among runs that arrive) hold values past a float's range.
    """

    targets: Bools
    possible: Bools
    certain: Bools
    chances: Wide
    durations: Wide

    @cached_property
    def probability(self) -> Floats:
        return np.minimum(self.chances.floats, 1)

    @cached_property
    def mean_if_arriving(self) -> Floats:
        """NaN where no run arrives."""
        return np.where(self.possible, self.durations.floats, np.nan)

    @cached_property
    def mean(self) -> Floats:
        return np.where(self.certain, self.mean_if_arriving, np.inf)

    def from_start(self, start: Floats) -> tuple[Wide, Wide]:
        """The probability of arriving from a distribution, and the mean among runs that do."""
        arriving = self.chances * start
        chance = arriving.total()
        return chance, (arriving * self.durations).total() / (chance if chance.positive else 1.0)


@dataclass(frozen=True, eq=False)
class ArrivalLaw:
    """The probability of having arrived by each time, and the probability or density just then."""

    times: Floats
    arrived: Floats
    density: Floats


def _arrival_sets(
    chain: Chain, moves: graph.Matrix, targets: Collection[int], avoid: Collection[int]
) -> tuple[Bools, Bools, Bools]:
    """The targets, the states that can arrive, and those that are sure to."""
    goals, barred = graph.mask(targets, chain.size), graph.mask(avoid, chain.size)
    if not goals.any():
        raise MarkovError("Choose at least one target state.")
    if (both := goals & barred).any():
        name = chain.states[int(both.argmax())]
        raise MarkovError(f"“{name}” is both a target and a state to avoid.")
    possible = graph.can_reach(moves, goals, ~barred)
    certain = possible if possible.all() else ~graph.can_reach(moves, ~possible, ~goals)
    return goals, possible, certain


def hitting(chain: Chain, targets: Collection[int], avoid: Collection[int] = ()) -> Hitting:
    return _hitting(chain, frozenset(targets), frozenset(avoid))


@per_chain
def _hitting(chain: Chain, targets: frozenset[int], avoid: frozenset[int]) -> Hitting:
    moves = graph.moves_of(chain)
    goals, possible, certain = _arrival_sets(chain, moves, targets, avoid)
    on_the_way = possible & ~goals
    system = Leaving.of(moves, on_the_way)
    chances, durations = Wide.of(certain), Wide.of(np.zeros(chain.size))
    if (unsure := possible & ~certain).any():
        found = system.totals(graph.sums_into(moves, goals)[on_the_way])
        chances[unsure] = found[unsure[on_the_way]]
    # A step in x counts towards the mean in so far as the run goes on to arrive.
    durations[on_the_way] = system.totals(chances[on_the_way]) / chances[on_the_way]
    return Hitting(goals, possible, certain, chances, durations)


def _stopped(chain: Chain, at: Bools) -> Chain:
    """The chain with these states made absorbing."""
    sources, targets, values = graph.entries(chain.matrix)
    kept, ends = ~at[sources], np.flatnonzero(at)
    matrix = graph.from_entries(
        np.concatenate([sources[kept], ends]),
        np.concatenate([targets[kept], ends]),
        np.concatenate([values[kept], np.full(len(ends), float(chain.kind is Kind.STEPS))]),
        chain.size,
    )
    return Chain(matrix, NumberedStates(chain.size), chain.kind)


def arrival_law(
    chain: Chain, start: Floats, targets: Collection[int], avoid: Collection[int], times: ArrayLike
) -> ArrivalLaw:
    goals = graph.mask(targets, chain.size)
    ends = goals | graph.mask(avoid, chain.size)
    entering = np.where(ends, 0, graph.sums_into(chain.matrix, goals))
    moments = np.asarray(times, dtype=np.float64)
    # A run arrives at step n from where it was at step n - 1.
    lag = 1 if chain.kind is Kind.STEPS else 0
    laws = evolve(_stopped(chain, ends), start, np.maximum(moments - lag, 0))
    before, density = np.array([(law[goals].sum(), law @ entering) for law in laws]).T
    if not lag:
        return ArrivalLaw(moments, before, density)
    first: Bools = moments == 0
    arrived = np.minimum(before + density * ~first, 1)
    return ArrivalLaw(moments, arrived, before * first + density * ~first)
