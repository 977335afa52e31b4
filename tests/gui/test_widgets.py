import threading

import numpy as np
import pytest
from PySide6.QtCore import QObject, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel

from engine.errors import MarkovError
from engine.presentation.blocks import Column, Table
from engine.presentation.figures import Axis, Figure, Line
from engine.progress import checkpoint
from gui.plots.view import FigureView
from gui.tasks import Task
from gui.widgets.busy import BusyBar
from gui.widgets.table import TableView

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def task(qapp):
    owner = QObject()
    made = Task(owner)
    made.heard = []
    made.produced.connect(made.heard.append)
    made.failed.connect(made.heard.append)
    yield made
    owner.deleteLater()


def test_only_the_newest_job_is_heard(task, settle):
    gate = threading.Event()
    for number in range(20):
        task.start(lambda number=number: gate.wait() and number)
    gate.set()
    settle()
    assert (task.heard, task.is_busy) == ([19], False)


def test_a_generator_reports_each_stage_and_then_its_error(task, settle):
    def stages():
        yield from (1, 2)
        raise MarkovError("no more")

    task.start(stages)
    settle()
    assert task.heard == [1, 2, "no more"]


def test_a_long_job_shows_progress_and_can_be_cancelled(task, qtbot, settle):
    def endless():
        while not threading.Event().wait(0.005):
            checkpoint(0.5, "Halfway")

    bar = BusyBar(task)
    qtbot.addWidget(bar)
    task.start(endless)
    qtbot.waitUntil(bar.isVisible)
    assert bar.findChild(QLabel).text() == "Halfway"
    qtbot.mouseClick(bar.cancel, LEFT)
    settle()
    assert (task.heard, bar.isVisible()) == ([], False)


def test_a_million_rows_sort_copy_and_save(shown, qtbot, settle, choose_file, tmp_path):
    view = shown(TableView())
    values = np.random.default_rng(0).permutation(1_000_000)
    view.show_table(Table("big", [Column("n", values)]))
    qtbot.mouseClick(view.horizontalHeader().viewport(), LEFT, pos=QPoint(20, 8))
    settle()
    assert view.model().index(999_999, 0).data() == "999999"
    qtbot.mouseClick(view.viewport(), LEFT, pos=QPoint(20, 5))
    qtbot.keyClick(view, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    qtbot.keyClick(view, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    settle()
    assert QApplication.clipboard().text() == "n\n0\n1\n"
    path = choose_file(tmp_path / "big.csv")
    view.actions()[1].trigger()
    settle()
    assert path.read_text().split() == ["n", *map(str, range(1_000_000))]


def test_a_plot_reads_out_zooms_at_the_pointer_and_resets(shown, qtbot):
    view = shown(FigureView(), 600, 400)
    figure = Figure(
        "t", Axis("x", (0, 10)), Axis("y", (0, 10)), [Line([0, 5, 10], [0, 5, 10], label="<i>")]
    )
    view.show_figure(figure)
    centre = QPoint(315, 197)
    qtbot.mouseMove(view.viewport(), centre)
    qtbot.waitUntil(lambda: view.findChild(QLabel).text() == "<i>\nx: 5\ny: 5")
    keys, phase = Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    places = QPointF(centre), QPointF(view.mapToGlobal(centre))
    wheel = QWheelEvent(
        *places, QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, keys, phase, False
    )
    QApplication.sendEvent(view.viewport(), wheel)
    view.show_figure(figure)
    for low, high in view.shown:
        assert 1 < low < 5 < high < 9
    qtbot.mouseDClick(view.viewport(), LEFT, pos=centre)
    assert view.shown == ((0, 10), (0, 10))
