"""Thousands of random actions: no crash, no stale answer, no thread left behind."""

import os
import random
import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSlider,
    QTabBar,
)

from engine.data.catalogue import EXAMPLES
from engine.examples import NAMES
from engine.explanation.verdict import headline
from engine.presentation.blocks import Text
from gui import dialogs, tasks
from gui.plots.view import FigureView
from tests.gui.editor_driver import LEFT, NO_KEYS

TEXTS = [
    "0",
    "1",
    "2",
    "7",
    "0.5",
    "1/3",
    "rest",
    "p",
    "1-p",
    "-1",
    "1e-30",
    "1/0",
    "(",
    "",
    "<b>",
    "rain",
    "X+Poisson(1)",
]
KEYS = [
    "Ctrl+Z",
    "Ctrl+Z",
    "Ctrl+Y",
    "Del",
    "Ctrl+A",
    "Ctrl+C",
    "Ctrl+V",
    "Escape",
    "Return",
    "Tab",
    "Left",
    "Down",
    "N",
    "E",
    "T",
    "S",
]
SEEDS = [int(each) for each in os.environ.get("MARKOVLAB_STRESS_SEEDS", "0 1").split()]


class Monkey:
    def __init__(self, person, seed):
        self.person, self.window, self.rng = person, person.window, random.Random(seed)

    def any(self, kind):
        found = [
            each for each in self.window.findChildren(kind) if each.isVisible() and each.isEnabled()
        ]
        return self.rng.choice(found) if found else None

    def spot(self, widget):
        return QPoint(
            self.rng.randrange(max(widget.width(), 1)), self.rng.randrange(max(widget.height(), 1))
        )

    def draw(self):
        editor, rng = self.person.editor, self.rng
        if not editor.canvas.isVisible():
            return
        states = list(editor.model.ids)
        end = (
            editor.at(rng.choice(states))
            if states and rng.random() < 0.6
            else self.spot(editor.canvas)
        )
        if states and rng.random() < 0.7:
            editor.drag(rng.choice([editor.rim, editor.at])(rng.choice(states)), end)
        else:
            editor.double_click(end)
        if editor.canvas.field.isVisible():
            QTest.keyClicks(editor.canvas.field, rng.choice(TEXTS) + "\r")

    def key(self):
        if QApplication.focusWidget():
            self.person.editor.press(self.rng.choice(KEYS))

    def click(self):
        if widget := self.any(
            self.rng.choice([QAbstractButton] * 3 + [QTabBar] * 2 + [FigureView, QAbstractItemView])
        ):
            if isinstance(widget, QAbstractButton) and getattr(widget, "menu", lambda: None)():
                self.choose_from(widget.menu())
            else:
                target = widget.viewport() if hasattr(widget, "viewport") else widget
                QTest.mouseClick(target, LEFT, NO_KEYS, self.spot(target))

    def choose_from(self, menu):
        menu.aboutToShow.emit()
        entries = [
            each for each in menu.actions() if each.isEnabled() and each.text() not in ("", "&Quit")
        ]
        if entries:
            entry = self.rng.choice(entries)
            self.choose_from(entry.menu()) if entry.menu() else entry.trigger()

    def menu(self):
        self.choose_from(self.rng.choice(self.window.menuBar().actions()[:4]).menu())

    def nudge(self):
        if widget := self.any(self.rng.choice([QSlider, QComboBox])):
            keys = [
                Qt.Key.Key_Up,
                Qt.Key.Key_Down,
                Qt.Key.Key_Down,
                Qt.Key.Key_Home,
                Qt.Key.Key_End,
            ]
            QTest.keyClick(widget, self.rng.choice(keys))

    def type(self):
        field = self.any(self.rng.choice([QLineEdit] * 4 + [QPlainTextEdit]))
        if field:
            field.setFocus()
            field.selectAll()
            QTest.keyClicks(field, self.rng.choice(TEXTS) + "\r")

    def load(self):
        if self.rng.random() < 0.6:
            self.window.files.open_example(self.rng.choice(NAMES))
        else:
            self.window.open_dataset(self.rng.choice(EXAMPLES).name)

    def cancel(self):
        for task in self.window.findChildren(tasks.Task):
            if task.is_busy and self.rng.random() < 0.5:
                task.interrupt()

    def act(self):
        weights = {
            "draw": 5,
            "key": 4,
            "click": 9,
            "menu": 1,
            "nudge": 4,
            "type": 3,
            "load": 0.7,
            "cancel": 0.3,
        }
        getattr(self, self.rng.choices(list(weights), list(weights.values()))[0])()
        QApplication.processEvents()
        for popup in (*self.window.findChildren(QDialog), *self.window.findChildren(QMenu)):
            if popup.isVisible():
                popup.close()
        if not self.window.isActiveWindow():
            self.person.focus()

    def check_the_answer_is_fresh(self):
        self.window.simulation.driver.pause()
        self.person.settle()
        chain, shown = self.window.document.built.chain, self.window.solver.headline.blocks.text()
        if chain is not None and shown != "Cancelled.":
            assert shown == "\n".join(
                each.text for each in headline(chain) if isinstance(each, Text)
            )
        study = self.window.data.study
        if study.comparison is not None:
            assert study.comparison.sample.data is self.window.data.source.dataset


@pytest.mark.parametrize("seed", SEEDS)
def test_random_use(person, seed, monkeypatch, tmp_path):
    monkey = Monkey(person, seed)
    answers = [dialogs.Button.Discard] * 4 + [dialogs.Button.Save, dialogs.Button.Cancel]
    monkeypatch.setattr(dialogs, "ask", lambda *_: monkey.rng.choice(answers))
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out"), ""))
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "out.chain"), "")
    )
    for count in range(1, 1501):
        monkey.act()
        if count % 5 == 0:
            threading.Event().wait(0.01)
        if count % 100 == 0:
            monkey.check_the_answer_is_fresh()
    monkey.load()
    person.document.load(person.document.model)
    assert person.window.close()
    assert tasks.stop_all(seconds=120)
    assert not [
        each for each in threading.enumerate() if each.name.startswith(("task", "ThreadPool"))
    ]
