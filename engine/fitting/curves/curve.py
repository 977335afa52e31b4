"""A curve with its coefficients and its noise chosen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.fitting.curves.features import Columns
from engine.fitting.curves.least_squares import Problem, Whitened
from engine.fitting.curves.noise import accumulate, carried


@dataclass(frozen=True, eq=False)
class Curve:
    """`coefficients` and `root` are in the problem's basis. `sd` is that of the noise, in y's."""

    problem: Problem
    coefficients: Floats
    root: Floats
    sd: float
    correlation: float
    penalty: float

    @classmethod
    def given(cls, problem: Problem, case: Whitened) -> "Curve":
        sd = problem.unit * math.sqrt(case.squares / case.size)
        return cls(problem, case.coefficients, case.root, sd, case.correlation, 0.0)

    @classmethod
    def of(cls, problem: Problem, penalty: float = 0.0) -> "Curve":
        if not penalty:
            return cls.given(problem, problem.best)
        coefficients, root, squares = problem.ridge(penalty)
        sd = problem.unit * math.sqrt(squares / problem.size)
        return cls(problem, coefficients, root, sd, problem.best.correlation, penalty)

    def mean(self, columns: Columns, rows: Ints) -> Floats:
        problem = self.problem
        every = np.zeros(len(problem.design.features))
        every[problem.kept] = problem.unit * self.coefficients
        return problem.centre + problem.design.combine(every, columns, rows)

    def forecast(self, sample: Sample) -> tuple[Floats, Floats | float]:
        """The mean and the sd of each value, given all the values before it."""
        data, clock = sample.data, self.problem.clock
        if clock is None or not len(sample.rows):
            return self.mean(data.columns, sample.rows), self.sd
        present = np.flatnonzero(data.present)
        places = np.searchsorted(present, sample.rows)
        first = max(places[0] - 1, 0)
        rows = present[first : places[-1] + 1]
        mean = self.mean(data.columns, rows)
        kept, fresh = carried(self.correlation, clock.gaps(data, rows))
        mean += kept * np.roll(data.values[rows] - mean, 1)
        return mean[places - first], self.sd * fresh[places - first]

    def draw(self, like: Dataset, rng: np.random.Generator) -> Floats:
        rows, values = np.flatnonzero(like.present), np.full(like.size, np.nan)
        errors = rng.normal(0, self.sd, len(rows))
        if clock := self.problem.clock:
            kept, fresh = carried(self.correlation, clock.gaps(like, rows))
            errors *= fresh
            accumulate.sized(len(rows))(kept, errors)
        values[rows] = self.mean(like.columns, rows) + errors
        return values

    @property
    def freedom(self) -> int:
        return self.problem.size - self.problem.rank

    @property
    def unbiased_sd(self) -> float:
        return self.sd * math.sqrt(self.problem.size / self.freedom)

    def band(self, columns: Columns, rows: Ints) -> tuple[Floats, Floats]:
        """The curve, and the half-width that holds 95% of new values, knowing no neighbours."""
        matrix = self.problem.design.matrix(columns, rows)[self.problem.kept]
        leverage = np.square(self.root.T @ matrix).sum(axis=0)
        reach = special.stdtrit(self.freedom, 0.975) * self.unbiased_sd
        return self.mean(columns, rows), reach * np.sqrt(1 + leverage)

    @property
    def estimates(self) -> Floats:
        """The coefficient of each feature as typed, or NaN if it is not identifiable."""
        found = self.problem.to_features @ self.coefficients
        found[0] += self.problem.centre
        return np.where(self.problem.unidentifiable, np.nan, found)

    @property
    def error_root(self) -> Floats:
        """The covariance of `coefficients` is this times its transpose."""
        return self.root * (self.unbiased_sd / self.problem.unit)
