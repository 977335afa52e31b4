"""Each drag is an object that is moved, and then finished or cancelled."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPen

from engine.diagram import picking
from engine.diagram.curves import arcs, unit
from engine.diagram.shapes import SMALLEST_RADIUS, arrows, loop_curves
from engine.model import Edge
from gui.document import Selection
from gui.editor.camera import as_point
from gui.editor.painting import Brush, round_pen

if TYPE_CHECKING:
    from gui.editor.canvas import Canvas

_SNAP_PIXELS = 7
_DROP_PIXELS = 12


@dataclass
class Gesture:
    """`start` is where the button went down, in the diagram's coordinates."""

    canvas: "Canvas"
    start: complex

    hint = ""

    def move(self, point: complex, snapping: bool) -> None:
        """The pointer has moved to `point`."""

    def finish(self) -> None:
        """The button came up after a drag."""

    def click(self) -> None:
        """The button came up without a drag."""

    def cancel(self) -> None:
        """Escape was pressed, or the model changed under the drag."""

    def paint(self, brush: Brush) -> None:
        """Show what finishing would do."""


class Pan(Gesture):
    def move(self, point: complex, snapping: bool) -> None:
        camera = self.canvas.camera
        by = (point - self.start) * camera.zoom
        self.canvas.look(camera.panned(complex(round(by.real), round(by.imag))))


@dataclass
class Band(Gesture):
    before: Selection
    box: QRectF = field(default_factory=QRectF)

    def move(self, point: complex, snapping: bool) -> None:
        self.box = box = QRectF(as_point(self.start), as_point(point)).normalized()
        nodes = self.canvas.scene.diagram.nodes
        corners = complex(box.left(), box.top()), complex(box.right(), box.bottom())
        inside = np.compress(picking.states_within(nodes, *corners), nodes.ids).tolist()
        self.canvas.commands.select(self.before.states.union(inside), self.before.edges)

    def cancel(self) -> None:
        self.canvas.commands.select(self.before.states & set(self.canvas.scene.model.ids))

    def paint(self, brush: Brush) -> None:
        brush.painter.setPen(QPen(brush.palette.colour("accent"), 0))
        brush.painter.setBrush(brush.palette.colour("accent", 0.08))
        brush.painter.drawRect(self.box)


@dataclass
class Move(Gesture):
    """Moves the selection by the state that was grabbed."""

    grabbed: int
    offset: complex = 0j
    guides: list[complex] = field(default_factory=list)

    hint = "Hold Ctrl to move without snapping."

    def move(self, point: complex, snapping: bool) -> None:
        canvas, moving = self.canvas, self.canvas.document.selection.states
        home = complex(*canvas.scene.model.layout.positions[self.grabbed])
        place, self.guides = home + point - self.start, []
        if snapping:
            reach = _SNAP_PIXELS / canvas.camera.zoom
            place, self.guides = picking.snapped(canvas.scene.diagram.nodes, place, moving, reach)
        self.offset = complex(round(place.real), round(place.imag)) - home
        canvas.scene.preview_move(moving, self.offset)

    def finish(self) -> None:
        self.canvas.commands.move(self.canvas.document.selection.states, self.offset)

    def click(self) -> None:
        self.canvas.commands.select([self.grabbed])

    def paint(self, brush: Brush) -> None:
        nodes = self.canvas.scene.diagram.nodes
        centre = nodes.centres[nodes.index[self.grabbed]]
        brush.painter.setPen(QPen(brush.palette.colour("accent", 0.6), 0, Qt.PenStyle.DashLine))
        for guide in self.guides:
            brush.painter.drawLine(as_point(guide), as_point(centre))


@dataclass
class Bend(Gesture):
    edge: Edge
    bend: float = 0.0

    def move(self, point: complex, snapping: bool) -> None:
        scene = self.canvas.scene
        self.bend = picking.bend_through(scene.diagram, self.edge, point)
        if snapping and abs(self.bend) * self.canvas.camera.zoom < _SNAP_PIXELS:
            self.bend = 0.0
        scene.preview_bend(self.edge, self.bend)

    def finish(self) -> None:
        self.canvas.commands.bend(self.edge, self.bend)


@dataclass
class Connect(Gesture):
    """Draws an edge to `target`, or if there is none, to a new state at `place`."""

    source: int
    target: int | None = None
    place: complex | None = None

    hint = "Drop on a state, or on empty space for a new one."

    def move(self, point: complex, snapping: bool) -> None:
        nodes, zoom = self.canvas.scene.diagram.nodes, self.canvas.camera.zoom
        # A drop too near a state to leave room for another means that state.
        self.target = picking.state_at(nodes, point, max(_DROP_PIXELS / zoom, 30)).state
        self.place = (
            picking.snapped(nodes, point, (), _SNAP_PIXELS / zoom)[0] if snapping else point
        )

    def click(self) -> None:
        self.canvas.commands.select([self.source])

    def finish(self) -> None:
        if self.target is not None:
            self.canvas.add_edge((self.source, self.target))
        elif self.place is not None:
            self.canvas.add_next_state(self.source, (self.place.real, self.place.imag))

    def paint(self, brush: Brush) -> None:
        nodes, accent = self.canvas.scene.diagram.nodes, brush.palette.colour("accent")
        source = np.array([nodes.index[self.source]])
        centre = nodes.centres[source]
        if self.target is not None:
            brush.ring(nodes, self.target, 3, QPen(brush.palette.colour("accent", 0.35), 9))
            target = np.array([nodes.index[self.target]])
            forwards = unit(nodes.centres[target] - centre)
            end = nodes.rim_points(target, -forwards, 2)
        elif self.place is not None:
            brush.painter.setPen(round_pen(accent, 1.5, Qt.PenStyle.DashLine))
            brush.painter.setBrush(brush.palette.colour("accent", 0.08))
            brush.painter.drawEllipse(as_point(self.place), SMALLEST_RADIUS, SMALLEST_RADIUS)
            forwards = unit(self.place - centre)
            end = self.place - (SMALLEST_RADIUS + 2) * forwards
        else:
            return
        path = arcs(nodes.rim_points(source, forwards), end, np.zeros(1))
        if self.target == self.source:
            towards = -1j if self.place is None else self.place - centre[0]
            path = loop_curves(nodes, source, np.angle([towards], deg=True))
        shafts, heads = arrows(path, np.array([2.0]))
        brush.arrow(shafts[0].tolist(), heads[0].tolist(), QPen(accent, 2))


class ConnectByKeys(Connect):
    hint = "Arrows choose the target, Enter connects, N adds a state."
