"""Reads features, such as "poly(t, 2), season(t), Species*t", into products of factors."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.data.dataset import Categories
from engine.errors import MarkovError
from engine.expressions import Name, Node, Number, Operation, evaluate, names, parse, walk
from engine.expressions.tokens import tokenise
from engine.presentation.numbers import listed

Columns = Mapping[str, Floats | Categories]

MOST_DEGREE, MOST_FEATURES = 20, 300
_EXPANSIONS = {"poly": (2, 2), "season": (1, 3), "category": (1, 1), "factor": (1, 1)}
_QUOTED = r"`[^`]+`|\[[^\]]+\]"
_PLAIN_NAME = re.compile(r"[A-Za-z][\w.]*")


@dataclass(frozen=True)
class Base:
    """A formula that is raised to a power."""

    node: Node
    text: str = field(compare=False)


@dataclass(frozen=True)
class Level:
    """1 where `column` holds this value, or for text this code, and otherwise 0."""

    column: str
    value: float
    label: str = field(compare=False)


@dataclass(frozen=True)
class Feature:
    """One column of the design: a product of powers and levels. The empty one is the intercept."""

    powers: frozenset[tuple[Base, int]] = frozenset()
    levels: frozenset[Level] = frozenset()

    @property
    def name(self) -> str:
        powers = sorted(f"{b.text}^{k}" if k > 1 else b.text for b, k in self.powers)
        levels = sorted(f"{each.column} is {each.label}" for each in self.levels)
        return " × ".join(powers + levels) or "intercept"

    @property
    def lone(self) -> tuple[Base, int] | None:
        """Its base and power, if it has one factor only and that is not a level."""
        return next(iter(self.powers)) if len(self.powers) == 1 and not self.levels else None

    @property
    def columns(self) -> set[str]:
        used = {name for base, _ in self.powers for name in names(base.node)}
        return used | {level.column for level in self.levels}


@dataclass(frozen=True)
class _Term:
    """A feature whose categories have not yet been spread into levels."""

    powers: frozenset[tuple[Base, int]] = frozenset()
    categories: frozenset[str] = frozenset()


def quoted(column: str) -> str:
    """A column's name as a formula would spell it."""
    if _PLAIN_NAME.fullmatch(column):
        return column
    return f"[{column}]" if "`" in column else f"`{column}`"


def raw(column: Floats | Categories) -> Floats:
    """Numbers, or the codes of text, with NaN where missing."""
    if isinstance(column, Categories):
        return np.where(column.codes < 0, np.nan, column.codes)
    return column


def read_features(text: str, columns: Columns, rows: Ints) -> tuple[Feature, ...]:
    """The intercept, then each feature once. Categories have the levels that occur in `rows`."""
    limits.require_within(len(text), limits.FORMULA_LENGTH, "characters")
    terms = {_Term(): None}
    for piece in _pieces(text, columns):
        node = parse(piece, known=tuple(columns), functions=_EXPANSIONS)
        for name in names(node):
            if name not in columns:
                raise MarkovError(
                    f"There is no column “{name}”. Features can use {listed(list(columns), 12)}."
                )
        terms |= dict.fromkeys(_terms(node, piece, columns) if names(node) else ())
    features: list[Feature] = []
    for term in terms:
        choices = []
        for name in sorted(term.categories):
            # If the term is there without this category, it stands for the first level.
            has_baseline = _Term(term.powers, term.categories - {name}) in terms
            choices.append(_levels(name, columns[name][rows])[has_baseline:])
        for levels in itertools.product(*choices):
            features.append(Feature(term.powers, frozenset(levels)))
            _require_few(len(features))
    return tuple(features)


def _require_few(count: int) -> None:
    if count > MOST_FEATURES:
        raise MarkovError(f"This makes more than {MOST_FEATURES} features, which is the limit.")


