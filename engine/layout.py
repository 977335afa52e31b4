"""Automatic positions for a diagram's states."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints, Sparse
from engine.diagram.curves import Points, unit
from engine.diagram.shapes import Nodes
from engine.diagram.wording import estimated_width
from engine.model import Layout, Model, Point
from engine.progress import checkpoint

GRID = 10.0
_EDGE_LENGTH = 110.0
_LONGEST_ROW = 12
_PIVOTS = 40


def laid_out(model: Model) -> Model:
    """The model with a position for every state. Those it has are kept."""
    positions = dict(model.layout.positions)
    missing = [state.id for state in model.states if state.id not in positions]
    if not missing:
        return model
    if len(missing) == len(model.states):
        return arranged(model, "automatic")
    positions.update(zip(missing, row_beside(model, len(missing)), strict=True))
    return replace(model, layout=replace(model.layout, positions=positions))


def row_beside(model: Model, count: int) -> list[Point]:
    """Places for more states, to the right of those that have one."""
    taken, spacing = model.layout.positions.values(), _spacing(model)
    right, top = max((x for x, _ in taken), default=0), min((y for _, y in taken), default=0)
    spots = (_snake(count) + 1) * round(spacing) + complex(right, top)
    return list(zip(spots.real.tolist(), spots.imag.tolist(), strict=True))


def arranged(model: Model, method: str) -> Model:
    """Lay all states out afresh by one of `METHODS`, forgetting bends made by hand."""
    if not model.states:
        return model
    links = {(model.index_of(min(edge)), model.index_of(max(edge))) for edge in model.edges}
    pairs = np.array(sorted(link for link in links if link[0] != link[1]), dtype=int).reshape(-1, 2)
    spots = METHODS[method](len(model.states), pairs) * _spacing(model)
    spots = (spots - complex(spots.real.min(), spots.imag.min())).round()
    positions = zip(spots.real.tolist(), spots.imag.tolist(), strict=True)
    return replace(model, layout=Layout(dict(zip(model.ids, positions, strict=True))))


def free_spot(model: Model, near: Point) -> Point:
    """The nearest place to `near` with room for a new state, preferring the right and below."""
    taken = np.array([complex(*point) for point in model.layout.positions.values()])
    spacing = GRID * round(_spacing(model) / GRID)
    for ring in range(len(taken) + 1):
        for direction in (1, 1j, -1, -1j, 1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j):
            spot = complex(*near) + ring * spacing * direction
            if np.abs(taken - spot).min(initial=spacing) >= 0.75 * spacing:
                return spot.real, spot.imag
    return spot.real + spacing, spot.imag


def clear_offset(model: Model, spots: list[complex], offset: complex) -> complex:
    """`offset` if these spots are free once moved by it, or else one that puts them below all."""
    taken = np.array([complex(*point) for point in model.layout.positions.values()])
    spacing = _spacing(model)
    if np.abs(taken[:, None] - spots - offset).min(initial=spacing) >= spacing / 2:
        return offset
    below = float(taken.imag.max()) + spacing - min(spot.imag for spot in spots)
    return complex(offset.real, GRID * round(below / GRID))


def _spacing(model: Model) -> float:
    """The distance between neighbours that leaves room for an edge and its label."""
    nodes = Nodes.around(model.ids, model.names, np.zeros(0, dtype=complex), estimated_width)
    return _EDGE_LENGTH + 2 * float(nodes.halves.real.max(initial=25))


def _automatic(size: int, pairs: Ints) -> Points:
    degrees = np.bincount(pairs.ravel(), minlength=size)
    if degrees.max() <= 2 and len(pairs) != size:
        return _snake(size)[_ranks_along_paths(size, pairs)]
    crowded = len(pairs) > 2.2 * size and len(pairs) > size * size / 8
    complete = len(pairs) == size * (size - 1) / 2
    return _oval(size, pairs) if complete or crowded else _force(size, pairs)


def _ranks_along_paths(size: int, pairs: Ints) -> Ints:
    """Each state's place in line: along the paths if that is all there is, else as listed."""
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for first, second in pairs.tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    if max(map(len, neighbours)) > 2:
        return np.arange(size)
    ranks: dict[int, int] = {}
    for start in sorted(range(size), key=lambda state: len(neighbours[state]) == 2):
        state: int | None = start
        while state is not None and state not in ranks:
            ranks[state] = len(ranks)
            state = next((each for each in neighbours[state] if each not in ranks), None)
    return np.array([ranks[state] for state in range(size)])


def _snake(size: int) -> Points:
    """A line that folds back on itself when it is too long to see at once."""
    width = _LONGEST_ROW if size <= _LONGEST_ROW else math.ceil(math.sqrt(2.2 * size))
    rows, columns = np.divmod(np.arange(size), width)
    spots: Points = np.where(rows % 2, width - 1 - columns, columns) + 1j * rows
    return spots


def _line(size: int, pairs: Ints) -> Points:
    return _ranks_along_paths(size, pairs).astype(complex)


