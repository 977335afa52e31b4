"""Shares a result among everyone who asks about the same chain."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from engine.chain import Chain

_Result = TypeVar("_Result")


def per_chain(function: Callable[[Chain], _Result]) -> Callable[[Chain], _Result]:
    """Keep the result for as long as the chain lives. It must not refer to the chain."""
    results: WeakKeyDictionary[Chain, _Result] = WeakKeyDictionary()

    @wraps(function)
    def cached(chain: Chain) -> _Result:
        if chain not in results:
            results[chain] = function(chain)
        return results[chain]

    return cached
