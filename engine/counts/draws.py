"""The random draws of a rule. Parameters are arrays, with one element for each case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats

# How far a float may be from a whole number, or past 0 or 1, through rounding alone.
NOISE = 1e-15
SLACK = 1e-12
# From here up, differences of log factorials would lose too many digits.
_LARGE = 50_000


def is_whole(values: Floats) -> Bools:
    return np.abs(values - np.rint(values)) <= SLACK + 4 * NOISE * np.abs(values)


@dataclass(frozen=True)
class Domain:
    """The values that a parameter may take."""

    wanted: str
    low: float = 0.0
    high: float = np.inf
    whole: bool = False
    above_zero: bool = False

    def allows(self, values: Floats) -> Bools:
        inside = np.isfinite(values) & (values >= self.low - SLACK) & (values <= self.high + SLACK)
        if self.above_zero:
            inside &= values > 0
        return inside & is_whole(values) if self.whole else inside

    def tidy(self, values: Floats) -> Floats:
        return np.clip(np.rint(values) if self.whole else values, self.low, self.high)


@dataclass(frozen=True)
class Draw:
    """`log_mass(k, *parameters)` is called only for whole k within `support(*parameters)`."""

    usage: str
    meaning: str
    domains: tuple[Domain, ...]
    support: Callable[..., tuple[Any, Any]]
    moments: Callable[..., tuple[Floats, Floats]]
    log_mass: Callable[..., Floats]


def _log_gamma(values: Floats) -> Floats:
    from scipy.special import gammaln

    result: Floats = gammaln(values)
    return result


def _log_factorial(counts: Floats) -> Floats:
    top = counts.max(initial=0)
    if top < counts.size / 2:
        return _log_gamma(np.arange(1.0, top + 2))[counts.astype(np.intp)]
    return _log_gamma(counts + 1)


def _times(count: Floats, logarithm: Floats) -> Floats:
    """The product, in which 0 × log 0 is 0."""
    return count * np.maximum(logarithm, -1e300)


def _log_poisson(k: Floats, mean: Floats) -> Floats:
    """Large counts take the saddle-point form (Loader 2000), in which nothing large cancels."""
    plain = _times(k, np.log(mean)) - mean - _log_gamma(k + 1)
    if k.max(initial=0) < _LARGE:
        return plain
    gap = k - mean
    series = 1 / (12 * k) - 1 / (360 * k**3)
    large = gap - k * np.log1p(gap / mean) - 0.5 * np.log(2 * np.pi * k) - series
    return np.where(k < 500, plain, large)


def _poisson(k: Floats, mean: Floats) -> Floats:
    if k.max(initial=0) >= _LARGE:
        return _log_poisson(k, mean)
    return _times(k, np.log(mean)) - mean - _log_factorial(k)


def _ways(k: Floats, rest: Floats, p: Floats, q: Floats) -> Floats:
    """The binomial log mass of k and `rest`, which may be large or fractional."""
    n = k + rest
    return _log_poisson(k, n * p) + _log_poisson(rest, n * q) - _log_poisson(n, n)


def _binomial(k: Floats, n: Floats, p: Floats) -> Floats:
    if n.max(initial=0) >= _LARGE:
        return _ways(k, n - k, p, 1 - p)
    ways = _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)
    return ways + _times(k, np.log(p)) + _times(n - k, np.log1p(-p))


def _negative_binomial(k: Floats, size: Floats, p: Floats) -> Floats:
    return np.where(size > 0, np.log(size / (size + k)) + _ways(k, size, 1 - p, p), 0.0)


_MEAN = Domain("a mean of 0 or more")
_TRIALS = Domain("a whole number of trials, 0 or more", whole=True)
_CHANCE = Domain("a probability from 0 to 1", high=1.0)
_SUCCESS = Domain("a probability above 0 and at most 1", high=1.0, above_zero=True)
_END = Domain("whole numbers", low=-np.inf, whole=True)

FAMILIES = {
    "Poisson": Draw(
        "Poisson(mean)",
        "the number of events, when they come independently",
        (_MEAN,),
        lambda mean: (0.0, np.where(mean > 0, np.inf, 0.0)),
        lambda mean: (mean, mean),
        _poisson,
    ),
    "Binomial": Draw(
        "Binomial(n, p)",
        "the successes in n trials, each with probability p",
        (_TRIALS, _CHANCE),
        lambda n, p: (n * (p == 1), n * (p > 0)),
        lambda n, p: (n * p, n * p * (1 - p)),
        _binomial,
    ),
    "Bernoulli": Draw(
        "Bernoulli(p)",
        "1 with probability p, and otherwise 0",
        (_CHANCE,),
        lambda p: (1.0 * (p == 1), 1.0 * (p > 0)),
        lambda p: (p, p * (1 - p)),
        lambda k, p: np.where(k == 1, np.log(p), np.log1p(-p)),
    ),
    "Geometric": Draw(
        "Geometric(p)",
        "the failures before the first success: 0, 1, 2, …",
        (_SUCCESS,),
        lambda p: (0.0, np.where(p < 1, np.inf, 0.0)),
        lambda p: ((1 - p) / p, (1 - p) / p**2),
        lambda k, p: np.log(p) + _times(k, np.log1p(-p)),
    ),
    "NegativeBinomial": Draw(
        "NegativeBinomial(n, p)",
        "the failures before the nth success",
        (Domain("a number of successes of 0 or more"), _SUCCESS),
        lambda size, p: (0.0, np.where((p < 1) & (size > 0), np.inf, 0.0)),
        lambda size, p: (size * (1 - p) / p, size * (1 - p) / p**2),
        _negative_binomial,
    ),
    "Uniform": Draw(
        "Uniform(low, high)",
        "a whole number from low to high, both included",
        (_END, _END),
        lambda low, high: (low, high),
        lambda low, high: ((low + high) / 2, (high - low) * (high - low + 2) / 12),
        lambda k, low, high: -np.log1p(high - low) + 0 * k,
    ),
}
