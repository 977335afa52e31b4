"""Opens data, shows how it was understood, and lets each guess be changed."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QMenu, QPushButton, QWidget

from engine.data import catalogue, changes
from engine.data.dataset import Dataset
from engine.data.recipe import AmbiguousDates, ColumnType, Recipe
from engine.data.setup import DataSetup
from engine.data.setup_file import SUFFIX
from engine.data.text import PARQUET, SPREADSHEETS
from engine.presentation.blocks import Block, Text
from engine.presentation.numbers import counted
from gui import dialogs, theme
from gui.fitting.source import jobs
from gui.fitting.source.controls import WIDEST_LABEL, Chooser
from gui.fitting.source.lists import DerivedList, FilterList
from gui.fitting.source.preview import PreviewTable
from gui.fitting.source.reading_form import ReadingForm, reading_summary
from gui.fitting.source.roles_form import RolesForm
from gui.tasks import Task
from gui.widgets.basics import Label, button, column, holder, menu_text, plain_tip, row, scrolling
from gui.widgets.busy import BusyBar
from gui.widgets.fold import FoldView
from gui.widgets.form import Form

if TYPE_CHECKING:
    from engine.data.loading import Preview

_FILE_KINDS = {
    "Data and set-ups": (".csv", ".tsv", ".txt", ".dat", *SPREADSHEETS, *PARQUET, SUFFIX),
}
_INVITATION = (
    "Open or drop a CSV, text, Excel or Parquet file, paste cells from a spreadsheet, "
    "or start from an example."
)


class SourcePanel(QWidget):
    """`loading` says that the dataset is out of date, and `dataset_changed` always follows it.

    For a new source, `setup_opened` comes just before its dataset.
    """

    setup_opened = Signal(object)
    loading = Signal()
    dataset_changed = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.dataset: Dataset | None = None
        self._asked: Recipe | None = None
        self._preview: Preview | None = None
        self.task = Task(self)
        self.task.produced.connect(self._receive)
        self.task.failed.connect(self._keep_what_is_open)
        self.task.interrupted.connect(partial(self._keep_what_is_open, ""))
        self.examples_menu = self._examples_menu()
        self.open_button = button("Open…", self.choose_file)
        self.paste_button = button(
            "Paste", self.paste, tip="Use the cells or text on the clipboard."
        )
        self.examples_button = QPushButton("Examples  ")
        self.examples_button.setMenu(self.examples_menu)
        self.title, self.credit = Label(role="heading", wrap=True), Label(role="note", wrap=True)
        self.summary, self.notes = Label(wrap=True), Label(role="note", wrap=True)
        self.problem = Label(role="error", wrap=True)
        self._make_details()
        heading = column(self.title, self.credit)
        heading.setSpacing(2)
        self.area = scrolling(heading, self.problem, self.date_question, self.summary, self.details)
        if (content := self.area.widget()) and (layout := content.layout()):
            layout.setStretchFactor(self.details, 100)  # type: ignore[attr-defined]
        top = column(
            row(self.open_button, self.paste_button, self.examples_button, None),
            BusyBar(self.task, "Reading the data…", dims=self.details),
        )
        top.setContentsMargins(theme.GAP, theme.GAP, theme.GAP, 0)
        whole = column(top, self.area)
        whole.setSpacing(2)
        self.setLayout(whole)
        self._show_without_file("", _INVITATION)

    def _make_details(self) -> None:
        self.sheet = Chooser("Sheet", lambda name: self._change_reading(sheet=name))
        self.sheet_form = Form(WIDEST_LABEL)
        self.sheet_form.add_row("sheet", "Sheet", self.sheet)
        self.table, self.roles, self.reading = PreviewTable(), RolesForm(), ReadingForm()
        self.filters, self.derived = FilterList(), DerivedList()
        for part in (self.roles, self.reading, self.filters, self.derived):
            part.changed.connect(self._follow)
        self.table.role_chosen.connect(self.roles.choose_role)
        self.table.type_chosen.connect(self._choose_type)
        self.table.filter_wanted.connect(self._begin_filter)
        self.day_first = button("Day first", partial(self._change_reading, day_first=True))
        self.month_first = button("Month first", partial(self._change_reading, day_first=False))
        self.date_question = holder(row(self.day_first, self.month_first, None))
        self.unmerge = button(
            "Keep the spellings apart", partial(self._change_reading, merge_case=False)
        )
        self.filter_fold = FoldView("Filters", self.filters)
        self.derived_fold = FoldView("Derived columns", self.derived)
        self.reading_fold = FoldView("Reading", self.reading)
        folds = column(self.filter_fold, self.derived_fold, self.reading_fold)
        folds.setSpacing(2)
        layout = column(
            self.notes,
            row(self.unmerge, None),
            self.sheet_form,
            self.table,
            self.roles,
            folds,
            None,
        )
        layout.setStretchFactor(self.table, 100)
        self.details = holder(layout)

    def _examples_menu(self) -> QMenu:
        menu = QMenu("Example data", self)
        menu.setToolTipsVisible(True)
        for group in dict.fromkeys(each.group for each in catalogue.EXAMPLES):
            menu.addSeparator()
            menu.addAction(group).setEnabled(False)
            for each in (each for each in catalogue.EXAMPLES if each.group == group):
                action = menu.addAction(
                    menu_text(each.title), partial(self.open_example, each.name)
                )
                action.setToolTip(plain_tip(f"{each.description}\nData: {each.credit}"))
        return menu

    @property
    def recipe(self) -> Recipe | None:
        """With the roles as they are shown, so that a saved set-up opens as it was."""
        loaded = self._preview.loaded if self._preview else None
        return loaded.recipe if loaded else self._asked

    def choose_file(self) -> None:
        if path := dialogs.ask_open_path(self, "Open data", _FILE_KINDS):
            self.open_path(path)

    def paste(self) -> None:
        if (text := QApplication.clipboard().text()).strip():
            self.open_setup(DataSetup(Recipe(text)))
        else:
            self.problem.show_text("There is no text on the clipboard. Copy some cells first.")

    def open_path(self, path: Path) -> None:
        self._start(jobs.open_source, Path(path))

    def open_example(self, name: str) -> None:
        self.open_setup(catalogue.example(name).setup)

    def open_setup(self, setup: DataSetup) -> None:
        self._start(jobs.open_source, setup)

    def show_dataset(self, dataset: Dataset) -> None:
        """Data with no file, such as a simulation's."""
        self.task.cancel()
        self.dataset, self._asked, self._preview = dataset, None, None
        values = counted(int(dataset.present.sum()), "value")
        sequences = f" in {len(dataset.starts):,} sequences" * (len(dataset.starts) > 1)
        self._show_without_file(dataset.name or "Simulated data", f"{values}{sequences}.")
        self.dataset_changed.emit(dataset)

    def report_blocks(self) -> list[Block]:
        if self.dataset is None:
            return []
        if self._preview and self._preview.loaded:
            return self._preview.loaded.blocks()
        return [Text(f"{self.title.text()}: {self.summary.text()}")]

    def _start(self, job: Any, *arguments: Any) -> None:
        self.loading.emit()
        self.task.start(job, *arguments)

    def _follow(self, recipe: Recipe) -> None:
        shown = self._preview
        same = shown is not None and shown.recipe.reading == recipe.reading
        self._start(jobs.follow, recipe, shown.plain if shown and same else None)

    def _change_reading(self, **choices: Any) -> None:
        if self._asked:
            self._follow(changes.with_reading(self._asked, **choices))

    def _choose_type(self, name: str, kind: ColumnType) -> None:
        if self._asked and self._preview:
            self._follow(changes.with_type(self._asked, self._preview.recipe, name, kind))

    def _begin_filter(self, name: str) -> None:
        self.filter_fold.handle.setChecked(True)
        self.filters.start_with(name)
        self.filters.value.setFocus()
        self.area.ensureWidgetVisible(self.filters)

    def _receive(self, outcome: jobs.Outcome) -> None:
        setup, asked, preview = outcome
        if setup is not None and preview.plain is None and self.dataset is not None:
            self._keep_what_is_open(f"{asked.name} was not opened. {preview.problem}")
            return
        self._asked, self._preview = asked, preview
        self.dataset = preview.loaded.dataset if preview.loaded else None
        self._show(preview, asked)
        if setup is not None:
            self.setup_opened.emit(setup)
        self.dataset_changed.emit(self.dataset)

    def _keep_what_is_open(self, message: str) -> None:
        if self._preview and self._asked:
            self._show(self._preview, self._asked)
        if message:
            self.problem.show_text(message)
        self.dataset_changed.emit(self.dataset)

    def _show_without_file(self, title: str, summary: str) -> None:
        self.title.show_text(title)
        self.summary.show_text(summary)
        for part in (self.credit, self.problem, self.date_question, self.details):
            part.hide()

    def _show(self, preview: "Preview", asked: Recipe) -> None:
        table, report = preview.table or preview.plain, preview.loaded and preview.loaded.report
        self.title.show_text(asked.name)
        credit = catalogue.credit(asked.source)
        self.credit.show_text(credit and f"Data: {credit}")
        self.problem.show_text(str(preview.problem or ""))
        self.date_question.setVisible(isinstance(preview.problem, AmbiguousDates))
        self.summary.show_text(report.summary if report else "")
        self.notes.show_text("\n".join(report.notes) if report else "")
        self.unmerge.setVisible(bool(report and report.merged))
        if table is not None:
            self.sheet.offer_columns(table.sheets, table.reading.sheet)
            self.sheet_form.setVisible(len(table.sheets) > 1)
        elif asked.reading.sheet is None:
            self.sheet_form.hide()
        self.table.show_preview(preview)
        self.roles.show_preview(preview, asked)
        for part in (self.reading, self.filters, self.derived):
            part.show_table(table, asked)
        for widget in (self.table, self.roles, self.filter_fold, self.derived_fold):
            widget.setVisible(table is not None)
        for fold, title, detail in (
            (self.filter_fold, "Filters", len(asked.filters)),
            (self.derived_fold, "Derived columns", len(asked.derived)),
            (self.reading_fold, "Reading", table and reading_summary(table)),
        ):
            fold.set_title(f"{title}: {detail}" if detail else title)
        self.details.show()
