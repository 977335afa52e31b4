"""One turn of a live simulation: an order goes in, and everything to be shown comes out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from engine.chain import Chain
from engine.counts.rule import Rule, origin_of
from engine.model import Edge, Model
from engine.presentation.numbers import number_text
from engine.simulation import law_plots, path_plots
from engine.simulation.live import Live
from engine.simulation.orders import Choice, Order
from engine.simulation.path_plots import Plot
from engine.simulation.runs import Process
from engine.simulation.theory import Theory, theories

_PLOTS: dict[Choice, Callable[..., Plot]] = {
    Choice.LATEST_PATHS: path_plots.latest_paths,
    Choice.WHOLE_PATHS: path_plots.whole_paths,
    Choice.OCCUPANCY: path_plots.occupancy,
    Choice.AVERAGES: law_plots.averages,
    Choice.DISTRIBUTION: law_plots.distribution_now,
    Choice.HITTING: law_plots.hitting_times,
}
_FRAME_SECONDS = 0.025
_TOKENS = 12


@dataclass(frozen=True, eq=False)
class Frame:
    """`hops` is each token's last move, by state id, and `moved` whether that is new."""

    live: Live
    time: float
    clock: str
    plots: tuple[Plot, ...]
    shares_axis: bool
    hops: tuple[Edge, ...]
    moved: tuple[bool, ...]
    has_ended: bool
    suits_log: bool


def _process(model: Model, chain: Chain | None) -> Process:
    return Rule.from_model(model) if chain is None else chain


def theory_of(model: Model, chain: Chain | None) -> Iterator[Theory]:
    return theories(_process(model, chain), origin_of(model) if chain is None else ())


def next_frame(live: Live | None, order: Order) -> Frame:
    """With no `live`, the runs start afresh."""
    process = _process(order.model, order.chain)
    live = live or Live(order.model, process)
    live.follow(order.model, process, order.theory)
    before, ended = live.runs.time, False
    for _ in range(order.single_steps):
        live.step()
    if order.steps:
        live.advance(order.steps * live.time_unit(), _FRAME_SECONDS)
        ended = live.has_just_ended
    paths = [each for each in order.plots if each in (Choice.LATEST_PATHS, Choice.WHOLE_PATHS)]
    shares_axis = bool(paths) and Choice.OCCUPANCY in order.plots
    plots: dict[Choice, Plot] = {each: _PLOTS[each](live, log=order.log) for each in paths}
    if shares_axis:
        axis = plots[paths[0]].figure.y
        plots[Choice.OCCUPANCY] = path_plots.occupancy(live, log=order.log, axis=axis)
    plots |= {each: _PLOTS[each](live, log=order.log) for each in order.plots if each not in plots}
    ids, now = order.model.ids, live.runs.time
    latest = live.trace.latest[:_TOKENS] if order.model.states else []
    return Frame(
        live,
        now,
        f"time {number_text(now, 5)}" if live.is_timed else f"step {now:,.0f}",
        tuple(plots[each] for each in order.plots),
        shares_axis,
        tuple((ids[states[-2:][0]], ids[states[-1]]) for _, states in latest),
        tuple(bool(times[-1] > before) for times, _ in latest),
        ended,
        live.is_rule and _suits_log(live),
    )


def _suits_log(live: Live) -> bool:
    """Whether a run has grown so far that a plain axis would flatten the rest."""
    settles = live.theory is not None and live.theory.only
    first = max(int(states[0]) for _, states in live.trace.whole())
    return not settles and bool(np.max(live.runs.states) > 20_000 * (1 + first))
