"""A model's rewards in words, a table and plots."""

import math

import numpy as np

from engine.analysis import rewards
from engine.analysis.evolution import evolve, time_grid
from engine.analysis.long_run import start_of
from engine.analysis.outcomes import reward_targets
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.errors import LimitError
from engine.explanation.phrases import state_list
from engine.model import Model, Timing
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Band, Figure, Mark
from engine.presentation.numbers import counted, listed, number_text

TIMINGS: dict[Timing, str] = {"start": "at its start", "end": "at its end", "half": "half and half"}
_DIGITS = 7
_MOST_BANDS = 10


def amount_text(amount: float) -> str:
    if math.isnan(amount):
        return "undefined"
    return f"{amount:,.2f}" if 1e4 <= abs(amount) < 1e12 else number_text(amount, _DIGITS)


def totals(model: Model, chain: Chain) -> dict[str, dict[str, float | None]]:
    """Each reward's long-run average, total until the target, and total over the horizon."""
    start, targets, setup = start_of(model, chain), reward_targets(model, chain), model.setup
    found: dict[str, dict[str, float | None]] = {}
    for reward in model.rewards:
        given = chain, start, rewards.gains_of(model, chain, reward)
        try:
            over = float(rewards.running_totals(*given, setup.timing, np.array([setup.horizon]))[0])
        except LimitError:
            over = None
        found[reward.name] = {
            "over_horizon": over,
            "until_target": rewards.total_until(*given, targets, setup.timing) if targets else None,
            "long_run_average": rewards.long_run_average(*given),
        }
    return found


def reward_blocks(model: Model, chain: Chain) -> list[Block]:
    if not model.rewards:
        return []
    found, targets, setup = totals(model, chain), reward_targets(model, chain), model.setup
    in_steps = chain.kind is Kind.STEPS
    span = counted(setup.horizon, "step") if in_steps else f"a time of {setup.horizon:,}"
    goal = state_list(chain, targets, 3, "or")
    discounts = [rewards.gains_of(model, chain, each).discount for each in model.rewards]

    def column(key: str, name: str, tip: str) -> Column:
        return Column(name, [each[key] for each in found.values()], tip=tip, digits=_DIGITS)

    columns = [
        Column("Reward", list(found)),
        column("over_horizon", "Horizon", f"The expected total over {span}, discounted."),
        column("until_target", "Until target", f"The expected total until {goal}, not discounted."),
        column(
            "long_run_average",
            "Long run",
            f"The average per {'step' if in_steps else 'unit of time'}.",
        ),
    ]
    amounts = [
        f"{name} {amount_text(each['over_horizon'])}"
        + (f" (discounted at {100 * rate:g}%)" if rate else "")
        for (name, each), rate in zip(found.items(), discounts, strict=True)
        if each["over_horizon"] is not None
    ]
    counting = f"Each step counts {TIMINGS[setup.timing]}. " if in_steps else ""
    until = (
        f"The target is {goal}." if targets else "Pick a target under Hitting for a total until it."
    )
    blocks: list[Block] = [
        Text(f"Expected over {span}: {listed(amounts)}.", "answer")
        if amounts
        else Text(f"This chain is too large to follow over {span}.", "warning"),
        Table("Expected rewards", [each for each in columns if targets or each is not columns[2]]),
        Text(counting + until, "note"),
    ]
    return blocks + _over_time(model, chain) if amounts else blocks


def _over_time(model: Model, chain: Chain) -> list[Block]:
    start, times = start_of(model, chain), time_grid(chain, model.setup.horizon)
    clock = "step" if chain.kind is Kind.STEPS else "time"
    running = [
        Column(
            each.name,
            rewards.running_totals(
                chain, start, rewards.gains_of(model, chain, each), model.setup.timing, times
            ),
            digits=_DIGITS,
        )
        for each in model.rewards
    ]
    shown, shares = _cohort(chain, start, times)
    names = [chain.states[state] for state in shown]
    tops = np.cumsum(shares, axis=1)
    marks: list[Mark] = [
        Band(times, top - share, top, label=name, colour=state, opacity=0.85)
        for state, name, top, share in zip(shown, names, tops.T, shares.T, strict=True)
    ]
    if len(shown) < chain.size:
        marks.append(Band(times, tops[:, -1], np.ones(len(times)), label="others", colour="muted"))
    axes = Axis(clock, (0, max(times[-1], 1)), whole=clock == "step"), Axis("share", (0, 1))
    trace = [Column(clock, times), *map(Column, names, shares.T), *running]
    return [
        Figure("The cohort over time", *axes, marks),
        Fold("Cohort and running totals", [Table("Cohort trace", trace)]),
    ]


def _cohort(chain: Chain, start: Floats, times: Floats) -> tuple[list[int], Floats]:
    """The states that ever hold the most, and their shares at each time."""
    shown = np.arange(chain.size)
    if chain.size > _MOST_BANDS:
        held = sum(evolve(chain, start, times[:: 1 + len(times) // 20]), np.zeros(chain.size))
        shown = np.sort(np.argsort(-held, kind="stable")[: _MOST_BANDS - 1])
    return shown.tolist(), np.array([law[shown] for law in evolve(chain, start, times)])
