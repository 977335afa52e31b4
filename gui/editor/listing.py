"""A chain too large to draw, as a table of its transitions."""

from PySide6.QtWidgets import QWidget

from engine.diagram.listing import transitions
from engine.presentation.blocks import Table
from gui import theme
from gui.document import Change, Document
from gui.tasks import Task
from gui.widgets.basics import Label, column
from gui.widgets.busy import BusyBar
from gui.widgets.table import TableView


class Listing(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.summary = Label(role="note", wrap=True)
        self.table = TableView(most_rows=None)
        self._task = Task(self)
        self._task.produced.connect(self._show)
        self._task.failed.connect(self.summary.setText)
        busy = BusyBar(self._task, "Listing the transitions…", dims=self.table)
        self.setLayout(column(self.summary, busy, self.table, margin=theme.GAP))
        document.changed.connect(self._follow)
        self.show_state()

    def show_state(self, name: str = "") -> None:
        """List one state's transitions, or with no name, all of them."""
        if self._document.model.arrays is not None:
            self._task.start(transitions, self._document.model.arrays, name)

    def _follow(self, change: Change) -> None:
        if change & Change.STRUCTURE:
            self._task.cancel()
            self._show(("", Table("", ())))
            self.show_state()

    def _show(self, listed: tuple[str, Table]) -> None:
        self.summary.setText(listed[0])
        self.table.show_table(listed[1])
