"""A rule with its parameters filled in, and everything that does not vary worked out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

from engine.chain import Kind
from engine.errors import FormulaError, MarkovError
from engine.expressions import Name, Node, Number, Operation, Scalar, evaluate, parse, walk
from engine.model import COUNT, DRAWS, Model, Parameter, Setup

# A run that reaches this count has exploded.
CEILING = 10**12
CEILING_TEXT = "10¹²"

# Starting counts, each with its probability.
Origin: TypeAlias = tuple[tuple[int, float], ...]


class RuleError(FormulaError):
    """The rule fails at a count. `span` is the part of its text at fault."""

    def __init__(self, count: int, cause: str, span: tuple[int, int]) -> None:
        super().__init__(f"At X = {count:,}, {cause}", span)
        self.count, self.cause = count, cause

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return RuleError, (self.count, self.cause, self.span)


@dataclass(frozen=True)
class Rule:
    """The only name left in `tree` is the count. Each draw in it is independent of the others."""

    tree: Node
    text: str = field(compare=False)

    @classmethod
    def of(cls, text: str, values: Mapping[str, Scalar] | None = None) -> "Rule":
        if not text.strip():
            raise FormulaError("Type the next count in terms of X, such as X + Poisson(1).")
        tree = parse(text, functions=DRAWS)
        spans = [node.span for node in walk(tree) if is_draw(node)]
        if len(set(spans)) < len(spans):
            raise FormulaError(
                "A draw cannot stand between two comparisons. Compare it once, as in "
                "abs(Poisson(3) - 4) < 2.",
                next(span for span in spans if spans.count(span) > 1),
            )
        return cls(_folded(tree, values or {}), text)

    @classmethod
    def from_model(cls, model: Model) -> "Rule":
        return cls.of(model.rule, model.values)


def origin_of(model: Model) -> Origin:
    start = model.setup.start or {0: Fraction(1)}
    if max(start) >= CEILING:
        raise MarkovError(f"The start must be below the ceiling of {CEILING_TEXT}.")
    total = sum(start.values())
    return tuple((count, float(start[count] / total)) for count in sorted(start) if start[count])


def blank_model() -> Model:
    return Model(
        Kind.RULE,
        rule="Binomial(X, p) + Poisson(a)",
        parameters=(
            Parameter("p", Fraction(4, 5)),
            Parameter("a", Fraction(2), Fraction(0), Fraction(10)),
        ),
        setup=Setup(start={5: Fraction(1)}),
    )


def is_draw(node: Node) -> bool:
    return isinstance(node, Operation) and node.name in DRAWS


def is_random(node: Node) -> bool:
    return any(map(is_draw, walk(node)))


def _folded(node: Node, values: Mapping[str, Scalar]) -> Node:
    if isinstance(node, Name) and node.name.upper() == COUNT:
        return Name(COUNT, node.span)
    if not isinstance(node, Operation):
        return Number(Fraction(evaluate(node, values)), node.span)
    arguments = tuple(_folded(argument, values) for argument in node.arguments)
    if node.name == "if" and isinstance(arguments[0], Number):
        return arguments[1 if arguments[0].value else 2]
    folded = Operation(node.name, arguments, node.span)
    if is_draw(node) or not all(isinstance(argument, Number) for argument in arguments):
        return folded
    try:
        return Number(Fraction(evaluate(folded)), node.span)
    except FormulaError:
        # It may lie in a branch that is never taken. If not, the count that meets it is named.
        return folded
