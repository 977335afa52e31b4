"""The pieces of an answer. All their text is plain, and each renderer escapes it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from engine.presentation.figures import Figure
from engine.presentation.numbers import number_text

Role: TypeAlias = Literal["answer", "heading", "body", "note", "warning"]


@dataclass(frozen=True)
class Text:
    text: str
    role: Role = "body"


@dataclass(frozen=True, eq=False)
class Column:
    """Values are read only when shown, so a column may be an array or any lazy sequence.

    A value is text, a number, a Fraction (shown as one) or None. A `state` cell has its state's
    colour: that of `indices[row]`, or else of the row. `bar` and `heat` cells run from 0 to the
    column's largest value and to 1. `decimals` fixes the number of places shown; otherwise a
    number has `digits` significant digits.
    """

    name: str
    values: Sequence[Any] | NDArray[Any]
    style: Literal["plain", "state", "bar", "heat"] = "plain"
    _: KW_ONLY
    tip: str = ""
    decimals: int | None = None
    digits: int = 4
    indices: Sequence[int] | NDArray[Any] | None = None

    def text(self, row: int) -> str:
        value = self.values[row]
        if not isinstance(value, float):
            return "" if value is None else str(value)
        if self.decimals is not None and abs(value) < 1e12:
            return f"{value:z,.{self.decimals}f}"
        return number_text(value, self.digits)


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    columns: Sequence[Column]
    emphasised: frozenset[int] = frozenset()

    @property
    def rows(self) -> int:
        return len(self.columns[0].values) if len(self.columns) else 0


@dataclass(frozen=True)
class Step:
    """A line of working: a sentence, or an equation if it has `latex` (maths mode) too."""

    text: str
    latex: str = ""


@dataclass(frozen=True)
class Working:
    title: str
    steps: Sequence[Step]


@dataclass(frozen=True, eq=False)
class Fold:
    """Blocks that stay out of the way until asked for."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Text | Table | Figure | Working | Fold
