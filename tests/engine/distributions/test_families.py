import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from engine.data.catalogue import DATASETS
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.chosen import row_blocks
from engine.fitting.comparison import compare
from engine.fitting.distributions.condensing import Tally
from engine.fitting.plan import Plan
from engine.fitting.protocol import Nesting
from engine.fitting.registry import create
from engine.presentation.figures import Figure

CASES = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text("utf-8"))
GALAXIES = np.loadtxt(DATASETS / "galaxies82.csv", skiprows=1)
WAITING = np.loadtxt(DATASETS / "faithful.csv", skiprows=1, delimiter=",")[:, 1]
QUAKES = np.loadtxt(DATASETS / "earthquakes.csv", skiprows=1, delimiter=",")[:, 1]


def sample(values, kind=ValueKind.NUMBERS):
    return Sample.of(Dataset(Question.DISTRIBUTION, kind, np.array(values, float)))


def fitted(name, values, kind=ValueKind.NUMBERS, **options):
    data = sample(values, kind)
    fit = create(name, options).fit(data)
    return fit, fit.log_likelihoods(data).sum()


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        pytest.param(values, name.partition(",")[0], expected, id=f"{key} {name}")
        for key, values in (("galaxies82.csv", GALAXIES), ("faithful.csv, waiting", WAITING))
        for name, expected in CASES[key].items()
    ],
)
def test_reference_log_likelihoods(values, name, expected):
    fit, height = fitted(name, values)
    assert height == pytest.approx(expected, abs=1e-5)
    assert not fit.flaw


def test_poisson_on_earthquakes():
    expected = CASES["earthquakes.csv"]["poisson"]
    assert fitted("poisson", QUAKES, ValueKind.COUNTS)[1] == pytest.approx(expected, rel=1e-12)


def test_small_cases():
    (row,) = compare(sample([1, 2, 3, 6]).data, Plan.of(["exponential"])).rows
    scores = row.score.log_likelihood, row.score.aic, row.score.bic
    assert scores == pytest.approx((-8.3944491547, 18.7888983093, 18.1751926705))
    table = compare(sample([0, 1, 2, 5]).data, Plan.of(["exponential", "gamma", "lognormal"]))
    assert table.rows[0].score.log_likelihood == pytest.approx(-6.7725887222)
    assert "infinite for every shape below 1" in table.rows[1].failure
    assert "include 0" in table.rows[2].failure


PEERS = {
    "normal": stats.norm,
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "student": lambda location, scale, df: stats.t(df, location, scale),
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "poisson": stats.poisson,
    "geometric": lambda p: stats.geom(p, loc=-1),
    "negbinomial": stats.nbinom,
    "binomial": stats.binom,
}
TRUTHS = {
    **{"normal": (3, 2), "lognormal": (1, 0.5), "exponential": (0.3,), "gamma": (0.6, 2)},
    **{"weibull": (1.7, 4), "student": (-2, 3, 4), "uniform": (-1, 5), "poisson": (4,)},
    **{"geometric": (0.3,), "negbinomial": (2.5, 0.4), "binomial": (12, 0.7)},
}


@pytest.mark.parametrize(
    ("name", "held"), [(name, k) for name in PEERS for k in (None, *range(len(TRUTHS[name])))]
)
def test_agrees_with_scipy_with_any_parameter_fixed(name, held):
    truth = PEERS[name](*TRUTHS[name])
    discrete = hasattr(truth, "logpmf")
    x = truth.rvs(200, random_state=1).astype(float)
    options = {} if held is None else {create(name).parameters[held].key: TRUTHS[name][held]}
    fit, height = fitted(name, x, ValueKind.COUNTS if discrete else ValueKind.NUMBERS, **options)

    def peer_height(values):
        peer = PEERS[name](*values)
        return (peer.logpmf(x) if discrete else peer.logpdf(x)).sum()

    assert fit.parameters == len(TRUTHS[name]) - len(options)
    assert held is None or fit.values[held] == TRUTHS[name][held]
    assert height == pytest.approx(peer_height(fit.values), rel=1e-10)
    assert fit.law.cdf(x) == pytest.approx(PEERS[name](*fit.values).cdf(x))
    for index in set(range(len(fit.values))) - {held}:
        for factor in (0.999, 1.001):
            moved = [value * factor ** (k == index) for k, value in enumerate(fit.values)]
            assert not peer_height(moved) > height


def test_the_number_of_tries_is_the_best_whole_number():
    x = np.random.default_rng(5).binomial(30, 0.4, 150)
    heights = {n: stats.binom.logpmf(x, n, x.mean() / n).sum() for n in range(x.max(), 400)}
    assert fitted("binomial", x, ValueKind.COUNTS)[0].values[0] == max(heights, key=heights.get)
    with pytest.raises(MarkovError, match="vary more"):
        fitted("binomial", QUAKES, ValueKind.COUNTS)


