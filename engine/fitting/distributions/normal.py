"""The normal distribution, and the log-normal, which is normal on a log scale."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
    require_positive,
    require_spread,
)
from engine.fitting.distributions.priors import (
    Hyperparameter,
    noise_prior,
    noise_prior_text,
)
from engine.fitting.posteriors import Quantiles, Update, noise_update, student
from engine.presentation.numbers import number_text

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


@dataclass(frozen=True)
class NormalLaw(Law):
    mean: float
    sd: float

    def log_density(self, x: Floats) -> Floats:
        return np.asarray(
            -0.5 * ((x - self.mean) / self.sd) ** 2 - (np.log(self.sd) + LOG_ROOT_TWO_PI)
        )

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.ndtr((x - self.mean) / self.sd))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return rng.normal(self.mean, self.sd, size)


class LogNormalLaw(NormalLaw):
    def log_density(self, x: Floats) -> Floats:
        logs = np.log(x)
        return super().log_density(logs) - logs

    def cdf(self, x: Floats) -> Floats:
        return super().cdf(np.log(np.maximum(x, 0)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return np.exp(super().draw(rng, size))


class Normal(Parametric):
    heading = "Normal"
    baseline = True
    signature = (
        Parameter("mean", "Mean μ", Domain.REAL, ("mu", "μ")),
        Parameter("sd", "Standard deviation σ", Domain.POSITIVE, ("sigma", "σ")),
    )

    def law(self, *values: float) -> Law:
        return NormalLaw(*values)

    @property
    def _held(self) -> list[float | None]:
        return [self.fixed.get(each.key) for each in self.signature]

    def estimate(self, x: Floats) -> Estimate:
        mean, sd = self._held
        return Estimate([x.mean() if mean is None else mean, sd or require_spread(x, mean)])

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        mean, sd = self._held
        of_mean = [
            Hyperparameter(
                "prior_mean", "Guess at μ", x.mean(), "By default, the data's mean.", Domain.REAL
            ),
            Hyperparameter(
                "prior_mean_worth", "Worth of that guess", 1, "As a number of observations."
            ),
        ]
        return (of_mean if mean is None else []) + (
            [] if sd else noise_prior(require_spread(x, mean))
        )

    def update(self, x: Floats, prior: list[float]) -> Update:
        """The normal-inverse-gamma prior, or the half of it that is not fixed."""
        (mean, sd), n, (mean_key, sd_key) = self._held, len(x), (p.key for p in self.signature)
        squares = float(np.square(x - (x.mean() if mean is None else mean)).sum())
        texts, evidence = [], 0.0
        marginals: dict[str, Quantiles] = {}
        if mean is None:
            guess, worth = prior[:2]
            squares += worth * n / (worth + n) * (x.mean() - guess) ** 2
            evidence -= math.log1p(n / worth) / 2
            texts.append(f"μ ~ Normal(mean {number_text(guess)}, variance σ²/{number_text(worth)})")
        if sd is None:
            sd_guess, sd_worth = prior[-2:]
            log_density, marginals[sd_key] = noise_update(sd_guess, sd_worth, n, squares)
            freedom = sd_worth + n
            spread = math.sqrt((sd_worth * sd_guess**2 + squares) / freedom)
            texts.append(noise_prior_text(sd_guess, sd_worth))
        else:
            log_density = -n * (math.log(sd) + LOG_ROOT_TWO_PI) - squares / (2 * sd**2)
            freedom, spread = math.inf, sd
        if mean is None:
            centre = (worth * guess + x.sum()) / (worth + n)
            marginals = {
                mean_key: student(centre, spread / math.sqrt(worth + n), freedom)
            } | marginals
        return Update(", and ".join(texts), evidence + log_density, marginals)


class LogNormal(Normal):
    heading = "Log-normal"
    baseline = False
    signature = (
        Parameter("μ", "Mean of the log, μ", Domain.REAL, ("mu", "meanlog")),
        Parameter("σ", "Standard deviation of the log, σ", Domain.POSITIVE, ("sigma", "sdlog")),
    )

    def law(self, *values: float) -> Law:
        return LogNormalLaw(*values)

    def _logs(self, x: Floats) -> Floats:
        require_positive(x, "a log-normal value", "and a log-normal value is always above 0")
        return np.log(x)

    def estimate(self, x: Floats) -> Estimate:
        return super().estimate(self._logs(x))

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return super().hyperparameters(self._logs(x))

    def update(self, x: Floats, prior: list[float]) -> Update:
        logs = self._logs(x)
        update = super().update(logs, prior)
        return replace(update, log_evidence=update.log_evidence - float(logs.sum()))
