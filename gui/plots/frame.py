"""Paints a whole figure: its title, legend and axes, around the marks."""

from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPen

from engine.presentation.figures import Axis, Figure, Guide, Heatmap, Line, Mark, Points, Whiskers
from engine.presentation.scales import Range, ticks
from gui import theme
from gui.plots.marks import MarkPainter, draw_symbol, scales

Ticks = list[tuple[float, str]]
_Align = Qt.AlignmentFlag
_SWATCH = 16
_MENU_ROOM = 28
_MOST_LEGEND_LINES = 3


def _elided(metrics: QFontMetricsF, text: str, width: float) -> str:
    return metrics.elidedText(text.replace("\n", " "), Qt.TextElideMode.ElideRight, width)


@dataclass(frozen=True)
class Header:
    """The legend's entries, each with its place, and the height that they and the title take."""

    entries: list[tuple[Mark | None, str, QPointF]]
    height: float


def header(figure: Figure, width: float) -> Header:
    metrics = QFontMetricsF(theme.font(0.85))
    bold = QFontMetricsF(theme.font(0.95, bold=True))
    line = metrics.height() + 2
    labelled: dict[str, Mark] = {}
    for mark in figure.marks:
        if mark.label and not isinstance(mark, Guide | Heatmap):
            labelled.setdefault(mark.label, mark)
    texts = [_elided(metrics, label, max(width / 2, 120)) for label in labelled]
    sizes = [_SWATCH + metrics.horizontalAdvance(text) + 16 for text in texts]
    x, y = bold.horizontalAdvance(figure.title) + 20, bold.height() / 2 + 4
    if texts and x + sum(sizes) > width - _MENU_ROOM:
        x, y = 4, y + line + 2
    entries: list[tuple[Mark | None, str, QPointF]] = []
    lines = 1
    for index, (mark, text, size) in enumerate(zip(labelled.values(), texts, sizes, strict=True)):
        if x + size > width + 12 and entries:
            if lines == _MOST_LEGEND_LINES:
                entries[-1] = (None, f"and {len(texts) - index + 1} more", entries[-1][2])
                break
            x, y, lines = 4, y + line, lines + 1
        entries.append((mark, text, QPointF(x, y)))
        x += size
    return Header(entries, y + line / 2 + 8)


