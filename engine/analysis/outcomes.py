"""The single numbers that a model gives, each of which can be swept against a parameter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from engine.analysis import rewards
from engine.analysis.classes import classes
from engine.analysis.hitting import hitting
from engine.analysis.long_run import long_run, start_of
from engine.building import to_chain
from engine.chain import Chain, Kind
from engine.errors import MarkovError
from engine.expressions import names, parse
from engine.model import Model
from engine.presentation.numbers import listed

_MOST_STATES_OFFERED = 200
_REWARD_QUESTIONS = {
    "horizon": "total over the horizon",
    "until": "total until the target",
    "average": "long-run average",
}


@dataclass(frozen=True)
class Outcome:
    """`key` stays the same while states are renamed or targets change."""

    key: tuple[str, int]
    title: str
    measure: Callable[[Model], float] = field(compare=False)
    is_probability: bool = False


def reward_targets(model: Model, chain: Chain) -> list[int]:
    """The chosen targets, or else the absorbing states."""
    if model.setup.targets:
        return sorted(map(model.index_of, model.setup.targets))
    absorbing: list[int] = classes(chain).absorbing.tolist()
    return absorbing


def _share(state: int, model: Model) -> float:
    chain = to_chain(model)
    return float(long_run(chain, start_of(model, chain)).distribution[model.index_of(state)])


def _arrival(targets: frozenset[int], wants_time: bool, model: Model) -> float:
    chain = to_chain(model)
    avoid = [model.index_of(state) for state in model.setup.avoid - targets]
    found, start = hitting(chain, list(map(model.index_of, targets)), avoid), start_of(model, chain)
    return float(start[start > 0] @ (found.mean if wants_time else found.probability)[start > 0])


def _reward(question: str, index: int, model: Model) -> float:
    chain, timing = to_chain(model), model.setup.timing
    given = chain, start_of(model, chain), rewards.gains_of(model, chain, model.rewards[index])
    if question == "average":
        return rewards.long_run_average(*given)
    if question == "horizon":
        return float(rewards.running_totals(*given, timing, np.array([model.setup.horizon]))[0])
    if not (targets := reward_targets(model, chain)):
        raise MarkovError("There is no target and no absorbing state.")
    return rewards.total_until(*given, targets, timing)


def _count_arrival(wants_time: bool, model: Model) -> float:
    from engine.counts.hitting import hitting_from_start

    return hitting_from_start(model, timed=wants_time)[wants_time]


def _count_long_run(wants_mean: bool, model: Model) -> float:
    from engine.counts.long_run import long_run
    from engine.counts.rule import Rule, origin_of

    found = long_run(Rule.from_model(model), origin_of(model))
    if found.mixture is None or (wants_mean and found.lost > 0):
        raise MarkovError(f"There is no long-run law: the verdict is “{found.survey.verdict}”.")
    counts, shares = found.mixture
    return float(shares @ (counts if wants_mean else counts == 0))


def outcomes(model: Model) -> list[Outcome]:
    """With those first that a parameter is likeliest to move."""
    if model.kind is Kind.RULE:
        return _of_counts(model)
    states = dict(zip(model.ids[:_MOST_STATES_OFFERED], model.names, strict=False))
    shares = [
        Outcome(("share", state), f"Long-run probability of {name}", partial(_share, state), True)
        for state, name in states.items()
    ]
    return [*_of_rewards(model), *shares, *_of_arrivals(model, states)]


def _goal(model: Model) -> str:
    return listed([model.name_of(state) for state in sorted(model.setup.targets)], 3, "or")


def _of_counts(model: Model) -> list[Outcome]:
    goal = _goal(model) or "0"
    title = "Probability of dying out" if goal == "0" else f"Probability of reaching {goal}"
    return [
        Outcome(("chance", -1), title, partial(_count_arrival, False), True),
        Outcome(("time", -1), f"Mean steps to reach {goal}", partial(_count_arrival, True)),
        Outcome(("mean", -1), "Long-run mean of X", partial(_count_long_run, True)),
        Outcome(("share", 0), "Long-run probability of 0", partial(_count_long_run, False), True),
    ]


def _of_rewards(model: Model) -> list[Outcome]:
    def is_fixed(index: int) -> bool:
        reward = model.rewards[index]
        formulas = {reward.discount, *reward.states.values(), *reward.edges.values()}
        return not any(names(parse(formula)) for formula in formulas)

    return [
        Outcome(
            (question, index),
            f"{model.rewards[index].name}: {title}",
            partial(_reward, question, index),
        )
        for index in sorted(range(len(model.rewards)), key=is_fixed)
        for question, title in _REWARD_QUESTIONS.items()
    ]


def _of_arrivals(model: Model, states: dict[int, str]) -> list[Outcome]:
    chosen, time = model.setup.targets, "time" if model.kind is Kind.RATES else "steps"
    goals = [(-1, chosen, _goal(model))] if len(chosen) > 1 else []
    goals += [(state, frozenset([state]), name) for state, name in states.items()]
    questions = (
        ("chance", False, "Probability of reaching"),
        ("time", True, f"Mean {time} to reach"),
    )
    return [
        Outcome((key, state), f"{words} {name}", partial(_arrival, targets, timed), not timed)
        for key, timed, words in questions
        for state, targets, name in goals
    ]
