"""The runs against exact results: running averages, the distribution now, and hitting times."""

import numpy as np

from engine.arrays import Floats
from engine.counts.rule import CEILING
from engine.presentation.figures import Axis, Band, Figure, Line, Mark
from engine.presentation.numbers import listed, number_text
from engine.simulation.live import Live
from engine.simulation.path_plots import (
    Plot,
    band_mark,
    state_bars,
    theory_marks,
    theory_note,
    time_label,
)
from engine.simulation.tally import empirical, state_edges
from engine.simulation.theory import BAND, even_edges, grouped

_MOST_LINES = 6
_MOST_POINTS = 160
_ENOUGH_RUNS = 50
_MORE_RUNS = " Try more runs."


def _since(live: Live, began: float) -> str:
    return f" since {time_label(live)} {number_text(began, 6)}" if began else ""


def averages(live: Live, *, log: bool) -> Plot:
    tally = live.tally
    every = 1 + len(tally.moments) // _MOST_POINTS
    moments = np.array([*tally.moments[::every], tally.elapsed] if tally.elapsed else [])
    values = np.array([*tally.averages[::every], tally.average()] if tally.elapsed else [])
    first = moments[0] if moments.size else live.first_unit
    span = first, max(tally.elapsed, 100 * first)
    grid = np.geomspace(*span, 40)
    marks = (_mean_counts if live.is_rule else _mean_shares)(live, moments, values, grid)
    label = ("time" if live.is_timed else "steps") + _since(live, tally.began)
    up = Axis("mean count", log=log) if live.is_rule else Axis("share of time", _share_range(marks))
    return Plot(
        Figure("Running averages", Axis(label, span, log=True), up, marks), theory_note(live)
    )


def _share_range(marks: list[Mark]) -> tuple[float, float]:
    latest = [np.asarray(mark.y)[-1] for mark in marks if isinstance(mark, Line)]
    return 0, min(2 * max(latest, default=0) or 1, 1.02)


def _funnel(
    grid: Floats, level: float, spread: float | None, colour: int, most: float
) -> list[Mark]:
    line = Line(grid[[0, -1]], [level, level], colour=colour, dashed=True, width=1.0)
    if spread is None:
        return [line]
    half = spread / np.sqrt(grid)
    low, high = np.maximum(level - half, 0), np.minimum(level + half, most)
    return [Band(grid, low, high, colour=colour, opacity=0.13), line]


def _key(marks: list[Mark]) -> list[Mark]:
    """Legend entries for the dashed lines and the bands, whatever their colours."""
    key: list[Mark] = []
    if marks:
        key.append(Line([np.nan], [0.0], label="theory", colour="muted", dashed=True))
    if any(isinstance(mark, Band) for mark in marks):
        key.append(Band([np.nan], [0.0], [0.0], label="95%", colour="muted"))
    return key


def _mean_shares(live: Live, moments: Floats, values: Floats, grid: Floats) -> list[Mark]:
    names, theory, states = live.model.names, live.theory, live.runs.states
    edges = state_edges(len(names))
    expected = np.zeros(edges.size - 1) if theory is None else theory.expected(states, edges)
    spread = None if theory is None else theory.spread(states)
    size = expected + (1e-3 * values[-1] if values.size else 0)
    funnels: list[Mark] = []
    lines: list[Mark] = []
    for group in sorted(np.argsort(-size, kind="stable")[:_MOST_LINES].tolist()):
        first, last = int(edges[group]), int(edges[group + 1]) - 1
        name = names[first] if first == last else f"{names[first]} to {names[last]}"
        if expected[group]:
            half = None if spread is None else spread[group]
            funnels += _funnel(grid, expected[group], half, group, 1)
        if values.size:
            lines.append(Line(moments, values[:, group], label=name, colour=group, width=1.6))
    return [*funnels, *lines, *_key(funnels)]


def _mean_counts(live: Live, moments: Floats, values: Floats, grid: Floats) -> list[Mark]:
    theory, shown = live.theory, live.runs.states[: min(len(live.trace.latest), _MOST_LINES)]
    funnels: list[Mark] = []
    if theory is not None:
        means = np.bincount(theory.labels, theory.shares * theory.states)
        for label in sorted(set(theory.class_of(shown).tolist()) - {-1}):
            variances = theory.variances
            half = None if variances is None else BAND * np.sqrt(variances[-1, label])
            funnels += _funnel(grid, means[label], half, 9, 2 * means[label])
    lines = [
        Line(moments, values[:, run], label=f"run {run + 1}", colour=run, width=1.6)
        for run in range(shown.size if values.size else 0)
        if shown[run] < CEILING
    ]
    return [*funnels, *lines, *_key(funnels)]


