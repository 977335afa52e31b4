"""The exponential distribution: the wait for an event that comes at a steady rate."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.errors import MarkovError
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import Estimate, Parametric, require_positive
from engine.fitting.distributions.priors import Hyperparameter, gamma_prior, rate_update
from engine.fitting.posteriors import Update

RATE = Parameter("rate", "Rate λ", Domain.POSITIVE, ("lambda", "λ"))


@dataclass(frozen=True)
class ExponentialLaw(Law):
    rate: float

    def log_density(self, x: Floats) -> Floats:
        return np.where(x >= 0, np.log(self.rate) - self.rate * x, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self.rate * np.maximum(x, 0))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.exponential(1 / self.rate, size)


class Exponential(Parametric):
    heading = "Exponential"
    signature = (RATE,)

    def law(self, *values: float) -> Law:
        return ExponentialLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        require_positive(x, "an exponential value")
        if self.free and not x.any():
            raise MarkovError("Every value is 0, so the rate would be infinite.")
        return Estimate([self.fixed.get("rate") or 1 / x.mean()])

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return gamma_prior("the rate", self.estimate(x).values[0])

    def update(self, x: Floats, prior: list[float]) -> Update:
        return rate_update("rate", prior, len(x), x.sum(), 0)