def test_limits_are_reached_and_named():
    x = np.random.default_rng(0).binomial(10, 0.5, 100)
    for name, limit, kind in (
        ("negbinomial", "poisson", ValueKind.COUNTS),
        ("student", "normal", ValueKind.NUMBERS),
    ):
        fit, height = fitted(name, x, kind)
        assert height == pytest.approx(fitted(limit, x, kind)[1], abs=1e-4)
        assert limit in fit.notes[0].lower()


def test_a_tiny_spread_far_from_zero_keeps_its_digits():
    x = 1e9 + np.random.default_rng(0).normal(size=300)
    normal = stats.norm.logpdf(x, x.mean(), x.std()).sum()
    for name in ("normal", "gamma", "lognormal", "mixture:1"):
        assert fitted(name, x)[1] == pytest.approx(normal, abs=1e-3)


def test_large_samples_reach_the_same_maximum_as_a_direct_search():
    x = stats.t(3, 10, 2).rvs(30_000, random_state=2)
    fit, height = fitted("student", x)
    end = optimize.minimize(
        lambda v: -stats.t.logpdf(x, v[2], v[0], v[1]).sum(), fit.values, method="Nelder-Mead"
    )
    assert height == pytest.approx(-end.fun, abs=1e-4)


def test_condensing_keeps_sums_of_smooth_functions():
    x = np.random.default_rng(0).lognormal(size=100_000)
    few = Tally.of(x).condensed()
    assert len(few.points) <= 8_000
    for function in (np.log, np.sin, np.square):
        assert few.total(function(few.points)) == pytest.approx(function(x).sum(), rel=1e-8)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("normal:sd=-1", "above 0"),
        ("normal:width=2", "mean and sd"),
        ("binomial:n=2.5", "whole number"),
        ("mixture:7", "1 to 6"),
        ("kde:0", "above 0"),
        ("draw:a+b", "must use U"),
    ],
)
def test_bad_names_are_refused(name, words):
    with pytest.raises(MarkovError, match=words):
        create(name)


@pytest.mark.parametrize("kind", [ValueKind.NUMBERS, ValueKind.COUNTS])
@pytest.mark.parametrize(
    "values",
    [
        [3, 3],
        [0] * 30,
        [7] * 30,
        [1, 2],
        [0] * 99 + [1],
        [5] * 60 + [1, 9, 20],
        [1, 2, 3, 10**9] * 8,
        [1e200, 3e200, 4e200] * 4,
        [1e-200, 3e-200, 4e-200] * 4,
    ],
)
def test_awkward_data_get_a_fit_or_a_reason(values, kind):
    data = sample(values, kind).data
    # Named outright, the default models are fitted even to a constant column.
    table = compare(data, Plan(Plan().candidates_for(data, None)))
    for row in table.rows:
        assert "broke down" not in " ".join(row.remarks)
        assert row.failure or np.isfinite(row.score.log_likelihood)
        assert row_blocks(table, row)


@pytest.mark.parametrize("factor", [1e6, 1e-6])
@pytest.mark.parametrize(
    "names",
    [(), ("normal", "lognormal", "exponential", "uniform", "gamma:shape=9", "weibull:shape=5")],
)
def test_units_change_no_ranking_and_no_posterior(names, factor):
    plain, scaled = (compare(sample(GALAXIES * k).data, Plan.of(names)) for k in (1, factor))
    assert [row.title for row in plain.ranking] == [row.title for row in scaled.ranking]
    assert plain.posterior.exact == bool(names)
    before, after = (np.array(t.posterior.probabilities, float) for t in (plain, scaled))
    assert after == pytest.approx(before, rel=1e-4, nan_ok=True)


def test_intervals_match_the_textbook():
    fit, _ = fitted("normal", GALAXIES)
    ends = fit.approximate_laws(GALAXIES)["mean"](np.array([0.025, 0.975]))
    assert ends == pytest.approx(
        stats.norm.interval(0.95, GALAXIES.mean(), GALAXIES.std() / 82**0.5)
    )


def test_the_plots_mark_training_and_holdout_points():
    table = compare(sample(GALAXIES).data, Plan.of(["normal"]))
    density, cdf, qq = (b for b in row_blocks(table, table.rows[0]) if isinstance(b, Figure))
    marks = {mark.label: mark for mark in density.marks}
    assert sorted(marks["holdout"].x) == sorted(GALAXIES[table.last_held_out])
    assert sorted(marks["training"].x) == sorted(GALAXIES[~table.last_held_out])
    peer = stats.norm(GALAXIES.mean(), GALAXIES.std())
    assert cdf.marks[1].y == pytest.approx(peer.cdf(cdf.marks[1].x))
    assert qq.marks[1].x == pytest.approx(peer.ppf((np.arange(82) + 0.5) / 82))


