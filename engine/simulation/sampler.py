"""What a simulation asks of a chain that moves in steps."""

from itertools import pairwise
from typing import Protocol

from engine.arrays import Bools, Ints
from engine.progress import CORES
from engine.simulation.streams import Streams

# Starting threads costs about as much as this many of the quickest steps.
THREADED_STEPS = 400_000


class Sampler(Protocol):
    """Immutable, so that threads can share one. The runs' state is all in the arguments."""

    @property
    def dtype(self) -> type:
        """The integer type of its paths."""

    def advance(self, paths: Ints, streams: Streams) -> None:
        """Fill `paths[run, 1:]` onwards from `paths[run, 0]`, drawing from `streams[run]` only.

        `paths` is C-contiguous. One call must give what any two shorter calls give.
        """

    def stuck(self, states: Ints) -> Bools:
        """Which of these states can never be left."""


def shares(items: int, work: float) -> list[slice]:
    """Divide the items among the cores, if there is enough work to be worth it."""
    parts = min(CORES, items) if work >= THREADED_STEPS else 1
    return [slice(*ends) for ends in pairwise(items * part // parts for part in range(parts + 1))]
