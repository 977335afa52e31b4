"""Least squares by QR. One pass reduces the rows to small triangles, which serve every ρ and λ."""

import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Sample
from engine.errors import MarkovError
from engine.fitting.curves.design import Design
from engine.fitting.curves.features import Columns, read_features
from engine.fitting.curves.noise import Clock, carried
from engine.fitting.distributions.parametric import require_spread
from engine.presentation.numbers import counted

# A feature is dependent if the earlier ones leave less than this share of it unexplained.
_DEPENDENT = 1e-9
# ρ is sought as tanh(z), with z up to this size.
_FURTHEST_Z = 8.0
_NODES = 101
# As a share of the sd of y. Smaller residuals are rounding, and must not rank the models.
_LEAST_NOISE = 1e-9
# LAPACK takes this many rows on one thread. Its own threads would only fight those of the folds.
_PIECE = 512
# Rows are taken in chunks that stay in the cache, so the whole matrix never exists.
_CHUNK = 16_384


def _triangle(blocks: Iterable[Floats]) -> Floats:
    """R, where QR is the blocks' transposes stacked."""
    found = None
    for block in blocks:
        rows, width = block.T, len(block)
        if len(rows) > 2 * _PIECE > 8 * width:
            whole = len(rows) - len(rows) % _PIECE
            pieces = np.linalg.qr(rows[:whole].reshape(-1, _PIECE, width), mode="r")
            rows = np.vstack([np.reshape(pieces, (-1, width)), rows[whole:]])
        found = np.linalg.qr(rows if found is None else np.vstack([found, rows]), "r")
    assert found is not None
    return np.asarray(found)


def chunks(rows: Ints) -> list[Ints]:
    return np.split(rows, range(_CHUNK, len(rows), _CHUNK))


@dataclass(frozen=True, eq=False)
class Whitened:
    """The problem once its errors are made independent: R of [kept features, y], for one ρ."""

    triangle: Floats
    size: int
    correlation: float = 0.0
    log_determinant: float = 0.0

    @property
    def squares(self) -> float:
        return max(float(self.triangle[-1, -1]) ** 2, self.size * _LEAST_NOISE**2)

    @property
    def log_likelihood(self) -> float:
        spread = math.log(2 * math.pi * self.squares / self.size)
        return -self.size / 2 * (spread + 1) - self.log_determinant

    @property
    def restricted_log_likelihood(self) -> float:
        """With the coefficients and σ integrated out, up to a constant."""
        pivots = np.abs(np.diag(self.triangle)[:-1])
        spread = (self.size - len(pivots)) / 2 * math.log(self.squares)
        return -spread - float(np.log(pivots).sum()) - self.log_determinant

    @cached_property
    def root(self) -> Floats:
        """The coefficients' covariance is σ² root rootᵀ."""
        return np.linalg.inv(self.triangle[:-1, :-1]).astype(np.float64)

    @property
    def coefficients(self) -> Floats:
        return self.root @ self.triangle[:-1, -1]


