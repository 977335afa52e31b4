"""A line of text that is checked before it is accepted, with its problem shown beneath."""

from collections.abc import Callable

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.errors import FormulaError, MarkovError
from gui.widgets.basics import Label, column, set_role


class FormulaField(QWidget):
    """Calls `accept(text)` on Enter or on leaving. A MarkovError that it raises is shown here."""

    def __init__(self, name: str, accept: Callable[[str], object], hint: str = "") -> None:
        super().__init__()
        self._accept = accept
        self._accepted = ""
        self.line = QLineEdit()
        self.line.setAccessibleName(name)
        self.line.setPlaceholderText(hint)
        self.problem = Label(role="error", wrap=True)
        layout = column(self.line, self.problem)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.problem.hide()
        self.setFocusProxy(self.line)
        self.line.editingFinished.connect(self._submit)

    def show_text(self, text: str) -> None:
        """Show the accepted value. Typing is left alone while that value stays the same."""
        if text != self._accepted or not (self.line.isModified() or self.line.text() == text):
            self._accepted = text
            self.line.setText(text)
            self._show_problem("")

    def _submit(self) -> None:
        text = self.line.text().strip()
        try:
            if text != self._accepted:
                before = self._accepted
                self._accept(text)
                if self._accepted == before:
                    self._accepted = text
        except MarkovError as error:
            self._show_problem(str(error))
            if isinstance(error, FormulaError) and self.line.hasFocus():
                self.line.setSelection(error.span[0], error.span[1] - error.span[0])
        else:
            self.line.setModified(False)
            self._show_problem("")

    def _show_problem(self, message: str) -> None:
        self.problem.show_text(message)
        set_role(self.line, "error" if message else "")
