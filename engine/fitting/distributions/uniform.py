"""The uniform distribution between two ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
)
from engine.fitting.distributions.priors import (
    Hyperparameter,
)
from engine.fitting.posteriors import Quantiles, Update
from engine.fitting.protocol import Fit, Setting
from engine.presentation.numbers import number_text

_ROOM = Setting(
    "room",
    "Allow for values beyond those seen",
    "flag",
    True,
    tip="Fitted ends touch the extreme training values, so one held-out value beyond them would "
    "score minus infinity. This gives each a tail with the chance 1/(n+1) of a new record.",
)


@dataclass(frozen=True)
class UniformLaw(Law):
    """Flat from low to high, but for Pareto tails that hold the chances `below` and `above`."""

    low: float
    high: float
    below: float = 0.0
    above: float = 0.0

    @property
    def _inside(self) -> float:
        return 1 - self.below - self.above

    @property
    def _power(self) -> float:
        """The one at which the density is continuous."""
        return self._inside / (max(self.below, self.above) or 1)

    def _stretch(self, x: Floats) -> Floats:
        reach = np.maximum(x, self.high) - np.minimum(x, self.low)
        return np.asarray(reach / (self.high - self.low))

    def log_density(self, x: Floats) -> Floats:
        possible = ((x >= self.low) | (self.below > 0)) & ((x <= self.high) | (self.above > 0))
        level = np.log(self._inside / (self.high - self.low))
        return np.where(possible, level - (self._power + 1) * np.log(self._stretch(x)), -np.inf)

    def cdf(self, x: Floats) -> Floats:
        tail = self._stretch(x) ** -self._power
        flat = self.below + self._inside * (x - self.low) / (self.high - self.low)
        return np.select(
            [x < self.low, x > self.high], [self.below * tail, 1 - self.above * tail], flat
        )

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        side = rng.choice(3, size, p=[self.below, self._inside, self.above])
        beyond = rng.pareto(self._power, size)
        return self.low + (self.high - self.low) * np.choose(
            side, [-beyond, rng.random(size), 1 + beyond]
        )


class Uniform(Parametric):
    heading = "Uniform"
    signature = (
        Parameter("low", "Lower end", Domain.REAL, ("a", "min")),
        Parameter("high", "Upper end", Domain.REAL, ("b", "max")),
    )

    def law(self, *values: float) -> Law:
        return UniformLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        low, high = self.fixed.get("low", x.min()), self.fixed.get("high", x.max())
        if x.min() < low or x.max() > high:
            outside = x.min() if x.min() < low else x.max()
            raise MarkovError(f"The data include {outside:g}, which is beyond the fixed end.")
        if low == high:
            raise MarkovError("Every value is the same, so there is no spread to fit.")
        return Estimate([low, high], smooth=False)

    def predictor(self, train: Sample) -> Fit:
        fit = self.fit(train)
        if not self.option(_ROOM):
            return fit
        below, above = ((end.key not in self.fixed) / (train.size + 1) for end in self.signature)
        low, high = fit.values
        return replace(fit, law=UniformLaw(low, high, below, above))

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return [*super().settings(data), _ROOM]

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        low, high = self.estimate(x).values
        quarter = (high - low) / 4
        tip = "The prior is sure that the range reaches this far: by default, inside the data."
        ends = {
            "low": Hyperparameter(
                "prior_low", "Lower end is below", low + quarter, tip, Domain.REAL
            ),
            "high": Hyperparameter(
                "prior_high", "Upper end is above", high - quarter, tip, Domain.REAL
            ),
        }
        power = Hyperparameter("prior_power", "Pareto shape", 1, "As a number of observations.")
        return [*(ends[each.key] for each in self.free), power]

    def update(self, x: Floats, prior: list[float]) -> Update:
        """The Pareto prior on the width, two-sided if both ends are free."""
        free, power, n = [each.key for each in self.free], prior[-1], len(x)
        ends = self.fixed | dict(zip(free, prior, strict=False))
        if ends["low"] >= ends["high"]:
            raise MarkovError("The prior's lower end must be below its upper end.")
        low, high = min(ends["low"], x.min()), max(ends["high"], x.max())
        width = high - low
        evidence = power * math.log((ends["high"] - ends["low"]) / width) - n * math.log(width)
        evidence -= sum(math.log1p(n / (power + extra)) for extra in range(len(free)))
        marginals: dict[str, Quantiles] = {
            "low": lambda u: high - width * u ** (-1 / (power + n)),
            "high": lambda u: low + width * (1 - u) ** (-1 / (power + n)),
        }
        text = (
            f"the range covers {number_text(ends['low'])} to {number_text(ends['high'])}, and "
            f"reaches further by a Pareto law of shape {number_text(power)}"
        )
        return Update(text, evidence, {key: marginals[key] for key in free})
