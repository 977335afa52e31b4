"""The editable conjugate priors that several families share.

A default that needs a scale takes it from the data, so that it is proper and free of their units.
"""

from dataclasses import dataclass

from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.posteriors import Quantiles, Update, beta_update, gamma_update
from engine.fitting.protocol import Family, Setting
from engine.presentation.numbers import number_text


@dataclass(frozen=True)
class Hyperparameter:
    """A number in a prior."""

    key: str
    label: str
    default: float
    tip: str
    domain: Domain = Domain.POSITIVE

    def setting(self) -> Setting:
        blank = number_text(self.default)
        return Setting(self.key, self.label, "number", tip=self.tip, blank=blank, group="Priors")

    def value(self, family: Family) -> float:
        given = family.options.get(self.key)
        if given is None:
            return self.default
        return Parameter(self.key, self.label, self.domain).checked(given)


def gamma_prior(of: str, typical: float) -> list[Hyperparameter]:
    """Gamma(1, 1/typical): as much as one observation tells."""
    return [
        Hyperparameter("prior_shape", "Gamma shape", 1.0, f"The prior of {of} is a gamma law."),
        Hyperparameter(
            "prior_rate",
            "Gamma rate",
            1 / typical,
            f"The prior mean of {of} is shape / rate. By default it suits the data's scale.",
        ),
    ]


def beta_prior(of: str) -> list[Hyperparameter]:
    tip = f"The prior of {of} is Beta(α, β). With 1 and 1, every value is as likely."
    return [
        Hyperparameter("prior_alpha", "Beta α", 1.0, tip),
        Hyperparameter("prior_beta", "Beta β", 1.0, tip),
    ]


def noise_prior(typical: float) -> list[Hyperparameter]:
    return [
        Hyperparameter(
            "prior_sd", "Guess at σ", typical, "By default, the spread seen in the data."
        ),
        Hyperparameter(
            "prior_sd_worth", "Worth of the σ guess", 1.0, "As a number of observations."
        ),
    ]


def noise_prior_text(guess: float, worth: float) -> str:
    return f"1/σ² ~ {gamma_text(worth / 2, worth * guess**2 / 2)}"


def gamma_text(shape: float, rate: float) -> str:
    return f"Gamma(shape {number_text(shape)}, rate {number_text(rate)})"


def rate_update(
    name: str, prior: list[float], events: float, exposure: float, constant: float
) -> Update:
    """For a log-likelihood of constant + events log θ - exposure θ."""
    shape, rate = prior
    log_mean, posterior = gamma_update(shape, rate, events, exposure)
    return Update(f"{name} ~ {gamma_text(shape, rate)}", constant + log_mean, {name: posterior})


def chance_update(prior: list[float], successes: float, failures: float, constant: float) -> Update:
    """For a log-likelihood of constant + successes log p + failures log(1-p)."""
    alpha, beta = prior
    log_mean, posterior = beta_update(alpha, beta, successes, failures)
    marginals: dict[str, Quantiles] = {"p": posterior}
    text = f"p ~ Beta({number_text(alpha)}, {number_text(beta)})"
    return Update(text, constant + log_mean, marginals)
