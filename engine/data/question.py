"""Proposes what to ask of the data, from the types of its columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.data import words
from engine.data.column import Column
from engine.data.dataset import Question, ValueKind
from engine.data.recipe import KINDS, ColumnType, Recipe, Shape, Uses
from engine.data.roles import FEW_STATES
from engine.data.table import Table
from engine.data.times import Timeline
from engine.errors import MarkovError

_HOUR = 3_600


def with_question(
    table: Table, recipe: Recipe, uses: Uses, timeline: Callable[[], Timeline], chose_column: bool
) -> Recipe:
    """Honours the recipe first, then what the models can take, then what the columns suggest.

    Someone who names one column of numbers, and no x, is asking about that column alone.
    """
    if recipe.shape is Shape.WIDE and recipe.wide:
        column = max(table.span(*recipe.wide)[:20], key=lambda each: each.variety)
    else:
        column = table.column(recipe.column or "")
    kinds = _kinds(column, recipe)
    kind = recipe.kind or kinds[0]
    question = recipe.question or _question(table, recipe, column, kind, chose_column)
    may_be_timed = not uses or (Question.TIMED, kind) in uses
    if not recipe.question and kind is ValueKind.STATES and may_be_timed:
        question = Question.TIMED if _is_timed(table, recipe, column, timeline) else question
    allowed = [
        (each, one)
        for each in ([recipe.question] if recipe.question else KINDS)
        for one in KINDS[each]
        if recipe.kind in (None, one) and (recipe.shape is Shape.LONG or each is Question.SEQUENCE)
    ]
    if not allowed:
        if recipe.shape is not Shape.LONG:
            raise MarkovError("This question needs one value a row.")
        raise MarkovError(f"A {question.value} cannot be fitted to {kind.value}.")

    def rank(use: tuple[Question, ValueKind]) -> tuple[object, ...]:
        suits = kinds.index(use[1]) if use[1] in kinds else len(kinds)
        return use not in uses, use[1] not in kinds, use[0] is not question, suits

    question, kind = min(allowed, key=rank)
    recipe = replace(recipe, question=question, kind=kind)
    if question is Question.TIMED and not recipe.time:
        raise MarkovError("Continuous time needs a column of times. Choose one.")
    return _with_x(table, recipe) if question is Question.CURVE else recipe


def _kinds(column: Column, recipe: Recipe) -> list[ValueKind]:
    """What the values can be, the likeliest first."""
    states, counts, numbers = ValueKind
    if column.type is ColumnType.TEXT or recipe.shape in (Shape.PATHS, Shape.PAIRS):
        return [states]
    values = column.sample_numbers
    if not column.is_whole or not len(values):
        return [numbers, states]
    variety, word = len(np.unique(values)), column.word
    is_counted = words.COUNT.fullmatch(word) or words.COUNTED.fullmatch(word) or column.name == "X"
    is_named = words.STATE.fullmatch(word) or words.EVENT.fullmatch(word)
    most = FEW_STATES if recipe.id or recipe.wide else 10 if values.min() > 0 else 4
    is_coded = variety <= most and 2 * variety <= len(values) + 2
    if is_named or (is_coded and not is_counted):
        return [states, numbers] if values.min() < 0 else [states, counts, numbers]
    if values.min() < 0:
        return [numbers, states]
    # Counts of events come down toward 0. Speeds and heights that happen to be whole do not.
    if is_counted or (values.min() <= 20 and np.median(values) <= 200):
        return [counts, numbers, states]
    return [numbers, counts, states]


def _question(
    table: Table, recipe: Recipe, column: Column, kind: ValueKind, alone: bool
) -> Question:
    if recipe.shape is not Shape.LONG:
        return Question.SEQUENCE
    if recipe.x or (column.word == "y" and kind is not ValueKind.STATES and "x" in table.columns):
        return Question.CURVE
    if kind is ValueKind.STATES:
        return Question.SEQUENCE
    if kind is ValueKind.COUNTS:
        is_sorted = len(column) > 5 and (np.diff(column.sample_numbers) >= 0).all()
        in_series = recipe.time or recipe.id or (len(table.columns) == 1 and not is_sorted)
        if in_series:
            return Question.SEQUENCE
    if recipe.time or (recipe.x is None and not alone and _other_numbers(table, recipe)):
        return Question.CURVE
    return Question.DISTRIBUTION


def _is_timed(
    table: Table, recipe: Recipe, column: Column, timeline: Callable[[], Timeline]
) -> bool:
    """Uneven times, except for the clicks of a journey, in which only the order matters."""
    is_click = words.EVENT.fullmatch(column.word) or column.variety > FEW_STATES
    if recipe.shape is not Shape.LONG or recipe.x or not recipe.time or is_click:
        return False
    line, time = timeline(), table.column(recipe.time)
    steps = np.diff(time.numbers[line.rows[:20_000]])[line.linked[:19_999]]
    if line.is_even or np.count_nonzero(steps > 0) <= max(2, 0.9 * len(steps)):
        return False
    return time.type is ColumnType.NUMBER or bool(np.median(steps) >= _HOUR)


def _other_numbers(table: Table, recipe: Recipe) -> list[Column]:
    return [
        each
        for each in table.examined
        if each.type is not ColumnType.TEXT
        and each.name not in (recipe.column, recipe.id)
        and each.variety > 1
        and not words.ID.fullmatch(each.word)
    ]


def _with_x(table: Table, recipe: Recipe) -> Recipe:
    others = sorted(_other_numbers(table, recipe), key=lambda each: each.word != "x")
    x = recipe.x or recipe.time or next((each.name for each in others), "")
    if not x or x == recipe.column:
        raise MarkovError(f"A curve needs a second column of numbers, as x for “{recipe.column}”.")
    column = table.column(x)
    is_time = column.type is ColumnType.DATE or bool(words.TIME.fullmatch(column.word))
    return replace(recipe, x=x, x_is_time=is_time if recipe.x_is_time is None else recipe.x_is_time)
