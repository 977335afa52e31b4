"""The distribution as time passes, the mixing time and the eigenvalues."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from engine.chain import Kind
from engine.explanation.over_time import over_time_blocks, read_horizon
from gui.document import Document
from gui.solver.view import Job, SolverView
from gui.widgets.basics import Label, plain_tip, row
from gui.widgets.formula_field import FormulaField
from gui.widgets.start_picker import StartPicker


class OverTimeView(SolverView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._horizon: float | None = None
        self._kind = document.model.kind
        self.start = StartPicker(document)
        self._unit = Label()
        self.horizon = FormulaField("Steps or time", self._set_horizon, "auto")
        self.logarithmic = QCheckBox("Log axis")
        self.logarithmic.setToolTip(plain_tip("Shows fast and slow changes on the same plot."))
        self.logarithmic.toggled.connect(self.refresh)
        controls = row(Label("Start"), self.start, self._unit, self.horizon, self.logarithmic)
        self.arrange(controls, self.horizon.problem, self.answer)

    def job(self) -> Job:
        if self._kind is not self.document.model.kind:
            self._kind = self.document.model.kind
            self._clear_horizon()
        logarithmic = self.logarithmic.isChecked()
        return partial(over_time_blocks, self.question, self._horizon, logarithmic=logarithmic)

    def refresh(self) -> None:
        self._unit.setText("Time" if self.document.model.kind is Kind.RATES else "Steps")
        super().refresh()

    def forget(self) -> None:
        super().forget()
        self._clear_horizon()

    def _clear_horizon(self) -> None:
        self._horizon = None
        self.horizon.show_text("")

    def _set_horizon(self, text: str) -> None:
        if (chain := self.document.built.chain) is not None:
            self._horizon = read_horizon(chain, text)
            self.refresh()
