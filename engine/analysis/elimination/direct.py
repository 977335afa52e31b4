"""Eliminates in plain floats where that is shown to be safe, and otherwise in long numbers."""

from functools import cached_property

import numpy as np

from engine.analysis import graph
from engine.analysis.elimination import kernels
from engine.analysis.elimination.dense import DenseFactors
from engine.analysis.elimination.plan import Plan, front_work, planned
from engine.analysis.elimination.sparse import PLAIN, SparseFactors
from engine.analysis.wide import Wide
from engine.arrays import Floats, Sparse

# An underflow changes a move by less than 1e-323. All of them together then change an entry of the
# solution by far less than 1e-16 of: this, times its largest entry, times the moves until leaving.
_UNDERFLOW_REACH = 1e-280
# Along a thin chain, rounding errors can pile up in step with its length. Long numbers stop that,
# and cost little there.
_THIN_WORK_PER_STATE = 200
_SPARSE_SHARE = 0.01
_LARGEST_SCALE_BITS = 1_000


class Elimination:
    """Solves M x = b and x M = b for non-negative b, or raises Unsolved past its limits."""

    def __init__(self, moves: graph.Matrix, exits: Floats) -> None:
        self._moves, self._exits = moves, exits

    def solve(self, given: Wide, *, left: bool) -> Wide:
        if self._is_dense or front_work(self._plan).sum() > _THIN_WORK_PER_STATE * len(given):
            with np.errstate(all="ignore"):
                result = self._plain_solution(given, left=left)
            if result is not None:
                return result
        return kernels.from_long(self._long.solve(kernels.to_long(given), left=left))

    @cached_property
    def _is_dense(self) -> bool:
        size = len(self._exits)
        if size <= graph.SMALL:
            return True
        if isinstance(self._moves, np.ndarray):
            sample = self._moves[:: size // 50]
            return graph.entry_count(sample) > _SPARSE_SHARE * sample.size
        return bool(self._moves.nnz > 10 * _SPARSE_SHARE * size**2)

    @cached_property
    def _both_ways(self) -> tuple[Sparse, Sparse]:
        moves = graph.as_sparse(self._moves)
        return moves, graph.transposed(moves)

    @cached_property
    def _plan(self) -> Plan:
        return planned(*self._both_ways, PLAIN.most)

    @cached_property
    def _long(self) -> SparseFactors:
        return SparseFactors(self._plan, *self._both_ways, self._exits, long=True)

    @cached_property
    def _scales(self) -> Floats:
        """Powers of 2 that bring each row's total near 1 without rounding anything."""
        _, exponents = np.frexp(graph.row_sums(self._moves) + self._exits)
        return np.ldexp(1.0, np.minimum(-exponents, _LARGEST_SCALE_BITS))

    @cached_property
    def _plain(self) -> DenseFactors | SparseFactors:
        moves, exits = graph.rows_scaled(self._moves, self._scales), self._exits * self._scales
        if self._is_dense:
            return DenseFactors(graph.as_dense(moves), exits)
        moves = graph.as_sparse(moves)
        return SparseFactors(self._plan, moves, graph.transposed(moves), exits, long=False)

    @cached_property
    def _moves_until_leaving(self) -> Floats:
        return self._plain.solve(np.ones(len(self._exits)), left=False)

    def _plain_solution(self, given: Wide, *, left: bool) -> Wide | None:
        values, exponent = (given if left else given * self._scales).scaled()
        result = self._plain.solve(values, left=left)
        if not np.isfinite(result).all():
            return None
        doubtful = ~(result >= _UNDERFLOW_REACH * result.max() * self._moves_until_leaving)
        if doubtful.any():
            # Only a true zero may be that small: nothing is given there, or passed on to there.
            fed = graph.sums_into(self._moves.T if left else self._moves, ~doubtful) > 0
            if (doubtful & (fed | given.positive)).any():
                return None
        solution = Wide.of(result, exponent)
        return solution * self._scales if left else solution
