"""The likelihood of states seen at uneven times, with its exact gradient in the rates.

With λ the fastest rate of leaving, R = I + Q/λ has no negative entry, and for λt = m + τ,

    exp(Qt) = exp(R - I)^m · e^-τ Σ Rⁿ τⁿ/n!.

Intervals that share their two states and m share the matrix work, and each costs one polynomial
in τ. Nothing is subtracted, so a tiny probability keeps its digits, and stiffness costs only its
logarithm. The gradient runs the same products backwards.
"""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.progress import checkpoint

_TERMS = 16
_BLOCK = 16_384
_LEAST = 1e-300


@dataclass(frozen=True, eq=False)
class Intervals:
    """The distinct intervals, sorted by states and then length. `which` maps the given to them."""

    sources: Ints
    targets: Ints
    lengths: Floats
    repeats: Floats
    which: Ints

    @classmethod
    def of(cls, sources: Ints, targets: Ints, lengths: Floats) -> "Intervals":
        order = np.lexsort((lengths, targets, sources))
        parts = sources[order], targets[order], lengths[order]
        new = _changes(*parts)
        which = np.empty(len(order), np.int64)
        which[order] = np.cumsum(new) - 1
        repeats = np.bincount(which).astype(np.float64)
        return cls(parts[0][new], parts[1][new], parts[2][new], repeats, which)


def _changes(*columns: Ints | Floats) -> Bools:
    new = np.ones(len(columns[0]), np.bool_)
    new[1:] = np.any([each[1:] != each[:-1] for each in columns], axis=0)
    return new


def _powers(rows: Floats, step: Floats, count: int) -> Floats:
    found = np.empty((count, *rows.shape))
    found[0] = rows
    for power in range(1, count):
        np.matmul(found[power - 1], step, out=found[power])
    return found


def _powers_backwards(powers: Floats, step: Floats, pulls: Floats) -> tuple[Floats, Floats]:
    """Given the gradient in each of `_powers`, the gradient in its rows and in its step."""
    for power in range(len(pulls) - 2, -1, -1):
        pulls[power] += pulls[power + 1] @ step.T
    size = len(step)
    return pulls[0], powers[:-1].reshape(-1, size).T @ pulls[1:].reshape(-1, size)


def snapshots(rates: Floats, intervals: Intervals, timed_entry: Bools) -> tuple[Floats, Floats]:
    """Each interval's probability, and the gradient of the whole log-likelihood in `rates`.

    `rates` has a zero diagonal. An interval that enters a `timed_entry` state ends at the very
    moment of entry, and so has a density.
    """
    size, leaving = len(rates), rates.sum(axis=1)
    clock = float(leaving.max()) or 1.0
    step = (rates + np.diag(clock - leaving)) / clock
    terms = _TERMS + size
    factorials = np.array([math.factorial(power) for power in range(terms)], np.float64)
    series, weights = _powers(np.eye(size), step, terms), 1 / (math.e * factorials[:, None, None])
    ticks, parts = np.divmod(clock * intervals.lengths, 1)
    squares = [(weights * series).sum(axis=0)]
    while 2 ** len(squares) <= ticks.max(initial=0):
        squares.append(squares[-1] @ squares[-1])
    entering = timed_entry[intervals.targets] & (intervals.sources != intervals.targets)

    chances = np.empty(len(ticks))
    by_square = np.zeros((len(squares), size, size))
    by_step, by_entry = np.zeros((size, size)), np.zeros((size, size))
    stride = max(256, 4 * _BLOCK // size)
    for first in range(0, len(ticks), stride):
        checkpoint()
        block = slice(first, first + stride)
        new = _changes(intervals.sources[block], intervals.targets[block], ticks[block])
        heads = np.flatnonzero(new)
        cells, sizes = first + heads, np.diff(heads, append=len(new))
        targets, enters = intervals.targets[cells], entering[cells]
        odd = [(ticks[cells] // 2**digit % 2 == 1)[:, None] for digit in range(len(squares))]
        rows = [np.eye(size)[intervals.sources[cells]]]
        for square, takes in zip(squares, odd, strict=True):
            rows.append(np.where(takes, rows[-1] @ square, rows[-1]))
        ahead = _powers(rows[-1], step, terms)
        ends = np.where(enters[:, None], rates.T[targets], np.eye(size)[targets])
        coefficients = np.einsum("nck,ck->nc", ahead, ends) / factorials[:, None]
        monomials = np.empty((terms, len(new)))
        monomials[0] = np.exp(-parts[block])
        for power in range(1, terms):
            np.multiply(monomials[power - 1], parts[block], out=monomials[power])
        chances[block] = np.einsum("ni,ni->i", np.repeat(coefficients, sizes, axis=1), monomials)

        possible = chances[block] > _LEAST
        monomials *= possible * intervals.repeats[block] / np.maximum(chances[block], _LEAST)
        pulls = np.add.reduceat(monomials, heads, axis=1) / factorials[:, None]
        np.add.at(by_entry.T, targets[enters], np.einsum("nc,nck->ck", pulls, ahead)[enters])
        pull, more = _powers_backwards(ahead, step, pulls[:, :, None] * ends)
        by_step += more
        for digit in reversed(range(len(squares))):
            by_square[digit] += rows[digit].T @ (pull * odd[digit])
            pull = np.where(odd[digit], pull @ squares[digit].T, pull)

    for digit in range(len(squares) - 1, 0, -1):
        half = squares[digit - 1].T
        by_square[digit - 1] += by_square[digit] @ half + half @ by_square[digit]
    by_step += _powers_backwards(series, step, weights * by_square[0])[1]
    return chances, (by_step - by_step.diagonal()[:, None]) / clock + by_entry


def exact_times(rates: Floats, intervals: Intervals) -> Floats:
    """Log densities when every change is recorded as it happens."""
    sources, targets = intervals.sources, intervals.targets
    with np.errstate(divide="ignore"):
        jumps = np.where(sources == targets, 0, np.log(rates[sources, targets]))
    logs: Floats = jumps - rates.sum(axis=1)[sources] * intervals.lengths
    return logs
