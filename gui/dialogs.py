"""The few modal questions: which file, and are you sure."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QProgressDialog, QWidget

from engine.files import write_atomically
from gui import preferences
from gui.tasks import Task

Button = QMessageBox.StandardButton
_PATIENCE_MS = 400


def ask(parent: QWidget, text: str, buttons: Button = Button.Ok) -> Button:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Markov Lab", text, buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    answer = Button(box.exec())
    box.deleteLater()
    return answer


def _last_folder() -> Path:
    return Path(str(preferences.settings().value("folder", str(Path.home()))))


def _remembered(path: Path) -> Path:
    preferences.settings().setValue("folder", str(path.parent))
    return path


def ask_open_path(parent: QWidget, title: str, kinds: Mapping[str, Iterable[str]]) -> Path | None:
    """`kinds` maps a description to its suffixes, such as {"Tables": [".csv"]}."""
    filters = [f"{name} ({' '.join(f'*{end}' for end in ends)})" for name, ends in kinds.items()]
    chosen, _ = QFileDialog.getOpenFileName(
        parent, title, str(_last_folder()), ";;".join([*filters, "All files (*)"])
    )
    return _remembered(Path(chosen)) if chosen else None


def ask_save_path(parent: QWidget, title: str, name: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` maps each suffix to its description. The path always ends in one of them."""
    filters = {f"{description} (*{suffix})": suffix for suffix, description in kinds.items()}
    stem = "".join(each if each.isalnum() or each in " -_" else " " for each in name).strip()
    chosen, kind = QFileDialog.getSaveFileName(
        parent, title, str(_last_folder() / (stem[:80] or "untitled")), ";;".join(filters)
    )
    if not chosen:
        return None
    path = Path(chosen)
    if path.suffix.lower() not in kinds:
        path = path.with_name(path.name + filters.get(kind, next(iter(kinds))))
        question = f"{path.name} already exists. Replace it?"
        if path.exists() and ask(parent, question, Button.Yes | Button.No) != Button.Yes:
            return None
    return _remembered(path)


def write_in_background(parent: QWidget, path: Path, content: bytes | Iterable[str]) -> None:
    """Write a file, consuming a lazy `content` off the GUI thread."""
    writing(parent, path).start(write_atomically, path, content)


def writing(parent: QWidget, path: Path) -> Task:
    """A task for one file. It shows its progress if it is slow, and its failure."""
    window = parent.window()
    progress = QProgressDialog("Writing the file…", "Cancel", 0, 0, window)
    progress.setWindowTitle(path.name)
    progress.setWindowModality(Qt.WindowModality.WindowModal)
    progress.setMinimumDuration(_PATIENCE_MS)
    progress.setValue(0)
    task = Task(progress)
    progress.canceled.connect(task.interrupt)
    for ending in (task.finished, task.failed, task.interrupted):
        ending.connect(progress.reset)
    task.failed.connect(lambda message: ask(window, message))
    for ending in (task.finished, task.failed, task.interrupted):
        ending.connect(progress.deleteLater)
    return task
