"""The real program, in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Runs `act(window)` once the program has started, as if a person did.
SCRIPT = """
import sys
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from gui.window import MainWindow
from tests.gui.editor_driver import Driver
import main

def act(window):
{body}

def show(window, original=MainWindow.show):
    original(window)
    QTimer.singleShot(50, lambda: act(window))

MainWindow.show = show
sys.argv[1:] = []
main.main()
"""


def script(*lines):
    return [sys.executable, "-c", SCRIPT.format(body="\n".join(f"    {line}" for line in lines))]


def run(command, **environment):
    kept = {name: value for name, value in (os.environ | environment).items() if value is not None}
    return subprocess.run(command, cwd=ROOT, env=kept, capture_output=True, text=True, timeout=300)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")
@pytest.mark.parametrize(("display", "cause"), [(None, "no display"), ("", "no display")])
def test_no_display_gets_a_message_and_no_abort(display, cause):
    done = run(
        [sys.executable, "main.py"], DISPLAY=display, QT_QPA_PLATFORM=None, WAYLAND_DISPLAY=None
    )
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs an X server")
def test_closing_during_a_simulation_exits_cleanly_under_x():
    command = script(
        "panel = window.simulation",
        "QTest.keyClick(panel.speed, Qt.Key.Key_End)",
        "QTest.mouseClick(panel.run, Qt.MouseButton.LeftButton)",
        "timer = QTimer(window, interval=20)",
        "running = lambda: panel.driver.frame and panel.driver.frame.time > 1e5",
        "timer.timeout.connect(lambda: running() and (timer.stop(), print('ran'), window.close()))",
        "timer.start()",
    )
    done = run(["xvfb-run", "-a", *command], QT_QPA_PLATFORM=None)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="uses SIGKILL")
def test_work_comes_back_after_two_copies_are_killed(launch, qtbot):
    home = Path(os.environ["MARKOVLAB_HOME"])
    copies = []
    try:
        for count, name in enumerate(("first", "second"), 1):
            command = script(
                "user = Driver(window.editor)",
                "user.double_click(QPoint(40, 40))",
                f"QTest.keyClicks(user.canvas.field, '{name}\\r')",
            )
            copies.append(subprocess.Popen(command, cwd=ROOT))
            qtbot.waitUntil(
                lambda n=count: len(list(home.glob("*/*/work.chain"))) == n, timeout=60_000
            )
    finally:
        for copy in copies:
            copy.send_signal(signal.SIGKILL)
            copy.wait()
    one, other = launch(), launch()
    assert one.document.model.names == ("rain", "drizzle", "grey", "second")
    assert other.document.model.names == ("rain", "drizzle", "grey", "first")
    assert one.window.isWindowModified()
    assert "unsaved work" in one.reads()


def test_the_first_answer_needs_no_heavy_library():
    command = script(
        "if not window.solver.headline.blocks.text():",
        "    return QTimer.singleShot(5, lambda: act(window))",
        "print(*{'scipy', 'numba', 'sympy', 'polars'} & set(sys.modules), 'answered')",
        "window.close()",
    )
    command[2] = f"import gui.launch\ngui.launch._WARM_UP_DELAY_MS = 10**6\n{command[2]}"
    assert run(command).stdout == "answered\n"
