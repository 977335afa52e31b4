"""The one way to work off the GUI thread.

A job is a plain function of plain data that calls `engine.progress.checkpoint` now and then. The
newest job of a Task wins, so a stale result cannot arrive.
"""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import shiboken6
from PySide6.QtCore import QObject, Qt, Signal

from engine.errors import MarkovError
from engine.progress import Cancelled, Watch, checkpoint, watching

# One may be a cancelled job that has yet to reach a checkpoint.
_THREADS_PER_TASK = 2


@dataclass(eq=False)
class _Job:
    number: int
    work: Callable[[], Any]
    watch: Watch = field(default_factory=Watch)


class Task(QObject):
    """`produced` gives a function's result, or each value that a generator yields.

    Then comes `finished`, or `failed` with a message. A cancelled job sends nothing more.
    `interrupted` says that the user, not a newer job, stopped it.
    """

    produced = Signal(object)
    finished = Signal()
    failed = Signal(str)
    interrupted = Signal()
    busy_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._wanted: _Job | None = None
        self._threads = 0

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    @property
    def watch(self) -> Watch | None:
        return self._wanted.watch if self._wanted else None

    def start(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        self._want(_Job(_dispatcher.next_number(), partial(function, *arguments, **options)))
        self._launch()

    def cancel(self) -> None:
        self._want(None)

    def interrupt(self) -> None:
        if self.is_busy:
            self.cancel()
            self.interrupted.emit()

    def _want(self, job: _Job | None) -> None:
        previous, self._wanted = self._wanted, job
        if previous is not None:
            previous.watch.cancelled = True
        if (previous is None) != (job is None):
            self.busy_changed.emit(job is not None)

    def _launch(self) -> None:
        job = self._wanted
        if job and job.number not in _dispatcher.running and self._threads < _THREADS_PER_TASK:
            self._threads += 1
            _dispatcher.run(self, job)

    def _receive(self, job: _Job, event: Literal["value", "end"], payload: Any) -> None:
        if event == "value":
            if job is self._wanted and not job.watch.cancelled:
                self.produced.emit(payload)
            return
        self._threads -= 1
        if job is not self._wanted:
            self._launch()
            return
        was_cancelled = job.watch.cancelled
        self._want(None)
        if was_cancelled:
            return
        if payload is None:
            self.finished.emit()
        elif isinstance(payload, MarkovError):
            self.failed.emit(str(payload))
        elif isinstance(payload, MemoryError):
            self.failed.emit("There is not enough memory for this.")
        else:
            self.failed.emit("This failed unexpectedly.")
            raise payload


class _Dispatcher(QObject):
    """Holds the Tasks, so that no worker thread ever owns or frees a Qt object."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.running: dict[int, tuple[Task, _Job, threading.Thread]] = {}
        self._issued = 0
        self.posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def next_number(self) -> int:
        self._issued += 1
        return self._issued

    def run(self, task: Task, job: _Job) -> None:
        thread = threading.Thread(target=self._work, args=(job,), name="task", daemon=True)
        self.running[job.number] = (task, job, thread)
        thread.start()

    def _work(self, job: _Job) -> None:
        error: Exception | None = None
        try:
            with watching(job.watch):
                result = job.work()
                for value in result if isinstance(result, Generator) else [result]:
                    checkpoint()
                    self.posted.emit(_Message(job.number, "value", value))
        except Cancelled:
            job.watch.cancelled = True
        except Exception as caught:
            error = caught
        self.posted.emit(_Message(job.number, "end", error))

    def _deliver(self, message: "_Message") -> None:
        task, job, _ = self.running[message.number]
        if message.event == "end":
            del self.running[message.number]
        if shiboken6.isValid(task):
            task._receive(job, message.event, message.payload)
        else:
            job.watch.cancelled = True


@dataclass(frozen=True)
class _Message:
    number: int
    event: Literal["value", "end"]
    payload: Any


_dispatcher = _Dispatcher()


def all_idle() -> bool:
    return not _dispatcher.running


def stop_all(seconds: float) -> bool:
    """Cancel every job, and say whether their threads all ended in time."""
    deadline = time.monotonic() + seconds
    running = list(_dispatcher.running.values())
    for task, job, _ in running:
        job.watch.cancelled = True
        if shiboken6.isValid(task):
            task.cancel()
    for _, _, thread in running:
        thread.join(max(0.0, deadline - time.monotonic()))
    return not any(thread.is_alive() for _, _, thread in running)