class Problem:
    """y is held as (y - centre) / unit. `kept` lists the features that add to the rank."""

    def __init__(self, text: str, sample: Sample, timed: bool, orthogonal: bool) -> None:
        data, rows, y = sample.data, sample.rows, sample.values
        if len(rows) < 2:
            raise MarkovError("A curve needs at least two points.")
        self.size, self.centre, self.unit = len(rows), float(y.mean()), require_spread(y)
        features = read_features(text, data.columns, rows)
        self.design = Design(features, data.columns, rows, orthogonal)
        self.clock = Clock.of(data) if timed else None

        def block(at: Ints) -> Floats:
            scaled = (data.values[at] - self.centre) / self.unit
            return np.vstack([self.design.matrix(data.columns, at), scaled])

        if self.clock is None:
            now = _triangle(map(block, chunks(rows)))
        else:
            gaps = self.clock.gaps(data, rows)
            self._gaps, self._counts = np.unique(gaps, return_counts=True)
            groups = np.split(np.argsort(gaps, kind="stable"), np.cumsum(self._counts)[:-1])
            pairs = [
                _triangle(np.vstack([block(rows[at]), block(rows[at - 1])]) for at in chunks(group))
                for group in groups
            ]
            self._group = np.repeat(np.arange(len(pairs)), [len(each) for each in pairs])
            now, before = np.hsplit(np.vstack(pairs), 2)
        self.kept, self._relations = _independent(now[:, :-1])
        self.rank = len(self.kept)
        if self.size <= self.rank + timed:
            raise MarkovError(
                f"It needs more than {counted(self.size, 'point')} to leave any noise to measure."
            )
        self._now = now[:, [*self.kept, -1]]
        self._before = before[:, [*self.kept, -1]] if timed else self._now

    def matrix(self, columns: Columns, rows: Ints) -> Floats:
        return self.design.matrix(columns, rows)[self.kept]

    @cached_property
    def independent(self) -> Whitened:
        return Whitened(_triangle([self._now.T]), self.size)

    def whitened(self, z: float, scores_first: bool = True) -> Whitened:
        assert self.clock is not None
        correlation = self.clock.correlation(z)
        kept, fresh = carried(correlation, self._gaps)
        rows = (self._now - kept[self._group, None] * self._before) / fresh[self._group, None]
        determinant = float(self._counts @ np.log(fresh))
        # The first value's gap is infinite, so its row comes last.
        rows[-1] *= scores_first
        return Whitened(
            _triangle([rows.T]), self.size - (not scores_first), correlation, determinant
        )

    @cached_property
    def best(self) -> Whitened:
        if self.clock is None or self.is_exact:
            return self.independent
        return self.whitened(_highest(lambda z: self.whitened(z).log_likelihood))

    def given_first(self) -> Whitened:
        """The best fit that only conditions on the first value: that of Cochrane and Orcutt."""
        return self.whitened(_highest(lambda z: self.whitened(z, False).log_likelihood), False)

    @property
    def is_exact(self) -> bool:
        return bool(abs(self.independent.triangle[-1, -1]) < math.sqrt(self.size) * _LEAST_NOISE)

    def ridge(self, penalty: float) -> tuple[Floats, Floats, float]:
        """Minimise the squares plus λ times the squared coefficients of standardised features.

        Gives the coefficients, the root of their covariance, and the sum of squared residuals.
        """
        triangle = self.best.triangle
        sds = np.linalg.norm(self.independent.triangle[1:, :-1], axis=0) / math.sqrt(self.size)
        priors = np.column_stack([np.diag(math.sqrt(penalty) * sds), np.zeros(self.rank)])
        shrunk = Whitened(_triangle([triangle.T, priors.T]), self.size)
        residuals = triangle @ np.append(shrunk.coefficients, -1)
        return shrunk.coefficients, shrunk.root, max(residuals @ residuals, self.best.squares)

    @property
    def to_features(self) -> Floats:
        """From coefficients of the kept rows to those of the features, but for `centre`."""
        return self.unit * self.design.to_features[:, self.kept]

    @cached_property
    def unidentifiable(self) -> Bools:
        """The features whose coefficients can change with no change in the curve."""
        turn = self.design.to_features
        moved = np.abs(turn @ self._relations) > 1e-7 * (np.abs(turn) @ np.abs(self._relations))
        return np.asarray(moved.any(axis=1))


def _independent(matrix: Floats) -> tuple[list[int], Floats]:
    """The columns that the earlier ones don't span, and for each other, a combination that is 0."""
    kept: list[int] = []
    basis, relations = np.empty((len(matrix), 0)), np.empty((matrix.shape[1], 0))
    for index, column in enumerate(matrix.T):
        rest = column - basis @ (column @ basis)
        rest -= basis @ (rest @ basis)
        if np.linalg.norm(rest) > _DEPENDENT * max(float(np.linalg.norm(column)), 1):
            kept.append(index)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            continue
        relation = np.zeros(matrix.shape[1])
        relation[kept], relation[index] = np.linalg.lstsq(matrix[:, kept], column)[0], -1
        relations = np.column_stack([relations, np.where(np.abs(relation) > 1e-7, relation, 0)])
    return kept, relations


def _highest(height: Callable[[float], float]) -> float:
    """The z at which a function of z = atanh ρ peaks."""
    from scipy.optimize import minimize_scalar

    grid = np.array([-_FURTHEST_Z, -3, -1.5, -0.6, 0, 0.6, 1.2, 2, 3, 5, _FURTHEST_Z])
    top = int(np.argmax([height(z) for z in grid]))
    bounds = grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]
    return float(minimize_scalar(lambda z: -height(z), bounds=bounds, options={"xatol": 1e-7}).x)


def over_correlation(
    problem: Problem, log_function: Callable[[Whitened], float]
) -> tuple[Floats, Floats]:
    """Averages a function over a uniform ρ: nodes in z that crowd round its peak, and the log of
    each one's part of the average.
    """

    def height(z: float) -> float:
        return log_function(problem.whitened(z)) - math.log(2 * math.cosh(z) ** 2)

    peak, width = _highest(height), 1.5 / math.sqrt(problem.size)
    ends = np.arcsinh((np.array([-_FURTHEST_Z, _FURTHEST_Z]) - peak) / width)
    even = np.linspace(ends[0], ends[1], _NODES)
    nodes, spacing = peak + width * np.sinh(even), width * np.cosh(even) * (even[1] - even[0])
    return nodes, np.array([height(z) for z in nodes]) + np.log(spacing)


_problems: weakref.WeakKeyDictionary[Sample, dict[object, Problem]] = weakref.WeakKeyDictionary()


def problem_for(text: str, sample: Sample, timed: bool, orthogonal: bool = True) -> Problem:
    """Kept while the sample lives, as the fit, the evidence and every λ share it."""
    known, key = _problems.setdefault(sample, {}), (text, timed, orthogonal)
    if key not in known:
        known[key] = Problem(text, sample, timed, orthogonal)
    return known[key]
