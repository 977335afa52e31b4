"""Student's t distribution, shifted and scaled: a bell with heavy tails."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.normal import Normal
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import (
    Estimate,
    Parametric,
    require_spread,
)
from engine.fitting.protocol import Nesting

_FEWEST_DEGREES, _MOST_DEGREES = 0.2, 1e7
# As a share of the typical distance from the median. Only tied values drive the scale so low.
_LEAST_SCALE = 1e-6


@dataclass(frozen=True)
class StudentLaw(Law):
    location: float
    scale: float
    df: float

    def log_density(self, x: Floats) -> Floats:
        df, z = self.df, (x - self.location) / self.scale
        peak = np.log(special.poch(df / 2, 0.5) / (np.sqrt(math.pi * df) * self.scale))
        return np.asarray(peak - (df + 1) / 2 * np.log1p(z * z / df))

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.stdtr(self.df, (x - self.location) / self.scale))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.location + self.scale * rng.standard_t(self.df, size)


def _cost(point: Floats, tally: Tally) -> tuple[float, Floats]:
    """Minus the mean log density at (location, log scale, 1/df), and its gradient.

    In 1/df the normal limit is an ordinary boundary, not an endless plateau.
    """
    location, scale, df = point[0], math.exp(point[1]), 1 / point[2]
    z = (tally.points - location) / scale
    pull = (df + 1) * z / (df + z * z)
    stretch = tally.mean(pull * z)
    if df > 1e3:
        # The difference of digammas would cancel.
        excess = 1 / (2 * df**2) - 1 / (4 * df**4)
    else:
        excess = special.digamma((df + 1) / 2) - special.digamma(df / 2) - 1 / df
    by_tail = -(excess - tally.mean(np.log1p(z * z / df)) + stretch / df) * df * df / 2
    height = tally.mean(StudentLaw(location, scale, df).log_density(tally.points))
    return -height, -np.array([tally.mean(pull) / scale, stretch - 1, by_tail])


class Student(Parametric):
    heading = "Student t"
    signature = (
        Parameter("location", "Location μ", Domain.REAL, ("mean", "mu", "μ")),
        Parameter("scale", "Scale σ", Domain.POSITIVE, ("sigma", "σ")),
        Parameter("df", "Degrees of freedom ν", Domain.POSITIVE, ("nu", "ν")),
    )

    def law(self, *values: float) -> Law:
        return StudentLaw(*values)

    def estimate(self, x: Floats) -> Estimate:
        from scipy.optimize import minimize

        location, scale, df = (self.fixed.get(each.key) for each in self.signature)
        if location is not None and scale and df:
            return Estimate([location, scale, df])
        spread = scale or require_spread(x, location)
        tally = Tally.of(x).condensed()
        lower, middle, upper = tally.quantiles(np.array([0.25, 0.5, 0.75]))
        centre = middle if location is None else location
        unit = scale or (upper - lower) / 2 or spread
        tally = Tally((tally.points - centre) / unit, tally.counts)
        bounds = np.array(
            [
                (-np.inf, np.inf) if location is None else (0, 0),
                (0, 0) if scale else (math.log(_LEAST_SCALE), 300),
                (1 / df, 1 / df) if df else (1 / _MOST_DEGREES, 1 / _FEWEST_DEGREES),
            ]
        )
        # The likelihood can have one peak near the normal and another with heavy tails.
        starts = [(0, 0, 0.7), (tally.mean(tally.points), math.log(spread / unit), 0)]
        options = {"ftol": 1e-15, "gtol": 1e-8}
        ends = [
            minimize(
                _cost, np.clip(start, *bounds.T), (tally,), jac=True, bounds=bounds, options=options
            )
            for start in starts
        ]
        shift, log_scale, tail = min(ends, key=lambda end: end.fun).x
        values = [centre + unit * shift, unit * math.exp(log_scale), df or 1 / tail]
        if not scale and log_scale < math.log(_LEAST_SCALE * 10):
            flaw = "It has collapsed on one value, where its likelihood has no limit."
            return Estimate(values, flaw=flaw, smooth=False)
        if not df and tail <= bounds[2, 0]:
            note = "The tails are no heavier than a normal's, so this is the normal fit."
            return Estimate(values, note, smooth=False)
        if not df and tail >= bounds[2, 1]:
            note = f"The degrees of freedom are at their lower limit of {_FEWEST_DEGREES}."
            return Estimate(values, note, smooth=False)
        return Estimate(values)

    def special_case(self, smaller: Parametric) -> Nesting | None:
        return Nesting.BOOTSTRAP if type(smaller) is Normal and not self.fixed else None
