"""Moving about the diagram, and drawing on it, with the keys alone."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

from engine.diagram.picking import state_towards
from engine.layout import GRID, free_spot
from gui.editor.canvas import Canvas
from gui.editor.gestures import ConnectByKeys

_Key = Qt.Key
_Keys = Qt.KeyboardModifier
_ARROWS: dict[int, complex] = {
    _Key.Key_Left: -1,
    _Key.Key_Right: 1,
    _Key.Key_Up: -1j,
    _Key.Key_Down: 1j,
}
_ENTER = (_Key.Key_Return, _Key.Key_Enter)
_PAN_PIXELS = 60


class Keyboard(QObject):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._commands, self._document = canvas, canvas.commands, canvas.document
        self._last: int | None = None
        canvas.installEventFilter(self)

    @property
    def current(self) -> int | None:
        """The state that keys act on: a selected one, or the source of a selected edge."""
        chosen = self._document.selection
        states = chosen.states or {source for source, _ in chosen.edges}
        return self._last if self._last in states else min(states, default=None)

    def add_state(self) -> None:
        """Beside the current state, and joined to it if an edge is being drawn."""
        canvas, current, gesture = self._canvas, self.current, self._canvas.gesture
        near = (
            canvas.camera.to_scene(canvas.middle) if current is None else canvas.place_of(current)
        )
        spot = free_spot(canvas.scene.model, (round(near.real, -1), round(near.imag, -1)))
        if isinstance(gesture, ConnectByKeys):
            canvas.end_gesture(lambda: canvas.add_next_state(gesture.source, spot))
        else:
            canvas.add_state(spot)

    def start_edge(self) -> None:
        if (source := self.current) is not None:
            self._canvas.setFocus()
            self._canvas.begin(ConnectByKeys(self._canvas, 0j, source, target=source))

    def add_loop(self) -> None:
        if (state := self.current) is not None:
            self._canvas.add_edge((state, state))

    def edit(self) -> None:
        item = min(self._document.selection.edges, default=self.current)
        if item is not None:
            self._canvas.type_at(item)

    def step_through_edges(self, step: int) -> None:
        """Select the current state's next or previous way out."""
        current = self.current
        edges = [edge for edge in self._document.model.edges if edge[0] == current]
        chosen = [k for k, edge in enumerate(edges) if edge in self._document.selection.edges]
        if edges:
            edge = edges[(chosen[0] + step if chosen else min(step, 0)) % len(edges)]
            self._commands.select(linking=[edge])
            self._canvas.reveal(self._canvas.place_of(edge))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self._canvas.space_is_down = False
        if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.ShortcutOverride:
            return False
        pressed = event.type() == QEvent.Type.KeyPress
        if event.key() == _Key.Key_Space:
            self._canvas.space_is_down = pressed or event.isAutoRepeat()
            return True
        if not pressed and event.key() == _Key.Key_Control:
            self._document.end_merge()
        return pressed and self._press(event)

    def _press(self, event: QKeyEvent) -> bool:
        canvas, key, gesture = self._canvas, event.key(), self._canvas.gesture
        picking, chosen = self._document.overlay.picking, self._document.selection
        if key == _Key.Key_Escape:
            canvas.end_gesture(self._commands.select if gesture is None else gesture.cancel)
        elif isinstance(gesture, ConnectByKeys) and key in _ARROWS and gesture.target is not None:
            gesture.target = state_towards(canvas.scene.diagram.nodes, gesture.target, _ARROWS[key])
            canvas.reveal(canvas.place_of(gesture.target))
            canvas.update()
        elif isinstance(gesture, ConnectByKeys) and key in _ENTER:
            canvas.end_gesture(gesture.finish)
        elif gesture is not None:
            return False
        elif key in _ARROWS:
            self._arrow(_ARROWS[key], event.modifiers())
        elif key in _ENTER and picking and chosen.states:
            self._commands.toggle(picking)
        elif key in _ENTER:
            self.edit()
        elif chosen.edges and event.text() and event.text() in "0123456789.=(":
            self.edit()
            canvas.field.insert(event.text())
        else:
            return False
        return True

    def _arrow(self, direction: complex, keys: Qt.KeyboardModifier) -> None:
        canvas, chosen, current = self._canvas, self._document.selection, self.current
        diagram = canvas.scene.diagram
        if keys & _Keys.AltModifier:
            canvas.look(canvas.camera.panned(-_PAN_PIXELS * direction))
        elif keys & _Keys.ControlModifier and chosen.states:
            canvas.look(canvas.camera)
            self._commands.move(chosen.states, GRID * direction, merge="nudge")
        elif keys & _Keys.ControlModifier and chosen.edges:
            edge = min(chosen.edges)
            bend = diagram.bends[diagram.index[edge]] + 15 * (direction.real - direction.imag)
            self._commands.bend(edge, float(bend), merge="bend")
        elif diagram.nodes.ids:
            nodes = diagram.nodes
            self._last = (
                nodes.ids[0] if current is None else state_towards(nodes, current, direction)
            )
            kept = chosen.states if keys & _Keys.ShiftModifier else frozenset()
            self._commands.select(kept | {self._last})
            canvas.reveal(canvas.place_of(self._last))
