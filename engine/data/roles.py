"""Guesses the shape of a table and what each column is for, where the recipe does not say."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from engine.data import words
from engine.data.changes import ROLES
from engine.data.column import Column
from engine.data.dataset import Question, ValueKind
from engine.data.labels import natural_key
from engine.data.recipe import ColumnType, Recipe, Shape, Uses
from engine.data.table import Table
from engine.errors import MarkovError

_GLANCE = 20_000
FEW_STATES = 20


def with_roles(table: Table, recipe: Recipe, uses: Uses) -> Recipe:
    given: dict[str, Any] = {
        role: table.column(name).name for role in ROLES if (name := getattr(recipe, role))
    }
    recipe = replace(recipe, **given)
    columns = [each for each in table.examined if len(each.sample)]
    if not columns:
        raise MarkovError("Every value is missing.")
    shape = recipe.shape or _shape(table, columns, recipe)
    free = [each for each in columns if each.name not in given.values()]
    recipe = replace(recipe, shape=shape)
    if shape is Shape.LONG:
        return _long(table, free, recipe, _wants_numbers(recipe, uses))
    if shape is Shape.WIDE:
        run = table.span(*recipe.wide) if recipe.wide else _wide_run(table) or _after_ids(table)
        inside = {each.name for each in run}
        count = _first(each for each in free if each.name not in inside and _is_count(each))
        return _filled(replace(recipe, wide=(run[0].name, run[-1].name)), count=count)
    count = _first(filter(_is_count, free))
    free = [each for each in free if each.name != count]
    if shape is Shape.PATHS:
        texts = sorted(free, key=lambda each: (not each.holds_paths, -len(each.sample[0])))
        return _filled(recipe, column=_required(texts, recipe.column), count=count)
    ends = [free[y] for y in words.pair_columns([each.word for each in free]) or ()]
    ends = ends or [each for each in free if each.type is ColumnType.TEXT]
    ends = ends if len(ends) >= 2 - bool(recipe.origin) - bool(recipe.column) else free
    recipe = _filled(recipe, origin=_required(ends, recipe.origin))
    ends = [each for each in ends if each.name != recipe.origin]
    recipe = _filled(recipe, column=_required(ends, recipe.column))
    amounts = [each for each in free if each.name not in (recipe.origin, recipe.column)]
    if len(table.columns) <= 4 and not count:
        count = _first(c for c in amounts if c.type is ColumnType.NUMBER and _is_amount(c))
    return _filled(recipe, count=count)


def _filled(recipe: Recipe, **guesses: Any) -> Recipe:
    return replace(recipe, **{k: v for k, v in guesses.items() if getattr(recipe, k) is None})


def _first(columns: Iterable[Column]) -> str:
    return next((each.name for each in columns), "")


def _required(columns: Sequence[Column], given: str | None) -> str:
    if not (given or columns):
        raise MarkovError("No column is left for the values. Choose one.")
    return given or columns[0].name


def _is_count(column: Column) -> bool:
    return column.type is ColumnType.NUMBER and bool(words.COUNT.fullmatch(column.word))


def _is_amount(column: Column) -> bool:
    named = words.ID.fullmatch(column.word) or words.TIME.fullmatch(column.word)
    return not named and column.name != "column 1"


def _wants_numbers(recipe: Recipe, uses: Uses) -> bool | None:
    """Whether the values must be numbers, must be states, or (None) may be either."""
    if recipe.x or recipe.question in (Question.CURVE, Question.DISTRIBUTION):
        return True
    kinds = {recipe.kind} if recipe.kind else {kind for _, kind in uses}
    if recipe.question is Question.TIMED or kinds == {ValueKind.STATES}:
        return False
    return True if kinds and ValueKind.STATES not in kinds else None


def _shape(table: Table, columns: Sequence[Column], recipe: Recipe) -> Shape:
    if recipe.wide or recipe.origin:
        return Shape.WIDE if recipe.wide else Shape.PAIRS
    if recipe.x or recipe.question not in (None, Question.SEQUENCE):
        return Shape.LONG
    if recipe.column:
        return Shape.PATHS if table.column(recipe.column).holds_paths else Shape.LONG
    if recipe.time:
        return Shape.LONG
    if any(each.holds_paths for each in columns):
        return Shape.PATHS
    if (run := _wide_run(table)) and not _rows_are_times(columns, run):
        return Shape.WIDE
    ends = words.pair_columns([each.word for each in columns])
    if ends and _share_labels(*(columns[y] for y in ends)):
        return Shape.PAIRS
    types = [each.type for each in columns]
    is_triple = types == [ColumnType.TEXT, ColumnType.TEXT, ColumnType.NUMBER]
    return Shape.PAIRS if is_triple and _share_labels(*columns[:2]) else Shape.LONG


def _rows_are_times(columns: Sequence[Column], run: Sequence[Column]) -> bool:
    """Then the columns are separate series, such as one for each city."""
    others = [each for each in columns if each not in run]
    return len(others) == 1 and _is_time(others[0]) and _repeats(others[0]) == 0


def _share_labels(one: Column, other: Column) -> bool:
    discrete = one.type is ColumnType.TEXT or one.is_whole
    return discrete and _share_seen(other, [one]) > 0


def _wide_run(table: Table) -> list[Column]:
    """Three or more neighbouring columns that are steps: named in series, with the same labels."""

    def stem(column: Column) -> str:
        if re.fullmatch(
            r"(\W|\d)+|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W?\d*",
            column.name,
            re.I,
        ):
            return "0"
        return re.sub(r"\d+", "0", column.name.casefold())

    columns = list(table.columns.values())
    run = max((list(group) for _, group in groupby(columns, stem)), key=len)
    if all(re.fullmatch(r"\D*\d+", each.name) for each in run):
        run.sort(key=lambda each: natural_key(each.name))
    if len(run) < 3:
        run = [each for each in columns[:60] if not words.is_heading(each.name)]
        is_adjacent = run and columns[columns.index(run[0]) :][: len(run)] == run
        if not is_adjacent or any(each.type is not ColumnType.TEXT for each in run):
            return []
    while len(run) >= 3 and _names_rows(run[0], run[1:]):
        run = run[1:]
    filled = [each for each in run[:20] if len(each.sample)]
    if len(run) < 3 or len(filled) < 2 or any(each.type is ColumnType.DATE for each in filled):
        return []
    if not all(each.type is ColumnType.TEXT or each.is_whole for each in filled):
        return []
    pooled = pl.concat([each.sample for each in filled])
    alike = all(_share_seen(each, filled) >= 0.5 for each in filled[1:4] if len(each.sample) > 3)
    # Three columns with no names may be an id, a time and a state.
    widest = max(each.variety for each in filled)
    is_ragged = len(run[-1].sample) < 0.8 * len(run[0].sample)
    is_even = len(run) > 4 or table.has_names or is_ragged or widest <= 2 * filled[-1].variety
    return run if alike and is_even and pooled.n_unique() < 0.7 * len(pooled) else []


def _share_seen(column: Column, columns: Sequence[Column]) -> float:
    """How many of the column's cells are found in the other columns too."""
    others = pl.concat([each.sample for each in columns[:20] if each is not column])
    return float(column.sample.is_in(others.implode()).to_numpy().mean())


