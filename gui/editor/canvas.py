"""The widget that shows the diagram and turns the mouse into gestures."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from engine.diagram.picking import Hit, hit_test, snapped
from engine.diagram.wording import description
from engine.model import Edge, Point
from gui import theme
from gui.document import Change, Selection
from gui.editor import gestures, live
from gui.editor.backdrop import Backdrop, Shot
from gui.editor.camera import Camera, as_complex, as_point
from gui.editor.commands import Commands
from gui.editor.inline import InlineField
from gui.editor.scene import Scene
from gui.widgets.basics import plain_tip

_Keys = Qt.KeyboardModifier
_REACH_PIXELS = 8
_EMPTY = "Double-click anywhere to add a state,\nor paste a matrix, or open an example."


class Canvas(QWidget):
    """`activity_changed` says that a gesture or typing has begun or ended."""

    activity_changed = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.commands, self.document = commands, commands.document
        self.scene = Scene(self.document, self)
        self.field = InlineField(self.document, self)
        self.backdrop = Backdrop()
        self.camera = Camera()
        self.gesture: gestures.Gesture | None = None
        self.pointer: complex | None = None
        self.space_is_down = False
        self._hover = self._pressed = Hit()
        self._pressed_at: complex | None = None
        self._has_dragged = False
        # The view follows the window's size until the user edits, pans or zooms.
        self._keeps_fit = self._shows_all = True
        self._next_slice = QTimer(self, singleShot=True, interval=0)
        self._next_slice.timeout.connect(self.update)
        self.setAccessibleName("Diagram")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setMinimumSize(200, 120)
        self.scene.changed.connect(self._refit)
        self.document.changed.connect(self._follow)
        commands.arranged.connect(self.fit)
        document = self.document
        for signal in (document.selection_changed, document.overlay_changed, theme.events.changed):
            signal.connect(self.update)
        document.tokens_changed.connect(self.update)

    @property
    def middle(self) -> complex:
        return as_complex(self.size()) / 2

    def look(self, camera: Camera) -> None:
        self.field.finish()
        self.camera, self._keeps_fit = camera, False
        self._shows_all = camera.shows(self.scene.diagram.bounds, as_complex(self.size()))
        self.update()

    def fit(self) -> None:
        self.field.finish()
        self._keeps_fit = True
        self._refit()

    def zoom(self, factor: float) -> None:
        self.look(self.camera.zoomed(factor, self.middle))

    def reveal(self, point: complex, least_zoom: float = 0.0) -> None:
        """Bring a place into view, moving no more than needed."""
        room, size = 40 + 24j, as_complex(self.size())
        if self.camera.zoom < least_zoom:
            self.look(Camera(1.0, self.middle - point))
        elif not self.camera.shows((point - room / 2, point + room / 2), size):
            self.look(self.camera.including((point - room, point + room), size))

    def place_of(self, item: int | Edge) -> complex:
        """Where a state's name or an edge's label is, in the diagram's coordinates."""
        diagram = self.scene.diagram
        if isinstance(item, tuple):
            return complex(diagram.label_centres[diagram.index[item]])
        return complex(diagram.nodes.centres[diagram.nodes.index[item]])

    def on_screen(self, point: complex) -> QPoint:
        return as_point(self.camera.to_screen(point)).toPoint()

    def hit(self, point: complex) -> Hit:
        """Edges that are brought forward come first, and the others then have no labels."""
        diagram, (front, _) = self.scene.diagram, self.scene.still().front
        reach = _REACH_PIXELS / max(self.camera.zoom, 0.4)
        found = hit_test(front, point, reach)
        if found != Hit() or front is diagram:
            return found
        return hit_test(diagram, point, reach, labels=False)

    def type_at(self, item: int | Edge, afterwards: Callable[[], object] | None = None) -> None:
        """Open the field on a state's name or an edge's formula."""
        self.reveal(self.place_of(item))
        centre, model = self.on_screen(self.place_of(item)), self.document.model
        if isinstance(item, tuple):
            accept = partial(self.commands.set_formula, item)
            self.field.open("Edge formula", centre, model.edges[item], accept, afterwards)
        else:
            accept = partial(self.commands.rename, item)
            self.field.open("State name", centre, model.name_of(item), accept, afterwards)
        self.activity_changed.emit()

    def add_state(self, position: Point) -> None:
        self._keeps_fit = False
        if self.commands.add_state(position):
            self.type_at(self.document.model.ids[-1])

    def add_edge(self, edge: Edge) -> None:
        if self.commands.add_edge(edge):
            self.type_at(edge)

    def add_next_state(self, source: int, position: Point) -> None:
        self._keeps_fit = False
        if self.commands.add_next_state(source, position):
            new = self.document.model.ids[-1]
            self.reveal(self.place_of(new))
            self.type_at((source, new), afterwards=partial(self.type_at, new))

    def begin(self, gesture: gestures.Gesture | None) -> None:
        self.gesture, self._hover = gesture, Hit()
        self.activity_changed.emit()
        self.update()

    def end_gesture(self, ending: Callable[[], object]) -> None:
        self._pressed_at = None
        self.begin(None)
        ending()
        self.scene.end_preview()

    def _follow(self, change: Change) -> None:
        if self.gesture is not None and change & (Change.STRUCTURE | Change.LAYOUT):
            self.end_gesture(self.gesture.cancel)
        self._hover = Hit()
        self.update()
        if change & Change.REPLACED:
            self.backdrop.forget()
            self.fit()

    def _refit(self) -> None:
        """A diagram that was wholly in view stays so, except in the middle of a drag."""
        diagram, size = self.scene.diagram, as_complex(self.size())
        self.update()
        if self.gesture is not None:
            return
        if self._keeps_fit:
            roomy = 1.35 * max(1, self.height() / 460) if diagram.nodes.ids else 1.1
            self.camera = Camera.fitting(
                diagram.bounds, size, roomy * theme.font().pixelSize() / 13
            )
            self._shows_all = True
        elif self._shows_all and not self.camera.shows(diagram.bounds, size):
            self.camera = self.camera.including(diagram.bounds, size)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._refit()

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, diagram = theme.current(), self.scene.diagram
        shot = Shot(self.scene.still(), self.camera, self.size(), self.devicePixelRatio(), palette)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), palette.colour("surface"))
            self.backdrop.draw(painter, shot)
            if not diagram.nodes.ids:
                painter.setPen(palette.colour("muted"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, _EMPTY)
            brush, shown = shot.brush(painter), self.backdrop.shown
            if lifted := shot.still.lifted | (shown.still.lifted if shown else frozenset()):
                live.paint_lifted(brush, diagram, lifted)
            front, _ = shot.still.front
            pointed = front if shot.still.focus and self._hover.edge in front.index else diagram
            live.paint_selection(brush, pointed, self.document.selection, self._hover)
            if self.gesture is not None:
                self.gesture.paint(brush)
            elif self.pointer is not None and not self.document.overlay.picking:
                live.paint_handle(brush, diagram.nodes, self._hover, self.pointer)
            live.paint_tokens(brush, diagram, self.document.tokens)
        if shown != shot:
            self._next_slice.start()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            hit = self.hit(self.camera.to_scene(as_complex(event.pos())))
            item = hit.edge or hit.state
            text = "" if item is None else description(self.scene.model, self.document.built, item)
            QToolTip.showText(event.globalPos(), plain_tip(text), self)
            return True
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.look(self.camera.zoomed(1 + event.value(), as_complex(event.position())))
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, as does a wheel with Shift."""
        turn, keys = as_complex(event.angleDelta()), event.modifiers()
        swiping = event.phase() != Qt.ScrollPhase.NoScrollPhase or not turn.imag
        if keys & _Keys.ShiftModifier:
            self.look(self.camera.panned((turn.real + turn.imag) / 2))
        elif swiping and not keys & _Keys.ControlModifier:
            self.look(self.camera.panned(as_complex(event.pixelDelta()) or turn / 2))
        else:
            self.look(self.camera.zoomed(1.0015**turn.imag, as_complex(event.position())))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.field.finish()
        point = self.camera.to_scene(as_complex(event.position()))
        if self.gesture is not None:
            self.end_gesture(self.gesture.cancel)
        elif event.button() == Qt.MouseButton.MiddleButton or self.space_is_down:
            self.begin(gestures.Pan(self, point))
        elif event.button() == Qt.MouseButton.LeftButton:
            adding = bool(event.modifiers() & (_Keys.ShiftModifier | _Keys.ControlModifier))
            self._keeps_fit = False
            self.begin(self._gesture_at(point, adding))
        self._pressed_at, self._has_dragged = as_complex(event.position()), False

    def _gesture_at(self, point: complex, adding: bool) -> gestures.Gesture | None:
        hit = self._pressed = self.hit(point)
        chosen, select = self.document.selection, self.commands.select
        if hit.state is not None and self.document.overlay.picking:
            self.commands.toggle(self.document.overlay.picking, [hit.state])
        elif hit.state is not None and adding:
            select(chosen.states ^ {hit.state}, chosen.edges)
        elif hit.state is not None and hit.on_rim and self.camera.zoom > 0.3:
            return gestures.Connect(self, point, hit.state)
        elif hit.state is not None:
            select(chosen.states if hit.state in chosen.states else [hit.state])
            return gestures.Move(self, point, hit.state)
        elif hit.edge is not None and adding:
            select(chosen.states, chosen.edges ^ {hit.edge})
        elif hit.edge is not None:
            select(linking=[hit.edge])
            return gestures.Bend(self, point, hit.edge)
        else:
            self.document.select(chosen if adding else Selection())
            return gestures.Band(self, point, self.document.selection)
        return None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = as_complex(event.position())
        self.pointer = self.camera.to_scene(position)
        if self.gesture is None:
            self._show_hover(self.hit(self.pointer))
        elif self._pressed_at is not None:
            self._has_dragged |= (
                abs(position - self._pressed_at) >= QApplication.startDragDistance() / 2
            )
            if self._has_dragged:
                self.gesture.move(self.pointer, not event.modifiers() & _Keys.ControlModifier)
                self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.gesture is not None and self._pressed_at is not None:
            self.end_gesture(self.gesture.finish if self._has_dragged else self.gesture.click)
        self._pressed_at = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.camera.to_scene(as_complex(event.position()))
        # The first click may have changed which edges are in front.
        hit = (
            self._pressed
            if self._pressed.edge in self.document.selection.edges
            else self.hit(point)
        )
        picks = self.document.overlay.picking and hit.state is not None
        if event.button() != Qt.MouseButton.LeftButton or picks:
            self.mousePressEvent(event)
        elif (item := hit.edge or hit.state) is not None:
            self.type_at(item)
        else:
            place, _ = snapped(self.scene.diagram.nodes, point, (), 12 / self.camera.zoom)
            self.add_state((place.real, place.imag))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """A click asks about what is under it, and the menu key about the selection."""
        chosen, position = self.document.selection, event.pos()
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            hit = self.hit(self.camera.to_scene(as_complex(position)))
            if hit.state not in chosen.states and hit.edge not in chosen.edges:
                self.commands.select(
                    [] if hit.state is None else [hit.state], [hit.edge] if hit.edge else []
                )
        elif chosen.states or chosen.edges:
            position = self.on_screen(self.place_of(min(chosen.states or chosen.edges)))
        self.menu_requested.emit(position)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointer = None
        self._show_hover(Hit())

    def _show_hover(self, hit: Hit) -> None:
        if hit != self._hover or hit.state is not None:
            self.update()
        self._hover, shapes = hit, Qt.CursorShape
        if hit.edge or (hit.state is not None and self.document.overlay.picking):
            self.setCursor(shapes.PointingHandCursor)
        elif hit.state is not None:
            self.setCursor(shapes.CrossCursor if hit.on_rim else shapes.OpenHandCursor)
        else:
            self.unsetCursor()
