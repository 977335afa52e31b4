import tracemalloc
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse, stats

from engine import Chain, MarkovError, simulate
from engine.building import build
from engine.chain import Kind
from engine.examples import NAMES, load_example
from engine.model import Model, Reward, Setup
from engine.presentation.figures import Bars, Guide
from engine.presentation.scales import extent, figure_table
from engine.simulation.frames import next_frame, theory_of
from engine.simulation.orders import Choice, Order


def example(name, **setup):
    model = load_example(name)
    return replace(model, setup=replace(model.setup, **setup))


def of_rule(text, start=5, **setup):
    return Model(Kind.RULE, rule=text, setup=Setup({start: Fraction(1)}, **setup))


def of_matrix(matrix, **setup):
    return replace(Model.from_chain(Chain.from_matrix(matrix)), setup=Setup(**setup))


def run(model, time, *plots, live=None, log=False):
    chain = build(model).chain
    order = Order(model, chain, list(theory_of(model, chain))[-1], plots, log)
    live = next_frame(live, order).live
    until = live.runs.time + time
    while live.runs.time < until:
        live.advance(until - live.runs.time, np.inf)
    return next_frame(live, order)


def mark(frame, label):
    return next(each for each in frame.plots[0].figure.marks if each.label == label)


def bars(frame):
    return next(each for each in frame.plots[0].figure.marks if isinstance(each, Bars))


def test_statistics_count_every_step_of_the_seeded_paths():
    model = example("weather", runs=4, seed=11)
    frame = run(model, 30_000, Choice.OCCUPANCY)
    paths = simulate(build(model).chain, 30_000, 4, seed=11)
    assert np.array_equal(bars(frame).lengths, np.bincount(paths[:, 1:].ravel()) / 120_000)
    assert mark(frame, "theory").x == pytest.approx(np.array([15, 40, 62]) / 117)
    for (times, states), path in zip(frame.live.trace.whole(), paths, strict=True):
        assert times.size <= 400
        assert np.array_equal(states, path[times.astype(int)])
    assert np.array_equal(frame.live.dataset().values, paths.ravel())


