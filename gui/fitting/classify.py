"""Classifies a typed value by the models in the table."""

from engine.expressions import evaluate, parse
from engine.fitting.comparison import Comparison
from engine.presentation.blocks import Block
from engine.presentation.numbers import formula_text
from gui import theme
from gui.fitting.pages import Page
from gui.fitting.study import Study
from gui.tasks import Task
from gui.widgets.basics import Label, column, row, scrolling
from gui.widgets.blocks import BlockView
from gui.widgets.busy import BusyBar
from gui.widgets.formula_field import FormulaField


def _classified(comparison: Comparison, value: float | None) -> list[Block]:
    # Imported here, on the worker thread, as it loads SciPy.
    from engine.fitting.classification import classification_blocks

    return classification_blocks(comparison, value)


class ClassifyPage(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.value: float | None = None
        self._task = Task(self)
        self.field = FormulaField("New value to classify", self._accept, "type a number")
        self.view = BlockView()
        entry = row(Label("New value"), self.field, margin=theme.GAP)
        entry.setStretch(1, 1)
        busy = BusyBar(self._task, "Classifying…", dims=self.view)
        layout = column(entry, busy, scrolling(self.view))
        layout.setSpacing(0)
        self.setLayout(layout)
        self._task.produced.connect(self.view.show_blocks)
        self._task.failed.connect(lambda message: self.view.show_message(message, problem=True))
        self._task.interrupted.connect(lambda: self.view.show_message("Cancelled."))
        self._refresh()

    def show_comparison(self, comparison: Comparison | None) -> None:
        self._refresh()

    def show_value(self, value: float | None) -> None:
        self.value = value
        self.field.show_text("" if value is None else formula_text(value))
        self._refresh()

    def _accept(self, text: str) -> None:
        self.show_value(float(evaluate(parse(text))) if text else None)

    def _refresh(self) -> None:
        if self._shown is None:
            self._task.cancel()
            self.view.show_message("A value can be classified once the models are fitted.")
        else:
            self._task.start(_classified, self._shown, self.value)
