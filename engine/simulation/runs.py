"""Runs of a chain that can be carried on for as long as wanted, a stretch at a time."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from engine.arrays import Floats, Ints
from engine.chain import Chain, Kind
from engine.counts.rule import Rule
from engine.simulation.alias import AliasSampler
from engine.simulation.machine import RuleSampler
from engine.simulation.sampler import Sampler
from engine.simulation.streams import coming, new_streams, scrambled, skip

Process: TypeAlias = Chain | Rule


@dataclass(frozen=True, eq=False)
class Start:
    """A distribution over a few states, or counts."""

    states: Ints
    weights: Floats

    @classmethod
    def at(cls, state: int) -> "Start":
        return cls(np.array([state]), np.ones(1))

    @classmethod
    def from_distribution(cls, distribution: Floats) -> "Start":
        states = np.flatnonzero(distribution)
        return cls(states, distribution[states])

    def draw(self, uniforms: Floats) -> Ints:
        totals = np.cumsum(self.weights)
        drawn: Ints = self.states[np.searchsorted(totals, uniforms * totals[-1])]
        return drawn


@dataclass(frozen=True, eq=False)
class Stretch:
    """The runs from time `begin` to `end`. Column 0 of `paths` is where they were at `begin`.

    For rates, `times` says when each state was entered, and entries after `end` are to be ignored.
    """

    begin: float
    end: float
    paths: Ints
    times: Floats | None = None

    def durations(self) -> Floats | None:
        if self.times is None:
            return None
        return np.diff(np.clip(self.times, self.begin, self.end), append=self.end)

    def at(self, moments: Floats, runs: int) -> Ints:
        """The states of the first few runs at these times."""
        if self.times is None:
            return self.paths[:runs, (moments - self.begin).astype(np.intp)]
        pairs = zip(self.paths[:runs], self.times, strict=False)
        return np.array(
            [path[np.searchsorted(times, moments, "right") - 1] for path, times in pairs]
        )


@dataclass(frozen=True, eq=False)
class Dynamics:
    """What moves the runs. `rates` is each state's rate of leaving, in continuous time."""

    sampler: Sampler
    rates: Floats | None = None

    @classmethod
    def of(cls, process: Process) -> "Dynamics":
        if isinstance(process, Rule):
            return cls(RuleSampler.of(process))
        timed = process.kind is Kind.RATES
        return cls(AliasSampler.of(process), np.abs(process.matrix.diagonal()) if timed else None)


class Runs:
    """`chosen` picks some of the runs, which then move just as they would among the rest."""

    def __init__(
        self, dynamics: Dynamics, start: Start, count: int, seed: int, chosen: slice = slice(None)
    ) -> None:
        self.dynamics = dynamics
        self.time = 0.0
        self._streams = new_streams(seed, count, chosen)
        self._clocks = scrambled(~self._streams)
        self.states: Ints = start.draw(coming(self._streams, 1)[:, 0]).astype(
            dynamics.sampler.dtype
        )
        self._entered = np.zeros(self.states.size)
        skip(self._streams, 1)

    def carry_on_with(self, dynamics: Dynamics) -> None:
        """Holding times have no memory, so each clock may start afresh."""
        self.dynamics = dynamics
        self._entered = np.full(self.states.size, self.time)
        skip(self._clocks, 1)

    def next_jumps(self) -> Floats:
        """When each run will next move. In steps, that is the next step."""
        if self.dynamics.rates is None:
            return np.full(self.states.size, self.time + 1)
        return self._jump_times(self.states[:, None], self.dynamics.rates)[:, 1]

    def advance(self, until: float, most: int) -> Stretch:
        """Go on to time `until`, or less far if some run would need more than `most` moves."""
        rates, begin = self.dynamics.rates, self.time
        if rates is None:
            paths = self._walk(int(min(until - begin, most)))
            self.states, self.time = paths[:, -1].copy(), begin + paths.shape[1] - 1
            return Stretch(begin, self.time, paths)
        likely = 2 * (until - begin) * rates[self.states].max() if until < math.inf else most
        moves = int(min(most, likely + 16))
        paths = self._walk(moves)
        times = self._jump_times(paths[:, :-1], rates)
        self.time = min(until, float(times[:, -1].min()))
        made = np.count_nonzero((times[:, 1:] <= self.time) & (times[:, 1:] < np.inf), axis=1)
        skip(self._streams, made - moves)
        skip(self._clocks, made)
        last = np.arange(made.size), made
        self.states, self._entered = paths[last], times[last]
        return Stretch(begin, self.time, paths, times)

    def move(self, moves: int) -> tuple[Ints, Floats | None]:
        """The paths of this many steps or jumps, and the jumps' times. It leaves no common time."""
        paths, times = self._walk(moves), None
        self.states = paths[:, -1].copy()
        if self.dynamics.rates is not None:
            times = self._jump_times(paths[:, :-1], self.dynamics.rates)
            self._entered = times[:, -1].copy()
            skip(self._clocks, moves)
        return paths, times

    def _walk(self, steps: int) -> Ints:
        paths: Ints = np.empty((self.states.size, steps + 1), self.states.dtype)
        paths[:, 0] = self.states
        self.dynamics.sampler.advance(paths, self._streams)
        return paths

    def _jump_times(self, left: Ints, rates: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            holding = -np.log(coming(self._clocks, left.shape[1])) / rates[left]
            return np.cumsum(np.column_stack([self._entered, holding]), axis=1)