@pytest.mark.parametrize(
    ("larger", "smaller", "nesting"),
    [
        ("gamma", "exponential", Nesting.CHI_SQUARED),
        ("weibull", "exponential:rate=2", Nesting.CHI_SQUARED),
        ("normal", "normal:mean=0", Nesting.CHI_SQUARED),
        ("uniform", "uniform:low=0", Nesting.BOOTSTRAP),
        ("student", "normal", Nesting.BOOTSTRAP),
        ("mixture:3", "mixture:2", Nesting.BOOTSTRAP),
        ("mixture:2", "normal", Nesting.BOOTSTRAP),
        ("mixture:2", "lognormal", None),
        ("lognormal", "normal:mean=0", None),
        ("gamma:shape=2", "exponential:rate=1", None),
        ("exponential", "gamma", None),
    ],
)
def test_nesting(larger, smaller, nesting):
    assert create(larger).nests(create(smaller), sample(GALAXIES)) is nesting


def test_a_uniform_wins_on_uniform_data():
    data = sample(np.random.default_rng(0).uniform(2, 5, 300)).data
    assert compare(data).recommended.title == "Uniform"


def test_a_component_at_the_floor_is_flagged_and_never_recommended():
    x = np.append(np.random.default_rng(1).normal(size=80), [0.5] * 20)
    table = compare(sample(x).data, Plan.of(["normal", "mixture:2"]))
    fit = table.rows[1].score.fit
    assert fit.law.sds.min() == pytest.approx(0.01 * x.std(ddof=1))
    assert "0.5" in fit.flaw
    assert table.ranking[0] is table.rows[1] and table.recommended is table.rows[0]


@pytest.mark.parametrize(
    ("name", "held"),
    [
        ("mixture:2", {}),
        ("mixture:2, mean1=4", {1: 4}),
        ("mixture:2, weight1=0.5, sd2=1", {0: 0.5, 4: 1}),
    ],
)
@pytest.mark.parametrize("size", [300, 20_000])
def test_a_mixture_is_at_a_maximum(name, held, size):
    rng = np.random.default_rng(2)
    x = np.where(rng.random(size) < 0.3, rng.normal(4, 0.7, size), rng.normal(1, 1.2, size))

    def cost(point):
        w, m1, s1, m2, s2 = (held.get(k, value) for k, value in enumerate(point))
        return -np.log(w * stats.norm.pdf(x, m1, s1) + (1 - w) * stats.norm.pdf(x, m2, s2)).sum()

    bounds = [(0.05, 0.95), (-9, 9), (0.3, 9), (-9, 9), (0.3, 9)]
    starts = ([0.3, 4, 0.7, 1, 1.2], [0.7, 1, 1.2, 4, 0.7])
    best = min(optimize.minimize(cost, s, bounds=bounds, tol=1e-13).fun for s in starts)
    fit, height = fitted(name, x)
    assert height == pytest.approx(-best, abs=1e-4)
    assert fit.parameters == 5 - len(held)


@pytest.mark.parametrize(("size", "error"), [(50, 1e-9), (4_000, 1e-4)])
@pytest.mark.parametrize("bandwidth", [0.02, 0.3])
def test_the_kernel_estimate_agrees_with_scipy(size, error, bandwidth):
    rng = np.random.default_rng(3)
    x, new = rng.lognormal(size=size), np.append(rng.lognormal(size=size), [-9, 500])
    fit, _ = fitted("kde", x, bandwidth=bandwidth)
    peer = stats.gaussian_kde(x, bandwidth * x.std() / x.std(ddof=1))
    assert fit.law.scores(new) == pytest.approx(peer.logpdf(new), abs=error, rel=100 * error)


def test_a_narrow_kernel_overfits_and_has_no_information_criteria():
    table = compare(sample(GALAXIES).data, Plan.of(["kde", "kde:0.003", "normal"]))
    tuned, narrow, _ = table.rows
    assert narrow.score.log_likelihood > tuned.score.log_likelihood
    assert narrow.holdout < tuned.holdout
    assert (tuned.score.aic, tuned.score.bic, table.probability(tuned)) == (None, None, None)


def test_a_kernel_cannot_win_by_predicting_the_rounding():
    x = np.random.default_rng(0).normal(50, 4, 500).round()
    table = compare(sample(x).data, Plan.of(["normal", "kde", "kde:0.01"]))
    assert table.recommended.title == "Normal"
    assert "rounded to 1" in table.rows[2].score.fit.flaw


def test_a_higher_floor_finds_the_groups_behind_coarse_rounding():
    x = np.random.default_rng(0).normal([[10], [16]], 1.5, (2, 300)).round().ravel()
    advice = fitted("mixture:2", x)[0].flaw.partition("set the least width to ")[2]
    fit, _ = fitted("mixture:2", x, least_width=float(advice.removesuffix(".")))
    assert not fit.flaw and fit.law.means == pytest.approx([10, 16], abs=0.3)
