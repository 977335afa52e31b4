"""The linear systems behind every long-run answer, and the choice of a method for each."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from engine.analysis import graph
from engine.analysis.classes import classes
from engine.analysis.edges import Edges
from engine.analysis.elimination import Unsolved
from engine.analysis.elimination.direct import Elimination
from engine.analysis.iteration import Iteration, is_tangled
from engine.analysis.trees import reversible_weights
from engine.analysis.wide import Wide
from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain
from engine.errors import LimitError


def _first_to_succeed(
    moves: graph.Matrix, eliminate: Callable[[], Wide], iterate: Callable[[Iteration], Wide]
) -> Wide:
    if is_tangled(moves):
        with suppress(Unsolved):
            return iterate(Iteration(class_weights))
    with suppress(Unsolved):
        return eliminate()
    with suppress(Unsolved):
        return iterate(Iteration(class_weights, patient=True))
    raise LimitError(
        f"No accurate answer could be found, so none is given. These {moves.shape[0]:,} states are "
        "too interconnected to eliminate, and mix too slowly or differ too much in weight for "
        "iteration. Merging states, or cutting off the least likely ones, may help."
    )


class Leaving:
    """What happens until the chain leaves a set of states, which it must be sure to do.

    `moves` are those within the set, and `exits` each state's probability or rate of leaving it.
    """

    def __init__(self, moves: graph.Matrix, exits: Floats) -> None:
        self._moves, self._exits = moves, exits
        self._elimination = Elimination(moves, exits)

    @classmethod
    def of(cls, moves: graph.Matrix, inside: Bools, leak: float = 0.0) -> "Leaving":
        """For part of a chain. Vectors then run over the states inside only."""
        states = np.flatnonzero(inside)
        return cls(graph.restricted(moves, states), graph.sums_into(moves, ~inside)[states] + leak)

    def totals(self, gains: Floats | Wide) -> Wide:
        """From each state, the expected sum of `gains` (≥ 0) per step or unit of time."""
        return self._solve(Wide.of(gains), left=False)

    def visits(self, start: Floats | Wide) -> Wide:
        """From these starting weights, the expected steps or time spent in each state."""
        return self._solve(Wide.of(start), left=True)

    def _solve(self, given: Wide, *, left: bool) -> Wide:
        if not given.positive.any():
            return given
        method = Iteration.visits if left else Iteration.totals
        return _first_to_succeed(
            self._moves,
            lambda: self._elimination.solve(given, left=left),
            lambda sweeps: method(sweeps, Edges.of(self._moves), Wide.of(self._exits), given),
        )


def eliminated_weights(moves: graph.Matrix, roots: Ints) -> Wide:
    """Stationary weights of closed classes: the time in each state per unit of time in its root."""
    is_root = graph.mask(roots, moves.shape[0])
    others = np.flatnonzero(~is_root)
    weights = Wide.of(is_root)
    if len(others):
        system = Elimination(
            graph.restricted(moves, others), graph.sums_into(moves, is_root)[others]
        )
        weights[others] = system.solve(
            Wide.of(graph.sums_into(moves.T, is_root)[others]), left=True
        )
    return weights


def class_weights(moves: graph.Matrix) -> Wide:
    """Weights proportional to the stationary distribution of an irreducible chain."""
    if not isinstance(moves, np.ndarray) and (weights := reversible_weights(moves)):
        return weights
    return _first_to_succeed(
        moves,
        lambda: eliminated_weights(moves, np.zeros(1, dtype=np.int64)),
        lambda sweeps: sweeps.weights(Edges.of(moves)),
    )


def expected_total(chain: Chain, inside: Bools, gains: Floats, leak: float = 0.0) -> Floats:
    """From each state, the expected sum of `gains` until the chain is first outside `inside`.

    Gains are per step or unit of time, and of either sign. `leak` is a further way out of every
    state: with d a discount factor per step, leak = 1/d - 1 gives d times the discounted total.
    A run that can go on gaining for ever has an infinite total, or NaN if it can go on losing too.
    """
    moves, found = graph.moves_of(chain), classes(chain)
    trapped = np.zeros(chain.size, dtype=np.bool_)
    if not leak:
        trapped = found.recurrent & ~graph.mask(found.labels[~inside], found.count)[found.labels]
    passing = inside & ~trapped
    system = Leaving.of(moves, passing, leak)
    parts = np.zeros((2, chain.size))
    for part, amounts in zip(parts, (np.maximum(gains, 0), np.maximum(-gains, 0)), strict=True):
        part[passing] = system.totals(amounts[passing]).floats
        if (endless := trapped & (amounts > 0)).any():
            part[graph.can_reach(moves, endless, inside)] = np.inf
    with np.errstate(invalid="ignore"):
        total: Floats = parts[0] - parts[1]
    return total
