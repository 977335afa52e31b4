"""Answers as rational functions of the parameters, worked out in a process that can be killed.

Any part of a formula that is not rational, such as exp(-β), is carried along as a symbol.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

from engine.analysis.classes import classes
from engine.analysis.exact import Element, Rows, hitting_in, long_run_in
from engine.analysis.hitting import hitting
from engine.analysis.polynomials import Formula, Writer
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import LimitError
from engine.expressions import Name, Node, Operation, evaluate, names, parse
from engine.isolation import isolated
from engine.model import Model, is_rest
from engine.presentation.numbers import number_text

SYMBOLIC_STATES = 30
_SECONDS = 30
_HIGHEST_POWER = 64
_RATIONAL: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "negate": operator.neg,
}


@dataclass(frozen=True)
class Formulas:
    """A chain's edges as typed, by state index. Moving a slider does not change it."""

    kind: Kind
    size: int
    edges: tuple[tuple[int, int, str], ...]

    @classmethod
    def of(cls, model: Model) -> "Formulas | None":
        """None unless an edge uses a parameter."""
        texts = {text for text in model.edges.values() if not is_rest(text)}
        if not (model.parameters and any(names(parse(text)) for text in texts)):
            return None
        place = model.index_of
        edges = sorted((place(x), place(y), text) for (x, y), text in model.edges.items())
        return cls(model.kind, len(model.ids), tuple(edges))


@dataclass(frozen=True)
class Symbolic:
    """Named vectors of formulas by state index, and the conditions under which they hold."""

    vectors: Mapping[str, Mapping[int, Formula]]
    conditions: tuple[Formula, ...]


def _constant(node: Node) -> Fraction | None:
    value = None if names(node) else evaluate(node)
    return value if isinstance(value, Fraction) else None


def _folded(node: Node, text: str, number: Callable[..., Any], atom: Callable[..., Any]) -> Any:
    """The formula's value, given values for its numbers and for its parts that are not rational."""
    if (value := _constant(node)) is not None:
        return number(value)
    if isinstance(node, Operation) and node.name in _RATIONAL:
        return _RATIONAL[node.name](*(_folded(each, text, number, atom) for each in node.arguments))
    if isinstance(node, Operation) and node.name == "^":
        power = _constant(node.arguments[1])
        if power is not None and power.denominator == 1 and abs(power) <= _HIGHEST_POWER:
            return _folded(node.arguments[0], text, number, atom) ** int(power)
    return atom(node, node.name if isinstance(node, Name) else text[slice(*node.span)])


