"""The binomial distribution: successes in n tries."""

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
from engine.fitting.distributions.negative_binomial import CHANCE
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
)
from engine.fitting.distributions.priors import (
    Hyperparameter,
    beta_prior,
    chance_update,
)
from engine.fitting.posteriors import Update
from engine.fitting.protocol import Offer
from engine.model import Model

# The search for n stops at this many times the largest count, where the law is all but Poisson.
_MOST_TRIES = 1e4


def _log_ways(x: Floats, n: float) -> Floats:
    return np.asarray(-math.log1p(n) - special.betaln(n - x + 1, x + 1))


@dataclass(frozen=True)
class BinomialLaw(Law):
    n: float
    p: float

    def log_density(self, x: Floats) -> Floats:
        chances = special.xlogy(x, self.p) + special.xlog1py(self.n - x, -self.p)
        return np.where((x >= 0) & (x <= self.n), _log_ways(x, self.n) + chances, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        inside = special.betaincc(np.floor(x) + 1, self.n - np.floor(x), self.p)
        return np.select([x < 0, x >= self.n], [0, 1], inside)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.binomial(int(self.n), self.p, size).astype(np.float64)


class Binomial(Parametric):
    heading = "Binomial"
    signature = (Parameter("n", "Tries n", Domain.WHOLE, ("size", "trials")), CHANCE)

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        (fitted,) = super().offers(keyword, data, editor)
        most = int(data.values[data.present].max(initial=1))
        tosses = most == 1 and fitted.default
        prompt = "The parameters to fix, such as n=10 or n=10, p=1/2"
        known = replace(fitted, default=tosses, prompt=prompt)
        return [
            replace(known, name=f"{keyword}:n={most}, p=1/2", title="Binomial with a fair chance"),
            replace(known, name=f"{keyword}:n={most}", title="Binomial with known tries"),
            replace(fitted, default=fitted.default and not tosses),
        ]

    def law(self, *values: float) -> Law:
        return BinomialLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        n, p = self.fixed.get("n") or self._best_tries(x), self.fixed.get("p")
        if x.max() > n:
            raise MarkovError(f"The data include {x.max():g}, which is more than n = {n:g} tries.")
        if p in (0, 1) and (x != n * p).any():
            raise MarkovError(f"With p = {p:g} these counts cannot occur.")
        p = x.mean() / n if p is None else p
        return Estimate([n, p], smooth="n" in self.fixed and 0 < p < 1)

    def _best_tries(self, x: Floats) -> float:
        """The likelihood has one peak in n (DeRiggi 1983), so bisect on its slope."""
        tally, mean, p = Tally.of(x), x.mean(), self.fixed.get("p")
        if p is None and mean and x.var() >= mean:
            raise MarkovError(
                "The counts vary more than any binomial's, so no number of tries fits best. "
                "Fix n if you know it."
            )

        def height(n: int) -> float:
            return tally.mean(BinomialLaw(n, mean / n if p is None else p).scores(tally.points))

        low = max(int(x.max()), 1)
        high = int(low / p + 1 if p else low * _MOST_TRIES)
        while low < high:
            # The geometric middle keeps away from large n, where the slope is lost in rounding.
            middle = math.isqrt(low * high)
            low, high = (middle + 1, high) if height(middle + 1) > height(middle) else (low, middle)
        return low

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return beta_prior("p") if "n" in self.fixed else []

    def update(self, x: Floats, prior: list[float]) -> Update:
        n = self.fixed["n"]
        return chance_update(prior, x.sum(), (n - x).sum(), _log_ways(x, n).sum())
