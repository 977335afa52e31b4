"""Plots as data. A colour is an index into the state palette, or a role in the theme."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

Colour: TypeAlias = int | Literal["text", "muted", "accent", "good", "warning", "bad"]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Styled:
    """Marks with a `label` appear in the legend, once for each label."""

    label: str = ""
    colour: Colour = "accent"


@dataclass(frozen=True, eq=False)
class Line(_Styled):
    """NaN leaves a gap. A stepped line holds each y until the next x."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    width: float = 2.0
    dashed: bool = False
    stepped: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Points(_Styled):
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    size: float = 7.0
    symbol: Literal["circle", "ring", "diamond", "cross"] = "circle"
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Bars(_Styled):
    """Bars rise from 0, or run rightwards if `sideways`. `colours` gives each its own."""

    positions: ArrayLike
    lengths: ArrayLike
    _: KW_ONLY
    thickness: float = 0.7
    sideways: bool = False
    colours: Sequence[int] | None = None
    opacity: float = 0.85


@dataclass(frozen=True, eq=False)
class Band(_Styled):
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    opacity: float = 0.2


@dataclass(frozen=True, eq=False)
class Whiskers(_Styled):
    """An interval at each position."""

    positions: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    sideways: bool = False


@dataclass(frozen=True, eq=False)
class Guide(_Styled):
    """A dashed line across the plot, with its label written on it."""

    position: float
    _: KW_ONLY
    vertical: bool = True
    colour: Colour = "muted"


@dataclass(frozen=True, eq=False)
class Heatmap(_Styled):
    """Values from 0 to 1. Row r is drawn at y = r and column c at x = c. NaN is left blank."""

    values: ArrayLike
    _: KW_ONLY
    texts: Sequence[Sequence[str]] | None = None


Mark: TypeAlias = Line | Points | Bars | Band | Whiskers | Guide | Heatmap


@dataclass(frozen=True)
class Axis:
    """`categories` names the positions 0, 1, ... A `whole` axis has ticks at integers only."""

    label: str = ""
    range: tuple[float, float] | None = None
    log: bool = False
    categories: Sequence[str] | None = None
    whole: bool = False
    inverted: bool = False


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    square: bool = False
