"""A figure's data: its extent, its ticks, the points worth drawing, and its values as a table."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats, Ints
from engine.presentation.blocks import Column, Table
from engine.presentation.figures import (
    Axis,
    Band,
    Bars,
    Figure,
    Guide,
    Heatmap,
    Line,
    Mark,
    Points,
    Whiskers,
)
from engine.presentation.numbers import number_text

Range: TypeAlias = tuple[float, float]
_PADDING = 0.04


def scaled(values: ArrayLike, axis: Axis) -> Floats:
    """Positions along the axis. What a log axis cannot show is NaN."""
    numbers = np.asarray(values, dtype=np.float64)
    return np.log10(np.where(numbers > 0, numbers, np.nan)) if axis.log else numbers


@dataclass(frozen=True, eq=False)
class Series:
    """A mark's points. `x2` or `y2` is the far end of an interval, and `z` a cell's value."""

    x: Floats
    y: Floats
    x2: Floats | None = None
    y2: Floats | None = None
    z: Floats | None = None


def series(mark: Mark) -> Series:
    def of(*parts: ArrayLike) -> list[Floats]:
        return np.broadcast_arrays(*(np.asarray(each, np.float64).ravel() for each in parts))  # type: ignore[return-value]

    match mark:
        case Line() | Points():
            return Series(*of(mark.x, mark.y))
        case Bars():
            return Series(*of(mark.positions, mark.lengths)[:: -1 if mark.sideways else 1])
        case Band():
            x, low, high = of(mark.x, mark.low, mark.high)
            return Series(x, low, y2=high)
        case Whiskers():
            at, low, high = of(mark.positions, mark.low, mark.high)
            return Series(low, at, x2=high) if mark.sideways else Series(at, low, y2=high)
        case Heatmap():
            rows, columns = np.indices(np.shape(mark.values))
            x, y, z = of(columns, rows, mark.values)
            return Series(x, y, z=z)
        case Guide():
            return Series(*of(mark.position, np.nan)[:: 1 if mark.vertical else -1])


def extent(figure: Figure) -> tuple[Range, Range]:
    """The scaled ranges that show every mark."""
    xs: list[ArrayLike | None] = []
    ys: list[ArrayLike | None] = []
    for mark in figure.marks:
        if isinstance(mark, Heatmap):
            rows, columns = np.shape(mark.values)
            return (-0.5, columns - 0.5), (-0.5, rows - 0.5)
        if figure.x.range and figure.y.range:
            break
        points = series(mark)
        xs += [points.x, points.x2]
        ys += [points.y, points.y2]
        if isinstance(mark, Bars):
            across, along = (ys, xs) if mark.sideways else (xs, ys)
            at = points.y if mark.sideways else points.x
            across += [at - mark.thickness / 2, at + mark.thickness / 2]
            along.append([0.0])
    return _range(figure.x, xs, _PADDING / 2), _range(figure.y, ys, _PADDING * 1.5)


def _range(axis: Axis, parts: list[ArrayLike | None], padding: float) -> Range:
    if axis.categories is not None and axis.range is None:
        return -0.5, max(len(axis.categories), 1) - 0.5
    low, high = math.inf, -math.inf
    for part in parts if axis.range is None else [axis.range]:
        if part is not None:
            values = scaled(part, axis)
            finite = np.isfinite(values)
            low = float(values.min(where=finite, initial=low))
            high = float(values.max(where=finite, initial=high))
    if low > high:
        return 0.0, 1.0
    low, high = max(low, -1e300), min(high, 1e300)
    if high - low <= max(1e-12 * abs(high), 1e-290):
        return (0.0, 1.0) if high == 0 else (low - abs(low) / 10, high + abs(high) / 10)
    room = 0.0 if axis.range else padding * (high - low)
    return (0.0 if low == 0 and not axis.log else low - room), high + room


def ticks(axis: Axis, shown: Range, most: int) -> list[tuple[float, str]]:
    """Up to about `most` round positions in a scaled range, with their labels."""
    low, high = shown
    if not high > low:
        return []
    rough = (high - low) / max(most, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
    if axis.categories is not None:
        every = max(1, round(step))
        first = max(0, math.ceil(low / every) * every)
        places = range(first, min(len(axis.categories), math.floor(high) + 1), every)
        return [(place, axis.categories[place]) for place in places]
    if axis.log and high - low < 1.5 and abs(high) < 300:
        plain = ticks(Axis(whole=axis.whole), (10**low, 10**high), most)
        return [(math.log10(value), label) for value, label in plain if value > 0]
    step = max(step, 1.0) if axis.whole or axis.log else step
    values = [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if axis.log:
        return [(at, f"{10**at:g}" if abs(at) < 4 else f"1e{at:.0f}") for at in values]
    size = max(abs(low), abs(high))
    digits = max(1, math.floor(math.log10(size)) - math.floor(math.log10(step)) + 1)
    if 1e-4 < size < 1e7:
        places_shown = max(0, -math.floor(math.log10(step)))
        grouping = "," if size >= 1e4 else ""
        return [(at, f"{at:z{grouping}.{places_shown}f}") for at in values]
    written = [f"{at:.{digits - 1}e}".partition("e") for at in values]
    return [
        (at, f"{float(mantissa):.15g}e{int(exponent)}" if at else "0")
        for at, (mantissa, _, exponent) in zip(values, written, strict=True)
    ]


def thinned(x: Floats, y: Floats, width: float) -> tuple[Floats, Floats]:
    """A line in pixels, with the lowest and highest point of each pixel column if it has many."""
    if len(x) <= 2 * width or not (x[1:] >= x[:-1]).all():
        return x, y
    first = max(int(np.searchsorted(x, 0)) - 1, 0)
    last = int(np.searchsorted(x, width)) + 1
    x, y = x[first:last], y[first:last]
    if len(x) <= 2 * width:
        return x, y
    starts = np.unique(np.searchsorted(x, np.r_[-np.inf, np.arange(1.0, width)]))
    starts = starts[starts < len(x)]
    low, high = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
    rising = y[np.r_[starts[1:], len(x)] - 1] >= y[starts]
    ends = np.where(rising, [low, high], [high, low])
    return np.repeat(x[starts], 2), ends.T.ravel()


def distinct_points(x: Floats, y: Floats, width: float, height: float, cell: float) -> Ints:
    """One of the visible points in each square of `cell` pixels."""
    inside = np.flatnonzero((x > -1) & (x < width + 1) & (y > -1) & (y < height + 1))
    if len(inside) < 2_000:
        return inside
    grid = np.full((int(width / cell) + 2, int(height / cell) + 2), -1)
    grid[(x[inside] / cell).astype(int), (y[inside] / cell).astype(int)] = inside
    chosen: Ints = grid[grid >= 0]
    return chosen


def _value_text(value: float, axis: Axis) -> str:
    if axis.categories is not None and 0 <= round(value) < len(axis.categories):
        return axis.categories[round(value)]
    return number_text(value, 6)


def readout(figure: Figure, at: tuple[float, float], pixel: tuple[float, float]) -> str:
    """Describe the data near a scaled position. `pixel` is the scaled size of one pixel."""
    nearest, text = 30.0, ""
    for mark in figure.marks:
        points = series(mark)
        across = np.abs(scaled(points.x, figure.x) - at[0]) / pixel[0]
        up = np.abs(scaled(points.y, figure.y) - at[1]) / pixel[1]
        # A line or a bar is near wherever the pointer is level with it.
        if isinstance(mark, Bars) and mark.sideways:
            distances = up + np.minimum(across / 50, 10)
        elif isinstance(mark, Heatmap):
            distances = np.maximum(across * pixel[0], up * pixel[1]) * 59
        else:
            level = isinstance(mark, Bars | Line)
            distances = across + (np.minimum(up / 8, 20 + up / 1e3) if level else up)
        distances = np.nan_to_num(distances, nan=np.inf)
        if distances.size and distances.min() < nearest:
            index = int(distances.argmin())
            nearest, lines = float(distances[index]), [mark.label]
            for axis, near, far in (
                (figure.x, points.x, points.x2),
                (figure.y, points.y, points.y2),
            ):
                ends = [_value_text(end[index], axis) for end in (near, far) if end is not None]
                lines.append(": ".join(filter(None, [axis.label, " to ".join(ends)])))
            if isinstance(mark, Heatmap) and mark.texts:
                row, column = divmod(index, len(mark.texts[0]))
                details = mark.texts[row][column].split("\n")[1:]
            else:
                details = []
            value = "" if points.z is None else number_text(points.z[index], 6)
            lines.append("  ".join([value, *details]))
            text = "\n".join(filter(None, lines))
    return text


def figure_table(figure: Figure) -> Table:
    """Every mark's points, one after another."""
    marks = [mark for mark in figure.marks if not isinstance(mark, Guide)]
    parts = [series(mark) for mark in marks]
    labels = [mark.label or f"series {number}" for number, mark in enumerate(marks, 1)]
    sizes = [len(part.x) for part in parts]
    columns = [Column("series", np.repeat(np.array(labels, dtype=object), sizes))]
    x, y = figure.x.label or "x", figure.y.label or "y"
    for field, name, axis in (
        ("x", x, figure.x),
        ("x2", f"{x} (upper)", figure.x),
        ("y", y, figure.y),
        ("y2", f"{y} (upper)", figure.y),
        ("z", "value", Axis()),
    ):
        pieces = [getattr(part, field) for part in parts]
        if any(piece is not None for piece in pieces):
            pairs = zip(pieces, sizes, strict=True)
            values = np.concatenate([np.full(n, np.nan) if p is None else p for p, n in pairs])
            if axis.categories is not None:
                names = [_value_text(each, axis) if each == each else None for each in values]
                values = np.array(names, dtype=object)
            columns.append(Column(name, values))
    return Table(figure.title, columns)
