"""Runs uninterruptible or GIL-bound work in a process that can be killed."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from engine.errors import LimitError, MarkovError
from engine.progress import Cancelled, checkpoint

_Result = TypeVar("_Result")

_POLL_SECONDS = 0.02
# A new worker must import its libraries again, so a cancelled call may first try to finish.
_GRACE_SECONDS = 0.15
_MOST_IDLE = 2


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(0)


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            function, arguments = pipe.recv()
        except (EOFError, OSError):
            return
        try:
            pipe.send((True, function(*arguments)))
        except Exception as error:
            pipe.send((False, error))


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()


_lock = threading.Lock()
_workers: set[_Worker] = set()
_idle: list[_Worker] = []


def _take() -> _Worker:
    with _lock:
        worker = _idle.pop() if _idle else _Worker()
        _workers.add(worker)
        return worker


def _release(worker: _Worker, *, reusable: bool) -> None:
    with _lock:
        if reusable and worker in _workers and len(_idle) < _MOST_IDLE:
            _idle.append(worker)
            return
        _workers.discard(worker)
    worker.process.kill()
    worker.process.join()
    worker.pipe.close()


def isolated(
    function: Callable[..., _Result], *arguments: Any, seconds: float = float("inf")
) -> _Result:
    """Call a module-level function in a worker process, and wait for it.

    The worker is killed when the calling job is cancelled, or with a LimitError after `seconds`.
    """
    checkpoint()
    worker = _take()
    deadline = time.monotonic() + seconds
    answered = False
    try:
        worker.pipe.send((function, arguments))
        try:
            while not worker.pipe.poll(_POLL_SECONDS):
                checkpoint()
                if time.monotonic() > deadline:
                    raise LimitError(f"This was stopped after {seconds:g} seconds.")
        except Cancelled:
            if not worker.pipe.poll(_GRACE_SECONDS):
                raise
        succeeded, outcome = worker.pipe.recv()
        answered = True
    except (EOFError, OSError) as error:
        checkpoint()
        raise MarkovError("The calculation was ended by the system; it may lack memory.") from error
    finally:
        _release(worker, reusable=answered)
    checkpoint()
    if not succeeded:
        raise outcome
    return cast(_Result, outcome)


def stop_workers() -> None:
    with _lock:
        idle, busy = list(_idle), _workers.difference(_idle)
        _idle.clear()
        _workers.clear()
    for worker in busy:
        worker.process.kill()
    for worker in idle:
        _release(worker, reusable=False)
