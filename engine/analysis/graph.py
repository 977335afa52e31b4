"""A chain's moves as a weighted graph, held in a NumPy array or a CSR array alike.

The moves are the matrix without its diagonal. They mean the same for steps and for rates, and
determine everything about the long run but the period.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from engine.arrays import Bools, Floats, Ints, Sparse
from engine.chain import Chain
from engine.jit import kernel

Matrix: TypeAlias = Floats | Sparse

# Up to this size NumPy alone is quick, and neither SciPy nor Numba has to be loaded.
SMALL = 400


def moves_of(chain: Chain) -> Matrix:
    return without_diagonal(chain.matrix)


def without_diagonal(matrix: Matrix) -> Matrix:
    if isinstance(matrix, np.ndarray) or matrix.shape[0] <= SMALL:
        moves = np.array(as_dense(matrix))
        np.fill_diagonal(moves, 0)
        return moves
    moves = matrix.copy()
    moves.data[moves.indices == _rows(moves)] = 0
    moves.eliminate_zeros()
    return moves


def as_dense(matrix: Matrix) -> Floats:
    dense: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense


def as_sparse(matrix: Matrix) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array(matrix)


def from_entries(sources: Ints, targets: Ints, values: Floats, size: int) -> Matrix:
    """Entries at the same place add up."""
    if size <= SMALL:
        matrix = np.zeros((size, size))
        np.add.at(matrix, (sources, targets), values)
        return matrix
    from scipy.sparse import csr_array

    kept = values != 0
    return csr_array((values[kept], (sources[kept], targets[kept])), shape=(size, size))


def _rows(matrix: Sparse) -> Ints:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def entries(matrix: Matrix) -> tuple[Ints, Ints, Floats]:
    """The source, target and value of each non-zero entry, row by row."""
    if isinstance(matrix, np.ndarray):
        sources, targets = np.nonzero(matrix)
        return sources, targets, matrix[sources, targets]
    return _rows(matrix), matrix.indices, matrix.data


def entry_count(matrix: Matrix) -> int:
    return int(np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz)


def values_at(matrix: Matrix, sources: Ints, targets: Ints) -> Floats:
    values: Floats = matrix[sources, targets] if len(sources) else np.zeros(0)
    return values


def row_sums(matrix: Matrix) -> Floats:
    sums: Floats = matrix.sum(axis=1)
    return sums


def sums_into(matrix: Matrix, chosen: Bools) -> Floats:
    """Each row's total over the chosen columns."""
    if isinstance(matrix, np.ndarray):
        sums: Floats = matrix @ chosen.astype(np.float64)
        return sums
    # A sparse product adds in sequence, which loses five digits on a row of a million entries.
    rows = matrix.tocsr()
    kept = (rows.data * chosen[rows.indices], rows.indices, rows.indptr)
    return row_sums(type(rows)(kept, shape=rows.shape))


def rows_scaled(matrix: Matrix, factors: Floats) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    values = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def transposed(matrix: Matrix) -> Matrix:
    return matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()


def restricted(matrix: Matrix, states: Ints) -> Matrix:
    """The block of these states, which are in rising order. It may share memory with `matrix`."""
    if len(states) == matrix.shape[0]:
        return matrix
    if len(states) and states[-1] - states[0] == len(states) - 1:
        span = slice(states[0], states[-1] + 1)
        block = matrix[span, span]
    else:
        block = matrix[states][:, states]
    return as_dense(block) if len(states) <= SMALL else block


def mask(states: Any, size: int) -> Bools:
    chosen = np.zeros(size, dtype=np.bool_)
    chosen[states if isinstance(states, np.ndarray) else list(states)] = True
    return chosen


@dataclass(frozen=True, eq=False)
class Search:
    """A breadth-first forest. Sources have no parent (-1), and unreached states no depth (-1)."""

    order: Ints
    parents: Ints
    depths: Ints

    @property
    def reached(self) -> Bools:
        return self.depths >= 0

    def path_to(self, state: int) -> list[int]:
        path = [state]
        while self.parents[path[-1]] >= 0:
            path.append(int(self.parents[path[-1]]))
        return path[::-1]


@kernel
def _breadth_first(
    starts: Ints, targets: Ints, open_: Bools, order: Ints, count: int, parents: Ints, depths: Ints
) -> int:
    done = 0
    while done < count:
        state = order[done]
        done += 1
        for entry in range(starts[state], starts[state + 1]):
            target = targets[entry]
            if depths[target] < 0 and open_[target]:
                parents[target] = state
                depths[target] = depths[state] + 1
                order[count] = target
                count += 1
    return count


def search(matrix: Matrix, sources: Ints, through: Bools | None = None) -> Search:
    """Follow edges from the sources, entering only the states in `through`."""
    size, count = matrix.shape[0], len(sources)
    open_ = np.ones(size, dtype=np.bool_) if through is None else np.array(through)
    order, parents, depths = (np.full(size, -1, dtype=np.int32) for _ in range(3))
    order[:count], depths[sources] = sources, 0
    if not isinstance(matrix, np.ndarray):
        starts, targets = index_arrays(matrix)
        walk = _breadth_first.sized(size + matrix.nnz)
        count = walk(starts, targets, open_, order, count, parents, depths)
        return Search(order[:count], parents, depths)
    level = np.asarray(sources)
    while len(level) and count < size:
        links = (matrix[level] > 0) & (open_ & (depths < 0))
        found = np.flatnonzero(links.any(axis=0))
        parents[found] = level[links[:, found].argmax(axis=0)]
        depths[found] = depths[level[0]] + 1
        order[count : count + len(found)] = level = found
        count += len(found)
    return Search(order[:count], parents, depths)


def can_reach(matrix: Matrix, goals: Bools, through: Bools | None = None) -> Bools:
    """The goals, and the states in `through` with a path to one that stays in `through`."""
    return search(transposed(matrix), np.flatnonzero(goals), through).reached


def index_arrays(matrix: Sparse) -> tuple[Ints, Ints]:
    """Row starts and columns in the one type for which the kernels are compiled."""
    return np.require(matrix.indptr, np.int32, ["W"]), np.require(matrix.indices, np.int32, ["W"])
