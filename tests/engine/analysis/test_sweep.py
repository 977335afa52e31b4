from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.analysis.outcomes import outcomes
from engine.analysis.sweep import sweep
from engine.chain import Kind
from engine.examples import load_example
from engine.explanation.sweep import sweep_blocks
from engine.model import Model, Parameter, Reward
from engine.presentation.figures import Points
from engine.presentation.plain import terminal_text


def swept(model, parameter, title):
    outcome = next(each for each in outcomes(model) if each.title.startswith(title))
    return list(sweep(model, parameter, outcome))[-1]


def test_the_three_state_walk_traces_its_formula():
    found = swept(load_example("three_state_walk"), "α", "Long-run")
    a = np.linspace(0, 1, 101)
    assert found.values == pytest.approx(a)
    assert found.results == pytest.approx((1 - a) ** 2 / (1 - a + a**2), rel=1e-12)


def test_the_epidemic_has_its_threshold_at_one(monkeypatch):
    model = load_example("epidemic")
    r = Parameter("r", Fraction("1.2"), Fraction("0.9"), Fraction("1.2"))
    monkeypatch.setattr("engine.analysis.sweep._MOST_POINTS", 20)
    model = replace(
        model, parameters=tuple(r if each.name == "r" else each for each in model.parameters)
    )
    found = swept(model, "r", "Probability of dying out")
    assert 1 in found.values
    assert (found.results[found.values <= 1] == 1).all()
    assert (np.diff(found.results[found.values >= 1]) < 0).all()
    assert found.results[-1] == pytest.approx(0.3872490895, abs=1e-9)


def test_invalid_and_infinite_points_are_gaps_with_their_reasons():
    model = Model.from_formulas("ab", {(0, 1): "2p", (0, 0): "rest", (1, 1): "1"})
    found = swept(model, "p", "Mean steps to reach b")
    assert found.results[1:51] == pytest.approx(1 / (2 * found.values[1:51]))
    assert np.isnan(found.results[51:]).all()
    text = terminal_text(sweep_blocks(found, model.parameters[0]))
    assert "Gap at p = 0: It is infinite." in text
    assert "Gap at p = 0.51 to 1. At 0.51: Row “a” sums to 1.02" in text


def test_a_reward_can_be_swept():
    model = replace(
        load_example("weather"), rewards=(Reward("cost", {0: "c"}),)
    ).with_used_parameters()
    found = swept(model, "c", "cost: long-run")
    assert found.results == pytest.approx(found.values * 15 / 117)


def test_a_reward_that_uses_a_parameter_is_offered_first():
    rewards = Reward("years", {0: "1"}), Reward("cost", {0: "c"})
    model = replace(load_example("weather"), rewards=rewards).with_used_parameters()
    assert outcomes(model)[0].title == "cost: total over the horizon"


def test_a_name_with_the_word_and_in_it_is_kept():
    model = Model.from_formulas(["ill", "alive and well"], {(0, 1): "1", (1, 0): "1"})
    model = replace(model, setup=replace(model.setup, targets=frozenset([0, 1])))
    assert "Mean steps to reach ill or alive and well" in [each.title for each in outcomes(model)]


def test_points_between_gaps_are_drawn():
    trials = Parameter("n", Fraction(1), Fraction(0), Fraction(1))
    model = Model(Kind.RULE, rule="Binomial(5n, 1/2)", parameters=(trials,))
    blocks = sweep_blocks(swept(model, "n", "Long-run mean"), trials)
    (dots,) = (mark for mark in blocks[1].marks if isinstance(mark, Points))
    assert dots.x == pytest.approx(np.arange(6) / 5)
    assert dots.y == pytest.approx(np.arange(6) / 2)
    assert "There are 2 more gaps" in terminal_text(blocks)
