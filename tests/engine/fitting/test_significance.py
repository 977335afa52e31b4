"""Each test rejects a true null at about its stated rate, and finds a false one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.data.dataset import END, Dataset, Question, ValueKind
from engine.fitting.comparison import compare
from engine.fitting.holdout import Holdout
from engine.fitting.hypothesis import bootstrapped
from engine.fitting.markov.drawn import DrawnChain
from engine.fitting.markov.orders import MarkovOrder
from engine.fitting.markov.reorienting import reorienting
from engine.fitting.plan import Plan
from engine.fitting.significance import (
    against_chain,
    bootstrapping,
    halves,
    hypotheses,
    reversibility,
    significance_blocks,
)
from engine.model import Model

FLOWS = np.array([[4.0, 2, 1], [2, 3, 2], [1, 2, 5]])
BALANCED = FLOWS / FLOWS.sum(axis=1, keepdims=True)
WEATHER = np.array([[0.2, 0.6, 0.2], [0.3, 0.0, 0.7], [0.0, 0.5, 0.5]])


def walks(matrix, runs, steps, seed=0):
    rng = np.random.default_rng(seed)
    paths = np.zeros((runs, steps), int)
    for step in range(1, steps):
        paths[:, step] = (rng.random((runs, 1)) > matrix.cumsum(1)[paths[:, step - 1]]).sum(1)
    return [Dataset.from_paths(path, "abcdefghijkl"[: len(matrix)]) for path in paths]


def editor(matrix):
    edges = {(x, y): repr(float(p)) for (x, y), p in np.ndenumerate(matrix) if p}
    return Model.from_formulas("abc", edges)


def order_test(data, lower=1):
    plan = replace(Plan.of([f"markov:{lower}", f"markov:{lower + 1}"]), holdout=Holdout(1))
    return hypotheses(compare(data, plan))[0]


def drawn_test(data, matrix=BALANCED):
    return against_chain(DrawnChain("chain", editor=editor(matrix)), data)


def halves_test(data):
    return halves(MarkovOrder("markov", "1"), data)


def assert_calibrated(p_values):
    for level in (0.05, 0.5):
        rejected = sum(p <= level for p in p_values)
        assert stats.binomtest(rejected, len(p_values), level).pvalue > 0.001


@pytest.mark.parametrize(
    ("make", "matrix"),
    [
        (order_test, BALANCED),
        (order_test, WEATHER),
        (drawn_test, BALANCED),
        (lambda data: drawn_test(data, WEATHER), WEATHER),
        (reversibility, BALANCED),
        (halves_test, WEATHER),
    ],
    ids=["order", "order with zeros", "drawn", "drawn with zeros", "reversibility", "halves"],
)
def test_chi_squared_rejects_at_the_stated_rate(make, matrix):
    assert_calibrated([make(data).p for data in walks(matrix, 300, 3000)])


@pytest.mark.parametrize("make", [order_test, drawn_test, reversibility, halves_test])
def test_the_bootstrap_rejects_at_the_stated_rate_on_thin_counts(make):
    tests = list(map(make, walks(BALANCED, 80, 35)))
    assert np.mean([test.p is None for test in tests]) > 0.8
    assert_calibrated([bootstrapped(test, seed, 19).p for seed, test in enumerate(tests)])


@pytest.mark.parametrize("make", [order_test, reversibility, halves_test])
def test_the_bootstrap_keeps_its_rate_when_most_cells_are_empty(make):
    flows = np.random.default_rng(1).gamma(0.7, size=(12, 12))
    flows += flows.T
    runs = walks(flows / flows.sum(axis=1, keepdims=True), 60, 160)
    assert_calibrated([bootstrapped(make(data), seed, 19).p for seed, data in enumerate(runs)])


def test_reversibility_keeps_its_rate_on_a_hundred_separate_pairs():
    rng = np.random.default_rng(2)
    flows = rng.gamma(0.7, size=(10, 10))
    flows = (flows + flows.T).ravel()
    cells = rng.choice(100, (400, 100), p=flows / flows.sum())
    samples = [Dataset.from_paths(np.transpose(divmod(each, 10)), "abcdefghij") for each in cells]
    assert_calibrated(
        [bootstrapped(reversibility(data), seed, 19).p for seed, data in enumerate(samples)]
    )


def test_the_reversibility_bootstrap_matches_a_count_of_all_directions():
    # Three steps on each side of a triangle, all clockwise. With each row's total kept, k of them
    # run clockwise on every side, in C(3, k)³ ways, and k = 0 and k = 3 are the extremes.
    replicate, rng = reorienting(3.0 * np.roll(np.eye(3), 1, axis=1), 0.0), np.random.default_rng(0)
    extreme = np.mean([replicate(rng) == 0 for _ in range(3000)])
    assert extreme == pytest.approx(2 / (1 + 27 + 27 + 1), abs=0.012)


def test_journeys_that_end_do_not_look_like_change():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(100):
        journeys = [[*rng.choice(["a", "b"], length), END] for length in rng.geometric(0.25, 120)]
        data = Dataset.from_sequences(journeys, ["a", "b", END])
        p_values.append(halves_test(replace(data, end=2)).p)
    assert_calibrated(p_values)


def test_the_first_order_test_is_the_g_test_of_independence():
    (data,) = walks(BALANCED, 1, 300)
    counts = stats.contingency.crosstab(data.values[:-1], data.values[1:]).count
    known = stats.chi2_contingency(counts, lambda_="log-likelihood")
    test = order_test(data, 0)
    assert (test.statistic, test.freedom, test.p) == pytest.approx(
        (known.statistic, known.dof, known.pvalue), rel=1e-9
    )


def test_false_nulls_are_rejected_in_plain_words():
    (first,), (second,) = walks(WEATHER, 1, 1500), walks(BALANCED, 1, 1500)
    assert "not reversible" in reversibility(first).sentence
    assert "do not follow" in drawn_test(first).sentence
    assert drawn_test(second, WEATHER).p == 0
    joined = Dataset.from_paths(np.append(first.values, second.values), "abc")
    assert "behaves differently" in halves_test(joined).sentence


def test_bootstraps_wait_to_be_asked_for_and_repeat_with_their_seed():
    (data,) = walks(BALANCED, 1, 40)
    tests = hypotheses(compare(data, Plan.of(f"markov:{k}" for k in range(4))), editor(BALANCED))
    assert len(tests) == 6 and tests[2].p is None
    assert "bootstrap" in significance_blocks(tests)[-2].text
    once, twice = ([t.p for t in list(bootstrapping(tests, 5, 19))[-1]] for _ in range(2))
    assert once == twice and None not in once


def test_the_number_of_hidden_states_is_tested_at_the_stated_rate():
    rng, plan = np.random.default_rng(0), Plan.of(["poisson", "hmm:2"])
    plan = replace(plan, holdout=Holdout(1))
    series = [Dataset.from_paths(rng.poisson(4, 40), None) for _ in range(30)]
    tests = [hypotheses(compare(data, plan))[0] for data in series]
    assert_calibrated([bootstrapped(test, seed, 19).p for seed, test in enumerate(tests)])


def test_nested_distributions_are_tested_against_their_nearest_rival():
    x = np.random.default_rng(0).normal(0.3, 1, 50)
    data = Dataset(Question.DISTRIBUTION, ValueKind.NUMBERS, x)
    tests = hypotheses(compare(data, Plan.of(["normal:mean=0,sd=1", "normal:sd=1", "normal"])))
    assert len(tests) == 2
    assert tests[0].p == pytest.approx(2 * stats.norm.sf(abs(x.mean()) * np.sqrt(50)))


def test_a_mixture_at_its_floor_is_still_tested():
    x = np.append(np.random.default_rng(0).normal(size=60), [1.5] * 8)
    data = Dataset(Question.DISTRIBUTION, ValueKind.NUMBERS, x)
    (test,) = hypotheses(compare(data, Plan.of(["normal", "mixture:2"])))
    assert "flawed" in bootstrapped(test, 0, 19).sentence
