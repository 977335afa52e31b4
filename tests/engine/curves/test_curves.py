import json
from dataclasses import replace
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy import integrate, optimize, stats

from engine.data.catalogue import example
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.data.loading import load
from engine.errors import MarkovError
from engine.fitting.chosen import row_blocks
from engine.fitting.comparison import compare
from engine.fitting.curves import evidence
from engine.fitting.curves.inference import Inference
from engine.fitting.curves.side_by_side import side_by_side
from engine.fitting.plan import Plan
from engine.fitting.registry import create
from engine.fitting.significance import hypotheses
from engine.fitting.verdict import verdict
from engine.presentation.plain import terminal_text

CASES = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text("utf-8"))
IRIS, SEA, NOISY = (load(example(name).setup.recipe).dataset for name in ("iris", "sea", "noisy"))
SEASON = "sin(2*pi*t), cos(2*pi*t)"


def points(x, y, **more):
    columns = {"t": np.array(x, float)}
    return Dataset(Question.CURVE, ValueKind.NUMBERS, y, columns=columns, x="t", **more)


def fitted(name, data, **options):
    sample = Sample.of(data)
    fit = create(name, options).fit(sample)
    return fit, fit.log_likelihoods(sample).sum()


def described(name, data):
    table = compare(data, Plan.of([name]))
    return terminal_text(row_blocks(table, table.rows[0]))


def test_reference_values():
    iris = CASES["iris.csv, Petal.Length on Sepal.Length, poly:2"]
    fit, height = fitted("poly:2", IRIS)
    assert [*fit.curve.estimates, height] == pytest.approx(
        [*iris["coef"], iris["loglik"]], rel=1e-10
    )
    sea = CASES["pacific_sea_temperature.csv"]
    fit, height = fitted(f"linear:{SEASON}, t", SEA)
    assert height == pytest.approx(sea["season and trend"], rel=1e-9)
    assert fit.curve.estimates[-1] == pytest.approx(sea["trend per year"], rel=1e-8)
    for spelling in (SEASON, "season(t)", "1 + sin(2πt) + cos(2πt)", "season(month, 12)"):
        assert fitted(f"linear:{spelling}", SEA)[1] == pytest.approx(sea["season alone"], rel=1e-9)


def test_ar1_noise_agrees_with_r():
    # arima(temp, c(1, 0, 0), xreg = cbind(sin(2*pi*t), cos(2*pi*t), t - 1980), method = "ML")
    fit, height = fitted(f"linear-ar1:{SEASON}, t", SEA)
    assert height == pytest.approx(-540.0885884, abs=1e-5)
    assert fit.curve.correlation == pytest.approx(0.885053, abs=1e-4)
    assert fit.curve.estimates[-1] == pytest.approx(0.0129273, abs=2e-5)
    low, high = Inference(fit.curve, [fit.curve], np.ones(1)).intervals(np.eye(4))[:, -1]
    assert high - low == pytest.approx(2 * 1.96 * 0.0089479, rel=0.01)


def test_the_sea_is_not_said_to_have_a_trend():
    for plan in (Plan(), Plan.of([f"linear:{SEASON}", f"linear:{SEASON}, t"])):
        table = compare(SEA, plan)
        assert "AR(1) noise, there is no clear trend" in verdict(table).text
    assert not hypotheses(table)
    assert compare(SEA).recommended.title == "Season, AR(1)"
    text = described(f"linear:{SEASON}, t", SEA)
    assert "no clear trend" in text and "0.013412" in text and "p = 0.25" in text
    assert "e-9" not in text


def test_a_real_trend_survives_and_is_read_with_its_season():
    t = 1960 + np.arange(600) / 12
    noise = np.convolve(np.random.default_rng(1).normal(0, 0.3, 600), 0.5 ** np.arange(20))[:600]
    y = 0.03 * t + 6 * np.cos(2 * np.pi * (t - 0.54)) + noise
    data = points(t, y, x_is_time=True, time_unit="year")
    table = compare(data)
    assert table.recommended.title == "Season + trend, AR(1)"
    assert "rises with t" in verdict(table).text and "per year" in verdict(table).text
    assert "in July" in described(f"linear:{SEASON}, t", data)


