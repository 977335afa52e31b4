"""Joins a time that is spread over several columns into one."""

import re
from dataclasses import replace

import numpy as np

from engine.data import words
from engine.data.column import Column
from engine.data.recipe import ColumnType, Reading
from engine.data.table import Table
from engine.presentation.numbers import listed

DATE_AND_TIME = "date and time"
_HOUR, _WEEK, _QUARTER = map(re.compile, ("hour|hr", "week|wk", "quarter|qtr"))


def with_calendar(table: Table) -> Table:
    for join in (_date_from_parts, _date_and_clock):
        if joined := join(table):
            column, remark = joined
            columns = {**table.columns, column.name: column}
            table = replace(table, columns=columns, remarks=(*table.remarks, remark))
    return table


def _named(table: Table, pattern: re.Pattern[str]) -> Column | None:
    return next((each for each in table.examined if pattern.fullmatch(each.word)), None)


def _counts_within(column: Column, low: int, high: int) -> bool:
    return column.is_whole and bool(np.isin(column.sample_numbers, range(low, high + 1)).all())


def _date_from_parts(table: Table) -> tuple[Column, str] | None:
    year, month, day = (_named(table, each) for each in (words.YEAR, words.MONTH, words.DAY))
    taken = {"t", "date"} & {each.word for each in table.examined}
    if year is None or taken or not year.is_whole:
        return None
    if month is not None and day is not None and day.is_whole:
        parts, cells = [year, month, day], year.texts + "-" + month.texts + "-" + day.texts
    elif month is not None and _counts_within(month, 1, 12):
        column = Column("t", year.numbers + (month.numbers - 1) / 12, Reading())
        return column, f"The time t was added: {year.name} + ({month.name} − 1)/12."
    elif month is not None:
        parts, cells = [year, month], year.texts + "-" + month.texts
    elif quarter := _named(table, _QUARTER):
        parts, cells = [year, quarter], year.texts + "Q" + quarter.texts.str.strip_chars("Qq")
    elif (week := _named(table, _WEEK)) and _counts_within(week, 1, 53):
        parts, cells = [year, week], year.texts + "W" + week.texts.str.zfill(2)
    else:
        return None
    column = Column("date", cells, Reading())
    remark = f"The date was put together from {listed([each.name for each in parts])}."
    return (column, remark) if column.type is ColumnType.DATE else None


def _date_and_clock(table: Table) -> tuple[Column, str] | None:
    dated = [each for each in table.examined if each.type is ColumnType.DATE]
    days = [each for each in dated if not each.sample.str.contains(r"[1-9]\d?:|:0?[1-9]").any()]
    clocks = [each for each in dated if each.sample.str.contains(r"^(1899\S+ )?\d\d?:").all()]
    if not days or DATE_AND_TIME in table.columns:
        return None
    # A spreadsheet gives a date a time of midnight, and a time a date in 1899.
    if clocks and clocks[0] is not days[0]:
        clock, times = clocks[0], clocks[0].texts.str.replace(r"^1899\S+ ", "")
    elif (hour := _named(table, _HOUR)) and _counts_within(hour, 0, 24) and _has_ties(days[0]):
        clock, times = hour, hour.texts + ":00"
    else:
        return None
    texts = days[0].texts.str.strip_suffix(" 00:00:00") + " " + times
    remark = f"The time was put together from {days[0].name} and {clock.name}."
    return Column(DATE_AND_TIME, texts, days[0].reading), remark


def _has_ties(days: Column) -> bool:
    """With one row a day, an hour is something observed, and no part of the time."""
    return days.variety < 0.8 * len(days.sample)
