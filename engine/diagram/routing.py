"""Bends edges around the states in their way, and turns self-loops towards free space."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.diagram.curves import LEFT, Points, unit
from engine.diagram.ink import Ink
from engine.diagram.shapes import LOOP_HEIGHT, Diagram, Nodes
from engine.progress import checkpoint

UP = -90.0
_CLEARANCE = 11.0
# Bends to try, as shares of the edge's length.
_DETOURS = np.outer(np.arange(1, 16) * 0.03, [1, -1]).ravel()
_DIRECTIONS = np.arange(UP, UP + 360, 15)
# Past this many edges the picture is a texture, and detours would only cost time.
_MOST_ROUTED = 6_000


def natural_bends(lengths: Floats, paired: Bools) -> Floats:
    """Opposite edges each bow to their own left, which parts them."""
    return np.where(paired, np.minimum(8 + 0.06 * lengths, 22), 0.0)


def routed(diagram: Diagram) -> Diagram:
    centres, free = diagram.nodes.centres, ~diagram.bent_by_hand & ~diagram.loops
    lengths = np.abs(centres[diagram.targets] - centres[diagram.sources])
    bends = np.where(free, natural_bends(lengths, diagram.paired), diagram.bends)
    strongest = np.argsort(-diagram.opacities * free, kind="stable")[:_MOST_ROUTED]
    settled = set()
    for k in np.sort(strongest[free[strongest]]).tolist():
        checkpoint()
        if k in settled:
            continue
        opposite, natural = diagram.index.get(diagram.edges[k][::-1]), bends[k]
        taken = None if opposite is None or free[opposite] else -bends[opposite]
        bends[k] = _clear_bend(diagram, k, natural, taken)
        if opposite is not None and free[opposite] and bends[k] != natural:
            # The way back makes room, so that a pair passes an obstacle side by side.
            bends[opposite] = _clear_bend(diagram, opposite, natural, -bends[k])
            settled.add(opposite)
    return _with_loops_turned(replace(diagram, bends=bends))


def _clear_bend(diagram: Diagram, k: int, natural: float, taken: float | None) -> float:
    """The least bend that clears other states, and the opposite edge's line at `taken`."""
    nodes, source, target = diagram.nodes, diagram.sources[k], diagram.targets[k]
    start, end = nodes.centres[source], nodes.centres[target]
    length = abs(end - start)
    if length < 1:
        return natural
    forwards = (end - start) / length
    # In this frame the edge runs along the real axis, with its middle at 0 and its left at +i.
    places = ((nodes.centres - (start + end) / 2) / forwards).conj()
    near = (np.abs(places.real) < length / 2) & (np.abs(places.imag) < length / 2 + 60)
    near[source] = near[target] = False
    if not near.any() and (taken is None or abs(natural - taken) >= natural):
        return natural
    reach = nodes.radii[near] + nodes.spines[near] * abs((LEFT * forwards).real) + _CLEARANCE
    options = np.append(natural, natural + _DETOURS * length)
    # Among many states no wide detour is clear, and long arcs only add to the tangle.
    toll = 0.02 * max(1, len(nodes.ids) / 60)
    costs = _intrusions(places[near], reach, length, options) + toll * np.abs(options - natural)
    if taken is not None:
        costs += 100 * (np.abs(options - taken) < max(1.4 * natural, 18))
    return float(options[costs.argmin()])


def _intrusions(places: Points, reach: Floats, length: float, bends: Floats) -> Floats:
    """How deeply each arc cuts into the space of the states at `places`."""
    heights = np.where(np.abs(bends) < 0.01, 0.01, bends)[:, None]
    radii = (length**2 / 4 + heights**2) / (2 * heights)
    distances = np.abs(np.abs(places - 1j * (heights - radii)) - np.abs(radii))
    depths: Floats = np.maximum(reach - distances, 0).sum(axis=1)
    return depths


def _with_loops_turned(diagram: Diagram) -> Diagram:
    turning = np.flatnonzero(diagram.loops & ~diagram.bent_by_hand)
    if not turning.size:
        return diagram
    nodes, bends = diagram.nodes, diagram.bends.copy()
    ink = Ink.of(diagram.only(~diagram.loops))
    directions = np.exp(1j * np.radians(_DIRECTIONS))
    middle = nodes.centres.mean()
    # Where each loop so far has its body and its label.
    taken = np.full((len(turning), 2), np.inf, dtype=complex)
    for done, k in enumerate(turning.tolist()):
        checkpoint()
        state = int(diagram.sources[k])
        reaches = (LOOP_HEIGHT / 2, LOOP_HEIGHT + abs(diagram.label_sizes[k]) / 3)
        spots = np.stack([nodes.rim_points(state, directions, reach) for reach in reaches], axis=1)
        others = taken[np.abs(taken - nodes.centres[state]) < 200]
        costs = _crowding(spots, state, nodes, ink, others)
        # Other things being equal, point away from the middle, along an axis, and up.
        offset = nodes.centres[state] - middle
        costs -= 0.5 * min(abs(offset) / 60, 1) * (directions / unit(offset)).real
        costs += 0.15 * directions.imag - 0.12 * (directions**4).real
        best = costs.argmin()
        bends[k], taken[done] = _DIRECTIONS[best], spots[best]
    return replace(diagram, bends=bends)


def _crowding(spots: Points, state: int, nodes: Nodes, ink: Ink, loops: Points) -> Floats:
    centre, reach = nodes.centres[state], np.abs(spots - nodes.centres[state]).max() + 50
    near = np.flatnonzero(np.abs(nodes.centres - centre) < reach + nodes.radii + nodes.spines)
    points = ink.points[ink.within(centre - reach * (1 + 1j), centre + reach * (1 + 1j))]
    spots = spots[..., None]
    costs: Floats = (
        4 * _nearness(nodes.gaps(spots, near[near != state]), 34)
        + 2 * _nearness(np.abs(spots - points), 44)
        + 6 * _nearness(np.abs(spots - loops), 52)
    )
    return costs


def _nearness(distances: Floats, comfortable: float) -> Floats:
    nearness: Floats = (np.maximum(1 - distances / comfortable, 0) ** 2).sum(axis=(1, 2))
    return nearness
