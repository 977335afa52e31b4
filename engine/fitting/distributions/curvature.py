"""Large-sample laws of estimates, from the curvature of the log-likelihood at its peak."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.parameters import Domain
from engine.fitting.posteriors import Quantiles

# Each domain is stretched over the whole line, so that no interval can leave it.
_STRETCH = {Domain.POSITIVE: (np.log, np.exp), Domain.PROBABILITY: (special.logit, special.expit)}
_UNCHANGED = (np.positive, np.positive)
# Steps are sized to lower the log-likelihood by about this much, whatever the units.
_DROP = 1e-3


def _step(drop: Callable[[Floats], float], axis: Floats, step: float) -> float:
    for _ in range(40):
        fall = drop(step * axis)
        if _DROP / 4 < fall < _DROP * 4:
            return step
        step *= min(max(math.sqrt(_DROP / fall), 0.03), 30) if fall > 0 else 30
    return math.nan


def normal_approximation(
    log_likelihood: Callable[[Floats], float], peak: Sequence[float], domains: Sequence[Domain]
) -> list[Quantiles] | None:
    """One law for each parameter, or None if the peak is not smooth and rounded."""
    maps = [_STRETCH.get(domain, _UNCHANGED) for domain in domains]

    def drop(move: Floats) -> float:
        sides = (centre + move, centre - move)
        points = [[back(at) for (_, back), at in zip(maps, side, strict=True)] for side in sides]
        return top - sum(log_likelihood(np.array(point)) for point in points) / 2

    def law(index: int, error: float) -> Quantiles:
        back, limit = maps[index][1], 600 if domains[index] in _STRETCH else np.inf
        return lambda u: back(np.clip(centre[index] + error * special.ndtri(u), -limit, limit))

    with np.errstate(all="ignore"):
        centre = np.array([out(value) for (out, _), value in zip(maps, peak, strict=True)])
        top, axes = log_likelihood(np.array(peak)), np.eye(len(peak))
        steps = np.array(
            [
                _step(drop, axis, 1e-4 * (abs(at) or 1))
                for axis, at in zip(axes, centre, strict=True)
            ]
        )
        if not np.isfinite(steps).all():
            return None
        moves = axes * steps
        information = np.diag([2 * drop(move) for move in moves])
        for i, j in itertools.combinations(range(len(peak)), 2):
            mixed = (drop(moves[i] + moves[j]) - drop(moves[i] - moves[j])) / 2
            information[i, j] = information[j, i] = mixed
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] < _DROP * 1e-6:
        return None
    errors = steps * np.sqrt(np.diag(np.linalg.inv(information)))
    return [law(index, error) for index, error in enumerate(errors)]
