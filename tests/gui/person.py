"""Works the whole window with real mouse and key events."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QMessageBox

from engine.presentation.blocks import Table
from gui.widgets.blocks import BlockView
from tests.gui.editor_driver import LEFT, NO_KEYS, Driver


def plain(text):
    return text.replace("&", "")


class Person:
    def __init__(self, window, settle):
        self.window, self.settle, self.document = window, settle, window.document
        self.editor = Driver(window.editor)
        self.questions = []
        settle()

    def click(self, widget, at=None):
        assert widget.isVisible()
        assert widget.isEnabled()
        QTest.mouseClick(widget, LEFT, NO_KEYS, at or widget.rect().center())
        self.settle()

    def press(self, text):
        buttons = self.window.findChildren(QAbstractButton)
        self.click(next(each for each in buttons if each.text() == text and each.isVisible()))

    def menu(self, *path, within=None):
        """Click through the menus, by the start of each entry's text."""
        place = within or self.window.menuBar()
        for text in path:
            entry = next(each for each in place.actions() if plain(each.text()).startswith(text))
            assert entry.isEnabled()
            QTest.mouseClick(place, LEFT, NO_KEYS, place.actionGeometry(entry).center())
            place = entry.menu()
            while place is not None and not place.isVisible():
                QTest.qWait(10)
        self.settle()

    def turn(self, bar, title):
        index = [bar.tabText(each) for each in range(bar.count())].index(title)
        self.click(bar, bar.tabRect(index).center())

    def pick(self, box, text):
        index = next(each for each in range(box.count()) if box.itemText(each).startswith(text))
        while box.currentIndex() != index:
            QTest.keyClick(box, Qt.Key.Key_Down if box.currentIndex() < index else Qt.Key.Key_Up)
        self.settle()

    def type(self, field, text):
        self.focus()
        field.setFocus()
        QTest.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def focus(self):
        self.window.activateWindow()
        assert QTest.qWaitForWindowActive(self.window)

    def keys(self, *shortcuts):
        self.focus()
        self.editor.press(*shortcuts)
        self.settle()

    def will_answer(self, choice):
        """Click this button of the next message box."""

        def answer():
            box = QApplication.activeModalWidget()
            if isinstance(box, QMessageBox):
                timer.stop()
                self.questions.append(box.text())
                QTest.mouseClick(box.button(getattr(QMessageBox.StandardButton, choice)), LEFT)

        timer = QTimer(self.window, interval=5)
        timer.timeout.connect(answer)
        timer.start()

    def reads(self, widget=None):
        labels = (widget or self.window).findChildren(QLabel)
        return "\n".join(each.text() for each in labels if each.isVisible())

    def column(self, title, name):
        """A column of the table on screen whose title starts like this."""
        views = (each for each in self.window.findChildren(BlockView) if each.isVisible())
        tables = (each for view in views for each in view.blocks if isinstance(each, Table))
        table = next(each for each in tables if each.title.startswith(title))
        return list(next(each.values for each in table.columns if each.name == name))
