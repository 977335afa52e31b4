"""Expectation-maximisation for a normal mixture on weighted points.

A mixture is an array of three rows (weights, means, standard deviations), with a column for each
component. `held` has the same shape, with NaN wherever the parameter is free.
"""

import math

import numpy as np

from engine.arrays import Floats
from engine.jit import helper, vector_kernel

WEIGHT, MEAN, SD = 0, 1, 2
# Points are taken in blocks that stay in the fastest cache.
_BLOCK = 512
_TINY = 1e-200
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(23, 0, -2))


@helper
def _exp(x: float) -> float:
    """For x <= 0. Unlike a call to the C library, a polynomial can be vectorised."""
    small, value = max(x, -40.0) / 64, 0.0
    for coefficient in _EXP_SERIES:
        value = value * small + coefficient
    for _ in range(6):
        value *= value
    return value


@helper
def _log(x: float) -> float:
    """For x from 1 to the number of components."""
    root = math.sqrt(math.sqrt(x))
    ratio, value = (root - 1) / (root + 1), 0.0
    for coefficient in _ATANH_SERIES:
        value = value * (ratio * ratio) + coefficient
    return 8 * ratio * value


@vector_kernel
def expect(points: Floats, counts: Floats, mixture: Floats, sums: Floats) -> float:
    """The log-likelihood. `sums` gets each component's share of 1, x - mean and (x - mean)²."""
    return _expect(points, counts, mixture, sums, np.empty((mixture.shape[1] + 2, _BLOCK)))


@helper
def _expect(points: Floats, counts: Floats, mixture: Floats, sums: Floats, work: Floats) -> float:
    components = mixture.shape[1]
    top, total = work[components], work[components + 1]
    height = 0.0
    sums[:] = 0
    for start in range(0, len(points), _BLOCK):
        x, count = points[start : start + _BLOCK], counts[start : start + _BLOCK]
        size = len(x)
        for i in range(size):
            top[i], total[i] = -1e300, 0.0
        for k in range(components):
            mean, sd, share = mixture[MEAN, k], mixture[SD, k], work[k]
            level = math.log(mixture[WEIGHT, k] / (sd * math.sqrt(2 * math.pi)))
            bend = 0.5 / (sd * sd)
            for i in range(size):
                share[i] = level - bend * (x[i] - mean) * (x[i] - mean)
                top[i] = max(top[i], share[i])
        for k in range(components):
            share = work[k]
            for i in range(size):
                share[i] = _exp(share[i] - top[i])
                total[i] += share[i]
        for i in range(size):
            height += count[i] * (top[i] + _log(total[i]))
            total[i] = count[i] / total[i]
        for k in range(components):
            mean, share = mixture[MEAN, k], work[k]
            mass = first = second = 0.0
            for i in range(size):
                part, offset = share[i] * total[i], x[i] - mean
                mass += part
                first += part * offset
                second += part * offset * offset
            sums[0, k] += mass
            sums[1, k] += first
            sums[2, k] += second
    return height


@helper
def _maximise(old: Floats, sums: Floats, held: Floats, floor: float, new: Floats) -> None:
    spare, claimed = 1.0, _TINY
    for k in range(old.shape[1]):
        if math.isnan(held[WEIGHT, k]):
            claimed += sums[0, k]
        else:
            spare -= held[WEIGHT, k]
    for k in range(old.shape[1]):
        mass = sums[0, k] + _TINY
        pull = sums[1, k] / mass
        shift = pull if math.isnan(held[MEAN, k]) else held[MEAN, k] - old[MEAN, k]
        variance = sums[2, k] / mass - shift * (2 * pull - shift)
        new[WEIGHT, k] = spare * mass / claimed
        new[MEAN, k] = old[MEAN, k] + shift
        new[SD, k] = math.sqrt(max(variance, floor * floor))
        for row in range(3):
            if not math.isnan(held[row, k]):
                new[row, k] = held[row, k]


@helper
def _leap(
    start: Floats, once: Floats, twice: Floats, most: float, floor: float, to: Floats
) -> None:
    """Extrapolate two steps (SQUAREM: Varadhan and Roland 2008), staying among valid mixtures."""
    speed = bend = _TINY
    for k in range(start.shape[1]):
        # Each change is measured by how much the data can tell of it.
        weight, sd = start[WEIGHT, k], start[SD, k]
        for row in range(3):
            scale = 1 / weight if row == WEIGHT else row * weight / (sd * sd)
            speed += scale * (once[row, k] - start[row, k]) ** 2
            bend += scale * (twice[row, k] - 2 * once[row, k] + start[row, k]) ** 2
    reach = min(max(math.sqrt(speed / bend), 1.0), most)
    for _ in range(12):
        valid = True
        for k in range(start.shape[1]):
            for row in range(3):
                step, turn = once[row, k] - start[row, k], twice[row, k] - once[row, k]
                to[row, k] = start[row, k] + reach * (2 * step + reach * (turn - step))
            to[SD, k] = max(to[SD, k], min(floor, twice[SD, k]))
            valid = valid and to[WEIGHT, k] > 0
        if valid:
            return
        reach = (reach + 1) / 2
    _copy(twice, to)


@helper
def _copy(source: Floats, target: Floats) -> None:
    for row in range(3):
        for k in range(source.shape[1]):
            target[row, k] = source[row, k]


@vector_kernel
def climb(
    points: Floats,
    counts: Floats,
    mixtures: Floats,
    held: Floats,
    floor: float,
    cycles: int,
    tolerance: float,
    longest_leap: float,
) -> Floats:
    """Improve each mixture in place, and return the log-likelihoods.

    A cycle is three EM steps, with a leap before the third. A `longest_leap` of 1 gives plain EM.
    """
    components = mixtures.shape[2]
    heights, work = np.empty(len(mixtures)), np.empty((components + 2, _BLOCK))
    spare = np.empty((4, 3, components))
    sums, once, twice, far = spare[0], spare[1], spare[2], spare[3]
    for index in range(len(mixtures)):
        mixture, height, most = mixtures[index], -np.inf, 4.0
        for cycle in range(cycles + 1):
            earlier, height = height, _expect(points, counts, mixture, sums, work)
            if cycle == cycles or height - earlier < tolerance:
                break
            _maximise(mixture, sums, held, floor, once)
            plain = _expect(points, counts, once, sums, work)
            _maximise(once, sums, held, floor, twice)
            _leap(mixture, once, twice, min(most, longest_leap), floor, far)
            if _expect(points, counts, far, sums, work) >= plain:
                _maximise(far, sums, held, floor, mixture)
                most *= 2
            else:
                _copy(twice, mixture)
                most = max(2.0, most / 4)
        heights[index] = height
    return heights


def warm_up() -> None:
    points, mixtures = np.array([0.0, 1.0]), np.ones((1, 3, 1))
    climb(points, np.ones(2), mixtures, np.full((3, 1), np.nan), 0.01, 1, 0.0, 1.0)
    expect(points, np.ones(2), mixtures[0], np.empty((3, 1)))