def _names_rows(column: Column, others: Sequence[Column]) -> bool:
    if column.variety < len(column.sample) or len(column.sample) < 2:
        return False
    rises = column.is_whole and column.variety > 3 and (np.diff(column.sample_numbers) > 0).all()
    return bool(rises) or _share_seen(column, others) <= 1 / 3


def _after_ids(table: Table) -> list[Column]:
    columns = list(table.columns.values())
    if len(columns) < 2:
        raise MarkovError("One sequence a row needs two columns or more.")
    is_id = words.ID.fullmatch(columns[0].word) or _names_rows(columns[0], columns[1:])
    return columns[1:] if is_id and len(columns) > 2 else columns


def _repeats(*columns: Column) -> float:
    """The share of the first rows that repeat an earlier one in all these columns."""
    head = pl.DataFrame({str(y): each.cells[:_GLANCE] for y, each in enumerate(columns)})
    return 1 - head.n_unique() / head.height


def _is_grouping(column: Column) -> bool:
    """Each label has one run of rows, as when a file is sorted by species."""
    head = column.texts.head(_GLANCE)
    return head.rle_id()[-1] + 1 == head.n_unique() < len(head) / 3


def _is_time(column: Column) -> bool:
    if column.type is ColumnType.DATE:
        return "birth" not in column.word and column.word != "dob"
    is_numbered = column.type is ColumnType.NUMBER or column.sample.str.contains(r"^\D*\d+$").all()
    return bool(is_numbered and words.TIME.fullmatch(column.word) and not _is_count(column))


def _is_counter(column: Column) -> bool:
    head = column.sample_numbers[:500]
    if column.type is not ColumnType.NUMBER or len(head) < 4 or np.abs(head).max() > 1e15:
        return False
    steps = np.diff(head)
    return bool(steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.8)


