"""The Data tab's state: the data, the plan, and the comparison that follows from them."""

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from engine.data.dataset import Dataset
from engine.data.setup import Choice
from engine.fitting.comparison import Comparison, Row, comparing
from engine.fitting.plan import Plan, suits, with_companions
from engine.fitting.protocol import Setting, Value
from engine.fitting.verdict import Verdict, verdict
from engine.model import Model
from gui.tasks import Task

# A refit that ends sooner than this replaces the table at once, with no half-filled one between.
_PARTIAL_AFTER_MS = 150


def _stages(
    data: Dataset, plan: Plan, editor: Model, earlier: Comparison | None
) -> Iterator[tuple[Comparison, Verdict | None]]:
    for stage in comparing(data, plan, editor, earlier):
        yield stage, verdict(stage) if stage.finished else None


class Study(QObject):
    """The panes read this and edit it, and never each other.

    `comparison` is the one to show. Without one, `problem` may say why.
    """

    changed = Signal()
    selection_changed = Signal()

    def __init__(self, editor: Model, parent: QObject) -> None:
        super().__init__(parent)
        self.data: Dataset | None = None
        self.plan = Plan()
        self.editor = editor
        self.comparison: Comparison | None = None
        self.verdict: Verdict | None = None
        self.loading = False
        self.problem = ""
        self.stopped = False
        self._picked: int | None = None
        self._latest: Comparison | None = None
        # Outlives the wait for new data, so that the old ones need no refit if they come back.
        self._reusable: Comparison | None = None
        self._partial = QTimer(self, singleShot=True, interval=_PARTIAL_AFTER_MS)
        self._partial.timeout.connect(self._show_latest)
        self.task = Task(self)
        self.task.produced.connect(self._receive)
        self.task.failed.connect(self._clear)
        self.task.interrupted.connect(self._stop)

    @property
    def finished(self) -> Comparison | None:
        return self.comparison if self.comparison and self.comparison.finished else None

    @property
    def selected(self) -> Row | None:
        """The row that the user picked, or else the recommended one."""
        comparison = self.comparison
        if comparison is None or not comparison.rows:
            return None
        if self._picked is not None:
            return comparison.rows[min(self._picked, len(comparison.rows) - 1)]
        return (comparison.favourite or comparison.ranking[0]) if comparison.finished else None

    @property
    def candidates(self) -> list[Choice]:
        rows = self.comparison.rows if self.comparison else ()
        return list(self.plan.candidates or (row.candidate for row in rows))

    def show_data(self, data: Dataset | None, *, loading: bool = False) -> None:
        """The models stay, unless these data ask another question."""
        self.data, self.loading = data, loading
        if not loading and self._reusable and self._reusable.data is not data:
            self._reusable = None
        if data is not None and not all(suits(each.name, data) for each in self.plan.candidates):
            self.plan, self._picked = replace(self.plan, candidates=()), None
        self._clear()
        self.run()

    def start_over(self, plan: Plan) -> None:
        """Adopt a plan for data that are yet to come."""
        self.plan, self._picked = plan, None
        self.show_data(None, loading=True)

    def pick(self, row: Row) -> None:
        assert self.comparison
        self._picked = self.comparison.rows.index(row)
        self.selection_changed.emit()

    def add(self, choice: Choice) -> None:
        """Add a model and pick it. One that is already there is only picked."""
        candidates = self.candidates
        same = [(each.name, each.options) for each in candidates]
        for each in with_companions([choice], self.data) if self.data else [choice]:
            if (each.name, each.options) not in same:
                same.append((each.name, each.options))
                candidates.append(each)
        self._picked = same.index((choice.name, choice.options))
        self.edit(replace(self.plan, candidates=tuple(candidates)))

    def remove(self, row: Row) -> None:
        candidates = self.candidates
        if len(candidates) > 1 and row.candidate in candidates:
            candidates.remove(row.candidate)
            self._picked = None
            self.edit(replace(self.plan, candidates=tuple(candidates)))

    def use_defaults(self) -> None:
        self._picked = None
        self.edit(replace(self.plan, candidates=()))

    def set_option(self, setting: Setting, value: Value) -> None:
        """Change a setting of the selected row, which stays selected whatever then ranks first."""
        row = self.selected
        if row is None or self.comparison is None:
            return
        self._picked = index = self.comparison.rows.index(row)
        if setting.shared:
            self.edit(self.plan.with_shared(setting.key, value))
        elif index < len(candidates := self.candidates):
            options = {**candidates[index].options, setting.key: value}
            self._replace(index, replace(candidates[index], options=options))

    def set_prior(self, index: int, prior: float) -> None:
        if index < len(candidates := self.candidates):
            self._replace(index, replace(candidates[index], prior=prior))

    def edit(self, plan: Plan) -> None:
        self.plan = plan
        self.run()

    def run(self) -> None:
        self.stopped = False
        self._partial.stop()
        if self.data is not None:
            self.task.start(_stages, self.data, self.plan, self.editor, self._reusable)

    def _replace(self, index: int, choice: Choice) -> None:
        candidates = self.candidates
        candidates[index] = choice
        self.edit(replace(self.plan, candidates=tuple(candidates)))

    def _receive(self, stage: tuple[Comparison, Verdict | None]) -> None:
        self._latest, sentence = stage
        self._reusable = self._latest
        if self._latest.finished or not self.finished:
            self._show_latest(sentence)
        elif not self._partial.isActive():
            self._partial.start()

    def _show_latest(self, sentence: Verdict | None = None) -> None:
        self._partial.stop()
        self.comparison, self.verdict, self.problem = self._latest, sentence, ""
        self.changed.emit()

    def _clear(self, problem: str = "") -> None:
        self.task.cancel()
        self._partial.stop()
        self.comparison = self._latest = None
        self.verdict, self.problem, self.stopped = None, problem, False
        self.changed.emit()

    def _stop(self) -> None:
        self.stopped = True
        if self._latest and self._latest.finished:
            # It answers an older plan.
            self._latest = None
        self._show_latest()
