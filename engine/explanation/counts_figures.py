"""Plots of a count model's drift and distributions."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.atoms import TooWideError
from engine.counts.detail import Exact, Extremes
from engine.counts.drift import mean_changes
from engine.counts.law import step_law
from engine.counts.rule import Rule
from engine.counts.verdict import Survey
from engine.presentation.figures import Axis, Bars, Figure, Guide, Line, Mark, Points
from engine.presentation.numbers import number_text

_VISIBLE = 1e-4
_MOST_BARS = 400


def law_figure(
    title: str, counts: Ints | Floats, chances: Floats, label: str, *more: Mark
) -> Figure:
    shown = chances >= _VISIBLE * chances.max()
    counts, chances = counts[shown], chances[shown]
    low, high = float(counts[0]), float(counts[-1])
    many = counts.size > _MOST_BARS
    mark = Line(counts, chances) if many else Bars(counts, chances, thickness=0.8)
    room = max(1.0, 0.03 * (high - low), (8 - high + low) / 2)
    across = Axis(label, (max(low - room, -0.6), high + room), whole=True)
    # A guide's label needs room above the tallest bar.
    up = Axis("probability", (0, (1.3 if more else 1.1) * chances.max()))
    return Figure(title, across, up, [mark, *more])


@dataclass(frozen=True, eq=False)
class StepPicture:
    figure: Figure
    summary: str


def step_picture(rule: Rule, count: int) -> StepPicture:
    """The distribution of the next count. Raises a RuleError if the rule can fail at this one."""
    step_law(rule, count, Extremes()).check()
    atoms = step_law(rule, count, Exact(30)).check().atoms
    if not atoms.rows.size or atoms.values.max() > 1e100:
        raise TooWideError
    chances = atoms.weights / atoms.weights.sum()
    mean = float(chances @ atoms.values)
    spread = np.sqrt(chances @ (atoms.values - mean) ** 2)
    title = f"One step from X = {count:,}"
    figure = law_figure(title, atoms.values, chances, "next count", Guide(count, label="now"))
    return StepPicture(
        figure, f"mean {number_text(mean, 6)}, standard deviation {number_text(spread)}"
    )


def drift_figure(found: Survey) -> Figure:
    points = found.drift.fixed_points
    widest = max(20, 2 * found.origin[-1][0], *(2 * point.position for point in points))
    counts = np.unique(np.linspace(0, min(widest, found.drift.counts.max(initial=0)), 120).round())
    marks: list[Mark] = [Guide(0, vertical=False), Line(counts, mean_changes(found.rule, counts))]
    for stable in (True, False):
        if places := [point.position for point in points if point.stable == stable]:
            marks.append(
                Points(
                    places,
                    np.zeros(len(places)),
                    label="stable" if stable else "unstable",
                    colour="good" if stable else "bad",
                    symbol="circle" if stable else "ring",
                    size=10,
                )
            )
    return Figure("Drift", Axis("count", whole=True), Axis("mean change"), marks)