def test_under_ar1_noise_a_false_trend_is_claimed_at_about_the_stated_rate():
    rng, claims = np.random.default_rng(0), 0
    for _ in range(200):
        y = np.convolve(rng.normal(size=400), 0.7 ** np.arange(40))[100:400]
        data = points(np.arange(300), y, x_is_time=True)
        claims += "no clear" not in fitted("poly:0", data)[0].finding(Sample.of(data))
    assert 3 <= claims <= 20


@pytest.mark.parametrize(
    "t", [np.delete(np.arange(44.0), [5, 6, 7, 20]), np.sqrt(np.arange(40.0)) ** 3]
)
def test_gaps_and_uneven_times_agree_with_the_full_covariance(t):
    y = np.cumsum(np.random.default_rng(2).normal(size=40)) / 3 + np.cos(t / 5)
    apart = np.abs(t[:, None] - t) / np.median(np.diff(t))
    fit, height = fitted("poly-ar1:1", points(t, y, x_is_time=True))

    def dense(a, b, sd, rho):
        return stats.multivariate_normal.logpdf(y, a + b * t, sd**2 * rho**apart)

    found = [*fit.curve.estimates, fit.curve.sd, fit.curve.correlation]
    assert height == pytest.approx(dense(*found))
    bounds = [(None, None), (None, None), (0.01, None), (0.01, 0.999)]
    assert -optimize.minimize(lambda v: -dense(*v), found, bounds=bounds).fun < height + 1e-6


@pytest.mark.parametrize("name", ["poly:8", "linear:" + "+".join(f"t^{k}" for k in range(1, 9))])
def test_years_near_2000_at_degree_eight(name):
    t, y = np.arange(1990, 2021), np.random.default_rng(0).normal(size=31)
    fit, height = fitted(name, points(t, y))
    with mpmath.workdps(120):
        powers = mpmath.matrix([[int(year) ** k for k in range(9)] for year in t])
        exact, norm = mpmath.qr_solve(powers, mpmath.matrix(y.tolist()))
    assert fit.parameters == 10
    assert fit.curve.estimates == pytest.approx([float(each) for each in exact], rel=1e-9)
    assert height == pytest.approx(
        -15.5 * (np.log(2 * np.pi * float(norm) ** 2 / 31) + 1), rel=1e-12
    )


def test_intervals_and_p_values_agree_with_scipy():
    peer = stats.linregress(NOISY.columns["x"], NOISY.values)
    line = Inference.of(fitted("poly:1", NOISY)[0].curve)
    ends = stats.t.interval(
        0.95, 18, [peer.intercept, peer.slope], [peer.intercept_stderr, peer.stderr]
    )
    assert line.intervals(np.eye(2)) == pytest.approx(np.array(ends))
    assert line.joint_p_value([1]) == pytest.approx(peer.pvalue)
    left = np.polyfit(NOISY.columns["x"], NOISY.values, 3, full=True)[1][0]
    ratio = (20 * NOISY.values.var() - left) / 3 / (left / 16)
    cubic = Inference.of(fitted("poly:3", NOISY)[0].curve)
    assert cubic.joint_p_value([1, 2, 3]) == pytest.approx(stats.f.sf(ratio, 3, 16))


@pytest.mark.parametrize(
    "features",
    ["Sepal.Length*Species, Species", "Sepal.Length + Species + Species:Sepal.Length"],
)
def test_an_interaction_gives_each_category_its_own_line(features):
    x, codes = IRIS.columns["Sepal.Length"], IRIS.columns["Species"].codes
    lines = [np.polyfit(x[codes == k], IRIS.values[codes == k], 1) for k in range(3)]
    fit, _ = fitted(f"linear:{features}", IRIS)
    expected = [np.polyval(lines[code], at) for code, at in zip(codes, x, strict=True)]
    assert fit.predictions(Sample.of(IRIS)) == pytest.approx(expected)
    assert fit.parameters == 7 and not fit.notes


