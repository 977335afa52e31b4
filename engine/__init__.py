"""All of Markov Lab's computation, with no window."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.analysis.stationary import stationary as stationary
    from engine.chain import Chain as Chain
    from engine.chain import Kind as Kind
    from engine.errors import MarkovError as MarkovError
    from engine.formats import load_chain as load_chain
    from engine.simulation.batch import simulate as simulate

# Each name is imported on first use, which keeps the window and the command line quick to start.
_HOMES = {
    "Chain": "engine.chain",
    "Kind": "engine.chain",
    "MarkovError": "engine.errors",
    "load_chain": "engine.formats",
    "simulate": "engine.simulation.batch",
    "stationary": "engine.analysis.stationary",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
