"""How the file is read: each guess, and a way to change it."""

import re
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSpinBox

from engine.data import changes, recipe
from engine.data.recipe import ColumnType, Recipe
from engine.data.separators import SEPARATORS
from engine.data.text import is_text
from gui.fitting.source.controls import WIDEST_LABEL, Chooser, check_box
from gui.widgets.form import Form
from gui.widgets.formula_field import FormulaField

if TYPE_CHECKING:
    from engine.data.table import Table

_FORMS = {
    recipe.Form.TABLE: "A table",
    recipe.Form.VALUES: "One run of values",
    recipe.Form.WORDS: "Words",
    recipe.Form.LETTERS: "Letters",
}
_DECIMALS = {".": "Point, as in 1.5", ",": "Comma, as in 1,5"}
_DATE_ORDERS = {None: "As the dates show", True: "Day first", False: "Month first"}


def reading_summary(table: "Table") -> str:
    reading = table.reading
    if reading.form is not recipe.Form.TABLE:
        return f"as {reading.form}"
    parted = reading.separator in SEPARATORS and len(table.columns) > 1
    parts = [SEPARATORS[reading.separator or ""]] if parted else []
    return ", ".join([*parts, "header" if table.has_names else "no header"])


class ReadingForm(Form):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__(WIDEST_LABEL)
        self._asked: Recipe
        self.form = Chooser("Read the text as", lambda form: self._change(form=form))
        self.separator = Chooser("Separator", lambda mark: self._change(separator=mark))
        self.decimal = Chooser("Decimal mark", lambda mark: self._change(decimal=mark))
        self.dates = Chooser("Order of dates", lambda first: self._change(day_first=first))
        self.header = QSpinBox(minimum=0, maximum=1_000_000)
        self.header.setKeyboardTracking(False)
        self.header.setSpecialValueText("No header")
        self.header.setAccessibleName("Header line")
        self.header.valueChanged.connect(lambda line: self._change(header=line))
        self.missing = FormulaField("Missing marks", self._choose_marks, "Only empty cells")
        self.merge_case = check_box(
            "Rain and RAIN are one state",
            lambda on: self._change(merge_case=on),
            "For labels of three or more letters. AA, Aa and aa always stay apart.",
        )
        self.add_row("form", "Text is", self.form)
        self.add_row("separator", "Separator", self.separator)
        self.add_row("header", "Header line", self.header)
        self.add_row("decimal", "Decimals", self.decimal)
        self.add_row("dates", "Dates", self.dates)
        self.add_row("missing", "Missing", self.missing)
        self.add_row("case", "Case", self.merge_case)

    def show_table(self, table: "Table | None", asked: Recipe) -> None:
        self._asked = asked
        reading, columns = (table.reading, table.examined) if table else (asked.reading, [])
        self.form.offer(_FORMS, reading.form)
        self.separator.offer(
            {k: name.capitalize() for k, name in SEPARATORS.items()}, reading.separator
        )
        self.decimal.offer(_DECIMALS, reading.decimal)
        self.dates.offer(_DATE_ORDERS, reading.day_first)
        self.header.blockSignals(True)
        self.header.setValue(reading.header or 0)
        self.header.blockSignals(False)
        seen = sorted({mark for column in columns for mark in column.marks_seen})
        self.missing.show_text(", ".join(seen if reading.missing is None else reading.missing))
        self.missing.line.setPlaceholderText(
            "The usual marks, such as NA" if reading.missing is None else "Only empty cells"
        )
        self.merge_case.setChecked(reading.merge_case)
        has_cells = reading.form not in (recipe.Form.WORDS, recipe.Form.LETTERS)
        is_table = reading.form in (None, recipe.Form.TABLE)
        optional = {
            "form": is_text(asked.source),
            "separator": is_text(asked.source) and has_cells,
            "header": is_table and not (table and table.has_names and not reading.header),
            "decimal": has_cells,
            "dates": any(column.type is ColumnType.DATE for column in columns),
        }
        self.show_rows(["missing", "case", *filter(optional.get, optional)])

    def _change(self, **choices: Any) -> None:
        self.changed.emit(changes.with_reading(self._asked, **choices))

    def _choose_marks(self, text: str) -> None:
        self._change(missing=tuple(filter(None, re.split(r"\s*,\s*", text))))
