"""How long a chain takes to forget where it began."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from engine.analysis.caching import per_chain
from engine.analysis.classes import classes, periods
from engine.analysis.evolution import affordable_time, doublings, evolve, time_unit
from engine.analysis.stationary import stationary
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.errors import LimitError
from engine.progress import checkpoint

MIXING_LIMIT = 1_000
THRESHOLD = 0.25
_TIE = 1e-12
_MOST_DOUBLINGS = 240
_BINARY_DIGITS = 44
_FINER_THAN_A_UNIT = 2.0**-24
QUICK_WORK = 5e8
_NEARLY_THERE = 0.01
_FEWEST_STEPS = 10


def distance(laws: Floats, limit: Floats) -> float:
    """Total variation: of a distribution, or of the furthest row of a matrix."""
    return float(np.abs(laws - limit).sum(axis=-1).max() / 2)


def mixes(chain: Chain) -> bool:
    """Whether every start leads to the same limit."""
    return classes(chain).closed_count == 1 and bool(periods(chain)[0] == 1)


@per_chain
def mixing_time(chain: Chain) -> float | None:
    """The first time at which every start is within 1/4 of the limit, or None if there is none."""
    if not mixes(chain):
        return None
    chain.dense("The mixing time", MIXING_LIMIT)
    if chain.size == 1:
        return 0.0
    limit = stationary(chain).within
    unit = time_unit(chain) * (_FINER_THAN_A_UNIT if chain.kind is Kind.RATES else 1)
    too_soon: deque[tuple[float, Floats]] = deque(maxlen=_BINARY_DIGITS)
    for count, power in enumerate(doublings(chain, unit)):
        if distance(power, limit) <= THRESHOLD + _TIE:
            break
        if count == _MOST_DOUBLINGS:
            raise LimitError(f"The mixing time is more than {unit * 2.0**count:.0e}.")
        too_soon.append((unit * 2.0**count, power))
    # The distance never grows, so the last time that is too soon can be found digit by digit.
    time, reached = 0.0, np.eye(chain.size)
    for span, power in reversed(too_soon):
        checkpoint()
        further = reached @ power
        if distance(further, limit) > THRESHOLD + _TIE:
            time, reached = time + span, further
    return time + unit


def round_horizon(chain: Chain, time: float) -> float:
    """The next of 1, 1.5, 2, 3, 5, 10, ... that makes a sensible end for a plot."""
    time = max(time, _FEWEST_STEPS) if chain.kind is Kind.STEPS else time or 1.0
    power = 10.0 ** math.floor(math.log10(time))
    return next(power * step for step in (1, 1.5, 2, 3, 5, 10) if power * step >= time * (1 - _TIE))


def settling_horizon(chain: Chain, start: Floats, limit: Floats) -> float:
    """About when the distance to the long run stops falling, or as far as is quick to follow."""
    unit = time_unit(chain)
    reach = min(affordable_time(chain, QUICK_WORK) / unit, 2.0**128)
    times = unit * 2.0 ** np.arange(max(int(math.log2(reach)), 1) + 1)
    distances = _until_near(evolve(chain, start, times), limit)
    floor = distances[-1] if distances[-1] > _NEARLY_THERE else 0
    first = next(index for index, each in enumerate(distances) if each <= floor + _NEARLY_THERE)
    rounds = min(2.0 * periods(chain).max(), reach) if chain.kind is Kind.STEPS else 16 * unit
    return round_horizon(chain, max(times[first], rounds))


def _until_near(laws: Iterable[Floats], limit: Floats) -> list[float]:
    distances = []
    for law in laws:
        distances.append(distance(law, limit))
        if distances[-1] <= _NEARLY_THERE:
            break
    return distances
