"""The log of a sum of Gaussian kernels, right even far out in the tails."""

import math

import numpy as np

from engine.arrays import Floats
from engine.jit import kernel

# Kernels this much lower than the nearest, in logarithm, add nothing.
_NEGLIGIBLE = 36.0


@kernel
def log_sums(centres: Floats, counts: Floats, queries: Floats) -> Floats:
    """Row 0 is log Σ count exp(-(query - centre)²/2), and row 1 its slope. Centres must rise."""
    found = np.empty((2, len(queries)))
    for index in range(len(queries)):
        x = queries[index]
        right = np.searchsorted(centres, x)
        below, above = centres[max(right - 1, 0)], centres[min(right, len(centres) - 1)]
        nearest = min(abs(x - below), abs(x - above)) ** 2 / 2
        total = slope = 0.0
        for at, step in ((right - 1, -1), (right, 1)):
            while 0 <= at < len(centres):
                offset = centres[at] - x
                drop = max(offset * offset / 2 - nearest, 0.0)
                if drop > _NEGLIGIBLE:
                    break
                share = counts[at] * math.exp(-drop)
                total += share
                slope += share * offset
                at += step
        found[0, index] = np.log(total) - nearest
        found[1, index] = slope / total
    return found


def warm_up() -> None:
    log_sums(np.zeros(1), np.ones(1), np.zeros(1))
