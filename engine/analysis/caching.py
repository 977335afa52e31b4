"""Shares a result among everyone who asks about the same chain."""

import threading
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from engine.chain import Chain
from engine.progress import checkpoint

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PATIENCE_SECONDS = 0.02


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.known: tuple[object, Any] | None = None


def per_chain(function: _Function) -> _Function:
    """Keep the latest result for as long as the chain's matrix lives, so also past a renaming.

    A second thread waits for the first one's result. It must not refer to the chain or its names.
    """
    slots: dict[int, _Slot] = {}

    @wraps(function)
    def cached(chain: Chain, *arguments: object) -> Any:
        key, fresh = id(chain.matrix), _Slot()
        slot = slots.setdefault(key, fresh)
        if slot is fresh:
            weakref.finalize(chain.matrix, slots.pop, key)
        while not slot.lock.acquire(timeout=_PATIENCE_SECONDS):
            checkpoint()
        try:
            if slot.known is None or slot.known[0] != arguments:
                slot.known = (arguments, function(chain, *arguments))
            return slot.known[1]
        finally:
            slot.lock.release()

    return cast(_Function, cached)