class Frame:
    """The layout of a figure at one size. `box` is where the marks go."""

    def __init__(
        self, figure: Figure, shown: tuple[Range, Range], size: QSizeF, least_top: float = 0
    ) -> None:
        self.figure, self.shown, self._size = figure, shown, size
        self._metrics = metrics = QFontMetricsF(theme.font(0.85))
        self._header = header(figure, size.width())
        line = metrics.height()
        top = max(self._header.height, least_top)
        height = max(size.height() - top - line * (2.3 if figure.x.label else 1.2) - 6, 10)
        spacing = 1.05 if figure.y.categories is not None else 1.9
        self._y_ticks = [
            (at, _elided(metrics, text, size.width() / 4))
            for at, text in ticks(figure.y, shown[1], max(2, int(height / line / spacing)))
        ]
        left = self._widest(self._y_ticks) + 10 + (line + 4 if figure.y.label else 0)
        self.box = QRectF(left, top, max(size.width() - left - 14, 10), height)
        if figure.square:
            ratio = (shown[0][1] - shown[0][0]) / (shown[1][1] - shown[1][0])
            spare = max(self.box.width() - height * ratio, 0)
            self.box.adjust(spare / 2, 0, -spare / 2, 0)
            self.box.setHeight(min(height, self.box.width() / ratio))
        self._x_ticks = self._fitting_ticks(figure.x, shown[0])

    def _widest(self, marks: Ticks) -> float:
        return max((self._metrics.horizontalAdvance(text) for _, text in marks), default=0)

    def _fitting_ticks(self, axis: Axis, shown: Range) -> Ticks:
        width = self.box.width()
        if axis.categories is not None:
            found = ticks(axis, shown, int(width / 30))
            if self._widest(found) > width / max(len(found), 1) and len(found) > 8:
                found = ticks(axis, shown, max(1, int(width / 60)))
            room = width / max(len(found), 1) - 4
            return [(at, _elided(self._metrics, text, room)) for at, text in found]
        found = ticks(axis, shown, max(3, int(width / 55)))
        return ticks(axis, shown, max(2, int(width / max(self._widest(found) + 18, 50))))

    def paint(self, painter: QPainter, palette: theme.Palette, *, hurried: bool = False) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_header(painter, palette)
        x, y = scales(self.figure, self.shown, self.box)
        painter.save()
        painter.translate(self.box.topLeft())
        self._paint_axes(painter, palette)
        painter.setClipRect(QRectF(0, -2, x.pixels + 2, y.pixels + 4))
        MarkPainter(painter, palette, x, y, hurried=hurried).paint(self.figure)
        painter.restore()

    def _paint_header(self, painter: QPainter, palette: theme.Palette) -> None:
        painter.setFont(theme.font(0.95, bold=True))
        painter.setPen(palette.colour("text"))
        bold = QFontMetricsF(theme.font(0.95, bold=True))
        title = _elided(bold, self.figure.title, self._size.width() - _MENU_ROOM)
        painter.drawText(QPointF(0, 4 + bold.ascent()), title)
        painter.setFont(theme.font(0.85))
        for mark, text, at in self._header.entries:
            if mark is not None:
                _paint_swatch(painter, palette, mark, at)
            painter.setPen(palette.colour("muted"))
            painter.drawText(at + QPointF(_SWATCH + 4, self._metrics.capHeight() / 2), text)

    def _paint_axes(self, painter: QPainter, palette: theme.Palette) -> None:
        x, y = scales(self.figure, self.shown, self.box)
        metrics, line = self._metrics, self._metrics.height()
        grid, ink = QPen(palette.tint("border", 0.55), 1.0), palette.colour("muted")
        painter.setFont(theme.font(0.85))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for value, text in self._y_ticks:
            at = float(y.place(value))
            if y.axis.categories is None:
                painter.setPen(grid)
                painter.drawLine(QLineF(0, at, x.pixels, at))
            painter.setPen(ink)
            baseline = at + metrics.capHeight() / 2
            painter.drawText(QPointF(-6 - metrics.horizontalAdvance(text), baseline), text)
        for value, text in self._x_ticks:
            at, width = float(x.place(value)), metrics.horizontalAdvance(text)
            painter.setPen(palette.tint("muted", 0.5))
            painter.drawLine(QLineF(at, y.pixels, at, y.pixels + 3))
            painter.setPen(ink)
            left = min(at - width / 2, self._size.width() - self.box.left() - width)
            painter.drawText(QPointF(left, y.pixels + 5 + metrics.ascent()), text)
        painter.setPen(palette.tint("muted", 0.5))
        painter.drawLine(QLineF(0, y.pixels, x.pixels, y.pixels))
        painter.setPen(ink)
        below = QRectF(-20, y.pixels + line + 6, x.pixels + 34, line)
        painter.drawText(below, _Align.AlignCenter, _elided(metrics, x.axis.label, below.width()))
        painter.save()
        painter.rotate(-90)
        beside = QRectF(
            -y.pixels - 24, -self._widest(self._y_ticks) - line - 12, y.pixels + 30, line
        )
        painter.drawText(beside, _Align.AlignCenter, _elided(metrics, y.axis.label, beside.width()))
        painter.restore()


def _paint_swatch(painter: QPainter, palette: theme.Palette, mark: Mark, at: QPointF) -> None:
    colour = palette.colour(mark.colour, max(getattr(mark, "opacity", 1.0), 0.3))
    if isinstance(mark, Points):
        draw_symbol(painter, mark, colour, [at + QPointF(_SWATCH / 2, 0)])
    elif isinstance(mark, Line | Whiskers):
        pen = QPen(colour, 2.0, c=Qt.PenCapStyle.FlatCap)
        if isinstance(mark, Line) and mark.dashed:
            pen.setDashPattern([3, 2])
        painter.setPen(pen)
        painter.drawLine(QLineF(at, at + QPointF(_SWATCH, 0)))
    else:
        painter.fillRect(QRectF(at.x() + 2, at.y() - 5, _SWATCH - 4, 10), colour)
