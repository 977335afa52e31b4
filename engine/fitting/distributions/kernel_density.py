"""The kernel density estimate: a small bell on every training value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from engine.arrays import Bools, Floats
from engine.data.dataset import Dataset, Question, Sample
from engine.errors import MarkovError
from engine.fitting import tuning
from engine.fitting.distributions.condensing import Tally, once_per_sample
from engine.fitting.distributions.kernel_sums import log_sums
from engine.fitting.distributions.law import Law, LawFit
from engine.fitting.distributions.normal import LOG_ROOT_TWO_PI
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import require_spread
from engine.fitting.distributions.plots import law_figures
from engine.fitting.protocol import Family, Fit, Offer, Setting
from engine.model import Model
from engine.presentation.blocks import Block, Text
from engine.presentation.numbers import number_text

BANDWIDTH = Setting(
    "bandwidth",
    "Bandwidth",
    "strength",
    tip="The width of each bell, in standard deviations of the data. Too narrow, and the estimate "
    "follows the training values and misses new ones.",
    grid=(0.003, 0.006, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.4, 0.55, 0.75, 1, 1.5),
)
_BINS_PER_BANDWIDTH, _KNOTS_PER_BANDWIDTH = 4, 8
_FEW_QUERIES = 1_000


@dataclass(frozen=True, eq=False)
class KernelLaw(Law):
    """`centres` are in bandwidths from `origin`."""

    centres: Tally
    origin: float
    bandwidth: float

    def log_density(self, x: Floats) -> Floats:
        level = math.log(self.centres.size * self.bandwidth) + LOG_ROOT_TWO_PI
        return self._log_sums((x - self.origin) / self.bandwidth) - level

    def _exact(self, z: Floats) -> Floats:
        return log_sums(self.centres.points, self.centres.counts, z)

    def _log_sums(self, z: Floats) -> Floats:
        """Where the queries outnumber a fine grid's knots, cubics between those are quicker."""
        low, high = self.centres.quantiles(np.array([0.001, 0.999]))
        cells = int((high - low) * _KNOTS_PER_BANDWIDTH) + 1
        if len(z) <= max(2 * cells, _FEW_QUERIES):
            return np.asarray(self._exact(z)[0])
        height, slope = self._exact(low + np.arange(cells + 1) / _KNOTS_PER_BANDWIDTH)
        slope, rise = slope / _KNOTS_PER_BANDWIDTH, np.diff(height)
        cubic = slope[1:] + slope[:-1] - 2 * rise
        square = rise - slope[:-1] - cubic
        place = (np.clip(z, low, high) - low) * _KNOTS_PER_BANDWIDTH
        cell = place.astype(np.int64)
        t = place - cell
        found = height[cell] + t * (slope[cell] + t * (square[cell] + t * cubic[cell]))
        # In a wide gap between values the logarithm has a corner, which no cubic follows.
        rough = (z < low) | (z > high) | (np.abs(cubic) > 1e-3)[cell]
        found[rough] = self._exact(z[rough])[0]
        return np.asarray(found)

    def cdf(self, x: Floats) -> Floats:
        """Only plots need this, so it may be as coarse as they are."""
        span = np.ptp(self.centres.quantiles(np.array([0.01, 0.99])))
        centres = self.centres.binned(max(span / 100, 1))
        z = (x - self.origin) / self.bandwidth
        return np.asarray(special.ndtr(z[:, None] - centres.points) @ centres.counts / centres.size)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.origin + self.bandwidth * rng.normal(self.centres.quantiles(rng.random(size)))


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelFit(LawFit):
    bandwidth: float

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        answer = (
            f"A bell of width {number_text(self.bandwidth)} on every value: "
            f"{number_text(self.tuned[BANDWIDTH.key])} of the data's standard deviation."
        )
        note = (
            "A narrower bell always fits the training values better, so only the holdout score can "
            "judge it. With no count of parameters, it has no AIC, BIC or posterior."
        )
        density, *others = law_figures(self.law, sample, held_out)
        return [Text(answer), density, Text(note, "note"), *others]


@once_per_sample
def _summary(values: Floats) -> tuple[float, float, Tally]:
    """The standard deviation, the rounding step, and enough points for any width on the grid."""
    sd, tally = require_spread(values), Tally.of(values)
    return sd, tally.rounding_step, tally.binned(sd * BANDWIDTH.grid[0] / _BINS_PER_BANDWIDTH)


@dataclass(frozen=True, eq=False)
class KernelDensity(Family):
    """`kde` tunes its bandwidth, and `kde:0.1` has one of 0.1 standard deviations."""

    def __post_init__(self) -> None:
        _ = self._setting

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        default = data.question is Question.DISTRIBUTION
        return [Offer(keyword, "Kernel density estimate", default, group="Distributions")]

    @property
    def title(self) -> str:
        return "Kernel density estimate"

    @property
    def _setting(self) -> Setting:
        typed = _checked(self.argument) if self.argument else None
        return replace(BANDWIDTH, default=typed)

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return [self._setting]

    def fit(self, train: Sample) -> Fit:
        if not len(train.values):
            raise MarkovError("There are no values to fit.")
        sd, step, tally = _summary(train.values)
        # Bells narrower than the rounding would win by predicting the rounding itself.
        least = step / 2
        grid = [each for each in BANDWIDTH.grid if each * sd >= least] or BANDWIDTH.grid[-1:]
        share = _checked(tuning.strength(self, replace(self._setting, grid=grid), train))
        width = share * sd
        tally = tally if share >= BANDWIDTH.grid[0] else Tally.of(train.values)
        tally, origin = tally.binned(width / _BINS_PER_BANDWIDTH), float(tally.points[0])
        flaw = (
            f"The values are rounded to {number_text(step)}, and bells this narrow score well only "
            "by predicting the rounding."
        )
        return KernelFit(
            parameters=None,
            flaw=flaw if width < least else "",
            tuned={BANDWIDTH.key: share},
            law=KernelLaw(Tally((tally.points - origin) / width, tally.counts), origin, width),
            bandwidth=width,
        )


def _checked(bandwidth: float | str) -> float:
    return Parameter(BANDWIDTH.key, "The bandwidth", Domain.POSITIVE).checked(bandwidth)
