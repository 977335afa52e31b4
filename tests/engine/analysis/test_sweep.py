from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.analysis.outcomes import outcomes
from engine.analysis.sweep import sweep
from engine.examples import load_example
from engine.explanation.sweep import sweep_blocks
from engine.model import Model, Parameter, Reward
from engine.presentation.plain import terminal_text


def swept(model, parameter, title):
    outcome = next(each for each in outcomes(model) if each.title.startswith(title))
    return list(sweep(model, parameter, outcome))[-1]


def test_the_three_state_walk_traces_its_formula():
    found = swept(load_example("three_state_walk"), "α", "Long-run")
    a = np.linspace(0, 1, 101)
    assert found.values == pytest.approx(a)
    assert found.results == pytest.approx((1 - a) ** 2 / (1 - a + a**2), rel=1e-12)


def test_the_epidemic_has_its_threshold_at_one():
    model = load_example("epidemic")
    r = Parameter("r", Fraction("1.2"), Fraction("0.9"), Fraction("1.2"))
    model = replace(
        model, parameters=tuple(r if each.name == "r" else each for each in model.parameters)
    )
    found = swept(model, "r", "Probability of dying out")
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
