"""Opens the window, or says why it cannot."""

import ctypes
import gc
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from engine import isolation, warmup

if TYPE_CHECKING:
    from PySide6.QtCore import QObject

_LIBRARIES = (
    "libglib2.0-0 libegl1 libgl1 libfontconfig1 libxkbcommon0 libdbus-1-3 fonts-dejavu-core "
    "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)
_WITHOUT_WINDOW = "The commands solve, simulate, fit and convert work without one."
_WARM_UP_DELAY_MS = 400


def _obstacle() -> str | None:
    """Qt would abort on these, and blame libxcb-cursor0 whatever the cause."""
    platform = os.environ.get("QT_QPA_PLATFORM") or "xcb"
    needs_x = sys.platform == "linux" and platform == "xcb" and "WAYLAND_DISPLAY" not in os.environ
    display = os.environ.get("DISPLAY")
    if needs_x and not display:
        return (
            "there is no display. Start it from a desktop, or connect with “ssh -X”. "
            + _WITHOUT_WINDOW
        )
    try:
        import PySide6.QtWidgets

        if needs_x:
            plugins = Path(PySide6.__file__).parent / "Qt" / "plugins" / "platforms"
            for plugin in plugins.glob("libqxcb.so"):
                ctypes.CDLL(str(plugin))
    except (ImportError, OSError) as error:
        return (
            f"a library is missing: {error}\n"
            f"On Debian or Ubuntu, run: sudo apt-get install {_LIBRARIES}"
        )
    if needs_x and not _display_answers():
        return f"the display “{display}” does not answer. Check DISPLAY. {_WITHOUT_WINDOW}"
    return None


def _display_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    if not failed:
        # Left open: a server with no other client would reset, and turn Qt away.
        return True
    xcb.xcb_disconnect(connection)
    return False


def _load_kernels() -> None:
    # Compiling holds the GIL, so another process does it. This one only loads the result.
    for module in warmup.KERNEL_MODULES:
        isolation.isolated(warmup.warm_up, module)
        warmup.warm_up(module)


def share_the_interpreter() -> None:
    # Collecting a Qt object on a worker thread crashes, so a timer collects on this one.
    gc.disable()
    # Qt calls into Python thousands of times a frame, and waits this long for a worker each time.
    sys.setswitchinterval(0.00005)


def warm_up(window: "QObject") -> None:
    from gui.tasks import Task

    for job in (_load_kernels, warmup.import_libraries):
        task = Task(window)
        task.finished.connect(gc.freeze)
        task.start(job)
    task.finished.connect(lambda: importlib.import_module("gui.fitting.tab"))


def launch(path: Path | None) -> int:
    if (obstacle := _obstacle()) is not None:
        print(f"markovlab: cannot open the window: {obstacle}", file=sys.stderr)
        return 1
    share_the_interpreter()

    from pyqtgraph.util.garbage_collector import GarbageCollector
    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from engine.files import RESOURCES
    from gui import tasks
    from gui.shell.crash import report_crashes
    from gui.window import MainWindow

    application = QApplication(["markovlab"])
    application.setApplicationName("Markov Lab")
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    window = MainWindow()
    report_crashes(window)
    window.files.begin(path)
    window.show()
    signal.signal(signal.SIGINT, lambda *_: application.exit(130))

    # What exists by now lasts, and a collection that skips it is too short to notice.
    gc.freeze()
    collector = GarbageCollector()
    QTimer.singleShot(_WARM_UP_DELAY_MS, window, lambda: warm_up(window))

    status = application.exec()
    collector.timer.stop()
    tasks.stop_all(seconds=0.5)
    isolation.stop_workers()
    window.files.flush()
    sys.stdout.flush()
    sys.stderr.flush()
    # All is saved. Tearing down under a thread that is still in LAPACK or LLVM would abort.
    os._exit(status)