def _long(table: Table, free: list[Column], recipe: Recipe, numeric: bool | None) -> Recipe:
    def take(role: str, guess: Callable[[], str]) -> None:
        nonlocal recipe, free
        if getattr(recipe, role) is None:
            name = guess() if len(free) > (recipe.column is None) else ""
            recipe = _filled(recipe, **{role: name})
        free = [each for each in free if each.name != getattr(recipe, role)]

    guesses_id, guesses_time = recipe.id is None, recipe.time is None
    unnamed = not table.has_names and len(free) == 3
    if unnamed and _repeats(*free[:2]) == 0 and _repeats(free[0]) > 0:
        is_dated = ColumnType.DATE in (each.type for each in free[1:])
        if free[1].type is not ColumnType.TEXT and (is_dated or free[2].variety <= FEW_STATES):
            recipe = _filled(recipe, id=free[0].name, time=free[1].name)
    take("id", lambda: _named_id(free))
    ids = [table.column(recipe.id)] if recipe.id else []
    take("time", lambda: _time(free, ids))
    if recipe.column is None:
        recipe = replace(recipe, column=_value(free, numeric, bool(recipe.time)))
        free = [each for each in free if each.name != recipe.column]
    if guesses_id and not recipe.id:
        recipe = replace(recipe, id=_unnamed_id(table, free, recipe))
    if guesses_time and recipe.time and _goes_round(table, recipe):
        recipe = replace(recipe, time="")
    return recipe


def _unnamed_id(table: Table, free: Sequence[Column], recipe: Recipe) -> str:
    """The column that tells apart rows of one time or, with no times, that labels runs of rows."""
    parting = [
        each
        for each in free
        if (each.type is ColumnType.TEXT or each.is_whole)
        and not any(part.fullmatch(each.word) for part in (words.TIME, words.MONTH, words.DAY))
    ]
    if not recipe.time:
        values = table.column(recipe.column or "")
        is_discrete = values.type is ColumnType.TEXT or (values.is_whole and values.variety < 10)
        return _first(
            each for each in parting if is_discrete and each.variety > 2 and _is_grouping(each)
        )
    time = table.column(recipe.time)
    if _repeats(time) <= 0.2:
        return ""
    return _first(each for each in parting if _repeats(each) > 0.3 and _repeats(each, time) < 0.01)


def _goes_round(table: Table, recipe: Recipe) -> bool:
    """Sorting by the hour of the day, or the month alone, would shuffle the rows."""
    keys = [table.column(name) for name in (recipe.id, recipe.time) if name]
    time = keys[-1]
    is_full_date = time.type is ColumnType.DATE and time.sample.str.contains(r"\d{4}").any()
    if is_full_date or time.type is ColumnType.TEXT or _repeats(*keys) < 0.2:
        return False
    steps = np.diff(time.numbers[:_GLANCE])
    return bool(0 < np.count_nonzero(steps < 0) <= 0.5 * np.count_nonzero(steps > 0))


def _comes_again(column: Column) -> bool:
    """Whether a column labels groups of rows, however far apart, and not single rows."""
    if _repeats(column) > 0.1:
        return True
    some = column.sample.tail(100).unique()
    return bool(column.texts.is_in(some.implode()).sum() > 1.2 * len(some))


def _named_id(columns: Sequence[Column]) -> str:
    named = [
        each
        for each in columns
        if words.ID.fullmatch(each.word)
        and (each.type is ColumnType.TEXT or each.is_whole)
        and _comes_again(each)
    ]
    # A user has many sessions, and a journey is one of them.
    return _first(sorted(named, key=lambda each: "session" not in each.word))


def _time(columns: Sequence[Column], ids: Sequence[Column]) -> str:
    timely = list(filter(_is_time, columns))
    if timely and len(timely) == len(columns):
        timely = timely[: max(len(timely) - 1, 1)]

    def rank(column: Column) -> tuple[object, ...]:
        repeats = _repeats(*ids, column)
        is_date = column.type is ColumnType.DATE
        return (
            repeats > 0.05,
            column.name != "date and time",
            not is_date,
            not column.is_computed,
            -column.variety * (repeats > 0.05),
        )

    return _first(sorted(timely, key=rank)) or _first(filter(_is_counter, columns[:1]))


def _value(columns: Sequence[Column], numeric: bool | None, has_time: bool) -> str:
    def rank(place: int) -> tuple[object, ...]:
        column = columns[place]
        is_number, is_text = column.type is ColumnType.NUMBER, column.type is ColumnType.TEXT
        named = bool(words.STATE.fullmatch(column.word) or words.EVENT.fullmatch(column.word))
        few = column.variety <= max(FEW_STATES, len(column.sample) / 2)
        is_named_part = any(
            each.fullmatch(column.word) for each in (words.ID, words.MONTH, words.DAY)
        )
        is_filler = is_named_part or _is_time(column) or _is_counter(column)
        has_states = (is_text or named) and few and not numeric and not _is_grouping(column)
        return (
            is_number or not numeric,
            len(column.sample) >= 0.2 * min(len(column), 1000),
            not is_filler,
            column.is_computed,
            column.variety > 1,
            has_states and named,
            has_states,
            numeric is False and (is_text or column.is_whole) and few,
            is_number,
            bool(words.VALUE.fullmatch(column.word) or _is_count(column)) and column.word != "x",
            place if column.is_computed or not has_time else -place,
        )

    _required(columns, None)
    return columns[max(range(len(columns)), key=rank)].name
