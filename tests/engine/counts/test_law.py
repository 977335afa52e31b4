from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from engine import simulate
from engine.counts.drift import drift, mean_changes
from engine.counts.law import step_law
from engine.counts.likelihood import log_probabilities
from engine.counts.rule import CEILING, Rule, RuleError
from engine.counts.verdict import survey
from engine.errors import FormulaError
from engine.expressions import evaluate, parse
from engine.expressions.operations import FUNCTIONS
from engine.model import DRAWS

K = np.arange(3_000)


def clipped(masses, values):
    return np.bincount(np.clip(values, 0, K.size - 1), masses, K.size)


def skellam_floor():
    steps = np.arange(-200, 200)
    return clipped(stats.skellam.pmf(steps, 3, 9), 7 + steps)


LAWS = {
    "Poisson(X/2)": stats.poisson.pmf(K, 3.5),
    "Poisson(100X)": stats.poisson.pmf(K, 700),
    "Poisson(21)": stats.poisson.pmf(K, 21),
    "Binomial(X, 0.3)": stats.binom.pmf(K, 7, 0.3),
    "Binomial(300X, 0.8)": stats.binom.pmf(K, 2100, 0.8),
    "Binomial(6X, 1/2)": stats.binom.pmf(K, 42, 0.5),
    "Bernoulli(1/X)": stats.bernoulli.pmf(K, 1 / 7),
    "Geometric(0.2)": stats.geom.pmf(K + 1, 0.2),
    "NegativeBinomial(X, 0.3)": stats.nbinom.pmf(K, 7, 0.3),
    "NegativeBinomial(0.4, 0.1)": stats.nbinom.pmf(K, 0.4, 0.1),
    "X + Uniform(-2, 3)": stats.randint.pmf(K, 5, 11),
    "Poisson(30) + Poisson(X) + Poisson(13)": stats.poisson.pmf(K, 50),
    "Binomial(Poisson(40), 1/4)": stats.poisson.pmf(K, 10),
    "X - Binomial(X, 0.3)": stats.binom.pmf(K, 7, 0.7),
    "max(0, X + Poisson(3) - Poisson(9))": skellam_floor(),
    "min(X, Poisson(6))": clipped(stats.poisson.pmf(K, 6), np.minimum(K, 7)),
    "floor(Poisson(20)/3)": clipped(stats.poisson.pmf(K, 20), K // 3),
    "3 Binomial(X, 1/2)": clipped(stats.binom.pmf(K, 7, 0.5), 3 * K),
    "if(Bernoulli(1/4), 0, Poisson(X))": 0.75 * stats.poisson.pmf(K, 7) + 0.25 * (K == 0),
    "Bernoulli(1/2) * Poisson(X)": 0.5 * stats.poisson.pmf(K, 7) + 0.5 * (K == 0),
    "(Poisson(X) > 5) + 1": stats.bernoulli.pmf(K - 1, stats.poisson.sf(5, 7)),
}


@pytest.mark.parametrize("text", LAWS)
def test_the_law_the_likelihood_and_the_sampler_match_scipy(text):
    rule, expected = Rule.of(text), LAWS[text]
    atoms = step_law(rule, 7).check().atoms
    assert clipped(atoms.weights, atoms.values.astype(int)) == pytest.approx(expected, abs=1e-11)
    seen = np.flatnonzero(expected > 1e-200)[:150]
    found = log_probabilities(rule, np.full(seen.size, 7), seen)
    assert found == pytest.approx(np.log(expected[seen]), abs=1e-8)
    assert mean_changes(rule, np.array([7.0]))[0] == pytest.approx(expected @ K - 7, abs=0.02)
    runs = 200_000
    counts = np.bincount(simulate(rule, 1, runs, start=7, seed=3)[:, 1], minlength=K.size)
    assert not counts[expected == 0].any()
    common = expected * runs > 10
    statistic = ((counts - runs * expected)[common] ** 2 / (runs * expected[common])).sum()
    assert stats.chi2.sf(statistic, common.sum()) > 1e-4


@pytest.mark.parametrize(("before", "after"), [(5, 7), (7000, 7100), (7000, 3), (0, 900)])
@pytest.mark.parametrize("arrivals", [1.2, 500])
def test_unlikely_steps_keep_their_digits(before, after, arrivals):
    rule = Rule.of("X + Poisson(a) - Binomial(X, 1/14)", {"a": arrivals})
    left = np.arange(before + 1)
    terms = stats.binom.logpmf(left, before, 1 / 14)
    expected = logsumexp(terms + stats.poisson.logpmf(after - before + left, arrivals))
    assert log_probabilities(rule, [before], [after])[0] == pytest.approx(expected, abs=1e-8)


def test_large_counts_near_the_ends_of_a_draw():
    random = np.random.default_rng(0)
    for arrivals, chance in ((500, 0.07), (3000, 0.001), (30, 0.5), (900, 0.999)):
        rule = Rule.of("Binomial(X, p) + Poisson(a)", {"a": arrivals, "p": chance})
        after = (4000 * chance + arrivals) * np.exp(random.normal(0, 0.1, 40) ** 3 * 100)
        after, kept = np.append(after.round(), [0, 1, 9000]), np.arange(4001)
        terms = stats.binom.logpmf(kept, 4000, chance)
        expected = logsumexp(terms + stats.poisson.logpmf(after[:, None] - kept, arrivals), axis=1)
        found = log_probabilities(rule, np.full(after.size, 4000), after)
        assert found == pytest.approx(expected, abs=1e-8)


def test_impossible_steps_have_no_probability():
    epidemic = Rule.of("X + Poisson(X/10) - Binomial(X, 1/10)")
    assert log_probabilities(epidemic, [0, 0], [1, 0]).tolist() == [-np.inf, 0]
    assert log_probabilities(Rule.of("Binomial(X, 2)"), [3], [3]).tolist() == [-np.inf]


FORMULAS = [
    *(f"floor(1000 abs({name}(X/7 + 1)))" for name in FUNCTIONS if FUNCTIONS[name].arity == (1, 1)),
    *(f"(0.1 X {sign} 0.3) + 2" for sign in ("<", "<=", ">", ">=", "==", "!=")),
    "floor(0.29 X)",
    "ceil(0.07 X)",
    "mod(-X, 7) + max(1, X, 4) + min(X, 2, 9) + X^2",
    "(X > 2 and X < 50) + 2 (X < 2 or X > 50) + 4 (not X)",
    "if(X == 0, 5, floor(12/X))",
]


@pytest.mark.parametrize("text", FORMULAS)
def test_arithmetic_agrees_with_exact_fractions(text):
    for count in (0, 3, 4, 100):
        expected = evaluate(parse(text), {"X": Fraction(count)})
        assert step_law(Rule.of(text), count).check().atoms.values.tolist() == [expected]
        assert simulate(Rule.of(text), 1, start=count)[0, 1] == expected


@pytest.mark.parametrize(
    ("text", "count", "words", "part"),
    [
        ("X - 1", 0, "negative", "X - 1"),
        ("X/2", 5, "2.5", "X/2"),
        ("X + 100 - Poisson(1)", 5, "negative", "X + 100 - Poisson(1)"),
        ("X + Poisson(1) - Binomial(X, X/1000)", 1001, "probability", "X/1000"),
        ("X + Poisson(1) - Binomial(X, X/1234567)", 1234568, "probability", "X/1234567"),
        ("Poisson(3/X)", 0, "undefined", "3/X"),
        ("Binomial(X/2, 1/2)", 5, "whole number of trials", "X/2"),
        ("Uniform(X, 7) + 1", 8, "below its low end", "Uniform(X, 7)"),
        ("Geometric(0)", 5, "above 0", "0"),
    ],
)
def test_a_rule_that_can_fail_names_the_count_and_the_place(text, count, words, part):
    with pytest.raises(RuleError, match=words) as caught:
        survey(Rule.of(text), ((5, 1.0),))
    assert caught.value.count == count
    assert text[slice(*caught.value.span)] == part


def test_the_sampler_names_the_count_at_which_a_rule_fails():
    with pytest.raises(RuleError, match="At X = 3, Poisson gets -1"):
        simulate(Rule.of("X + 1 + 0 Poisson(2 - X)"), 10)


def test_one_draw_is_never_counted_as_two():
    with pytest.raises(FormulaError, match="between two comparisons"):
        Rule.of("2 < Poisson(3) < 6")


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_with_no_randomness_left_is_exact(name):
    text, expected = {
        "Poisson": ("Poisson(0)", 0),
        "Binomial": ("Binomial(X, 1)", 4),
        "Bernoulli": ("Bernoulli(1)", 1),
        "Geometric": ("Geometric(1)", 0),
        "NegativeBinomial": ("NegativeBinomial(0, 1/2)", 0),
        "Uniform": ("Uniform(X, X)", 4),
    }[name]
    assert (simulate(Rule.of(text), 1, 50, start=4)[:, 1] == expected).all()
    assert log_probabilities(Rule.of(text), [4], [expected]).tolist() == [0]


@pytest.mark.parametrize("mean", [3e4, 1e9, 5e11])
@pytest.mark.parametrize(("text", "share"), [("Poisson(X)", 1), ("Binomial(2X, 1/2)", 0.5)])
def test_large_draws_have_the_right_spread(text, share, mean):
    drawn = simulate(Rule.of(text), 1, 50_000, start=int(mean), seed=5)[:, 1]
    assert stats.kstest((drawn - mean) / np.sqrt(share * mean), "norm").pvalue > 1e-4


@pytest.mark.parametrize("text", ["X^X + 2", "Poisson(exp(X))", "NegativeBinomial(X, 1/100)"])
def test_an_explosion_stops_at_the_ceiling(text):
    paths = simulate(Rule.of(text), 50, 4, start=5, seed=1)
    assert (paths[:, -1] == CEILING).all()
    assert paths.min() >= 0


def test_drift_finds_fixed_points_and_follows_them():
    found = drift(Rule.of("Poisson(X exp((1 - X/100)/2))"))
    assert [(each.position, each.stable) for each in found.fixed_points] == [
        (0, False),
        (100, True),
    ]
    users = drift(Rule.of("X + Poisson(1.2) - Binomial(X, 1/14)"))
    assert users.fixed_points[0].position == pytest.approx(16.8, abs=1e-10)
    assert users.trajectory(5, 30) == pytest.approx(16.8 - 11.8 * (13 / 14) ** np.arange(31))


@pytest.mark.parametrize("name", ["max", "min"])
def test_the_extreme_of_two_wide_draws(name):
    atoms = step_law(Rule.of(f"{name}(Poisson(X), Geometric(1/40))"), [30, 60]).atoms
    values = np.arange(150)
    for row, mean in enumerate([30, 60]):
        joint = np.outer(
            stats.poisson.pmf(np.arange(1500), mean), stats.geom.pmf(np.arange(1, 1501), 1 / 40)
        )
        results = getattr(np, f"{name}imum").outer(np.arange(1500), np.arange(1500))
        expected = np.bincount(results.ravel(), joint.ravel())[values]
        own = atoms.where(atoms.rows == row)
        found = np.bincount(own.values.astype(int), own.weights, 150)[values]
        assert found == pytest.approx(expected, rel=1e-10, abs=1e-30)
