"""The right column: the selected model, its settings, and what can be done with it."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from engine.data.dataset import Dataset
from engine.files import write_atomically
from engine.fitting.chosen import Opening, data_table, opened, row_blocks, synthetic
from engine.fitting.comparison import Comparison, Row
from engine.fitting.protocol import Setting
from engine.presentation.plain import csv_chunks
from gui import dialogs, theme
from gui.document import Document
from gui.fitting.settings import SettingsForm
from gui.fitting.study import Study
from gui.tasks import Task
from gui.widgets.basics import Label, action, button, column, holder, plain_tip, row, scrolling
from gui.widgets.blocks import BlockView
from gui.widgets.busy import BusyBar
from gui.widgets.fold import FoldView

_EMPTY = "The model that you pick in the table will be shown here, with its plots and parameters."


def _prominent(settings: Sequence[Setting]) -> set[str]:
    """What must not stay folded away: a model's own slider, or a choice of how to read the data."""
    own = (each for each in settings if each.control == "strength" and not each.shared)
    sliders = {each.key for each in own if each.default is None}
    return sliders | {each.key for each in settings[:1] if each.control == "choice" and each.shared}


class ChosenPane(QWidget):
    generated = Signal(object)

    def __init__(self, study: Study, document: Document) -> None:
        super().__init__()
        self._study, self._document = study, document
        self._described: object = None
        self._listed: object = None
        self._settings: Sequence[Setting] = ()
        self._generations = 0
        self._describing, self._listing, self._acting = Task(self), Task(self), Task(self)
        self.title = Label(role="answer", wrap=True)
        tip = "Fit it to all the data, with no smoothing, and open it in the editor."
        self.open_button = button("Open as chain", self._open, tip=tip, primary=True)
        self.generate_button = QPushButton("Generate data")
        self.generate_button.setToolTip(plain_tip("Synthetic data of the same size and shape."))
        menu = QMenu(self.generate_button)
        menu.addAction(action(self, "Compare the models on them", self._generate))
        menu.addAction(action(self, "Save as CSV…", self._save_generated))
        self.generate_button.setMenu(menu)
        self._buttons = holder(row(self.open_button, self.generate_button, None))
        self.form = SettingsForm(study)
        self.fold = FoldView("Settings", self.form)
        self.blocks = BlockView()
        busy = BusyBar(self._describing, dims=self.blocks), BusyBar(self._acting)
        top = column(self.title, self._buttons, *busy)
        top.setContentsMargins(theme.GAP, theme.GAP, theme.GAP, 0)
        layout = column(top, scrolling(self.fold, self.blocks))
        layout.setSpacing(0)
        self.setLayout(layout)
        self._describing.produced.connect(self.blocks.show_blocks)
        self._describing.failed.connect(lambda text: self.blocks.show_message(text, problem=True))
        self._describing.interrupted.connect(self._forget)
        self._listing.produced.connect(self._show_settings)
        self._listing.failed.connect(lambda _: self._show_settings(()))
        self._acting.produced.connect(self._deliver)
        self._acting.failed.connect(lambda text: document.notify(text, problem=True))
        study.changed.connect(self._follow)
        study.selection_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        selected, comparison = self._study.selected, self._study.comparison
        self.title.show_text(selected.title if selected else "")
        self._buttons.setVisible(bool(selected and not selected.failure))
        self._buttons.setEnabled(bool(selected and selected.score))
        self.open_button.setVisible(bool(selected and selected.family and selected.family.opens))
        if selected is None or comparison is None:
            self._acting.cancel()
            self._list_settings(None)
            self._described = None
            self._describing.cancel()
            self.blocks.setEnabled(True)
            self.blocks.show_message(_EMPTY)
        else:
            self._list_settings(selected)
            self._describe(comparison, selected)

    def _describe(self, comparison: Comparison, selected: Row) -> None:
        described = (selected.score, selected.failure, selected.title)
        if described == self._described:
            return
        self._described = described
        if selected.waiting:
            self._describing.cancel()
        else:
            self._describing.start(row_blocks, comparison, selected)
        self.blocks.setEnabled(not selected.waiting)

    def _forget(self) -> None:
        self._described = None
        self.blocks.show_message("Stopped. Click the model in the table to show it.")

    def _list_settings(self, selected: Row | None) -> None:
        family, data = selected.family if selected else None, self._study.data
        listed = (family.identity, data) if family else None
        if family is None:
            self._listing.cancel()
            self._show_settings(())
        elif listed != self._listed:
            self._listing.start(family.settings, data)
        elif not self._listing.is_busy:
            self.form.show_settings(self._settings)
        self._listed = listed

    def _show_settings(self, settings: Sequence[Setting]) -> None:
        if _prominent(settings) != _prominent(self._settings):
            self.fold.handle.setChecked(bool(_prominent(settings)))
        self._settings = settings
        self.form.show_settings(settings)
        notable = (each for each in settings if each.group or each.control == "strength")
        names = dict.fromkeys((each.group or each.label).lower() for each in notable)
        self.fold.set_title(f"Settings: {', '.join(list(names)[:2])}" if names else "Settings")
        self.fold.setVisible(bool(settings))

    def _open(self) -> None:
        self._acting.start(opened, self._study.comparison, self._study.selected)

    def _next_seed(self) -> int:
        self._generations += 1
        return self._study.plan.holdout.seed + self._generations

    def _generate(self) -> None:
        self._acting.start(
            synthetic, self._study.comparison, self._study.selected, self._next_seed()
        )

    def _save_generated(self) -> None:
        comparison, selected = self._study.comparison, self._study.selected
        path = dialogs.ask_save_path(self, "Save synthetic data", "synthetic", {".csv": "CSV"})
        if path and comparison and selected:
            seed = self._next_seed()

            def write() -> str:
                table = data_table(synthetic(comparison, selected, seed))
                write_atomically(path, csv_chunks(table))
                return f"Wrote {path}, with seed {seed}."

            self._acting.start(write)

    def _deliver(self, result: Opening | Dataset | str) -> None:
        if isinstance(result, Opening):
            self._document.offer_model(result.model, result.notes)
        elif isinstance(result, Dataset):
            self.generated.emit(result)
        else:
            self._document.notify(result)
