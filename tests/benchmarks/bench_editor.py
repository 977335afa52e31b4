"""Editing in the window: from an edit to its answer, and frames among 1,000 states."""

import os
import tempfile
import time
from functools import partial

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine import isolation
from engine.layout import laid_out
from engine.model import REST, Model
from gui import launch, tasks, theme
from gui.document import Document
from gui.editor.pane import EditorPane
from gui.window import MainWindow
from tests.benchmarks.harness import Row, best_time
from tests.gui.editor_driver import LEFT, NO_KEYS, Driver


def random_model(size, edges_each):
    """Each state has one edge of probability p, and a self-loop for the rest."""
    chance, edges = np.random.default_rng(1), {}
    for state in range(size):
        others = (state + 1 + chance.choice(size - 1, edges_each - 1, replace=False)) % size
        shares = chance.integers(1, 5000 // edges_each, edges_each) / 10_000
        edges |= {(state, int(y)): str(share) for y, share in zip(others, shares, strict=False)}
        edges |= {(state, int(others[0])): "p/2", (state, state): REST}
    return Model.from_formulas(map(str, range(size)), edges)


def shown(widget):
    widget.resize(880, 400)
    widget.show()
    return widget


def settle(canvas):
    def is_done():
        shot = canvas.backdrop.shown
        current = shot and (shot.still, shot.camera) == (canvas.scene.still(), canvas.camera)
        return current and canvas.scene.is_refined and tasks.all_idle()

    while not is_done():
        QApplication.processEvents()
        time.sleep(0.001)


def frames(user, start, button):
    """The time for each pointer move of a drag to reach the screen."""
    QTest.mousePress(user.canvas, button, NO_KEYS, start)
    times = []
    for step in range(1, 61):
        began = time.perf_counter()
        user.move(start + QPoint(3 * step, step), button)
        QApplication.processEvents()
        times.append(time.perf_counter() - began)
    QTest.mouseRelease(user.canvas, button, NO_KEYS, start + QPoint(180, 60))
    return times


def frame_rows():
    model = random_model(1000, 3)
    seconds, model = best_time(lambda: laid_out(model), repeats=1)
    yield Row("Lay out 1,000 states and 3,000 edges", seconds)
    user = Driver(shown(EditorPane(Document(model))))
    for view in ("whole", "at 100%"):
        for work, button in (
            ("Drag a state", LEFT),
            ("Drag all states", LEFT),
            ("Pan", Qt.MouseButton.MiddleButton),
        ):
            user.document.load(model)
            if view != "whole":
                user.canvas.reveal(user.canvas.place_of(0), least_zoom=1)
            if work == "Drag all states":
                user.pane.commands.select_all()
            settle(user.canvas)
            times = frames(user, user.at(0), button)
            assert (user.model.layout != model.layout) == (work != "Pan")
            note = f"95th percentile; the worst was {max(times) * 1e3:.0f} ms"
            yield Row(
                f"{work}, 1,000 states, 3,000 edges, {view}",
                np.quantile(times, 0.95),
                budget=0.033,
                note=note,
            )
    user.pane.close()


def time_to_answer(window, change):
    """Clock and processor time from an edit until the solver's new answer is on screen."""
    answers = []
    task = window.solver.view.answer.task
    task.produced.connect(answers.append)
    began = np.array([time.perf_counter(), time.process_time()])
    change()
    while not answers:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()
    seconds = [time.perf_counter(), time.process_time()] - began
    task.produced.disconnect(answers.append)
    settle(window.editor.canvas)
    return seconds


def answer_rows():
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    for size, edges_each in ((3, 3), (20, 3), (50, 3), (50, 50)):
        window.document.load(laid_out(random_model(size, edges_each)))
        settle(window.editor.canvas)
        edge = next(each for each, text in window.document.model.edges.items() if text[0] == "0")
        slide = window.editor.sliders.by_name["p"].slider.setValue
        changes = {
            "Slider move": [partial(slide, stop) for stop in range(20, 27)],
            "Edit": [
                partial(window.editor.commands.set_formula, edge, f"0.00{k}") for k in range(1, 8)
            ],
        }
        for work, moves in changes.items():
            clock, processor = np.median([time_to_answer(window, move) for move in moves], axis=0)
            work = f"{work} to the new answer, {size} states, {size * edges_each:,} edges"
            note = f"median of 7 in the whole window; {processor * 1e3:.0f} ms of processor time"
            yield Row(work, clock, budget=0.05, note=note)
    window.document.load(Model())
    window.close()


def rows():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication.instance() or QApplication([])
    launch.share_the_interpreter()
    theme.apply("light")
    with tempfile.TemporaryDirectory() as home:
        os.environ["MARKOVLAB_HOME"] = home
        yield from answer_rows()
        yield from frame_rows()
    tasks.stop_all(seconds=10)
    isolation.stop_workers()
    application.processEvents()
