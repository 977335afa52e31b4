"""Times our work beside a peer's, warm and in the same run."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of the report. The goal is `target` times the peer's speed, or `budget` seconds."""

    work: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    target: float | None = None
    budget: float | None = None
    note: str = ""


def best_time(function, repeats=5, patience=6.0):
    """The least of several timed calls after one untimed call, and the function's result."""
    result = function()
    times = []
    while len(times) < repeats and sum(times) < patience:
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times), result
