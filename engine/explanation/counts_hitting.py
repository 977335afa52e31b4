"""Hitting probabilities and times for a count model, and the note on how a cut was chosen."""

import numpy as np

from engine.counts.hitting import hitting_of
from engine.counts.rule import Origin
from engine.model import Model
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Figure, Line
from engine.presentation.numbers import listed, number_text


def start_text(origin: Origin) -> str:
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


def hitting_view(model: Model) -> list[Block]:
    result = hitting_of(model)
    chance, mean, if_arriving = result.from_start
    goal = listed([f"{count:,}" for count in result.targets]).replace(" and ", " or ")
    if result.avoid:
        goal += " before " + listed([f"{count:,}" for count in result.avoid]).replace(
            " and ", " or "
        )
    digits = sure_digits(result.error) if result.error < 1 else 10
    text = f"From {start_text(result.origin)}, a run "
    if np.isnan(chance):
        text = f"The chance of reaching {goal} was still moving at the widest cut, so is not shown."
    elif chance == 0:
        text += f"reaches {goal} with probability 0, or too little to compute."
    elif mean == np.inf and chance == 1 and result.certain.any():
        text += f"reaches {goal} for certain, but the mean time that it takes is infinite."
    elif chance == 1 and np.isnan(mean):
        text += f"reaches {goal} for certain. The mean time is finite, but too long to compute."
    elif np.isfinite(mean):
        text += f"reaches {goal} for certain, after {number_text(mean, 6)} steps on average."
    else:
        text += f"reaches {goal} with probability {number_text(chance, digits)}."
        if np.isfinite(if_arriving):
            text += f" Those that do take {number_text(if_arriving)} steps on average."
    sure = bool(result.certain.all())
    name, values = ("mean steps", result.mean) if sure else ("probability", result.probability)
    shown = np.isfinite(values) & (
        sure | (values >= 1e-3) | (result.counts <= result.origin[-1][0])
    )
    blocks: list[Block] = [Text(text)]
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
