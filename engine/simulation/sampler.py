"""What a simulation asks of a chain that moves in steps."""

from typing import Protocol

from engine.arrays import Bools, Ints
from engine.simulation.streams import Streams


class Sampler(Protocol):
    """Immutable, so that threads can share one. The runs' state is all in the arguments."""

    @property
    def ceiling(self) -> int:
        """One past the largest state. A run that holds this value has exploded, and stays."""

    def advance(self, paths: Ints, streams: Streams) -> None:
        """Fill `paths[run, 1:]` onwards from `paths[run, 0]`, drawing from `streams[run]` only.

        `paths` is C-contiguous. One call must give what any two shorter calls give.
        """

    def stuck(self, states: Ints) -> Bools:
        """Which of these states can never be left."""
