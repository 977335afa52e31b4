"""Coefficients in plain words: a trend, a season, a slope, a difference between categories."""

import calendar
import math
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Dataset
from engine.expressions import Name
from engine.fitting.curves.curve import Curve
from engine.fitting.curves.inference import Inference
from engine.fitting.curves.seasons import seasons
from engine.fitting.hypothesis import LEVEL
from engine.fitting.intervals import telling_digits
from engine.presentation.numbers import number_text

_MOST_READINGS = 8


def _p_text(p: float) -> str:
    return f"p = {number_text(p, 2)}" if p > 1e-15 else "p < 1e-15"


def _interval(inference: Inference, weights: Floats) -> str:
    ends = inference.intervals(weights)
    low, high = (number_text(end, telling_digits(ends[0], ends[1], 3)) for end in ends[:, 0])
    return f"95% interval {low} to {high}"


def _aside(inference: Inference, weights: Floats) -> str:
    return "" if inference.curve.penalty else f" ({_interval(inference, weights)})"


def _powers_of(curve: Curve, column: str) -> list[int]:
    """The features that are powers of this column, or none if it also enters an interaction."""
    found = []
    for index, feature in enumerate(curve.problem.design.features):
        if any(base.node == Name(column) for base, _ in feature.powers):
            if not feature.lone or curve.problem.unidentifiable[index]:
                return []
            found.append(index)
    return found


def _is_slope(curve: Curve, indices: list[int]) -> bool:
    lone = curve.problem.design.features[indices[0]].lone if len(indices) == 1 else None
    return lone is not None and lone[1] == 1


def trend(inference: Inference, data: Dataset) -> str:
    """Whether y moves with x, judged under the curve's own noise. Empty if it has no such term."""
    curve = inference.curve
    indices = _powers_of(curve, data.x)
    if not indices or curve.penalty or curve.problem.is_exact:
        return ""
    p, noun = inference.joint_p_value(indices), "trend" if data.x_is_time else "slope"
    noise = "Allowing for AR(1) noise, " if curve.problem.clock else ""
    if not _is_slope(curve, indices):
        verb = "changes" if p < LEVEL else "does not clearly change"
        return f"{noise}{data.label} {verb} with {data.x}, along this polynomial ({_p_text(p)})."
    slope, interval = curve.estimates[indices[0]], _interval(inference, inference.only(indices[0]))
    unit = data.time_unit or f"unit of {data.x}"
    size = f"{number_text(slope)} per {unit} ({interval}, {_p_text(p)})"
    if p >= LEVEL:
        return f"{noise}{'there' if noise else 'There'} is no clear {noun}: {size}."
    verb = "rises" if slope > 0 else "falls"
    return f"{noise}{data.label} {verb} with {data.x}: the {noun} is {size}."


def sensitivity(curve: Curve, data: Dataset) -> str:
    """The trend by the other usual way to fit AR(1) noise, which some programs report."""
    indices, problem = _powers_of(curve, data.x), curve.problem
    if not (problem.clock and indices and _is_slope(curve, indices)) or curve.penalty:
        return ""
    if problem.size < 2 * problem.rank + 2 or problem.is_exact:
        return ""
    other = Curve.given(problem, problem.given_first())
    p = Inference(other, [other], np.ones(1)).joint_p_value(indices)
    return (
        "The trend is by exact maximum likelihood. Taking the first value as given (Cochrane-"
        f"Orcutt) makes it {number_text(other.estimates[indices[0]])}, with {_p_text(p)}."
    )


def readings(inference: Inference, data: Dataset) -> list[str]:
    return list(islice(chain(_seasons(inference, data), _effects(inference, data)), _MOST_READINGS))


def _seasons(inference: Inference, data: Dataset) -> Iterator[str]:
    estimates = inference.curve.estimates
    for season in seasons(inference.curve.problem.design.features):
        pair, period = estimates[season.features], season.period
        amplitude, phase = math.hypot(*pair), math.atan2(*pair)
        if not amplitude > 0:
            continue
        weights = np.zeros((1, len(estimates)))
        weights[0, season.features] = pair / amplitude
        peak = (phase - season.start) / season.rate % period
        cycle = f"cycle of period {number_text(period)} in {season.column}"
        when = f"{number_text(peak, 3)} into each cycle"
        if season.column == data.x and data.time_unit == "year" and math.isclose(period, 1):
            cycle, when = "yearly cycle", f"in {calendar.month_name[int(peak * 12) % 12 + 1]}"
        yield (
            f"The {cycle} has amplitude {number_text(amplitude)}{_aside(inference, weights)} and "
            f"phase {number_text(phase, 3)} radians: it peaks {when}."
        )


def _effects(inference: Inference, data: Dataset) -> Iterator[str]:
    curve = inference.curve
    features, estimates = curve.problem.design.features, curve.estimates
    others = (
        ", other things being equal" if len({frozenset(f.columns) for f in features}) > 2 else ""
    )
    interacting = {name for f in features if len(f.columns) > 1 for name in f.columns}
    for index, feature in enumerate(features):
        if np.isnan(estimates[index]) or len(feature.columns) != 1 or feature.columns & interacting:
            continue
        (column,) = feature.columns
        interval = _aside(inference, inference.only(index))
        size = (
            f"{number_text(abs(estimates[index]))} {'higher' if estimates[index] > 0 else 'lower'}"
        )
        if feature.levels:
            where = f"Where {feature.name}, {data.label} is {size} than in the first category"
            yield f"{where}{others}{interval}."
        elif (
            column != data.x and _powers_of(curve, column) == [index] and _is_slope(curve, [index])
        ):
            yield f"For each unit more of {column}, {data.label} is {size}{others}{interval}."
