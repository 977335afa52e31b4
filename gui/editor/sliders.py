"""A slider for each parameter, with its value and the ends of its range open to typing."""

from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSlider, QWidget

from engine.edits.parameters import set_range, slider_stops, typed_number
from engine.errors import MarkovError
from engine.model import Model, Parameter
from engine.presentation.numbers import formula_text
from gui import theme
from gui.document import Change, Document
from gui.widgets.basics import Label, column, holder, plain_tip, row, scrolling, set_role

_LARGE_TEXT = 15
_MOST_ROWS = 3
# A formula can name hundreds of parameters, and a widget for each would stall the window.
_MOST_SLIDERS = 60


class ParameterSlider(QWidget):
    """`refused` gives the reason that a typed number was not taken, or "" once one is."""

    refused = Signal(str)

    def __init__(self, document: Document, parameter: Parameter) -> None:
        super().__init__()
        self._document, self._parameter, name = document, parameter, parameter.name
        self._stops = slider_stops(parameter)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(name)
        self.slider.setMinimumWidth(60)
        self.value = self._field(f"Value of {name}", self._with_value)
        self.low = self._field(f"Low end of the range of {name}", self._with_low, "quiet")
        self.high = self._field(f"High end of the range of {name}", self._with_high, "quiet")
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 110)
        title = Label(f"{short} =")
        title.setToolTip(plain_tip(name))
        layout = row(title, self.value, self.low, self.slider, self.high)
        layout.setSpacing(4)
        self.setLayout(layout)
        self.show_parameter(parameter)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderReleased.connect(document.end_merge)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        """A key held on the slider is one undo step, as a drag is."""
        if not event.isAutoRepeat():
            self._document.end_merge()

    def show_parameter(self, parameter: Parameter) -> None:
        before, self._parameter = self._parameter, parameter
        if (before.low, before.high) != (parameter.low, parameter.high):
            self._stops = slider_stops(parameter)
        for field, number, least in (
            (self.value, parameter.value, "0.0000"),
            (self.low, parameter.low, "00"),
            (self.high, parameter.high, "00"),
        ):
            field.setText(formula_text(number))
            field.setCursorPosition(0)
            widest = max(map(self.fontMetrics().horizontalAdvance, (least, field.text()[:10])))
            field.setFixedWidth(widest + 18)
        self.slider.blockSignals(True)
        self.slider.setRange(0, len(self._stops) - 1)
        self.slider.setPageStep(max(len(self._stops) // 10, 1))
        self.slider.setValue(bisect_left(self._stops, parameter.value))
        self.slider.blockSignals(False)

    def _field(self, name: str, change: Callable[[Fraction], Model], role: str = "") -> QLineEdit:
        field = QLineEdit(alignment=Qt.AlignmentFlag.AlignCenter)
        field.setAccessibleName(name)
        field.setToolTip(plain_tip(name))
        set_role(field, role)
        field.editingFinished.connect(lambda: self._submit(field, change))
        return field

    def _submit(self, field: QLineEdit, change: Callable[[Fraction], Model]) -> None:
        if not field.isModified():
            return
        try:
            changed = change(typed_number(field.text()))
        except MarkovError as error:
            self.refused.emit(f"{field.accessibleName()}: {error}")
        else:
            self.refused.emit("")
            self._document.edit(changed, f"Change {self._parameter.name}")
        self.show_parameter(self._parameter)

    def _with_value(self, value: Fraction) -> Model:
        return self._document.model.with_values({self._parameter.name: value})

    def _with_low(self, low: Fraction) -> Model:
        return set_range(self._document.model, self._parameter.name, low, self._parameter.high)

    def _with_high(self, high: Fraction) -> Model:
        return set_range(self._document.model, self._parameter.name, self._parameter.low, high)

    def _slide(self, stop: int) -> None:
        name = self._parameter.name
        self._document.edit(self._with_value(self._stops[stop]), f"Change {name}", ("slider", name))


class Sliders(QWidget):
    """Takes no room while the model has no parameters."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.by_name: dict[str, ParameterSlider] = {}
        self.problem = Label(role="error", wrap=True)
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(2 * theme.MARGIN)
        self._grid.setVerticalSpacing(4)
        self._area = scrolling(holder(self._grid))
        layout = column(self._area, self.problem)
        layout.setSpacing(0)
        self.setLayout(layout)
        document.changed.connect(self._follow)
        theme.events.changed.connect(self._rebuild)
        self._rebuild()

    def _follow(self, change: Change) -> None:
        parameters = self._document.model.parameters[:_MOST_SLIDERS]
        if change & Change.REPLACED or list(self.by_name) != [each.name for each in parameters]:
            self._rebuild()
        elif change & Change.VALUES:
            self.problem.hide()
            for parameter in parameters:
                self.by_name[parameter.name].show_parameter(parameter)

    def _rebuild(self) -> None:
        for old in self.by_name.values():
            # Hiding a field submits it, and its parameter may be gone.
            for field in (old.value, old.low, old.high):
                field.blockSignals(True)
            self._grid.removeWidget(old)
            old.hide()
            old.deleteLater()
        parameters = self._document.model.parameters[:_MOST_SLIDERS]
        self.by_name = {each.name: ParameterSlider(self._document, each) for each in parameters}
        columns = 3 if len(parameters) == 3 and theme.font().pixelSize() < _LARGE_TEXT else 2
        for position, slider in enumerate(self.by_name.values()):
            slider.refused.connect(self.problem.show_text)
            self._grid.addWidget(slider, *divmod(position, columns))
        for each in range(3):
            self._grid.setColumnStretch(each, each < columns)
        rows = min(-(-len(parameters) // columns), _MOST_ROWS)
        self._area.setFixedHeight(rows * (theme.font().pixelSize() + 17) + 2 * theme.GAP)
        self.problem.hide()
        self.setHidden(not parameters)
