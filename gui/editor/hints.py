"""One line that says what can be done next, or what the solver's marks mean."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.chain import Kind
from gui import theme
from gui.editor.canvas import Canvas


class HintLine(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas, self._document, self._page = canvas, canvas.document, ""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        document = self._document
        for signal in (
            document.selection_changed,
            document.overlay_changed,
            document.status_changed,
        ):
            signal.connect(self.update)
        canvas.activity_changed.connect(self.update)
        canvas.field.closed.connect(self.update)

    def show_page(self, page: str) -> None:
        self._page = page
        self.update()

    def text(self) -> str:
        if self._page == "matrix":
            return "Rows are “from”. Type an entry, or paste from a spreadsheet."
        return self._diagram_hint() if self._page else ""

    def _diagram_hint(self) -> str:
        canvas, overlay, chosen = self._canvas, self._document.overlay, self._document.selection
        if canvas.gesture is not None and canvas.gesture.hint:
            return canvas.gesture.hint
        if canvas.field.isVisible() and canvas.field.accessibleName() == "State name":
            return "Type a name, then press Enter."
        if canvas.field.isVisible():
            if self._document.model.kind is Kind.RATES:
                return "Type a rate: 2, 1/3 or a formula such as 2λ."
            return "Type 0.25, 1/3, 25%, a formula such as 1-α, or rest."
        if overlay.picking:
            aim = "make them targets" if overlay.picking == "targets" else "avoid them"
            return f"Click states to {aim}."
        if chosen.edges:
            return "Type a new value, or drag the edge to bend it."
        if chosen.states:
            return "Drag from the rim for an edge. Enter renames."
        if overlay.flows:
            return "Blue arrows show the net flow in the long run."
        if overlay.witness:
            return "The amber edges show where detailed balance fails."
        if overlay.groups:
            return "Closed classes are tinted, and transient ones grey."
        return "Double-click to add a state. Drag from a rim for an edge."

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(theme.font(0.92))
            painter.setPen(theme.current().colour("muted"))
            box = self.rect().adjusted(theme.GAP, 0, 0, 0)
            text = painter.fontMetrics().elidedText(
                self.text(), Qt.TextElideMode.ElideRight, box.width()
            )
            painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)
