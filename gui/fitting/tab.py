"""The Data tab, read from left to right: the data, the models, the chosen model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QWidget

from engine.data.dataset import Dataset
from engine.data.setup import DataSetup
from engine.data.setup_file import SUFFIX, save_setup
from engine.errors import MarkovError
from engine.fitting.comparison import compare
from engine.fitting.plan import NEW_VALUE, Plan
from engine.fitting.reporting import report_blocks
from engine.presentation.blocks import Block, Text
from gui import dialogs, theme
from gui.document import Change, Document
from gui.fitting.chosen import ChosenPane
from gui.fitting.ranking import RankingPane
from gui.fitting.source.panel import SourcePanel
from gui.fitting.study import Study
from gui.tasks import Task
from gui.widgets.basics import button, card, column, holder, row

_WIDTHS = (336, 664, 334)


class DataTab(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._editor_changed = False
        self._real: DataSetup | None = None
        self.study = Study(document.model, self)
        self.source = SourcePanel()
        self.ranking = RankingPane(self.study)
        self.chosen = ChosenPane(self.study, document)
        self.back = button("Back to the real data", self._go_back)
        self._way_back = holder(row(self.back, margin=theme.GAP))
        self._way_back.hide()
        left = column(self.source, self._way_back)
        left.setSpacing(0)
        splitter = QSplitter(childrenCollapsible=False, handleWidth=theme.GAP)
        for index, pane in enumerate((holder(left), self.ranking, self.chosen)):
            splitter.addWidget(card(pane))
            splitter.setStretchFactor(index, (1, 2, 2)[index])
        splitter.setSizes(_WIDTHS)
        self.setLayout(column(splitter))
        self._saving = Task(self)
        self._saving.failed.connect(partial(document.notify, problem=True))
        self._saving.produced.connect(document.notify)
        self.source.setup_opened.connect(self._adopt)
        self.source.loading.connect(partial(self.study.show_data, None, loading=True))
        self.source.dataset_changed.connect(self.study.show_data)
        self.chosen.generated.connect(lambda data: self._show_made(data, self.study.plan))
        document.changed.connect(self._follow_editor)

    def open_path(self, path: Path) -> None:
        self.source.open_path(path)

    def open_example(self, name: str) -> None:
        self.source.open_example(name)

    def show_dataset(self, dataset: Dataset) -> None:
        self._show_made(dataset, Plan())

    @property
    def _plan(self) -> Plan:
        """With the value that is being classified."""
        plan = self.study.plan
        shared = {**plan.shared, NEW_VALUE: self.ranking.classify.value}
        kept = {key: value for key, value in shared.items() if value is not None}
        return replace(plan, shared=kept)

    @property
    def setup(self) -> DataSetup | None:
        recipe = self.source.recipe
        return None if recipe is None else self._plan.setup(recipe)

    def save_setup(self) -> None:
        setup, data = self.setup, self.study.data
        if setup is None:
            why = "Open or paste some data first." if data is None else "These data have no file."
            self._document.notify(f"There is no set-up to save. {why}", problem=True)
            return
        name = Path(data.name).stem if data else "set-up"
        if path := dialogs.ask_save_path(self, "Save data set-up", name, {SUFFIX: "Data set-up"}):

            def write() -> str:
                save_setup(setup, path)
                return f"Wrote {path}."

            self._saving.start(write)

    def report_job(self) -> Callable[[], list[Block]]:
        study, editor = self.study, self._document.model
        data, plan, earlier = study.data, self._plan, study.comparison
        if data is None:
            return list
        source, scale = self.source.report_blocks(), self.ranking.chosen_scale
        picked = study.selected.candidate if study.selected else None
        tests = [] if self._editor_changed else self.ranking.significance.tests_of(study.finished)

        def blocks() -> list[Block]:
            try:
                comparison = compare(data, plan, editor, earlier)
            except MarkovError as error:
                return [*source, Text(str(error), "warning")]
            return [*source, *report_blocks(comparison, editor, picked, tests, scale)]

        return blocks

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _adopt(self, setup: DataSetup) -> None:
        try:
            plan = Plan.from_setup(setup)
        except MarkovError as error:
            plan = Plan()
            self._document.notify(f"{error} The default models are shown instead.", problem=True)
        self._remember(None)
        self.study.start_over(plan)
        self.ranking.start_with(plan.new_value)

    def _show_made(self, dataset: Dataset, plan: Plan) -> None:
        self._remember(self.setup or self._real)
        self.study.start_over(plan)
        self.source.show_dataset(dataset)

    def _remember(self, real: DataSetup | None) -> None:
        self._real = real
        self._way_back.setVisible(real is not None)

    def _go_back(self) -> None:
        if self._real is not None:
            self.source.open_setup(self._real)

    def _follow_editor(self, change: Change) -> None:
        if change & (Change.MATHEMATICS | Change.NAMES):
            self._editor_changed = True
            if self.isVisible():
                self._catch_up()

    def _catch_up(self) -> None:
        """Edits on the Chain tab cost nothing here until this tab is shown again."""
        if self._editor_changed:
            self._editor_changed = False
            self.study.editor = self._document.model
            self.study.run()
