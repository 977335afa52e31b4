"""The sample paths, and the histogram that shares their axis."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.rule import CEILING, CEILING_TEXT
from engine.presentation.figures import Axis, Bars, Figure, Guide, Line, Mark, Points, Whiskers
from engine.presentation.numbers import counted
from engine.simulation.live import Live
from engine.simulation.tally import state_edges
from engine.simulation.theory import even_edges

_WINDOW = 50
_NAMED_RUNS = 5
_MOST_BINS = 150
_MOST_MARKED = 20


@dataclass(frozen=True, eq=False)
class Plot:
    """`is_unfinished` says that asking again will give more."""

    figure: Figure
    note: str = ""
    is_unfinished: bool = False


def time_label(live: Live) -> str:
    return "time" if live.is_timed else "step"


def centres(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:] - 1) / 2


def state_bars(live: Live, edges: Floats, shares: Floats, *, sideways: bool) -> Bars:
    width = float(edges[1] - edges[0])
    own = range(shares.size) if width == 1 and not live.is_rule else None
    thickness = width * (0.9 if shares.size > 12 else 0.62)
    return Bars(centres(edges), shares, thickness=thickness, sideways=sideways, colours=own)


def theory_marks(edges: Floats, shares: Floats, label: str, *, sideways: bool) -> Mark:
    shown = (
        shares > 0 if np.count_nonzero(shares) <= _MOST_MARKED else np.ones(shares.size, np.bool_)
    )
    x, y = (centres(edges)[shown], shares[shown])[:: -1 if sideways else 1]
    if np.count_nonzero(shares) > _MOST_MARKED:
        return Line(x, y, label=label, colour="text", width=1.5)
    return Points(x, y, label=label, colour="text", symbol="diamond", size=6)


def band_mark(edges: Floats, shares: Floats, half: Floats, *, sideways: bool) -> Mark:
    """Whiskers, or an outline where they would crowd the bars."""
    places, low, high = centres(edges), np.maximum(shares - half, 0), np.minimum(shares + half, 1)
    if np.count_nonzero(shares) <= _MOST_MARKED:
        shown = shares > 0
        ends = places[shown], low[shown], high[shown]
        return Whiskers(*ends, label="95%", colour="text", sideways=sideways)
    x, y = (np.r_[places, np.nan, places], np.r_[low, np.nan, high])[:: -1 if sideways else 1]
    return Line(x, y, label="95%", colour="muted", width=1.0, dashed=True)


def _state_axis(live: Live, paths: list[tuple[Floats, Ints]], *, log: bool) -> Axis:
    if not live.is_rule:
        return Axis(categories=live.model.names, inverted=len(live.model.names) <= 12)
    counts = np.concatenate([live.runs.states, *(states for _, states in paths)])
    low, high = float(counts.min()), float(counts.max())
    if live.theory is not None and live.theory.only:
        low, high = min(low, live.theory.edges[0]), max(high, live.theory.edges[-1])
    if log:
        return Axis("count", (max(low, 1) * 0.7, max(high, 10) * 1.5), log=True, whole=True)
    high = max(high, low + 10)
    # Rounded, so that the axis stays still while the runs jitter.
    unit = 10 ** np.floor(np.log10(high - low)) / 2
    low, high = 0 if low < high / 3 else low // unit * unit, (high // unit + 1) * unit
    return Axis("count", (low - max(0.6, 0.02 * (high - low)), high), whole=True)


def latest_paths(live: Live, *, log: bool) -> Plot:
    now, latest = live.runs.time, live.trace.latest
    begin = max(times[max(times.size - 1 - _WINDOW, 0)] for times, _ in latest)
    firsts = [max(int(np.searchsorted(times, begin, "right")) - 1, 0) for times, _ in latest]
    paths = [(times[at:], states[at:]) for (times, states), at in zip(latest, firsts, strict=True)]
    return _paths(live, paths, (begin, max(now, _least_span(live) * (begin == 0))), log=log)


def whole_paths(live: Live, *, log: bool) -> Plot:
    return _paths(live, live.trace.whole(), (0, max(live.runs.time, _least_span(live))), log=log)


def _least_span(live: Live) -> float:
    return live.first_unit * (_WINDOW / 2 if live.is_timed else _WINDOW)


def _paths(
    live: Live, paths: list[tuple[Floats, Ints]], span: tuple[float, float], *, log: bool
) -> Plot:
    now, runs = live.runs.time, len(paths)
    marks: list[Mark] = []
    # Runs in the same state would hide each other, so each keeps a little to one side.
    shifts = np.zeros(runs) if live.is_rule else (np.arange(runs) - (runs - 1) / 2) * 0.3 / runs
    for run, (times, states) in enumerate(paths):
        x, y = np.append(times, now), np.append(states, live.runs.states[run]) + shifts[run]
        if times[-1] == now:
            x, y = x[:-1], y[:-1]
        if live.is_rule and y[-1] == CEILING:
            last = int(np.argmax(y == CEILING))
            x, y = np.append(x[:last], live.trace.exploded_at[run]), y[: last + 1]
        marks.append(
            Line(
                x,
                y,
                label=f"run {run + 1}" if 1 < runs <= _NAMED_RUNS and not live.is_rule else "",
                colour=run if live.is_rule else ("text", "accent", "muted")[min(run, 2)],
                width=1.4 if runs <= _NAMED_RUNS else 1.0,
                stepped=live.is_timed,
                opacity=0.9 if live.is_rule or run < 2 else 0.5,
            )
        )

    if runs > _NAMED_RUNS:
        # The first runs have the strongest colours, and belong on top.
        marks.reverse()
    if live.is_rule:
        marks += _drift_and_explosions(live, span)
    else:
        here = live.runs.states[:runs].tolist()
        marks += [Points([now], [at + by], colour=at) for at, by in zip(here, shifts, strict=True)]
    marks += [
        Guide(mark.time, label=mark.label if _is_last_nearby(live, at, span) else "")
        for at, mark in enumerate(live.marks)
        if mark.time >= span[0]
    ]
    total = live.runs.states.size
    title = "Paths" if runs == total else f"Paths of {runs} of the {total:,} runs"
    across = Axis(
        time_label(live), (span[0], span[1] + 0.015 * (span[1] - span[0])), whole=not live.is_timed
    )
    figure = Figure(title, across, _state_axis(live, paths, log=log), marks)
    return Plot(figure, _paths_note(live, log=log))


def _is_last_nearby(live: Live, index: int, span: tuple[float, float]) -> bool:
    later = live.marks[index + 1 : index + 2]
    return not later or later[0].time - live.marks[index].time > (span[1] - span[0]) / 8


def _paths_note(live: Live, *, log: bool) -> str:
    parts = []
    if live.exploded:
        parts.append(f"{counted(live.exploded, 'run')} exploded, and stopped at {CEILING_TEXT}.")
    if log and live.is_rule and (zeros := int(np.count_nonzero(live.runs.states == 0))):
        parts.append(f"{counted(zeros, 'run is', 'runs are')} at 0, below the log axis.")
    return " ".join(parts)


def _drift_and_explosions(live: Live, span: tuple[float, float]) -> list[Mark]:
    marks: list[Mark] = []
    began = live.tally.began
    if (path := live.drift_path(span[1] - began)) is not None:
        at_rest = path.size > 1 and abs(path[-1] - path[-2]) <= 1e-9 * (1 + path[-1])
        last = span[1] - began if at_rest else min(span[1] - began, path.size - 1)
        first = max(span[0] - began, 0)
        steps = np.unique(np.linspace(first, last, 200).round()) if last >= first else np.zeros(0)
        counts = path[np.minimum(steps, path.size - 1).astype(np.intp)]
        marks.append(Line(began + steps, counts, label="drift model", colour="text", dashed=True))
    times = live.trace.exploded_at[live.trace.exploded_at >= span[0]]
    if times.size:
        tops = np.full(times.size, CEILING)
        marks.append(Points(times, tops, label="exploded", colour="bad", symbol="cross"))
    return marks


def occupancy(live: Live, *, log: bool, axis: Axis | None = None) -> Plot:
    tally, theory, states = live.tally, live.theory, live.runs.states
    axis = axis or _state_axis(live, live.trace.whole(), log=log)
    edges = _edges(live, axis)
    shares = tally.shares(edges)
    marks: list[Mark] = [state_bars(live, edges, shares, sideways=True)]
    if axis.log:
        outline = np.repeat(np.maximum(edges - 0.5, 0.7), 2), np.r_[0, np.repeat(shares, 2), 0]
        marks = [Line(outline[1], outline[0], width=1.5)]
    widest = shares.max()
    if theory is not None and (expected := theory.expected(states, edges)).any():
        spread = theory.spread(states)
        widest = max(widest, expected.max())
        same_bins = edges[1] - edges[0] == theory.edges[1] - theory.edges[0] and not axis.log
        if spread is not None and spread.any() and tally.elapsed and same_bins:
            middle, half = theory.expected(states, theory.edges), spread / np.sqrt(tally.elapsed)
            marks.append(band_mark(theory.edges, middle, half, sideways=True))
        marks.insert(1, theory_marks(edges, expected, "theory", sideways=True))
    across = Axis("share of time", (0, min(_rounded_up(1.15 * widest), 1.05)))
    title = "Time at each count" if live.is_rule else "Time in each state"
    return Plot(Figure(title, across, replace(axis, label=""), marks), theory_note(live))


def _rounded_up(share: float) -> float:
    unit = 10 ** np.floor(np.log10(share or 1)) / 2
    return float(((share or 1) // unit + 1) * unit)


def _edges(live: Live, axis: Axis) -> Floats:
    if axis.range is None:
        return state_edges(len(live.model.names))
    low, high = max(axis.range[0], 0), min(axis.range[1], CEILING)
    if axis.log:
        return np.unique(np.geomspace(max(low, 1), high + 1, 50).round())
    width = None if live.theory is None else float(np.diff(live.theory.edges[:2])[0])
    fits = width is not None and (high - low) / width <= _MOST_BINS
    return even_edges(low, high, width if fits else None)


def theory_note(live: Live) -> str:
    theory, states = live.theory, live.runs.states
    if theory is None or theory.only:
        return ""
    if not theory.classes:
        return "There is no stationary distribution to compare with."
    inside = int(np.count_nonzero(theory.class_of(states) >= 0))
    if inside == states.size:
        return "Each run settles on its own class, not on the mixture."
    if not inside:
        return "No run is in a closed class yet, so there is no theory line."
    return f"Theory covers only runs in a closed class: {inside:,} of {states.size:,}."
