"""A likelihood-ratio test, with its p-value from chi-squared or from a parametric bootstrap."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.data.dataset import Sample
from engine.errors import MarkovError
from engine.fitting.protocol import Fit
from engine.fitting.scoring import FIT_ERRORS, reason
from engine.presentation.numbers import number_text
from engine.progress import checkpoint

LEVEL = 0.05
REPLICATES = 199


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`statistic` is twice the log likelihood ratio, and `replicate` draws one under the null.

    `freedom` is None where chi-squared does not apply, and then `p` waits for a bootstrap.
    """

    title: str
    if_kept: str
    if_rejected: str
    statistic: float
    freedom: int | None
    replicate: Callable[[np.random.Generator], float]
    replicates: int = 0
    exceeded: int = 0
    failure: str = ""

    @property
    def p(self) -> float | None:
        if self.replicates:
            return (self.exceeded + 1) / (self.replicates + 1)
        if self.statistic == math.inf:
            return 0.0
        if self.freedom is None:
            return None
        from scipy.special import chdtrc

        return float(chdtrc(self.freedom, max(self.statistic, 0))) if self.freedom > 0 else 1.0

    @property
    def needs_bootstrap(self) -> bool:
        return self.freedom is None and self.statistic < math.inf

    @property
    def method(self) -> str:
        if self.replicates:
            return f"bootstrap of {self.replicates:,}"
        if self.statistic == math.inf:
            return "an impossible step"
        if self.freedom is None:
            return "needs a bootstrap"
        return f"χ², {max(self.freedom, 0):,} d.f."

    @property
    def sentence(self) -> str:
        p = self.p
        if p is None:
            why = self.failure or "Chi-squared cannot be trusted here, so run the bootstrap."
            return f"{self.title}: no p-value yet. {why}"
        if self.replicates and not self.exceeded:
            size = f"p ≤ {number_text(p, 2)}"
        elif p == 0 and self.statistic < math.inf:
            size = "p < 1e-300"
        else:
            size = f"p = {number_text(p, 2) if p < 0.99 else 1}"
        return f"{self.if_rejected if p <= LEVEL else self.if_kept} ({size})."


def log_likelihood(fit: Fit, sample: Sample) -> float:
    return sample.total(fit.log_likelihoods(sample))


def bootstrapped(test: Hypothesis, seed: int, replicates: int = REPLICATES) -> Hypothesis:
    """Compare the statistic with its values on data that are generated under the null."""
    statistics, failure = [], ""
    for index, rng in enumerate(np.random.default_rng(seed).spawn(replicates)):
        checkpoint(index / replicates, f"Bootstrap: {test.title}")
        try:
            statistics.append(test.replicate(rng))
            if math.isnan(statistics[-1]):
                statistics.pop()
                raise MarkovError("The likelihood ratio is not defined.")
        except FIT_ERRORS as error:
            failure = f"The bootstrap failed. {reason(error)}"
    if 2 * len(statistics) < replicates:
        return replace(test, failure=failure)
    # Discrete data give ties, which rounding must not break.
    bar = test.statistic * (1 - 1e-9) - 1e-9
    exceeded = sum(each >= bar for each in statistics)
    return replace(test, replicates=len(statistics), exceeded=exceeded)
