"""Maximises a costly likelihood of a few parameters with few evaluations."""

import itertools
from collections.abc import Callable

import numpy as np

from engine.arrays import Floats
from engine.progress import checkpoint

Objective = Callable[[Floats], float]
_SETTLED = 1e-7
# Differences are taken this many standard errors apart.
_PROBE = 0.02
_WIDEST_PROBE = 0.05
_LONGEST_STEP = 4.0


def climb(height: Objective, start: Floats, rounds: int) -> tuple[Floats, float, bool]:
    """The peak, its height, and whether the search settled.

    Newton's method, with differences taken along the axes of the last curvature, so that a narrow
    ridge looks round. Against a wall of minus infinity the simplex method takes over.
    """
    point, level, size = start, height(start), len(start)
    probes = 1e-3 * np.eye(size)
    for _ in range(rounds if size else 0):
        checkpoint()
        ahead, behind = (
            np.array([height(point + way * each) for each in probes]) for way in (1, -1)
        )
        with np.errstate(invalid="ignore"):
            slopes, bends = (ahead - behind) / 2, np.diag(2 * level - ahead - behind)
            for i, j in itertools.combinations(range(size), 2):
                both = height(point + probes[i] + probes[j])
                bends[i, j] = bends[j, i] = ahead[i] + ahead[j] - level - both
        if not np.isfinite(bends).all():
            return _by_simplex(height, point)
        strengths, axes = np.linalg.eigh(bends)
        strengths = np.maximum(np.abs(strengths), 1e-11)
        directions = axes.T @ probes
        lengths = np.linalg.norm(directions, axis=1)
        moves = np.clip(
            axes.T @ slopes / strengths, -_LONGEST_STEP / lengths, _LONGEST_STEP / lengths
        )
        before = level
        point, level = _along(
            height, point, level, moves @ directions, float(moves @ axes.T @ slopes)
        )
        if level - before < _SETTLED:
            return point, level, True
        probes = (
            directions * np.minimum(_PROBE / np.sqrt(strengths), _WIDEST_PROBE / lengths)[:, None]
        )
    return point, level, not size


def _along(
    height: Objective, point: Floats, level: float, step: Floats, promised: float
) -> tuple[Floats, float]:
    for _ in range(12):
        if (reached := height(point + step)) > level:
            break
        if promised < _SETTLED:
            return point, level
        step, promised = step / 3, promised / 3
    else:
        return point, level
    # Gaining more than a parabola would is the mark of a peak at the end of a parameter's range.
    if reached - level > 0.58 * promised:
        for _ in range(4):
            if (further := height(point + 2 * step)) <= reached:
                break
            step, reached = 2 * step, further
    return point + step, reached


def _by_simplex(height: Objective, start: Floats) -> tuple[Floats, float, bool]:
    from scipy.optimize import minimize

    point, settled = start, False
    for reach in (0.3, 0.05):
        corners = point + reach * np.vstack([np.zeros(len(point)), -np.eye(len(point))])
        options = {"initial_simplex": corners, "xatol": 1e-6, "fatol": _SETTLED}
        found = minimize(
            lambda at: min(-height(at), 1e300), point, method="Nelder-Mead", options=options
        )
        point, settled = found.x, bool(found.success)
    return point, height(point), settled
