"""The Poisson distribution: independent counts of events that come at a steady rate."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import Estimate, Parametric
from engine.fitting.distributions.priors import Hyperparameter, gamma_prior, rate_update
from engine.fitting.posteriors import Update


@dataclass(frozen=True)
class PoissonLaw(Law):
    rate: float

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(special.xlogy(x, self.rate) - self.rate - special.gammaln(x + 1))

    def cdf(self, x: Floats) -> Floats:
        return np.where(x < 0, 0, special.pdtr(np.floor(x), self.rate))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.poisson(self.rate, size).astype(np.float64)


class Poisson(Parametric):
    heading = "Poisson"
    baseline = True
    signature = (Parameter("rate", "Mean λ", Domain.POSITIVE, ("mean", "lambda", "λ")),)

    def law(self, *values: float) -> Law:
        return PoissonLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        rate = self.fixed.get("rate", x.mean())
        return Estimate([rate], smooth=rate > 0)

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return gamma_prior("the mean", x.mean() or 1)

    def update(self, x: Floats, prior: list[float]) -> Update:
        return rate_update("rate", prior, x.sum(), len(x), -special.gammaln(x + 1).sum())
