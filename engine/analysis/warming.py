"""Compiles the solver's kernels, by solving chains that are just large enough to need them all."""

import numpy as np

from engine.analysis import graph
from engine.analysis.edges import Edges
from engine.analysis.elimination import kernels
from engine.analysis.elimination.direct import Elimination
from engine.analysis.iteration import Iteration
from engine.analysis.leaving import class_weights
from engine.analysis.wide import Wide

_LENGTH, _REACH = 12_000, 40


def warm_up() -> None:
    states = np.arange(_LENGTH)
    everywhere = Wide.of(np.ones(_LENGTH))
    for reach in (1, _REACH):
        targets = (states + np.array([[1], [-1], [reach], [-reach]])).ravel() % _LENGTH
        moves = graph.from_entries(np.tile(states, 4), targets, np.ones(len(targets)), _LENGTH)
        class_weights(moves)
        Elimination(moves, everywhere.floats).solve(everywhere, left=True)
    Iteration(class_weights).visits(Edges.of(moves), Wide.of(np.full(_LENGTH, 99.0)), everywhere)
    kernels.sweep(kernels.to_long(np.ones(2)), 1, 0, 1)
