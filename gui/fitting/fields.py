"""Small controls that the Data tab's forms share."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QComboBox, QWidget

from engine.errors import MarkovError
from engine.expressions import evaluate, parse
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
