"""The examples and templates, each with a picture and what to notice."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QFrame, QGridLayout, QLayout, QSpinBox, QWidget

from engine.diagram import draw
from engine.examples import EXAMPLES, load_example
from engine.examples.templates import TEMPLATES, Template
from engine.model import Model
from gui import theme
from gui.editor.painting import text_width
from gui.editor.still import Still
from gui.tasks import Task
from gui.widgets.basics import Label, button, column, row, scrolling, set_role
from gui.widgets.busy import BusyBar

_COLUMNS = 3
_THUMBNAIL_HEIGHT = 128


class _Thumbnail(QWidget):
    """A diagram, or for a count model its rule."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._rule = model.rule
        self._picture = Still(draw(model, text_width)).picture("") if model.states else None
        self.setFixedHeight(_THUMBNAIL_HEIGHT if model.states else _THUMBNAIL_HEIGHT // 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._picture is not None:
                self._picture.paint(painter, QSizeF(self.size()), theme.current())
                return
            painter.setFont(theme.font(fixed=True))
            painter.setPen(theme.current().colour("accent"))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.rect(), flags, f"X → {self._rule}")


class Card(QFrame):
    """Calls `choose` on a click, Enter or Space."""

    def __init__(self, model: Model, choose: Callable[[], object], *extras: QLayout) -> None:
        super().__init__()
        self._choose = choose
        description = Label(model.description, "note", wrap=True)
        description.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        parts = _Thumbnail(model), Label(model.title, "heading"), description, None, *extras
        layout = column(*parts, margin=theme.MARGIN)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.setAccessibleName(model.title)
        self.setAccessibleDescription(model.description)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        set_role(self, "choice")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        inside = self.rect().contains(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and inside:
            self._choose()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._choose()
        else:
            super().keyPressEvent(event)


class Gallery(QDialog):
    """`chosen` gives a model. `cards` and `sizes` go by name."""

    chosen = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Examples and templates")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._task = Task(self)
        self._task.produced.connect(self._open)
        self.rejected.connect(self._task.cancel)
        self.cards: dict[str, Card] = {}
        self.sizes: dict[str, QSpinBox] = {}
        parts: list[QWidget | QLayout] = []
        for group, names in EXAMPLES.items():
            parts += [Label(group, "answer"), _grid([self._example(name) for name in names])]
        cards = [self._template(name, template) for name, template in TEMPLATES.items()]
        parts += [Label("Templates, at any size", "answer"), _grid(cards)]
        problem = Label(role="error", wrap=True)
        self._task.failed.connect(problem.show_text)
        self.setLayout(column(scrolling(*parts), problem, BusyBar(self._task), margin=theme.GAP))
        problem.hide()
        self.resize(1020, 640)

    def _example(self, name: str) -> Card:
        model = load_example(name)
        self.cards[name] = Card(model, partial(self._open, model))
        return self.cards[name]

    def _template(self, name: str, template: Template) -> Card:
        size = self.sizes[name] = QSpinBox(minimum=template.sizes[0], maximum=template.sizes[-1])
        size.setValue(template.usual_size)
        size.setGroupSeparatorShown(True)
        size.setAccessibleName(f"{template.title}: {template.size_label}")

        def create() -> None:
            size.interpretText()
            self._task.start(template.make, size.value())

        controls = row(Label(template.size_label), size, None, button("Create", create))
        card = self.cards[f"{name} template"] = Card(
            template.make(template.usual_size), create, controls
        )
        return card

    def _open(self, model: Model) -> None:
        self.accept()
        self.chosen.emit(model)


def _grid(cards: list[Card]) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(theme.MARGIN)
    grid.setContentsMargins(0, 0, 0, theme.MARGIN)
    for position, card in enumerate(cards):
        grid.addWidget(card, *divmod(position, _COLUMNS))
    for each in range(_COLUMNS):
        grid.setColumnStretch(each, 1)
    return grid
