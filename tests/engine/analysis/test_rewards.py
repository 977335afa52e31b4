import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.building import to_chain
from engine.chain import Kind
from engine.edits import rewards as edits
from engine.errors import MarkovError
from engine.examples import load_example
from engine.explanation.rewards import reward_blocks, totals
from engine.model import Model, Reward, Setup
from engine.presentation.plain import terminal_text

WEATHER = np.array([[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]])


def answers(model):
    return totals(model, to_chain(model))


def test_the_published_hiv_model():
    model = load_example("hiv_therapy")
    found = answers(model)
    assert found["life years"]["over_horizon"] == pytest.approx(7.991207, abs=5e-7)
    assert found["cost"]["over_horizon"] == pytest.approx(44_663.45, abs=5e-3)
    text = terminal_text(reward_blocks(model, to_chain(model)))
    assert "44,663.45" in text
    assert "Each step counts at its end" in text


@pytest.mark.parametrize(("timing", "late"), [("start", 0), ("end", 1), ("half", 0.5)])
@pytest.mark.parametrize("discount", [0, 0.035])
def test_a_horizon_matches_a_cohort_trace(timing, late, discount):
    reward = Reward("profit", {0: "-4", 1: "1", 2: "2.5"}, {(1, 0): "-10"}, str(discount))
    model = replace(
        load_example("weather"), rewards=(reward,), setup=Setup(horizon=30, timing=timing)
    )
    values, cohort, expected = np.array([-4, 1, 2.5]), np.array([1.0, 0, 0]), 0.0
    for step in range(30):
        moving = cohort[1] * 0.3 * -10
        expected += (1 - late) * (cohort @ values + moving) / (1 + discount) ** step
        cohort = cohort @ WEATHER
        expected += late * (cohort @ values + moving) / (1 + discount) ** (step + 1)
    found = answers(model)["profit"]
    assert found["over_horizon"] == pytest.approx(expected, rel=1e-12)
    assert found["long_run_average"] == pytest.approx((-60 + 40 + 155 - 120) / 117, rel=1e-12)


@pytest.mark.parametrize(("timing", "expected"), [("start", 12), ("end", 109), ("half", 60.5)])
def test_the_total_until_a_target_counts_the_chosen_end_of_each_step(timing, expected):
    model = Model.from_formulas("ab", {(0, 0): "3/4", (0, 1): "1/4", (1, 1): "1"})
    model = replace(model, rewards=(Reward("r", {0: "3", 1: "100"}),), setup=Setup(timing=timing))
    assert answers(model)["r"]["until_target"] == pytest.approx(expected, rel=1e-13)


def test_a_target_that_may_be_missed_gives_an_infinite_total():
    model = Model.from_formulas("abc", {(0, 1): "1/2", (0, 2): "1/2", (1, 1): "1", (2, 2): "1"})
    model = replace(model, rewards=(Reward("r", {2: "1"}),), setup=Setup(targets=frozenset([1])))
    assert answers(model)["r"]["until_target"] == math.inf


@pytest.mark.parametrize("discount", [0, 0.05])
@pytest.mark.parametrize(("fail", "mend"), [(0.5, 2.0), (1e-9, 1e3)])
def test_rates_integrate_over_time(fail, mend, discount):
    model = Model.from_formulas(["up", "down"], {(0, 1): str(fail), (1, 0): str(mend)}, Kind.RATES)
    rewards = (
        Reward("down", {1: "1"}, discount=str(discount)),
        Reward("repairs", edges={(1, 0): "1"}),
    )
    found = answers(replace(model, rewards=rewards, setup=Setup(horizon=7)))

    def integral(rate):
        return -math.expm1(-7 * rate) / rate if rate else 7

    force, share = math.log1p(discount), fail / (fail + mend)
    expected = share * (integral(force) - integral(force + fail + mend))
    assert found["down"]["over_horizon"] == pytest.approx(expected, rel=1e-10, abs=0)
    assert found["repairs"]["long_run_average"] == pytest.approx(share * mend, rel=1e-12, abs=0)


def test_a_billion_steps_are_prompt_and_right():
    model = replace(
        load_example("weather"), rewards=(Reward("wet", {0: "1"}),), setup=Setup(horizon=10**9)
    )
    assert answers(model)["wet"]["over_horizon"] == pytest.approx(1e9 * 15 / 117, abs=2)


def test_a_new_name_in_a_reward_becomes_a_parameter_and_goes_with_it():
    model = edits.set_value(edits.add_reward(load_example("weather")), 0, 2, "2c")
    assert model.values == {"c": Fraction(1, 2)}
    assert edits.remove_reward(model, 0).parameters == ()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda model: edits.set_value(model, 0, 0, "1 +"), "needs a number"),
        (lambda model: edits.set_value(model, 0, 0, "5,034"), "two ways"),
        (lambda model: edits.set_discount(model, 0, "6"), "Write 6%"),
        (lambda model: edits.rename_reward(model, 0, "cost"), "already"),
        (
            lambda model: answers(edits.set_value(model, 0, 1, "1/0")),
            "in “B”: This divides by zero",
        ),
    ],
)
def test_bad_rewards_are_refused_with_their_cause(edit, cause):
    with pytest.raises(MarkovError, match=cause):
        edit(load_example("hiv_therapy"))


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("£5,330", "5330"),
        ("11,285.50", "11285.50"),
        ("-$1,000,000", "-1000000"),
        ("€ 40", "40"),
        ("0,125", "0,125"),
    ],
)
def test_money_is_read_as_it_is_written(typed, kept):
    model = edits.set_value(load_example("hiv_therapy"), 1, 0, typed)
    assert model.rewards[1].states[0] == kept


@pytest.mark.parametrize("typed", ["5,330", "€5,330", "-5,330"])
def test_a_comma_that_could_be_decimal_is_refused(typed):
    with pytest.raises(MarkovError, match="two ways"):
        edits.set_value(load_example("hiv_therapy"), 1, 0, typed)
