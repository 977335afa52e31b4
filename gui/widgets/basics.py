"""Labels, buttons and layouts in the house style. Their text is never read as markup."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui import theme

_Box = TypeVar("_Box", bound=QBoxLayout)
Shortcut = QKeySequence.StandardKey | str


def set_role(widget: QWidget, role: str) -> None:
    """Choose a look from resources/app.qss."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().unpolish(widget)
            widget.style().polish(widget)


def plain_tip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so make it so, and escape it."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def menu_text(text: str) -> str:
    """In a menu, button or tab, a single & would mark a shortcut."""
    return text.replace("&", "&&")


class Label(QLabel):
    """Roles: answer, heading, body, note, warning, error. One that wraps can be selected."""

    def __init__(self, text: str = "", role: str = "body", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        set_role(self, role)
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(1)
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def show_text(self, text: str, role: str | None = None) -> None:
        """Set the text, and take no room while there is none."""
        self.setText(text)
        if role is not None:
            set_role(self, role)
        self.setHidden(not text)


def button(
    text: str, clicked: Callable[[], object], *, tip: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(menu_text(text))
    made.setToolTip(plain_tip(tip))
    made.setAutoDefault(False)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: clicked())
    if primary:
        set_role(made, "primary")
    return made


def icon_button(icon: str, name: str, clicked: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    made.setIcon(theme.icon(icon))
    made.setToolTip(plain_tip(name))
    made.setAccessibleName(name)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    if clicked is not None:
        made.clicked.connect(lambda: clicked())
    return made


def action(
    parent: QWidget, text: str, triggered: Callable[[], object], shortcut: Shortcut = ""
) -> QAction:
    made = QAction(text, parent)
    made.triggered.connect(lambda: triggered())
    if isinstance(shortcut, str):
        made.setShortcut(QKeySequence(shortcut))
    else:
        made.setShortcuts(shortcut)
    return made


def _filled(box: _Box, parts: tuple[QWidget | QLayout | None, ...], margin: int) -> _Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(theme.GAP)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part)
        else:
            box.addLayout(part)
    return box


def row(*parts: QWidget | QLayout | None, margin: int = 0) -> QHBoxLayout:
    """None is a stretch."""
    return _filled(QHBoxLayout(), parts, margin)


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def holder(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def card(content: QWidget) -> QFrame:
    """The rounded surface that a panel sits on."""
    frame = QFrame()
    set_role(frame, "card")
    frame.setLayout(column(content, margin=3))
    return frame


def scrolling(*parts: QWidget | QLayout) -> QScrollArea:
    """A column that scrolls up and down, with its parts at the top."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    area.setWidget(holder(column(*parts, None, margin=theme.GAP)))
    return area