class _General:
    """The chain over rational functions, with every edge that is not always zero."""

    def __init__(self, formulas: Formulas) -> None:
        from sympy import QQ, Dummy, Rational
        from sympy.polys.fields import field

        trees = {text: parse(text) for _, _, text in formulas.edges if not is_rest(text)}
        atoms: dict[Node, tuple[Any, str]] = {}
        for text, tree in trees.items():
            _folded(
                tree, text, Rational, lambda node, name: atoms.setdefault(node, (Dummy(), name))[0]
            )
        self.field, *symbols = field([symbol for symbol, _ in atoms.values()], QQ)
        by_node = dict(zip(atoms, symbols, strict=True))
        self._is_parameter = [isinstance(node, Name) for node in atoms]
        self.writer = Writer([name for _, name in atoms.values()], self._is_parameter)
        rows: list[dict[int, Element]] = [{} for _ in range(formulas.size)]
        rests: list[list[int]] = [[] for _ in rows]
        for x, y, text in formulas.edges:
            if text in trees:
                rows[x][y] = _folded(trees[text], text, self.number, lambda node, _: by_node[node])
            else:
                rests[x].append(y)
        for row, rest in zip(rows, rests, strict=True):
            row |= dict.fromkeys(rest, (self.field.one - sum(row.values())) / max(len(rest), 1))
        self.rows: Rows = [{y: value for y, value in row.items() if value} for row in rows]
        self._kind = formulas.kind
        pattern = [dict.fromkeys(row, Fraction(1)) for row in self.rows]
        self.shape = Chain.from_rows(pattern, NumberedStates(formulas.size), formulas.kind)

    def number(self, value: Fraction) -> Element:
        return self.field(value.numerator) / value.denominator

    def written(self, **vectors: Mapping[int, Element]) -> Symbolic:
        return Symbolic(
            {
                name: {state: self.writer.formula(vector[state]) for state in sorted(vector)}
                for name, vector in vectors.items()
            },
            self._conditions(),
        )

    def _conditions(self) -> tuple[Formula, ...]:
        """Every edge must be positive, and every row must sum to 1."""
        by_parameter: dict[int, list[Element]] = {}
        others = []
        for value in dict.fromkeys(value for row in self.rows for value in row.values()):
            degrees = zip(value.numer.degrees(), value.denom.degrees(), strict=True)
            used = [index for index, pair in enumerate(degrees) if any(pair)]
            if len(used) == 1 and self._is_parameter[used[0]]:
                by_parameter.setdefault(used[0], []).append(value)
            elif used:
                others.append(self.writer.formula(value).then(" > 0"))
        if self._kind is Kind.STEPS:
            sums = dict.fromkeys(sum(row.values()) for row in self.rows)
            others += [self.writer.formula(each).then(" = 1") for each in sums if each != 1]
        return (*(self._range(*each) for each in by_parameter.items()), *others)

    def _range(self, index: int, values: list[Element]) -> Formula:
        """The intervals of one parameter in which all these are positive."""
        from sympy import Poly, Rational, oo

        symbol, name = self.field.symbols[index], self.writer.symbol(index)
        signs = [Poly((value.numer * value.denom).as_expr(), symbol) for value in values]
        roots = sorted({root for each in signs for root in each.real_roots()}, key=float)
        intervals = []
        for low, high in pairwise([-oo, *roots, oo]):
            ends = [Rational(end.evalf(40)) for end in (low, high) if end.is_finite] or [0]
            inside = Rational(sum(ends), len(ends)) + int(high == oo) - int(low == -oo)
            if all(each.eval(inside) > 0 for each in signs):
                lower, upper = (
                    str(end) if end.is_Rational else number_text(float(end), 6)
                    for end in (low, high)
                )
                bounded = name if low == -oo else Formula(f"{lower} < ", f"{lower} < ") + name
                if high == oo:
                    intervals.append(name.then(f" > {lower}"))
                else:
                    intervals.append(bounded.then(f" < {upper}"))
        return Formula(" or ", r" \text{ or } ").join(intervals or [name.then(" = ?")])


def _long_run(formulas: Formulas, start: tuple[tuple[int, Fraction], ...]) -> Symbolic:
    general = _General(formulas)
    found, begun = classes(general.shape), {x: general.number(weight) for x, weight in start}
    result = long_run_in(general.rows, found, begun, general.field.one)
    shares, labels = result.shares, found.labels
    vectors = {}
    if found.closed_count < len(shares):
        weights = {x: share / shares[found.roots[labels[x]]] for x, share in shares.items()}
        vectors = {"weight": weights, "share": shares}
    if found.closed_count > 1 or not vectors:
        vectors["from_start"] = {x: result.class_weights[labels[x]] * shares[x] for x in shares}
    return general.written(**vectors)


def _hitting(formulas: Formulas, targets: frozenset[int], avoid: frozenset[int]) -> Symbolic:
    general = _General(formulas)
    result = hitting(general.shape, targets, avoid)
    chances, means = hitting_in(general.rows, result, general.field.one)
    for state in targets:
        del chances[state], means[state]
    if result.certain.all():
        return general.written(mean=means)
    return general.written(chance=chances, mean_if_arriving=means)


@lru_cache(maxsize=8)
def _outcome(function: Callable[..., Symbolic], formulas: Formulas, *rest: Any) -> Symbolic | str:
    """A failure is kept too, so that moving a slider does not try it all again."""
    if formulas.size > SYMBOLIC_STATES:
        return f"Formulas are worked out for chains of up to {SYMBOLIC_STATES} states."
    try:
        return isolated(function, formulas, *rest, seconds=_SECONDS)
    except LimitError:
        return "The formulas are too long to work out and read. Try fewer parameters."


def _answer(outcome: Symbolic | str) -> Symbolic:
    if isinstance(outcome, str):
        raise LimitError(outcome)
    return outcome


def symbolic_long_run(formulas: Formulas, start: Mapping[int, Fraction]) -> Symbolic:
    """Vectors: weight and share within a class, and from_start if the start matters."""
    return _answer(_outcome(_long_run, formulas, tuple(start.items())))


def symbolic_hitting(
    formulas: Formulas, targets: frozenset[int], avoid: frozenset[int]
) -> Symbolic:
    """Vectors: mean if arrival is certain, or else chance and mean_if_arriving."""
    return _answer(_outcome(_hitting, formulas, targets, avoid))
