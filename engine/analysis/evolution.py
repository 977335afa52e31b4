"""The distribution after n steps, or at time t, by sums and products of non-negative numbers.

Rates become steps of a Poisson clock (uniformisation). Far times are reached by squaring the
matrix, so a stiff chain costs only the logarithm of its stiffness.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from engine.analysis import graph
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.errors import LimitError, MarkovError
from engine.progress import checkpoint

MATRIX_LIMIT = 3_000
LATEST = 1e300
# Costs are in multiplications of a sparse product, each about a nanosecond.
_MOST_WORK = 6e10
_STEP_OVERHEAD = 5_000
_DENSE_SPEEDUP = 40
_SERIES_TERMS = 24
_POISSON_REACH = 10


def clock_rate(chain: Chain) -> float:
    """Steps per unit of time: the fastest rate of leaving a state, or 1."""
    return float(-chain.matrix.diagonal().min() or 1) if chain.kind is Kind.RATES else 1.0


def _step_matrix(chain: Chain) -> graph.Matrix:
    if chain.kind is Kind.STEPS:
        return chain.matrix
    rate, states = clock_rate(chain), np.arange(chain.size)
    staying = graph.from_entries(states, states, chain.matrix.diagonal() + rate, chain.size)
    return (graph.moves_of(chain) + staying) / rate


def _stochastic(rows: Floats) -> Floats:
    """Restore row sums of 1. Their error would otherwise double with each squaring."""
    rows /= rows.sum(axis=-1, keepdims=True)
    # Products of subnormal numbers are slow on many processors.
    rows[rows < np.finfo(np.float64).tiny] = 0
    return rows


def _after_brief(rows: Floats, step: graph.Matrix, ticks: Floats | float) -> Floats:
    """Each row after a time in which the clock is expected to tick at most once."""
    term, total = rows, rows.copy()
    for count in range(1, _SERIES_TERMS):
        checkpoint()
        term = term @ step * (ticks / count)
        total += term
    return _stochastic(total)


def time_unit(chain: Chain) -> float:
    """One step, or a power of 2 so brief that the clock seldom ticks in it."""
    return 2.0 ** -(math.frexp(clock_rate(chain))[1] + 4) if chain.kind is Kind.RATES else 1.0


def doublings(chain: Chain, unit: float) -> Iterator[Floats]:
    """The transition matrices over 1, 2, 4, ... times `unit`, which is at most `time_unit`."""
    if chain.kind is Kind.STEPS:
        power = graph.as_dense(chain.matrix)
    else:
        power = _after_brief(np.eye(chain.size), _step_matrix(chain), clock_rate(chain) * unit)
    while True:
        yield power
        checkpoint()
        power = _stochastic(power @ power)


def _by_squaring(chain: Chain, rows: Floats, times: Floats) -> Floats:
    """Carry each row to its own time, one binary digit of the time after another."""
    unit = time_unit(chain)
    units, remainders = np.divmod(times, unit)
    if remainders.any():
        rows = _after_brief(rows, _step_matrix(chain), clock_rate(chain) * remainders[:, None])
    powers = doublings(chain, unit)
    while units.any():
        units, odd = np.divmod(units, 2)
        rows[odd > 0] = rows[odd > 0] @ next(powers)
    return _stochastic(rows)


def _poisson_weights(mean: float) -> tuple[int, Floats]:
    """The first count that matters and the weights from there, built outwards from the mode."""
    mode, reach = int(mean), int(_POISSON_REACH * math.sqrt(mean)) + _SERIES_TERMS
    first = max(0, mode - reach)
    below = np.cumprod(np.arange(mode, first, -1) / (mean or 1))[::-1]
    above = np.cumprod(mean / np.arange(mode + 1, mode + reach))
    return first, np.concatenate([below, [1.0], above])


def _by_stepping(chain: Chain, start: Floats, times: Floats) -> Iterator[Floats]:
    into, rate = graph.transposed(_step_matrix(chain)), clock_rate(chain)
    current = start
    for time, gap in zip(times, np.diff(times, prepend=0), strict=True):
        checkpoint(time / (times[-1] or 1))
        first, weights = int(gap), np.ones(1)
        if chain.kind is Kind.RATES and gap:
            first, weights = _poisson_weights(rate * gap)
        total = np.zeros(chain.size)
        for count in range(first + len(weights)):
            if count:
                checkpoint()
                current = into @ current
            if count >= first:
                total += weights[count - first] * current
        current = _stochastic(total)
        yield current


def _step_cost(chain: Chain) -> float:
    stored = chain.size**2 / 4 if chain.is_dense else chain.sparse.nnz + 3 * chain.size
    return float(stored + _STEP_OVERHEAD)


def _squaring_cost(chain: Chain, time: float) -> float:
    if chain.size > MATRIX_LIMIT:
        return math.inf
    products = math.log2(time + time_unit(chain)) - math.log2(time_unit(chain)) + 1
    return products * (chain.size**3 / _DENSE_SPEEDUP + 10 * _STEP_OVERHEAD)


def affordable_time(chain: Chain, work: float) -> float:
    """About how far the chain can be followed with this many multiplications."""
    stepped = max(work / _step_cost(chain), 1) / clock_rate(chain)
    squarings = work / _squaring_cost(chain, 0)
    return min(max(stepped, 2 ** min(squarings, 900) * time_unit(chain)), LATEST)


def _checked(chain: Chain, times: ArrayLike) -> Floats:
    moments = np.atleast_1d(np.asarray(times, dtype=np.float64))
    latest = LATEST * min(time_unit(chain), 1)
    if not ((moments >= 0) & (moments <= latest)).all():
        raise MarkovError(f"A time must be from 0 to {latest:.0e}.")
    if chain.kind is Kind.STEPS and (moments % 1).any():
        raise MarkovError("The number of steps must be a whole number.")
    if (np.diff(moments) < 0).any():
        raise MarkovError("The times must be in rising order.")
    return moments


def evolve(chain: Chain, start: Floats, times: ArrayLike) -> Iterator[Floats]:
    """The distribution at each of the rising times, one at a time."""
    moments = _checked(chain, times)
    last = float(moments.max(initial=0))
    steps = last * clock_rate(chain)
    if chain.kind is Kind.RATES:
        steps += len(moments) * _SERIES_TERMS
    stepping, squaring = steps * _step_cost(chain), _squaring_cost(chain, last)
    if min(stepping, squaring) > _MOST_WORK:
        raise LimitError(
            f"A chain of this size can be followed up to about "
            f"{'time' if chain.kind is Kind.RATES else 'step'} "
            f"{affordable_time(chain, _MOST_WORK * 0.9):.2g}, not {last:.3g}."
        )
    if stepping < squaring:
        return _by_stepping(chain, start, moments)
    return iter(_by_squaring(chain, np.tile(start.astype(np.float64), (len(moments), 1)), moments))


def distributions_at(chain: Chain, start: Floats, times: ArrayLike) -> Floats:
    """A row for each of the rising times."""
    return np.array(list(evolve(chain, start, times))).reshape(-1, chain.size)


def transition_matrix(chain: Chain, time: float) -> Floats:
    """Pⁿ, or exp(Q t)."""
    chain.dense("The transition matrix over time", MATRIX_LIMIT)
    return _by_squaring(chain, np.eye(chain.size), np.repeat(_checked(chain, time), chain.size))


def time_grid(chain: Chain, horizon: float, points: int = 200) -> Floats:
    """Evenly spaced times from 0 to the horizon. Steps are whole, and all there if few enough."""
    if chain.kind is Kind.RATES:
        return np.linspace(0, horizon, points + 1)
    return np.unique(np.round(np.linspace(0, horizon, points + 1)))
