"""Numba kernels that cost nothing until they are called.

Importing Numba takes a third of a second and a first compile takes seconds, so small inputs run
the same source in the interpreter. Numba's disk cache watches only a kernel's own file: keep a
kernel's helpers in that file.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# About 20 ms of interpreted array indexing.
INTERPRETED_STEPS = 20_000

_lock = threading.Lock()
_unregistered_helpers: list[Callable[..., Any]] = []


def helper(function: _Function) -> _Function:
    """Mark a plain function as callable from kernels."""
    _unregistered_helpers.append(function)
    return function


class Kernel(Generic[_Arguments, _Result]):
    """A function compiled on first call, cached on disk, and run without the GIL."""

    def __init__(self, function: Callable[_Arguments, _Result], **options: object) -> None:
        self.interpreted = function
        self._options = options
        self._compiled: Callable[_Arguments, _Result] | None = None

    def __call__(self, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return (self._compiled or self._compile())(*args, **kwargs)

    def sized(self, steps: float) -> Callable[_Arguments, _Result]:
        """The quickest way to run about this many inner-loop steps, counting the cost to load."""
        return self.interpreted if steps <= INTERPRETED_STEPS and not self._compiled else self

    def _compile(self) -> Callable[_Arguments, _Result]:
        import numba
        from numba.extending import register_jitable

        with _lock:
            while _unregistered_helpers:
                register_jitable(error_model="numpy")(_unregistered_helpers.pop())
            if self._compiled is None:
                compiled = numba.njit(nogil=True, error_model="numpy", **self._options)(
                    self.interpreted
                )
                # Raised when there is no folder to write in. The kernel is then compiled each run.
                with suppress(RuntimeError):
                    compiled.enable_caching()
                self._compiled = compiled
            return self._compiled


def kernel(function: Callable[_Arguments, _Result]) -> Kernel[_Arguments, _Result]:
    return Kernel(function)


def vector_kernel(function: Callable[_Arguments, _Result]) -> Kernel[_Arguments, _Result]:
    """A kernel whose sums may be reordered, so that its loops can use SIMD."""
    return Kernel(function, fastmath={"reassoc", "contract", "arcp", "nsz"})
