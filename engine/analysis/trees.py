"""Weights that balance each edge of a spanning tree. For a reversible chain they are its law."""

import numpy as np

from engine.analysis import graph
from engine.analysis.elimination.kernels import from_long, multiply_down
from engine.analysis.wide import Wide
from engine.arrays import Floats, Ints

# The other edges must balance to within rounding, and stay within the promise over a long path.
_ROUNDING = 1e-14
_ALONG_A_PATH = 5e-13


def tree_weights(moves: graph.Matrix, tree: graph.Search) -> Wide | None:
    """Weight 1 at each root, and w(y) = w(x) P(x, y) / P(y, x) below. None at a one-way edge."""
    below = tree.order[np.count_nonzero(tree.depths == 0) :]
    above = tree.parents[below]
    down, up = graph.values_at(moves, above, below), graph.values_at(moves, below, above)
    if not up.all():
        return None
    weights = np.zeros((moves.shape[0], 3))
    weights[:, 0] = 1
    multiply_down.sized(30 * len(below))(below, tree.parents, down, up, weights)
    return from_long(weights)


def imbalances(weights: Wide, sources: Ints, targets: Ints, there: Floats, back: Floats) -> Floats:
    """The relative difference between the two flows on each two-way edge."""
    ratios = (weights[sources] * there / (weights[targets] * back)).floats
    return np.abs(ratios - 1)


def reversible_weights(moves: graph.Matrix) -> Wide | None:
    """The stationary weights of an irreducible chain, if it is reversible up to rounding."""
    size, count = moves.shape[0], graph.entry_count(moves)
    tree = graph.search(moves, np.zeros(1, dtype=np.int64))
    weights = tree_weights(moves, tree)
    if weights is None or count == 2 * (size - 1):
        return weights
    allowed = min(_ROUNDING, _ALONG_A_PATH / tree.depths.max())
    every = graph.entries(moves)
    # A sample turns most chains away at once.
    for stride in (count // 100 + 1, 1):
        sources, targets, there = every[0][::stride], every[1][::stride], every[2][::stride]
        back = graph.values_at(moves, targets, sources)
        if not back.all() or imbalances(weights, sources, targets, there, back).max() > allowed:
            return None
    return weights
