"""Uses an installed Markov Lab. Run it with that environment's Python, outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from engine import isolation
from engine.examples import NAMES
from engine.files import RESOURCES


def markovlab(*arguments):
    command = [Path(sys.executable).with_name("markovlab"), *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def check_commands():
    weather = RESOURCES / "examples" / "weather.chain"
    assert abs(markovlab("solve", weather)["long_run"]["rain"] - 15 / 117) < 1e-15
    assert markovlab("simulate", weather, "--steps", "1000000")
    quakes = markovlab("fit", RESOURCES / "datasets" / "earthquakes.csv", "--model", "hmm:2")
    assert abs(quakes["models"][0]["log_likelihood"] + 341.8787) < 1e-3


def check_window():
    application = QApplication([])
    from gui import tasks
    from gui.shell.manual import Manual
    from gui.window import MainWindow

    window = MainWindow()
    window.show()
    for name in NAMES:
        window.files.open_example(name)
        while not tasks.all_idle():
            application.processEvents()
        assert window.solver.headline.blocks.blocks[0].role == "answer", name
    assert "stationary" in Manual(window).page.toPlainText()
    isolation.stop_workers()


if __name__ == "__main__":
    assert RESOURCES.is_relative_to(Path(sys.prefix).resolve())
    assert not os.access(RESOURCES, os.W_OK)
    check_commands()
    check_window()
    os._exit(0)
