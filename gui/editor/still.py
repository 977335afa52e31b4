"""The picture at rest: the diagram with the solver's marks and the draft's faults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PySide6.QtCore import QSize, QSizeF, Qt
from PySide6.QtGui import QPainter, QPen

from engine.arrays import Bools
from engine.building import Built
from engine.diagram import Diagram, emphasis
from engine.diagram.curves import Points, arcs
from engine.diagram.wording import NOTE_SIZE
from engine.model import Setup
from engine.presentation.numbers import number_text
from gui import theme
from gui.document import Overlay
from gui.editor.camera import Camera, as_complex, box_around
from gui.editor.painting import Brush, Steps, curve_path, round_pen, run, text_width
from gui.plots.export import Picture

_HALO = 15
_PAGE_MARGIN = 18
_LARGEST_PAGE = 2_400


@dataclass(frozen=True)
class Still:
    """`focus` states have their edges brought forward. `lifted` states are in motion, and left out.

    `faults` holds a short tag for each state whose row is wrong.
    """

    diagram: Diagram
    overlay: Overlay = field(default_factory=Overlay)
    setup: Setup = field(default_factory=Setup)
    faults: Mapping[int, str] = field(default_factory=dict)
    focus: frozenset[int] = frozenset()
    lifted: frozenset[int] = frozenset()

    @cached_property
    def _at_rest(self) -> Bools:
        return np.isin(self.diagram.nodes.ids, list(self.lifted), invert=True)

    @cached_property
    def _edges_at_rest(self) -> Diagram:
        moving = self.diagram.touching(np.flatnonzero(~self._at_rest))
        return self.diagram.only(~moving) if self.lifted else self.diagram

    @cached_property
    def front(self) -> tuple[Diagram, str | None]:
        """The edges that are shown at full strength, and their colour if it is not the usual."""
        diagram = self._edges_at_rest
        if self.focus:
            return emphasis.of_states(diagram, self.focus), None
        if self.overlay.flows:
            return emphasis.of_flows(diagram, self.overlay.flows, text_width), "accent"
        return diagram, None

    def paint(self, brush: Brush) -> Steps:
        diagram, nodes, overlay = self._edges_at_rest, self.diagram.nodes, self.overlay
        yield from self._shade_classes(brush, diagram)
        front, colour = self.front
        if front is not diagram:
            yield from brush.edges(diagram, strength=0.22)
        witness = emphasis.of_edges(diagram, overlay.witness)
        if witness.edges:
            yield from _glow(
                brush, witness.curves, round_pen(brush.palette.tint("warning", 0.25), 13)
            )
        yield from brush.edges(front, colour)
        if front is diagram and witness.edges:
            yield from brush.edges(witness, "warning")
        yield from brush.states(nodes, self._at_rest)
        yield from brush.labels(front, colour or "text")
        yield from self._tag_states(brush)

    def _shade_classes(self, brush: Brush, diagram: Diagram) -> Steps:
        nodes, members = diagram.nodes, np.full(len(diagram.nodes.ids), -1)
        for number, group in enumerate(self.overlay.groups):
            indices = [nodes.index[state] for state in group.states if state in nodes.index]
            members[indices] = number
            fill = brush.palette.tint(min(indices, default=0) if group.closed else "muted", 0.12)
            if len(indices) > 1:
                inner = (members[diagram.sources] == number) & (members[diagram.targets] == number)
                ends = nodes.centres[diagram.sources[inner]], nodes.centres[diagram.targets[inner]]
                bands = arcs(*ends, (diagram.bends * ~diagram.paired * ~diagram.loops)[inner])
                yield from _glow(brush, bands, round_pen(fill, 2 * (nodes.radii.min() + _HALO)))
            for index in indices:
                brush.painter.setPen(Qt.PenStyle.NoPen)
                brush.painter.setBrush(fill)
                brush.capsule(nodes, index, beyond=_HALO)
                yield

    def _tag_states(self, brush: Brush) -> Steps:
        tags = {state: (text, "bad") for state, text in self.faults.items()}
        if self.overlay.shows_targets or self.overlay.picking:
            tags = dict.fromkeys(self.setup.targets, ("target", "good")) | tags
            tags = dict.fromkeys(self.setup.avoid, ("avoid", "warning")) | tags
        nodes, palette = self.diagram.nodes, brush.palette
        for state in tags.keys() & nodes.index.keys() - self.lifted:
            (text, colour), index = tags[state], nodes.index[state]
            brush.ring(nodes, state, 3.5, QPen(palette.colour(colour), 2))
            centre = nodes.centres[index] + 1j * (nodes.radii[index] + 1)
            half = complex(text_width(text) * NOTE_SIZE / 2 + 6, 7.5)
            brush.pill(box_around(centre, half), palette.colour(colour))
            brush.text(centre, text, NOTE_SIZE, palette.colour("surface"))
            yield

    def picture(self, title: str) -> Picture:
        margin = _PAGE_MARGIN * (1 + 1j)
        low, high = self.diagram.bounds
        bounds, extent = (low - margin, high + margin), high - low + 2 * margin
        extent *= min(1.5, _LARGEST_PAGE / max(extent.real, extent.imag))

        def paint(painter: QPainter, size: QSizeF, palette: theme.Palette) -> None:
            camera = Camera.fitting(bounds, as_complex(size), most=np.inf, margin=0)
            painter.save()
            painter.setTransform(camera.transform, combine=True)
            run(self.paint(Brush(painter, palette)))
            painter.restore()

        page = QSize(max(round(extent.real), 120), max(round(extent.imag), 120))
        return Picture(title, page, paint)


def _glow(brush: Brush, curves: Points, pen: QPen) -> Steps:
    for controls in curves.tolist():
        brush.painter.strokePath(curve_path(controls), pen)
        yield


def fault_tags(built: Built) -> dict[int, str]:
    return {
        fault.state: "error" if fault.edge else f"sum {number_text(built.row_sums[fault.state])}"
        for fault in built.problems
        if fault.state is not None
    }
