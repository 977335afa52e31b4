import json
from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize, stats

from engine import cli
from engine.chain import Kind
from engine.counts.hitting import hitting, hitting_from_start
from engine.counts.long_run import long_run
from engine.counts.rule import Rule, blank_model
from engine.counts.verdict import survey
from engine.examples import load_example
from engine.explanation.counts import rule_blocks, rule_json
from engine.model import Model, Setup
from engine.presentation.plain import terminal_text

FROM_5 = ((5, 1.0),)
WALK = "max(0, X + 2*Bernoulli({}) - 1)"
EPIDEMIC = "X + Poisson({r}*X/{d}) - Binomial(X, 1/{d})"

# Each is a textbook case: walks, branching with immigration, and catastrophes.
VERDICTS = {
    "settles": [
        WALK.format(0.499),
        WALK.format("1/2 - 1/(X + 3)"),
        WALK.format("if(X < 5000, 0.7, 0.3)"),
        "if(Bernoulli(0.1), 0, 2X + 1)",
        "if(Bernoulli(3/(X + 4)), 0, X + 1)",
        "Binomial(X + Poisson(3), 0.8)",
        "floor(X/2) + Poisson(3)",
        "Geometric(1/(X + 2))",
        "mod(X + 1, 7)",
        "if(mod(X, 2) == 0, X/2, 3X + 1)",
        "X + Poisson(50000) - Binomial(X, 1/14)",
        "Binomial(50 - X, 1/2)",
    ],
    "absorbed": [
        EPIDEMIC.format(r=0.8, d=14),
        EPIDEMIC.format(r=1, d=14),
        "Poisson(X)",
        "NegativeBinomial(X, 1/2)",
        "Uniform(0, 2X)",
        "X",
        "Poisson(X exp((1 - X/1000)/2))",
        "X + Binomial(100 - X, 0.002 X) - Binomial(X, 0.1)",
        "if(X == 300, 300, Poisson(5))",
        "min(5000, X + Poisson(1))",
        "if(X >= 50, X, X + Poisson(3))",
    ],
    "wanders": [
        WALK.format(0.5),
        WALK.format("1/2 + 0.1/(X + 1)"),
        "Poisson(X + 0.3)",
        "max(0, X + Poisson(1) - 1)",
        "max(0, X + Poisson(500) - Poisson(500))",
        "max(0, X + Uniform(-3, 3))",
        "if(Bernoulli(0.5/(X + 1)), 0, X + 1)",
    ],
    "may explode": [
        EPIDEMIC.format(r=1.000001, d=14),
        WALK.format(0.50001),
        WALK.format("1/2 + 1/(X + 3)"),
        WALK.format("if(X < 500, 0.3, 0.7)"),
        "Poisson(X + 0.8)",
        "Uniform(0, 3X)",
        "X + 1",
        "2X",
        "if(X*X == 37*37, 500, if(X < 50, min(X + 1, 45), X + 1))",
        "Poisson(exp(X))",
        "X + Bernoulli(exp(-X))",
        "if(Bernoulli(1/(X + 2)^2), 0, X + 1)",
    ],
    "undecided": [
        "max(0, X + if(mod(X, 2) == 0, 2 Poisson(1) + 1, -3))",
        "if(Bernoulli(1/2), 2X, ceil(X/2))",
    ],
}


@pytest.mark.parametrize(
    ("verdict", "text"), [(verdict, text) for verdict in VERDICTS for text in VERDICTS[verdict]]
)
def test_verdicts(verdict, text):
    assert survey(Rule.of(text), FROM_5).verdict == verdict


@pytest.mark.parametrize("arrivals", [1.2, 500])
def test_active_users_settle_on_a_poisson_law(arrivals):
    (law,) = long_run(Rule.of(f"X + Poisson({arrivals}) - Binomial(X, 1/14)"), FROM_5).classes
    expected = stats.poisson.pmf(law.counts, 14 * arrivals)
    assert np.abs(law.probabilities - expected).max() < 1e-12
    assert expected.sum() == pytest.approx(1, abs=1e-10)
    assert law.error < 1e-10
    assert law.imbalance is None


