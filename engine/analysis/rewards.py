"""Expected rewards: per step in the long run, until a target, and over a discounted horizon.

A state's value is earned per step or unit of time there, and a transition's each time it is taken.
A step counts the state that it starts in, the one that it ends in, or half of each.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.analysis import graph
from engine.analysis.evolution import evolve
from engine.analysis.leaving import expected_total
from engine.analysis.long_run import long_run
from engine.arrays import Floats
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import FormulaError, MarkovError
from engine.expressions import evaluate, parse
from engine.model import Model, Reward, Timing

_SHARE_AT_END: dict[Timing, float] = {"start": 0.0, "end": 1.0, "half": 0.5}
# A discount this small over the whole horizon changes no digit of a total.
_NO_DISCOUNT = 1e-18


@dataclass(frozen=True, eq=False)
class Gains:
    """By state: its own value, and what its transitions earn per step or unit of time."""

    states: Floats
    moves: Floats
    discount: float


def gains_of(model: Model, chain: Chain, reward: Reward) -> Gains:
    def value(formula: str, place: str) -> float:
        try:
            return float(evaluate(parse(formula), model.values))
        except FormulaError as error:
            raise MarkovError(f"Reward “{reward.name}”, {place}: {error}") from None

    states, moves = np.zeros((2, chain.size))
    for state, formula in reward.states.items():
        states[model.index_of(state)] = value(formula, f"in “{model.name_of(state)}”")
    for edge, formula in reward.edges.items():
        source, target = map(model.index_of, edge)
        place = f"from “{chain.states[source]}” to “{chain.states[target]}”"
        moves[source] += max(chain.matrix[source, target], 0) * value(formula, place)
    discount = value(reward.discount, "its discount")
    if discount < 0:
        raise MarkovError(f"The discount of “{reward.name}” is negative ({discount:g}).")
    return Gains(states, moves, discount)


def _per_step(chain: Chain, gains: Gains, timing: Timing, factor: float = 1.0) -> Floats:
    """What a step from each state earns, valued at its start. `factor` discounts its end."""
    late = _SHARE_AT_END[timing] if chain.kind is Kind.STEPS else 0.0
    earned = (1 - late) * (gains.states + gains.moves)
    return earned + late * factor * (chain.matrix @ gains.states + gains.moves) if late else earned


def long_run_average(chain: Chain, start: Floats, gains: Gains) -> float:
    return float(long_run(chain, start).distribution @ (gains.states + gains.moves))


def total_until(
    chain: Chain, start: Floats, gains: Gains, targets: Collection[int], timing: Timing
) -> float:
    """Not discounted. Infinite if runs can earn for ever, and NaN if they can lose too."""
    totals = expected_total(
        chain, ~graph.mask(targets, chain.size), _per_step(chain, gains, timing)
    )
    with np.errstate(invalid="ignore"):
        return float(start[start > 0] @ totals[start > 0])


def running_totals(
    chain: Chain, start: Floats, gains: Gains, timing: Timing, times: Floats
) -> Floats:
    """The discounted total up to each time. A value at time t is worth (1 + discount)^-t.

    Discounting is the same as stopping the chain at random. Let it stop in a state "gained" or
    "lost" with a chance proportional to what it is then earning, and the totals are proportional
    to the probabilities of those states, which `evolve` finds for any horizon or stiffness.
    """
    discount = max(gains.discount, _NO_DISCOUNT / max(float(times[-1]), 1.0))
    in_steps, size = chain.kind is Kind.STEPS, chain.size
    factor = 1 / (1 + discount) if in_steps else 1.0
    stopping = discount * factor if in_steps else math.log1p(discount)
    earned = _per_step(chain, gains, timing, factor)
    largest = float(np.abs(earned).max()) or 1.0
    outcomes = [np.maximum(earned, 0), np.maximum(-earned, 0), largest - np.abs(earned)]

    sources, targets, values = graph.entries(chain.matrix)
    states, ends = np.arange(size), size + np.arange(3)
    parts = [(sources, targets, values * factor)]
    parts += [
        (states, np.full(size, end), stopping * each / largest)
        for end, each in zip(ends, outcomes, strict=True)
    ]
    parts.append(
        (ends, ends, np.ones(3)) if in_steps else (states, states, np.full(size, -stopping))
    )
    sources, targets, values = map(np.concatenate, zip(*parts, strict=True))
    matrix = graph.from_entries(sources, targets, values, size + 3)
    laws = evolve(Chain(matrix, NumberedStates(size + 3), chain.kind), np.r_[start, 0, 0, 0], times)
    return np.array([(law[size] - law[size + 1]) / stopping * largest for law in laws])