@pytest.mark.parametrize(
    ("features", "rank", "named"),
    [
        ("t, 2*t, month", 3, "features t and 2 × t are"),
        ("t, year, month", 3, "intercept, t, year and month"),
        ("sin(2*pi*year), t", 2, "sin(2*pi*year) is 0"),
        ("sin(t)^2, cos(t)^2, t", 3, "intercept, sin(t)^2 and cos(t)^2 are"),
        ("poly(month, 13)", 12, "month^2"),
    ],
)
def test_dependent_features_are_named_and_counted_by_rank(features, rank, named):
    fit, _ = fitted(f"linear:{features}", SEA)
    assert fit.parameters == rank + 1
    assert named in fit.notes[0] and "not identifiable" in fit.notes[0]
    assert described(f"linear:{features}", SEA)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("linear:height", "no column “height”"),
        ("linear:log(Sepal.Width - 3)", "no finite value where Sepal.Width is"),
        ("linear:log(Species)", "holds text"),
        ("linear:poly(Sepal.Width, 99)", "1 to 20"),
        ("linear:category(Sepal.Width)*category(Sepal.Length)", "300 features"),
        ("linear:sin(Sepal.Width", "needs"),
        ("poly-ar1:1", "needs x to be time"),
    ],
)
def test_bad_features_get_a_reason(name, words):
    with pytest.raises(MarkovError, match=words):
        fitted(name, IRIS)


@pytest.mark.parametrize("x_is_time", [False, True])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2], [3, 5]),
        ([1, 2, 3, 4], [3, 5, 4, 9]),
        ([1] * 20, range(20)),
        (range(20), [4] * 20),
        (range(20), range(0, 40, 2)),
        ([0] * 10 + [1] * 10, np.cos(range(20))),
        ([*range(19), 1e9], np.cos(range(20))),
        (np.arange(20) * 1e-60, np.cos(range(20))),
        (np.arange(20) * 1e60, np.cos(range(20)) * 1e-90),
        (range(20), np.cos(range(20)) * 1e200),
    ],
)
def test_awkward_data_get_a_fit_or_a_reason(x, y, x_is_time):
    table = compare(points(x, np.array(y), x_is_time=x_is_time))
    assert verdict(table).text
    for row in table.rows:
        assert "broke down" not in " ".join(row.remarks)
        assert row_blocks(table, row)


def test_ridge_agrees_with_the_normal_equations():
    features = np.column_stack([IRIS.columns[name] for name in ("Sepal.Length", "Sepal.Width")])
    z = (features - features.mean(axis=0)) / features.std(axis=0)
    expected = np.linalg.solve(z.T @ z + 30 * np.eye(2), z.T @ IRIS.values) / features.std(axis=0)
    fit, _ = fitted("linear:Sepal.Length, Sepal.Width", IRIS, ridge=30.0)
    assert fit.curve.estimates[1:] == pytest.approx(expected)


def test_on_iris_the_simplest_degree_within_one_error_is_named():
    table = compare(IRIS, Plan.of(f"poly:{k}" for k in range(9)))
    assert (np.diff([row.score.log_likelihood for row in table.rows]) > 0).all()
    simplest = next(row for row in table.rows if table.gaps[row].size <= table.gaps[row].error)
    assert simplest.title in verdict(table).headline


def test_underfit_best_and_overfit_stand_side_by_side_and_a_ridge_mends_the_last():
    table = compare(NOISY)
    titles = [figure.title for figure in side_by_side(table)]
    assert titles == ["Underfit: Degree 1 (line)", "Best: Degree 3", "Overfit: Degree 8"]
    plain, ridge = (row.score.held_out for row in table.rows[-2:])
    assert ridge.total > plain.total and ridge.squared_error < plain.squared_error


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e6, 1), (1, 1e6), (1e-6, 1e-6)])
@pytest.mark.parametrize("data", [IRIS, replace(SEA, time_unit="")], ids=["iris", "sea"])
def test_units_change_no_ranking_and_no_posterior(data, x_unit, y_unit):
    keywords = ["poly", "poly-ar1"][: 1 + data.x_is_time]
    plan = Plan.of(["ridge:8", *(f"{keyword}:{k}" for keyword in keywords for k in range(5))])
    other = replace(
        data, values=data.values * y_unit, columns={data.x: data.columns[data.x] * x_unit}
    )
    plain, scaled = compare(data, plan), compare(other, plan)
    assert [row.title for row in plain.ranking] == [row.title for row in scaled.ranking]
    before, after = (np.array(t.posterior.probabilities, float) for t in (plain, scaled))
    assert after == pytest.approx(before, rel=1e-6, nan_ok=True)


