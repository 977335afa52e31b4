"""From starting the process to the first example drawn and solved."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.harness import Row

ROOT = Path(__file__).parents[2]
BARE = """
import os
import pyqtgraph
from PySide6.QtWidgets import QApplication
application = QApplication([])
window = pyqtgraph.PlotWidget()
window.resize(1366, 768)
window.show()
application.processEvents()
window.repaint()
print(flush=True)
os._exit(0)
"""
OURS = """
import os
from PySide6.QtCore import QTimer
from gui.window import MainWindow
import main

def check(window):
    if not (window.solver.headline.blocks.blocks and window.solver.view.answer.blocks.blocks):
        return QTimer.singleShot(1, lambda: check(window))
    window.repaint()
    print(flush=True)
    os._exit(0)

def show(window, original=MainWindow.show):
    original(window)
    QTimer.singleShot(0, lambda: check(window))

MainWindow.show = show
main.main()
"""


def seconds(script, folder, home):
    environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, "MARKOVLAB_HOME": home}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    began = time.perf_counter()
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.readline()
        return time.perf_counter() - began


def rows():
    with tempfile.TemporaryDirectory() as scratch:
        for part in ("engine", "gui", "resources"):
            shutil.copytree(
                ROOT / part, Path(scratch, part), ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "main.py", scratch)
        # Installing does this too. Numba's kernels are left uncompiled.
        compileall.compile_dir(scratch, quiet=1)
        pairs = [
            (seconds(BARE, scratch, scratch), seconds(OURS, scratch, scratch)) for _ in range(6)
        ]
    bare, ours = map(min, zip(*pairs, strict=True))
    peer = "a bare PySide6 + pyqtgraph window"
    yield Row("Launch to the first example drawn and solved", ours, peer, bare, 0.5)
    yield Row("The first launch after installing", pairs[0][1], peer, bare, 0.5)
