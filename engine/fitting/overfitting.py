"""Plots of a comparison that show underfit, best fit and overfit."""

import math

import numpy as np

from engine.data.dataset import Question, ValueKind
from engine.fitting.comparison import Comparison, complexity
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark, Points


def complexity_figure(comparison: Comparison) -> Figure | None:
    """Training and holdout score per observation, against the number of parameters."""
    rows = [row for row in comparison.rows if row.sound and row.holdout is not None]
    rows = [row for row in rows if row.score and row.score.log_likelihood > -math.inf]
    if len(rows) < 2:
        return None
    rows.sort(key=complexity)
    levels = sorted({complexity(row) for row in rows})
    x = np.array([levels.index(complexity(row)) for row in rows])
    training = np.array([row.score.log_likelihood for row in rows if row.score])
    holdout = np.array([row.holdout for row in rows]) / comparison.held_out_size
    training /= comparison.sample.size
    holdout[np.isinf(holdout)] = np.nan
    series = np.array([row.family.series for row in rows if row.family])
    marks: list[Mark] = []
    for name in dict.fromkeys(series):
        own = series == name
        if len(set(x[own])) == own.sum() > 1:
            marks.append(Line(x[own], training[own], colour="muted", dashed=True, width=1.5))
            marks.append(Line(x[own], holdout[own]))
    marks.append(Points(x, training, label="training", colour="muted", symbol="ring"))
    marks.append(Points(x, holdout, label="holdout"))
    if (chosen := comparison.recommended) in rows and comparison.finished:
        at = rows.index(chosen)
        marks.append(Guide(x[at], label="best fit", colour="good"))
        marks.append(Points(x[[at]], holdout[[at]], colour="good", symbol="diamond", size=12))
    noun = "density" if comparison.data.kind is ValueKind.NUMBERS else "probability"
    names = [_level_name(level) for level in levels]
    return Figure(
        "Score against complexity",
        Axis("← underfit          parameters          overfit →", categories=names),
        Axis(f"mean log {noun}", _useful_range(training, holdout)),
        marks,
    )


def _level_name(level: float) -> str:
    return "many" if level == math.inf else f"{level:,.0f}" if level < 1e6 else f"{level:.1e}"


def _useful_range(training: np.ndarray, holdout: np.ndarray) -> tuple[float, float] | None:
    """A wild overfit falls off the bottom of the plot, or it would flatten all the rest."""
    finite = holdout[np.isfinite(holdout)]
    if not len(finite):
        return None
    top, bottom = max(training.max(), finite.max()), min(training.min(), np.median(finite))
    span = top - bottom
    return (bottom - span, top + 0.1 * span) if span and finite.min() < bottom - span else None


def side_by_side_figures(comparison: Comparison) -> list[Figure]:
    """The underfit, best and overfit curves, if the models are curves."""
    if comparison.data.question is not Question.CURVE:
        return []
    from engine.fitting.curves.side_by_side import side_by_side

    return side_by_side(comparison)
