"""The pages under the table. Each works only while it is on show."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSpinBox, QWidget

from engine.errors import MarkovError
from engine.fitting.comparison import Comparison
from engine.fitting.holdout import MOST_FOLDS
from engine.fitting.hypothesis import REPLICATES, Hypothesis
from engine.fitting.overfitting import complexity_figure, side_by_side_figures
from engine.fitting.significance import advice, bootstrapping, hypotheses, significance_blocks
from engine.fitting.summary import posterior_blocks
from engine.fitting.verdict import method
from engine.presentation.figures import Figure
from gui.fitting.fields import NumberField, choice_box, ignore_wheel
from gui.fitting.study import Study
from gui.plots.view import FigureView
from gui.tasks import Task
from gui.widgets.basics import Label, button, column, holder, row, scrolling
from gui.widgets.blocks import BlockView
from gui.widgets.busy import BusyBar
from gui.widgets.fold import FoldView
from gui.widgets.form import Form

_FOLDS, _SINGLE = "Cross-validation", "A single split"
_NO_PLOT = "This plot needs two models with a holdout score. Add another model."
_KEY = "Dots were trained on, diamonds were held out, and the band holds 95% of new values."


class Page(QWidget):
    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self._shown: Comparison | None = None
        study.changed.connect(self._follow)

    def show_comparison(self, comparison: Comparison | None) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        wanted = self.study.finished
        if wanted is not self._shown:
            self._shown = wanted if self.isVisible() else None
            self.show_comparison(self._shown)


class ComplexityPage(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.plot = FigureView()
        self._note = Label(role="note", wrap=True)
        self._note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self._note, self.plot, margin=4))

    def show_comparison(self, comparison: Comparison | None) -> None:
        figure = complexity_figure(comparison) if comparison else None
        self.plot.setVisible(figure is not None)
        self._note.show_text(_NO_PLOT if comparison and not figure else "")
        if figure:
            self.plot.show_figure(figure)


class SideBySidePage(Page):
    """The underfit, the best and the overfit curve."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.plots = [FigureView() for _ in range(3)]
        self._note = Label(role="note", wrap=True)
        self._task = Task(self)
        self._task.produced.connect(self._show)
        self.setLayout(column(BusyBar(self._task), self._note, row(*self.plots), margin=4))

    def show_comparison(self, comparison: Comparison | None) -> None:
        self._task.cancel()
        for plot in self.plots:
            plot.setEnabled(False)
        if comparison:
            self._task.start(side_by_side_figures, comparison)

    def _show(self, figures: list[Figure]) -> None:
        self._note.show_text(_KEY if figures else "Add curves of more and fewer terms to see them.")
        for index, plot in enumerate(self.plots):
            plot.setVisible(index < len(figures))
            plot.setEnabled(True)
        for plot, figure in zip(self.plots, figures, strict=False):
            # Three legends would leave no room for the curves.
            unlabelled = [replace(mark, label="") for mark in figure.marks]
            plot.show_figure(replace(figure, marks=unlabelled))


class PosteriorPage(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._titles: list[str] = []
        self.priors: list[NumberField] = []
        self._form = Form()
        hint = Label(
            "How likely each model was before the data. Only the ratios matter.", "note", wrap=True
        )
        self.fold = FoldView("Edit the model priors", holder(column(hint, self._form)))
        self.blocks = BlockView()
        self.setLayout(column(scrolling(self.fold, self.blocks)))

    def show_comparison(self, comparison: Comparison | None) -> None:
        self.blocks.show_blocks(posterior_blocks(comparison) if comparison else [])
        self.fold.setEnabled(comparison is not None)
        if comparison is None:
            return
        titles = [each.title for each in comparison.rows]
        if titles != self._titles:
            self._titles = titles
            self._form.clear()
            self.priors = [
                NumberField(f"Prior of {title}", partial(self._set, index))
                for index, title in enumerate(titles)
            ]
            for title, field in zip(titles, self.priors, strict=True):
                self._form.add_row(title, title, field)
        for each, field in zip(comparison.rows, self.priors, strict=True):
            field.show_number(each.candidate.prior)

    def _set(self, index: int, prior: float | None) -> None:
        if prior is None or prior < 0:
            raise MarkovError("A prior must be 0 or more.")
        self.study.set_prior(index, prior)


def _spin_box(name: str, least: int, most: int, suffix: str = "") -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=most, suffix=suffix)
    box.setKeyboardTracking(False)
    box.setAccessibleName(name)
    ignore_wheel(box)
    return box


