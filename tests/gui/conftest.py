import gc

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFileDialog

from engine import isolation
from gui import tasks, theme


@pytest.fixture(scope="session", autouse=True)
def styled_application(qapp):
    theme.apply("light")
    yield
    isolation.stop_workers()
    # PySide crashes at exit while the clipboard holds data that Python made.
    qapp.clipboard().clear()


@pytest.fixture(autouse=True)
def clean_slate(qapp, tmp_path, monkeypatch):
    """Private settings, no collection on worker threads, and no job left running."""
    monkeypatch.setenv("MARKOVLAB_HOME", str(tmp_path / "home"))
    gc.disable()
    yield
    assert tasks.stop_all(seconds=120), "a job ignored its cancellation"
    qapp.processEvents()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    if theme.current() is not theme.LIGHT:
        theme.apply("light")
    gc.collect(1)
    gc.enable()


@pytest.fixture
def settle(qtbot):
    """Waits until every background job has delivered its result."""

    def wait():
        qtbot.wait(1)
        while not tasks.all_idle():
            qtbot.waitUntil(tasks.all_idle, timeout=180_000)
            qtbot.wait(1)

    return wait


@pytest.fixture
def shown(qtbot):
    """Shows a widget as the active window, and closes it after the test."""

    def show(widget, width=900, height=600):
        qtbot.addWidget(widget)
        widget.resize(width, height)
        with qtbot.waitExposed(widget):
            widget.show()
        widget.activateWindow()
        qtbot.waitUntil(widget.isActiveWindow)
        return widget

    return show


@pytest.fixture
def choose_file(monkeypatch):
    """Makes the system's file dialogs answer with this path."""

    def choose(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        return path

    return choose


@pytest.fixture
def launch(qtbot, settle):
    """Opens a main window, and gives the person who uses it."""
    from gui.window import MainWindow
    from tests.gui.person import Person

    windows = []

    def start(path=None):
        windows.append(window := MainWindow())
        window.files.begin(path)
        window.resize(1366, 740)
        with qtbot.waitExposed(window):
            window.show()
        window.activateWindow()
        qtbot.waitUntil(window.isActiveWindow)
        return Person(window, settle)

    yield start
    for window in windows:
        window.document.load(window.document.model)
        window.close()
        window.deleteLater()


@pytest.fixture
def person(launch):
    return launch()
