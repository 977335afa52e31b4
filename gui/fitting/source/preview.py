"""The table as it was read. Each heading shows its column's type and role, and changes them."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QFontMetrics
from PySide6.QtWidgets import QHeaderView, QMenu, QTableView

from engine.data.recipe import ColumnType, Shape
from gui import theme
from gui.fitting.source.roles_form import role_title, roles_in_use
from gui.widgets.basics import plain_tip
from gui.widgets.table import Index

if TYPE_CHECKING:
    from engine.arrays import Bools, Ints
    from engine.data.column import Column
    from engine.data.loading import Preview

_Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_LEAST_ROWS = 5
_MEASURED = 20
_LONGEST_CELL = 200


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: list[Column] = []
        self.lines: Ints = np.zeros(0, int)
        self.roles: dict[str, str] = {}
        self.used: Bools | None = None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.lines)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        column, row = self.columns[index.column()], index.row()
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            text = column.shown(row)[:_LONGEST_CELL]
            return text if role == _Role.DisplayRole else plain_tip(text)
        if role == _Role.ForegroundRole:
            is_used = self.used is None or self.used[row]
            return theme.current().colour("text", 1.0 if is_used else 0.35)
        if role == _Role.BackgroundRole and column.name in self.roles:
            return theme.current().tint("accent", 0.08)
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            shown = role == _Role.DisplayRole and section < len(self.lines)
            return str(self.lines[section]) if shown else None
        if section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.DisplayRole:
            return f"{column.name}\n{self.subtitle(column)}"
        if role == _Role.ToolTipRole:
            return plain_tip(f"{column.name}\nClick to change its role or type.")
        return Qt.AlignmentFlag.AlignLeft if role == _Role.TextAlignmentRole else None

    def subtitle(self, column: "Column") -> str:
        return " · ".join(filter(None, [column.type.value, self.roles.get(column.name)]))


class PreviewTable(QTableView):
    role_chosen = Signal(str, str)
    type_chosen = Signal(str, object)
    filter_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._model = _Model(self)
        self._offered: dict[str, str] = {}
        self.menu = QMenu(self)
        self.setModel(self._model)
        self.setAccessibleName("Preview of the data")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setCornerButtonEnabled(False)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().sectionPressed.connect(self._offer_menu)
        theme.events.changed.connect(self._measure)

    def show_preview(self, preview: "Preview") -> None:
        model, table, recipe = self._model, preview.table or preview.plain, preview.recipe
        self._offered = {role: role_title(recipe, role).lower() for role in roles_in_use(recipe)}
        roles = {getattr(recipe, role): title for role, title in self._offered.items()}
        if preview.loaded and recipe.shape is Shape.WIDE and recipe.wide:
            roles |= {each.name: "step" for each in preview.loaded.table.span(*recipe.wide)}
        model.beginResetModel()
        # The panel is narrow, so the columns in use come first.
        columns = table.columns.values() if table else ()
        model.columns = sorted(columns, key=lambda each: each.name not in roles)
        model.lines = table.lines if table else model.lines[:0]
        model.roles = roles
        model.used = preview.loaded.report.used if preview.loaded else None
        model.endResetModel()
        self._measure()
        self.horizontalScrollBar().setValue(0)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_key = event.reason() is QContextMenuEvent.Reason.Keyboard
        section = max(self.currentIndex().column(), 0) if by_key else self.columnAt(event.x())
        if 0 <= section < len(self._model.columns):
            self._offer_menu(section)

    def _measure(self) -> None:
        model, metrics = self._model, QFontMetrics(theme.font())
        row_height = metrics.height() + 5
        self.verticalHeader().setMinimumSectionSize(row_height)
        self.verticalHeader().setDefaultSectionSize(row_height)
        chrome = 2 * metrics.height() + 20
        self.setMinimumHeight(chrome + row_height * min(len(model.lines), _LEAST_ROWS))
        self.setMaximumHeight(chrome + row_height * min(len(model.lines), 40))
        for section, column in enumerate(model.columns[: 3 * _MEASURED]):
            longest = 9 if column.type is ColumnType.NUMBER else 60
            cells = (column.shown(row)[:longest] for row in range(min(len(column), _MEASURED)))
            widest = max(
                map(metrics.horizontalAdvance, [column.name, model.subtitle(column), *cells])
            )
            self.setColumnWidth(section, min(widest, 14 * metrics.height()) + 16)

    def _offer_menu(self, section: int) -> None:
        column, header = self._model.columns[section], self.horizontalHeader()
        self.menu.clear()
        for role, title in self._offered.items():
            self.menu.addAction(
                f"Use as {title}", partial(self.role_chosen.emit, role, column.name)
            )
        self.menu.addSeparator()
        for kind in ColumnType:
            action = self.menu.addAction(
                kind.value.title(), partial(self.type_chosen.emit, column.name, kind)
            )
            action.setCheckable(True)
            action.setChecked(kind is column.type)
        self.menu.addSeparator()
        self.menu.addAction("Filter by this column", partial(self.filter_wanted.emit, column.name))
        left = max(header.sectionViewportPosition(section), 0)
        self.menu.popup(header.mapToGlobal(QPoint(left, header.height())))
