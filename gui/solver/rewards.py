"""Costs and benefits: their values, and what can be expected of them."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QSpinBox

from engine.chain import Kind
from engine.edits.rewards import MOST_REWARDS, add_reward, remove_reward
from engine.explanation.rewards import TIMINGS, reward_blocks
from gui.document import Change, Document
from gui.solver.reward_values import RewardValues
from gui.solver.view import Job, SolverView
from gui.widgets.basics import Label, button, column, holder, plain_tip, row
from gui.widgets.fold import FoldView
from gui.widgets.start_picker import StartPicker

_HINT = (
    "A reward gives states and transitions a value, such as a cost or a year of life. You then get "
    "its total over a horizon, its total until a target, and its long-run average."
)


class RewardsView(SolverView):
    watches = SolverView.watches | Change.REWARDS

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.horizon = QSpinBox(minimum=1, maximum=10**9)
        self.horizon.setKeyboardTracking(False)
        self.horizon.setAccessibleName("Horizon")
        self.horizon.setMinimumWidth(4 * self.fontMetrics().height())
        self.horizon.setMaximumWidth(8 * self.fontMetrics().height())
        self.horizon.valueChanged.connect(self._set_horizon)
        self.timing = QComboBox()
        self.timing.setAccessibleName("When a step counts")
        self.timing.setToolTip(plain_tip("Which state a step earns the value of, and when."))
        self.timing.addItems([f"A step counts {words}" for words in TIMINGS.values()])
        self.timing.activated.connect(self._set_timing)
        self.values = RewardValues(document)
        self.problem = Label(role="error", wrap=True)
        self.problem.hide()
        self.values.cells.refused.connect(self.problem.show_text)
        self.first = button("Add a reward", self._add, primary=True)
        self.add, self.remove = button("Add another", self._add), button("Remove", self._remove)
        editing = column(self.values, self.problem, row(self.add, self.remove, None))
        self.fold = FoldView("Values", holder(editing))
        settings = row(Label("Start"), StartPicker(document), Label("Horizon"), self.horizon, None)
        self._controls = holder(column(settings, row(self.timing, None), self.fold))
        self._empty = holder(column(Label(_HINT, "note", wrap=True), row(self.first, None)))
        self.arrange(self._empty, self._controls, self.answer)

    def job(self) -> Job:
        return partial(reward_blocks, self.question.model, self.question.chain)

    def refresh(self) -> None:
        model = self.document.model
        self._empty.setHidden(bool(model.rewards))
        self._controls.setVisible(bool(model.rewards))
        self.add.setEnabled(len(model.rewards) < MOST_REWARDS)
        self.horizon.blockSignals(True)
        self.horizon.setValue(min(model.setup.horizon, self.horizon.maximum()))
        self.horizon.blockSignals(False)
        self.timing.setCurrentIndex(list(TIMINGS).index(model.setup.timing))
        self.timing.setVisible(model.kind is Kind.STEPS)
        self.values.refresh()
        super().refresh()

    def _set_horizon(self, horizon: int) -> None:
        self.document.edit_setup("Change the horizon", "horizon", horizon=horizon)

    def _set_timing(self, index: int) -> None:
        self.document.edit_setup("Change when a step counts", timing=list(TIMINGS)[index])

    def _add(self) -> None:
        self.document.edit(add_reward(self.document.model), "Add a reward")
        self.fold.handle.setChecked(True)
        self.values.setCurrentIndex(
            self.values.cells.index(2, len(self.document.model.rewards) - 1)
        )
        self.values.setFocus()

    def _remove(self) -> None:
        """The one that the cursor is in, or else the last."""
        model = self.document.model
        index = self.values.currentIndex().column() % len(model.rewards)
        self.document.edit(remove_reward(model, index), "Remove a reward")
