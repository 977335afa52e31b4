"""A curve with its coefficients and its noise chosen, and what they allow one to infer."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.fitting.curves.features import Columns
from engine.fitting.curves.least_squares import Problem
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
    def of(cls, problem: Problem, penalty: float = 0.0) -> "Curve":
        best = problem.best
        plain = best.coefficients, best.root, best.squares
        coefficients, root, squares = problem.ridge(penalty) if penalty else plain
        sd = problem.unit * math.sqrt(squares / problem.size)
        return cls(problem, coefficients, root, sd, best.correlation, penalty)

    def given_first(self) -> "Curve":
        best = self.problem.given_first()
        sd = self.problem.unit * math.sqrt(best.squares / best.size)
        return Curve(self.problem, best.coefficients, best.root, sd, best.correlation, 0.0)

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

    @property
    def reach(self) -> float:
        """How many standard errors a 95% interval spans on each side."""
        return float(special.stdtrit(self.freedom, 0.975))

    def band(self, columns: Columns, rows: Ints) -> tuple[Floats, Floats]:
        """The curve, and the half-width that holds 95% of new values, knowing no neighbours."""
        matrix = self.problem.design.matrix(columns, rows)[self.problem.kept]
        leverage = np.square(self.root.T @ matrix).sum(axis=0)
        return self.mean(columns, rows), self.reach * self.unbiased_sd * np.sqrt(1 + leverage)

    @property
    def estimates(self) -> Floats:
        """The coefficient of each feature as typed, or NaN if it is not identifiable."""
        found = self.problem.to_features @ self.coefficients
        found[0] += self.problem.centre
        return np.where(self.problem.unidentifiable, np.nan, found)

    @property
    def _error_root(self) -> Floats:
        return self.problem.to_features @ self.root * (self.unbiased_sd / self.problem.unit)

    def error(self, weights: Floats) -> float:
        """The standard error of a weighted sum of the estimates."""
        return math.hypot(*(weights @ self._error_root))

    @property
    def errors(self) -> Floats:
        return np.asarray(np.hypot.reduce(self._error_root, axis=1, initial=0))

    @property
    def p_values(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(
                2 * special.stdtr(self.freedom, -np.abs(self.estimates / self.errors))
            )

    def joint_p_value(self, features: list[int]) -> float:
        """The F test that these identifiable features are all unneeded.

        They must include every higher power of themselves, so that the basis does not matter.
        """
        at = [self.problem.kept.index(index) for index in features]
        spread = np.linalg.qr(self.root[at].T, "r") * (self.unbiased_sd / self.problem.unit)
        ratio = np.square(np.linalg.solve(spread.T, self.coefficients[at])).mean()
        return float(special.fdtrc(len(at), self.freedom, ratio))
