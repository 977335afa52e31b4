"""Keeps a copy of unsaved work, and finds the copies that a killed app left behind.

Each running app locks a folder of its own. A folder whose lock can be taken has no living owner.
"""

import secrets
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer

from engine.errors import MarkovError
from engine.files import write_atomically
from engine.formats import chain_file
from engine.model import Model
from engine.progress import checkpoint
from gui import preferences
from gui.document import Document
from gui.tasks import Task

_DELAY_MS = 700
_DELAY_FOR_LARGE_CHAINS_MS = 15_000


@dataclass(frozen=True)
class Slot:
    folder: Path
    lock: QLockFile

    @classmethod
    def claim(cls, folder: Path) -> "Slot | None":
        lock = QLockFile(f"{folder}.lock")
        # Age says nothing: only the death of its process frees a lock.
        lock.setStaleLockTime(0)
        return cls(folder, lock) if lock.tryLock(0) else None

    @property
    def work(self) -> Path:
        return self.folder / "work.chain"

    @property
    def origin(self) -> Path | None:
        """The file that the work was opened from."""
        note = self.folder / "origin.txt"
        text = note.read_text("utf-8") if note.exists() else ""
        return Path(text) if text else None


def _root() -> Path:
    return preferences.folder() / "autosave"


def abandoned_work() -> list[Path]:
    """The folders with work that no running app owns, newest first."""
    found = []
    for work in _root().glob("*/work.chain"):
        if slot := Slot.claim(work.parent):
            found.append((work.stat().st_mtime, work.parent))
            slot.lock.unlock()
    return [folder for _, folder in sorted(found, reverse=True)]


def _write(guard: threading.Lock, folder: Path, model: Model, origin: Path | None) -> None:
    text = chain_file.dumps(model)
    with guard:
        checkpoint()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MarkovError(f"Cannot make {folder}: {error.strerror}.") from error
        write_atomically(folder / "origin.txt", str(origin or ""))
        write_atomically(folder / "work.chain", text)


class Autosave(QObject):
    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self._document = document
        self._slot: Slot | None = None
        self._guard = threading.Lock()
        self._has_warned = False
        self._task = Task(self)
        self._task.failed.connect(self._warn)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._save)
        document.status_changed.connect(self._follow)

    def adopt(self, slot: Slot) -> None:
        """Carry on in a recovered folder, so that the work is never without a copy."""
        self.discard()
        self._slot = slot

    def discard(self) -> None:
        self._timer.stop()
        self._task.cancel()
        if self._slot is not None:
            with self._guard:
                shutil.rmtree(self._slot.folder, ignore_errors=True)
            self._slot.lock.unlock()
            self._slot = None

    def flush(self) -> None:
        """Write what is still waiting, for an exit that could not ask the user."""
        if (self._timer.isActive() or self._slot) and (slot := self._own_slot()):
            _write(self._guard, slot.folder, self._document.model, self._document.path)

    def _follow(self) -> None:
        if not self._document.is_modified:
            self.discard()
        elif not self._timer.isActive():
            large = self._document.model.arrays is not None
            self._timer.start(_DELAY_FOR_LARGE_CHAINS_MS if large else _DELAY_MS)

    def _own_slot(self) -> Slot | None:
        try:
            _root().mkdir(parents=True, exist_ok=True)
        except OSError:
            return None
        self._slot = self._slot or Slot.claim(_root() / secrets.token_hex(8))
        return self._slot

    def _save(self) -> None:
        document = self._document
        if (slot := self._own_slot()) is None:
            self._warn(f"Cannot write in {_root()}.")
        else:
            self._task.start(_write, self._guard, slot.folder, document.model, document.path)

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._document.notify(f"Autosave is not working, so save often. {cause}", problem=True)
