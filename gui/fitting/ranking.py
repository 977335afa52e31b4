"""The middle column: the verdict, the table of models, and the pages that look deeper."""

from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QTableView, QTabWidget, QWidget

from engine.data.dataset import Question
from engine.fitting.summary import Scale, legend, ranking_table, remark_blocks
from gui import theme
from gui.fitting.adding import AddButton, ArgumentLine
from gui.fitting.classify import ClassifyPage
from gui.fitting.fields import choice_box
from gui.fitting.pages import (
    ComplexityPage,
    HoldoutPage,
    PosteriorPage,
    SideBySidePage,
    SignificancePage,
)
from gui.fitting.study import Study
from gui.widgets.basics import Label, action, button, column, holder, icon_button, row, scrolling
from gui.widgets.blocks import BlockView
from gui.widgets.busy import BusyBar
from gui.widgets.table import TableView

_EMPTY = (
    "Open a file, paste some data or pick an example. Models of it are then compared here, by how "
    "well each predicts data that it has not seen."
)
_MOST_ROWS = 9
_NARROWEST_CHOICE = 100


class RankingPane(QWidget):
    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._selecting = False
        self.verdict = Label(role="answer", wrap=True)
        self.reasons = Label(wrap=True)
        self.resume = button("Carry on", study.run)
        self._resuming = holder(row(self.resume, None))
        self.argument_line = ArgumentLine(study)
        self.add_button = AddButton(study, self.argument_line)
        self.remove_button = button("Remove", self._remove, tip="Remove the selected model.")
        self.scale = choice_box("Show the holdout score as", list(Scale), lambda _: self._follow())
        self.scale.setMinimumContentsLength(17)
        self.scale.setMinimumWidth(_NARROWEST_CHOICE)
        self.table = self._make_table()
        more = icon_button("more", "Copy or save this table")
        menu = QMenu(more)
        menu.addActions(self.table.actions())
        more.setMenu(menu)
        self._legend = Label(role="note", wrap=True)
        self.pages = self._make_pages()
        tools = row(self.add_button, self.remove_button, None, Label("Holdout as", "note"))
        tools.addWidget(self.scale)
        tools.addWidget(more)
        self._body = holder(column(tools, self.argument_line, self.table, self._legend, self.pages))
        busy = BusyBar(study.task, "Comparing models…", dims=self.table)
        layout = column(self.verdict, self.reasons, self._resuming, busy, margin=theme.GAP)
        layout.addWidget(self._body, 1)
        layout.addStretch(0)
        self.setLayout(layout)
        study.changed.connect(self._follow)
        self._follow()

    def _make_table(self) -> TableView:
        table = TableView(_MOST_ROWS)
        table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        table.selectionModel().currentRowChanged.connect(self._pick)
        table.clicked.connect(self._pick)
        table.horizontalHeader().sortIndicatorChanged.connect(self._mark_selected)
        remove = action(table, "Remove the model", self._remove, QKeySequence.StandardKey.Delete)
        remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        table.addAction(remove)
        return table

    def _make_pages(self) -> QTabWidget:
        study = self._study
        self.complexity, self.side_by_side = ComplexityPage(study), SideBySidePage(study)
        self.posterior, self.classify = PosteriorPage(study), ClassifyPage(study)
        self.significance, self.holdout = SignificancePage(study), HoldoutPage(study)
        self.notes = BlockView()
        self._notes_page = scrolling(self.notes)
        pages = QTabWidget()
        pages.setAccessibleName("Views of the comparison")
        pages.addTab(self.complexity, "Complexity")
        pages.addTab(self.side_by_side, "Side by side")
        pages.addTab(self.posterior, "Posterior")
        pages.addTab(self.classify, "Classify")
        pages.addTab(self.significance, "Tests")
        pages.addTab(self.holdout, "Holdout")
        pages.addTab(self._notes_page, "Notes")
        return pages

    @property
    def chosen_scale(self) -> Scale:
        return Scale(self.scale.currentText())

    def start_with(self, new_value: float | None) -> None:
        """For new data: the first page, or if there is a value to classify, that page."""
        self.classify.show_value(new_value)
        first = self.complexity if new_value is None else self.classify
        self.pages.setTabVisible(self.pages.indexOf(first), True)
        self.pages.setCurrentWidget(first)

    def _follow(self) -> None:
        study, comparison = self._study, self._study.comparison
        self._body.setVisible(comparison is not None)
        self._resuming.setVisible(study.stopped)
        if study.problem:
            self.verdict.show_text(study.problem, "warning")
        elif study.data is None:
            self.verdict.show_text("Reading the data…" if study.loading else _EMPTY, "note")
        else:
            waiting = "Stopped before the end." if study.stopped else "Comparing the models…"
            self.verdict.show_text(study.verdict.headline if study.verdict else waiting, "answer")
        self.reasons.show_text(study.verdict.reasons if study.verdict else "")
        if comparison is None:
            return
        self._selecting = True
        self.table.show_table(ranking_table(comparison, self.chosen_scale))
        self._mark_selected()
        self._legend.setText(legend(comparison))
        remarks = remark_blocks(comparison)
        self.notes.show_blocks(remarks)
        question = comparison.data.question
        for page, visible in (
            (self.side_by_side, question is Question.CURVE),
            (self.classify, question is Question.DISTRIBUTION),
            (self._notes_page, bool(remarks)),
        ):
            if not visible and self.pages.currentWidget() is page:
                self.pages.setCurrentIndex(0)
            self.pages.setTabVisible(self.pages.indexOf(page), visible)

    def _mark_selected(self) -> None:
        comparison, selected = self._study.comparison, self._study.selected
        self._selecting = True
        self.table.selectionModel().clear()
        self.remove_button.setEnabled(bool(comparison and selected and len(comparison.rows) > 1))
        if comparison and selected:
            order = [self.table.source_row(shown) for shown in range(len(comparison.rows))]
            index = self.table.model().index(order.index(comparison.ranking.index(selected)), 0)
            flags = QItemSelectionModel.SelectionFlag
            self.table.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)
        self._selecting = False

    def _pick(self, index: QModelIndex) -> None:
        comparison = self._study.comparison
        if comparison and index.isValid() and not self._selecting:
            self._study.pick(comparison.ranking[self.table.source_row(index.row())])
            self.remove_button.setEnabled(len(comparison.rows) > 1)

    def _remove(self) -> None:
        if selected := self._study.selected:
            self._study.remove(selected)
