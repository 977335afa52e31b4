"""Maximum likelihood for a formula whose parameters have no known sign or scale.

First match its quantiles to the data's, which needs no likelihood, then climb from there.
"""

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.errors import MarkovError
from engine.expressions import evaluate_array
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.drawn.formula import DrawnLaw, Formula
from engine.progress import checkpoint

_LEVELS = special.expit(np.linspace(-3, 3, 25))
_MOST_GUESSES, _MATCHED = 4_000, 3
_IMPOSSIBLE = 1e9


def _guesses(quantiles: Floats, count: int) -> Floats:
    """Each parameter may be a shape, a location, a scale or a rate, or the log of one."""
    middle, spread = float(np.median(quantiles)), float(np.std(quantiles)) or 1.0
    size = abs(middle) or spread
    likely = [1, 0.5, 3, middle, spread, 1 / size, 1 / spread, quantiles[0], quantiles[-1]]
    likely += [math.log(size), 0.1, 1 / (2 + size), -1]
    if len(likely) ** count <= _MOST_GUESSES:
        return np.array(list(itertools.product(likely, repeat=count)))
    return np.random.default_rng(0).choice(likely, (_MOST_GUESSES, count))


def matched(formula: Formula, fixed: Mapping[str, float], tally: Tally) -> list[dict[str, float]]:
    """A few sets of values that make the formula's quantiles like the data's, the best first."""
    from scipy.optimize import least_squares

    free = [name for name in formula.parameters if name not in fixed]
    if not free:
        return [dict(fixed)]
    wanted = tally.quantiles(_LEVELS)
    unit = float(np.std(wanted)) or float(np.abs(wanted).max()) or 1.0
    if len(formula.uniforms) == 1:
        draws, picks = _LEVELS[None], np.arange(len(_LEVELS))
    else:
        draws = np.random.default_rng(0).random((len(formula.uniforms), 400))
        picks = (_LEVELS * draws.shape[1]).astype(np.int64)
    given = {**fixed, **dict(zip(formula.uniforms, draws, strict=True))}

    def misses(points: Floats) -> Floats:
        checkpoint()
        x = evaluate_array(formula.node, given | dict(zip(free, points.T[..., None], strict=True)))
        # The asinh keeps wild guesses, and wild data, from swamping the rest.
        errors = np.arcsinh((np.sort(x)[..., picks] - wanted) / unit)
        return np.nan_to_num(errors, nan=1e3, posinf=1e3, neginf=-1e3)

    guesses = _guesses(wanted, len(free))
    starts = guesses[np.argsort(np.square(misses(guesses)).sum(axis=1), kind="stable")[:_MATCHED]]
    ends = []
    for start in starts:
        size = np.where(start == 0, unit, start)
        end = least_squares(
            lambda x, size: misses(x * size), start / size, args=(size,), x_scale="jac", max_nfev=40
        )
        values = end.x * size
        # Of two fits that mirror each other, the one with positive parameters is what was meant.
        ends.append((round(end.cost, 4), int((values < 0).sum()), values.tolist()))
    return [{**fixed, **dict(zip(free, values, strict=True))} for *_, values in sorted(ends)]


def most_likely(
    formula: Formula, fixed: Mapping[str, float], x: Floats, discrete: bool
) -> dict[str, float]:
    formula.require_one_draw()
    whole = Tally.of(x)
    tally = whole if discrete else whole.condensed()
    starts = matched(formula, fixed, whole)
    start = next((each for each in starts if not formula.obstacle(each, discrete)), None)
    if start is None:
        raise MarkovError(formula.obstacle(starts[0], discrete))
    free = [name for name in formula.parameters if name not in fixed]
    low, high = whole.points[0], whole.points[-1]
    unit = high - low or 1.0

    def named(point: Floats) -> dict[str, float]:
        return start | dict(zip(free, point.tolist(), strict=True))

    def cost(point: Floats) -> float:
        """Where some value is impossible, it slopes towards a support that holds them all."""
        checkpoint()
        law = DrawnLaw(formula, named(point), discrete)
        outside = max(law.support[0] - low, 0) + max(high - law.support[1], 0)
        if outside > 0:
            return _IMPOSSIBLE * (2 + min(outside / unit, 1e100))
        scores = law.scores(tally.points)
        if not np.isfinite(scores).all():
            return _IMPOSSIBLE * (1 + tally.mean(~np.isfinite(scores) * 1.0))
        return -tally.mean(scores) - (0 if discrete else math.log(unit))

    point = np.array([start[name] for name in free])
    best = named(_descend(cost, point, max(1e-8 / tally.size, 1e-12)) if free else point)
    if obstacle := formula.obstacle(best, discrete):
        raise MarkovError(obstacle)
    scores = DrawnLaw(formula, best, discrete).scores(np.array([low, high, *tally.points]))
    if not np.isfinite(scores).all():
        at = int(np.argmin(np.isfinite(scores)))
        value = [low, high, *tally.points][at]
        raise MarkovError(
            f"The data include {value:g}, where the formula has no finite, positive density."
        )
    return best


def _descend(cost: Callable[[Floats], float], point: Floats, tolerance: float) -> Floats:
    """Nelder-Mead, which needs no smoothness, restarted until that stops helping."""
    from scipy.optimize import minimize

    height = cost(point)
    for reach in (0.1, 0.01, 0.05, 0.01, 0.05):
        simplex = np.vstack([point, point + reach * np.diag(np.where(point == 0, 1, point))])
        options = {"initial_simplex": simplex, "xatol": np.inf, "fatol": tolerance}
        end = minimize(cost, point, method="Nelder-Mead", options=options)
        gain, point, height = height - end.fun, end.x, end.fun
        if gain < 100 * tolerance:
            break
    return point
