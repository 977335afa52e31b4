"""Exact distributions to lay beside the runs, worked out only as far as they have come."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis.evolution import affordable_time, distributions_at, time_grid
from engine.analysis.hitting import arrival_law, hitting
from engine.analysis.long_run import long_run
from engine.arrays import Floats, Ints
from engine.chain import Chain
from engine.counts.cuts import cut, doubling_ranges, escape_pulls
from engine.counts.hitting import hitting as rule_hitting
from engine.counts.long_run import LongRun
from engine.counts.rule import CEILING, Rule
from engine.counts.tail import Fate
from engine.errors import MarkovError
from engine.simulation.runs import Process, Start

# Multiplications, at about a nanosecond each.
_WORK_PER_FRAME = 3e7
_WORK_PER_CURVE = 1e9
_MOST_FRAMES_BEHIND = 2_000
_LEAST_CUT = 600
_VISIBLE = 1e-3


@dataclass(frozen=True, eq=False)
class _Finite:
    """`states` names the chain's states. A rule's chain has one more, for outside the cut.

    Up to `trusted`, leaving the cut makes no visible difference.
    """

    chain: Chain
    states: Ints
    start: Floats
    trusted: float


class Forecast:
    """For runs that set out from `start`."""

    def __init__(
        self, process: Process, start: Start, counts: LongRun | None, reach: int = 0
    ) -> None:
        self._process, self._start, self._counts, self._reach = process, start, counts, reach
        self._time, self._law, self._is_settled = 0.0, np.zeros(0), False
        self._curve: tuple[float, Floats, Floats] | None = None
        self._mean: list[tuple[float, float] | None] = []
        self.is_catching_up = False

    @cached_property
    def _finite(self) -> _Finite | None:
        process, start = self._process, self._start
        if isinstance(process, Chain):
            spread = np.bincount(start.states, start.weights, process.size).astype(np.float64)
            return _Finite(process, np.arange(process.size), spread, np.inf)
        assert self._counts is not None
        found = self._counts.survey
        high = next(doubling_ranges(found, self._reach, _LEAST_CUT, self._counts.high or 0))[1]
        with suppress(MarkovError):
            made = cut(process, start.states, 0, high, 30)
            origin = tuple(zip(start.states.tolist(), start.weights.tolist(), strict=True))
            pull = escape_pulls(process, np.array([float(high)]))[0]
            escapes = found.tail.fate is Fate.ESCAPES and pull * high / 2 > -np.log(_VISIBLE)
            trusted = high / 2 if escapes else -1
            return _Finite(made.chain, made.counts, made.spread(origin), trusted)
        return None

    @cached_property
    def _limit(self) -> Floats:
        assert self._finite is not None
        if self._counts is None or self._counts.mixture is None or self._counts.lost:
            return long_run(self._finite.chain, self._finite.start).distribution
        counts, shares = self._counts.mixture
        at = np.searchsorted(self._finite.states, counts)
        return np.bincount(at, shares, self._finite.chain.size).astype(np.float64)

    def at(self, time: float) -> tuple[Ints, Floats, float] | None:
        """States, their probabilities, and the last state that is exact. None if out of reach."""
        if (finite := self._finite) is None:
            return None
        if not self._law.size:
            self._law = finite.start
        stride = np.ceil(affordable_time(finite.chain, _WORK_PER_FRAME))
        gap = time - self._time
        if gap > 0 and not self._is_settled:
            self._law = distributions_at(finite.chain, self._law, min(gap, stride))[0]
            self._time = time if gap <= stride else self._time + stride
            if gap > stride or self._counts is not None:
                self._is_settled = bool(np.abs(self._law - self._limit).sum() < 1e-7)
        behind = self._time < time and not self._is_settled
        self.is_catching_up = behind and min(gap, self._time) < _MOST_FRAMES_BEHIND * stride
        inside = self._law[: finite.states.size]
        exact_to = np.inf if 1 - inside.sum() < _VISIBLE else finite.trusted
        return None if behind or exact_to < 0 else (finite.states, inside, exact_to)

    def arrivals(
        self, targets: list[int], avoid: list[int], horizon: float
    ) -> tuple[Floats, Floats] | None:
        """The probability of having arrived by each time, as far as is affordable."""
        if (finite := self._finite) is None:
            return None
        if self._curve is None or not self._curve[0] / 4 <= horizon <= self._curve[0]:
            ends = [
                np.flatnonzero(np.isin(finite.states, each)).tolist() for each in (targets, avoid)
            ]
            furthest = min(2 * horizon, affordable_time(finite.chain, _WORK_PER_CURVE))
            times = time_grid(finite.chain, furthest)
            arrived = arrival_law(finite.chain, finite.start, ends[0], ends[1], times).arrived
            if finite.trusted < 0:
                outside, others = [finite.states.size], ends[0] + ends[1]
                lost = arrival_law(finite.chain, finite.start, outside, others, times).arrived
                times, arrived = times[lost < _VISIBLE], arrived[lost < _VISIBLE]
            self._curve = 2 * horizon, times, arrived
        return self._curve[1:]

    def eventually(self, targets: list[int], avoid: list[int]) -> tuple[float, float] | None:
        """The solver's probability of arriving, and its mean time among the runs that do."""
        if not self._mean:
            found = None
            with suppress(MarkovError):
                found = self._solved(targets, avoid)
            self._mean.append(found)
        return self._mean[0]

    def _solved(self, targets: list[int], avoid: list[int]) -> tuple[float, float] | None:
        start = self._start
        if isinstance(self._process, Rule):
            if start.states.max() >= CEILING:
                return None
            origin = tuple(zip(start.states.tolist(), start.weights.tolist(), strict=True))
            result = rule_hitting(self._process, origin, tuple(targets), tuple(avoid))
            return result.from_start[::2]
        assert self._finite is not None
        chance, mean = hitting(self._process, targets, avoid).from_start(self._finite.start)
        return float(chance.floats.item()), float(mean.floats.item())
