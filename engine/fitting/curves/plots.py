"""A curve with its predictive band over the points, and its residuals."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Categories, Sample
from engine.errors import MarkovError
from engine.fitting.curves.curve import Curve
from engine.fitting.curves.features import Columns, raw
from engine.fitting.curves.seasons import seasons
from engine.fitting.marks import split_points
from engine.presentation.figures import Axis, Band, Colour, Figure, Guide, Line, Mark

_MOST_POINTS, _CURVE_POINTS, _MOST_LINES = 3_000, 1_500, 8


def _shown(sample: Sample) -> Ints:
    size = len(sample.rows)
    if size <= _MOST_POINTS:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, _MOST_POINTS, replace=False))


def _title(name: str, sample: Sample) -> str:
    size = len(sample.rows)
    return name if size <= _MOST_POINTS else f"{name} ({_MOST_POINTS:,} of {size:,} points)"


def _traced(curve: Curve, columns: Columns, x: Floats, label: str, colour: Colour) -> list[Mark]:
    mean, reach = curve.band(columns, np.arange(len(x)))
    line = Line(x, mean, label=label, colour=colour)
    return [
        Band(x, mean - reach, mean + reach, label="95% of new values", colour=colour),
        replace(line, width=1, opacity=0.45) if _turns(mean) > 30 else line,
    ]


def _turns(y: Floats) -> int:
    return int(np.count_nonzero(np.diff(np.diff(y) > 0)))


def _curves(curve: Curve, sample: Sample) -> list[Mark]:
    """Against x: one line, or one for each level of a category. None if y needs other columns."""
    data, features = sample.data, curve.problem.design.features
    x = raw(data.columns[data.x][sample.rows])
    others = {name for feature in features for name in feature.columns} - {data.x}
    categories = {level.column for feature in features for level in feature.levels}
    if data.x in categories or others != categories or len(others) > 1:
        return []
    if not others:
        grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)
        return _traced(curve, {data.x: grid}, grid, "fit", "accent")
    (name,) = others
    column = data.columns[name]
    codes, marks = raw(column[sample.rows]), []
    levels = np.unique(codes)
    for index, code in enumerate(levels if len(levels) <= _MOST_LINES else ()):
        grid = np.linspace(x[codes == code].min(), x[codes == code].max(), _CURVE_POINTS)
        label = column.labels[int(code)] if isinstance(column, Categories) else f"{name} = {code:g}"
        marks += _traced(curve, {data.x: grid, name: np.full(len(grid), code)}, grid, label, index)
    return marks


def fit_figure(curve: Curve, sample: Sample, held_out: Bools, title: str = "Fit") -> Figure:
    data, shown = sample.data, _shown(sample)
    rows, y = sample.rows[shown], sample.values[shown]
    x, axis = raw(data.columns[data.x][rows]), Axis(data.x)
    try:
        marks = _curves(curve, sample)
    except MarkovError:
        # A feature such as 1/x may be undefined between the data's own values.
        marks = []
    if not marks:
        mean, reach = curve.band(data.columns, rows)
        if not data.x_is_time:
            x, axis = mean, Axis(f"fitted {data.label}")
        order = np.argsort(x)
        marks = [
            Band(x[order], (mean - reach)[order], (mean + reach)[order], label="95% of new values"),
            Line(x[order], mean[order], label="fit", width=1.5),
        ]
    # An overfitted curve may shoot far beyond the points.
    margin = 0.25 * float(np.ptp(y))
    y_axis = Axis(data.label, (float(y.min()) - margin, float(y.max()) + margin))
    bands = [mark for mark in marks if isinstance(mark, Band)]
    lines = [mark for mark in marks if isinstance(mark, Line)]
    return Figure(
        _title(title, sample), axis, y_axis, [*bands, *split_points(x, y, held_out[shown]), *lines]
    )


def season_figures(curve: Curve, sample: Sample, held_out: Bools) -> list[Figure]:
    """Many cycles hide a trend, and each other. So show the trend alone, and one cycle."""
    data, problem, shown = sample.data, curve.problem, _shown(sample)
    found = [each for each in seasons(problem.design.features) if each.column == data.x]
    rows, held = sample.rows[shown], held_out[shown]
    x, period = (
        raw(data.columns[data.x][rows]),
        max((each.period for each in found), default=np.inf),
    )
    if np.ptp(x) < 3 * period:
        return []
    waves = np.isin(problem.kept, [index for each in found for index in each.features])
    rest = replace(curve, coefficients=curve.coefficients * ~waves).mean(data.columns, rows)
    season, y = curve.mean(data.columns, rows) - rest, sample.values[shown]

    def figure(title: str, across: str, at: Floats, seen: Floats, fitted: Floats) -> Figure:
        order = np.argsort(at)
        marks = [
            *split_points(at, seen, held),
            Line(at[order], fitted[order], label="fit", width=2.5),
        ]
        return Figure(title, Axis(across), Axis(data.label), marks)

    level = rest.mean()
    phase = np.round(x / period, 6) % 1 * period
    return [
        figure("With the season taken out", data.x, x, y - season, rest),
        figure(
            "All cycles overlaid",
            f"{data.x}, within the cycle",
            phase,
            y - rest + level,
            season + level,
        ),
    ]


def residual_figure(curve: Curve, sample: Sample, held_out: Bools) -> Figure:
    data, shown = sample.data, _shown(sample)
    rows = sample.rows[shown]
    residuals = sample.values[shown] - curve.mean(data.columns, rows)
    marks = [
        Guide(0, vertical=False),
        *split_points(raw(data.columns[data.x][rows]), residuals, held_out[shown]),
    ]
    return Figure(_title("Residuals", sample), Axis(data.x), Axis(f"{data.label} − fit"), marks)
