"""A diagram's shapes, as arrays. Lengths are pixels at a zoom of 100%."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.diagram import curves
from engine.diagram.curves import LEFT, Points, unit
from engine.diagram.wording import LINE_HEIGHT, NAME_SIZE, Label, Measure, wrapped
from engine.model import Edge

SMALLEST_RADIUS = 23.0
LOOP_HEIGHT = 34.0
_LARGEST_RADIUS = 37.0
_GAP = 2.0
# Tracing more edges than this would stall an edit, so their bounds allow for a labelled loop.
_MOST_TRACED = 2_000
_LOOP_ROOM = 100 + 70j


@dataclass(frozen=True, eq=False)
class Nodes:
    """Each state is a capsule: all points within `radii` of a level spine.

    `spines` holds half the spine's length, which is 0 for a circle.
    """

    ids: Sequence[int]
    lines: tuple[tuple[str, ...], ...]
    centres: Points
    radii: Floats
    spines: Floats

    @classmethod
    def around(
        cls, ids: Sequence[int], names: Sequence[str], centres: Points, measure: Measure
    ) -> "Nodes":
        lines = tuple(wrapped(name, measure) for name in names)
        halves = np.array([max(map(measure, each), default=0) for each in lines]) * NAME_SIZE / 2
        heights = np.array([len(each) for each in lines]) * NAME_SIZE * LINE_HEIGHT / 2
        enclosing = np.hypot(halves, heights) + 7
        # Circles of one size look best, so they grow together until a capsule is smaller.
        common = enclosing[enclosing <= _LARGEST_RADIUS].max(initial=SMALLEST_RADIUS)
        radii = np.maximum(common, heights + 10)
        spines = halves + 7 - np.sqrt(radii**2 - heights**2)
        return cls(ids, lines, centres, radii, np.where(enclosing <= radii, 0, spines.clip(0)))

    @cached_property
    def index(self) -> dict[int, int]:
        return {state: index for index, state in enumerate(self.ids)}

    @property
    def halves(self) -> Points:
        """Half of each state's width and height."""
        return self.radii + self.spines + 1j * self.radii

    def gaps(self, points: Points | complex, which: Ints | slice = slice(None)) -> Floats:
        """How far points lie outside the rims of `which` states. Inside, it is negative."""
        offsets = points - self.centres[which]
        across = np.maximum(np.abs(offsets.real) - self.spines[which], 0)
        gaps: Floats = np.hypot(across, offsets.imag) - self.radii[which]
        return gaps

    def rim_points(self, which: Ints | int, directions: Points, beyond: float = 0) -> Points:
        along = np.clip(2.5 * directions.real, -1, 1) * self.spines[which]
        points: Points = self.centres[which] + along + (self.radii[which] + beyond) * directions
        return points


