"""The stationary distributions, their formulas, and a check of the user's own answer."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit

from engine.analysis.classes import classes, periods
from engine.explanation.checking import check_blocks
from engine.explanation.formulas import long_run_formulas
from engine.explanation.long_run import long_run_blocks
from engine.explanation.question import Question
from gui.document import Document, Group, Overlay
from gui.solver.view import Answer, Job, SolverView
from gui.tasks import Task
from gui.widgets.basics import Label, column, holder, plain_tip, row
from gui.widgets.fold import FoldView
from gui.widgets.start_picker import StartPicker


def _structure(question: Question) -> tuple[list[Group], bool]:
    """The classes to shade, and whether the start makes any difference."""
    found, model = classes(question.chain), question.model
    groups = [
        Group(frozenset(model.ids[x] for x in found.members(label)), label < found.closed_count)
        for label in range(found.count if model.states else 0)
    ]
    return groups, found.closed_count > 1 or bool(periods(question.chain).max() > 1)


class LongRunView(SolverView):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._groups: list[Group] = []
        self._classifying = Task(self)
        self._classifying.produced.connect(self._show_structure)
        self.start = StartPicker(document)
        self._start_label = Label("Start")
        self.shade = QCheckBox("Shade classes")
        self.shade.setToolTip(plain_tip("Shade the communicating classes on the diagram."))
        self.shade.toggled.connect(self.overlay_changed)
        self._controls = holder(row(self._start_label, self.start, None, self.shade))
        self._controls.hide()
        self.formulas = Answer("Working out the formulas…")
        self.guess = QLineEdit(placeholderText="1/4, 1/2, 1/4  or  name: 0.25, …")
        self.guess.setAccessibleName("Your stationary distribution")
        self.guess.editingFinished.connect(self._check)
        self.verdict = Answer("Checking…")
        hint = Label("Type a value for each state, in order, and press Enter.", "note", wrap=True)
        self.check = FoldView("Check my answer", holder(column(hint, self.guess, self.verdict)))
        self.arrange(self._controls, self.answer, self.formulas, self.check)

    def job(self) -> Job:
        return partial(long_run_blocks, self.question)

    def report_jobs(self) -> list[Job]:
        return [self.job(), partial(long_run_formulas, self.question)]

    def refresh(self) -> None:
        super().refresh()
        question = self.question
        self._groups = [] if self.document.overlay.groups == () else self._groups
        self._classifying.start(_structure, question)
        symbolic = bool(question.model.parameters)
        self.formulas.start(partial(long_run_formulas, question) if symbolic else None)
        self._check()

    def forget(self) -> None:
        super().forget()
        self.guess.clear()

    def overlay(self) -> Overlay:
        return Overlay(groups=self._groups if self.shade.isChecked() and self._groups[1:] else ())

    def _show_structure(self, structure: tuple[list[Group], bool]) -> None:
        self._groups, start_matters = structure
        self._start_label.setVisible(start_matters)
        self.start.setVisible(start_matters)
        self.shade.setVisible(len(self._groups) > 1)
        self._controls.setVisible(start_matters or len(self._groups) > 1)
        self.overlay_changed.emit()

    def _check(self) -> None:
        text = self.guess.text().strip()
        wanted = text and self.document.built.chain
        self.verdict.start(partial(check_blocks, self.question, text) if wanted else None)
