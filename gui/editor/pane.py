"""The editor as the window sees it: the diagram, matrix, listing or rule, over the sliders."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QStackedWidget, QTabBar, QWidget

from engine.chain import Kind
from gui import theme
from gui.document import Change, Document
from gui.editor.actions import Actions
from gui.editor.canvas import Canvas
from gui.editor.commands import Commands
from gui.editor.finder import Finder
from gui.editor.hints import HintLine
from gui.editor.listing import Listing
from gui.editor.matrix import MatrixView
from gui.editor.problems import ProblemBar
from gui.editor.sliders import Sliders
from gui.plots.export import Picture
from gui.widgets.basics import action, column, holder, icon_button, plain_tip, row
from gui.widgets.busy import BusyBar

if TYPE_CHECKING:
    from gui.counts.rule_editor import RuleEditor

_DIAGRAM, _MATRIX, _LISTING = range(3)
_KINDS = (Kind.STEPS, Kind.RATES)
_KIND_TIP = (
    "Steps: time moves in steps, and edges are probabilities.\n"
    "Rates: time is continuous, and edges are rates per unit of time."
)


class EditorPane(QWidget):
    """`edit_actions` and `view_actions` are for the window's menus."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.commands = Commands(document, self)
        self.canvas, self.matrix = Canvas(self.commands), MatrixView(self.commands)
        self.listing = Listing(document)
        self.rule_editor: RuleEditor | None = None
        self.sliders, self.problems = Sliders(document), ProblemBar(self.commands)
        self.items = Actions(self, self.canvas, self.matrix)
        self._pages = QStackedWidget()
        self._pages.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        for page in (self.canvas, self.matrix, self.listing):
            self._pages.addWidget(page)
        self._bar = self._tool_bar()
        busy = BusyBar(self.commands.task)
        layout = column(self._bar, self._pages, busy, self.problems, self.sliders)
        layout.setSpacing(2)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._list_actions()
        document.changed.connect(self._follow)
        self.commands.task.busy_changed.connect(self._show_kind)
        self._follow(~Change(0))

    def picture(self) -> Picture | None:
        """The diagram for export, or a count model's plot, if there is one."""
        if self.rule_editor is not None and self._document.model.kind is Kind.RULE:
            return self.rule_editor.picture()
        return self.canvas.scene.picture() if self._document.model.states else None

    def showEvent(self, event: QShowEvent) -> None:
        self._show_page()

    def hideEvent(self, event: QHideEvent) -> None:
        """The menus must not edit a chain that is out of sight."""
        self._show_page()

    def _tool_bar(self) -> QWidget:
        self.tabs = QTabBar(expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("View of the chain")
        for title in ("Diagram", "Matrix", "Transitions"):
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._show_page)
        self.tabs.tabBarClicked.connect(self._turn_to)
        self.hint = HintLine(self.canvas)
        self.kind = QComboBox()
        self.kind.addItems(["Steps", "Rates"])
        self.kind.setAccessibleName("Steps or rates")
        self.kind.setToolTip(plain_tip(_KIND_TIP))
        self.kind.activated.connect(lambda index: self.commands.switch_kind(_KINDS[index]))
        self.finder = Finder(self._document)
        self.finder.found.connect(self._go_to)
        self.finder.done.connect(self._leave_finder)
        add = icon_button("add-state", "Add a state (N)", self.items.add_state.trigger)
        arrange = icon_button("arrange", "Arrange")
        arrange.setMenu(self.items.arrange)
        fit = icon_button("fit", "Fit to view (Ctrl+0)", self.canvas.fit)
        export = icon_button("export", "Export the diagram…", self.items.export.trigger)
        self._add_button, self._diagram_buttons = add, (arrange, fit, export)
        layout = row(self.tabs, self.hint, add, arrange, fit, export, self.finder, self.kind)
        layout.setContentsMargins(2, 2, theme.GAP // 2, 0)
        layout.setSpacing(4)
        layout.setStretch(1, 1)
        return holder(layout)

    def _list_actions(self) -> None:
        items, line = self.items, self.items.separator
        self._find = action(
            self, "&Find a state", self.finder.setFocus, QKeySequence.StandardKey.Find
        )
        self._switch = action(self, "Diagram or &matrix", self._switch_page, "Ctrl+M")
        for each in (self._find, self._switch):
            each.setShortcutContext(Qt.ShortcutContext.WindowShortcut)
            self.addAction(each)
        self.edit_actions = [
            *(items.cut, items.copy, items.paste, items.duplicate, items.delete, items.select_all),
            *(line(), items.add_state, items.add_edge, items.add_loop, items.edit, items.absorbing),
            *(line(), items.start, items.target, items.avoid),
            *(line(), self._find, items.next_edge, items.previous_edge),
        ]
        self.view_actions = [
            *(self._switch, line(), items.zoom_in, items.zoom_out, items.fit),
            *(items.arrange.menuAction(), items.straighten),
        ]

    def _follow(self, change: Change) -> None:
        if change & Change.STRUCTURE:
            model = self._document.model
            listed = model.arrays is not None
            stays = self.tabs.currentIndex() == _MATRIX and not change & Change.REPLACED
            for index in (_DIAGRAM, _MATRIX, _LISTING):
                self.tabs.setTabVisible(index, listed == (index == _LISTING))
            self.tabs.setCurrentIndex(_LISTING if listed else _MATRIX if stays else _DIAGRAM)
            self._bar.setHidden(model.kind is Kind.RULE)
            self._show_kind()
            self._show_page()
        if change & Change.REPLACED:
            self.finder.clear()
        self.items.refresh()

    def _show_kind(self) -> None:
        if not self.commands.task.is_busy:
            self.kind.setCurrentIndex(int(self._document.model.kind is Kind.RATES))

    def _show_page(self) -> None:
        is_rule, views = (
            self._document.model.kind is Kind.RULE,
            (self.canvas, self.matrix, self.listing),
        )
        page = self._rule_page() if is_rule else views[self.tabs.currentIndex()]
        self._pages.setCurrentWidget(page)
        self.setFocusProxy(page)
        for each in self._diagram_buttons:
            each.setHidden(page is not self.canvas)
        self._add_button.setHidden(page is self.listing)
        self._find.setEnabled(self.isVisible() and not is_rule)
        self._switch.setEnabled(self.isVisible() and page in (self.canvas, self.matrix))
        self.hint.show_page(
            "diagram" if page is self.canvas else "matrix" if page is self.matrix else ""
        )
        self.items.refresh()

    def _rule_page(self) -> QWidget:
        # Built on first use, since most launches never need it or its plot.
        if self.rule_editor is None:
            from gui.counts.rule_editor import RuleEditor

            self.rule_editor = RuleEditor(self._document)
            self._pages.addWidget(self.rule_editor)
        return self.rule_editor

    def _turn_to(self, index: int) -> None:
        self.tabs.setCurrentIndex(index)
        self.setFocus()

    def _switch_page(self) -> None:
        self._turn_to(_MATRIX if self.tabs.currentIndex() == _DIAGRAM else _DIAGRAM)

    def _go_to(self, state: int) -> None:
        self.commands.select([state])
        self.canvas.reveal(self.canvas.place_of(state), least_zoom=0.5)

    def _leave_finder(self) -> None:
        self.listing.show_state(self.finder.text().strip())
        self.setFocus()
