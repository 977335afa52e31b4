"""Where a diagram's edges run, as points that labels and self-loops should keep away from."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Ints
from engine.diagram.curves import Points, point_at
from engine.diagram.shapes import Diagram

_SPACING = 7.0
_MOST_POINTS = 40_000


@dataclass(frozen=True, eq=False)
class Ink:
    """`points` are sorted from left to right, and `owners` holds the edge of each."""

    points: Points
    owners: Ints

    @classmethod
    def of(cls, diagram: Diagram) -> "Ink":
        lengths = np.abs(np.diff(diagram.outlines, axis=1)).sum(axis=1)
        spacing = max(_SPACING, lengths.sum() / _MOST_POINTS)
        counts = (lengths / spacing).astype(int) + 1
        owners = np.repeat(np.arange(len(counts)), counts)
        ranks = np.arange(len(owners)) - np.repeat(counts.cumsum() - counts, counts)
        points = point_at(diagram.curves[owners], (ranks + 0.5) / counts[owners])
        order = np.argsort(points)
        return cls(points[order], owners[order])

    def within(self, top_left: complex, bottom_right: complex) -> Ints:
        first, last = np.searchsorted(self.points, [top_left, bottom_right])
        heights = self.points[first:last].imag
        between = (heights >= top_left.imag) & (heights <= bottom_right.imag)
        return int(first) + np.flatnonzero(between)
