"""An engine Figure on screen, with zoom, pan, a hover read-out and export."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QContextMenuEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QGraphicsScene, QMenu

from engine.presentation.figures import Axis, Figure
from engine.presentation.plain import csv_chunks
from engine.presentation.scales import Range, extent, figure_table, readout
from gui import dialogs, theme
from gui.plots.export import Picture, copy_picture
from gui.plots.frame import Frame, header
from gui.widgets.basics import Label, action, icon_button

_EXPORT_SIZE = QSize(640, 400)


def figure_picture(figure: Figure, shown: tuple[Range, Range] | None = None) -> Picture:
    def paint(painter: QPainter, size: QSizeF, palette: theme.Palette) -> None:
        painter.translate(theme.MARGIN, theme.GAP)
        inner = size - QSizeF(theme.MARGIN, 2 * theme.GAP)
        Frame(figure, shown or extent(figure), inner).paint(painter, palette)

    return Picture(figure.title, _EXPORT_SIZE, paint)


class FigureView(pg.GraphicsView):
    """Drag to pan, scroll to zoom, double-click to see all. pyqtgraph's ViewBox holds the range.

    In a page that scrolls, pass `wheel_zooms=False`, and zooming needs Ctrl.
    """

    def __init__(self, *, wheel_zooms: bool = True) -> None:
        super().__init__(background=None)
        # The figure is painted as the background, which pyqtgraph would cache.
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.figure = Figure("", Axis(), Axis(), ())
        self._extent = extent(self.figure)
        self._wheel_zooms = wheel_zooms
        self._zoomed = False
        self._partner: FigureView | None = None
        self._box = pg.ViewBox(enableMenu=False, defaultPadding=0)
        self._box.disableAutoRange()
        self._box.sigRangeChangedManually.connect(self._follow_zoom)
        # The scene's spatial index can outlive an item that was resized, and then crashes.
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.scene().addItem(self._box)
        self.setMinimumSize(120, 100)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._readout = Label(role="readout")
        self._readout.setParent(self)
        self._readout.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._readout.hide()
        self.menu = QMenu(self)
        self.menu.addActions(
            [
                action(self, "Export image…", self.export),
                action(self, "Copy image", lambda: copy_picture(self.picture())),
                action(self, "Save data as CSV…", self.save_data),
                action(self, "Reset zoom", self.reset_zoom),
            ]
        )
        self.more = icon_button("more", "Export or reset this plot")
        self.more.setParent(self)
        self.more.setMenu(self.menu)
        theme.events.changed.connect(self._redraw)

    def show_figure(self, figure: Figure) -> None:
        """The user's zoom is kept while the axes mean the same."""
        old, self.figure = self.figure, figure
        if any(
            (a.label, a.log) != (b.label, b.log) for a, b in ((old.x, figure.x), (old.y, figure.y))
        ):
            self._zoomed = False
        self._extent = extent(figure)
        self.setAccessibleName(figure.title)
        self._redraw()

    def share_y_with(self, other: "FigureView | None") -> None:
        """Line up two plots side by side, and zoom their y axes together."""
        if self._partner is not None:
            self._partner._partner = None
        self._partner = other
        if other is not None:
            other._partner = self

    @property
    def shown(self) -> tuple[Range, Range]:
        if not self._zoomed:
            return self._extent
        (left, right), (bottom, top) = self._box.viewRange()
        return (left, right), (bottom, top)

    def picture(self) -> Picture:
        return figure_picture(self.figure, self.shown)

    def export(self) -> None:
        from gui.plots.export_dialog import ExportDialog

        ExportDialog(self, self.picture()).open()

    def save_data(self) -> None:
        figure = self.figure
        if path := dialogs.ask_save_path(self, "Save plot data", figure.title, {".csv": "CSV"}):
            dialogs.write_in_background(self, path, csv_chunks(figure_table(figure)))

    def reset_zoom(self) -> None:
        for view in filter(None, (self, self._partner)):
            view._zoomed = False
            view._redraw()

    def _redraw(self) -> None:
        self.viewport().update()

    def _frame(self) -> Frame:
        other = self._partner
        top = header(other.figure, other.width()).height if other else 0
        return Frame(self.figure, self.shown, QSizeF(self.size()), top)

    def _prepare_gesture(self) -> None:
        """The ViewBox is brought up to date only when it is about to be used."""
        x, y = self.shown
        self._box.invertX(self.figure.x.inverted)
        self._box.invertY(self.figure.y.inverted)
        self._box.setGeometry(self._frame().box)
        self._box.setRange(xRange=x, yRange=y)

    def _follow_zoom(self) -> None:
        self._zoomed = True
        self._redraw()
        if (other := self._partner) is not None:
            other._box.setRange(xRange=other.shown[0], yRange=self.shown[1])
            other._zoomed = True
            other._redraw()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        palette = theme.current()
        painter.fillRect(rect, palette.colour("surface"))
        if self.figure.marks or self.figure.title:
            painter.setOpacity(1.0 if self.isEnabled() else 0.4)
            self._frame().paint(painter, palette, hurried=True)
            painter.setOpacity(1.0)

    def sizeHint(self) -> QSize:
        return QSize(320, 220)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        # pyqtgraph calls this during its own construction.
        if (more := self.__dict__.get("more")) is not None:
            more.adjustSize()
            more.move(self.width() - more.width(), 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._wheel_zooms or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._prepare_gesture()
            super().wheelEvent(event)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._prepare_gesture()
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.reset_zoom()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        box, at = self._frame().box, event.position()
        text = ""
        if box.contains(at) and not event.buttons():
            self._prepare_gesture()
            place: Any = self._box.mapSceneToView(at)
            (left, right), (bottom, top) = self.shown
            pixel = (right - left) / box.width(), (top - bottom) / box.height()
            text = readout(self.figure, (place.x(), place.y()), pixel)
        self._readout.show_text(text)
        self._readout.adjustSize()
        corner, size = at.toPoint() + QPoint(14, 14), self._readout.size()
        if corner.x() + size.width() > self.width():
            corner.setX(max(0, corner.x() - size.width() - 28))
        self._readout.move(corner.x(), min(corner.y(), self.height() - size.height()))

    def leaveEvent(self, event: QEvent) -> None:
        self._readout.hide()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())
