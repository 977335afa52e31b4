"""A field that appears over a name or a label, so that it is typed in place."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QWidget

from engine import limits
from engine.errors import FormulaError, MarkovError
from gui.document import Document
from gui.widgets.basics import Label, set_role

_WIDEST = 320


class InlineField(QLineEdit):
    """Enter accepts and Escape cancels. A MarkovError from `accept` is shown under the field."""

    closed = Signal()

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent, alignment=Qt.AlignmentFlag.AlignCenter)
        self._document, self._host = document, parent
        self._accept: Callable[[str], object] | None = None
        self._afterwards: Callable[[], object] | None = None
        self._centre, self._first_text = QPoint(), ""
        self.problem = Label(role="readout", wrap=True)
        self.problem.setParent(parent)
        self.setMaxLength(2 * limits.FORMULA_LENGTH)
        self.textChanged.connect(self._arrange)
        document.changed.connect(self.dismiss)
        self.problem.hide()
        self.hide()

    def open(
        self,
        name: str,
        centre: QPoint,
        text: str,
        accept: Callable[[str], object],
        afterwards: Callable[[], object] | None = None,
    ) -> None:
        """`afterwards` runs if the user ends with Enter or Tab."""
        self._accept, self._afterwards = accept, afterwards
        self._centre, self._first_text = centre, text
        self.setAccessibleName(name)
        self.setText(text)
        self._arrange()
        self.show()
        self.selectAll()
        self.setFocus()

    def dismiss(self) -> None:
        self._accept = None
        if self.hasFocus():
            self._host.setFocus()
        if not self.isHidden():
            self.problem.hide()
            self.hide()
            self.closed.emit()

    def finish(self) -> None:
        """The user has moved on. Keep what they typed if it is good, or else say why not."""
        if error := self._submit():
            self._document.notify(f"“{self.text()[:60]}” was not kept. {error}", problem=True)
        self.dismiss()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            # With nothing typed yet, Undo means the step that opened this field.
            if event.matches(QKeySequence.StandardKey.Undo) and not self.isUndoAvailable():
                event.ignore()
                return True
            if event.matches(QKeySequence.StandardKey.Save):
                self.finish()
        return super().event(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        self._confirm()
        return True

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._confirm()
        elif event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        else:
            super().keyPressEvent(event)
        event.accept()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        passing = (Qt.FocusReason.PopupFocusReason, Qt.FocusReason.ActiveWindowFocusReason)
        if event.reason() not in passing:
            self.finish()

    def _confirm(self) -> None:
        if error := self._submit():
            self._show_problem(error)
            return
        self.dismiss()
        if self._afterwards is not None:
            self._afterwards()

    def _submit(self) -> MarkovError | None:
        accept, self._accept = self._accept, None
        try:
            if accept is not None and self.text() != self._first_text:
                accept(self.text())
        except MarkovError as error:
            self._accept = accept
            return error
        return None

    def _arrange(self) -> None:
        self.problem.hide()
        set_role(self, "")
        width = min(max(self.fontMetrics().horizontalAdvance(self.text()) + 22, 32), _WIDEST)
        box = QRect(0, 0, width, self.sizeHint().height())
        box.moveCenter(self._centre)
        self.setGeometry(self._inside(box))

    def _show_problem(self, error: MarkovError) -> None:
        set_role(self, "error")
        if isinstance(error, FormulaError):
            self.setSelection(error.span[0], error.span[1] - error.span[0])
        self.problem.show_text(str(error))
        width = min(self.fontMetrics().horizontalAdvance(str(error)) + 28, _WIDEST)
        box = QRect(0, 0, width, self.problem.heightForWidth(width))
        box.moveCenter(self.geometry().center())
        box.moveTop(self.geometry().bottom() + 4)
        if box.bottom() > self._host.height():
            box.moveBottom(self.y() - 4)
        self.problem.setGeometry(self._inside(box))

    def _inside(self, box: QRect) -> QRect:
        left = max(min(box.left(), self._host.width() - box.width()), 0)
        top = max(min(box.top(), self._host.height() - box.height()), 0)
        return QRect(QPoint(left, top), box.size())
