"""A field that finds a state by part of its name."""

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QCompleter, QLineEdit

from gui.document import Document
from gui.widgets.basics import set_role


class Finder(QLineEdit):
    """`found` gives a state's id as the user types, and `done` comes with Enter or Escape."""

    found = Signal(int)
    done = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(placeholderText="Find a state")
        self._document = document
        self._names = QStringListModel(self)
        completer = QCompleter(self._names, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.setCompleter(completer)
        self.setAccessibleName("Find a state")
        self.setFixedWidth(120)
        self.textChanged.connect(self._search)
        self.returnPressed.connect(self.done)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._names.setStringList([state.name for state in self._document.model.states])
            self.selectAll()
        super().focusInEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clear()
            self.done.emit()
        else:
            super().keyPressEvent(event)

    def _search(self, text: str) -> None:
        wanted, states = text.strip().casefold(), self._document.model.states
        matches = [state for state in states if wanted and wanted in state.name.casefold()]
        set_role(self, "error" if wanted and states and not matches else "")
        if matches:
            best = min(matches, key=lambda state: (state.name != text.strip(), len(state.name)))
            self.found.emit(best.id)
