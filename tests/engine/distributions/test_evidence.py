"""Each exact evidence, against the integral of likelihood times prior."""

import numpy as np
import pytest
from scipy import integrate, stats

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.registry import create

X, K = np.array([0.8, 1.9, 2.4, 4.1]), np.array([0, 2, 3, 1, 3])
GAMMA = {"prior_shape": 2.5, "prior_rate": 1.5}, stats.gamma(2.5, scale=1 / 1.5)
BETA = {"prior_alpha": 2.0, "prior_beta": 3.0}, stats.beta(2, 3)
NORMAL = {"prior_mean": 1.0, "prior_mean_worth": 2.0, "prior_sd": 1.5, "prior_sd_worth": 4.0}
PRECISION = stats.gamma(2, scale=1 / (2 * 1.5**2))


def sample(x):
    kind = ValueKind.COUNTS if x is K else ValueKind.NUMBERS
    return Sample.of(Dataset(Question.DISTRIBUTION, kind, x))


@pytest.mark.parametrize(
    ("name", "x", "options", "prior", "likelihood"),
    [
        ("exponential", X, *GAMMA, lambda v: stats.expon.pdf(X, scale=1 / v)),
        ("exponential", X, {}, stats.expon(scale=1 / X.mean()), lambda v: v * np.exp(-v * X)),
        ("gamma:shape=3", X, *GAMMA, lambda v: stats.gamma.pdf(X, 3, scale=1 / v)),
        ("poisson", K, *GAMMA, lambda v: stats.poisson.pmf(K, v)),
        ("geometric", K, *BETA, lambda v: stats.geom.pmf(K + 1, v)),
        ("negbinomial:r=2.5", K, *BETA, lambda v: stats.nbinom.pmf(K, 2.5, v)),
        ("binomial:n=4", K, *BETA, lambda v: stats.binom.pmf(K, 4, v)),
        ("normal:sd=2", X, NORMAL, stats.norm(1, 2 / 2**0.5), lambda v: stats.norm.pdf(X, v, 2)),
        (
            "normal:mean=2",
            X,
            NORMAL,
            stats.gengamma(2, -2, scale=(2 * 1.5**2) ** 0.5),
            lambda v: stats.norm.pdf(X, 2, v),
        ),
        (
            "weibull:shape=2",
            X,
            {"prior_scale": 3.0, "prior_worth": 1.0},
            stats.invweibull(2, scale=3),
            lambda v: stats.weibull_min.pdf(X, 2, scale=v),
        ),
        (
            "uniform:low=0",
            X,
            {"prior_high": 5.0, "prior_power": 2.0},
            stats.pareto(2, scale=5),
            lambda v: stats.uniform.pdf(X, 0, v),
        ),
    ],
)
def test_one_parameter(name, x, options, prior, likelihood):
    def mass(up_to):
        low = prior.support()[0]
        return integrate.quad(lambda v: likelihood(v).prod() * prior.pdf(v), low, up_to, epsabs=0)[
            0
        ]

    family, total = create(name, options), mass(prior.support()[1])
    assert family.log_evidence(sample(x)) == pytest.approx(np.log(total), abs=1e-7)
    (quantiles,) = family.conjugate(sample(x).values).marginals.values()
    assert mass(quantiles(np.array(0.3))) / total == pytest.approx(0.3, abs=1e-6)


@pytest.mark.parametrize("name", ["normal", "lognormal", "mixture:1"])
def test_mean_and_spread_together(name):
    y = np.log(X) if name == "lognormal" else X
    mean, precision = np.linspace(-25, 25, 2501)[:, None], np.geomspace(1e-4, 30, 400)
    sd = precision**-0.5
    joint = stats.norm.pdf(y[:, None, None], mean, sd).prod(axis=0)
    joint *= stats.norm.pdf(mean, 1, sd / 2**0.5) * PRECISION.pdf(precision) * precision
    by_mean = integrate.trapezoid(joint, np.log(precision))
    total = integrate.trapezoid(by_mean, mean[:, 0])
    family, jacobian = create(name, NORMAL), X.prod() if name == "lognormal" else 1
    assert family.log_evidence(sample(X)) == pytest.approx(np.log(total / jacobian), abs=1e-6)
    cdf = integrate.cumulative_simpson(by_mean, x=mean[:, 0], initial=0) / total
    quantiles = next(iter(family.conjugate(X).marginals.values()))
    assert np.interp(quantiles(np.array(0.9)), mean[:, 0], cdf) == pytest.approx(0.9, abs=1e-4)


def test_both_ends_of_a_uniform():
    def prior(high, low):
        return 2 * 3 * (3 - 0.5) ** 2 / (high - low) ** 4

    assert integrate.dblquad(prior, -np.inf, 0.5, 3, np.inf)[0] == pytest.approx(1)
    total = integrate.dblquad(
        lambda high, low: prior(high, low) / (high - low) ** 4, -np.inf, 0.5, 4.1, np.inf, epsabs=0
    )[0]
    family = create("uniform", {"prior_low": 0.5, "prior_high": 3.0, "prior_power": 2.0})
    assert family.log_evidence(sample(X)) == pytest.approx(np.log(total), abs=1e-6)


def test_with_nothing_free_the_evidence_is_the_likelihood():
    expected = stats.binom.logpmf(K, 4, 0.5).sum()
    assert create("binomial:n=4, p=1/2").log_evidence(sample(K)) == pytest.approx(expected)
    assert create("gamma").log_evidence(sample(X)) is None


def test_an_improper_prior_is_refused():
    with pytest.raises(MarkovError, match="Beta α must be above 0"):
        create("geometric", {"prior_alpha": 0.0}).log_evidence(sample(K))
