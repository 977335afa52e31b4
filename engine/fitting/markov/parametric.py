"""Fits the parameters in a drawn chain's formulas, within the ranges of their sliders."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.building import build
from engine.data.dataset import Dataset, Sample
from engine.errors import LimitError, MarkovError
from engine.expressions import evaluate_array, names, parse
from engine.fitting.intervals import Z_95, boundary_notes, parameter_table
from engine.fitting.markov.chain_fit import ChainFit
from engine.fitting.markov.transitions import Transitions
from engine.model import Model, is_rest
from engine.presentation.blocks import Block, Table
from engine.presentation.numbers import listed
from engine.progress import checkpoint
from engine.rounding import FLOAT_NOISE

MOST_PARAMETERS = 60
_PROBES, _STARTS = 256, 3
_STEP = 1e-6
_AT_EDGE = 1e-6
# Below this chance the logarithm continues as a straight line, which leads the search back.
_FLOOR = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class ParametricFit(ChainFit):
    model: Model
    estimates: Table

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        return [self.estimates, *super().blocks(sample, held_out)]

    def as_model(self, data: Dataset) -> Model | None:
        return self.model


class _Formulas:
    """The edges' values at many points at once. A point gives each slider's place, from 0 to 1."""

    def __init__(self, model: Model, places: Ints) -> None:
        size = len(places)
        cells = sorted(
            (int(places[model.index_of(x)]) * size + int(places[model.index_of(y)]), text)
            for (x, y), text in model.edges.items()
        )
        self.keys = np.array([key for key, _ in cells])
        self.rows = self.keys // size
        self._firsts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        self._rests = np.array([is_rest(text) for _, text in cells])
        texts = ["0" if is_rest(text) else text for _, text in cells]
        distinct, self._which = np.unique(texts, return_inverse=True)
        self._trees = [parse(str(text)) for text in distinct]
        used = {name for tree in self._trees for name in names(tree)}
        free = [each for each in model.parameters if each.name in used and each.high > each.low]
        self._fixed = model.values
        self.names = [each.name for each in free]
        self.low = np.array([float(each.low) for each in free])
        self.width = np.array([float(each.high - each.low) for each in free])
        self.drawn = (np.array([float(each.value) for each in free]) - self.low) / self.width

    def at(self, points: Floats) -> Floats:
        """The parameters' own values."""
        values: Floats = self.low + self.width * np.clip(points, 0, 1)
        return values

    def values(self, points: Floats) -> Floats:
        """One row of edge values for each row of `points`."""
        points = np.atleast_2d(points)
        given = self._fixed | dict(zip(self.names, self.at(points).T, strict=True))
        distinct = np.empty((len(points), len(self._trees)))
        for index, tree in enumerate(self._trees):
            distinct[:, index] = evaluate_array(tree, given)
        values = np.nan_to_num(distinct, nan=-1, posinf=1e9, neginf=-1e9)[:, self._which]
        left = -self.excess(values) / np.maximum(np.bincount(self.rows, self._rests), 1)
        return np.where(self._rests, left[:, self.rows], values)

    def excess(self, values: Floats) -> Floats:
        """How far each row's sum is above 1."""
        sums: Floats = np.add.reduceat(values, self._firsts, axis=-1)
        return sums - 1

    def slopes(self, point: Floats) -> Floats:
        """The derivative of each edge, one row for each parameter."""
        steps = _STEP * np.eye(len(point))
        above, below = np.minimum(point + steps, 1), np.maximum(point - steps, 0)
        widths: Floats = (above - below).diagonal()[:, None]
        return (self.values(above) - self.values(below)) / widths

    def valid(self, values: Floats) -> Bools:
        summing = np.abs(self.excess(values)).max(axis=-1) <= FLOAT_NOISE
        usable: Bools = summing & (values.min(axis=-1) >= -FLOAT_NOISE)
        return usable


