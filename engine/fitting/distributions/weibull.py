"""The Weibull distribution: (x / scale)^shape is exponential."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.exponential import Exponential
from engine.fitting.distributions.gamma import SHAPE, require_waits
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
    falling_root,
    require_spread,
)
from engine.fitting.distributions.priors import (
    Hyperparameter,
    gamma_text,
)
from engine.fitting.posteriors import Update, gamma_update
from engine.fitting.protocol import Nesting
from engine.presentation.numbers import number_text


@dataclass(frozen=True)
class WeibullLaw(Law):
    shape: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        k, ratio = self.shape, x / self.scale
        return np.where(
            x >= 0, np.log(k / self.scale) + special.xlogy(k - 1, ratio) - ratio**k, -np.inf
        )

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(-((np.maximum(x, 0) / self.scale) ** self.shape))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.scale * rng.weibull(self.shape, size)


def _best_scale(x: Floats, shape: float) -> float:
    return float(x.max() * np.mean((x / x.max()) ** shape) ** (1 / shape))


class Weibull(Parametric):
    heading = "Weibull"
    signature = (SHAPE, Parameter("scale", "Scale", Domain.POSITIVE, ("lambda", "λ")))

    def law(self, *values: float) -> Law:
        return WeibullLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        shape, scale = self.fixed.get("shape"), self.fixed.get("scale")
        require_waits(x, "a Weibull value", shape)
        if shape is None:
            require_spread(x, scale)
            tally = Tally.of(np.log(x / (scale or x.max()))).condensed()
            logs = tally.points

            def slope(k: float) -> float:
                powers = np.exp(np.minimum(k * logs, 600))
                level = 1 if scale else tally.mean(powers)
                return 1 / k + tally.mean(logs) - tally.mean(powers * logs) / level

            shape = falling_root(slope, 1)
        return Estimate([shape, scale or _best_scale(x, shape)])

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        if "shape" not in self.fixed:
            return []
        tip = "(guess / scale)^shape has a gamma prior with mean 1. By default the guess is fitted."
        return [
            Hyperparameter("prior_scale", "Guess at the scale", self.estimate(x).values[1], tip),
            Hyperparameter("prior_worth", "Worth of that guess", 1, "As a number of observations."),
        ]

    def update(self, x: Floats, prior: list[float]) -> Update:
        (guess, worth), k, n = prior, self.fixed["shape"], len(x)
        log_mean, rate = gamma_update(worth, worth, n, float(((x / guess) ** k).sum()))
        constant = n * math.log(k / guess) + special.xlogy(k - 1, x / guess).sum()
        text = f"({number_text(guess)} / scale)^{number_text(k)} ~ {gamma_text(worth, worth)}"
        return Update(
            text, constant + log_mean, {"scale": lambda u: guess * rate(1 - u) ** (-1 / k)}
        )

    def special_case(self, smaller: Parametric) -> Nesting | None:
        if not isinstance(smaller, Exponential):
            return None
        held = {"shape": 1, "scale": 1 / smaller.fixed.get("rate", math.nan)}
        return Nesting.CHI_SQUARED if self.fixed.items() <= held.items() else None
