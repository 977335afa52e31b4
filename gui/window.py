"""The main window: a Chain tab with the editor, solver and simulation, and a Data tab."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QTabBar, QWidget

from engine.chain import Kind
from engine.examples import load_example
from gui import dialogs, preferences, theme
from gui.document import Change, Document
from gui.editor.pane import EditorPane
from gui.shell.appearance import Appearance
from gui.shell.files import Files
from gui.shell.menus import add_menus
from gui.shell.notice import Notice
from gui.shell.tab_order import move_focus
from gui.simulation.panel import SimulationPanel
from gui.solver.panel import SolverPanel
from gui.tasks import Task
from gui.widgets.basics import card, column, holder, set_role
from gui.widgets.busy import BusyBar

if TYPE_CHECKING:
    from gui.fitting.tab import DataTab

_CHAIN, _DATA = 0, 1
_FIRST_SIZE = QSize(1600, 940)


def _split(direction: Qt.Orientation, shares: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(direction, handleWidth=theme.GAP - 2, childrenCollapsible=False)
    for part in shares:
        splitter.addWidget(part)
    splitter.setSizes([100 * share for share in shares.values()])
    return splitter


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.appearance = Appearance(self)
        self.document = Document(load_example("weather"), self)
        self.notice = Notice()
        self.files = Files(self, self.document, self.notice)
        self.editor = EditorPane(self.document)
        self.simulation = SimulationPanel(self.document)
        self.solver = SolverPanel(self.document)
        self._reporting = Task(self)
        self._has_leave_to_close = False
        self._arrange()
        add_menus(self)
        self._restore_layout()
        self.setAcceptDrops(True)

        self.document.changed.connect(self._follow)
        self.document.status_changed.connect(self._show_title)
        self.document.notified.connect(self.notice.say)
        self.document.data_offered.connect(lambda data: self.show_data().show_dataset(data))
        self.files.data_chosen.connect(lambda path: self.show_data().open_path(path))
        self._reporting.produced.connect(lambda path: self.notice.say(f"Wrote {path}."))
        self._reporting.failed.connect(lambda message: self.notice.say(message, problem=True))
        self._show_title()
        self.editor.setFocus()

    def _arrange(self) -> None:
        left = _split(Qt.Orientation.Vertical, {card(self.editor): 56, card(self.simulation): 44})
        both = _split(Qt.Orientation.Horizontal, {left: 64, card(self.solver): 36})
        self._splitters = {"rows": left, "columns": both}
        self._stack = QStackedWidget()
        self._stack.addWidget(both)
        self.pages = QTabBar()
        self.pages.setAccessibleName("Chain or Data")
        set_role(self.pages, "pages")
        self.pages.addTab("Chain")
        self.pages.addTab("Data")
        self.pages.currentChanged.connect(self._turn_page)
        # A native menu bar has no corner for the tabs.
        self.menuBar().setNativeMenuBar(False)
        self.menuBar().setCornerWidget(self.pages)
        busy = BusyBar(self.files.task), BusyBar(self._reporting)
        layout = column(self.notice, *busy, self._stack)
        layout.setContentsMargins(theme.GAP, 4, theme.GAP, theme.GAP)
        layout.setStretchFactor(self._stack, 1)
        self.setCentralWidget(holder(layout))

    @cached_property
    def data(self) -> "DataTab":
        """Built on first use, because its libraries are slow to import."""
        from gui.fitting.tab import DataTab

        tab = DataTab(self.document)
        self._stack.addWidget(tab)
        return tab

    @property
    def shows_chain(self) -> bool:
        return self.pages.currentIndex() == _CHAIN

    def show_chain(self) -> None:
        self.pages.setCurrentIndex(_CHAIN)

    def show_data(self) -> "DataTab":
        self.pages.setCurrentIndex(_DATA)
        return self.data

    def open_dataset(self, name: str) -> None:
        self.show_data().open_example(name)

    def show_gallery(self) -> None:
        from gui.editor.gallery import Gallery

        gallery = Gallery(self)
        gallery.chosen.connect(self.files.new)
        gallery.open()

    def show_manual(self) -> None:
        from gui.shell.manual import Manual

        manual = self.findChild(Manual) or Manual(self)
        manual.show()
        manual.raise_()

    def export_diagram(self) -> None:
        from gui.plots.export_dialog import ExportDialog

        if (picture := self.editor.picture()) is None:
            self.notice.say("This chain has no diagram. Each plot exports from its own ⋯ button.")
        else:
            ExportDialog(self, picture).open()

    def export_report(self) -> None:
        from engine.presentation.report import model_blocks
        from gui.shell.report import FORMATS, write_report

        name, model = self.files.name, self.document.model
        if (path := dialogs.ask_save_path(self, "Export report", name, FORMATS)) is None:
            return
        heading = "The count model" if model.kind is Kind.RULE else "The chain"
        jobs: dict[str, Any] = {
            heading: partial(model_blocks, model),
            "Results": self.solver.report_job(),
            "Simulation": self.simulation.report_job(),
        }
        if self._stack.count() > _DATA:
            jobs["Data and models"] = self.data.report_job()
        self._reporting.start(write_report, path, name, jobs, self.editor.picture())

    def _turn_page(self, index: int) -> None:
        self.notice.hide()
        self._stack.setCurrentWidget(self.data if index == _DATA else self._splitters["columns"])

    def _follow(self, change: Change) -> None:
        if change & Change.REPLACED:
            self.show_chain()

    def _show_title(self) -> None:
        # Qt reads [*] as the place of the unsaved mark, and a doubled one as text.
        self.setWindowTitle(f"{self.files.name.replace('[*]', '[*][*]')}[*] – Markov Lab")
        self.setWindowModified(self.document.is_modified)

    def _restore_layout(self) -> None:
        settings = preferences.settings()
        room = self.screen().availableSize()
        self.resize(room.boundedTo(_FIRST_SIZE))
        if isinstance(geometry := settings.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        elif (
            room.height() <= _FIRST_SIZE.height() and room.width() >= self.minimumSizeHint().width()
        ):
            self.setWindowState(Qt.WindowState.WindowMaximized)
        for name, splitter in self._splitters.items():
            if isinstance(state := settings.value(name), QByteArray):
                splitter.restoreState(state)

    def _close_with_leave(self) -> None:
        self._has_leave_to_close = True
        # During a close event this does nothing. After a background save, it starts a new one.
        self.close()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._has_leave_to_close:
            self.files.when_safe(self._close_with_leave)
        event.setAccepted(self._has_leave_to_close)
        if self._has_leave_to_close:
            self.files.close()
            settings = preferences.settings()
            settings.setValue("geometry", self.saveGeometry())
            for name, splitter in self._splitters.items():
                settings.setValue(name, splitter.saveState())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        dropped = (url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile())
        self.files.open(Path(next(dropped)))
        event.acceptProposedAction()
