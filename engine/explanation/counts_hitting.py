"""Hitting probabilities and times for a count model, and the note on how a cut was chosen."""

import numpy as np

from engine.counts.hitting import Hitting, hitting_of
from engine.counts.rule import Origin
from engine.model import Model
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Figure, Line
from engine.presentation.numbers import listed, number_text


def origin_text(origin: Origin) -> str:
    return f"{origin[0][0]:,}" if len(origin) == 1 else "this start"


def sure_digits(error: float) -> int:
    return int(np.clip(-np.log10(error + 1e-16), 2, 10))


def _error_text(error: float) -> str:
    return "under 1e-13" if error < 1e-13 else f"about {number_text(error, 1)}"


def cut_note(low: int, high: int | None, error: float) -> list[Block]:
    if high is None or not 0 <= error < np.inf:
        return []
    wider = "The cut was widened until the answer stopped moving"
    if error > 1e-9:
        wider = "The answer was still moving a little at the widest cut"
    text = f"Solved on counts {low:,} to {high:,}. {wider}: the error is {_error_text(error)}."
    return [Text(text, "note")]


def _goal(result: Hitting) -> str:
    targets, avoid = (
        listed([f"{count:,}" for count in counts], last="or")
        for counts in (result.targets, result.avoid)
    )
    return f"{targets} before {avoid}" if avoid else targets


def _answer(result: Hitting) -> str:
    (chance, mean, if_arriving), goal = result.from_start, _goal(result)
    if np.isnan(chance):
        return f"The chance of reaching {goal} could not be found accurately, so is not shown."
    opening = f"From {origin_text(result.origin)}, a run reaches {goal}"
    if chance == 0:
        return f"{opening} with probability 0, or too little to compute."
    if np.isfinite(mean):
        return f"{opening} for certain, after {number_text(mean, 6)} steps on average."
    if result.is_certain_from_start:
        time = "infinite" if mean == np.inf else "finite, but could not be found accurately"
        return f"{opening} for certain. The mean time that it takes is {time}."
    likely = number_text(chance, sure_digits(result.error) if result.error < 1 else 10)
    text = f"{opening} with probability {'just under 1' if likely == '1' else likely}."
    if np.isfinite(if_arriving):
        text += f" Those that do take {number_text(if_arriving)} steps on average."
    return text


def hitting_view(model: Model) -> list[Block]:
    result = hitting_of(model)
    goal = _goal(result)
    sure = bool(result.certain.all())
    name, values = ("mean steps", result.mean) if sure else ("probability", result.probability)
    shown = np.isfinite(values) & (
        sure | (values >= 1e-3) | (result.counts <= result.origin[-1][0])
    )
    blocks: list[Block] = [Text(_answer(result))]
    if np.count_nonzero(shown) > 1:
        line = Line(result.counts[shown], values[shown])
        blocks.append(Figure(f"Reaching {goal}", Axis("start", whole=True), Axis(name), [line]))
    columns = [
        Column("start", result.counts),
        Column("probability", result.probability, "bar"),
        Column("mean steps", result.mean, tip="Infinite unless a run is sure to arrive."),
    ]
    blocks += cut_note(0, result.high, result.error)
    return [*blocks, Fold("From each count", [Table("", columns)])]