class SignificancePage(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._tests: list[Hypothesis] = []
        self._tested: Comparison | None = None
        self._task = Task(self)
        self._task.produced.connect(self._show)
        self._task.busy_changed.connect(self._offer_bootstrap)
        self.blocks = BlockView()
        self._task.failed.connect(lambda text: self.blocks.show_message(text, problem=True))
        self._task.interrupted.connect(self._stop)
        self.replicates = _spin_box("Bootstrap replicates", 19, 9_999, " replicates")
        self.replicates.setValue(REPLICATES)
        tip = "Find p-values from data generated under the simpler model."
        self.bootstrap = button("Run the bootstrap", self._run, tip=tip)
        self._controls = holder(row(self.bootstrap, self.replicates, None))
        self._controls.hide()
        self.setLayout(column(scrolling(BusyBar(self._task), self._controls, self.blocks)))

    def tests_of(self, comparison: Comparison | None) -> list[Hypothesis]:
        """Those on show, with any bootstraps, if they belong to this comparison."""
        return self._tests if comparison is self._tested else []

    def show_comparison(self, comparison: Comparison | None) -> None:
        self._tests, self._tested = [], comparison
        self._task.cancel()
        self._offer_bootstrap()
        self.blocks.show_blocks([])
        if comparison:
            self._task.start(hypotheses, comparison, self.study.editor)

    def _stop(self) -> None:
        if not self._tests:
            self._shown = None
            self.blocks.show_message("Stopped. Come back to this page to run the tests again.")

    def _run(self) -> None:
        seed = self.study.plan.holdout.seed
        self._task.start(bootstrapping, self._tests, seed, self.replicates.value())

    def _show(self, tests: list[Hypothesis]) -> None:
        self._tests = tests
        assert self._tested
        self.blocks.show_blocks([*significance_blocks(tests), *advice(self._tested, tests)])

    def _offer_bootstrap(self) -> None:
        needed = any(test.needs_bootstrap for test in self._tests)
        self._controls.setVisible(needed and not self._task.is_busy)


class HoldoutPage(Page):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.scheme = choice_box("Holdout method", [_FOLDS, _SINGLE], lambda _: self._apply())
        self.folds = _spin_box("Folds", 2, MOST_FOLDS)
        self.folds.setValue(5)
        self.share = _spin_box("Share held out", 1, 99, "%")
        self.seed = _spin_box("Seed", 0, 2**31 - 1)
        self._form = Form()
        add = self._form.add_row
        add("method", "Method", self.scheme, "Several held-out parts give a steadier score.")
        add("folds", "Folds", self.folds, "How many parts are held out, one at a time.")
        add("share", "Held out", self.share, "The share of the data that the fit never sees.")
        add("seed", "Seed", self.seed, "The same seed gives the same folds and bootstraps.")
        self._method = Label(role="note", wrap=True)
        self.setLayout(column(scrolling(self._form, self._method)))
        for box in (self.folds, self.share, self.seed):
            box.valueChanged.connect(self._apply)

    def show_comparison(self, comparison: Comparison | None) -> None:
        holdout = self.study.plan.holdout
        single = holdout.folds == 1
        self.scheme.setCurrentText(_SINGLE if single else _FOLDS)
        for box, value in (
            (self.folds, self.folds.value() if single else holdout.folds),
            (self.share, round(100 * holdout.share)),
            (self.seed, min(holdout.seed, self.seed.maximum())),
        ):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
        self._form.show_rows(["method", "share" if single else "folds", "seed"])
        self._method.setText(method(comparison) if comparison else "")

    def _apply(self) -> None:
        plan = self.study.plan
        folds = 1 if self.scheme.currentText() == _SINGLE else self.folds.value()
        share, seed = self.share.value() / 100, self.seed.value()
        holdout = replace(plan.holdout, folds=folds, share=share, seed=seed)
        self.study.edit(replace(plan, holdout=holdout))
