"""The "Add model" menu, and the line where a model's argument is typed."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QMenu, QPushButton, QWidget

from engine import formats
from engine.data.setup import Choice
from engine.errors import MarkovError
from engine.fitting import registry
from engine.fitting.plan import suits
from engine.fitting.protocol import Offer
from gui import dialogs
from gui.fitting.study import Study
from gui.tasks import Task
from gui.widgets.basics import Label, action, button, column, menu_text, row

# A longer menu is folded into one submenu for each group.
_LONGEST_FLAT_MENU = 14


class ArgumentLine(QWidget):
    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._offer = Offer("", "")
        self._prompt = Label(role="note", wrap=True)
        self.line = QLineEdit()
        self.line.returnPressed.connect(self._submit)
        self.problem = Label(role="error", wrap=True)
        entry = row(
            self.line, button("Add", self._submit, primary=True), button("Cancel", self.hide)
        )
        self.setLayout(column(self._prompt, entry, self.problem))
        self.hide()

    def ask(self, offer: Offer) -> None:
        self._offer = offer
        self._prompt.setText(offer.prompt)
        self.problem.show_text("")
        self.line.setAccessibleName(offer.prompt)
        self.line.setText(offer.name.partition(":")[2])
        self.line.selectAll()
        self.show()
        self.line.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.hide()
        else:
            super().keyPressEvent(event)

    def _submit(self) -> None:
        name = f"{self._offer.name.partition(':')[0]}:{self.line.text().strip()}"
        try:
            registry.create(name, self._offer.options, self._study.editor)
        except MarkovError as error:
            self.problem.show_text(str(error))
        else:
            self.hide()
            self._study.add(Choice(name, self._offer.options))


class AddButton(QPushButton):
    def __init__(self, study: Study, argument_line: ArgumentLine) -> None:
        super().__init__("Add model")
        self._study, self._argument_line = study, argument_line
        self._offered_for: tuple[object, object] = (None, None)
        self._offers: Sequence[Offer] = ()
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._fill)
        self.setMenu(self._menu)
        self._task = Task(self)
        self._task.produced.connect(self._receive)
        study.changed.connect(self._follow)

    def _follow(self) -> None:
        data, editor = self._study.data, self._study.editor
        if data is not self._offered_for[0]:
            self._argument_line.hide()
            self._task.cancel()
            self._receive(())
        elif editor is self._offered_for[1]:
            return
        self._offered_for = (data, editor)
        if data is not None:
            self._task.start(registry.offers, data, editor)

    def _receive(self, offers: Sequence[Offer]) -> None:
        self._offers = offers
        self.setEnabled(bool(offers))

    def _fill(self) -> None:
        menu, data = self._menu, self._study.data
        for old in menu.findChildren(QMenu):
            old.deleteLater()
        menu.clear()
        present = [(each.name, each.options) for each in self._study.candidates]
        groups = list(dict.fromkeys(offer.group for offer in self._offers))
        folded = len(self._offers) > _LONGEST_FLAT_MENU and len(groups) > 1
        for group in groups:
            menu.addSeparator().setVisible(not folded)
            place = menu.addMenu(menu_text(group)) if folded and group else menu
            for offer in (each for each in self._offers if each.group == group):
                entry = action(place, menu_text(offer.title), partial(self._choose, offer))
                entry.setCheckable(not offer.prompt and (offer.name, offer.options) in present)
                entry.setChecked(True)
                place.addAction(entry)
        if data is not None and suits("chain", data):
            menu.addAction(action(menu, "A chain from a file…", self._choose_file))
        menu.addSeparator()
        menu.addAction(action(menu, "Back to the default models", self._study.use_defaults))

    def _choose(self, offer: Offer) -> None:
        if offer.prompt:
            self._argument_line.ask(offer)
        else:
            self._study.add(Choice(offer.name, offer.options))

    def _choose_file(self) -> None:
        if path := dialogs.ask_open_path(self, "Add a chain", {"Chains": formats.OPEN_SUFFIXES}):
            self._study.add(Choice(f"chain:{path}"))