def _circle(size: int, pairs: Ints) -> Points:
    step = 2 * math.pi / size
    chord = 1.3 if size <= 4 else 1.15 if size == 5 else 1.0 if size <= 12 else 0.55
    radius = chord / (2 * math.sin(step / 2)) if size > 1 else 0
    # The base is level, and the first state is at the left.
    first = math.pi / 2 + step / 2 + step * (size // 4)
    angles = first + step * _ranks_along_paths(size, pairs)
    return np.asarray(radius * np.exp(1j * angles), dtype=complex)


def _oval(size: int, pairs: Ints) -> Points:
    """A circle widened to the shape of a screen, which leaves more room for labels inside."""
    spots = _circle(size, pairs)
    across, down = (1.6, 0.95) if size <= 3 else (2.0, 0.68) if size <= 12 else (1.6, 1.0)
    angles = np.angle(spots)
    if size > 3:
        # This evens out the gaps, which stretching alone would leave narrow at the two ends.
        angles += (across - down) / (across + down) / 2 * np.sin(2 * angles)
    widened: Points = np.abs(spots) * (across * np.cos(angles) + 1j * down * np.sin(angles))
    return widened


def _force(size: int, pairs: Ints) -> Points:
    """Kamada and Kawai's springs, minimised by stress majorisation from a pivot MDS start."""
    if size <= 2 or not len(pairs):
        return _snake(size)
    hops = _hops(size, pairs)
    centred = hops[:, np.linspace(0, size - 1, min(size, _PIVOTS)).astype(int)].astype(float) ** 2
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    axes, strengths, _ = np.linalg.svd(centred, full_matrices=False)
    start = axes[:, :2] * np.sqrt(strengths[:2])
    # The jitter parts states that have the same neighbours.
    start += np.random.default_rng(0).normal(0, 0.02 * start.std(), start.shape)
    spots = _relaxed(start * hops.mean() / start.std() / 2, hops) @ np.array([1, 1j])
    return _spread(_levelled(spots, pairs))


def _hops(size: int, pairs: Ints) -> Floats:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import shortest_path

    graph: Sparse = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size))
    hops: NDArray[Any] = np.empty((size, size), dtype=np.float32)
    for first in range(0, size, 50):
        checkpoint(first / size / 2, "Laying out the diagram")
        rows = np.arange(first, min(first + 50, size))
        hops[rows] = shortest_path(graph, "D", directed=False, indices=rows)
    apart = np.isinf(hops)
    hops[apart] = 0.6 * hops[~apart].max() + 1
    return hops


def _relaxed(spots: Floats, hops: Floats) -> Floats:
    np.fill_diagonal(hops, np.inf)
    pulls = 1 / hops
    weights = pulls * pulls
    totals = weights.sum(axis=1, keepdims=True)
    spots = spots.astype(np.float32)
    rounds = int(np.clip(4e7 / hops.size, 12, 300))
    for done in range(rounds):
        checkpoint(0.5 + done / rounds / 2)
        x, y = spots.T
        pushes = pulls / np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 1e-9)
        best = ((weights - pushes) @ spots + pushes.sum(axis=1, keepdims=True) * spots) / totals
        spots += 0.9 * (best - spots)
    return spots.astype(float)


def _levelled(spots: Points, pairs: Ints) -> Points:
    """Turn the long axis level, or a lattice square, with the first state at the top left."""
    spots = spots - spots.mean()
    spots /= np.exp(0.5j * np.angle((spots**2).sum()))
    squareness = (unit(spots[pairs[:, 0]] - spots[pairs[:, 1]]) ** 4).mean()
    if abs(squareness) > 0.7:
        spots /= np.exp(0.25j * np.angle(squareness))
    else:
        # Screens are wide, so this makes room for labels at no cost in zoom.
        spots += 0.4 * spots.real
    across, down = np.copysign(1, [-spots[0].real, -spots[0].imag])
    levelled: Points = across * spots.real + 1j * down * spots.imag
    return levelled


def _spread(spots: Points, room: float = 0.8) -> Points:
    """Push states apart until each has room, growing the picture as little as will do."""
    from scipy.spatial import KDTree

    area = max(4 * math.pi * float(spots.real.std() * spots.imag.std()), 1e-9)
    spots = spots * min(max(room * math.sqrt(len(spots) / area), 1), math.pow(len(spots), 0.4))
    while True:
        checkpoint()
        tree = KDTree(np.column_stack([spots.real, spots.imag]))
        first, second = tree.query_pairs(0.95 * room, output_type="ndarray").T
        if not len(first):
            return spots
        offsets = spots[first] - spots[second]
        pushes = 0.5 * (room - np.abs(offsets)) * unit(offsets)
        np.add.at(spots, first, pushes)
        np.add.at(spots, second, -pushes)
        spots *= 1.003


METHODS: dict[str, Callable[[int, Ints], Points]] = {
    "automatic": _automatic,
    "force": _force,
    "circle": _circle,
    "line": _line,
}