@pytest.mark.parametrize(("days", "expected"), [(14, 0.3872490895), (5, 0.3595009574)])
def test_the_epidemic_may_die_out(days, expected):
    model = load_example("epidemic").with_values({"d": Fraction(days)})
    assert hitting_from_start(model) == (pytest.approx(expected, abs=1e-10), np.inf)
    answer = rule_json(model)
    assert answer["verdict"] == "may explode"
    assert answer["long_run"] == {"0": pytest.approx(expected, abs=1e-10)}
    assert answer["growth_factor"] == pytest.approx(1 + 0.2 / days, abs=1e-12)
    assert "not the long-run average of every run" in " ".join(
        terminal_text(rule_blocks(model)).split()
    )


@pytest.mark.parametrize("r", ["1.05", "1.001", "1.00001"])
def test_an_epidemic_that_only_just_explodes_needs_no_wide_cut(r):
    def excess(gap):
        return (np.log1p(-13 / 14 * gap) - float(r) / 14 * gap - np.log1p(-gap)) / gap

    expected = (1 - optimize.brentq(excess, 1e-9, 0.5, xtol=1e-15)) ** 5
    model = load_example("epidemic").with_values({"r": Fraction(r)})
    answer = rule_json(model)
    assert answer["hitting"]["probability"]["5"] == pytest.approx(expected, abs=1e-11)
    assert answer["long_run"]["0"] == pytest.approx(expected, abs=1e-11)
    assert answer["cut"] < 1_000


def test_a_change_of_pull_far_above_the_start_is_not_missed():
    counts = np.arange(1, 3_000)
    odds = np.cumprod(np.r_[1, np.where(counts < 2_000, 0.4999 / 0.5001, 3 / 7)])
    rule = Rule.of(WALK.format("if(X < 2000, 0.5001, 0.7)"))
    expected = odds[5:].sum() / odds.sum()
    assert hitting(rule, FROM_5, (0,)).from_start[0] == pytest.approx(expected, abs=1e-10)


def test_a_critical_epidemic_dies_out_in_no_finite_mean_time():
    assert hitting_from_start(load_example("epidemic").with_values({"r": Fraction(1)})) == (
        1,
        np.inf,
    )


def test_a_subcritical_mean_time_matches_the_generating_function():
    gone, mean = 0.0, 0.0
    for _ in range(5_000):
        mean += 1 - gone**5
        gone = (1 + 13 * gone) / 14 * np.exp(0.8 / 14 * (gone - 1))
    model = load_example("epidemic").with_values({"r": Fraction(4, 5)})
    assert hitting_from_start(model) == (1, pytest.approx(mean, rel=1e-10))


def test_branching_extinction_is_the_root_of_the_generating_function():
    root = optimize.brentq(lambda s: np.exp(1.1 * (s - 1)) - s, 0, 0.99, xtol=1e-15)
    assert hitting_from_start(load_example("branching"))[0] == pytest.approx(root**5, abs=1e-10)


def test_the_walk_settles_wanders_or_escapes():
    (law,) = long_run(Rule.of(WALK.format(0.3)), FROM_5).classes
    assert law.probabilities[:40] == pytest.approx(4 / 7 * (3 / 7) ** np.arange(40), rel=1e-10)
    for chance in (0.5, 0.7):
        result = long_run(Rule.of(WALK.format(chance)), FROM_5)
        assert (result.classes, result.lost) == ((), 1)
    found = [hitting(Rule.of(WALK.format(p)), FROM_5, (0,)).from_start[:2] for p in (0.3, 0.5, 0.7)]
    assert found == [(1, pytest.approx(12.5)), (1, np.inf), (pytest.approx((3 / 7) ** 5), np.inf)]


