"""A sweep as a sentence, a plot and a table."""

from itertools import groupby

import numpy as np

from engine.analysis.sweep import Sweep
from engine.model import Parameter
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark, Points
from engine.presentation.numbers import number_text

_FEW_POINTS = 30
_MOST_GAPS = 4


def sweep_blocks(found: Sweep, parameter: Parameter) -> list[Block]:
    name, title, now = parameter.name, found.outcome.title, float(parameter.value)
    finite = np.isfinite(found.results)
    drawn = np.where(finite, found.results, np.nan)
    marks: list[Mark] = [
        Line(found.values, drawn),
        Guide(now, label=f"{name} = {number_text(now)}"),
    ]
    # A line cannot show a point between two gaps, as when only whole values are allowed.
    joined = np.r_[finite[1:], False] | np.r_[False, finite[:-1]]
    if (dotted := finite & (~joined | (len(drawn) <= _FEW_POINTS))).any():
        marks.append(Points(found.values[dotted], drawn[dotted], size=5))
    low, high = drawn.min(where=finite, initial=np.inf), drawn.max(where=finite, initial=-np.inf)
    span = f"as {name} goes from {number_text(parameter.low)} to {number_text(parameter.high)}"
    if not finite.any():
        sentence = f"There is no finite value {span}."
    elif number_text(low) == number_text(high):
        sentence = f"The result stays at {number_text(low)} {span}."
    else:
        sentence = f"The result ranges from {number_text(low)} to {number_text(high)} {span}."
    across = Axis(name, (float(parameter.low), float(parameter.high)))
    up = Axis("probability" if found.outcome.is_probability else "", log=bool(0 < 1e4 * low < high))
    reasons = [found.reasons.get(at, "") for at in found.values.tolist()]
    columns = [Column(name, found.values), Column(title, found.results), Column("Gap", reasons)]
    gaps = _gaps(found, name)
    if len(gaps) > _MOST_GAPS:
        more = f"There are {len(gaps) - _MOST_GAPS + 1} more gaps. The table gives their reasons."
        gaps[_MOST_GAPS - 1 :] = [Text(more, "note")]
    return [
        Text(sentence, "answer"),
        Figure(title, across, up, marks),
        *gaps,
        Fold("The values", [Table(f"Sweep of {name}", columns[: 3 if found.reasons else 2])]),
    ]


def _gaps(found: Sweep, name: str) -> list[Block]:
    notes: list[Block] = []
    for is_gap, run in groupby(found.values.tolist(), key=found.reasons.__contains__):
        if is_gap:
            first, *rest = run
            reach = f" to {number_text(rest[-1])}. At {number_text(first)}" if rest else ""
            notes.append(
                Text(f"Gap at {name} = {number_text(first)}{reach}: {found.reasons[first]}", "note")
            )
    return notes
