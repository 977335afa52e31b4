"""Random counts for kernels. A small mean takes inversion, and a large one Hörmann's transformed
rejection (PTRS and BTRS, 1993), so a draw costs the same at any size.

Another file's kernel inlines these helpers. After changing one, clear Numba's cache.
"""

import math

import numpy as np

from engine.jit import helper
from engine.simulation.streams import Streams, uniform

_SMALL_MEAN = 20.0
# The rejection test loses its digits past this variance, where the skew is under 1e-5.
_NORMAL_VARIANCE = 1e10


@helper
def _normal(streams: Streams, run: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(streams, run)))
    return radius * math.cos(2 * math.pi * uniform(streams, run))


@helper
def poisson(streams: Streams, run: int, mean: float) -> float:
    if mean < _SMALL_MEAN:
        count, mass = 0.0, math.exp(-mean)
        left = uniform(streams, run) - mass
        while left > 0 and mass > 1e-17:
            count += 1
            mass *= mean / count
            left -= mass
        return count
    if mean > _NORMAL_VARIANCE:
        return float(np.rint(mean + math.sqrt(mean) * _normal(streams, run)))
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = uniform(streams, run) - 0.5, uniform(streams, run)
        edge = 0.5 - abs(u)
        count = float(np.floor((2 * a / edge + b) * u + mean + 0.43))
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (edge >= 0.013 or v <= edge):
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
            if math.log(height) <= count * math.log(mean) - mean - math.lgamma(count + 1):
                return count


@helper
def binomial(streams: Streams, run: int, trials: float, chance: float) -> float:
    rare = _rare_binomial(streams, run, trials, min(chance, 1 - chance))
    return rare if chance <= 0.5 else trials - rare


@helper
def _log_factorial_ratio(top: float, bottom: float) -> float:
    if min(top, bottom) < 1_000:
        return math.lgamma(top + 1) - math.lgamma(bottom + 1)
    gap = top - bottom
    stirling = (bottom + 0.5) * math.log1p(gap / bottom) + gap * (math.log(top) - 1)
    return stirling + (1 / top - 1 / bottom) / 12


@helper
def _rare_binomial(streams: Streams, run: int, n: float, p: float) -> float:
    odds, variance = p / (1 - p), n * p * (1 - p)
    if n * p < _SMALL_MEAN:
        count, mass = 0.0, math.exp(n * math.log1p(-p))
        left = uniform(streams, run) - mass
        while left > 0 and mass > 1e-17 and count < n:
            mass *= odds * (n - count) / (count + 1)
            count += 1
            left -= mass
        return count
    if variance > _NORMAL_VARIANCE:
        return float(np.rint(n * p + math.sqrt(variance) * _normal(streams, run)))
    b = 1.15 + 2.53 * math.sqrt(variance)
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = uniform(streams, run) - 0.5, uniform(streams, run)
        edge = 0.5 - abs(u)
        count = float(np.floor((2 * a / edge + b) * u + n * p + 0.5))
        if count < 0 or count > n:
            continue
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return count
        mode = float(np.floor((n + 1) * p))
        height = v * (2.83 + 5.1 / b) * math.sqrt(variance) / (a / (edge * edge) + b)
        ways = _log_factorial_ratio(mode, count) + _log_factorial_ratio(n - mode, n - count)
        if math.log(height) <= ways + (count - mode) * math.log(odds):
            return count


@helper
def geometric(streams: Streams, run: int, chance: float) -> float:
    if chance >= 1:
        return 0.0
    return float(np.floor(math.log(uniform(streams, run)) / math.log1p(-chance)))


@helper
def negative_binomial(streams: Streams, run: int, size: float, chance: float) -> float:
    """A Poisson count whose mean is a gamma draw (Marsaglia and Tsang 2000)."""
    if size <= 0 or chance >= 1:
        return 0.0
    scale = (1 - chance) / chance
    if size < 1:
        scale *= uniform(streams, run) ** (1 / size)
        size += 1
    d = size - 1 / 3
    while True:
        z = _normal(streams, run)
        cube = (1 + z / math.sqrt(9 * d)) ** 3
        if cube > 0 and math.log(uniform(streams, run)) < z * z / 2 + d * (
            1 - cube + math.log(cube)
        ):
            return poisson(streams, run, min(d * cube * scale, 1e300))
