"""A few weighted points that stand for many values, so that a search need not revisit them all."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.arrays import Floats, Ints

_Result = TypeVar("_Result")

_FEW_POINTS, _MOST_POINTS = 400, 8_000


def once_per_sample(function: Callable[[Floats], _Result]) -> Callable[[Floats], _Result]:
    """Keep the result while a read-only array lives: every model is given the same ones."""
    results: dict[int, _Result] = {}

    def remembering(values: Floats) -> _Result:
        if values.flags.writeable:
            return function(values)
        if id(values) not in results:
            results[id(values)] = function(values)
            weakref.finalize(values, results.pop, id(values), None)
        return results[id(values)]

    return remembering


@dataclass(frozen=True, eq=False)
class Tally:
    """Rising points, and how many values each stands for."""

    points: Floats
    counts: Floats

    @staticmethod
    @once_per_sample
    def of(values: Floats) -> "Tally":
        points, counts = np.unique(values, return_counts=True)
        return Tally(points, counts.astype(np.float64))

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    def total(self, scores: Floats) -> float:
        return float((self.counts * scores).sum())

    def mean(self, scores: Floats) -> float:
        return self.total(scores) / self.size

    def quantiles(self, levels: Floats) -> Floats:
        return self.points[np.searchsorted(np.cumsum(self.counts), levels * self.size)]

    def condensed(self) -> "Tally":
        """A few thousand points at most, in bins that are narrow both in rank and in value."""
        x, length = self.points, len(self.points)
        if length <= _MOST_POINTS:
            return self
        tails = np.geomspace(1, length / 2, _MOST_POINTS // 16).astype(np.int64)
        by_rank = np.linspace(0, length, _MOST_POINTS // 4, endpoint=False).astype(np.int64)
        by_value = np.searchsorted(x, np.linspace(x[0], x[-1], _MOST_POINTS // 8, endpoint=False))
        return self._merged(np.unique(np.concatenate([tails, length - tails, by_rank, by_value])))

    def binned(self, width: float) -> "Tally":
        """At most two points in each stretch of this width, or itself if that saves little."""
        cells = np.floor((self.points - self.points[0]) / width)
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        return self._merged(starts) if len(cells) > max(2 * len(starts), _FEW_POINTS) else self

    def _merged(self, starts: Ints) -> "Tally":
        """Each bin becomes two points with its count, mean, variance and skewness (Gaussian
        quadrature), so the sum of a smooth function is right to the fourth power of its width.
        """
        x, length = self.points, len(self.points)
        counts = np.add.reduceat(self.counts, starts)
        mean = np.add.reduceat(self.counts * x, starts) / counts
        lengths = np.diff(starts, append=length)
        offsets = x - np.repeat(mean, lengths)
        squares = self.counts * offsets * offsets
        variance = np.add.reduceat(squares, starts) / counts
        wide = (lengths > 1) & (variance > 0)
        lean = np.add.reduceat(squares * offsets, starts)[wide] / (2 * counts * variance)[wide]
        reach = np.sqrt(variance[wide] + lean**2)
        points = np.concatenate([mean[~wide], mean[wide] + lean - reach, mean[wide] + lean + reach])
        half, tilt = counts[wide] / 2, lean / reach
        counts = np.concatenate([counts[~wide], half * (1 + tilt), half * (1 - tilt)])
        order = np.argsort(points)
        return Tally(np.clip(points[order], x[0], x[-1]), counts[order])

    @property
    def rounding_step(self) -> float:
        """The usual gap between values if they were plainly rounded, so that many tie, or 0."""
        tied = self.counts[self.counts > 1].sum()
        if len(self.points) < 2 or tied < self.size / 4:
            return 0.0
        return float(np.median(np.diff(self.points)))
