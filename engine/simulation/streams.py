"""A random stream for each run, so that paths do not depend on how the work is divided.

A stream is one 64-bit word of SplitMix64 (Steele, Lea and Flood 2014). A draw adds a constant to
the word and scrambles the sum, so a stream can be moved by any number of draws at once.

Kernels in other files inline these helpers. After changing one, clear Numba's cache.
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints
from engine.errors import MarkovError
from engine.jit import helper

Streams: TypeAlias = NDArray[np.uint64]
_Words = TypeVar("_Words", np.uint64, Streams)

INCREMENT = np.uint64(0x9E3779B97F4A7C15)


def new_streams(seed: int, runs: int, chosen: slice = slice(None)) -> Streams:
    """Run r has the same stream however many runs there are."""
    if seed < 0:
        raise MarkovError(f"The seed must be 0 or more, not {seed}.")
    first = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return scrambled(first + INCREMENT * np.arange(*chosen.indices(runs), dtype=np.uint64))


@helper
def scrambled(word: _Words) -> _Words:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@helper
def _unit(word: Any) -> Any:
    return (np.int64(scrambled(word) >> np.uint64(12)) + 0.5) * 2.0**-52


@helper
def uniform(streams: Streams, run: int) -> float:
    """The run's next draw, strictly between 0 and 1."""
    streams[run] += INCREMENT
    return float(_unit(streams[run]))


def coming(streams: Streams, draws: int) -> Floats:
    """Each run's next draws, without using them up."""
    values: Floats = _unit(streams[:, None] + INCREMENT * np.arange(1, draws + 1, dtype=np.uint64))
    return values


def skip(streams: Streams, draws: Ints | int) -> None:
    streams += INCREMENT * np.broadcast_to(draws, streams.shape).astype(np.uint64)
