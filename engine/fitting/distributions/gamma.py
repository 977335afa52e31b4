"""The gamma distribution, by shape and rate."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.exponential import RATE, Exponential
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
    falling_root,
    require_positive,
    require_spread,
)
from engine.fitting.distributions.priors import (
    Hyperparameter,
    gamma_prior,
    rate_update,
)
from engine.fitting.posteriors import Update
from engine.fitting.protocol import Nesting

SHAPE = Parameter("shape", "Shape k", Domain.POSITIVE, ("k", "alpha", "α"))
NO_MAXIMUM_AT_ZERO = "where the density is infinite for every shape below 1, so no fit is best"
# Past this shape, asymptotic series replace differences that would cancel.
_LARGE = 1e4


def _log_less_digamma(k: float) -> float:
    return 1 / (2 * k) + 1 / (12 * k * k) if k > _LARGE else math.log(k) - special.digamma(k)


@dataclass(frozen=True)
class GammaLaw(Law):
    shape: float
    rate: float

    def log_density(self, x: Floats) -> Floats:
        k, ratio = self.shape, x * (self.rate / self.shape)
        if k > _LARGE:
            peak = np.log(k / (2 * math.pi)) / 2 - 1 / (12 * k)
        else:
            peak = k * np.log(k) - k - special.gammaln(k)
        body = special.xlogy(k - 1, ratio) - k * (ratio - 1)
        return np.where(x >= 0, body + (peak + np.log(self.rate / k)), -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.gammainc(self.shape, self.rate * np.maximum(x, 0)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return np.maximum(rng.gamma(self.shape, 1 / self.rate, size), np.finfo(float).tiny)


class Gamma(Parametric):
    heading = "Gamma"
    signature = (SHAPE, RATE)

    def law(self, *values: float) -> Law:
        return GammaLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        shape, rate = self.fixed.get("shape"), self.fixed.get("rate")
        require_waits(x, "a gamma value", shape)
        if shape is None and rate is None:
            require_spread(x)
            ratio = x / x.mean()
            gap = float(np.mean(ratio - 1 - np.log(ratio)))
            shape = falling_root(lambda k: _log_less_digamma(k) - gap, 1)
        elif shape is None:
            assert rate
            mean_log = float(np.log(x * rate).mean())
            shape = falling_root(lambda k: mean_log - special.digamma(k), 1)
        return Estimate([shape, rate or shape / x.mean()])

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return gamma_prior("the rate", self.estimate(x).values[1]) if "shape" in self.fixed else []

    def update(self, x: Floats, prior: list[float]) -> Update:
        shape = self.fixed["shape"]
        constant = special.xlogy(shape - 1, x).sum() - len(x) * math.lgamma(shape)
        return rate_update("rate", prior, len(x) * shape, x.sum(), constant)

    def special_case(self, smaller: Parametric) -> Nesting | None:
        if not isinstance(smaller, Exponential):
            return None
        held = {"shape": 1, **smaller.fixed}
        return Nesting.CHI_SQUARED if self.fixed.items() <= held.items() else None


def require_waits(x: Floats, name: str, shape: float | None) -> None:
    """Zeros have a finite, positive density only when the shape is exactly 1."""
    at_zero = "where this shape has no finite, positive density" if shape else NO_MAXIMUM_AT_ZERO
    require_positive(x, name, "" if shape == 1 and x.any() else at_zero)