def test_precise_data_reveal_a_slight_bend():
    t = np.linspace(0, 1, 30)
    y = t + 0.01 * t**2 + np.random.default_rng(0).normal(0, 1e-4, 30)
    assert compare(points(t, y)).most_probable.title == "Degree 2"


PRIOR = {"prior_mean": 1.0, "prior_mean_worth": 2.0, "prior_sd": 0.8, "prior_sd_worth": 3.0}
T, Y = np.array([0.0, 1, 2, 3, 5, 6]), np.array([0.3, 1.4, 1.9, 1.7, 3.8, 3.1])


def marginal(rho):
    """The coefficients are normal, so given σ and ρ so is y. Integrate over 1/σ²."""
    x, noise = np.column_stack([T**0, T]), rho ** np.abs(T[:, None] - T)
    shape = noise + len(T) / 2 * x @ np.linalg.solve(x.T @ np.linalg.solve(noise, x), x.T)
    precision = np.geomspace(1e-7, 1e3, 300)
    distance = (Y - 1) @ np.linalg.solve(shape, Y - 1)
    normal = np.exp(-precision * distance / 2) * (precision / (2 * np.pi)) ** 3
    prior = stats.gamma.pdf(precision, 1.5, scale=1 / (1.5 * 0.8**2))
    return (
        integrate.trapezoid(normal * prior * precision, np.log(precision))
        / np.linalg.det(shape) ** 0.5
    )


def test_evidence_and_posterior_agree_with_numerical_integration():
    sample = Sample.of(points(T, Y, x_is_time=True))
    assert create("poly:1", PRIOR).log_evidence(sample) == pytest.approx(np.log(marginal(0.0)))
    family, total = create("poly-ar1:1", PRIOR), integrate.quad(marginal, -1, 1, epsabs=0)[0]
    assert family.log_evidence(sample) == pytest.approx(np.log(total / 2), abs=1e-6)
    update = evidence.update(family.fit(sample).curve.problem, list(PRIOR.values()))
    (median,) = update.marginals["ρ"](np.array([0.5]))
    assert integrate.quad(marginal, -1, median, epsabs=0)[0] / total == pytest.approx(0.5, abs=2e-3)


def test_held_out_points_are_scored_by_the_predictive_law():
    data = points(T, Y)
    train, test = Sample.of(data.subset(T < 6)), Sample(data, np.array([5]))
    x, y = T[:5], Y[:5]
    line = np.polyfit(x, y, 1)
    squares, mean = np.sum((y - np.polyval(line, x)) ** 2), np.polyval(line, 6)
    scale = np.sqrt(squares / 3 * (1 + 1 / 5 + (6 - x.mean()) ** 2 / (5 * x.var())))
    cautious, plain = (create("poly:1", {"cautious": on}).predictor(train) for on in (True, False))
    assert cautious.log_likelihoods(test) == pytest.approx(stats.t.logpdf(Y[5], 3, mean, scale))
    assert plain.log_likelihoods(test) == pytest.approx(
        stats.norm.logpdf(Y[5], mean, (squares / 5) ** 0.5)
    )


def test_twenty_points_on_a_wave_seldom_get_a_straight_line():
    rng, plan = np.random.default_rng(0), Plan.of(f"poly:{k}" for k in range(7))
    samples = [(x, np.sin(2 * np.pi * x) + rng.normal(0, 0.3, 20)) for x in rng.random((20, 20))]
    assert sum(compare(points(*each), plan).recommended.parameters < 5 for each in samples) <= 4
