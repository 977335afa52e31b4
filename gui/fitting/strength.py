"""A slider for the strength of a regulariser, over a plot of the holdout score against it."""

from bisect import bisect_left
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from engine.arrays import Floats
from engine.errors import MarkovError
from engine.fitting.chosen import strength_figure, strength_in_use
from engine.fitting.protocol import Setting
from engine.fitting.tuning import holdout_curve
from gui.fitting.fields import NumberField, ignore_wheel
from gui.fitting.study import Study
from gui.plots.view import FigureView
from gui.tasks import Task
from gui.widgets.basics import Label, button, column, plain_tip, row
from gui.widgets.busy import BusyBar

_PLOT_LINES = 11


class StrengthControl(QWidget):
    def __init__(self, study: Study, setting: Setting) -> None:
        super().__init__()
        self._study, self._setting = study, setting
        self._curve_of: object = None
        self._scores: Floats | None = None
        self.field = NumberField(setting.label, self._set, "tuned")
        self.field.setMaximumWidth(110)
        self.tuned = QCheckBox("Tuned")
        self.tuned.setToolTip(plain_tip("Choose it from the training data alone, in each fold."))
        self.tuned.clicked.connect(self._toggle)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(setting.label)
        self.slider.setRange(0, len(setting.grid) - 1)
        self.slider.setPageStep(3)
        self.slider.valueChanged.connect(lambda index: self._set(setting.grid[index]))
        ignore_wheel(self.slider)
        self.plot = FigureView(wheel_zooms=False)
        self.plot.setFixedHeight(_PLOT_LINES * self.fontMetrics().height())
        self.plot.hide()
        self._task = Task(self)
        self._task.produced.connect(self._receive)
        presets = [button(name, partial(self._set, at)) for name, at in setting.presets.items()]
        self.setLayout(
            column(
                row(Label(setting.label), None, self.field, self.tuned),
                self.slider,
                *([row(*presets, None)] if presets else []),
                BusyBar(self._task, "Scoring each strength…"),
                self.plot,
            )
        )

    def refresh(self) -> None:
        selected, comparison, setting = self._study.selected, self._study.comparison, self._setting
        if selected is None or selected.family is None or comparison is None:
            return
        self.tuned.setChecked(selected.family.option(setting) is None)
        self.field.show_number(selected.family.option(setting))
        used = strength_in_use(selected, setting)
        if used is not None and not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(bisect_left(setting.grid, used))
        curve_of = (comparison.folds, selected.family.with_option(setting.key, None).identity)
        if curve_of != self._curve_of:
            self._curve_of, self._scores = None, None
            self._task.cancel()
            if self.isVisible() and comparison.finished and comparison.folds:
                self._curve_of = curve_of
                self._task.start(holdout_curve, selected.family, setting, comparison.folds)
        self.plot.setEnabled(self._scores is not None)
        if self._scores is not None:
            self.plot.show_figure(strength_figure(selected, setting, self._scores))
            self.plot.show()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _receive(self, scores: Floats) -> None:
        self._scores = scores
        self.refresh()

    def _toggle(self, tuned: bool) -> None:
        self._set(None if tuned else self._setting.grid[self.slider.value()])

    def _set(self, value: float | None) -> None:
        if value is not None and value < 0:
            raise MarkovError("This cannot be negative.")
        self._study.set_option(self._setting, value)
