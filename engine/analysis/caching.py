"""Shares a result among everyone who asks about the same chain."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from engine.chain import Chain

_Function = TypeVar("_Function", bound=Callable[..., Any])


def per_chain(function: _Function) -> _Function:
    """Keep the latest result for as long as the chain's matrix lives, so also past a renaming.

    The result must not refer to the chain or to its states' names.
    """
    results: dict[int, tuple[object, Any]] = {}

    @wraps(function)
    def cached(chain: Chain, *arguments: object) -> Any:
        key = id(chain.matrix)
        known = results.get(key)
        if known is None:
            weakref.finalize(chain.matrix, results.pop, key, None).atexit = False
        if known is None or known[0] != arguments:
            known = results[key] = (arguments, function(chain, *arguments))
        return known[1]

    return cast(_Function, cached)
