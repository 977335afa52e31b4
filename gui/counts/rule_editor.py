"""Edits a count model's rule, with its faults underlined and its one-step law plotted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QDoubleSpinBox, QMenu, QPlainTextEdit, QTextEdit, QWidget

from engine.chain import Kind
from engine.counts.draws import FAMILIES
from engine.counts.rule import CEILING, Rule, origin_of
from engine.errors import FormulaError, MarkovError
from engine.model import Model, Parameter
from gui import theme
from gui.document import Change, Document
from gui.plots.export import Picture
from gui.plots.view import FigureView
from gui.tasks import Task
from gui.widgets.basics import Label, action, button, column, plain_tip, row

if TYPE_CHECKING:
    from engine.explanation.counts_figures import StepPicture

_PAUSE_MS = 450
_OTHER_FORMS = {
    "max(a, b)": "the larger",
    "min(a, b)": "the smaller",
    "if(test, yes, no)": "a choice, as in if(X > 10, 0, X + 1)",
    "round(a)": "the nearest whole number",
}


@dataclass(frozen=True)
class _Trouble:
    """A fault of the rule has a span. One with none concerns only the plotted count."""

    message: str
    span: tuple[int, int] | None = None


def _examine(model: Model, count: int) -> Iterator["StepPicture | _Trouble"]:
    from engine.counts.verdict import survey
    from engine.explanation.counts_figures import step_picture

    try:
        rule = Rule.from_model(model)
        try:
            yield step_picture(rule, count)
        except MarkovError as error:
            yield _Trouble(str(error))
        survey(rule, origin_of(model))
    except MarkovError as error:
        yield _Trouble(str(error), error.span if isinstance(error, FormulaError) else (0, 0))


class _RuleText(QPlainTextEdit):
    finished = Signal()
    undo_asked = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Rule")
        self.setPlaceholderText("X + Poisson(a) - Binomial(X, p)")
        self.setTabChangesFocus(True)
        self.setUndoRedoEnabled(False)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        theme.events.changed.connect(self._restyle)
        self._restyle()

    def _restyle(self) -> None:
        self.setStyleSheet(f"font-size: {theme.font(1.15).pixelSize()}px; padding: 2px 4px;")
        self.ensurePolished()
        self._fit()

    def _fit(self) -> None:
        lines = min(max(round(self.document().size().height()), 1), 4)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 18)

    def underline(self, span: tuple[int, int] | None) -> None:
        marks = []
        if span is not None:
            text = self.toPlainText()
            # Qt counts UTF-16 units.
            first, last = (len(text[:end].encode("utf-16-le")) // 2 for end in span)
            cursor = self.textCursor()
            cursor.setPosition(first)
            cursor.setPosition(last, QTextCursor.MoveMode.KeepAnchor)
            look = QTextCharFormat()
            look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            look.setUnderlineColor(theme.current().colour("bad"))
            look.setBackground(theme.current().colour("bad", 0.12))
            mark = QTextEdit.ExtraSelection()
            mark.cursor, mark.format = cursor, look
            marks.append(mark)
        self.setExtraSelections(marks)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        undo, redo = map(
            event.matches, (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
        )
        if undo or redo:
            self.undo_asked.emit(undo)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finished.emit()
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.finished.emit()


class RuleEditor(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.text = _RuleText()
        self.problem = Label(role="error", wrap=True)
        self.count = QDoubleSpinBox(decimals=0, maximum=CEILING - 1)
        self.count.setKeyboardTracking(False)
        self.count.setAccessibleName("The count to step from")
        self.count.setFixedWidth(110)
        self.summary = Label(role="note", wrap=True)
        self.view = FigureView()
        self.insert = button("Insert", lambda: None, tip="Add a random draw or a function.")
        self.insert.setMenu(self._insert_menu())
        self._typing = QTimer(self, interval=_PAUSE_MS, singleShot=True)
        self._task = Task(self)
        self._start: object = None
        rule = row(Label("Next X =", "heading"), self.text, self.insert)
        chooser = row(Label("Step from X =", "note"), self.count, self.summary)
        chooser.setStretchFactor(self.summary, 1)
        layout = column(rule, self.problem, self.view, chooser, margin=theme.GAP)
        layout.setStretchFactor(self.view, 1)
        self.setLayout(layout)
        self.text.setToolTip(plain_tip("X is the count now. Any other name becomes a slider."))
        self.text.textChanged.connect(self._typed)
        self.text.finished.connect(self._finish)
        self.text.undo_asked.connect(self._travel)
        self._typing.timeout.connect(self._submit)
        self.count.valueChanged.connect(self._check)
        self._task.produced.connect(self._show)
        document.changed.connect(self._follow)
        self._follow(~Change(0))

    def picture(self) -> Picture:
        return self.view.picture()

    def _insert_menu(self) -> QMenu:
        menu = QMenu(self)
        forms = {draw.usage: draw.meaning for draw in FAMILIES.values()} | _OTHER_FORMS
        for usage, meaning in forms.items():
            menu.addAction(action(self, f"{usage}: {meaning}", partial(self._insert, usage)))
        return menu

    def _insert(self, usage: str) -> None:
        """The arguments are left selected, to be typed over."""
        cursor = self.text.textCursor()
        cursor.insertText(usage)
        end = cursor.position()
        cursor.setPosition(end - len(usage) + usage.index("(") + 1)
        cursor.setPosition(end - 1, QTextCursor.MoveMode.KeepAnchor)
        self.text.setTextCursor(cursor)
        self.text.setFocus()

    def _typed(self) -> None:
        self.text.underline(None)
        self._typing.start()

    def _submit(self) -> None:
        self._typing.stop()
        model, text = self._document.model, self.text.toPlainText()
        if model.kind is not Kind.RULE:
            return
        if text == model.rule:
            self._check()
            return
        # A name that is deleted and typed again in one go keeps its value.
        self._known |= {parameter.name: parameter for parameter in model.parameters}
        edited = replace(model, rule=text).with_used_parameters()
        parameters = tuple(self._known.get(each.name, each) for each in edited.parameters)
        self._document.edit(replace(edited, parameters=parameters), "Edit the rule", "rule")

    def _finish(self) -> None:
        if self._typing.isActive():
            self._submit()
        self._document.end_merge()

    def _travel(self, back: bool) -> None:
        self._finish()
        (self._document.undo if back else self._document.redo)()

    def _follow(self, change: Change) -> None:
        model = self._document.model
        if change & Change.REPLACED:
            self._known: dict[str, Parameter] = {}
        if model.kind is not Kind.RULE:
            self._task.cancel()
            return
        if change & Change.STRUCTURE and self.text.toPlainText() != model.rule:
            self.text.setPlainText(model.rule)
            self.text.moveCursor(QTextCursor.MoveOperation.End)
            self._typing.stop()
        moved, self._start = self._start != model.setup.start, model.setup.start
        if moved or change & Change.REPLACED:
            self.count.setValue(min(model.setup.start, default=0))
        if moved or change & Change.MATHEMATICS:
            self._check()

    def _check(self) -> None:
        self._task.start(_examine, self._document.model, int(self.count.value()))

    def _show(self, found: "StepPicture | _Trouble") -> None:
        faulty = isinstance(found, _Trouble) and found.span is not None
        self.problem.show_text(found.message if isinstance(found, _Trouble) and faulty else "")
        if not self._typing.isActive():
            self.text.underline(found.span if isinstance(found, _Trouble) else None)
        self.view.setEnabled(not isinstance(found, _Trouble))
        if isinstance(found, _Trouble):
            self.summary.setText("" if faulty else found.message)
        else:
            self.summary.setText(found.summary)
            self.view.show_figure(found.figure)
