"""Chooses the target states and those to avoid: typed, ticked in a list, or clicked."""

from dataclasses import replace
from typing import Any, Literal, TypeAlias

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QListView, QMenu, QWidget, QWidgetAction

from engine.chain import Kind
from engine.edits.states import toggle_role
from engine.start import read_states, states_text
from gui import theme
from gui.document import Change, Document
from gui.widgets.basics import Label, icon_button
from gui.widgets.formula_field import FormulaField
from gui.widgets.start_picker import StartPicker
from gui.widgets.table import Index

Role: TypeAlias = Literal["targets", "avoid"]
_EDITS = {"targets": "Change the targets", "avoid": "Change the states to avoid"}
_ROOT = QModelIndex()
_LISTED_ROWS = 12
_MOST_LISTED = 20_000


class _Ticks(QAbstractListModel):
    def __init__(self, document: Document, role: Role, parent: QObject) -> None:
        super().__init__(parent)
        self._document, self._role = document, role

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self._document.model.ids)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        model = self._document.model
        if role == Qt.ItemDataRole.CheckStateRole:
            ticked = model.ids[index.row()] in getattr(model.setup, self._role)
            return Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked
        return model.names[index.row()] if role == Qt.ItemDataRole.DisplayRole else None

    def toggle(self, index: Index) -> None:
        model = self._document.model
        changed = toggle_role(model, [model.ids[index.row()]], self._role)
        self._document.edit(changed, _EDITS[self._role])
        self.dataChanged.emit(index, index)


class _TickList(QListView):
    """A click anywhere on a row ticks it, as does the space bar."""

    def __init__(self, document: Document, role: Role) -> None:
        super().__init__()
        self._ticks = _Ticks(document, role, self)
        self.setUniformItemSizes(True)
        self.clicked.connect(self._ticks.toggle)

    def relist(self) -> None:
        self.setModel(None)
        self.setModel(self._ticks)
        rows = min(self._ticks.rowCount(), _LISTED_ROWS)
        self.setFixedHeight(rows * self.sizeHintForRow(0) + 2 * self.frameWidth() + 2)
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self._ticks.toggle(self.currentIndex())
        else:
            super().keyPressEvent(event)


class RoleRow(QObject):
    def __init__(self, document: Document, role: Role, name: str, parent: QWidget) -> None:
        super().__init__(parent)
        self._document, self.role = document, role
        self.label = Label(name)
        self.field = FormulaField(name, self._accept)
        self.ticks = _TickList(document, role)
        self.list_button = icon_button("list", f"{name}: choose from a list")
        self._menu = QMenu(self.list_button)
        self._holder = QWidgetAction(self._menu)
        self._holder.setDefaultWidget(self.ticks)
        self._menu.aboutToShow.connect(self._open_list)
        self.list_button.setMenu(self._menu)
        self.pick = icon_button("pick", f"{name}: click on the diagram")
        self.pick.setCheckable(True)

    def follow(self) -> None:
        model = self._document.model
        self.field.show_text(states_text(model, getattr(model.setup, self.role)))
        hints = ("0", "none") if model.kind is Kind.RULE else ("names, with commas", "none")
        self.field.line.setPlaceholderText(hints[self.role == "avoid"])
        self.list_button.setVisible(0 < len(model.ids) <= _MOST_LISTED)
        self.pick.setVisible(bool(model.states))

    def _open_list(self) -> None:
        # A menu measures a widget only as it is added.
        self._menu.removeAction(self._holder)
        self.ticks.relist()
        self._menu.addAction(self._holder)
        self.ticks.setFocus()

    def _accept(self, text: str) -> None:
        model = self._document.model
        states, setup = read_states(model, text), model.setup
        chosen = {"targets": setup.targets - states, "avoid": setup.avoid - states}
        chosen[self.role] = states
        setup = replace(setup, targets=chosen["targets"], avoid=chosen["avoid"])
        self._document.edit(replace(model, setup=setup), _EDITS[self.role])


class TargetPicker(QWidget):
    picking_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.start = StartPicker(document)
        self.targets = RoleRow(document, "targets", "Targets", self)
        self.avoid = RoleRow(document, "avoid", "Avoid", self)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(theme.GAP // 2)
        grid.setColumnStretch(1, 1)
        grid.addWidget(Label("Start"), 0, 0)
        grid.addWidget(self.start, 0, 1)
        for line, each in enumerate((self.targets, self.avoid), 1):
            for place, widget in enumerate((each.label, each.field, each.list_button, each.pick)):
                grid.addWidget(widget, line, place)
        self.targets.pick.toggled.connect(lambda on: self._toggled(on, self.avoid))
        self.avoid.pick.toggled.connect(lambda on: self._toggled(on, self.targets))
        document.changed.connect(self._follow)
        document.overlay_changed.connect(self._follow_diagram)
        self._follow(Change.SETUP)

    @property
    def picking(self) -> Role | None:
        return next((row.role for row in (self.targets, self.avoid) if row.pick.isChecked()), None)

    def _toggled(self, on: bool, other: RoleRow) -> None:
        if on:
            other.pick.blockSignals(True)
            other.pick.setChecked(False)
            other.pick.blockSignals(False)
        self.picking_changed.emit()

    def _follow(self, change: Change) -> None:
        if change & Change.REPLACED:
            self._follow_diagram()
        if change & (Change.STRUCTURE | Change.NAMES | Change.SETUP):
            self.targets.follow()
            self.avoid.follow()

    def _follow_diagram(self) -> None:
        """Picking also ends from the diagram, and when another view is shown."""
        for row in (self.targets, self.avoid):
            if self._document.overlay.picking != row.role:
                row.pick.setChecked(False)
