"""Large chains whose stationary laws are known by construction, and exactly in binary.

A circulation F, with equal flow into and out of each state, gives the chain F(x, y) / w(x) the
stationary weights w. Here w is 2 to the power of a height.
"""

import numpy as np
from scipy import sparse


def law(heights):
    weights = np.ldexp(1.0, np.maximum(heights - heights.max(), -2000))
    return weights / weights.sum()


def from_cycles(cycles, heights):
    """Each item is an array with one cycle to a row, and those cycles' strengths."""
    sources, targets, values = [], [], []
    for states, strengths in cycles:
        drops = heights[states].min(axis=1, keepdims=True) - heights[states]
        sources.append(states.ravel())
        targets.append(np.roll(states, -1, axis=1).ravel())
        values.append(np.ldexp(np.reshape(strengths, (-1, 1)) * 1.0, drops).ravel())
    places = (np.concatenate(sources), np.concatenate(targets))
    moves = sparse.csr_array((np.concatenate(values), places), shape=(len(heights),) * 2)
    moves = moves * 0.5 ** np.frexp(moves.sum(axis=1).max())[1]
    return sparse.csr_array(moves + sparse.diags_array(1 - moves.sum(axis=1))), law(heights)


def windows(states, length):
    return np.lib.stride_tricks.sliding_window_view(states, length)


def line(heights):
    return from_cycles([(windows(np.arange(len(heights)), 2), 1)], heights)


def band(heights):
    """Steps of +1 and -2, which is not reversible."""
    return from_cycles([(windows(np.arange(len(heights)), 3), 1)], heights)


def two_wells(size):
    places = np.arange(size)
    return np.maximum(-2 * abs(places - size // 5), 3 - 2 * abs(places - 4 * size // 5))


def grid(heights, seed=0):
    """Moves to the four neighbours, with an eddy of random strength round each square."""
    index = np.arange(heights.size).reshape(heights.shape)
    corners = [index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]
    squares = np.stack([corner.ravel() for corner in corners], axis=1)
    strengths = np.random.default_rng(seed).integers(1, 8, len(squares))
    return from_cycles([(squares, strengths), (squares[:, ::-1], 2)], heights.ravel())


def tangle(states, random, degree=6):
    return [(random.permutation(states)[None], random.integers(1, 8)) for _ in range(degree)]


def random_parts(size, parts=1, link=1e-14, bridges=3, seed=0):
    """Well-mixed parts of unequal weight, joined in a ring by a few edges, in shuffled order."""
    random = np.random.default_rng(seed)
    groups = np.array_split(random.permutation(size), parts)
    heights = random.integers(0, 3, size)
    cycles = []
    for group in groups:
        heights[group] += random.integers(0, 6)
        cycles += tangle(group, random)
    if parts > 1:
        cycles.append((np.stack([group[:bridges] for group in groups], axis=1), link))
    return from_cycles(cycles, heights)


def tangle_with_tail(size, tail, slope, seed=0):
    """A well-mixed core, and a long thin tail whose weights fall by 2^slope at each state."""
    heights = np.concatenate([np.zeros(size, dtype=int), -slope * np.arange(tail)])
    cycles = tangle(np.arange(size), np.random.default_rng(seed))
    return from_cycles([*cycles, (windows(np.arange(size - 1, size + tail), 3), 1)], heights)
