"""Finds the columns that say whose row it is and when, by their names or by how they repeat."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from engine.data import words
from engine.data.calendar import DATE_AND_TIME
from engine.data.column import Column
from engine.data.recipe import ColumnType

_GLANCE = 20_000
# Two unrelated columns would share a pair this often, so sharing none is no accident.
_TELLING_COINCIDENCES = 4


def repeats(*columns: Column) -> float:
    """The share of the first rows that repeat an earlier one in all these columns."""
    head = pl.DataFrame({str(y): each.cells[:_GLANCE] for y, each in enumerate(columns)})
    head = head.with_columns(pl.col(pl.String).str.strip_suffix(".0"))
    return 1 - head.n_unique() / head.height


def is_discrete(column: Column) -> bool:
    return column.type is ColumnType.TEXT or column.is_whole


def is_grouping(column: Column) -> bool:
    """Each label has one run of rows, as when a file is sorted by species."""
    head = column.texts.head(_GLANCE)
    return head.rle_id()[-1] + 1 == head.n_unique() < len(head) / 3


def is_time(column: Column) -> bool:
    if column.type is ColumnType.DATE:
        return "birth" not in column.word and column.word != "dob"
    is_numbered = column.type is ColumnType.NUMBER or column.sample.str.contains(r"^\D*\d+$").all()
    named = words.TIME.fullmatch(column.word) and not words.COUNT.fullmatch(column.word)
    return bool(is_numbered and named)


def is_counter(column: Column) -> bool:
    head = column.sample_numbers[:500]
    if column.type is not ColumnType.NUMBER or len(head) < 4 or np.abs(head).max() > 1e15:
        return False
    steps = np.diff(head)
    return bool(steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.8)


def named_id(columns: Sequence[Column]) -> Column | None:
    named = [x for x in columns if words.ID.fullmatch(x.word) and is_discrete(x) and _recurs(x)]
    # A user has many sessions, and a journey is one of them.
    return min(named, key=lambda each: "session" not in each.word, default=None)


def _recurs(column: Column) -> bool:
    """Whether a column labels groups of rows, however far apart, and not single rows."""
    if repeats(column) > 0.1:
        return True
    some = column.sample.tail(100).unique()
    return bool(column.texts.is_in(some.implode()).sum() > 1.2 * len(some))


def named_time(columns: Sequence[Column], owner: Column | None) -> Column | None:
    timely = list(filter(is_time, columns))
    if len(timely) == len(columns):
        timely = timely[: max(len(timely) - 1, 1)]

    def rank(column: Column) -> tuple[object, ...]:
        is_shared = repeats(*filter(None, [owner, column])) > 0.05
        return (
            is_shared,
            column.name != DATE_AND_TIME,
            column.type is not ColumnType.DATE,
            not column.is_computed,
            -column.variety * is_shared,
        )

    return min(timely, key=rank, default=None)


def _may_be_id(column: Column) -> bool:
    of_calendar = any(x.fullmatch(column.word) for x in (words.TIME, words.MONTH, words.DAY))
    return is_discrete(column) and not of_calendar and repeats(column) > 0.3


def id_beside(time: Column, columns: Sequence[Column]) -> Column | None:
    """The column that tells apart the rows of one time."""
    if repeats(time) <= 0.2:
        return None
    return next((x for x in columns if _may_be_id(x) and repeats(x, time) < 0.01), None)


def time_beside(owner: Column, columns: Sequence[Column]) -> Column | None:
    """Numbers that the ids share, and that never come twice for one id."""
    rows = min(len(owner), _GLANCE)
    for each in columns:
        if each.type is ColumnType.NUMBER and repeats(owner, each) < 0.01:
            coincidences = 1 / (2 * (1 - repeats(owner)) * (1 - repeats(each)))
            if repeats(each) > 0.3 and coincidences >= min(_TELLING_COINCIDENCES, rows / 4):
                return each
    return None


def are_id_and_time(first: Column, second: Column) -> bool:
    """For a table of three columns with no header, in which the times may be uneven."""
    return second.type is not ColumnType.TEXT and repeats(first) > 0 == repeats(first, second)


def unnamed_panel(columns: Sequence[Column]) -> tuple[Column, Column] | None:
    """An id and a time that no name gives away. Of two columns of numbers, the id comes first."""
    for owner in filter(_may_be_id, columns[:4]):
        if time := time_beside(owner, [each for each in columns[:6] if each is not owner]):
            return owner, time
    return None


def id_of_runs(columns: Sequence[Column]) -> Column | None:
    return next((x for x in columns if _may_be_id(x) and x.variety > 2 and is_grouping(x)), None)


def goes_round(time: Column, owner: Column | None) -> bool:
    """Sorting by the hour of the day, or the month alone, would shuffle the rows."""
    is_full_date = time.type is ColumnType.DATE and time.sample.str.contains(r"\d{4}").any()
    if is_full_date or time.type is ColumnType.TEXT:
        return False
    times = time.numbers[:_GLANCE]
    steps = np.diff(times)
    falls, rises = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
    if repeats(*filter(None, [owner, time])) >= 0.2:
        return bool(0 < falls <= 0.5 * rises)
    # A series shorter than a day or a year may still run past midnight or New Year, once.
    is_cyclic = words.CYCLIC.fullmatch(time.word) or time.sample.str.contains(r"^\d\d?:").all()
    return bool(is_cyclic and not owner and falls == 1 < rises and times[-1] < times[0])
