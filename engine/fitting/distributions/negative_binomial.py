"""The negative binomial (failures before the r-th success) and the geometric, where r is 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.errors import MarkovError
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
    falling_root,
)
from engine.fitting.distributions.poisson import Poisson
from engine.fitting.distributions.priors import (
    Hyperparameter,
    beta_prior,
    chance_update,
)
from engine.fitting.posteriors import Update
from engine.fitting.protocol import Nesting, Offer, Setting
from engine.model import Model

CHANCE = Parameter("p", "Chance of success p", Domain.PROBABILITY, ("theta", "θ"))
_FROM_ONE = Setting(
    "from_one",
    "Count the success too (1, 2, 3, …)",
    "flag",
    False,
    tip="Otherwise it counts the failures before the first success: 0, 1, 2, …",
)
# With r this many times the mean, the variance is a Poisson's to seven digits.
_POISSON_LIMIT = 1e7


def _log_ways(x: Floats, r: float) -> Floats:
    """The log of (x + r - 1 choose x)."""
    return np.asarray(-np.log(x + r) - special.betaln(r, x + 1))


@dataclass(frozen=True)
class NegativeBinomialLaw(Law):
    r: float
    p: float
    least: int = 0

    def log_density(self, x: Floats) -> Floats:
        failures = x - self.least
        chances = self.r * np.log(self.p) + special.xlog1py(failures, -self.p)
        ways = 0 if self.r == 1 else _log_ways(failures, self.r)
        return np.where(failures >= 0, ways + chances, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return np.where(
            x < self.least, 0, special.betainc(self.r, np.floor(x) - self.least + 1, self.p)
        )

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.least + rng.negative_binomial(self.r, self.p, size).astype(np.float64)


def _require_possible(p: float | None, failures: Floats) -> None:
    if p == 0 or (p == 1 and failures.any()):
        raise MarkovError(f"With p = {p:g} these counts cannot occur.")


class Geometric(Parametric):
    heading = "Geometric"
    signature = (CHANCE,)

    @property
    def least(self) -> int:
        return int(bool(self.option(_FROM_ONE)))

    @property
    def kind_name(self) -> str:
        return "Geometric from 1" if self.least else self.heading

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        (plain,) = super().offers(keyword, data, editor)
        if not data.present.any() or data.values[data.present].min() != 1:
            return [plain]
        return [plain, replace(plain, title="Geometric from 1", options={_FROM_ONE.key: True})]

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return [*super().settings(data), _FROM_ONE]

    def law(self, *values: float) -> Law:
        return NegativeBinomialLaw(1, values[0], self.least)

    def estimate(self, x: Floats) -> Estimate:
        if x.min() < self.least:
            raise MarkovError("The data include 0, and this geometric starts at 1.")
        _require_possible(self.fixed.get("p"), x - self.least)
        p = self.fixed.get("p", 1 / (1 + x.mean() - self.least))
        return Estimate([p], smooth=p < 1)

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return beta_prior("p")

    def update(self, x: Floats, prior: list[float]) -> Update:
        return chance_update(prior, len(x), (x - self.least).sum(), 0)


class NegativeBinomial(Parametric):
    heading = "Negative binomial"
    signature = (Parameter("r", "Successes r", Domain.POSITIVE, ("size", "n")), CHANCE)

    def law(self, *values: float) -> Law:
        return NegativeBinomialLaw(values[0], values[1])

    def estimate(self, x: Floats) -> Estimate:
        r, p, mean = self.fixed.get("r"), self.fixed.get("p"), float(x.mean())
        _require_possible(p, x)
        if r is None and not mean:
            raise MarkovError("Every count is 0, so r cannot be fitted.")
        if r is None and p is None and x.var() <= mean:
            note = "The counts vary no more than a Poisson's, so this is the Poisson fit."
            return Estimate(
                [_POISSON_LIMIT * mean, 1 / (1 + 1 / _POISSON_LIMIT)], note, smooth=False
            )
        if r is None:
            tally = Tally.of(x)

            def slope(r: float) -> float:
                ways = tally.mean(special.digamma(tally.points + r) - special.digamma(r))
                return ways + (math.log(p) if p else -math.log1p(mean / r))

            r = falling_root(slope, 1, 1e300 if p else _POISSON_LIMIT * mean)
        return Estimate([r, p or r / (r + mean)], smooth=mean > 0)

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return beta_prior("p") if "r" in self.fixed else []

    def update(self, x: Floats, prior: list[float]) -> Update:
        r = self.fixed["r"]
        return chance_update(prior, r * len(x), x.sum(), _log_ways(x, r).sum())

    def special_case(self, smaller: Parametric) -> Nesting | None:
        if isinstance(smaller, Geometric) and not smaller.least:
            held = {"r": 1, **smaller.fixed}
            return Nesting.CHI_SQUARED if self.fixed.items() <= held.items() else None
        return Nesting.BOOTSTRAP if isinstance(smaller, Poisson) and not self.fixed else None
