"""Works the editor with real mouse and key events."""

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.building import to_chain

LEFT = Qt.MouseButton.LeftButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, pane):
        self.pane, self.canvas, self.document = pane, pane.canvas, pane.canvas.document
        self.messages = []
        self.document.notified.connect(lambda text, _: self.messages.append(text))
        self.canvas.setFocus()

    @property
    def model(self):
        return self.document.model

    @property
    def rows(self):
        return to_chain(self.model).dense().tolist()

    def at(self, item):
        """The pixel of a state's centre or an edge's label."""
        return self.canvas.on_screen(self.canvas.place_of(item))

    def rim(self, state):
        nodes = self.canvas.scene.diagram.nodes
        return self.canvas.on_screen(
            self.canvas.place_of(state) + nodes.halves[nodes.index[state]].real
        )

    def click(self, point, keys=NO_KEYS):
        QTest.mouseClick(self.canvas, LEFT, keys, point)

    def double_click(self, point):
        self.click(point)
        QTest.mouseDClick(self.canvas, LEFT, NO_KEYS, point)
        QTest.mouseRelease(self.canvas, LEFT, NO_KEYS, point)

    def move(self, point, held=LEFT, keys=NO_KEYS):
        """Unlike QTest.mouseMove, this can hold keys down."""
        place = QPointF(point), QPointF(self.canvas.mapToGlobal(point))
        event = QMouseEvent(QEvent.Type.MouseMove, *place, Qt.MouseButton.NoButton, held, keys)
        QApplication.sendEvent(self.canvas, event)

    def drag(self, start, end, button=LEFT, keys=NO_KEYS, release=True):
        QTest.mousePress(self.canvas, button, NO_KEYS, start)
        for share in (0.3, 0.7, 1.0):
            self.move(start + QPoint(end - start) * share, button, keys)
            self.canvas.repaint()
        if release:
            QTest.mouseRelease(self.canvas, button, NO_KEYS, end)

    def press(self, *shortcuts):
        for keys in shortcuts:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(keys))

    def enter(self, text):
        """Type into whatever has the focus, and press Enter."""
        if text.isascii():
            QTest.keyClicks(QApplication.focusWidget(), text)
        else:
            QApplication.focusWidget().insert(text)
        self.press("Return")
