"""Redraws the manual's pictures: `./run screenshots`."""

import gc
import os
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from engine import isolation
from gui import tasks
from gui.widgets.fold import FoldView
from gui.window import MainWindow
from tests.gui.person import Person

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def wait_until(is_done):
    while True:
        time.sleep(0.02)
        QApplication.processEvents()
        if is_done():
            return


def settle():
    for _ in range(5):
        wait_until(tasks.all_idle)


def run_to(window, step, faster=0):
    panel = window.simulation
    panel.speed.setValue(panel.speed.value() + faster)
    panel.run.click()
    wait_until(lambda: panel.driver.frame.time >= step)
    panel.run.click()


def scenes(window, person):
    def example(name, view):
        window.files.open_example(name)
        window.notice.hide()
        person.turn(window.solver.tabs, view)

    next(
        each for each in window.solver.findChildren(FoldView) if each.handle.text() == "Working"
    ).handle.click()
    run_to(window, 400, faster=3)
    yield "chain"
    example("ring", "Balance")
    run_to(window, 30)
    yield "balance"
    example("hiv_therapy", "Rewards")
    run_to(window, 30)
    yield "rewards"
    window.open_dataset("alofi")
    yield "data"
    window.open_dataset("sea")
    yield "trend"
    window.appearance.set_mode("dark")
    example("epidemic", "Sweep")
    run_to(window, 250)
    yield "epidemic"


def main():
    gc.disable()
    application = QApplication([])
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    IMAGES.mkdir(exist_ok=True)
    for name in scenes(window, Person(window, settle)):
        settle()
        if focused := application.focusWidget():
            focused.clearFocus()
        image = window.grab().toImage()
        image.save(str(IMAGES / f"{name}.png"), quality=0)
    isolation.stop_workers()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(MARKOVLAB_HOME=home, QT_QPA_PLATFORM="offscreen")
        main()
    os._exit(0)
