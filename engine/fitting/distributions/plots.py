"""A distribution against the data: density over a histogram, the CDF, and Q-Q."""

import math

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.dataset import Sample, ValueKind
from engine.fitting.distributions.law import Law
from engine.presentation.figures import Axis, Bars, Figure, Line, Mark, Points
from engine.presentation.numbers import counted

_MOST_MARKED = 600
_MOST_BARS = 90
_CURVE_POINTS = 700


def thinned(ordered: Floats, most: int = _MOST_MARKED) -> Floats:
    """Evenly spaced entries, with the first and the last."""
    places = np.linspace(0, len(ordered) - 1, min(most, len(ordered)))
    return np.asarray(ordered[places.round().astype(int)])


def shown_range(ordered: Floats) -> tuple[float, float]:
    """All the values, unless a few lie so far out that the rest would be squeezed to a line."""
    low, high = np.quantile(thinned(ordered, 2001), [0.02, 0.98])
    reach = 2 * (high - low) or math.inf
    first, after = np.searchsorted(ordered, [low - reach, high + reach], "right")
    return float(ordered[first]), float(ordered[after - 1])


def histogram(ordered: Floats, low: float, high: float, label: str) -> Bars:
    """Bars whose area is the share of the values. Rounded values fill their bins evenly."""
    inside = ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]
    span = high - low or abs(high) or 1.0
    width = span / min(max(2.2 * math.sqrt(len(inside)), 6), _MOST_BARS)
    gaps = np.diff(inside)
    step = float(gaps[gaps > 0].min(initial=span))
    if step > width / 8 and (gaps == 0).any():
        width, low = step * max(1, round(width / step)), low - step / 2
    bins = min(max(math.ceil((high - low) / width - 1e-9), 1), 4 * _MOST_BARS)
    edges = low + width * np.arange(bins + 1)
    counts = np.diff([*np.searchsorted(inside, edges[:-1]), len(inside)])
    heights = counts / (len(ordered) * width)
    centres = edges[:-1] + width / 2
    return Bars(centres, heights, thickness=0.94 * width, label=label, colour="muted", opacity=0.35)


def grid(low: float, high: float, discrete: bool) -> Floats:
    margin = max(0.06 * (high - low or abs(high) or 1.0), discrete)
    x = np.linspace(low - margin, high + margin, _CURVE_POINTS)
    return np.unique(np.maximum(x.round(), 0)) if discrete else x


def law_figures(law: Law, sample: Sample, held_out: Bools) -> list[Figure]:
    discrete = sample.data.kind is ValueKind.COUNTS
    ordered = np.sort(sample.values)
    low, high = shown_range(ordered)
    x = grid(low, high, discrete)
    axis = Axis(sample.data.label, (x[0] - discrete / 2, x[-1] + discrete / 2), whole=discrete)
    bars = histogram(ordered, low, high, "data")
    return [
        _density(law, x, axis, bars, sample, held_out),
        _cumulative(law, x, axis, ordered),
        _quantiles(law, ordered, sample.data.label, discrete),
    ]


def _density(law: Law, x: Floats, axis: Axis, bars: Bars, sample: Sample, held: Bools) -> Figure:
    discrete, values = axis.whole, sample.values
    if not discrete:
        # A narrow peak sits on a data point, and might fall between the points of the grid.
        seen = values[:: len(values) // _MOST_MARKED + 1]
        x = np.union1d(x, seen[(seen > x[0]) & (seen < x[-1])])
    density = np.exp(np.minimum(law.scores(x), 700))
    tallest = float(np.max(bars.lengths))
    top = 1.08 * max(tallest, min(float(density.max()), 3 * tallest))
    marks: list[Mark] = [bars]
    marks += [Line(x, part, width=1, dashed=True, label="components") for part in law.parts(x)]
    marks.append(Line(x, np.minimum(density, 10 * top), label="model", width=1 if discrete else 2))
    if discrete and len(x) <= _MOST_BARS:
        marks.append(Points(x, density, label="model"))
    training, holdout = thinned(np.sort(values[~held])), thinned(np.sort(values[held]))
    under = np.full(len(training), -0.035 * top)
    marks.append(Points(training, under, label="training", colour="text", size=5, opacity=0.5))
    if len(holdout):
        under = np.full(len(holdout), -0.08 * top)
        marks.append(Points(holdout, under, label="holdout", colour="warning", symbol="diamond"))
    name = "probability" if discrete else "density"
    beyond = int(np.count_nonzero((values < x[0]) | (values > x[-1])))
    title = name.capitalize() + f" ({counted(beyond, 'value')} off the plot)" * (beyond > 0)
    return Figure(title, axis, Axis(name, (-0.12 * top, top)), marks)


def _cumulative(law: Law, x: Floats, axis: Axis, ordered: Floats) -> Figure:
    steps = np.unique([x[0], *thinned(ordered), x[-1]])
    seen = np.searchsorted(ordered, steps, "right") / len(ordered)
    with np.errstate(all="ignore"):
        expected = law.cdf(x)
    marks = [
        Line(steps, seen, stepped=True, label="data", colour="text", width=1.5),
        Line(x, expected, stepped=axis.whole, label="model"),
    ]
    return Figure("CDF", axis, Axis("share at or below", (0, 1.02)), marks)


def _quantiles(law: Law, ordered: Floats, label: str, discrete: bool) -> Figure:
    ranks = thinned(np.arange(len(ordered), dtype=np.float64), 300)
    seen = ordered[ranks.astype(int)]
    expected = law.quantiles((ranks + 0.5) / len(ordered), ordered[0], ordered[-1])
    ends = [min(seen[0], expected[0]), max(seen[-1], expected[-1])]
    marks: list[Mark] = [
        Line(ends, ends, colour="muted", dashed=True, width=1, label="a perfect fit"),
        Points(expected.round() if discrete else expected, seen, size=5),
    ]
    return Figure("Q-Q", Axis("the model's quantile"), Axis(label), marks)
