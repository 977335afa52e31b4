"""A Table block on screen. Cells are read only when shown, so a million rows scroll."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from engine.arrays import Ints
from engine.presentation.blocks import Column, Table
from engine.presentation.ordering import sorted_rows
from engine.presentation.plain import csv_chunks
from gui import dialogs, theme
from gui.tasks import Task
from gui.widgets.basics import action, plain_tip

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_PADDING = 6
# What a column can give up and still show its text.
_SLACK = 4
_DOT = 9
_BAR = 44
_WIDEST_COLUMN = 22
_NARROWEST_NAMES = 10
_MEASURED_ROWS = 24
_MEASURED_COLUMNS = 30
_SORTED_AT_ONCE = 5_000


def _alignment(column: Column) -> Qt.AlignmentFlag:
    is_text = any(isinstance(column.values[row], str) for row in range(min(3, len(column.values))))
    left = is_text or column.style in ("state", "bar")
    side = Qt.AlignmentFlag.AlignLeft if left else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = Table("", ())
        self.order: Ints | None = None

    def source_row(self, row: int) -> int:
        return row if self.order is None else int(self.order[row])

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self.table.rows

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        column, row = self.table.columns[index.column()], self.source_row(index.row())
        if role == _Role.DisplayRole:
            return column.text(row)
        value = column.values[row]
        return plain_tip(f"{value:.15g}" if isinstance(value, float) else column.text(row))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.columns):
            return None
        if role == _Role.DisplayRole:
            return self.table.columns[section].name
        if role == _Role.ToolTipRole:
            return plain_tip(self.table.columns[section].tip or self.table.columns[section].name)
        return _alignment(self.table.columns[section]) if role == _Role.TextAlignmentRole else None


class _Cells(QStyledItemDelegate):
    def __init__(self, view: "TableView", model: _Model) -> None:
        super().__init__(view)
        self._model = model
        self.largest: dict[int, float] = {}
        self.text_widths: dict[int, int] = {}

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        table, palette = self._model.table, theme.current()
        column, row = table.columns[index.column()], self._model.source_row(index.row())
        value, box = column.values[row], QRectF(option.rect)
        amount = 0.0 if value is None or isinstance(value, str) else float(value)
        if column.style == "heat" and amount > 0:
            painter.fillRect(box, palette.tint("accent", 0.05 + 0.5 * min(amount, 1.0)))
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, palette.colour("accent", 0.16))
        box.adjust(_PADDING, 0, -_PADDING, 0)
        own = row if column.indices is None else int(column.indices[row])
        if column.style == "state":
            dot = QRectF(box.left(), box.center().y() - _DOT / 2, _DOT, _DOT)
            _rounded(painter, dot, palette.colour(own), _DOT / 2)
            box.setLeft(dot.right() + _PADDING)
        elif column.style == "bar" and 0 < amount < np.inf:
            room = option.rect.width() - self.text_widths.get(index.column(), _BAR) - _PADDING
            length = max(room, 0) * amount / self._largest(index.column())
            bar = QRectF(box.right() - room, box.center().y() - 4, length, 8)
            _rounded(painter, bar, palette.colour(self._bar_colour(column, row), 0.85), 2)
        font = option.font
        font.setBold(row in table.emphasised)
        painter.setFont(font)
        enabled = option.state & QStyle.StateFlag.State_Enabled
        painter.setPen(palette.colour("text", 1.0 if enabled else 0.4))
        text = QFontMetrics(font).elidedText(
            column.text(row).replace("\n", " "), Qt.TextElideMode.ElideRight, round(box.width()) + 1
        )
        painter.drawText(box, _alignment(column) | Qt.TextFlag.TextSingleLine, text)

    def _bar_colour(self, column: Column, row: int) -> int | str:
        for each in (column, self._model.table.columns[0]):
            if each.indices is not None:
                return int(each.indices[row])
        return row if self._model.table.columns[0].style == "state" else "accent"

    def _largest(self, section: int) -> float:
        if section not in self.largest:
            values = np.asarray(self._model.table.columns[section].values, dtype=float)
            self.largest[section] = float(values.max(where=np.isfinite(values), initial=0))
        return self.largest[section]


def _rounded(painter: QPainter, box: QRectF, colour: QColor, radius: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawRoundedRect(box, radius, radius)


class TableView(QTableView):
    """As tall as its rows, up to `most_rows`. With None it takes the height it is given."""

    def __init__(self, most_rows: int | None = 12) -> None:
        super().__init__()
        self._most_rows = most_rows
        self._widths: list[int] = []
        self._model = _Model(self)
        self._cells = _Cells(self, self._model)
        self._sorting, self._copying = Task(self), Task(self)
        self._sorting.produced.connect(self._reorder)
        self._copying.produced.connect(lambda text: QApplication.clipboard().setText(text))
        self.setModel(self._model)
        self.setItemDelegate(self._cells)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setTextElideMode(Qt.TextElideMode.ElideRight)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        copy = action(self, "Copy", self.copy, QKeySequence.StandardKey.Copy)
        copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.addActions([copy, action(self, "Save as CSV…", self.save)])
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        theme.events.changed.connect(self._measure)

    @property
    def table(self) -> Table:
        return self._model.table

    def source_row(self, row: int) -> int:
        """The table's own row that is shown at this position."""
        return self._model.source_row(row)

    def show_table(self, table: Table) -> None:
        """Keeps the sort, and if the shape is the same, the selection and the scroll position."""
        model, old = self._model, self._model.table
        self._cells.largest.clear()
        if len(old.columns) != len(table.columns):
            self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        if (old.rows, len(old.columns)) == (table.rows, len(table.columns)):
            model.table = table
            self.horizontalHeader().viewport().update()
        else:
            # The reset resizes the view, which must not fit the old columns to the new table.
            self._widths = []
            model.beginResetModel()
            model.table, model.order = table, None
            model.endResetModel()
        self.setAccessibleName(table.title or "Table")
        self._sort()
        self._measure()

    def copy(self) -> None:
        """The selected rows if there are several, or else all, ready for a spreadsheet."""
        ranges = self.selectionModel().selection()
        spans = [(ranges.at(i).top(), ranges.at(i).bottom() + 1) for i in range(ranges.count())]
        shown = np.unique(np.concatenate([np.arange(*span) for span in spans or [(0, 0)]]))
        shown = shown if len(shown) > 1 else np.arange(self.table.rows)
        rows: Any = shown if self._model.order is None else self._model.order[shown]
        self._copying.start("".join, csv_chunks(self.table, rows, "\t"))

    def save(self) -> None:
        table = self.table
        order: Any = self._model.order
        if path := dialogs.ask_save_path(self, "Save table", table.title, {".csv": "CSV"}):
            dialogs.write_in_background(self, path, csv_chunks(table, order))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _sort(self) -> None:
        header = self.horizontalHeader()
        section = header.sortIndicatorSection()
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self._sorting.cancel()
        if not 0 <= section < len(self.table.columns):
            self._reorder(None)
        elif self.table.rows <= _SORTED_AT_ONCE:
            self._reorder(sorted_rows(self.table.columns[section], descending))
        else:
            self._sorting.start(sorted_rows, self.table.columns[section], descending)

    def _reorder(self, order: Ints | None) -> None:
        self._model.order = order
        self.viewport().update()

    def _measure(self) -> None:
        table = self.table
        plain, bold = QFontMetrics(theme.font()), QFontMetrics(theme.font(bold=True))
        rows = {*range(min(table.rows, _MEASURED_ROWS)), *range(table.rows)[-2:]}

        def width(column: Column) -> int:
            cells = (
                (bold if row in table.emphasised else plain).horizontalAdvance(column.text(row))
                for row in rows
            )
            extra = {"state": _DOT + _PADDING, "bar": _BAR}.get(column.style, 0)
            widest = max(plain.horizontalAdvance(column.name + " "), max(cells, default=0) + extra)
            return min(widest, _WIDEST_COLUMN * plain.height()) + 2 * _PADDING + _SLACK

        measured = range(min(len(table.columns), _MEASURED_COLUMNS))
        self._widths = [width(table.columns[section]) for section in measured]
        self._cells.text_widths = {at: width - _BAR for at, width in enumerate(self._widths)}
        if len(table.columns) > _MEASURED_COLUMNS:
            self.horizontalHeader().setDefaultSectionSize(max(self._widths[1:]))
        self.verticalHeader().setDefaultSectionSize(plain.height() + 9)
        self._fit()

    def _fit(self) -> None:
        table, bar = self.table, self.verticalScrollBar().sizeHint().width()
        scrolls = self._most_rows is None or table.rows > self._most_rows
        spare = self.width() - scrolls * bar - sum(self._widths)
        bars = [i for i in range(len(self._widths)) if table.columns[i].style == "bar"]
        growing = bars or range(len(self._widths))
        # Bars give way, down to nothing, before the table scrolls.
        share = max(min(spare // max(len(growing), 1), 400 if bars else 60), -_BAR if bars else 0)
        spare -= min(share, 0) * len(growing)
        if spare < 0:
            growing, share = range(1, len(self._widths)), -_SLACK
            spare += _SLACK * len(growing)
        for section, width in enumerate(self._widths):
            self.setColumnWidth(section, width + share * (section in growing))
        # Long names give way a little, if that brings every number into view.
        if spare < 0 and self._widths[0] + spare >= _NARROWEST_NAMES * self.fontMetrics().height():
            self.setColumnWidth(0, self._widths[0] + spare)
            spare = 0
        if self._most_rows is not None:
            rows = min(table.rows, self._most_rows) * self.verticalHeader().defaultSectionSize()
            heading = self.horizontalHeader().sizeHint().height()
            self.setFixedHeight(heading + rows + (bar if spare < 0 else 0) + 1)
