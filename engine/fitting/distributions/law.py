"""A distribution with every parameter chosen, and the fit that holds one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Dataset, Sample
from engine.fitting.protocol import Fit


class Law(ABC):
    """For counts, `log_density` is the log of a probability."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Floats: ...

    def scores(self, x: Floats) -> Floats:
        """`log_density`, in which overflow and the log of 0 are ordinary events."""
        with np.errstate(all="ignore"):
            found = self.log_density(x)
        return np.where(np.isnan(found), -np.inf, found)

    def quantiles(self, levels: Floats, low: float, high: float) -> Floats:
        """The least x with cdf(x) >= level, by bisection outwards from a likely range."""
        reach = high - low or abs(high) or 1.0
        lows, highs = np.full(len(levels), low), np.full(len(levels), high)
        with np.errstate(all="ignore"):
            for _ in range(60):
                too_high, too_low = self.cdf(lows) >= levels, self.cdf(highs) < levels
                if not (too_high.any() or too_low.any()):
                    break
                lows, highs = lows - reach * too_high, highs + reach * too_low
                reach *= 4
            for _ in range(44):
                middles = (lows + highs) / 2
                below = self.cdf(middles) < levels
                lows, highs = np.where(below, middles, lows), np.where(below, highs, middles)
        return highs

    def parts(self, x: Floats) -> list[Floats]:
        """The densities that add up to this one, if it is a mixture."""
        return []


@dataclass(frozen=True, eq=False, kw_only=True)
class LawFit(Fit):
    law: Law

    def log_likelihoods(self, sample: Sample) -> Floats:
        return self.law.scores(sample.values)

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        return like.with_values(np.where(like.present, self.law.draw(rng, like.size), np.nan))


def height_text(fit: Fit, sample: Sample) -> str:
    return f"Its log-likelihood is {sample.total(fit.log_likelihoods(sample)):.3f}."