def fit_parameters(
    model: Model, places: Ints, states: Sequence[str], counts: Transitions
) -> ParametricFit:
    """`places` says where each of the model's states is among `states`, which `counts` uses."""
    if model.arrays is not None or not (formulas := _Formulas(model, places)).names:
        raise MarkovError(
            "The chain has no parameters to fit. Type a letter on an edge to add one."
        )
    if len(formulas.names) > MOST_PARAMETERS:
        raise LimitError(f"At most {MOST_PARAMETERS} parameters can be fitted.")
    seen = counts.masses_at(formulas.keys)
    probes = np.random.default_rng(0).random((_PROBES, len(formulas.names)))
    tied = _independent_columns(formulas.excess(formulas.values(probes)))
    point = _best_point(formulas, seen / max(seen.sum(), 1), probes, tied)
    fitted, values = _rounded(model, formulas, point)
    blank = Transitions(1, len(states), formulas.keys, values)

    slopes = formulas.slopes(point)
    directions = _null_space(formulas.excess(slopes)[:, tied].T + 1)
    generic = formulas.slopes(0.9 * point + 0.1 * probes[0])
    free = np.linalg.matrix_rank(generic, 1e-6) - len(tied)
    visits = counts.totals_at(formulas.rows)
    moved = directions.T @ slopes * np.sqrt(visits / np.maximum(values, _AT_EDGE))
    axes, strengths, _ = np.linalg.svd(moved, full_matrices=len(moved) > moved.shape[1])
    strengths = np.append(strengths, np.zeros(len(moved) - len(strengths)))
    known = strengths > 1e-7 * strengths.max(initial=0)
    spread = directions @ axes[:, known] / strengths[known]
    unknown = np.abs(directions @ axes[:, ~known]).max(axis=1, initial=0) > 1e-4
    emptied = np.abs(slopes[:, values < _AT_EDGE]).max(axis=1, initial=0) > 1e-4
    at_edge = ((np.minimum(point, 1 - point) < _AT_EDGE) | emptied) & ~unknown

    def redraw(rng: np.random.Generator) -> Transitions:
        nearby = np.clip(point + spread @ rng.normal(size=spread.shape[1]), 0, 1)
        masses = formulas.values(nearby)[0]
        return blank.with_masses(np.where(values > 0, np.maximum(masses, _FLOOR), 0))

    reach = np.where(unknown | at_edge, np.nan, Z_95 * np.linalg.norm(spread, axis=1))
    return ParametricFit(
        parameters=max(int(free), 0),
        transitions=blank.with_masses(values),
        states=states,
        redraw=redraw,
        notes=_undetermined(formulas.names, unknown) + boundary_notes(formulas.names, at_edge),
        model=fitted,
        estimates=parameter_table(
            formulas.names, *formulas.at(np.array([point, point - reach, point + reach]))
        ),
    )


def _independent_columns(matrix: Floats) -> Ints:
    """Rows such as `a, b` must be held to a sum of 1, and the search needs each such tie once."""
    from scipy.linalg import qr

    triangle, pivots = qr(matrix, mode="r", pivoting=True)
    chosen: Ints = pivots[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)]
    return chosen


def _null_space(matrix: Floats) -> Floats:
    from scipy.linalg import null_space

    basis: Floats = null_space(matrix, 1e-7) if len(matrix) else np.eye(matrix.shape[1])
    return basis


def _best_point(formulas: _Formulas, seen: Floats, probes: Floats, tied: Ints) -> Floats:
    from scipy.optimize import minimize

    def losses(values: Floats) -> Floats:
        floored = np.maximum(values, _FLOOR)
        loss: Floats = -(np.log(floored) + 1e3 * (values - floored)) @ seen
        return loss

    def edges(point: Floats) -> Floats:
        checkpoint()
        values: Floats = formulas.values(point)[0]
        return values

    def gradient(point: Floats) -> Floats:
        values = edges(point)
        return -formulas.slopes(point) @ (seen / np.where(values > _FLOOR, values, 1e-3))

    probed = formulas.values(probes)
    risky = _distinct_columns(probed, np.ptp(probed, axis=0) > 0)
    constraints = [
        {
            "type": "ineq",
            "fun": lambda point: edges(point)[risky],
            "jac": lambda point: formulas.slopes(point)[:, risky].T,
        },
        {
            "type": "eq",
            "fun": lambda point: formulas.excess(edges(point))[tied],
            "jac": lambda point: formulas.excess(formulas.slopes(point))[:, tied].T + 1,
        },
    ][: 2 if len(tied) else 1]
    found: list[Floats] = [formulas.drawn]
    for start in [formulas.drawn, *probes[np.argsort(losses(probed))[:_STARTS]]]:
        result = minimize(
            lambda point: losses(edges(point)),
            np.clip(start, 1e-3, 1 - 1e-3),
            jac=gradient,
            method="SLSQP",
            bounds=[(0, 1)] * len(start),
            constraints=constraints,
            options={"ftol": 1e-15, "maxiter": 300},
        )
        found.append(np.clip(result.x, 0, 1))
    values = formulas.values(np.array(found))
    return found[int(np.argmin(np.where(formulas.valid(values), losses(values), np.inf)))]


def _distinct_columns(matrix: Floats, wanted: Bools) -> Ints:
    firsts: Ints = np.unique(matrix[:, wanted], axis=1, return_index=True)[1]
    return np.flatnonzero(wanted)[firsts]


def _rounded(model: Model, formulas: _Formulas, point: Floats) -> tuple[Model, Floats]:
    """The model with short decimals for its parameters, and the edges' values at `point`."""
    values = formulas.values(point)[0]
    values = np.where(values < _FLOOR, 0.0, values)
    # Rounding can push an edge that is at 0 below it. A nudge toward the drawn values mends that.
    for digits, nudge in ((8, 0.0), (15, 0.0), (15, 1e-9), (15, 1e-6)):
        place = np.round(point + nudge * (formulas.drawn - point), 14)
        numbers = (Fraction(f"{each:.{digits}g}") for each in formulas.at(place))
        fitted = model.with_values(dict(zip(formulas.names, numbers, strict=True)))
        if build(fitted).chain is not None:
            break
    return fitted, values


def _undetermined(parameters: Sequence[str], unknown: Bools) -> tuple[str, ...]:
    which = list(compress(parameters, unknown))
    return (f"The data do not determine {listed(which)}.",) if which else ()
