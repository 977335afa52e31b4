"""Progress and cancellation for long computations.

Long loops call `checkpoint`. It does nothing unless the caller is `watching`.
"""

import contextvars
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cancelled(BaseException):
    """Unwinds a job that is no longer wanted. No `except Exception` can swallow it."""


@dataclass
class Watch:
    """The handle shared by a job and whoever started it."""

    cancelled: bool = False
    fraction: float | None = None
    activity: str = ""


_watch: contextvars.ContextVar[Watch | None] = contextvars.ContextVar("watch", default=None)


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)


def checkpoint(fraction: float | None = None, activity: str = "") -> None:
    """Stop here if the job was cancelled, and optionally say how far it has come."""
    watch = _watch.get()
    if watch is None:
        return
    if watch.cancelled:
        raise Cancelled
    if fraction is not None:
        watch.fraction = fraction
    if activity:
        watch.activity = activity


def thread_map(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Map on all cores, for work that releases the GIL. Cancellation reaches every thread."""
    work = list(items)
    if len(work) < 2 or CORES < 2:
        return [function(item) for item in work]
    context = contextvars.copy_context()
    with ThreadPoolExecutor(min(CORES, len(work))) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), work))
