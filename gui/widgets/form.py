"""Labelled rows of controls."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLayout, QWidget

from gui import theme
from gui.widgets.basics import Label, column, plain_tip

_WIDEST_LABEL = 280


class Form(QWidget):
    """Labels on the left and controls on the right. A row is known by its key.

    Forms that are stacked line up if each is given the same `widest` label. With `wraps`, a control
    that has no room beside its label goes beneath it.
    """

    def __init__(self, widest: str = "", *, wraps: bool = False) -> None:
        super().__init__()
        self._widest, self._wraps = widest, wraps
        self._column = column()
        self.setLayout(self._column)
        self._start_page()

    def _start_page(self) -> None:
        self._labels: dict[str, Label] = {}
        self._page = QWidget(self)
        self._column.addWidget(self._page)
        self._page.show()
        self._rows = QFormLayout(self._page)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setHorizontalSpacing(theme.GAP)
        self._rows.setVerticalSpacing(theme.GAP // 2)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        if self._wraps:
            self._rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)

    def add_row(self, key: str, title: str, field: QWidget | QLayout, tip: str = "") -> None:
        metrics = self.fontMetrics()
        shown = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, _WIDEST_LABEL)
        label = self._labels[key] = Label(shown)
        label.setMinimumWidth(metrics.horizontalAdvance(self._widest))
        label.setToolTip(plain_tip(tip or title * (shown != title)))
        if isinstance(field, QLayout):
            self._rows.addRow(label, field)
        else:
            field.setToolTip(field.toolTip() or plain_tip(tip))
            self._rows.addRow(label, field)

    def add_across(self, field: QWidget, tip: str = "") -> None:
        """A row with no label, which takes the whole width."""
        field.setToolTip(plain_tip(tip))
        self._rows.addRow(field)

    def rename_row(self, key: str, title: str) -> None:
        self._labels[key].setText(title)

    def show_rows(self, keys: Iterable[str]) -> None:
        """Show these labelled rows, and hide the others."""
        wanted = set(keys)
        for key, label in self._labels.items():
            self._rows.setRowVisible(label, key in wanted)

    def clear(self) -> None:
        """The controls are freed later, as one of them may be what led here."""
        for field in self._page.findChildren(QWidget):
            field.blockSignals(True)
        self._column.removeWidget(self._page)
        self._page.hide()
        self._page.deleteLater()
        self._start_page()
