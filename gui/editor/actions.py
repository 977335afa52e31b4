"""The editor's menu items and shortcuts, and its context menus."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from engine.chain import Kind
from engine.edits.fixes import row_fixes
from engine.layout import free_spot
from gui.editor.camera import as_complex
from gui.editor.canvas import Canvas
from gui.editor.keyboard import Keyboard
from gui.editor.matrix import MatrixView
from gui.plots.export_dialog import ExportDialog
from gui.widgets.basics import Shortcut, action, menu_text

_Standard = QKeySequence.StandardKey
# What must be on screen, or selected, for an action to apply.
_Need = Literal["chain", "diagram", "state", "edge", "either", "one", "copyable"]
_ZOOM_STEP = 1.25


class Actions(QObject):
    """Shortcuts apply only while the diagram or the matrix has the focus."""

    def __init__(self, pane: QWidget, canvas: Canvas, matrix: MatrixView) -> None:
        super().__init__(pane)
        self._pane, self._canvas, self._matrix = pane, canvas, matrix
        self._commands = commands = canvas.commands
        self._needs: dict[QAction, _Need] = {}
        self._keys = keys = Keyboard(canvas)
        add, either = self._add, self._either
        self.cut = add("Cu&t", self._cut, _Standard.Cut, "copyable")
        self.copy = add("&Copy", either(commands.copy, matrix.copy), _Standard.Copy, "copyable")
        self.paste = add("&Paste", either(self._paste, matrix.paste), _Standard.Paste, "chain")
        self.duplicate = add("D&uplicate", commands.duplicate, "Ctrl+D", "state")
        self.delete = add("&Delete", either(commands.delete, matrix.clear_cells), "Del", "either")
        self.delete.setShortcuts([QKeySequence("Del"), QKeySequence("Backspace")])
        everything = either(commands.select_all, matrix.selectAll)
        self.select_all = add("Select &all", everything, _Standard.SelectAll, "chain")
        self.add_state = add("Add &state", either(keys.add_state, self._add_row), "N", "chain")
        self.add_edge = add("Add &edge", keys.start_edge, "E", "one")
        self.add_loop = add("Add self-&loop", keys.add_loop, "L", "one")
        self.edit = add("Re&name or retype", either(keys.edit, matrix.type_in_cell), "F2", "either")
        self.straighten = add("Reset &bend", commands.straighten, "B", "edge")
        self.start = add("Start &here", commands.start_here, "S", "state")
        self.target = add("Tar&get", partial(commands.toggle, "targets"), "T", "state")
        self.avoid = add("A&void", partial(commands.toggle, "avoid"), "V", "state")
        self.absorbing = add("&Make absorbing", commands.make_absorbing, "", "state")
        self.next_edge = add("Next edge", partial(keys.step_through_edges, 1), "]", "one")
        self.previous_edge = add("Previous edge", partial(keys.step_through_edges, -1), "[", "one")
        zoom_in, zoom_out = partial(canvas.zoom, _ZOOM_STEP), partial(canvas.zoom, 1 / _ZOOM_STEP)
        self.zoom_in = add("Zoom &in", zoom_in, _Standard.ZoomIn, "diagram")
        self.zoom_in.setShortcuts([*self.zoom_in.shortcuts(), QKeySequence("Ctrl+=")])
        self.zoom_out = add("Zoom &out", zoom_out, _Standard.ZoomOut, "diagram")
        self.fit = add("&Fit to view", canvas.fit, "Ctrl+0", "diagram")
        self.export = add("Export image…", self._export, "", "diagram")
        self.arrange = QMenu("&Arrange", pane)
        for method in ("force", "circle", "line"):
            arrange = partial(commands.arrange, method)
            self.arrange.addAction(add(f"&{method.title()}", arrange, "", "diagram"))
        for each in (self.target, self.avoid):
            each.setCheckable(True)
        matrix.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.menu_requested.connect(self._diagram_menu)
        matrix.customContextMenuRequested.connect(self._matrix_menu)
        commands.document.selection_changed.connect(self.refresh)

    def separator(self) -> QAction:
        line = QAction(self)
        line.setSeparator(True)
        return line

    def refresh(self) -> None:
        model, chosen = self._commands.document.model, self._commands.document.selection
        diagram, matrix = (
            self._pane.isVisible() and view.isVisibleTo(self._pane)
            for view in (self._canvas, self._matrix)
        )
        editable, some = diagram or matrix, bool(chosen.states or chosen.edges)
        met = {
            "chain": editable,
            "diagram": diagram,
            "state": editable and bool(chosen.states),
            "edge": diagram and any(edge in model.layout.bends for edge in chosen.edges),
            "either": matrix or (diagram and some),
            "one": diagram and some,
            "copyable": matrix or (diagram and bool(chosen.states)),
        }
        for each, need in self._needs.items():
            each.setEnabled(met[need])
        self.add_loop.setVisible(model.kind is not Kind.RATES)
        self.target.setChecked(bool(chosen.states) and chosen.states <= model.setup.targets)
        self.avoid.setChecked(bool(chosen.states) and chosen.states <= model.setup.avoid)

    def _add(self, text: str, run: Callable[[], object], keys: Shortcut, need: _Need) -> QAction:
        made = action(self._pane, text, run, keys)
        made.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._canvas.addAction(made)
        # In the matrix, a letter starts an entry.
        if not (isinstance(keys, str) and len(keys) == 1):
            self._matrix.addAction(made)
        self._needs[made] = need
        return made

    def _either(
        self, on_diagram: Callable[[], object], on_matrix: Callable[[], object]
    ) -> Callable[[], object]:
        return lambda: on_matrix() if self._matrix.isVisible() else on_diagram()

    def _cut(self) -> None:
        self.copy.trigger()
        self.delete.trigger()

    def _paste(self) -> None:
        before = self._commands.document.model
        self._commands.paste(self._canvas.pointer)
        if self._commands.document.model is not before:
            self._canvas.reveal(self._canvas.place_of(self._commands.model.ids[-1]))

    def _export(self) -> None:
        ExportDialog(self._pane, self._canvas.scene.picture()).open()

    def _add_row(self) -> None:
        model = self._commands.model
        last = model.layout.positions[model.ids[-1]] if model.ids else (0.0, 0.0)
        if self._commands.add_state(free_spot(model, last)):
            self._matrix.rename(len(model.ids))

    def _diagram_menu(self, position: QPoint) -> None:
        canvas, commands = self._canvas, self._commands
        point = canvas.camera.to_scene(as_complex(position))
        chosen, menu = commands.document.selection, self._menu()
        if chosen.states:
            self._offer_fixes(menu)
            menu.addActions([self.edit, self.add_edge, self.add_loop, self.absorbing])
            menu.addSeparator()
            menu.addActions([self.start, self.target, self.avoid])
            menu.addSeparator()
            menu.addActions([self.cut, self.copy, self.duplicate, self.delete])
        elif chosen.edges:
            menu.addActions([self.edit, self.straighten, self.delete])
        else:
            here = (round(point.real, -1), round(point.imag, -1))
            menu.addAction("Add state here", partial(canvas.add_state, here))
            menu.addAction("Paste here", partial(commands.paste, complex(*here)))
            menu.addAction(self.select_all)
            menu.addSeparator()
            menu.addMenu(self.arrange)
            menu.addActions([self.fit, self.export])
        menu.popup(canvas.mapToGlobal(position))

    def _matrix_menu(self, position: QPoint) -> None:
        menu, row = self._menu(), self._matrix.currentIndex().row()
        self._offer_fixes(menu)
        menu.addActions([self.cut, self.copy, self.paste, self.delete])
        menu.addSeparator()
        menu.addAction(self.add_state)
        if row >= 0:
            menu.addAction("Rename this row's state", partial(self._matrix.rename, row))
            menu.addAction("Delete this row's state", partial(self._delete_row, row))
        menu.popup(self._matrix.viewport().mapToGlobal(position))

    def _delete_row(self, row: int) -> None:
        self._commands.select([self._commands.model.ids[row]])
        self._commands.delete()

    def _menu(self) -> QMenu:
        menu = QMenu(self._pane)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return menu

    def _offer_fixes(self, menu: QMenu) -> None:
        if (state := self._keys.current) is not None:
            for fix in row_fixes(self._commands.model, state):
                menu.addAction(menu_text(fix.title), partial(self._commands.apply_fix, fix))
            menu.addSeparator()
