"""A result at each value of a parameter, found coarsely first and then in between."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from engine.analysis.outcomes import Outcome
from engine.arrays import Floats
from engine.edits.parameters import slider_stops
from engine.errors import MarkovError
from engine.model import Model, Parameter
from engine.progress import checkpoint

_MOST_POINTS = 101
_SECONDS_BETWEEN_UPDATES = 0.06


@dataclass(frozen=True, eq=False)
class Sweep:
    """The points found so far, in order. A gap has the result NaN, and its reason by value."""

    parameter: str
    outcome: Outcome
    values: Floats
    results: Floats
    reasons: Mapping[float, str] = field(default_factory=dict)


def grid(parameter: Parameter) -> list[Fraction]:
    """Stops of the parameter's slider, so that round values are met exactly."""
    stops = slider_stops(parameter)
    stride = next(each for each in (1, 2, 5, 10, 20) if len(stops) <= each * _MOST_POINTS)
    step = stride * (stops[2] - stops[1]) if len(stops) > 3 else Fraction(0)
    return sorted({stops[0], stops[-1], *(at for at in stops if not step or at % step == 0)})


def _coarse_to_fine(count: int) -> list[int]:
    return sorted(range(count), key=lambda at: -(at & -at) if 0 < at < count - 1 else -count)


def sweep(model: Model, parameter: str, outcome: Outcome) -> Iterator[Sweep]:
    """Yields the picture so far, now and then, and last of all the whole."""
    values = grid(next(each for each in model.parameters if each.name == parameter))
    results: dict[float, float] = {}
    reasons: dict[float, str] = {}
    due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
    for done, index in enumerate(_coarse_to_fine(len(values)), 1):
        checkpoint((done - 1) / len(values), f"Sweeping {parameter}")
        at = float(values[index])
        try:
            results[at] = outcome.measure(model.with_values({parameter: values[index]}))
        except MarkovError as error:
            results[at], reasons[at] = math.nan, str(error)
        if not math.isfinite(results[at]):
            unknown = "It has no value that can be found." if math.isnan(results[at]) else ""
            reasons.setdefault(at, unknown or "It is infinite.")
        if done == len(values) or time.monotonic() > due:
            places, found = np.array(sorted(results.items())).T
            yield Sweep(parameter, outcome, places, found, dict(reasons))
            due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
