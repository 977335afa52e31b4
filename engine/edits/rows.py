"""One state's outgoing edges, and their values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from engine.building import build
from engine.expressions import Scalar, total_of
from engine.model import Model, State, is_rest


@dataclass(frozen=True)
class Row:
    """By target. A formula that cannot be evaluated has no entry in `values`."""

    formulas: Mapping[int, str]
    values: Mapping[int, Scalar]
    is_valid: bool

    @classmethod
    def of(cls, model: Model, formulas: Mapping[int, str]) -> "Row":
        # The row is built as a chain of its own, so that its cost does not grow with the model.
        edges = {(-1, target): formula for target, formula in formulas.items()}
        states = tuple(State(state, "") for state in (-1, *formulas))
        built = build(replace(model, states=states, edges=edges))
        values = {target: value for (_, target), value in built.values.items()}
        return cls(formulas, values, all(problem.state != -1 for problem in built.problems))

    @classmethod
    def leaving(cls, model: Model, state: int) -> "Row":
        return cls.of(model, {y: formula for (x, y), formula in model.edges.items() if x == state})

    @property
    def total(self) -> Scalar:
        return total_of(self.values.values())

    @property
    def rests(self) -> list[int]:
        return [target for target, formula in self.formulas.items() if is_rest(formula)]

    @property
    def largest(self) -> int:
        return max(self.values, key=self.values.__getitem__)
