"""The small controls that the data's forms are made of."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLayout, QWidget

from gui import theme
from gui.widgets.basics import Label, plain_tip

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


class Form(QWidget):
    """Labelled rows, each of which can be hidden."""

    def __init__(self) -> None:
        super().__init__()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setHorizontalSpacing(theme.GAP)
        self._form.setVerticalSpacing(theme.GAP // 2)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._labels: dict[str, Label] = {}

    def add_row(self, key: str, title: str, field: QWidget | QLayout) -> None:
        label = self._labels[key] = Label(title)
        label.setMinimumWidth(label.fontMetrics().horizontalAdvance("Header line"))
        if isinstance(field, QWidget):
            self._form.addRow(label, field)
        else:
            self._form.addRow(label, field)

    def rename_row(self, key: str, title: str) -> None:
        self._labels[key].setText(title)

    def show_rows(self, keys: Iterable[str]) -> None:
        wanted = set(keys)
        for index, key in enumerate(self._labels):
            self._form.setRowVisible(index, key in wanted)
