"""Shows an unexpected exception, with details to copy, and lets the app carry on."""

import sys
import traceback
from types import TracebackType

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from gui import theme
from gui.widgets.basics import Label, button, column, row


class CrashDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Something went wrong")
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setAccessibleName("Details")
        self.details.setFont(theme.font(fixed=True))
        self.copy_button = button("Copy details", self._copy)
        message = "Markov Lab met an error that it did not expect. Your work is still open."
        self.setLayout(
            column(
                Label(message, "answer", wrap=True),
                self.details,
                row(None, self.copy_button, button("Close", self.accept, primary=True)),
                margin=theme.MARGIN,
            )
        )
        self.setWindowModality(Qt.WindowModality.NonModal)
        self.resize(640, 360)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())


def report_crashes(window: QWidget) -> None:
    seen: set[str] = set()

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        details = "".join(traceback.format_exception(kind, error, trace))
        # A fault in painting recurs each time that the dialog uncovers the window.
        if details in seen and "paintEvent" in details:
            return
        seen.add(details)
        print(details, file=sys.stderr)
        dialog = window.findChild(CrashDialog) or CrashDialog(window)
        dialog.details.setPlainText(details)
        dialog.show()

    sys.excepthook = hook
