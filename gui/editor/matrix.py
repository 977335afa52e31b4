"""The chain as a matrix of formulas to type into, copy from and paste into."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QItemSelectionModel, QPoint, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QHeaderView,
    QTableView,
)

from engine.edits import cells
from engine.edits.edges import check_formula
from engine.model import Edge
from gui import theme
from gui.document import Change
from gui.editor.commands import Commands
from gui.editor.inline import InlineField
from gui.editor.matrix_cells import HeatDelegate, MatrixCells
from gui.tasks import Task
from gui.widgets.table import Index

_COPIED_AT_ONCE = 40_000
_EMPTY = "Paste a block from a spreadsheet,\nor add a state with the + button."


class MatrixView(QTableView):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands, self._document = commands, commands.document
        self._matrix = MatrixCells(self._document, self)
        self.setModel(self._matrix)
        self.setItemDelegate(HeatDelegate(self, self._matrix))
        self.field = InlineField(self._document, self)
        self._copying = Task(self)
        self._copying.produced.connect(lambda text: QApplication.clipboard().setText(text))
        self.setAccessibleName("Matrix")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
            header.setTextElideMode(Qt.TextElideMode.ElideRight)
            header.setHighlightSections(False)
            header.sectionDoubleClicked.connect(self.rename)
        self.verticalHeader().setMaximumWidth(170)
        self.doubleClicked.connect(self.type_in_cell)
        self._document.changed.connect(self._follow)
        self._document.selection_changed.connect(self._show_selection)
        theme.events.changed.connect(self._measure)
        self._measure()

    def type_in_cell(self) -> None:
        index = self.currentIndex()
        edge = self._matrix.edge(index)
        if edge is None or (self._matrix.has_rates and edge[0] == edge[1]):
            return
        self.scrollTo(index)
        centre = self.viewport().mapTo(self, self.visualRect(index).center())
        text = self._document.model.edges.get(edge, "")
        self.field.open("Entry", centre, text, partial(self._set_cell, edge), self._advance)

    def rename(self, section: int) -> None:
        if section < self._matrix.rowCount():
            self.setCurrentIndex(self._matrix.index(section, max(self.currentIndex().column(), 0)))
            header, state = self.verticalHeader(), self._document.model.states[section]
            middle = header.sectionViewportPosition(section) + header.sectionSize(section) // 2
            centre = header.mapTo(self, QPoint(header.width() // 2, middle))
            self.field.open(
                "State name", centre, state.name, partial(self._commands.rename, state.id)
            )

    def copy(self) -> None:
        model, (rows, columns) = self._document.model, self._selected()
        if len(rows) * len(columns) <= _COPIED_AT_ONCE:
            QApplication.clipboard().setText(cells.block_text(model, rows, columns))
        else:
            self._copying.start(cells.block_text, model, rows, columns)

    def paste(self) -> None:
        model = self._document.model
        row, column = (model.index_of(ids[0]) if ids else 0 for ids in self._selected())
        self._commands.paste_cells(row, column)

    def clear_cells(self) -> None:
        model, (rows, columns) = self._commands.model, map(set, self._selected())
        blank = {edge: "" for edge in model.edges if edge[0] in rows and edge[1] in columns}
        self._document.edit(cells.set_cells(model, blank), "Clear entries")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.type_in_cell()
        elif event.text().strip() and event.text().isprintable():
            self.type_in_cell()
            self.field.insert(event.text())
        else:
            super().keyPressEvent(event)

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and self.hasFocus():
            edge = self._matrix.edge(current)
            if edge and edge in self._document.model.edges:
                self._commands.select(linking=[edge])
            else:
                self._commands.select([self._matrix.model.ids[current.row()]])

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._matrix.rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.current().colour("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, _EMPTY)

    def scrollContentsBy(self, across: int, down: int) -> None:
        self.field.finish()
        super().scrollContentsBy(across, down)

    def _selected(self) -> tuple[Sequence[int], Sequence[int]]:
        """The ids of the selected rows and columns."""
        ranges, ids = self.selectionModel().selection(), self._document.model.ids
        if ranges.isEmpty():
            return (), ()
        first = ranges.at(0)
        return ids[first.top() : first.bottom() + 1], ids[first.left() : first.right() + 1]

    def _set_cell(self, edge: Edge, text: str) -> None:
        if text.strip():
            check_formula(text, self._document.model.kind)
        self._document.edit(cells.set_cells(self._commands.model, {edge: text}), "Change entry")

    def _advance(self) -> None:
        """On to the next entry in reading order, so that a matrix can be typed straight through."""
        size, index = self._matrix.rowCount(), self.currentIndex()
        following = min(index.row() * size + index.column() + 1, size * size - 1)
        self.setCurrentIndex(self._matrix.index(*divmod(following, size)))

    def _follow(self, change: Change) -> None:
        if change & (Change.MATHEMATICS | Change.NAMES):
            self._matrix.refresh()
            for part in (self, self.horizontalHeader(), self.verticalHeader()):
                part.viewport().update()
        if change & (Change.NAMES | Change.STRUCTURE) and self._matrix.rowCount():
            self._matrix.headerDataChanged.emit(
                Qt.Orientation.Vertical, 0, self._matrix.rowCount() - 1
            )
            self._measure()

    def _show_selection(self) -> None:
        chosen, model, index = self._document.selection, self._document.model, self.currentIndex()
        edge = min(chosen.edges or [(state, state) for state in chosen.states], default=None)
        if edge is None or not model.states:
            return
        row, column = map(model.index_of, edge)
        if row != index.row() or (chosen.edges and column != index.column()):
            # Unless the user is in the matrix, moving its cursor must not change the selection.
            flag = QItemSelectionModel.SelectionFlag.ClearAndSelect
            self.selectionModel().setCurrentIndex(self._matrix.index(row, column), flag)

    def _measure(self) -> None:
        metrics = self.fontMetrics()
        longest = max(self._document.model.states, key=lambda state: len(state.name), default=None)
        width = metrics.horizontalAdvance(longest.name if longest else "") + 36
        line = metrics.height()
        self.horizontalHeader().setDefaultSectionSize(min(max(width, 5 * line), 9 * line))
        self.verticalHeader().setDefaultSectionSize(2 * line + 4)
