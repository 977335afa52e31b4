"""Paints a figure's marks in pixels, so that pens have real widths on screen and in exports."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pyqtgraph.functions import arrayToQPolygonF
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from engine.arrays import Floats
from engine.presentation.figures import (
    Axis,
    Band,
    Bars,
    Figure,
    Guide,
    Heatmap,
    Line,
    Points,
    Whiskers,
)
from engine.presentation.scales import Range, distinct_points, scaled, thinned
from gui import theme

_FAR = 1e5
_MOST_HEAT_RECTANGLES = 2_500


@dataclass(frozen=True)
class Scale:
    """Maps data to pixels. `start` is the scaled value at pixel 0, and `end` that at `pixels`."""

    axis: Axis
    start: float
    end: float
    pixels: float

    def place(self, scaled_values: Floats | float) -> Floats:
        with np.errstate(all="ignore"):
            places = (np.asarray(scaled_values) - self.start) * (
                self.pixels / (self.end - self.start)
            )
        return np.where(np.isinf(places), np.nan, np.clip(places, -_FAR, _FAR))

    def __call__(self, values: ArrayLike) -> Floats:
        return self.place(scaled(values, self.axis))

    def floored(self, values: ArrayLike) -> Floats:
        """As a call, but zero on a log axis lies below everything."""
        return self(np.maximum(values, 1e-320) if self.axis.log else values)


def scales(figure: Figure, shown: tuple[Range, Range], box: QRectF) -> tuple[Scale, Scale]:
    (left, right), (bottom, top) = shown
    across = (right, left) if figure.x.inverted else (left, right)
    down = (bottom, top) if figure.y.inverted else (top, bottom)
    return Scale(figure.x, *across, box.width()), Scale(figure.y, *down, box.height())


def _unbroken(*coordinates: Floats) -> Iterator[slice]:
    gaps = np.flatnonzero(np.isnan(sum(coordinates))).tolist()
    for before, after in pairwise([-1, *gaps, len(coordinates[0])]):
        if after > before + 1:
            yield slice(before + 1, after)


def draw_symbol(painter: QPainter, mark: Points, colour: QColor, places: list[QPointF]) -> None:
    radius = mark.size / 2
    outlined = mark.symbol in ("ring", "cross")
    painter.setPen(QPen(colour, 1.4) if outlined else Qt.PenStyle.NoPen)
    painter.setBrush(Qt.BrushStyle.NoBrush if outlined else colour)
    rising, falling = QPointF(radius, -radius), QPointF(radius, radius)
    right, down = QPointF(1.25 * radius, 0), QPointF(0, 1.25 * radius)
    for at in places:
        if mark.symbol == "cross":
            painter.drawLines(
                [QLineF(at - rising, at + rising), QLineF(at - falling, at + falling)]
            )
        elif mark.symbol == "diamond":
            painter.drawPolygon(QPolygonF([at - right, at - down, at + right, at + down]))
        else:
            painter.drawEllipse(at, radius, radius)


class MarkPainter:
    """`hurried` draws jagged lines thin and unsmoothed, to keep live frames short."""

    def __init__(
        self, painter: QPainter, palette: theme.Palette, x: Scale, y: Scale, *, hurried: bool
    ) -> None:
        self._painter, self._palette, self._x, self._y = painter, palette, x, y
        self._hurried = hurried
        self._labelled: list[QRectF] = []

    def paint(self, figure: Figure) -> None:
        painters: dict[type, Callable[[Any, QColor], None]] = {
            Line: self._line,
            Points: self._points,
            Bars: self._bars,
            Band: self._band,
            Whiskers: self._whiskers,
            Guide: self._guide,
            Heatmap: self._heatmap,
        }
        self._painter.setFont(theme.font(0.85))
        for mark in figure.marks:
            self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._painter.setPen(Qt.PenStyle.NoPen)
            colour = self._palette.colour(mark.colour, getattr(mark, "opacity", 1.0))
            painters[type(mark)](mark, colour)

    def _line(self, mark: Line, colour: QColor) -> None:
        x, y = self._x(mark.x), self._y(mark.y)
        if mark.stepped and len(x) <= 2 * self._x.pixels:
            x, y = np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
        x, y = thinned(x, y, self._x.pixels)
        travel = float(np.nansum(np.abs(np.diff(np.clip(y, 0, self._y.pixels)))))
        pen = QPen(colour, mark.width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.BevelJoin)
        if self._hurried and travel > 6 * self._y.pixels and len(x) > 60:
            # Qt has a far quicker stroker for lines one device pixel wide.
            pen.setWidth(0)
            self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, travel < 5_000)
        if mark.dashed:
            pen.setDashPattern([4, 2.5])
        self._painter.setPen(pen)
        for part in _unbroken(x, y):
            if part.stop - part.start == 1:
                self._painter.drawEllipse(QPointF(x[part.start], y[part.start]), 1, 1)
            else:
                self._painter.drawPolyline(arrayToQPolygonF(x[part], y[part]))

    def _points(self, mark: Points, colour: QColor) -> None:
        x, y = self._x(mark.x), self._y(mark.y)
        kept = distinct_points(x, y, self._x.pixels, self._y.pixels, max(mark.size / 2, 2))
        places = list(map(QPointF, x[kept].tolist(), y[kept].tolist()))
        # A point on the edge of the plot is drawn whole.
        self._painter.setClipping(False)
        draw_symbol(self._painter, mark, colour, places)
        self._painter.setClipping(True)

    def _bars(self, mark: Bars, colour: QColor) -> None:
        across, along = (self._y, self._x) if mark.sideways else (self._x, self._y)
        positions = np.asarray(mark.positions, dtype=np.float64)
        sides = across(positions - mark.thickness / 2), across(positions + mark.thickness / 2)
        near, far = np.minimum(*sides), np.maximum(*sides)
        base, tips = float(along.floored(0.0)), along(mark.lengths)
        shown = np.flatnonzero((far >= 0) & (near <= across.pixels) & ~np.isnan(tips))
        if len(shown) > 2 * across.pixels:
            longest_first = shown[np.argsort(-np.abs(tips[shown] - base))]
            shown = longest_first[np.unique(near[longest_first].astype(int), return_index=True)[1]]
        for index in shown.tolist():
            if mark.colours is not None:
                colour = self._palette.colour(mark.colours[index], mark.opacity)
            start, length = min(base, tips[index]), abs(tips[index] - base)
            thickness = max(far[index] - near[index], 1.0)
            if mark.sideways:
                self._painter.fillRect(QRectF(start, near[index], length, thickness), colour)
            else:
                self._painter.fillRect(QRectF(near[index], start, thickness, length), colour)

    def _band(self, mark: Band, colour: QColor) -> None:
        x = self._x(mark.x)
        low, high = (np.broadcast_to(self._y.floored(y), x.shape) for y in (mark.low, mark.high))
        self._painter.setBrush(colour)
        for part in _unbroken(x, low, high):
            (x1, y1), (x2, y2) = (thinned(x[part], y[part], self._x.pixels) for y in (low, high))
            self._painter.drawPolygon(arrayToQPolygonF(np.r_[x1, x2[::-1]], np.r_[y1, y2[::-1]]))

    def _whiskers(self, mark: Whiskers, colour: QColor) -> None:
        across, along = (self._y, self._x) if mark.sideways else (self._x, self._y)
        ends = np.column_stack(
            [across(mark.positions), along.floored(mark.low), along.floored(mark.high)]
        )
        ends = ends[~np.isnan(ends.sum(axis=1)) & (ends[:, 0] > 0) & (ends[:, 0] < across.pixels)]
        self._painter.setPen(QPen(colour, 1.2))
        for at, low, high in ends[:: 1 + int(len(ends) / across.pixels)].tolist():
            strokes = (at, low, at, high), (at - 3, low, at + 3, low), (at - 3, high, at + 3, high)
            self._painter.drawLines(
                [
                    QLineF(b, a, d, c) if mark.sideways else QLineF(a, b, c, d)
                    for a, b, c, d in strokes
                ]
            )

    def _guide(self, mark: Guide, colour: QColor) -> None:
        scale = self._x if mark.vertical else self._y
        at, width, height = float(scale(mark.position)), self._x.pixels, self._y.pixels
        if not -1 <= at <= scale.pixels + 1:
            return
        self._painter.setPen(QPen(colour, 1.0, Qt.PenStyle.DashLine))
        line = QLineF(at, 0, at, height) if mark.vertical else QLineF(0, at, width, at)
        self._painter.drawLine(line)
        metrics = self._painter.fontMetrics()
        box = QRectF(0, 0, metrics.horizontalAdvance(mark.label) + 6, metrics.height())
        if mark.vertical:
            box.moveTo(at + 2 if at + box.width() < width else at - box.width() - 2, 1)
        else:
            box.moveTo(width - box.width(), at - box.height() - 1 if at > box.height() else at + 2)
        for _ in range(3 if mark.label else 0):
            if not any(box.intersects(other) for other in self._labelled):
                self._labelled.append(box)
                self._painter.fillRect(box, self._palette.colour("surface", 0.8))
                self._painter.drawText(box, Qt.AlignmentFlag.AlignCenter, mark.label)
                return
            box.translate(0, box.height())

    def _heatmap(self, mark: Heatmap, colour: QColor) -> None:
        values = np.asarray(mark.values, dtype=np.float64)
        rows, columns = values.shape
        x = self._x(np.arange(columns + 1) - 0.5).tolist()
        y = self._y(np.arange(rows + 1) - 0.5).tolist()
        strengths = np.nan_to_num(0.04 + 0.96 * np.clip(values, 0, 1))
        if values.size > _MOST_HEAT_RECTANGLES:
            pixels = np.empty((rows, columns, 4), np.uint8)
            pixels[..., :3] = colour.red(), colour.green(), colour.blue()
            pixels[..., 3] = 255 * strengths
            pixels = np.ascontiguousarray(pixels[:: 1 if y[0] < y[-1] else -1])
            image = QImage(pixels.data, columns, rows, QImage.Format.Format_RGBA8888)
            whole = QRectF(QPointF(x[0], y[0]), QPointF(x[-1], y[-1])).normalized()
            self._painter.drawImage(whole, image.copy())
            return
        metrics = self._painter.fontMetrics()
        for (row, column), strength in np.ndenumerate(strengths):
            box = QRectF(
                QPointF(x[column], y[row]), QPointF(x[column + 1], y[row + 1])
            ).normalized()
            gap = min(1.0, box.width() / 20)
            box.adjust(gap, gap, -gap, -gap)
            self._painter.fillRect(box, self._palette.tint(mark.colour, strength))
            lines = mark.texts[row][column].split("\n") if mark.texts else []
            lines = lines[: math.floor(box.height() / metrics.ascent() / 1.1)]
            lines = [line for line in lines if metrics.horizontalAdvance(line) < box.width()]
            self._painter.setPen(self._palette.colour("surface" if strength > 0.62 else "text"))
            self._painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "\n".join(lines))
