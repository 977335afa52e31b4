import numpy as np
import pytest
from scipy import stats

from engine import isolation
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.expressions import evaluate_array, parse
from engine.fitting.chosen import row_blocks
from engine.fitting.comparison import compare
from engine.fitting.distributions.drawn.slope import slope
from engine.fitting.plan import Plan
from engine.fitting.registry import create
from engine.presentation.blocks import Working
from engine.presentation.figures import Figure

X = stats.gamma(4).rvs(120, random_state=1)


@pytest.fixture(scope="module", autouse=True)
def no_worker_left():
    yield
    isolation.stop_workers()


def sample(x, kind=ValueKind.NUMBERS):
    return Sample.of(Dataset(Question.DISTRIBUTION, kind, x))


@pytest.mark.parametrize("unit", [1, 1e6])
@pytest.mark.parametrize(
    ("formula", "peer", "fixed"),
    [
        ("-log(U)/λ", stats.expon, {"floc": 0}),
        ("s*(-log(1-U))^(1/k)", stats.weibull_min, {"floc": 0}),
        ("m + s*log(U/(1-U))", stats.logistic, {}),
        ("m + s*tan(pi*(U - 1/2))", stats.cauchy, {}),
        ("m - b*log(-log(U))", stats.gumbel_r, {}),
        ("m + s*if(U < 1/2, log(2U), -log(2(1-U)))", stats.laplace, {}),
        ("a + (b-a)*U", stats.uniform, {}),
    ],
)
def test_a_formula_fits_like_the_family_that_it_draws(formula, peer, fixed, unit):
    data, best = sample(X * unit), peer(*peer.fit(X, **fixed))
    fit = create(f"draw:{formula}").fit(data)
    expected = best.logpdf(X).sum() - len(X) * np.log(unit)
    assert fit.log_likelihoods(data).sum() == pytest.approx(expected, abs=1e-4)
    assert fit.law.cdf(X * unit) == pytest.approx(best.cdf(X), abs=5e-3)


@pytest.mark.parametrize("formula", ["-log(U)/λ", "-log(1-U)/λ"])
def test_both_tails_keep_their_digits(formula):
    law = create(f"draw:{formula}", {"λ": 2.0}).fit(sample(X)).law
    x = np.array([-1, 0, 1e-30, 1, 200])
    assert law.scores(x) == pytest.approx(stats.expon.logpdf(x, scale=0.5))


def test_a_jump_leaves_a_gap_with_no_density():
    law = create("draw:U + (U > 1/2)").fit(sample(np.array([0.2, 1.7]))).law
    assert list(law.scores(np.array([0.3, 1.0, 1.9]))) == [0, -np.inf, 0]


def test_whole_numbers_get_probabilities():
    counts = np.random.default_rng(0).geometric(0.3, 100) - 1
    data = sample(counts, ValueKind.COUNTS)
    fit = create("draw:floor(-log(U)/λ)").fit(data)
    expected = stats.geom.logpmf(counts + 1, 1 / (1 + counts.mean()))
    assert fit.log_likelihoods(data) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "cdf", "density"),
    [
        ("-log(U)/λ", "1 - exp(-x·λ)", "λ·exp(-x·λ)"),
        ("θ*sqrt(U)", "x^2/θ^2", "2·x/θ^2"),
        ("a*(U + U^5)", "u(x)", "1 / |g′(u(x))|"),
    ],
)
def test_the_steps_give_the_cdf_and_then_the_density(formula, cdf, density):
    table = compare(sample(X).data, Plan.of([f"draw:{formula}"]))
    blocks = row_blocks(table, table.rows[0])
    (working,) = (block for block in blocks if isinstance(block, Working))
    *_, first, second = (step.text for step in working.steps if step.latex)
    assert first.startswith("F(x)") and first.endswith(cdf)
    assert second.startswith("f(x)") and second.endswith(density)
    assert "Monte Carlo histogram" in [b.title for b in blocks if isinstance(b, Figure)]


@pytest.mark.parametrize(
    ("formula", "why"),
    [
        ("a*sin(pi*U)", "not monotone"),
        ("-log(U1*U2)/λ", "several draws"),
        ("min(20U, 15)", "exactly 15"),
        ("log(U - 1/2)", "no value"),
        ("U", "no finite, positive density"),
    ],
)
def test_without_a_likelihood_there_is_a_reason_and_a_histogram(formula, why):
    table = compare(sample(X).data, Plan.of([f"draw:{formula}"]))
    assert why in table.rows[0].failure
    (bars,) = row_blocks(table, table.rows[0])[-1].marks
    assert np.sum(bars.lengths) * np.diff(bars.positions)[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt(U)*exp(-U)/(2 + U) - abs(U - 1) + mod(3U, 5)",
        "log(U) + log2(U) + log10(U) + 2^U + U^U + (U - 2)^3",
        "sin(U) + cos(U) + tan(U) + atan(U) + tanh(U) + floor(U)",
        "max(U, 0.5, U^2, 0.1) + min(2U, 1, 7)",
    ],
)
def test_slopes_agree_with_differences(formula):
    node, u = parse(formula), np.array([0.2, 0.7])
    rise = evaluate_array(node, {"U": u + 1e-6}) - evaluate_array(node, {"U": u - 1e-6})
    assert evaluate_array(slope(node, "U"), {"U": u}) == pytest.approx(rise / 2e-6, rel=1e-7)