def _pieces(text: str, columns: Columns) -> Iterator[str]:
    """Split at commas and plus signs outside brackets. `a:b` means a*b."""
    kept = [_QUOTED, *(re.escape(name) for name in columns if ":" in name)]
    text = re.sub("|".join([*kept, ":"]), lambda m: "*" if m[0] == ":" else m[0], text)
    depth = start = 0
    for token in tokenise(text, tuple(columns)):
        symbol = token.text if token.kind == "symbol" else ""
        depth += (symbol == "(") - (symbol == ")")
        if token.kind == "end" or (depth == 0 and symbol in (",", "+")):
            if piece := text[start : token.span[0]].strip():
                yield piece
            start = token.span[1]


def _source(node: Node, text: str) -> str:
    """Spans leave out the brackets around a leading or trailing part, so put those back."""
    piece = text[slice(*node.span)]
    depths = [0, *itertools.accumulate((c == "(") - (c == ")") for c in re.sub(_QUOTED, "", piece))]
    piece = "(" * -min(depths) + piece + ")" * (depths[-1] - min(depths))
    is_operator = isinstance(node, Operation) and not piece.endswith(")") and node.arguments
    return f"({piece})" if is_operator or _is(node, "+", "-", "/") else piece


def _is(node: Node, *operations: str) -> bool:
    return isinstance(node, Operation) and node.name in operations


def _terms(node: Node, text: str, columns: Columns) -> list[_Term]:
    if isinstance(node, Name) and isinstance(columns[node.name], Categories):
        return [_Term(categories=frozenset([node.name]))]
    arguments = node.arguments if isinstance(node, Operation) else ()
    if _is(node, "*"):
        left, right = (_terms(each, text, columns) for each in arguments)
        _require_few(len(left) * len(right))
        return [_product(a, b) for a in left for b in right]
    if _is(node, "category", "factor"):
        if not isinstance(arguments[0], Name):
            raise MarkovError("category needs a column's name, as in category(month).")
        return [_Term(categories=frozenset([arguments[0].name]))]
    if _is(node, "poly"):
        base = _base(arguments[0], text, columns)
        return [_power(base, k + 1) for k in range(_whole(arguments[1], "The degree of poly"))]
    if _is(node, "season"):
        time = _base(arguments[0], text, columns).text
        period = f"/{_source(arguments[1], text)}" if arguments[1:] else ""
        harmonics = _whole(arguments[2], "The number of harmonics") if arguments[2:] else 1
        waves = [
            f"{wave}({2 * k + 2}*pi*{time}{period})"
            for k in range(harmonics)
            for wave in ("sin", "cos")
        ]
        return [_power(_base(parse(w, known=tuple(columns)), w, columns), 1) for w in waves]
    power = arguments[1] if _is(node, "^") else None
    if isinstance(power, Number) and power.value in range(1, MOST_DEGREE + 1):
        return [_power(_base(arguments[0], text, columns), int(power.value))]
    return [_power(_base(node, text, columns), 1)]


def _base(node: Node, text: str, columns: Columns) -> Base:
    for name in names(node):
        if isinstance(columns[name], Categories):
            raise MarkovError(f"“{name}” holds text, so it can only stand alone or multiply.")
    if any(_is(part, *_EXPANSIONS) for part in walk(node)):
        raise MarkovError("poly, season and category can only stand alone or multiply.")
    return Base(node, _source(node, text))


def _power(base: Base, power: int) -> _Term:
    return _Term(frozenset([(base, power)]))


def _product(left: _Term, right: _Term) -> _Term:
    powers = Counter(dict(left.powers)) + Counter(dict(right.powers))
    return _Term(frozenset(powers.items()), left.categories | right.categories)


def _whole(node: Node, what: str) -> int:
    value = 0 if names(node) else evaluate(node)
    if value not in range(1, MOST_DEGREE + 1):
        raise MarkovError(f"{what} must be a whole number from 1 to {MOST_DEGREE}.")
    return int(value)


def _levels(name: str, column: Floats | Categories) -> list[Level]:
    values = np.unique(raw(column))
    values = values[~np.isnan(values)]
    if len(values) > MOST_FEATURES:
        raise MarkovError(
            f"“{name}” has {len(values):,} categories, and the limit is {MOST_FEATURES}."
        )
    if isinstance(column, Categories):
        return [Level(name, code, column.labels[int(code)]) for code in values]
    return [Level(name, value, f"{value:g}") for value in values]
