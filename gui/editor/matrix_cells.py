"""The matrix's entries, and how each is painted."""

from functools import cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from engine.chain import Kind
from engine.diagram.wording import Label, description, edge_labels
from engine.model import Edge
from engine.presentation.numbers import number_text
from gui import theme
from gui.document import Document
from gui.widgets.basics import plain_tip
from gui.widgets.table import Index

_Role = Qt.ItemDataRole
_ROOT = QModelIndex()


class MatrixCells(QAbstractTableModel):
    """A column for each state, and one more for the row sums."""

    def __init__(self, document: Document, parent: QTableView) -> None:
        super().__init__(parent)
        self._document = document
        self._take()

    def refresh(self) -> None:
        if len(self._document.model.states) != len(self.model.states):
            self.beginResetModel()
            self._take()
            self.endResetModel()
        else:
            self._take()

    def _take(self) -> None:
        self.model, self.built = self._document.model, self._document.built
        self.faulty = {problem.state for problem in self.built.problems}
        self.hottest = max(self.built.values.values(), default=1) if self.has_rates else 1
        self._labels: dict[Edge, Label] | None = None

    @property
    def has_rates(self) -> bool:
        return self.model.kind is Kind.RATES

    def edge(self, index: Index) -> Edge | None:
        """None for the row sums."""
        ids = self.model.ids
        return (ids[index.row()], ids[index.column()]) if 0 <= index.column() < len(ids) else None

    def label(self, index: Index) -> Label:
        edge, total = self.edge(index), self.built.row_sums.get(self.model.ids[index.row()], 0)
        if edge is None:
            return Label(number_text(total, 6))
        if self.has_rates and edge[0] == edge[1]:
            return Label(number_text(-total))
        if self._labels is None:
            labels = edge_labels(self.model, self.built, notes=True)
            self._labels = dict(zip(self.model.edges, labels, strict=True))
        return self._labels.get(edge, Label(""))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.model.states)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.model.states) + bool(self.model.states)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role in (_Role.DisplayRole, _Role.AccessibleTextRole):
            return self.label(index).text
        if role == _Role.ToolTipRole and (edge := self.edge(index)) and edge in self.model.edges:
            return plain_tip(description(self.model, self.built, edge))
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        names = self.model.names
        name = names[section] if section < len(names) else "Total rate" if self.has_rates else "Sum"
        if role == _Role.DisplayRole:
            return name
        if role == _Role.ToolTipRole and section < len(names):
            return plain_tip(f"{'From' if orientation == Qt.Orientation.Vertical else 'To'} {name}")
        if role == _Role.DecorationRole and section < len(names):
            return _dot(theme.current().colour(section).name())
        return None


class HeatDelegate(QStyledItemDelegate):
    def __init__(self, view: QTableView, matrix: MatrixCells) -> None:
        super().__init__(view)
        self._matrix = matrix

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        matrix, palette, box = self._matrix, theme.current(), option.rect.adjusted(1, 1, -1, -1)
        edge, label = matrix.edge(index), matrix.label(index)
        value = matrix.built.values.get(edge) if edge else None
        fill, ink = palette.colour("raised" if edge else "surface"), "muted"
        if value:
            heat = min(float(value / matrix.hottest), 1.0)
            fill, ink = palette.tint("accent", 0.08 + 0.47 * heat), "text"
        elif value is None and (
            edge in matrix.model.edges if edge else matrix.model.ids[index.row()] in matrix.faulty
        ):
            fill, ink = palette.tint("bad", 0.16), "bad"
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(QPen(palette.colour("accent"), 2) if selected else QPen(fill))
        painter.setBrush(fill)
        painter.drawRoundedRect(box, 4, 4)
        lines = [(label.text, 1.0, ink), (label.note, 0.8, "text" if value else "muted")]
        for number, (text, scale, colour) in enumerate(lines[: 1 + bool(label.note)]):
            painter.setFont(theme.font(scale))
            painter.setPen(palette.colour(colour, 0.7 if number else 1.0))
            shift = round(bool(label.note) * box.height() * (0.22 if number else -0.19))
            fitted = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideRight, box.width()
            )
            painter.drawText(box.translated(0, shift), Qt.AlignmentFlag.AlignCenter, fitted)
        painter.restore()


@cache
def _dot(colour: str) -> QPixmap:
    dot = QPixmap(32, 32)
    dot.setDevicePixelRatio(2)
    dot.fill(Qt.GlobalColor.transparent)
    with QPainter(dot) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawEllipse(4, 4, 9, 9)
    return dot
