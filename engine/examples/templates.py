"""Chains of a regular shape, at any size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from engine.arrays import Ints
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.layout import arranged
from engine.model import REST, Layout, Model, Parameter, is_drawable

# For each formula, the sources and targets of the edges that carry it.
_Moves = Mapping[str, tuple[Ints, Ints]]
_GRID_WIDTH, _GRID_HEIGHT = 240.0, 160.0


@dataclass(frozen=True)
class Template:
    title: str
    description: str
    size_label: str
    sizes: range
    usual_size: int
    shape: Callable[[int], Model]

    def make(self, size: int) -> Model:
        """Past the diagram's limit, the chain holds its parameters' first values as numbers."""
        if size not in self.sizes:
            low, high = self.sizes[0], self.sizes[-1]
            raise MarkovError(f"The size must be from {low} to {high:,}, not {size:,}.")
        return replace(self.shape(size), title=self.title, description=self.description)


def _model(
    names: Sequence[str], moves: _Moves, parameters: tuple[Parameter, ...], kind: Kind = Kind.STEPS
) -> Model:
    """In a chain of steps, each state keeps whatever its moves leave over."""
    size = len(names)
    if is_drawable(size, 0):
        edges = {(state, state): REST for state in range(size) if kind is Kind.STEPS}
        for formula, (sources, targets) in moves.items():
            edges |= dict.fromkeys(zip(sources.tolist(), targets.tolist(), strict=True), formula)
        drawn = Model.from_formulas(names, dict(sorted(edges.items())), kind)
        return replace(drawn, parameters=parameters)
    from scipy.sparse import csr_array, diags_array

    values = {parameter.name: parameter.value for parameter in parameters}
    matrix = csr_array((size, size))
    for formula, ends in moves.items():
        value = float(evaluate(parse(formula), values))
        matrix += csr_array((np.full(len(ends[0]), value), ends), shape=(size, size))
    if kind is Kind.STEPS:
        matrix += diags_array(1 - matrix.sum(axis=1))
    return Model(kind, arrays=Chain.from_matrix(matrix, names, kind))


def _chance(name: str, tenths: int) -> Parameter:
    return Parameter(name, Fraction(tenths, 10), Fraction(0), Fraction(1, 2))


def _up_and_down(size: int, up: str, down: str) -> _Moves:
    lower = np.arange(size - 1)
    return {up: (lower, lower + 1), down: (lower + 1, lower)}


def _birth_death(size: int) -> Model:
    moves = _up_and_down(size, "p", "q")
    model = _model(NumberedStates(size), moves, (_chance("p", 3), _chance("q", 4)))
    return arranged(model, "automatic")


def _queue(capacity: int) -> Model:
    rates = tuple(
        Parameter(name, Fraction(value), Fraction(0), Fraction(5))
        for name, value in (("λ", 2), ("μ", 3))
    )
    moves = _up_and_down(capacity + 1, "λ", "μ")
    return arranged(_model(NumberedStates(capacity + 1), moves, rates, Kind.RATES), "automatic")


def _ring(size: int) -> Model:
    here = np.arange(size)
    moves = {"p": (here, (here + 1) % size), "q": (here, (here - 1) % size)}
    model = _model(NumberedStates(size), moves, (_chance("p", 4), _chance("q", 2)))
    return arranged(model, "circle")


def _grid_walk(side: int) -> Model:
    cells = np.arange(side * side).reshape(side, side)
    first = np.concatenate([cells[:, :-1].ravel(), cells[:-1].ravel()])
    second = np.concatenate([cells[:, 1:].ravel(), cells[1:].ravel()])
    moves = {"p": (np.append(first, second), np.append(second, first))}
    names = [f"{row},{column}" for row in range(1, side + 1) for column in range(1, side + 1)]
    model = _model(names, moves, (Parameter("p", Fraction(1, 5), Fraction(0), Fraction(1, 4)),))
    positions = {
        state.id: (state.id % side * _GRID_WIDTH, state.id // side * _GRID_HEIGHT)
        for state in model.states
    }
    return replace(model, layout=Layout(positions))


TEMPLATES = {
    "birth_death": Template(
        "Birth-death chain",
        "A count goes up by one with probability p and down by one with probability q. It is "
        "always reversible, and each state is p/q times as likely as the one before.",
        "States",
        range(2, 1_000_001),
        6,
        _birth_death,
    ),
    "ring": Template(
        "Walk on a ring",
        "A walker steps clockwise with probability p and back with probability q. Every state is "
        "equally likely in the long run, but the walk is reversible only when p = q.",
        "States",
        range(3, 1_000_001),
        6,
        _ring,
    ),
    "grid_walk": Template(
        "Walk on a grid",
        "A walker moves to each neighbouring square with probability p. The long run is uniform, "
        "and the time to mix grows with the square of the side.",
        "Side",
        range(2, 501),
        3,
        _grid_walk,
    ),
    "queue": Template(
        "M/M/1/K queue",
        "Customers arrive at rate λ and one server finishes at rate μ, with room for K in all. "
        "The chance of the last state is the share of arrivals that are turned away.",
        "Capacity K",
        range(1, 1_000_001),
        5,
        _queue,
    ),
}
