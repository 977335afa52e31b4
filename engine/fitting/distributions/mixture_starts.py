"""Starting points for a mixture: at random, or from one with a component fewer."""

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.mixture_em import MEAN, SD, WEIGHT


def at_random(tally: Tally, components: int, count: int, floor: float) -> Floats:
    rng = np.random.default_rng(components)
    shape = (count, components)
    means = tally.quantiles(rng.random(shape))
    sds = np.maximum(np.exp(rng.triangular(-5, -0.5, 0, shape)), floor)
    return np.stack([np.full(shape, 1 / components), means, sds], axis=1)


def _joined(mixture: Floats, extra: Floats) -> Floats:
    """One mixture for each row of `extra`, which is a weight, a mean and a standard deviation."""
    old = np.tile(mixture, (len(extra), 1, 1))
    old[:, WEIGHT] *= 1 - extra[:, :1]
    return np.concatenate([old, extra[:, :, None]], axis=2)


def by_splitting(mixture: Floats, floor: float) -> Floats:
    """Each component becomes two: side by side, or a narrow one within a wide one."""
    found = []
    for k, (weight, mean, sd) in enumerate(mixture.T):
        for shift, narrow, wide in ((0.7 * sd, 0.7, 0.7), (0.0, 0.5, 1.3)):
            start = np.column_stack([mixture, [weight / 2, mean + shift, max(sd * wide, floor)]])
            start[:, k] = weight / 2, mean - shift, max(sd * narrow, floor)
            found.append(start)
    return np.array(found)


class Runs:
    """Runs of neighbouring points, of lengths from one point to half of them all."""

    def __init__(self, tally: Tally, floor: float) -> None:
        x, counts, length = tally.points, tally.counts, len(tally.points)
        spans = np.unique(np.geomspace(1, max(length / 2, 1), 12).round().astype(np.int64))
        first = np.minimum(np.arange(length), length - spans[:, None])
        after = first + spans[:, None]
        totals = np.cumsum([np.append(0, counts * x**power) for power in range(3)], axis=1)
        seen, sums, squares = totals[:, after] - totals[:, first]
        self._seen, self._size, self._spans = seen, tally.size, spans
        self._mean = sums / seen
        self._sd = np.sqrt(np.maximum(squares / seen - self._mean**2, floor**2))
        self._edges, self._first, self._last = np.array([x - floor, x + floor]), first, after - 1

    def filling(self, mixture: Floats, each: int) -> Floats:
        """A new component on the runs of each length that hold the most surprising excess."""
        z = (self._edges[:, :, None] - mixture[MEAN]) / mixture[SD]
        before, through = self._size * (special.ndtr(z) @ mixture[WEIGHT])
        expected = np.maximum(through[self._last] - before[self._first], 1e-12)
        excess = np.maximum(self._seen - expected, 0.2 * np.sqrt(self._seen))
        surprise = self._seen * np.log(self._seen / expected) - (self._seen - expected)
        surprise[self._seen < expected] *= -1
        rows, found = np.arange(len(self._spans)), []
        for _ in range(each):
            at = rows, surprise.argmax(axis=1)
            weights = np.minimum(excess[at] / self._size, 0.5)
            found.append(np.column_stack([weights, self._mean[at], self._sd[at]]))
            surprise[
                np.abs(self._first - self._first[at][:, None]) < self._spans[:, None]
            ] = -np.inf
        return _joined(mixture, np.unique(np.concatenate(found), axis=0))
