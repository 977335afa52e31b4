"""Small controls that the Data tab's forms share."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from gui import theme
from gui.widgets.basics import Label, plain_tip
from gui.widgets.formula_field import FormulaField


class NumberField(FormulaField):
    """Takes a formula such as 1/2 or 99%. It may be left empty if `blank` says what that means."""

    def __init__(
        self, name: str, accept: Callable[[float | None], object], blank: str = ""
    ) -> None:
        def read(text: str) -> None:
            if not (text or blank):
                raise MarkovError("Type a number.")
            accept(float(evaluate(parse(text))) if text else None)

        super().__init__(name, read, blank)

    def show_number(self, value: float | None) -> None:
        self.show_text("" if value is None else f"{value:.6g}")


class _WheelGuard(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel:
            event.ignore()
            return True
        return False


def ignore_wheel(widget: QWidget) -> None:
    """Scrolling a page must not change the settings that pass under the pointer."""
    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    widget.installEventFilter(_WheelGuard(widget))


def choice_box(name: str, choices: list[str], chosen: Callable[[str], object]) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.addItems(choices)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.textActivated.connect(chosen)
    ignore_wheel(box)
    return box


class Form(QWidget):
    """Labels on the left and controls on the right."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = QFormLayout(self)
        self._rows.setContentsMargins(0, 0, 0, 0)
        self._rows.setSpacing(theme.GAP)
        self._rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)

    def add(self, label: str, control: QWidget, tip: str = "") -> None:
        """With no label, the control takes the whole width."""
        control.setToolTip(plain_tip(tip))
        if not label:
            self._rows.addRow(control)
            return
        caption = Label(self.fontMetrics().elidedText(label, Qt.TextElideMode.ElideMiddle, 280))
        caption.setToolTip(plain_tip(tip or label))
        self._rows.addRow(caption, control)

    def show_row(self, control: QWidget, *, visible: bool) -> None:
        self._rows.setRowVisible(control, visible)

    def clear(self) -> None:
        """The controls are freed later, as one of them may be what led here."""
        while self._rows.rowCount():
            taken = self._rows.takeRow(0)
            for item in (taken.labelItem, taken.fieldItem):
                if item is not None and (widget := item.widget()) is not None:
                    for field in (widget, *widget.findChildren(QWidget)):
                        field.blockSignals(True)
                    widget.hide()
                    widget.deleteLater()
