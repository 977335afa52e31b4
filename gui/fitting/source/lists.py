"""The filters and the derived columns: each a short list, and a line that adds to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCompleter, QLineEdit, QWidget

from engine.data import changes
from engine.data.recipe import TESTS, Derived, Filter, Recipe
from engine.errors import FormulaError, MarkovError
from gui.fitting.source.controls import Chooser
from gui.widgets.basics import Label, column, holder, icon_button, row

if TYPE_CHECKING:
    from engine.data.table import Table

_MOST_SUGGESTED = 200


class _Removable(QWidget):
    def __init__(self, remove: Callable[[int], object]) -> None:
        super().__init__()
        self._remove = remove
        self._texts: Sequence[str] = ()
        self._lines: list[QWidget] = []
        self._layout = column()
        self._layout.setSpacing(0)
        self.setLayout(self._layout)
        self.hide()

    def show_texts(self, texts: Sequence[str]) -> None:
        if texts == self._texts:
            return
        for line in self._lines:
            line.hide()
            line.deleteLater()
        self._texts, self._lines = texts, []
        for index, text in enumerate(texts):
            remove = icon_button("close", f"Remove {text}", partial(self._remove, index))
            self._lines.append(holder(row(Label(text, wrap=True), remove)))
            self._layout.addWidget(self._lines[-1])
        self.setVisible(bool(texts))


class FilterList(QWidget):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._asked: Recipe
        self._table: Table | None = None
        self.entries = _Removable(self._remove)
        self.column = Chooser("Column to filter by", self._suggest)
        self.test = Chooser("Test", lambda _: self.value.setFocus())
        self.test.offer({test: test for test in TESTS}, TESTS[0])
        self.test.setMinimumContentsLength(5)
        self.value = QLineEdit(placeholderText="value")
        self.value.setAccessibleName("Value to compare with")
        self.value.returnPressed.connect(self._add)
        adding = row(
            self.column,
            self.test,
            self.value,
            icon_button("plus", "Keep only these rows", self._add),
        )
        for index in (0, 2):
            adding.setStretch(index, 1)
        self.setLayout(column(self.entries, adding))

    def show_table(self, table: "Table | None", asked: Recipe) -> None:
        self._table, self._asked = table, asked
        self.entries.show_texts(
            [f"{each.column} {each.test} {each.value}" for each in asked.filters]
        )
        names = list(table.columns) if table else []
        self.start_with(self.column.value if self.column.value in names else next(iter(names), ""))

    def start_with(self, name: str) -> None:
        self.column.offer_columns(self._table.columns if self._table else (), name)
        self._suggest(name)

    def _suggest(self, name: str) -> None:
        if old := self.value.completer():
            old.deleteLater()
        if self._table and name:
            seen = self._table.columns[name].sample.unique().sort().head(_MOST_SUGGESTED)
            self.value.setCompleter(QCompleter(seen.to_list(), self))

    def _add(self) -> None:
        if self.column.value:
            added = Filter(self.column.value, self.test.value, self.value.text().strip())
            self.value.clear()
            self.changed.emit(replace(self._asked, filters=(*self._asked.filters, added)))

    def _remove(self, index: int) -> None:
        kept = self._asked.filters[:index] + self._asked.filters[index + 1 :]
        self.changed.emit(replace(self._asked, filters=kept))


class DerivedList(QWidget):
    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._asked: Recipe
        self._table: Table | None = None
        self.entries = _Removable(
            lambda index: self.changed.emit(changes.without_derived(self._asked, index))
        )
        self.line = QLineEdit(placeholderText="such as mid = (low + high)/2")
        self.line.setAccessibleName("New column")
        self.line.returnPressed.connect(self._add)
        self.problem = Label(role="error", wrap=True)
        self.problem.hide()
        adding = row(self.line, icon_button("plus", "Add this column", self._add))
        self.setLayout(column(self.entries, adding, self.problem))

    def show_table(self, table: "Table | None", asked: Recipe) -> None:
        self._table, self._asked = table, asked
        self.entries.show_texts([f"{each.name} = {each.formula}" for each in asked.derived])
        self.problem.hide()

    def _add(self) -> None:
        from engine.data.derived import checked_formula

        text = self.line.text()
        if self._table is None or not text.strip():
            return
        added = Derived.from_text(text)
        try:
            checked_formula(self._table, added.formula)
        except MarkovError as error:
            self.problem.show_text(str(error))
            if isinstance(error, FormulaError):
                start, end = error.span
                self.line.setSelection(text.rindex(added.formula) + start, end - start)
            return
        self.line.clear()
        self.changed.emit(replace(self._asked, derived=(*self._asked.derived, added)))
