"""Intervals and p-values for a curve's coefficients.

With independent noise they are the exact t and F ones. With AR(1) noise they are averaged over ρ,
weighted by its restricted likelihood. Taking the fitted ρ as known would claim a false trend two
or three times too often on a short or strongly correlated series.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.curves.curve import Curve
from engine.fitting.curves.least_squares import over_correlation
from engine.fitting.intervals import INTERVAL


@dataclass(frozen=True, eq=False)
class Inference:
    """`cases` are the fits at several ρ, and `shares` their weights."""

    curve: Curve
    cases: Sequence[Curve]
    shares: Floats

    @classmethod
    def of(cls, curve: Curve) -> "Inference":
        problem = curve.problem
        if problem.clock is None or curve.penalty:
            return cls(curve, [curve], np.ones(1))
        nodes, logs = over_correlation(problem, lambda case: case.restricted_log_likelihood)
        shares = special.softmax(logs)
        counts = shares > 1e-20
        cases = [Curve.given(problem, problem.whitened(z)) for z in nodes[counts]]
        return cls(curve, cases, shares[counts])

    def _laws(self, weights: Floats) -> tuple[Floats, Floats]:
        """For each case and each row of weights: that sum of the coefficients, and its error."""
        problem = self.curve.problem
        turn = weights @ problem.to_features
        centres = [turn @ case.coefficients + weights[:, 0] * problem.centre for case in self.cases]
        errors = [np.hypot.reduce(turn @ case.error_root, axis=1, initial=0) for case in self.cases]
        unknown = (weights[:, problem.unidentifiable] != 0).any(axis=1)
        return np.where(unknown, np.nan, centres), np.where(unknown, np.nan, errors)

    def intervals(self, weights: Floats) -> Floats:
        """The lower ends, then the upper ends, of the 95% intervals."""
        (centres, errors), freedom = self._laws(weights), self.curve.freedom
        each = centres + errors * special.stdtrit(freedom, INTERVAL)[:, None, None]
        low, high = each.min(axis=1), each.max(axis=1)
        for _ in range(36 if len(self.cases) > 1 else 0):
            middle = (low + high) / 2
            cdf = self.shares @ special.stdtr(freedom, (middle[:, None] - centres) / errors)
            below = cdf < INTERVAL[:, None]
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return np.asarray(high)

    def p_values(self, weights: Floats) -> Floats:
        centres, errors = self._laws(weights)
        tails = [
            self.shares @ special.stdtr(self.curve.freedom, s * centres / errors) for s in (1, -1)
        ]
        return np.asarray(2 * np.minimum(*tails))

    def only(self, feature: int) -> Floats:
        """The weights that pick one coefficient."""
        return np.eye(1, len(self.curve.problem.design.features), feature)

    def joint_p_value(self, features: list[int]) -> float:
        """For the hypothesis that these identifiable features are all unneeded.

        They must include every higher power of themselves, so that the basis does not matter.
        """
        if len(features) == 1:
            return float(self.p_values(self.only(features[0]))[0])
        at = [self.curve.problem.kept.index(index) for index in features]

        def p_value(case: Curve) -> float:
            spread = np.asarray(np.linalg.qr(case.error_root[at].T, "r"))
            ratio = np.square(np.linalg.solve(spread.T, case.coefficients[at])).mean()
            return float(special.fdtrc(len(at), case.freedom, ratio))

        return math.fsum(self.shares * [p_value(case) for case in self.cases])
