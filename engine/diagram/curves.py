"""Cubic Bézier curves, many at a time. A point is the complex number x + iy, with y downwards.

A curve is four control points along an array's last axis.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Bools, Floats

Points: TypeAlias = NDArray[np.complex128]

# Multiplying a direction by this turns it to its left on screen.
LEFT = -1j


def unit(vectors: Points) -> Points:
    """Directions of length 1. A zero vector points right."""
    directions: Points = np.exp(1j * np.angle(vectors))
    return directions


def _blossom(curves: Points, first: ArrayLike, second: ArrayLike, third: ArrayLike) -> Points:
    for t in (first, second, third):
        curves = curves[..., :-1] + np.asarray(t)[..., None] * (curves[..., 1:] - curves[..., :-1])
    points: Points = curves[..., 0]
    return points


def point_at(curves: Points, t: Floats | float) -> Points:
    s = 1 - t
    a, b, c, d = (curves[..., k] for k in range(4))
    points: Points = s * s * s * a + 3 * s * s * t * b + 3 * s * t * t * c + t * t * t * d
    return points


def velocity_at(curves: Points, t: Floats | float) -> Points:
    s = 1 - t
    a, b, c, d = (curves[..., k] for k in range(4))
    velocities: Points = 3 * (s * s * (b - a) + 2 * s * t * (c - b) + t * t * (d - c))
    return velocities


def sampled(curves: Points, count: int) -> Points:
    """`count` points along each curve, ends included."""
    t = np.linspace(0, 1, count)
    s = 1 - t
    points: Points = np.einsum("mk,kt->mt", curves, [s**3, 3 * s * s * t, 3 * s * t * t, t**3])
    return points


def section(curves: Points, start: Floats | float, end: Floats | float) -> Points:
    corners = [(start, start, start), (start, start, end), (start, end, end), (end, end, end)]
    return np.stack([_blossom(curves, *corner) for corner in corners], axis=-1)


def arcs(starts: Points, ends: Points, bends: Floats) -> Points:
    """Circular arcs whose middles lie `bends` to the left of their chords."""
    chords = ends - starts
    slopes = 2 * bends / np.maximum(np.abs(chords), 1.0)
    # With tan(θ/2) = slope, the handles leave at ±θ and have length chord / (3 cos²(θ/2)).
    turns = (1 + LEFT * slopes) ** 2 / 3
    return np.stack([starts, starts + chords * turns, ends - chords * turns.conj(), ends], axis=-1)


def leaving(curves: Points, inside: Callable[[Points], Bools]) -> Floats:
    """The parameter in [0, 1] at which each curve first leaves a region that it starts in."""
    t = np.zeros(len(curves))
    for halving in range(1, 12):
        ahead = t + 0.5**halving
        t = np.where(inside(point_at(curves, ahead)), ahead, t)
    return t


def distance_to_segments(point: complex, starts: Points, ends: Points) -> Floats:
    chords = ends - starts
    along = ((point - starts) * chords.conj()).real / np.maximum(np.abs(chords) ** 2, 1e-12)
    distances: Floats = np.abs(starts + np.clip(along, 0, 1) * chords - point)
    return distances
