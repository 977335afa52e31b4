"""The simulation's controls, and its two plots."""

import math
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QStackedLayout,
    QWidget,
)

from engine.chain import Kind
from engine.presentation.blocks import Block, Text
from engine.simulation.orders import MOST_RUNS, Choice
from gui import theme
from gui.document import Change, Document
from gui.plots.view import FigureView
from gui.simulation.driver import Driver
from gui.widgets.basics import Label, button, column, holder, icon_button, plain_tip, row
from gui.widgets.busy import BusyBar
from gui.widgets.start_picker import StartPicker

_SPEEDS = (1, 2, 3, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000, 1_000_000, math.inf)
_SPEED_WORDS = {1_000_000: "10⁶/s", math.inf: "full speed"}
_FIRST_SPEED = 10
_FIRST_SPEED_FOR_COUNTS = 50


class _Slot(QWidget):
    """A plot, and the menu that chooses it. The panel places the menu."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.view = FigureView()
        self.choice = QComboBox()
        self.choice.addItems(list(Choice))
        self.choice.setAccessibleName(name)
        self.choice.setToolTip(plain_tip("Choose what this plot shows."))
        self.setLayout(column(self.view))

    @property
    def chosen(self) -> Choice:
        return Choice(self.choice.currentText())


class SimulationPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.driver = driver = Driver(document, self)
        self.run = button("Run", self._toggle, primary=True)
        self.step = button("Step", driver.step, tip="Take one step.")
        self.reset = button("Reset", driver.reset, tip="Go back to the start, with the same seed.")
        self.speed = QSlider(Qt.Orientation.Horizontal)
        self.speed.setMaximum(len(_SPEEDS) - 1)
        self.speed.setPageStep(2)
        self.speed.setAccessibleName("Speed")
        self.speed.setMinimumWidth(60)
        self.speed.setMaximumWidth(160)
        self._speed_text = Label(role="note")
        self.runs = self._number("runs", "Change the number of runs", 1, MOST_RUNS)
        self.seed = self._number("seed", "Change the seed", 0, 2**31 - 1)
        self.start = StartPicker(document)
        self.send = icon_button(
            "send",
            "Send these runs to the Data tab, to fit models to them",
            driver.send_data,
        )
        self.slots = _Slot("Left plot"), _Slot("Right plot")
        self.log = QCheckBox("Log")
        self.log.setToolTip(plain_tip("Plot counts on a logarithmic axis."))
        self.clock = Label()
        self.note = Label(role="note", wrap=True)
        # Its text must not move the plots as it changes.
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.problem = Label(role="note", wrap=True)
        self.problem.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._chose_axis = False
        self._is_rule: bool | None = None
        self._lay_out()
        self._fit_text()
        theme.events.changed.connect(self._fit_text)
        self.speed.valueChanged.connect(self._set_speed)
        self.log.clicked.connect(self._keep_axis)
        self.log.toggled.connect(self._choose_plots)
        driver.changed.connect(self._show)
        document.changed.connect(self._follow)
        self._follow(Change.REPLACED | Change.SETUP)
        for slot in self.slots:
            slot.choice.currentIndexChanged.connect(self._choose_plots)
        self._choose_plots()
        self._show()

    def report_job(self) -> Callable[[], list[Block]]:
        frame, setup = self.driver.frame, self._document.model.setup
        blocks: list[Block] = []
        if frame is not None and frame.time and not self.driver.problem:
            blocks.append(Text(f"Runs: {setup.runs:,}. Seed: {setup.seed}. Up to {frame.clock}."))
            for plot in frame.plots:
                blocks += [plot.figure, *([Text(plot.note, "note")] if plot.note else [])]
        return lambda: blocks

    def _number(self, field: str, label: str, least: int, most: int) -> QSpinBox:
        box = QSpinBox(minimum=least, maximum=most)
        box.setKeyboardTracking(False)
        box.setAccessibleName(field.title())
        box.valueChanged.connect(
            lambda value: self._document.edit_setup(label, field, **{field: value})
        )
        box.editingFinished.connect(self._document.end_merge)
        return box

    def _lay_out(self) -> None:
        controls = row(self.run, self.step, self.reset, self.speed, self._speed_text, None)
        for name, field in (("Runs", self.runs), ("Start", self.start), ("Seed", self.seed)):
            controls.addWidget(Label(name, "note"))
            controls.addWidget(field)
        controls.addWidget(self.send)
        self._plots: QHBoxLayout = row(*self.slots)
        self._pages = QStackedLayout()
        self._pages.addWidget(holder(self._plots))
        self._pages.addWidget(self.problem)
        left, right = (slot.choice for slot in self.slots)
        footer = row(
            left,
            self.log,
            self.clock,
            self.note,
            BusyBar(self.driver.task, "Getting ready…"),
            right,
        )
        footer.setStretchFactor(self.note, 1)
        layout = column(controls, self._pages, footer, margin=theme.GAP)
        layout.setSpacing(4)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def _fit_text(self) -> None:
        """Room for the longest text of each control, so that none moves as it changes."""
        metrics = QFontMetrics(theme.font())
        width = metrics.horizontalAdvance
        self.run.setMinimumWidth(width("Pause") + 36)
        self._speed_text.setMinimumWidth(width("full speed"))
        for field in (self.runs, self.seed):
            field.setFixedWidth(width("10000") + 34)
        self.start.setMinimumWidth(width("10000") + 34)
        self.note.setFixedHeight(2 * QFontMetrics(theme.font(0.92)).height())

    def _toggle(self) -> None:
        if self.driver.is_running:
            self.driver.pause()
        else:
            self.driver.run()

    def _set_speed(self) -> None:
        speed = self.driver.speed = _SPEEDS[self.speed.value()]
        self._speed_text.setText(_SPEED_WORDS.get(speed, f"{speed:,}/s"))

    def _keep_axis(self) -> None:
        self._chose_axis = True

    def _choose_plots(self) -> None:
        chosen = tuple(slot.chosen for slot in self.slots)
        self.driver.show_plots(chosen, log=bool(self._is_rule) and self.log.isChecked())

    def _follow(self, change: Change) -> None:
        model = self._document.model
        for box, value in ((self.runs, model.setup.runs), (self.seed, model.setup.seed)):
            if box.value() != value:
                box.blockSignals(True)
                box.setValue(min(value, box.maximum()))
                box.blockSignals(False)
        moves = "jumps" if model.kind is Kind.RATES else "steps"
        self.speed.setToolTip(plain_tip(f"Speed, in {moves} a second."))
        if change & Change.REPLACED:
            self._chose_axis = False
            self.log.setChecked(False)
        if self._is_rule != (is_rule := model.kind is Kind.RULE):
            self._is_rule = is_rule
            self.log.setVisible(is_rule)
            self.speed.setValue(_SPEEDS.index(_FIRST_SPEED_FOR_COUNTS if is_rule else _FIRST_SPEED))
            self.slots[0].choice.setCurrentText(
                Choice.WHOLE_PATHS if is_rule else Choice.LATEST_PATHS
            )
            self.slots[1].choice.setCurrentText(Choice.OCCUPANCY)

    def _show(self) -> None:
        driver, frame = self.driver, self.driver.frame
        self.run.setText("Pause" if driver.is_running else "Run")
        self.run.setEnabled(driver.is_running or not driver.problem)
        self.step.setEnabled(not driver.problem)
        self.send.setEnabled(bool(frame and frame.time) and not driver.problem)
        self._pages.setCurrentIndex(bool(driver.problem))
        self.problem.setText(f"The simulation cannot run.\n{driver.problem}")
        if frame is None or driver.problem:
            self.clock.clear()
            self.note.clear()
            return
        notes = " ".join(dict.fromkeys(plot.note for plot in frame.plots if plot.note))
        notes = notes if frame.time else "Press Run, or Step."
        self.clock.setText(frame.clock)
        self.note.setText(notes)
        self.note.setToolTip(plain_tip(notes))
        left, right = self.slots
        left.view.share_y_with(right.view if frame.shares_axis else None)
        for slot, plot in zip(self.slots, frame.plots, strict=True):
            narrow = frame.shares_axis and slot.chosen is Choice.OCCUPANCY
            self._plots.setStretchFactor(slot, 3 if narrow else 5)
            if slot.view.figure is not plot.figure:
                slot.view.show_figure(plot.figure)
        if not self._chose_axis and (frame.suits_log or not frame.time):
            self.log.setChecked(frame.suits_log)