@dataclass(frozen=True, eq=False)
class Diagram:
    """Arrays over `edges`, with `sources` and `targets` as indices into `nodes`.

    `weights` run from 0 to 1 and set the width; they are NaN where a formula has no value. `bends`
    is how far an edge bows to its left, or for a self-loop its direction in degrees clockwise from
    the right. A label lies `label_places` along its edge, on the left (`label_sides` = 1), on the
    line (0) or on the right (-1), and is drawn where `labelled`.
    """

    nodes: Nodes
    edges: tuple[Edge, ...]
    sources: Ints
    targets: Ints
    weights: Floats
    opacities: Floats
    bends: Floats
    bent_by_hand: Bools
    paired: Bools
    labels: tuple[Label, ...]
    label_sizes: Points
    label_places: Floats
    label_sides: Floats
    labelled: Bools
    is_dense: bool

    @cached_property
    def index(self) -> dict[Edge, int]:
        return {edge: index for index, edge in enumerate(self.edges)}

    @property
    def loops(self) -> Bools:
        loops: Bools = self.sources == self.targets
        return loops

    @cached_property
    def widths(self) -> Floats:
        return 1.0 + 2.8 * np.nan_to_num(self.weights)

    @cached_property
    def curves(self) -> Points:
        """Each edge from rim to rim, as four control points."""
        nodes, loops = self.nodes, self.loops
        whole = curves.arcs(nodes.centres[self.sources], nodes.centres[self.targets], self.bends)
        whole[loops] = loop_curves(nodes, self.sources[loops], self.bends[loops])
        # Both ends are trimmed in one pass. A loop returns to its state, so only half is searched.
        both = np.concatenate([whole, whole[:, ::-1]])
        owners = np.concatenate([self.sources, self.targets])
        reach = np.where(np.tile(loops, 2), 0.5, 1.0)
        searched = curves.section(both, 0.0, reach)
        cuts = reach * curves.leaving(searched, lambda points: nodes.gaps(points, owners) < _GAP)
        start, end = cuts[: len(whole)], 1 - cuts[len(whole) :]
        return curves.section(whole, start, np.maximum(end, start))

    @cached_property
    def arrows(self) -> tuple[Points, Points]:
        return arrows(self.curves, self.widths)

    @cached_property
    def label_centres(self) -> Points:
        return beside(self.curves, self.label_places, self.label_sides, self.label_sizes)

    @cached_property
    def outlines(self) -> Points:
        """A few points along each edge, for finding and culling."""
        return curves.sampled(self.curves, 13)

    @cached_property
    def edge_boxes(self) -> tuple[Points, Points]:
        """Each edge's top left and bottom right corners."""
        x, y = self.outlines.real, self.outlines.imag
        return x.min(axis=1) + 1j * y.min(axis=1), x.max(axis=1) + 1j * y.max(axis=1)

    @cached_property
    def bounds(self) -> tuple[complex, complex]:
        """The top left and bottom right corners of everything drawn."""
        nodes = self.nodes
        if len(self.edges) > _MOST_TRACED:
            ends = nodes.centres[self.sources], nodes.centres[self.targets]
            middles = curves.point_at(curves.arcs(*ends, self.bends * ~self.loops), 0.5)
            centres = np.concatenate([nodes.centres, middles])
            halves = np.concatenate([nodes.halves, np.zeros(len(middles))]) + _LOOP_ROOM
        else:
            traced = self.outlines.ravel()
            centres = np.concatenate([nodes.centres, self.label_centres[self.labelled], traced])
            halves = np.concatenate([nodes.halves, self.label_sizes[self.labelled] / 2, 0 * traced])
        points = np.concatenate([centres - halves, centres + halves])
        if not points.size:
            return 0j, 0j
        x, y = points.real, points.imag
        return complex(x.min(), y.min()), complex(x.max(), y.max())

    def touching(self, states: Ints) -> Bools:
        """Which edges start or end at one of these node indices."""
        return np.isin(self.sources, states) | np.isin(self.targets, states)

    def only(self, chosen: Bools) -> "Diagram":
        """The same states with some of the edges."""
        kept = np.flatnonzero(chosen).tolist()
        arrays = {name: getattr(self, name)[chosen] for name in _EDGE_ARRAYS}
        edges, labels = tuple(self.edges[k] for k in kept), tuple(self.labels[k] for k in kept)
        return replace(self, edges=edges, labels=labels, **arrays)


_EDGE_ARRAYS = (
    *("sources", "targets", "weights", "opacities", "bends", "bent_by_hand", "paired"),
    *("label_sizes", "label_places", "label_sides", "labelled"),
)


def is_tangled(states: int, edges: int) -> bool:
    """Whether so many edges, not counting self-loops, are likely to cross wherever states go."""
    return edges > 3 * states or (states in (4, 5) and edges > 0.75 * states * (states - 1))


def loop_curves(nodes: Nodes, states: Ints, degrees: Floats) -> Points:
    outwards = np.exp(1j * np.radians(degrees))
    feet = nodes.rim_points(states, outwards, beyond=-4)
    shape = np.array([-9j, 51 - 42j, 51 + 42j, 9j])
    loops: Points = feet[:, None] + outwards[:, None] * shape
    return loops


def arrows(paths: Points, widths: Floats) -> tuple[Points, Points]:
    """Each path as a shaft, and the four corners of a swept-back head that ends at its tip."""
    tips = paths[:, 3]
    lengths = 7.5 + 1.7 * widths
    back = np.minimum(lengths / np.maximum(np.abs(curves.velocity_at(paths, 1.0)), 1e-9), 0.5)
    reached = np.abs(tips - curves.point_at(paths, 1 - back))
    back = np.minimum(back * lengths / np.maximum(reached, 1e-9), 0.9)
    forwards = unit(tips - curves.point_at(paths, 1 - back)) * lengths
    heads = tips[:, None] + forwards[:, None] * np.array([0, -1 + 0.4j, -0.78, -1 - 0.4j])
    return curves.section(paths, 0.0, 1 - 0.65 * back), heads


def beside(paths: Points, places: Floats, sides: Floats, sizes: Points) -> Points:
    """The centres of boxes that just clear the paths, or sit on them where the side is 0."""
    normals = LEFT * unit(curves.velocity_at(paths, places))
    reach = (np.abs(normals.real) * sizes.real + np.abs(normals.imag) * sizes.imag) / 2 + 3.5
    return curves.point_at(paths, places) + sides * reach * normals
