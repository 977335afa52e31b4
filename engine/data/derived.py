"""Columns that are computed from others, and rows that are filtered out."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from engine.arrays import Bools
from engine.data import dates, words
from engine.data.column import Column
from engine.data.recipe import TESTS, ColumnType, Derived, Filter, Reading
from engine.data.table import Table
from engine.errors import FormulaError, MarkovError
from engine.expressions import Name, Node, evaluate_array, names, parse, walk

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = dict(
    zip(
        TESTS,
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
        strict=False,
    )
)


def checked_formula(table: Table, formula: str) -> Node:
    node = parse(formula, known=list(table.columns))
    for name in (each for each in walk(node) if isinstance(each, Name)):
        try:
            column = table.column(name.name)
        except MarkovError as error:
            raise FormulaError(str(error), name.span) from None
        if column.type is ColumnType.TEXT:
            raise FormulaError(f"Column “{column.name}” holds text, not numbers.", name.span)
    return node


def with_derived(table: Table, derived: Sequence[Derived]) -> Table:
    """Each formula may use the columns before it. One may take the name of a column it replaces."""
    for each in derived:
        try:
            node = checked_formula(table, each.formula)
            inputs = {name: table.column(name).quantities for name in names(node)}
            values = np.broadcast_to(evaluate_array(node, inputs), table.height)
        except FormulaError as error:
            raise MarkovError(f"The column {each.name} = {each.formula}: {error}") from None
        column = Column(each.name, np.where(np.isfinite(values), values, np.nan), table.reading)
        others = {name: kept for name, kept in table.columns.items() if name != each.name}
        table = replace(table, columns={**others, each.name: column})
    return table


def passes(table: Table, test: Filter) -> Bools:
    """A missing value is unequal to everything, and neither less nor more."""
    column, wanted = table.column(test.column), test.value.strip()
    if test.test == "contains":
        return column.texts.str.to_lowercase().str.contains(wanted.lower(), literal=True).to_numpy()
    compare, is_equality = _COMPARISONS[test.test], test.test in ("=", "≠")
    if not wanted and is_equality:
        return column.blank if test.test == "=" else ~column.blank
    if column.type is not ColumnType.TEXT and (sides := _as_numbers(column, wanted)):
        found: Bools = compare(*sides)
        return found
    if not is_equality:
        raise MarkovError(
            f"“{test.column} {test.test} {wanted}” needs a column of numbers or dates, "
            "and a value of the same kind."
        )
    distinct = column.texts.unique()
    key = words.case_key if column.reading.merge_case else str
    near = distinct.filter((distinct.str.len_chars().cast(pl.Int64) - len(wanted)).abs() < 3)
    equal = column.texts.is_in([each for each in near if key(each) == key(wanted)]).to_numpy()
    return equal if test.test == "=" else ~equal


def _as_numbers(column: Column, text: str) -> tuple[Any, float] | None:
    if column.type is ColumnType.DATE:
        if text.isdecimal() and len(text) == 4:
            return np.floor(column.quantities), int(text)
        when = dates.read_dates(pl.Series([text]), column.day_first, column.name)[0][0]
        # A date with no time of day stands for that whole day.
        whole_days = np.floor(column.numbers / dates.DAY) * dates.DAY
        return None if np.isnan(when) else (column.numbers if ":" in text else whole_days, when)
    number = Column("", pl.Series([text]), Reading(missing=()), column.style.decimal).numbers[0]
    return None if np.isnan(number) else (column.numbers, number)
