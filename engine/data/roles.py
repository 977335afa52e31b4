"""Guesses the shape of a table and what each column is for, where the recipe does not say."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from string import digits
from typing import Any

import numpy as np
import polars as pl

from engine.data import keys, words
from engine.data.changes import ROLES
from engine.data.column import Column
from engine.data.dataset import Question, ValueKind
from engine.data.labels import natural_key
from engine.data.recipe import ColumnType, Recipe, Shape, Uses
from engine.data.table import Table
from engine.errors import MarkovError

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
        tallies = [each for each in free if each.is_whole and words.TALLY.fullmatch(each.word)]
        count = count or _first(tallies if len(tallies) == 1 else ())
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
    has_response = {"x1", "y"} <= {each.word for each in columns}
    if not has_response and (run := _wide_run(table)) and not _rows_are_times(columns, run):
        return Shape.WIDE
    ends = words.pair_columns([each.word for each in columns])
    if ends and _share_labels(*(columns[y] for y in ends)):
        return Shape.PAIRS
    texts = [each for each in columns if each.type is ColumnType.TEXT]
    is_triple = columns[:2] == texts and len(columns) == 3 and columns[2].type is ColumnType.NUMBER
    is_tallied = len(texts) >= 2 and any(map(_is_count, columns)) and keys.repeats(*texts[:2]) == 0
    if (is_triple or is_tallied) and len(texts[0].sample) < 1.2 * len(texts[1].sample):
        return Shape.PAIRS if _share_labels(*texts[:2]) else Shape.LONG
    return Shape.LONG


def _rows_are_times(columns: Sequence[Column], run: Sequence[Column]) -> bool:
    """Then the columns are separate series, such as one for each city."""
    others = [each for each in columns if each not in run]
    if words.SERIES.fullmatch(run[0].word):
        return all(keys.is_counter(each) and not words.ID.fullmatch(each.word) for each in others)
    return len(others) == 1 and keys.is_time(others[0]) and keys.repeats(others[0]) == 0


def _share_labels(one: Column, other: Column) -> bool:
    return keys.is_discrete(one) and _share_seen(other, [one]) > 0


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
    numbered = [each for each in columns if re.fullmatch(r"\D*\d+", each.name)]
    if numbered:
        # Two series may alternate, as in state1, age1, state2, age2.
        prefix = Counter(each.name.rstrip(digits) for each in numbered).most_common(1)[0][0]
        series = [each for each in numbered if each.name.rstrip(digits) == prefix]
        if len(series) >= len(run):
            run = sorted(series, key=lambda each: natural_key(each.name))
    if len(run) < 3:
        run = [each for each in columns[:60] if not words.is_heading(each.name)]
        is_adjacent = run and columns[columns.index(run[0]) :][: len(run)] == run
        if not is_adjacent or any(each.type is not ColumnType.TEXT for each in run):
            return []
    while len(run) >= 3 and (_names_rows(run[0], run[1:]) or _is_trait(run[0], run[1:])):
        run = run[1:]
    if len(run) >= 3 and (place := columns.index(run[0])):
        before = columns[place - 1]
        if words.BASELINE.fullmatch(before.word) and _share_seen(before, run) >= 0.5:
            run = [before, *run]
    filled = [each for each in run[:20] if len(each.sample)]
    if len(run) < 3 or len(filled) < 2 or any(each.type is ColumnType.DATE for each in filled):
        return []
    if not all(map(keys.is_discrete, filled)):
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


def _is_trait(column: Column, steps: Sequence[Column]) -> bool:
    """Such as sex, which stands before the steps and shares no label with them."""
    is_named_apart = column.name.rstrip(digits) != steps[0].name.rstrip(digits)
    return is_named_apart and column.variety > 1 and _share_seen(column, steps) == 0


def _after_ids(table: Table) -> list[Column]:
    columns = list(table.columns.values())
    if len(columns) < 2:
        raise MarkovError("One sequence a row needs two columns or more.")
    is_id = words.ID.fullmatch(columns[0].word) or _names_rows(columns[0], columns[1:])
    return columns[1:] if is_id and len(columns) > 2 else columns


def _long(table: Table, free: list[Column], recipe: Recipe, numeric: bool | None) -> Recipe:
    def take(role: str, guess: Callable[[], Column | None]) -> Column | None:
        """Fills a role that is still open, as long as a column is left for the values."""
        nonlocal recipe
        is_open = getattr(recipe, role) is None and len(free) > (recipe.column is None)
        if is_open and (found := guess()) is not None:
            free.remove(found)
            recipe = _filled(recipe, **{role: found.name})
        return table.column(name) if (name := getattr(recipe, role)) else None

    def has_states_beside(*taken: Column) -> bool:
        values = [table.column(recipe.column)] if recipe.column else free
        return not numeric and any(_holds_states(each) for each in values if each not in taken)

    guesses_time = recipe.time is None
    is_bare = not table.has_names and len(free) == 3
    if is_bare and _holds_states(free[2]) and keys.are_id_and_time(*free[:2]):
        take("id", lambda: free[0])
        take("time", lambda: free[0])
    owner = take("id", lambda: keys.named_id(free))
    time = take("time", lambda: keys.named_time(free, owner))
    if time is not None:
        owner = take("id", partial(keys.id_beside, time, free))
    elif guesses_time and (owner is not None or recipe.id is None):
        panel = (owner, keys.time_beside(owner, free)) if owner else keys.unnamed_panel(free)
        if panel and panel[1] and has_states_beside(panel[0], panel[1]):
            owner, time = take("id", lambda: panel[0]), take("time", lambda: panel[1])
    time = take("time", lambda: next(filter(keys.is_counter, free[:1]), None))
    if recipe.column is None:
        recipe = replace(recipe, column=_value(free, numeric, time is not None))
    if time is None and _holds_states(values := table.column(recipe.column or "")):
        owner = take("id", lambda: keys.id_of_runs([x for x in free if x is not values]))
    if guesses_time and time is not None and keys.goes_round(time, owner):
        recipe = replace(recipe, time="")
    return _filled(recipe, id="", time="")


def _holds_states(column: Column) -> bool:
    return column.type is ColumnType.TEXT or (column.is_whole and column.variety <= FEW_STATES)


def _value(columns: Sequence[Column], numeric: bool | None, has_time: bool) -> str:
    def rank(place: int) -> tuple[object, ...]:
        column = columns[place]
        is_number, is_text = column.type is ColumnType.NUMBER, column.type is ColumnType.TEXT
        named = bool(words.STATE.fullmatch(column.word) or words.EVENT.fullmatch(column.word))
        few = column.variety <= max(FEW_STATES, len(column.sample) / 2)
        is_named_part = any(
            each.fullmatch(column.word)
            for each in (words.ID, words.MONTH, words.DAY, words.WEEKDAY)
        )
        is_filler = is_named_part or keys.is_time(column) or keys.is_counter(column)
        has_states = (is_text or named) and few and not numeric and not keys.is_grouping(column)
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
