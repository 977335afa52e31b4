"""Paints states, edges and labels. Loops yield after each item, so a caller can pause them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF

from engine.arrays import Bools
from engine.diagram import Diagram, Nodes
from engine.diagram.picking import crossing, states_within
from engine.diagram.wording import LABEL_SIZE, LINE_HEIGHT, NAME_SIZE, NOTE_SIZE
from gui import theme
from gui.editor.camera import as_point, box_around

Steps = Iterator[None]
EVERYWHERE = (complex(-np.inf, -np.inf), complex(np.inf, np.inf))

_CENTRED = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip | Qt.TextFlag.TextSingleLine
# Below these zooms, text cannot be read and arrowheads cannot be seen.
_NAMES_FROM = 0.28
_LABELS_FROM = 0.36
_ARROWS_FROM = 0.2
_MOST_LINES = 1_000
_THINNEST = 0.6
_LABEL_REACH = 90 + 40j


@lru_cache
def diagram_font(size: float) -> QFont:
    """Without hinting, text keeps its proportions at every zoom."""
    font = theme.font()
    font.setPixelSize(round(size))
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font


@lru_cache(maxsize=65_536)
def text_width(text: str) -> float:
    return QFontMetricsF(diagram_font(100)).horizontalAdvance(text) / 100


def run(steps: Steps) -> None:
    for _ in steps:
        pass


def round_pen(colour: QColor, width: float, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(colour, width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


def curve_path(controls: list[complex]) -> QPainterPath:
    start, first, second, end = controls
    path = QPainterPath(as_point(start))
    path.cubicTo(first.real, first.imag, second.real, second.imag, end.real, end.imag)
    return path


@dataclass(frozen=True)
class Brush:
    """A painter in the diagram's coordinates. What lies outside `view` is skipped."""

    painter: QPainter
    palette: theme.Palette
    zoom: float = 1.0
    view: tuple[complex, complex] = EVERYWHERE

    def visible_edges(self, diagram: Diagram) -> Bools:
        return crossing(diagram, self.view[0] - _LABEL_REACH, self.view[1] + _LABEL_REACH)

    def capsule(self, nodes: Nodes, index: int, beyond: float = 0) -> None:
        radius = nodes.radii[index] + beyond
        box = box_around(nodes.centres[index], complex(radius + nodes.spines[index], radius))
        if nodes.spines[index]:
            self.painter.drawRoundedRect(box, radius, radius)
        else:
            self.painter.drawEllipse(box)

    def ring(self, nodes: Nodes, state: int, beyond: float, pen: QPen) -> None:
        self.painter.setPen(pen)
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        self.capsule(nodes, nodes.index[state], beyond)

    def disc(self, centre: complex, radius: float, fill: QColor) -> None:
        self.painter.setPen(QPen(self.palette.colour("surface"), radius / 3.5))
        self.painter.setBrush(fill)
        self.painter.drawEllipse(as_point(centre), radius, radius)

    def pill(self, box: QRectF, fill: QColor) -> None:
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(fill)
        self.painter.drawRoundedRect(box, 6, 6)

    def text(self, centre: complex, text: str, size: float, colour: QColor) -> None:
        self.painter.setFont(diagram_font(size))
        self.painter.setPen(colour)
        self.painter.drawText(box_around(centre, complex(200, size)), _CENTRED, text)

    def arrow(self, shaft: list[complex], head: list[complex], pen: QPen) -> None:
        self.painter.strokePath(curve_path(shaft), pen)
        if self.zoom >= _ARROWS_FROM:
            self.painter.setPen(Qt.PenStyle.NoPen)
            self.painter.setBrush(pen.color())
            self.painter.drawPolygon(QPolygonF([as_point(corner) for corner in head]))

    def states(self, nodes: Nodes, chosen: Bools | bool = True) -> Steps:
        palette, ink = self.palette, self.palette.colour("text")
        count = len(palette.states)
        pens = [QPen(palette.colour(k), max(2, 0.9 / self.zoom)) for k in range(count)]
        strength = 0.8 if self.zoom < _NAMES_FROM else 0.24 if palette.dark else 0.15
        fills = [palette.tint(k, strength) for k in range(count)]
        for index in np.flatnonzero(states_within(nodes, *self.view) & chosen).tolist():
            self.painter.setPen(pens[index % count])
            self.painter.setBrush(fills[index % count])
            self.capsule(nodes, index)
            lines = nodes.lines[index] if self.zoom >= _NAMES_FROM else ()
            for number, line in enumerate(lines):
                down = (number - (len(lines) - 1) / 2) * NAME_SIZE * LINE_HEIGHT
                self.text(nodes.centres[index] + 1j * down, line, NAME_SIZE, ink)
            yield

    def edges(self, diagram: Diagram, colour: str | None = None, strength: float = 1) -> Steps:
        """The faintest go first. In a dense diagram an edge has the colour of its source."""
        shafts, heads = diagram.arrows
        shown = np.flatnonzero(self.visible_edges(diagram))
        # From far away lines stop getting thinner, and get paler instead.
        thinning = (
            np.clip(diagram.widths * self.zoom / _THINNEST, 0.3, 1)
            if not colour
            else np.ones(len(diagram.edges))
        )
        for k in shown[np.argsort((diagram.opacities * thinning)[shown], kind="stable")].tolist():
            weight, opacity = diagram.weights[k], diagram.opacities[k] * strength * thinning[k]
            own = (int(diagram.sources[k]), 1.0) if diagram.is_dense else ("text", 0.68)
            hue, depth = (colour, 1.0) if colour else ("bad", 1.0) if np.isnan(weight) else own
            # Opaque, so that a shaft does not show through its head.
            pen = QPen(self.palette.tint(hue, opacity * (depth if weight else depth / 2)))
            pen.setWidthF(max(diagram.widths[k], _THINNEST / self.zoom))
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            if not weight > 0:
                pen.setDashPattern([4, 3])
            self.arrow(shafts[k].tolist(), heads[k].tolist(), pen)
            yield

    def labels(self, diagram: Diagram, colour: str = "text", chosen: Bools | None = None) -> Steps:
        if self.zoom < _LABELS_FROM:
            return
        palette = self.palette
        chosen = diagram.labelled if chosen is None else chosen
        for k in np.flatnonzero(chosen & self.visible_edges(diagram)).tolist():
            label, centre, weight = diagram.labels[k], diagram.label_centres[k], diagram.weights[k]
            opacity = diagram.opacities[k]
            if not diagram.label_sides[k] or diagram.is_dense or colour != "text":
                fill = palette.tint(int(diagram.sources[k]), 0.16 * opacity * diagram.is_dense)
                self.pill(box_around(centre, diagram.label_sizes[k] / 2 - 0.5j), fill)
            hue = colour if weight > 0 else "muted" if weight == 0 else "bad"
            ink = palette.tint(hue, 0.35 + 0.65 * opacity)
            if label.note:
                below = centre + 0.5j * (LABEL_SIZE + 1)
                self.text(below, label.note, NOTE_SIZE, palette.colour("muted"))
                centre -= 0.5j * (NOTE_SIZE + 1)
            self.text(centre, label.text, LABEL_SIZE, ink)
            yield

    def outline(self, diagram: Diagram, states: Bools) -> None:
        """Bare lines and dots, for when there is too much in motion to paint it well."""
        painter, nodes = self.painter, diagram.nodes
        starts, ends = nodes.centres[diagram.sources], nodes.centres[diagram.targets]
        lines = np.column_stack([starts.real, starts.imag, ends.real, ends.imag])
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(self.palette.tint("muted", 0.6), 0))
        painter.drawLines(
            [QLineF(*line) for line in lines[:: len(lines) // _MOST_LINES + 1].tolist()]
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.palette.colour("accent"))
        for centre in nodes.centres[states & states_within(nodes, *self.view)].tolist():
            painter.drawEllipse(as_point(centre), 22, 22)
        painter.restore()
