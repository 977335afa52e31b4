"""A few weighted points that stand for many values, so that a search need not revisit them all."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats

FINE = 8_000


@dataclass(frozen=True, eq=False)
class Tally:
    """Rising points, and how many values each stands for."""

    points: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats) -> "Tally":
        points, counts = np.unique(values, return_counts=True)
        return cls(points, counts.astype(np.float64))

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    def total(self, scores: Floats) -> float:
        return float((self.counts * scores).sum())

    def mean(self, scores: Floats) -> float:
        return self.total(scores) / self.size

    def quantiles(self, levels: Floats) -> Floats:
        return self.points[np.searchsorted(np.cumsum(self.counts), levels * self.size)]

    def condensed(self, most: int = FINE) -> "Tally":
        """At most about `most` points, or itself if it has no more.

        Each narrow bin becomes two points with its count, mean, variance and skewness (Gaussian
        quadrature), so the sum of a smooth function is right to the fourth power of the width.
        """
        x, length = self.points, len(self.points)
        if length <= most:
            return self
        # Bins are narrow in rank and in value, and hold single values far out in the tails.
        tails = np.geomspace(1, length / 2, most // 16).astype(np.int64)
        by_rank = np.linspace(0, length, most // 4, endpoint=False).astype(np.int64)
        by_value = np.searchsorted(x, np.linspace(x[0], x[-1], most // 8, endpoint=False))
        starts = np.unique(np.concatenate([tails, length - tails, by_rank, by_value]))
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
