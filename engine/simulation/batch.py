"""Simulates a given number of steps in one call."""

import math
import operator
import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np

from engine import limits
from engine.arrays import Ints
from engine.chain import Chain
from engine.counts.rule import CEILING, CEILING_TEXT, Rule
from engine.errors import MarkovError
from engine.progress import checkpoint
from engine.simulation.runs import Dynamics, Process, Runs, Start

MOST_VALUES = 2_000_000_000
_JUMPS_AT_ONCE = 200_000


def simulate(
    chain: Process, steps: int, runs: int = 1, start: Any = None, seed: int | None = None
) -> Ints:
    """State indices, with a row for each run and `steps + 1` columns.

    `start` is a state's name or index, a distribution as an array or {name: weight}, or
    "stationary". It defaults to the first state. A chain with rates is read at times 0, 1, 2, ...
    A rule gives counts, and a run that has exploded stays at the ceiling.
    """
    steps, runs = _whole(steps, "steps", 0), _whole(runs, "runs", 1)
    limits.require_within(runs * (steps + 1), MOST_VALUES, "simulated values")
    seed = secrets.randbits(63) if seed is None else _whole(seed, "seed", 0)
    going = Runs(Dynamics.of(chain), _as_start(chain, start), runs, seed)
    if going.dynamics.rates is None:
        return going.advance(steps, steps).paths
    readings = np.repeat(going.states[:, None], steps + 1, axis=1)
    while going.time < steps:
        checkpoint(going.time / steps)
        stretch = going.advance(steps, 16 + _JUMPS_AT_ONCE // runs)
        first, last = math.floor(stretch.begin) + 1, math.floor(stretch.end)
        if first <= last:
            readings[:, first : last + 1] = stretch.at(np.arange(first, last + 1.0), runs)
    return readings


def _whole(value: Any, name: str, least: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, int | np.integer) or value < least:
        raise MarkovError(f"“{name}” must be a whole number, {least} or more, not {value!r}.")
    return operator.index(value)


def _as_start(process: Process, start: Any) -> Start:
    if isinstance(process, Rule):
        count = _whole(0 if start is None else start, "start", 0)
        if count >= CEILING:
            raise MarkovError(f"The start must be below the ceiling of {CEILING_TEXT}.")
        return Start.at(count)
    if isinstance(start, str):
        if start == "stationary" and start not in process.states:
            return _stationary_start(process)
        return Start.at(process.index(start))
    if start is None or isinstance(start, int | np.integer):
        if not 0 <= (start or 0) < process.size:
            raise MarkovError(f"The start must be from 0 to {process.size - 1:,}, not {start}.")
        return Start.at(int(start or 0))
    weights = np.zeros(process.size)
    try:
        if isinstance(start, Mapping):
            weights[[process.index(str(name)) for name in start]] = list(start.values())
        else:
            weights = np.asarray(start, dtype=np.float64).reshape(process.size)
    except (TypeError, ValueError) as error:
        raise MarkovError(f"The start must be a state, or one weight for each. {error}") from None
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise MarkovError("The start's weights cannot be negative, missing or all zero.")
    return Start.from_distribution(weights)


def _stationary_start(chain: Chain) -> Start:
    from engine.analysis.stationary import stationary

    return Start.from_distribution(np.mean(stationary(chain).distributions, axis=0))
