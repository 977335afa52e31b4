"""Finds what lies at a point of a diagram, in a rectangle, or in a direction."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools
from engine.diagram.curves import LEFT, Points, distance_to_segments, unit
from engine.diagram.shapes import Diagram, Nodes
from engine.layout import GRID
from engine.model import Edge


@dataclass(frozen=True)
class Hit:
    """A state (its body or its rim), an edge, or nothing."""

    state: int | None = None
    edge: Edge | None = None
    on_rim: bool = False


def state_at(nodes: Nodes, point: complex, reach: float) -> Hit:
    """The rim is a band from a little inside the state to `reach` outside it."""
    gaps = nodes.gaps(point)
    if gaps.min(initial=np.inf) > reach:
        return Hit()
    nearest = int(gaps.argmin())
    return Hit(nodes.ids[nearest], on_rim=bool(gaps[nearest] > -5))


def hit_test(diagram: Diagram, point: complex, reach: float, labels: bool = True) -> Hit:
    """States come before labels, and labels before lines."""
    hit = state_at(diagram.nodes, point, reach)
    if not diagram.edges or (hit.state is not None and not hit.on_rim):
        return hit
    offsets, halves = diagram.label_centres - point, diagram.label_sizes / 2
    inside = (np.abs(offsets.real) < halves.real) & (np.abs(offsets.imag) < halves.imag)
    if (on_label := inside & diagram.labelled & labels).any():
        return Hit(edge=diagram.edges[int(on_label.argmax())])
    if hit.state is not None:
        return hit
    near = np.flatnonzero(crossing(diagram, point - reach * (1 + 1j), point + reach * (1 + 1j)))
    outlines = diagram.outlines[near]
    distances = distance_to_segments(point, outlines[:, :-1], outlines[:, 1:]).min(axis=1)
    if distances.min(initial=np.inf) > reach:
        return Hit()
    return Hit(edge=diagram.edges[near[distances.argmin()]])


def crossing(diagram: Diagram, top_left: complex, bottom_right: complex) -> Bools:
    """Which edges have a bounding box that meets the rectangle."""
    return _meeting(*diagram.edge_boxes, top_left, bottom_right)


def states_within(nodes: Nodes, top_left: complex, bottom_right: complex) -> Bools:
    """Which states have a bounding box that meets the rectangle."""
    return _meeting(
        nodes.centres - nodes.halves, nodes.centres + nodes.halves, top_left, bottom_right
    )


def _meeting(lows: Points, highs: Points, top_left: complex, bottom_right: complex) -> Bools:
    before, after = highs - top_left, bottom_right - lows
    return (before.real >= 0) & (before.imag >= 0) & (after.real >= 0) & (after.imag >= 0)


def state_towards(nodes: Nodes, state: int, direction: complex) -> int:
    """The nearest state that lies roughly that way, or this one if there is none."""
    offsets = (nodes.centres - nodes.centres[nodes.index[state]]) / direction
    costs = np.where(offsets.real > 1, offsets.real + 2.5 * np.abs(offsets.imag), np.inf)
    return nodes.ids[int(costs.argmin())] if np.isfinite(costs.min()) else state


def snapped(
    nodes: Nodes, point: complex, moving: Collection[int], reach: float
) -> tuple[complex, list[complex]]:
    """Line a point up with other states, or else the grid. Also gives those states' centres."""
    others = np.delete(nodes.centres, [nodes.index[state] for state in moving])
    others = others[np.argsort(np.abs(others - point))[:40]]
    guides, coordinates = [], []
    for own, theirs in ((point.real, others.real), (point.imag, others.imag)):
        aligned = np.flatnonzero(np.abs(theirs - own) <= reach)[:1]
        guides += others[aligned].tolist()
        coordinates.append(theirs[aligned[0]] if aligned.size else GRID * round(own / GRID))
    return complex(*coordinates), guides


def bend_through(diagram: Diagram, edge: Edge, point: complex) -> float:
    """The bend that takes an edge through a point, or turns a self-loop towards it."""
    start, end = (complex(diagram.nodes.centres[diagram.nodes.index[state]]) for state in edge)
    if edge[0] == edge[1]:
        return 15.0 * round(float(np.angle(point - start, deg=True)) / 15)
    half = abs(end - start) / 2
    side = np.sign(((point - start) / (LEFT * unit(np.array(end - start)))).real)
    # Every point of an arc sees its chord at the same angle. A semicircle is the most allowed.
    seen = max(abs(float(np.angle((start - point) * (end - point).conjugate()))), np.pi / 2)
    return float(side * half / np.tan(seen / 2))
