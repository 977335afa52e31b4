"""A result plotted against a parameter."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from PySide6.QtWidgets import QComboBox

from engine.analysis.outcomes import Outcome, outcomes
from engine.analysis.sweep import Sweep, sweep
from engine.explanation.sweep import sweep_blocks
from engine.model import Layout, Model, Parameter
from engine.presentation.blocks import Block, Text
from gui.document import Change, Document
from gui.solver.view import Job, SolverView
from gui.widgets.basics import Label, holder, row

_HINT = (
    "A sweep plots a result against a parameter, and this chain has none yet. Type a letter on an "
    "edge, such as p or 1-p, and it becomes one."
)


class _Progress:
    """One sweep, shared by its job and the view. The slider moves the mark and nothing else."""

    def __init__(self, model: Model, parameter: Parameter, outcome: Outcome) -> None:
        self.parameter = parameter
        self.found: Sweep | None = None
        self.is_complete = False
        self._model, self._outcome = model, outcome
        others = tuple(
            replace(each, value=Fraction(0)) if each is parameter else each
            for each in model.parameters
        )
        self.question = replace(model, parameters=others, layout=Layout()), parameter.name, outcome

    def blocks(self) -> Generator[Sequence[Block], None, None]:
        for found in sweep(self._model, self.parameter.name, self._outcome):
            self.found = found
            yield sweep_blocks(found, self.parameter)
        self.is_complete = True


class SweepView(SolverView):
    watches = SolverView.watches | Change.REWARDS

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._outcomes: list[Outcome] = []
        self._progress: _Progress | None = None
        self.result, self.parameter = QComboBox(), QComboBox()
        for box, name in ((self.result, "Result"), (self.parameter, "Parameter")):
            box.setAccessibleName(name)
            box.activated.connect(self.refresh)
        self.result.setMinimumWidth(1)
        self.parameter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        controls = row(self.result, Label("against"), self.parameter)
        controls.setStretch(0, 1)
        self._controls = holder(controls)
        self.arrange(self._controls, self.answer)

    def job(self) -> Job:
        progress = self._chosen()
        return progress.blocks if progress else partial(list, [Text(_HINT, "note")])

    def report_jobs(self) -> list[Job]:
        return [self.job()] if self._progress and self.document.model.parameters else []

    def refresh(self) -> None:
        wanted, current = self._chosen(), self._progress
        self._controls.setVisible(wanted is not None)
        if (
            wanted
            and current
            and wanted.question == current.question
            and (current.is_complete or self.answer.task.is_busy)
        ):
            current.parameter = wanted.parameter
            if current.found is not None:
                self.answer.blocks.show_blocks(sweep_blocks(current.found, wanted.parameter))
        else:
            self._progress = wanted
            self.answer.start(wanted.blocks if wanted else self.job())

    def forget(self) -> None:
        super().forget()
        self._progress, self._outcomes = None, []
        self.parameter.clear()

    def _chosen(self) -> _Progress | None:
        """Bring the lists up to date with the model, keeping the choices that still exist."""
        model, name = self.document.model, self.parameter.currentText()
        if not model.parameters:
            return None
        if (found := outcomes(model)) != self._outcomes:
            old = self._outcomes[self.result.currentIndex()].key if self._outcomes else None
            self._outcomes, keys = found, [each.key for each in found]
            self.result.clear()
            self.result.addItems([each.title for each in found])
            self.result.setCurrentIndex(keys.index(old) if old in keys else 0)
        self.parameter.clear()
        self.parameter.addItems(list(model.values))
        self.parameter.setCurrentText(name)
        parameter = model.parameters[self.parameter.currentIndex()]
        return _Progress(model, parameter, self._outcomes[self.result.currentIndex()])
