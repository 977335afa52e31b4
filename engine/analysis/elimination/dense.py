"""Elimination by blocks, so that nearly all the work is in matrix products."""

import numpy as np

from engine.arrays import Floats
from engine.progress import checkpoint

_ONE_BY_ONE = 32
_BLOCK = 128


def _inverse(moves: Floats, exits: Floats) -> Floats:
    """M⁻¹, the expected time in each state from each. The diagonal of `moves` is ignored."""
    size = len(moves)
    work = np.column_stack([moves, exits])
    if size > _ONE_BY_ONE:
        sweep(work, 0, size // 2)
        sweep(work, size // 2, size)
        return work[:, :size]
    for pivot in range(size):
        row = work[pivot]
        row[pivot] = 1
        row = row / row[pivot + 1 :].sum()
        column = work[:, pivot, None].copy()
        work[:, pivot] = 0
        work += column * row
        work[pivot] = row
    return work[:, :size]


def sweep(work: Floats, first: int, stop: int) -> None:
    """Eliminate the states first..stop of [moves | exits] in place, after all earlier ones.

    With G the inverse of their block, their rows are multiplied by G, their columns too, and
    their block becomes G.
    """
    block = slice(first, stop)
    inverse = _inverse(work[block, block], work[block, stop:].sum(axis=1))
    rows = inverse @ work[block]
    rows[:, block] = inverse
    columns = work[:, block].copy()
    work[:, block] = 0
    work += columns @ rows
    work[block] = rows


class DenseFactors:
    """Block LU in Crout's order, made in the memory of `moves`.

    Each diagonal block holds its inverse. Right of it are the probabilities of leaving the block
    for each later state, and below it the moves into the block once earlier states are removed.
    """

    def __init__(self, moves: Floats, exits: Floats) -> None:
        size = len(moves)
        self._work = work = moves
        self._blocks = [slice(first, min(first + _BLOCK, size)) for first in range(0, size, _BLOCK)]
        leaving = exits.copy()
        for block in self._blocks:
            first, stop = block.start, block.stop
            checkpoint(first / size)
            if first:
                work[block, first:] += work[block, :first] @ work[:first, first:]
                work[stop:, block] += work[stop:, :first] @ work[:first, block]
                leaving[block] += work[block, :first] @ leaving[:first]
            onward = work[block, stop:]
            inverse = _inverse(work[block, block], leaving[block] + onward.sum(axis=1))
            work[block, block] = inverse
            work[block, stop:] = inverse @ onward
            leaving[block] = inverse @ leaving[block]

    def solve(self, given: Floats, *, left: bool) -> Floats:
        """x with x M = given if `left`, and otherwise with M x = given."""
        work, result = self._work.T if left else self._work, given.copy()
        for block in self._blocks:
            result[block] += work[block, : block.start] @ result[: block.start]
            if not left:
                result[block] = work[block, block] @ result[block]
        for block in reversed(self._blocks):
            result[block] += work[block, block.stop :] @ result[block.stop :]
            if left:
                result[block] = work[block, block] @ result[block]
        return result