def test_a_single_run_is_compared_with_its_own_class():
    matrix = [[0, 0.5, 0, 0.5], [0, 0.5, 0.5, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
    seen = set()
    for seed in range(6):
        frame = run(of_matrix(matrix, runs=1, seed=seed), 20, Choice.OCCUPANCY)
        stuck = frame.live.runs.states[0] == 3
        assert mark(frame, "theory").x == pytest.approx([1] if stuck else [2 / 3, 1 / 3])
        seen.add(stuck)
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("matrix", "variance"),
    [
        ([[0.99, 0.01], [0.03, 0.97]], 0.01 * 0.03 * (2 - 0.04) / 0.04**3),
        ([[0, 1], [1, 0]], 0),
        ([[-1, 1], [3, -3]], 2 * 1 * 3 / 4**3),
    ],
)
def test_bands_allow_for_autocorrelation(matrix, variance):
    live = run(of_matrix(matrix, runs=4), 1).live
    assert live.theory.spread(live.runs.states) == pytest.approx(1.96 * np.sqrt(variance / 4))


def test_the_band_for_a_mean_count_matches_an_autoregression():
    theory = run(example("active_users"), 1).live.theory
    assert theory.variances[-1, 0] == pytest.approx(16.8 * (1 + 13 / 14) / (1 - 13 / 14))


def test_time_in_a_state_is_weighted_by_holding_times():
    frame = run(of_matrix([[-1, 1], [9, -9]]), 20_000, Choice.OCCUPANCY)
    assert bars(frame).lengths == pytest.approx([0.9, 0.1], abs=0.003)
    data = frame.live.dataset()
    first = slice(0, data.starts[1])
    assert (np.diff(data.times[first]) > 0).all()
    assert np.diff(data.values[first])[:-1].all()


def test_a_rule_spends_its_time_as_theory_says():
    frame = run(example("active_users"), 200_000, Choice.OCCUPANCY)
    expected = stats.poisson.pmf(bars(frame).positions, 16.8)
    assert bars(frame).lengths == pytest.approx(expected, abs=0.004)


def test_a_new_value_carries_on_marks_the_moment_and_restarts_the_averages():
    model = example("active_users")
    live = run(model, 300).live
    before = live.runs.states.copy()
    moved = model.with_values({"a": Fraction(5)})
    assert np.array_equal(run(moved, 0, live=live).live.runs.states, before)
    frame = run(moved, 5_000, Choice.WHOLE_PATHS, live=live)
    guides = [each for each in frame.plots[0].figure.marks if isinstance(each, Guide)]
    assert [(each.position, each.label) for each in guides] == [(300, "a = 5")]
    assert live.tally.elapsed == 5_000
    assert live.tally.average() == pytest.approx([70, 70], rel=0.04)


def test_the_runs_at_a_step_match_the_exact_distribution():
    model = example("weather", runs=10_000)
    frame = run(model, 2, Choice.DISTRIBUTION)
    assert mark(frame, "exact").y == pytest.approx([0.22, 0.22, 0.56])
    assert bars(frame).lengths == pytest.approx([0.22, 0.22, 0.56], abs=0.02)
    frame = run(of_rule("Poisson(3) + Binomial(X, 1/2)", 0, runs=10_000), 2, Choice.DISTRIBUTION)
    exact = mark(frame, "exact")
    assert exact.y == pytest.approx(stats.poisson.pmf(exact.x, 4.5), abs=1e-9)


@pytest.mark.parametrize(
    ("model", "law"),
    [
        (of_matrix([[0.9, 0.1], [0, 1]], runs=5_000), lambda n: 1 - 0.9**n),
        (of_matrix([[-2, 2], [0, 0]], runs=5_000), lambda t: 1 - np.exp(-2 * t)),
        (of_rule("Binomial(X, 0.8)", runs=5_000), lambda n: (1 - 0.8**n) ** 5),
    ],
)
def test_hitting_times_match_their_law(model, law):
    frame = run(model, 60, Choice.HITTING)
    for label, tolerance in (("solver", 1e-9), ("simulated", 0.03)):
        line = mark(frame, label)
        assert line.y == pytest.approx(law(line.x), abs=tolerance)


def test_exploded_runs_are_marked_and_the_others_go_on():
    frame = run(example("epidemic", runs=20), 4_000, Choice.WHOLE_PATHS, log=True)
    exploded = frame.live.exploded
    assert 0 < exploded < 20
    assert len(mark(frame, "exploded").x) == exploded
    assert "stopped at 10¹²" in frame.plots[0].note
    drift = mark(frame, "drift model")
    assert drift.y[:-1] == pytest.approx(5 * (1 + 0.2 / 14) ** drift.x[:-1])


def test_a_stationary_start_needs_a_stationary_distribution():
    live = run(example("active_users", runs=5_000, start_stationary=True), 0).live
    assert live.runs.states.mean() == pytest.approx(16.8, abs=0.25)
    with pytest.raises(MarkovError, match="no stationary distribution"):
        run(example("epidemic", start_stationary=True), 0)


def test_memory_stays_flat():
    live = run(example("weather", runs=20), 200_000).live
    tracemalloc.start()
    live.advance(2_000_000, np.inf)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 400_000


RING = sparse.csr_array((np.ones(3_000), (np.arange(3_000), np.roll(np.arange(3_000), 1))))
ODD_MODELS = {
    "one state": of_matrix([[1]]),
    "no rates": replace(of_matrix([[1]]), kind=Kind.RATES, edges={}),
    "stiff": of_matrix([[-1e-9, 1e-9, 0], [1e3, -2e3, 1e3], [0, 1, -1]], runs=30),
    "large ring": of_matrix(RING),
    "stuck": of_rule("X"),
    "wandering": of_rule("max(0, X + Uniform(-1, 1))", runs=60),
    "climbing": of_rule("X + Poisson(40)"),
    "far away": of_rule("Binomial(X, 0.99)", 10**9),
}


@pytest.mark.parametrize("name", [*NAMES, *ODD_MODELS])
def test_every_plot_can_be_drawn_at_any_time(name):
    model, live = ODD_MODELS.get(name) or load_example(name), None
    for time, log in ((0, False), (1, True), (700, False), (1, True)):
        frame = run(model, time, *Choice, live=live, log=log and model.kind is Kind.RULE)
        live = frame.live
        for plot in frame.plots:
            assert np.isfinite(extent(plot.figure)).all()
            assert figure_table(plot.figure).rows or not frame.time or not plot.figure.marks


def test_a_slider_that_only_a_reward_uses_leaves_the_statistics_alone():
    model = replace(example("weather"), rewards=(Reward("cost", {0: "c"}),)).with_used_parameters()
    live = run(model, 100, Choice.OCCUPANCY).live
    run(model.with_values({"c": Fraction(1)}), 50, Choice.OCCUPANCY, live=live)
    assert (live.tally.elapsed, live.marks) == (150, [])