def distribution_now(live: Live, *, log: bool) -> Plot:
    now, forecast, runs = empirical(live.runs.states), live.forecast(), live.runs.states.size
    exact = forecast.at(live.tally.elapsed) if forecast else None
    if live.is_rule:
        seen = now.states[now.states < CEILING]
        if exact is not None:
            likely = exact[0][(exact[1] > 1e-3 * exact[1].max()) & (exact[0] < exact[2])]
            if exact[1][exact[0] < exact[2]].sum() > 0.02:
                seen = np.append(seen[seen < exact[2]], likely)
        low, high = (float(seen.min()), float(seen.max())) if seen.size else (0, 0)
        edges, axis = even_edges(low, max(high, low + 8)), Axis("count", whole=True)
    else:
        edges, axis = state_edges(len(live.model.names)), Axis(categories=live.model.names)
    shares = grouped(now.states, now.weights, edges)
    marks: list[Mark] = [state_bars(live, edges, shares, sideways=False)]
    note = ""
    if exact is not None and edges[-2] <= exact[2]:
        chances = np.clip(grouped(exact[0], exact[1], edges), 0, 1)
        marks.append(theory_marks(edges, chances, "exact", sideways=False))
        if runs >= _ENOUGH_RUNS:
            half = BAND * np.sqrt(chances * (1 - chances) / runs)
            marks.append(band_mark(edges, chances, half, sideways=False))
        if live.tally.began:
            note = "Exact from where the runs were at the last change."
    elif forecast is not None:
        state = "catching up" if forecast.is_catching_up else "out of reach"
        note = f"The exact distribution is {state} here."
    if (above := round(runs * (1 - shares.sum()))) > 0:
        note += (
            f" {above:,} of the runs {'is' if above == 1 else 'are'} above {edges[-1] - 1:,.0f}."
        )
    note += _MORE_RUNS if runs < _ENOUGH_RUNS else ""
    title = f"The runs at {time_label(live)} {number_text(live.runs.time, 6)}"
    figure = Figure(title, axis, Axis("share of runs"), marks)
    return Plot(figure, note.strip(), bool(forecast and forecast.is_catching_up))


def hitting_times(live: Live, *, log: bool) -> Plot:
    arrivals, forecast = live.arrivals, live.forecast(arrivals=True)
    runs, elapsed = arrivals.times.size, live.runs.time - arrivals.began
    times = np.sort(arrivals.times[np.isfinite(arrivals.times)])
    horizon = max(min(elapsed, 1.3 * times[-1]) if times.size else elapsed, 10 * live.first_unit)
    moments = np.unique(
        np.r_[0, times[:: 1 + times.size // 400], times[-1:], min(elapsed, horizon)]
    )
    shares = np.searchsorted(times, moments, "right") / runs
    marks: list[Mark] = [Line(moments, shares, label="simulated", stepped=True)]
    note = f"{times.size:,} of {runs:,} arrived"
    note += f", in a mean of {number_text(times.mean())}." if times.size else "."
    if forecast is not None:
        ends, stepped = (arrivals.targets, arrivals.avoid), not live.is_timed and horizon < 100
        if (curve := forecast.arrivals(*ends, horizon)) is not None:
            marks.append(Line(*curve, label="solver", colour="text", width=1.2, stepped=stepped))
        if (solved := forecast.eventually(*ends)) is not None and not np.isnan(solved[0]):
            note += f" Solver: probability {number_text(solved[0])}"
            note += f", mean {number_text(solved[1])}." if solved[0] > 0 <= solved[1] else "."
    names = live.model.names
    goal = listed([str(at) if live.is_rule else names[at] for at in arrivals.targets[:9]], 3)
    label = ("time" if live.is_timed else "steps") + _since(live, arrivals.began)
    across = Axis(label, (0, horizon), whole=not live.is_timed)
    title = f"Reaching {goal.replace(' and ', ' or ')}"
    figure = Figure(title, across, Axis("share arrived", (0, 1.03)), marks)
    return Plot(figure, note + (_MORE_RUNS if runs < _ENOUGH_RUNS else ""))