def test_targets_above_the_start_and_counts_to_avoid():
    fair = Rule.of(WALK.format(0.5))
    assert hitting(fair, FROM_5, (20,), (0,)).from_start[0] == pytest.approx(1 / 4)
    assert hitting(fair, FROM_5, (0, 20)).from_start[:2] == (1, pytest.approx(5 * 15))
    assert hitting(Rule.of("X + 2"), FROM_5, (8,)).from_start[:2] == (0, np.inf)


def test_several_closed_classes_share_the_runs():
    result = long_run(Rule.of("if(X == 0 or X == 20, X, X + 2 Bernoulli(1/2) - 1)"), FROM_5)
    counts, shares = result.mixture
    assert counts.tolist() == [0, 20]
    assert shares == pytest.approx([0.75, 0.25])


def test_catastrophes_give_a_geometric_law_that_is_not_reversible():
    (law,) = long_run(Rule.of("if(Bernoulli(0.01), 0, X + 1)"), FROM_5).classes
    assert law.probabilities[:500] == pytest.approx(0.01 * 0.99 ** np.arange(500), rel=1e-9)
    assert law.imbalance is not None


def test_a_period_is_found():
    assert long_run(Rule.of("abs(X + 2 Bernoulli(0.3) - 1)"), FROM_5).classes[0].period == 2


def test_a_law_that_no_cut_can_hold_is_not_shown():
    assert long_run(Rule.of("if(Bernoulli(0.1), 0, 2X + 1)"), FROM_5).classes == (None,)


@pytest.mark.parametrize("text", [texts[index] for texts in VERDICTS.values() for index in (1, -1)])
def test_every_verdict_is_explained(text):
    model = Model(
        blank_model().kind, rule=text, setup=Setup({5: Fraction(1)}, targets=frozenset({0}))
    )
    verdict = rule_json(model)["verdict"]
    assert terminal_text(rule_blocks(model)).lower().startswith(verdict)


def test_the_command_line_solves_a_rule_from_a_start_that_moves(capsys):
    assert cli.run("solve", ["--rule", "NegativeBinomial(X, p)", "--set", "p=0.4", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["verdict"] == "may explode"
    assert answer["hitting"]["probability"]["2"] == pytest.approx(4 / 9)
    assert answer["hitting"]["mean_steps"]["2"] == "inf"


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("2X == 9000", 4500),
        ("X^2 == 25000000", 5000),
        ("X - 300 == 400", 700),
        ("abs(X/8 - 500) < 1/4", 3999),
        ("floor(X/70) == 91", 6370),
        ("(X/3 - 300)(X/3 - 301) <= 0", 900),
    ],
)
def test_a_trap_is_found_at_a_count_that_the_rule_does_not_spell_out(test, count):
    found = survey(Rule.of(f"if({test}, X, X + Bernoulli(1/2))"), FROM_5)
    assert found.verdict == "absorbed"
    assert [each.tolist() for each in found.finite_sets] == [[count]]


def test_a_reset_at_such_a_count_makes_a_cycle():
    (law,) = long_run(Rule.of("if(X/7 == 1000, 0, X + 1)"), FROM_5).classes
    assert law.period == 7001
    assert law.probabilities == pytest.approx(np.full(7001, 1 / 7001), rel=1e-12)


def test_the_command_line_takes_a_starting_distribution(capsys):
    ruin = "if(X > 0 and X < 10, X + 2 Bernoulli(1/2) - 1, X)"
    cli.run("solve", ["--rule", ruin, "--start", "2: 1/2, 4: 1/2", "--json"])
    assert json.loads(capsys.readouterr().out)["long_run"] == pytest.approx({"0": 0.7, "10": 0.3})


def test_a_rounded_probability_does_not_pass_for_certainty():
    model = Model(Kind.RULE, rule="Poisson(20X)", setup=Setup({1000: Fraction(1)}))
    assert "dies out with probability just above 0" in rule_blocks(model)[0].text
