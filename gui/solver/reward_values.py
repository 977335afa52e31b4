"""The grid in which rewards are typed: a column for each, and a row for each state and edge."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QHeaderView, QTableView, QWidget

from engine.edits import rewards as edits
from engine.errors import MarkovError
from engine.model import Edge, Model
from gui import theme
from gui.document import Document
from gui.widgets.basics import plain_tip
from gui.widgets.table import Index

_Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_NAME, _DISCOUNT = 0, 1
_HEADINGS = {
    "Name": "What is counted, such as cost or life years.",
    "Discount": "Per step or unit of time, such as 3.5%. It applies to the total over the horizon.",
}
_MOST_ROWS = 9
_LONGEST_HEADING = 24


class _Cells(QAbstractTableModel):
    refused = Signal(str)

    def __init__(self, document: Document, parent: QTableView) -> None:
        super().__init__(parent)
        self._document = document
        self._model = Model()
        self._edges: list[Edge] = []
        self.was_refused = False

    def refresh(self) -> None:
        old, new = self._model, self._document.model
        edges = sorted(new.edges, key=lambda edge: tuple(map(new.index_of, edge)))
        reshaped = (old.ids, self._edges, len(old.rewards)) != (new.ids, edges, len(new.rewards))
        if reshaped:
            self.beginResetModel()
        self._model, self._edges = new, edges
        if reshaped:
            self.endResetModel()
        self.headerDataChanged.emit(Qt.Orientation.Vertical, 0, self.rowCount() - 1)

    def _place(self, row: int) -> int | Edge:
        index, ids = row - len(_HEADINGS), self._model.ids
        return ids[index] if index < len(ids) else self._edges[index - len(ids)]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(_HEADINGS) + len(self._model.ids) + len(self._edges)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._model.rewards)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Vertical or section >= self.rowCount():
            return None
        if section < len(_HEADINGS):
            text, tip = list(_HEADINGS.items())[section]
        elif isinstance(place := self._place(section), tuple):
            text = " → ".join(map(self._model.name_of, place))
            tip = f"Earned each time that the chain moves {text}."
        else:
            text = f"In {self._model.name_of(place)}"
            tip = f"Earned per step or unit of time in {self._model.name_of(place)}."
        short = text if len(text) <= _LONGEST_HEADING else text[: _LONGEST_HEADING - 1] + "…"
        return {_Role.DisplayRole: short, _Role.ToolTipRole: plain_tip(tip)}.get(_Role(role))

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.FontRole:
            return theme.font(bold=index.row() == _NAME)
        if role not in (_Role.DisplayRole, _Role.EditRole):
            return None
        reward = self._model.rewards[index.column()]
        if index.row() < len(_HEADINGS):
            return reward.name if index.row() == _NAME else reward.discount
        place = self._place(index.row())
        return (
            reward.edges.get(place, "")
            if isinstance(place, tuple)
            else reward.states.get(place, "")
        )

    def setData(self, index: Index, value: Any, role: int = _Role.EditRole) -> bool:
        model, which = self._document.model, index.column()
        try:
            if index.row() == _NAME:
                edited = edits.rename_reward(model, which, value)
            elif index.row() == _DISCOUNT:
                edited = edits.set_discount(model, which, value)
            else:
                edited = edits.set_value(model, which, self._place(index.row()), value)
        except MarkovError as error:
            self.was_refused = True
            self.refused.emit(str(error))
            return False
        self.was_refused = False
        self.refused.emit("")
        self._document.edit(edited, "Edit a reward")
        return True


class RewardValues(QTableView):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.cells = _Cells(document, self)
        self.setModel(self.cells)
        self.setAccessibleName("Reward values")
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setEditTriggers(self.editTriggers() | QTableView.EditTrigger.SelectedClicked)
        self.horizontalHeader().hide()
        self.horizontalHeader().setMinimumSectionSize(80)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setHighlightSections(False)
        theme.events.changed.connect(self._fit)

    def refresh(self) -> None:
        self.cells.refresh()
        self._fit()
        self.viewport().update()

    def _fit(self) -> None:
        line = theme.font().pixelSize() + 12
        self.verticalHeader().setDefaultSectionSize(line)
        self.setFixedHeight(line * min(self.cells.rowCount(), _MOST_ROWS) + 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and index.isValid():
            self.cells.setData(index, "")
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self.state() != QTableView.State.EditingState:
                self._move_down()
        else:
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        by_enter = hint == QAbstractItemDelegate.EndEditHint.SubmitModelCache
        if by_enter and not self.cells.was_refused:
            self._move_down()

    def _move_down(self) -> None:
        """As Enter does in a spreadsheet."""
        index = self.currentIndex()
        self.setCurrentIndex(index.siblingAtRow(min(index.row() + 1, self.cells.rowCount() - 1)))
