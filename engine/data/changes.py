"""Changes one choice in a recipe, and lets the choices that it contradicts be guessed again."""

from dataclasses import replace
from typing import Any

from engine.data.dataset import Question
from engine.data.recipe import ColumnType, Recipe

ROLES = ("column", "id", "time", "x", "origin", "count")
_OF_NUMBERS = (Question.CURVE, Question.DISTRIBUTION)


def unguided(recipe: Recipe) -> Recipe:
    """With no roles, shape or question chosen."""
    return Recipe(
        recipe.source, reading=recipe.reading, derived=recipe.derived, filters=recipe.filters
    )


def with_reading(recipe: Recipe, **changes: Any) -> Recipe:
    if changes.keys() & {"form", "sheet", "separator"}:
        changes = {"header": None, "decimal": None, **changes}
    if "header" in changes:
        # The columns may have other names now.
        recipe, changes = unguided(recipe), {"types": {}, **changes}
    return replace(recipe, reading=replace(recipe.reading, **changes))


def with_type(recipe: Recipe, shown: Recipe, name: str, kind: ColumnType) -> Recipe:
    if name == shown.column:
        recipe = replace(recipe, column=name, question=None, kind=None)
    return with_reading(recipe, types={**recipe.reading.types, name: kind})


def with_role(recipe: Recipe, shown: Recipe, role: str, name: str, is_text: bool) -> Recipe:
    """`shown` is the recipe with its guesses filled in. What is on screen stays where it can."""
    changes: dict[str, Any] = {"shape": shown.shape, "column": shown.column}
    if shown.question in _OF_NUMBERS:
        changes |= {"question": shown.question, "x": shown.x}
    if role == "column":
        changes["kind"] = None
        if is_text != (shown.question not in _OF_NUMBERS):
            changes |= {"question": None, "x": None}
    elif role == "x":
        changes |= {"question": Question.CURVE, "kind": None, "x_is_time": None}
    elif role in ("id", "time") and recipe.question is Question.TIMED and not name:
        changes["question"] = None if role == "time" else recipe.question
    recipe = replace(recipe, **changes)
    freed: dict[str, Any] = {each: None for each in ROLES if name and getattr(recipe, each) == name}
    return replace(recipe, **{**freed, role: name})


def with_question(recipe: Recipe, question: Question, values_are_text: bool) -> Recipe:
    keeps_column = not (values_are_text and question in _OF_NUMBERS)
    column = recipe.column if keeps_column else None
    return replace(recipe, question=question, kind=None, column=column, x=None, x_is_time=None)


def without_derived(recipe: Recipe, index: int) -> Recipe:
    name = recipe.derived[index].name
    freed: dict[str, Any] = {each: None for each in ROLES if getattr(recipe, each) == name}
    return replace(
        recipe,
        derived=recipe.derived[:index] + recipe.derived[index + 1 :],
        filters=tuple(each for each in recipe.filters if each.column != name),
        **freed,
    )
