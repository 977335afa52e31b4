"""The verdict on the open chain, above the one view that is being looked at."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QStackedWidget, QTabBar, QWidget

from engine.building import describe_problems
from engine.chain import Kind
from engine.errors import MarkovError
from engine.explanation.verdict import headline
from engine.model import Model
from engine.presentation.blocks import Block, Text
from gui import theme
from gui.document import Change, Document, Overlay
from gui.solver.registry import VIEWS, Entry
from gui.solver.view import WAITING, Answer, Job, SolverView, final_blocks
from gui.widgets.basics import Label, column, holder


def _rule_headline(model: Model) -> list[Block]:
    from engine.explanation.counts import rule_headline

    return rule_headline(model)


def _report(sections: list[tuple[str, list[Job]]]) -> list[Block]:
    blocks: list[Block] = []
    for title, jobs in sections:
        try:
            found = [block for job in jobs for block in final_blocks(job)]
        except MarkovError as error:
            found = [Text(str(error), "warning")]
        blocks += [Text(title, "heading"), *found] if title and found else found
    return blocks


class SolverPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._entries: list[Entry] = []
        self._views: dict[Entry, SolverView] = {}
        self._stale: set[SolverView] = set()
        self.headline = Answer()
        self.problem = Label(role="warning", wrap=True)
        self.tabs = QTabBar()
        self.tabs.setAccessibleName("Solver views")
        self.tabs.setExpanding(False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideNone)
        self.menu = QComboBox()
        self.menu.setAccessibleName("Solver views")
        self._waiting = Label(role="note", wrap=True)
        self._stack = QStackedWidget()
        self._stack.addWidget(holder(column(self._waiting, None, margin=theme.GAP)))
        top = column(self.headline, self.problem, self.menu)
        top.setContentsMargins(theme.GAP, theme.GAP, theme.GAP, theme.GAP // 2)
        layout = column(top, self.tabs, self._stack)
        layout.setSpacing(0)
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)
        self.tabs.currentChanged.connect(self._show_view)
        self.tabs.currentChanged.connect(self.menu.setCurrentIndex)
        self.menu.activated.connect(self.tabs.setCurrentIndex)
        theme.events.changed.connect(self._fit_tabs)
        document.changed.connect(self._follow)
        self._follow(~Change(0))

    @property
    def view(self) -> SolverView | None:
        """The view on screen. A draft has none."""
        shown = self._stack.currentWidget()
        return shown if isinstance(shown, SolverView) else None

    def report_job(self) -> Callable[[], list[Block]]:
        if not self._is_solvable:
            return partial(list, [Text(self.problem.text(), "warning")])
        sections = [(entry.title, self._view_of(entry).report_jobs()) for entry in self._entries]
        return partial(_report, [("", [self._headline_job()]), *sections])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_tabs()

    def _fit_tabs(self) -> None:
        """Tabs that would be cut off give way to a menu."""
        fits = self.tabs.sizeHint().width() <= self.width()
        self.tabs.setVisible(fits)
        self.menu.setHidden(fits)

    @property
    def _is_solvable(self) -> bool:
        return self._document.built.chain is not None or self._document.model.kind is Kind.RULE

    def _headline_job(self) -> Job:
        chain = self._document.built.chain
        return partial(headline, chain) if chain else partial(_rule_headline, self._document.model)

    def _follow(self, change: Change) -> None:
        model = self._document.model
        self._stale |= {view for view in self._views.values() if change & view.watches}
        if change & Change.REPLACED:
            self.headline.start(None)
            for view in self._views.values():
                view.forget()
        setup_matters = model.kind is Kind.RULE and change & Change.SETUP
        if change & (Change.MATHEMATICS | Change.NAMES) or setup_matters:
            self.headline.start(self._headline_job() if self._is_solvable else None)
            self.problem.show_text(describe_problems(model, self._document.built))
            self._waiting.setText(
                WAITING
                if model.states
                else "Double-click the diagram to add a state, or open an example."
            )
        self._list_tabs(model.kind)
        self._show_view()

    def _list_tabs(self, kind: Kind) -> None:
        entries = [entry for entry in VIEWS if kind in entry.kinds]
        if entries == self._entries:
            return
        self._entries, title = entries, self.tabs.tabText(self.tabs.currentIndex())
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for entry in entries:
            index = self.tabs.addTab(entry.title)
            if entry.title == title:
                self.tabs.setCurrentIndex(index)
        self.tabs.blockSignals(False)
        self.menu.clear()
        self.menu.addItems([entry.title for entry in entries])
        self.menu.setCurrentIndex(self.tabs.currentIndex())
        self._fit_tabs()

    def _view_of(self, entry: Entry) -> SolverView:
        if entry not in self._views:
            self._views[entry] = view = entry.make(self._document)
            view.overlay_changed.connect(self._mark_diagram)
            self._stack.addWidget(view)
            self._stale.add(view)
        return self._views[entry]

    def _show_view(self) -> None:
        before, entry = self.view, self._entries[self.tabs.currentIndex()]
        view = self._view_of(entry) if self._is_solvable else None
        if before is not None and before is not view:
            # A click that ends an edit can make a draft, and must not then act on this view.
            before.setEnabled(False)
            before.rest()
            self._stale.add(before)
        self._stack.setCurrentIndex(self._stack.indexOf(view) if view else 0)
        if view in self._stale and view is not None:
            self._stale.remove(view)
            view.setEnabled(True)
            view.refresh()
        self._mark_diagram()

    def _mark_diagram(self) -> None:
        self._document.show_overlay(self.view.overlay() if self.view else Overlay())
