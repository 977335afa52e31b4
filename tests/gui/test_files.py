"""Opening, saving and autosave never lose work."""

import errno
import os
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from engine.building import to_chain
from engine.data.catalogue import DATASETS
from engine.formats import read_model
from gui import preferences, theme
from gui.shell.crash import CrashDialog, report_crashes

MATRICES = Path(__file__).parents[1] / "cases" / "matrices"
WEATHER = [[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]]


def draw_a_state(person, name="sun"):
    person.focus()
    person.editor.double_click(QPoint(60, 50))
    person.editor.enter(name)
    person.settle()
    assert person.window.isWindowModified()
    return person.document.model


def drop(person, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPointF(300, 200), *how), QDropEvent(QPointF(300, 200), *how)):
        QApplication.sendEvent(person.window.windowHandle(), event)
    person.settle()


def test_cancel_keeps_the_work_and_save_writes_it_first(person, choose_file, tmp_path):
    work = draw_a_state(person)
    person.will_answer("Cancel")
    person.keys("Ctrl+N")
    assert person.document.model is work
    choose_file("")
    person.will_answer("Save")
    person.keys("Ctrl+N")
    assert person.document.model is work
    choose_file(tmp_path / "mine")
    person.will_answer("Save")
    person.keys("Ctrl+N")
    assert person.document.model.states == ()
    person.menu("File", "Open recent", "mine.chain")
    assert person.document.model == work
    assert person.window.windowTitle().startswith("mine")


def test_closing_asks_first(person):
    draw_a_state(person)
    person.will_answer("Cancel")
    assert not person.window.close()
    person.will_answer("Discard")
    assert person.window.close()
    assert len(person.questions) == 2
    assert not list(preferences.folder().glob("autosave/*"))


def test_a_failed_save_keeps_the_old_file_and_the_window(
    person, choose_file, tmp_path, monkeypatch
):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = choose_file(tmp_path / "mine.chain")
    person.keys("Ctrl+S")
    before = path.read_bytes()
    draw_a_state(person)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        person.will_answer("Save")
        assert not person.window.close()
    assert path.read_bytes() == before
    assert "No space left" in person.reads()


def test_a_damaged_file_leaves_the_work_untouched(person, tmp_path):
    work = draw_a_state(person)
    (path := tmp_path / "broken.chain").write_text('{"format": \n\n oops')
    drop(person, path)
    assert person.document.model is work
    assert "line 3" in person.reads()


def test_a_dropped_file_goes_to_the_right_tab(person):
    drop(person, DATASETS / "alofi_rain.csv")
    assert "1,096 rows" in person.reads()
    drop(person, MATRICES / "transposed.csv")
    assert person.window.shows_chain
    person.click(person.window.notice.remedy_button)
    assert person.editor.rows == WEATHER


def test_saving_an_imported_matrix_never_overwrites_it(launch, choose_file, tmp_path):
    (source := tmp_path / "m.csv").write_bytes(
        original := (MATRICES / "r_write_csv.csv").read_bytes()
    )
    person = launch(source)
    work = draw_a_state(person)
    choose_file(source)
    person.keys("Ctrl+S")
    assert source.read_bytes() == original
    assert read_model(tmp_path / "m.csv.chain").model == work


def test_a_copied_matrix_pastes_back(person):
    person.menu("Edit", "Copy matrix as", "NumPy")
    person.keys("Ctrl+N")
    person.keys("Ctrl+Shift+V")
    assert person.editor.rows == WEATHER


def test_an_export_is_written_or_says_why_not(person, choose_file, tmp_path):
    path = choose_file(tmp_path / "weather.tra")
    person.menu("File", "Export chain")
    assert to_chain(read_model(path).model).matrix.tolist() == WEATHER
    choose_file(tmp_path / "nowhere" / "weather.csv")
    person.will_answer("Ok")
    person.menu("File", "Export chain")
    assert "Cannot write" in person.questions[0]


def test_a_second_window_leaves_the_first_ones_autosave_alone(launch, qtbot):
    first = launch()
    draw_a_state(first)
    qtbot.waitUntil(lambda: bool(list(preferences.folder().glob("autosave/*/work.chain"))))
    second = launch()
    assert second.editor.rows == WEATHER
    second.window.close()
    (copy,) = preferences.folder().glob("autosave/*/work.chain")
    assert read_model(copy).model == first.document.model


def test_the_theme_and_layout_are_remembered(launch):
    first = launch()
    first.menu("View", "Theme", "Dark")
    columns = first.window.solver.parent().parent()
    columns.moveSplitter(800, 1)
    width = first.window.solver.width()
    first.window.close()
    theme.apply("light")
    assert launch().window.solver.width() == pytest.approx(width, abs=4)
    assert theme.current() is theme.DARK


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_and_the_app_carries_on(person, monkeypatch):
    def broken(*_):
        raise KeyError("surprise")

    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    report_crashes(person.window)
    person.window.files.task.start(broken)
    person.settle()
    dialog = person.window.findChild(CrashDialog)
    person.click(dialog.copy_button)
    assert "KeyError: 'surprise'" in QApplication.clipboard().text()
    dialog.close()
    assert len(draw_a_state(person).states) == 4
