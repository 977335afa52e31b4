"""What the user typed and drew. A model may be a draft; `engine.building` turns it into a chain.

A model is never changed in place. An edit makes a new one that shares the untouched parts.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from engine import limits
from engine.chain import Chain, Kind
from engine.errors import FormulaError, MarkovError
from engine.expressions import Scalar, names, parse
from engine.presentation.numbers import formula_text

Edge: TypeAlias = tuple[int, int]
Point: TypeAlias = tuple[float, float]
Timing: TypeAlias = Literal["start", "end", "half"]

REST = "rest"
COUNT = "X"
# The random draws that a rule may use, with their least and most arguments.
DRAWS = {
    "Poisson": (1, 1),
    "Binomial": (2, 2),
    "Bernoulli": (1, 1),
    "Geometric": (1, 1),
    "NegativeBinomial": (2, 2),
    "Uniform": (2, 2),
}


def is_rest(formula: str) -> bool:
    return formula.strip().lower() == REST


@dataclass(frozen=True)
class State:
    id: int
    name: str


@dataclass(frozen=True)
class Parameter:
    name: str
    value: Fraction = Fraction(1, 2)
    low: Fraction = Fraction(0)
    high: Fraction = Fraction(1)


@dataclass(frozen=True)
class Reward:
    """Formulas for what is earned per step (or unit of time) in a state, and per transition."""

    name: str
    states: Mapping[int, str] = field(default_factory=dict)
    edges: Mapping[Edge, str] = field(default_factory=dict)
    discount: str = "0"


@dataclass(frozen=True)
class Layout:
    """Where states are drawn, and how far to its left each hand-bent edge bows."""

    positions: Mapping[int, Point] = field(default_factory=dict)
    bends: Mapping[Edge, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Setup:
    """The questions asked of the chain. States are given by id; for a rule, by their count.

    `start` maps states to weights, and is the first state (or a count of 0) when empty.
    """

    start: Mapping[int, Fraction] = field(default_factory=dict)
    start_stationary: bool = False
    targets: frozenset[int] = frozenset()
    avoid: frozenset[int] = frozenset()
    runs: int = 3
    seed: int = 1
    horizon: int = 20
    timing: Timing = "start"


@dataclass(frozen=True)
class Source:
    """The data that a chain was fitted to, so that it cannot pose as a rival with no parameters."""

    name: str
    fingerprint: str
    model: str


@dataclass(frozen=True)
class Model:
    """`edges` holds formulas as typed, by state id. For rates there are no self-loops.

    A chain too large to draw is held in `arrays`, with no `states` or `edges`. Its state ids are
    its indices.
    """

    kind: Kind = Kind.STEPS
    states: tuple[State, ...] = ()
    edges: Mapping[Edge, str] = field(default_factory=dict)
    rule: str = ""
    arrays: Chain | None = None
    parameters: tuple[Parameter, ...] = ()
    rewards: tuple[Reward, ...] = ()
    layout: Layout = field(default_factory=Layout)
    setup: Setup = field(default_factory=Setup)
    title: str = ""
    description: str = ""
    source: Source | None = None

    @classmethod
    def from_formulas(
        cls, state_names: Iterable[str], edges: Mapping[Edge, str], kind: Kind = Kind.STEPS
    ) -> "Model":
        """A model whose state ids are 0, 1, ..., with no layout yet."""
        states = tuple(State(index, name) for index, name in enumerate(state_names))
        return cls(kind, states, dict(edges)).with_used_parameters()

    @classmethod
    def from_chain(cls, chain: Chain) -> "Model":
        stored = np.count_nonzero(chain.matrix) if chain.is_dense else chain.sparse.nnz
        if not is_drawable(chain.size, int(stored)):
            return cls(chain.kind, arrays=chain)
        entries: Iterable[tuple[Edge, Scalar]]
        if chain.exact is not None:
            entries = (((x, y), p) for x, row in enumerate(chain.exact) for y, p in row.items())
        else:
            entries = (((int(x), int(y)), float(p)) for (x, y), p in chain.sparse.todok().items())
        edges = {edge: formula_text(value) for edge, value in entries if value > 0}
        return cls.from_formulas(chain.states, dict(sorted(edges.items())), chain.kind)

    @cached_property
    def names(self) -> Sequence[str]:
        """State names in the chain's order."""
        return self.arrays.states if self.arrays else tuple(state.name for state in self.states)

    @cached_property
    def ids(self) -> Sequence[int]:
        """State ids in the chain's order."""
        return range(self.arrays.size) if self.arrays else tuple(state.id for state in self.states)

    @cached_property
    def _indices(self) -> dict[int, int]:
        return {state.id: index for index, state in enumerate(self.states)}

    def index_of(self, state_id: int) -> int:
        return self._indices[state_id] if self.states else state_id

    def name_of(self, state_id: int) -> str:
        return str(state_id) if self.kind is Kind.RULE else self.names[self.index_of(state_id)]

    @property
    def values(self) -> dict[str, Fraction]:
        return {parameter.name: parameter.value for parameter in self.parameters}

    def with_values(self, values: Mapping[str, Fraction]) -> "Model":
        """Set parameters, widening a range where the new value lies outside it."""
        if unknown := [name for name in values if name not in self.values]:
            known = f"It has {', '.join(self.values)}." if self.parameters else "It has none."
            raise MarkovError(f"The chain has no parameter “{unknown[0]}”. {known}")

        def moved(parameter: Parameter) -> Parameter:
            value = values.get(parameter.name, parameter.value)
            low, high = min(parameter.low, value), max(parameter.high, value)
            return Parameter(parameter.name, value, low, high)

        return replace(self, parameters=tuple(map(moved, self.parameters)))

    def with_used_parameters(self) -> "Model":
        """Give each new name in a formula a parameter, and drop those no longer used.

        While a formula is unreadable its names are unknown, so nothing is dropped.
        """
        formulas = list(self.edges.values())
        for reward in self.rewards:
            formulas += [*reward.states.values(), *reward.edges.values(), reward.discount]
        used: dict[str, None] = {}
        unread = dict.fromkeys(text for text in formulas if not is_rest(text))
        for text in list(unread):
            with suppress(FormulaError):
                used |= dict.fromkeys(names(parse(text)))
                del unread[text]
        if self.kind is Kind.RULE:
            try:
                in_rule = names(parse(self.rule, functions=DRAWS))
                used |= dict.fromkeys(name for name in in_rule if name.upper() != COUNT)
            except FormulaError:
                unread[self.rule] = None
        kept = tuple(each for each in self.parameters if unread or each.name in used)
        default = Parameter("") if self.kind is Kind.STEPS else _OPEN_ENDED_PARAMETER
        existing = self.values
        added = tuple(replace(default, name=name) for name in used if name not in existing)
        return self if kept + added == self.parameters else replace(self, parameters=kept + added)


_OPEN_ENDED_PARAMETER = Parameter("", Fraction(1, 2), Fraction(0), Fraction(5))


def is_drawable(states: int, edges: int) -> bool:
    return states <= limits.DRAWN_STATES and edges <= limits.DRAWN_EDGES
