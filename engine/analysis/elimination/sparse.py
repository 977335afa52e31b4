"""Sparse elimination, in plain floats or in long numbers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.analysis.elimination import Unsolved, dense, kernels
from engine.analysis.elimination.plan import Plan, front_work
from engine.analysis.graph import index_arrays
from engine.arrays import Floats, Sparse
from engine.progress import checkpoint


@dataclass(frozen=True)
class _Costs:
    """In multiplications: the most in all, between checkpoints, and in a front swept in one go."""

    most: float
    chunk: float
    large_front: float


PLAIN = _Costs(most=4e11, chunk=5e7, large_front=5e7)
LONG = _Costs(most=1.2e10, chunk=5e6, large_front=5e6)
_MOST_FLOATS = 400_000_000
_FRONT_OVERHEAD = 50


class SparseFactors:
    def __init__(self, plan: Plan, moves: Sparse, into: Sparse, exits: Floats, *, long: bool):
        self._plan, self._long = plan, long
        costs, work = LONG if long else PLAIN, front_work(plan)[plan.sequence]
        if work.sum() > costs.most:
            raise Unsolved
        space = self._workspace()
        self._factors, self._offsets = space.factors, space.offsets
        numbers = kernels.to_long if long else np.array
        rows = [kernels.Rows(*index_arrays(each), numbers(each.data)) for each in (moves, into)]
        leaving = numbers(exits)
        done = np.cumsum(work + _FRONT_OVERHEAD)
        self._steps = done[-1] * 10
        large = work > costs.large_front
        pauses = np.flatnonzero(np.diff(done // costs.chunk, prepend=0))
        sweeps = 3 * np.flatnonzero(large) + 1
        cuts = np.unique(np.concatenate([[0, 3 * len(work)], 3 * pauses, sweeps, sweeps + 1]))
        run = kernels.eliminate.sized(self._steps)
        for first, stop in pairwise(cuts.tolist()):
            checkpoint(done[first // 3] / done[-1])
            if first % 3 == 1:
                self._sweep_large(space.front, plan.sequence[first // 3])
            else:
                run(plan, rows[0], rows[1], leaving, space, first, stop)

    def _workspace(self) -> kernels.Workspace:
        plan = self._plan
        sizes = np.diff(plan.starts)
        offsets = np.concatenate([[0], np.cumsum(plan.pivots * (2 * sizes - plan.pivots))])
        lengths = (sizes.max() * (sizes.max() + 1), plan.stack_size, offsets[-1])
        if sum(lengths) * (3 if self._long else 1) > _MOST_FLOATS:
            raise Unsolved
        front, stack, factors = (np.empty((each, 3) if self._long else each) for each in lengths)
        places, waiting = np.empty_like(plan.front_of), np.empty_like(plan.sequence)
        tops = np.zeros(2, dtype=np.int64)
        return kernels.Workspace(front, stack, factors, offsets, places, waiting, tops)

    def _sweep_large(self, front: Floats, index: int) -> None:
        size = int(self._plan.starts[index + 1] - self._plan.starts[index])
        pivots = int(self._plan.pivots[index])
        if not self._long:
            dense.sweep(front[: size * (size + 1)].reshape(size, size + 1), 0, pivots)
            return
        for pivot in range(pivots):
            checkpoint()
            kernels.sweep(front, size, pivot, pivot + 1)

    def solve(self, given: Floats, *, left: bool) -> Floats:
        """x with x M = given if `left`, and otherwise with M x = given."""
        substitute = kernels.substitute.sized(self._steps)
        return substitute(self._plan, self._factors, self._offsets, given, left)
