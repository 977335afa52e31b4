"""The text on a diagram: names wrapped to fit their states, and edge labels."""

import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from engine.building import Built
from engine.chain import Kind
from engine.edits.formulas import constant_value, has_parameters, rest_formula, rows_of
from engine.model import REST, Edge, Model, is_rest
from engine.presentation.numbers import number_text

# The width of a text in a font of size 1.
Measure: TypeAlias = Callable[[str], float]

NAME_SIZE = 14.0
LABEL_SIZE = 13.0
NOTE_SIZE = 10.0
LINE_HEIGHT = 1.2

_NAME_WIDTH = 104 / NAME_SIZE
_NAME_LINES = 3
_LONGEST_CONSTANT = 5
_LONGEST_FORMULA = 18
# Below this, leading zeros take the room of a third digit.
_FAINT = 0.01


class Label(NamedTuple):
    """`note` is a smaller second line: a formula's current value, or the word "rest"."""

    text: str
    note: str = ""

    def size(self, measure: Measure) -> complex:
        width, height = measure(self.text) * LABEL_SIZE, LABEL_SIZE + 3
        if self.note:
            # A fixed allowance, so that labels keep their places while a slider moves.
            width, height = max(width, measure("0.000") * NOTE_SIZE), height + NOTE_SIZE + 1
        return complex(width + 6, height)


def estimated_width(text: str) -> float:
    """A `Measure` for when there is no font to ask."""
    return sum(
        1.0 if unicodedata.east_asian_width(character) in "WF" else 0.6
        for character in text
        if not unicodedata.combining(character)
    )


@lru_cache(maxsize=4_096)
def wrapped(name: str, measure: Measure) -> tuple[str, ...]:
    """Break at spaces and hyphens, or inside a word that is far too long for a line."""
    lines: list[str] = []
    remaining = " ".join(name.split())[:200]
    while remaining and len(lines) < _NAME_LINES:
        end = len(remaining)
        if measure(remaining) > _NAME_WIDTH:
            end = _line_end(remaining, measure)
        lines.append(remaining[:end].rstrip())
        remaining = remaining[end:].lstrip()
    if remaining:
        lines[-1] += "…"
    return tuple(lines)


def _line_end(text: str, measure: Measure) -> int:
    breaks = [index + 1 for index, character in enumerate(text) if character in " -_/"]
    fitting = [end for end in breaks if measure(text[:end].rstrip()) <= _NAME_WIDTH]
    if fitting:
        return fitting[-1]
    first_word = breaks[0] if breaks else len(text)
    if measure(text[:first_word]) <= 1.4 * _NAME_WIDTH:
        return first_word
    return next(end for end in range(1, len(text) + 1) if measure(text[:end]) > _NAME_WIDTH)


def edge_labels(model: Model, built: Built, notes: bool) -> tuple[Label, ...]:
    """One label for each of the model's edges, in order."""
    formulas = set(model.edges.values())
    constants = {text: label for text in formulas if (label := _constant_label(text))}
    # A fraction such as 1/3 stays as typed, unless longer ones have to be shown as decimals.
    if any("/" in text and len(text) > _LONGEST_CONSTANT for text in constants):
        constants = {text: _constant_label(text, 0) or typed for text, typed in constants.items()}
    rows = rows_of(model) if model.parameters else {}
    labels = []
    for edge, formula in model.edges.items():
        label = constants.get(formula)
        if label is None:
            value = number_text(built.values[edge], 3) if edge in built.values else ""
            label = Label(_typeset(formula), value)
            if model.kind is Kind.STEPS and is_rest(formula):
                label = _rest_label(rows.get(edge[0], {}), value)
            if not notes:
                label = Label(value if label.text == REST else label.text)
        labels.append(label)
    return tuple(labels)


@lru_cache(maxsize=65_536)
def _constant_label(formula: str, longest: int = _LONGEST_CONSTANT) -> Label | None:
    value = constant_value(formula)
    if value is None:
        return None
    digits = 2 if abs(float(value)) < _FAINT else 3
    return Label(_typeset(formula if len(formula) <= longest else number_text(value, digits)))


def _rest_label(row: Mapping[int, str], value: str) -> Label:
    if not any(map(has_parameters, row.values())):
        return Label(value, REST)
    is_short = len(row) <= 5 and len(spelt := rest_formula(tuple(row.values()))) <= 12
    return Label(_typeset(spelt) if is_short else REST, value)


@lru_cache(maxsize=4_096)
def _typeset(formula: str) -> str:
    text = " ".join(formula.split()).removeprefix("=").replace("**", "^")
    text = text.replace("-", "−").replace("*", "·") or "?"
    return text if len(text) <= _LONGEST_FORMULA else text[: _LONGEST_FORMULA - 1] + "…"


def description(model: Model, built: Built, item: int | Edge) -> str:
    """A state or an edge in full, with its problem if it has one."""
    if not isinstance(item, tuple):
        faults = [each.message(model) for each in built.problems if each.state == item]
        return "\n".join([model.name_of(item), *faults[:3]])
    text = f"{model.name_of(item[0])} → {model.name_of(item[1])}: {model.edges[item]}"
    if item not in built.values:
        return "\n".join([text, *(each.cause for each in built.problems if each.edge == item)])
    value = number_text(built.values[item], 8)
    return text if value == model.edges[item] else f"{text} = {value}"
