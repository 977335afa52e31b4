"""Places labels one by one. A label never covers a state or another label; it is left out first."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.diagram.curves import Points, point_at
from engine.diagram.ink import Ink
from engine.diagram.shapes import Diagram, beside
from engine.progress import checkpoint

_ALONG = 0.5 + np.outer(np.arange(8) * 0.055, [-1, 1]).ravel()[1:]
_PLACES = np.repeat(_ALONG, 3)
_SIDES = np.tile([1.0, -1.0, 0.0], len(_ALONG))
_MARGIN = 1.5 + 1.5j
# A dense diagram labels all its edges up to this many, and after that only the strong ones.
_ALWAYS_LABELLED = 72
_LONG_EDGE = 420.0
_MOST_INK = 400
_MOST_LABELS = 6_000


def worth_labelling(diagram: Diagram) -> Bools:
    count = len(diagram.edges)
    most = max(_ALWAYS_LABELLED, 2 * len(diagram.nodes.ids)) if diagram.is_dense else _MOST_LABELS
    if count <= most:
        return np.ones(count, dtype=bool)
    strengths = np.nan_to_num(diagram.weights, nan=2)
    worthy: Bools = strengths > np.sort(strengths)[-most - 1]
    return worthy


def with_labels_placed(diagram: Diagram, wanted: Bools, from_end: Bools | None = None) -> Diagram:
    """With `from_end`, a long edge's label stays near its end, or where False, its start."""
    nodes, sizes = diagram.nodes, diagram.label_sizes
    ink = Ink.of(diagram)
    places, sides = diagram.label_places.copy(), diagram.label_sides.copy()
    labelled = np.zeros(len(sizes), dtype=bool)
    # Short edges have the least choice, so they choose first.
    lengths = np.abs(diagram.curves[:, 3] - diagram.curves[:, 0])
    order = np.flatnonzero(wanted)[np.argsort(lengths[wanted].round(), kind="stable")]
    along = np.tile(_PLACES, (len(sizes), 1))
    if from_end is not None:
        shares = _LONG_EDGE / np.maximum(lengths, _LONG_EDGE)[:, None]
        along = along * shares + from_end[:, None] * (1 - shares)
    spots = beside(diagram.curves[order, None], along[order], _SIDES, sizes[order, None])
    preferences = _preferences(diagram)[order]
    # The boxes to keep clear of: the states, and then each label as it is placed.
    centres = np.concatenate([nodes.centres, np.zeros(len(order))])
    halves = np.concatenate([nodes.halves, np.zeros(len(order))])
    states = boxes = len(nodes.ids)
    for k, options, costs in zip(order.tolist(), spots, preferences, strict=True):
        checkpoint()
        half = sizes[k] / 2 + _MARGIN
        x, y = options.real, options.imag
        low = complex(x.min(), y.min()) - half - (11 + 11j)
        high = complex(x.max(), y.max()) + half + (11 + 11j)
        nearby = _overlap(centres[:boxes] - (low + high) / 2, halves[:boxes] + (high - low) / 2)
        near_states, near_labels = np.flatnonzero(nearby[:states]), np.flatnonzero(nearby[states:])
        to_states = _separation(
            options[:, None] - centres[near_states], half + nodes.spines[near_states]
        )
        to_labels = _separation(
            options[:, None] - centres[states + near_labels], half + halves[states + near_labels]
        )
        blocked = (to_states < nodes.radii[near_states]).any(axis=1) | (to_labels == 0).any(axis=1)
        if blocked.all():
            continue
        found = ink.within(low, high)
        found = found[ink.owners[found] != k]
        # In a thicket, a sample of the lines tells as much as all of them.
        found = found[:: len(found) // _MOST_INK + 1]
        to_ink = _separation(options[:, None] - ink.points[found], half)
        costs = costs + _closeness(to_ink, 11) + _closeness(to_labels, 6)
        best = np.where(blocked, np.inf, costs).argmin()
        places[k], sides[k], labelled[k] = along[k, best], _SIDES[best], True
        centres[boxes], halves[boxes] = options[best], sizes[k] / 2
        boxes += 1
    return replace(diagram, label_places=places, label_sides=sides, labelled=labelled)


def _preferences(diagram: Diagram) -> Floats:
    """Labels like the middle of the outer side. In a tangle they sit on the line they belong to."""
    outwards = point_at(diagram.curves, 0.5) - diagram.nodes.centres.mean()
    across = (outwards * (diagram.curves[:, 3] - diagram.curves[:, 0]).conj()).imag
    outer = np.where(diagram.bends == 0, np.where(across > 1, -1, 1), np.sign(diagram.bends))
    outer[diagram.loops] = 1
    costs: Floats = 4 * np.abs(_PLACES - 0.5) + 0.8 * (outer[:, None] == -_SIDES)
    costs += np.where(_SIDES == 0, 1.6, 12.0 * diagram.is_dense * ~diagram.loops[:, None])
    costs += 20.0 * (diagram.loops[:, None] & (_SIDES < 0))
    return costs


def _overlap(offsets: Points, reach: Points) -> Bools:
    return (np.abs(offsets.real) < reach.real) & (np.abs(offsets.imag) < reach.imag)


def _separation(offsets: Points, halves: Points | complex) -> Floats:
    """The distance from points to a box at the origin, which is 0 inside it."""
    across = np.maximum(np.abs(offsets.real) - halves.real, 0)
    down = np.maximum(np.abs(offsets.imag) - halves.imag, 0)
    distances: Floats = np.sqrt(across * across + down * down)
    return distances


def _closeness(distances: Floats, comfortable: float) -> Floats:
    closeness: Floats = 0.6 * (np.maximum(1 - distances / comfortable, 0) ** 2).sum(axis=1)
    return closeness
