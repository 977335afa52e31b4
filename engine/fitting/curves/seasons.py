"""Finds the pairs of sine and cosine among a curve's features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.expressions import Node, Operation, evaluate_array, names
from engine.fitting.curves.features import Feature


@dataclass(frozen=True)
class Season:
    """`features` are the sine and the cosine of rate × column + start."""

    features: list[int]
    column: str
    rate: float
    start: float

    @property
    def period(self) -> float:
        return 2 * math.pi / abs(self.rate)


def _frequency(angle: Node) -> tuple[str, float, float] | None:
    """The column, a and b, if the angle is a × column + b."""
    if len(names(angle)) != 1:
        return None
    (column,) = names(angle)
    at = np.array([0.0, 1.0, 2.5, 1000.0])
    angles = evaluate_array(angle, {column: at})
    if not np.isfinite(angles).all():
        return None
    rate = (angles[-1] - angles[0]) / at[-1]
    linear = rate and np.allclose(angles - angles[0], rate * at, rtol=1e-6, atol=0)
    return (column, float(rate), float(angles[0])) if linear else None


def seasons(features: Sequence[Feature]) -> list[Season]:
    waves: dict[Node, dict[str, int]] = {}
    for index, feature in enumerate(features):
        node = feature.lone[0].node if feature.lone and feature.lone[1] == 1 else None
        if isinstance(node, Operation) and node.name in ("sin", "cos"):
            waves.setdefault(node.arguments[0], {})[node.name] = index
    return [
        Season([pair["sin"], pair["cos"]], *frequency)
        for angle, pair in waves.items()
        if len(pair) == 2 and (frequency := _frequency(angle))
    ]
