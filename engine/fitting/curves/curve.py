"""A curve with its coefficients and its noise chosen."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.fitting.curves.features import Columns
from engine.fitting.curves.least_squares import Problem, Whitened, chunks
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
        parts = [self.coefficients @ self.problem.matrix(columns, at) for at in chunks(rows)]
        return self.problem.centre + self.problem.unit * np.concatenate(parts)

    def forecast(self, sample: Sample) -> tuple[Floats, Floats, Floats]:
        """Given all the values before it: each value's mean, its sd as a share of σ, and the
        variance that the coefficients' uncertainty adds, as a share of that.
        """
        present = np.flatnonzero(sample.data.present)
        places = np.flatnonzero(sample.mask[present])
        parts = [self._forecast(sample.data, present, at) for at in chunks(places)]
        mean, fresh, leverage = map(np.concatenate, zip(*parts, strict=True))
        return mean, fresh, leverage

    def _forecast(self, data: Dataset, present: Ints, at: Ints) -> tuple[Floats, Floats, Floats]:
        problem, rows = self.problem, present[at]
        matrix, fresh = problem.matrix(data.columns, rows), np.ones(len(rows))
        level = np.full(len(rows), problem.centre)
        if problem.clock:
            before = present[np.maximum(at - 1, 0)]
            kept, fresh = carried(self.correlation, problem.clock.between(data, before, rows))
            matrix -= kept * problem.matrix(data.columns, before)
            level += kept * (data.values[before] - problem.centre)
        mean = level + problem.unit * (self.coefficients @ matrix)
        return mean, fresh, np.square(self.root.T @ matrix).sum(axis=0) / fresh**2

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
    def freedom(self) -> float:
        """The points less the coefficients, of which a ridge leaves only a part free."""
        problem = self.problem
        if not self.penalty:
            return problem.size - problem.rank
        return problem.size - float(np.square(problem.best.triangle[:-1, :-1] @ self.root).sum())

    @property
    def unbiased_sd(self) -> float:
        return self.sd * math.sqrt(self.problem.size / self.freedom)

    def band(self, columns: Columns, rows: Ints) -> tuple[Floats, Floats]:
        """The curve, and the half-width that holds 95% of new values, knowing no neighbours."""
        matrix = self.problem.matrix(columns, rows)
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
