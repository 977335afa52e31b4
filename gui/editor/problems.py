"""The bar under the editor that names a draft's problem and offers to mend it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from engine.building import Problem
from engine.edits.fixes import row_fixes, transposed_fix
from gui.document import Change
from gui.editor.commands import Commands
from gui.widgets.basics import Label, button, row, set_role

_MOST_BUTTONS = 3


class ProblemBar(QFrame):
    """Shows the selected state's problem if it has one, and otherwise the first."""

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands, self._document = commands, commands.document
        self.message = Label(wrap=True)
        self.buttons: list[QPushButton] = []
        self._shown: Problem | None = None
        self._row = row(self.message)
        self._row.setContentsMargins(10, 4, 4, 4)
        self._row.setStretch(0, 1)
        self.setLayout(self._row)
        set_role(self, "alarm")
        self._document.changed.connect(self._follow)
        self._document.selection_changed.connect(self._follow_selection)
        self._show(self._chosen())

    def _chosen(self) -> Problem | None:
        selection = self._document.selection
        problems = self._document.built.problems if self._document.model.states else ()
        states = selection.states | {source for source, _ in selection.edges}
        return next(iter([each for each in problems if each.state in states] or problems), None)

    def _follow(self, change: Change) -> None:
        if change & (Change.MATHEMATICS | Change.NAMES):
            self._show(self._chosen())

    def _follow_selection(self) -> None:
        if self._chosen() != self._shown:
            self._show(self._chosen())

    def _show(self, problem: Problem | None) -> None:
        self._shown = problem
        for old in self.buttons:
            self._row.removeWidget(old)
            old.hide()
            old.deleteLater()
        self.buttons = []
        self.setHidden(problem is None)
        if problem is None:
            return
        others = len(self._document.built.problems) - 1
        text = problem.message(self._document.model)
        self.message.setText(text[:240] + (f" ({others:,} more.)" if others else ""))
        for title, mend in self._offers(problem)[:_MOST_BUTTONS]:
            short = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 230)
            self.buttons.append(button(short, mend, tip=title))
            self._row.addWidget(self.buttons[-1])

    def _offers(self, problem: Problem) -> list[tuple[str, Callable[[], object]]]:
        model, built, commands = self._document.model, self._document.built, self._commands
        if problem.state is None or problem.edge is not None:
            return []
        fixes = row_fixes(model, problem.state)
        offers: list[tuple[str, Callable[[], object]]] = [
            (fix.title, partial(commands.apply_fix, fix)) for fix in fixes
        ]
        if len(built.problems) > 1:
            offers.insert(0, ("Rescale all rows", commands.rescale_all))
        if turned := transposed_fix(model, built):
            offers.insert(0, (turned.title, partial(commands.apply_fix, turned)))
        return offers
