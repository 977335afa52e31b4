"""The small controls that the data's forms are made of."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox

from gui.widgets.basics import plain_tip

# The forms line up on this label.
WIDEST_LABEL = "Header line"
_MOST_LISTED = 1_000


class Chooser(QComboBox):
    """Calls `chosen(value)` only when the user picks something new."""

    def __init__(self, name: str, chosen: Callable[[Any], object], tip: str = "") -> None:
        super().__init__()
        self._values: list[Any] = []
        self._shown: Any = None
        self._chosen = chosen
        self.setAccessibleName(name)
        self.setToolTip(plain_tip(tip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(3)
        self.setMaxVisibleItems(16)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(self._choose)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, titles: Mapping[Any, str], current: Any) -> None:
        values = list(titles)[:_MOST_LISTED]
        if current in titles and current not in values:
            values.append(current)
        if values != self._values:
            self._values = values
            self.clear()
            self.addItems([titles[value] for value in values])
        self._shown = current
        self.setCurrentIndex(values.index(current) if current in values else -1)

    def offer_columns(self, names: Iterable[str], current: str | None, none: str = "") -> None:
        self.offer(({"": none} if none else {}) | {name: name for name in names}, current or "")

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling the panel must not change a choice on the way."""
        event.ignore()

    def _choose(self) -> None:
        if self.value != self._shown:
            self._shown = self.value
            self._chosen(self.value)


def check_box(text: str, clicked: Callable[[bool], object], tip: str) -> QCheckBox:
    made = QCheckBox(text)
    made.setToolTip(plain_tip(tip))
    made.clicked.connect(lambda: clicked(made.isChecked()))
    return made
