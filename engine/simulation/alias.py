"""Steps a finite chain with Walker's alias method: one random word and one table cell a step.

A word picks a column of the state's row, and what is left of it picks between the column's own
state and its alias. A cell holds the threshold for that choice above the alias's 21 bits.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain, Kind
from engine.jit import kernel
from engine.progress import CORES, thread_map
from engine.simulation.sampler import THREADED_STEPS, shares
from engine.simulation.streams import INCREMENT, Streams, scrambled, skip

_Cells: TypeAlias = NDArray[np.uint64]
# Cells, each cell's own state, each row's first cell, and the rows' width if they are all full.
_Table: TypeAlias = tuple[_Cells, NDArray[np.uint32], NDArray[np.uint32], np.uint64]

_STATE_BITS = np.uint64(21)
_STATE_MASK = np.uint64(2**21 - 1)
_CHOICE_BITS = np.uint64(43)
_CERTAIN = 2.0**43 - 1
_ONE = np.uint64(1)
# Walks taken in turn, so that the processor can wait for several cells at once.
_LANES = 8
_SHORTEST_PIECE = 2_048


@dataclass(frozen=True, eq=False)
class AliasSampler:
    """For rates, it steps the jump chain."""

    table: _Table
    absorbing: Bools
    dtype: type = np.int32

    @classmethod
    def of(cls, chain: Chain) -> "AliasSampler":
        size, jumps = chain.size, chain.kind is Kind.RATES
        stored = np.count_nonzero(chain.matrix != 0) if chain.is_dense else chain.sparse.nnz
        # The layout follows the entries and not their storage, so a seed means one path.
        if full := size <= 200 or 2 * stored >= size * size:
            weights = chain.dense().ravel()
            targets = np.arange(size, dtype=np.uint32)
            starts = np.arange(size + 1, dtype=np.uint32) * np.uint32(size)
        else:
            matrix = chain.sparse
            if not np.diff(matrix.indptr).all():
                from scipy.sparse import diags_array

                matrix = (matrix - diags_array(1.0 * (np.diff(matrix.indptr) == 0))).tocsr()
            weights = matrix.data
            targets, starts = matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint32)
        weights = weights.view()
        weights.flags.writeable = False
        table = (np.empty(weights.size, np.uint64), targets, starts, np.uint64(size * full))
        absorbing = np.empty(size, np.bool_)
        fill = _fill.sized(10 * weights.size)
        thread_map(
            lambda rows: fill(table, weights, jumps, absorbing, rows.start, rows.stop),
            shares(size, 8 * weights.size),
        )
        return cls(table, absorbing)

    def stuck(self, states: Ints) -> Bools:
        return self.absorbing[states]

    def advance(self, paths: Ints, streams: Streams) -> None:
        runs, steps = paths.shape[0], paths.shape[1] - 1
        pieces = -(-_LANES * CORES // runs) if runs < _LANES else 1
        pieces = max(1, min(pieces, steps // _SHORTEST_PIECE))
        length = steps // pieces
        # A long run is cut into pieces, each begun from a guess. Walks that share their words soon
        # meet, so mending a piece from its true start takes a few steps and gives the exact path.
        offsets = np.arange(pieces, dtype=np.uint64) * np.uint64(length)
        firsts = (
            np.arange(runs, dtype=np.uint64)[:, None] * np.uint64(steps + 1) + offsets
        ).ravel()
        words = (streams[:, None] + INCREMENT * offsets).ravel()
        guesses = np.repeat(paths[:, 0].astype(np.uint64), pieces)
        flat, walk = paths.reshape(-1), _walk.sized(8 * paths.size)

        def walk_lanes(lanes: slice) -> None:
            with np.errstate(over="ignore"):
                walk(self.table, flat, firsts[lanes], guesses[lanes], words[lanes], length)

        thread_map(walk_lanes, shares(firsts.size, paths.size))
        for run in range(runs if pieces > 1 else 0):
            self._mend(paths[run], streams[run : run + 1], length, pieces)
        skip(streams, steps)

    def _mend(self, path: Ints, stream: Streams, length: int, pieces: int) -> None:
        """Walk each piece from its true start until it meets the guess, then what is left."""
        for piece in range(1, pieces + 1):
            at, stride = piece * length, 64
            end = at + length if piece < pieces else path.size - 1
            while at < end:
                stride = min(4 * stride, end - at)
                guess, place = path[at + stride], np.array([at], np.uint64)
                state = path[at : at + 1].astype(np.uint64)
                _walk(self.table, path, place, state, stream + INCREMENT * place, stride)
                at = end if piece < pieces and path[at + stride] == guess else at + stride


@kernel
def _fill(
    table: _Table, weights: Floats, jumps: bool, absorbing: Bools, first: int, last: int
) -> None:
    """Vose's construction. A cell that is left over falls to the row's likeliest state."""
    cells, targets, starts, width = table
    longest = int(np.diff(starts[first : last + 1]).max())
    mass = np.empty(longest)
    small, large = np.empty(longest + 1, np.uint32), np.empty(longest + 1, np.uint32)
    for state in range(first, last):
        begin, count = int(starts[state]), int(starts[state + 1] - starts[state])
        own = targets[:count] if width else targets[begin : begin + count]
        total = leaving = most = 0.0
        likeliest = state
        for column in range(count):
            weight = 0.0 if jumps and own[column] == state else weights[begin + column]
            mass[column] = weight
            total += weight
            leaving += weight * (own[column] != state)
            if weight > most:
                most, likeliest = weight, int(own[column])
        absorbing[state] = leaving == 0
        smalls = larges = 0
        for column in range(count):
            mass[column] = mass[column] / total * count if total else 0.0
            is_small = int(mass[column] < 1)
            small[smalls] = large[larges] = column
            smalls, larges = smalls + is_small, larges + 1 - is_small
            cells[begin + column] = own[column] if mass[column] > 0.5 else likeliest
        while smalls and larges:
            giver, taker = large[larges - 1], small[smalls - 1]
            threshold = np.uint64(mass[taker] * _CERTAIN)
            cells[begin + taker] = (threshold << _STATE_BITS) | np.uint64(own[giver])
            mass[giver] -= 1 - mass[taker]
            spent = int(mass[giver] < 1)
            small[smalls - 1] = giver
            smalls, larges = smalls - 1 + spent, larges - spent


@kernel
def _walk(
    table: _Table, flat: Ints, firsts: _Cells, states: _Cells, words: Streams, length: int
) -> None:
    """Each lane leaves its state, and fills the places after its first."""
    cells, targets, starts, width = table
    for group in range(0, firsts.size, _LANES):
        lanes = slice(group, group + _LANES)
        places, current, origins = firsts[lanes], states[lanes].copy(), words[lanes]
        for step in range(1, length + 1):
            moved = INCREMENT * np.uint64(step)
            for lane in range(places.size):
                state, bits = current[lane], scrambled(origins[lane] + moved) >> _STATE_BITS
                if width:
                    spread = bits * width
                    own = spread >> _CHOICE_BITS
                    cell = cells[state * width + own]
                else:
                    begin = np.uint64(starts[state])
                    spread = bits * (np.uint64(starts[state + _ONE]) - begin)
                    place = begin + (spread >> _CHOICE_BITS)
                    own, cell = np.uint64(targets[place]), cells[place]
                # Chosen by arithmetic, since a branch would be mispredicted half of the time.
                keep = np.uint64(((spread << _STATE_BITS) | _STATE_MASK) < cell)
                alias = cell & _STATE_MASK
                current[lane] = flat[places[lane] + np.uint64(step)] = alias ^ (
                    (alias ^ own) * keep
                )


def warm_up() -> None:
    size = 100
    sampler = AliasSampler.of(Chain.from_matrix(np.full((size, size), 1 / size)))
    sampler.advance(np.zeros((1, THREADED_STEPS), np.int32), np.zeros(1, np.uint64))
