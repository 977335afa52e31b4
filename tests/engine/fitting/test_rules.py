import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from engine.data.catalogue import DATASETS
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.expressions import parse
from engine.fitting.registry import create, offers
from engine.fitting.rules.family import ACTIVE_USERS, EPIDEMIC
from engine.fitting.rules.unknowns import Range, ranges
from engine.model import DRAWS

FITS = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text())
QUAKES = np.loadtxt(DATASETS / "earthquakes.csv", delimiter=",", skiprows=1)[:, 1]


def fitted(text, values):
    sample = Sample.of(Dataset(Question.SEQUENCE, ValueKind.COUNTS, np.array(values, float)), 1)
    fit = create(f"rule:{text}").fit(sample)
    return fit, sample, fit.log_likelihoods(sample).sum()


def test_active_users_on_the_earthquakes():
    expected = FITS["earthquakes.csv"][f"{ACTIVE_USERS}, given the first count"]
    fit, sample, total = fitted(ACTIVE_USERS, QUAKES)
    assert total == pytest.approx(expected["loglik"], abs=1e-6)
    assert fit.values == pytest.approx(
        {"a": expected["lambda"], "p": expected["p_leave"]}, rel=1e-4
    )
    opened = fit.as_model(sample.data)
    assert (opened.rule, opened.setup.start) == (ACTIVE_USERS, {13: 1})
    assert opened.values == pytest.approx(fit.values, rel=1e-6)


def test_a_best_fit_on_the_boundary_says_so():
    # At d = 1 everyone recovers, and the epidemic is Poisson(r X), whose best r is known.
    fit, _, total = fitted(EPIDEMIC, QUAKES)
    ratio = QUAKES[1:].sum() / QUAKES[:-1].sum()
    assert total == pytest.approx(
        stats.poisson.logpmf(QUAKES[1:], ratio * QUAKES[:-1]).sum(), abs=1e-4
    )
    assert "boundary for d" in fit.notes[0]
    assert np.isnan(fit.intervals()[1]).all()


def test_the_interval_of_a_poisson_mean():
    fit, _, _ = fitted("Poisson(λ)", QUAKES)
    reach = np.exp(stats.norm.ppf(0.975) / np.sqrt(QUAKES[1:].sum()))
    assert fit.intervals()[0] == pytest.approx(
        QUAKES[1:].mean() * reach ** np.array([-1, 1]), rel=1e-4
    )


def test_a_step_that_the_rule_cannot_make_is_named():
    fit, sample, total = fitted(EPIDEMIC, [3, 4, 2, 1, 0, 2, 3])
    assert total == -np.inf
    assert (
        fit.impossible(sample, int(fit.log_likelihoods(sample).argmin())) == "the step from 0 to 2"
    )


def test_parameters_inside_exp_may_be_negative():
    rng, counts = np.random.default_rng(0), [5]
    for _ in range(300):
        counts.append(rng.poisson(np.exp(2.5 - 0.08 * counts[-1])))
    x, y = np.array(counts[:-1]), np.array(counts[1:])
    best = optimize.minimize(
        lambda t: -stats.poisson.logpmf(y, np.exp(t[0] + t[1] * x)).sum(), [2, 0]
    )
    assert fitted("Poisson(exp(a + b*X))", counts)[2] == pytest.approx(-best.fun, abs=1e-5)


def test_a_whole_number_parameter_is_searched():
    counts = np.random.default_rng(2).binomial(12, 0.7, 300)
    profile = {
        n: stats.binom.logpmf(counts[1:], n, counts[1:].mean() / n).sum() for n in range(12, 60)
    }
    fit, _, total = fitted("Binomial(n, p)", counts)
    assert fit.values["n"] == max(profile, key=profile.get)
    assert total == pytest.approx(max(profile.values()), abs=1e-5)


def test_counts_in_the_thousands():
    rng, counts = np.random.default_rng(1), [3000]
    for _ in range(120):
        counts.append(counts[-1] + rng.poisson(500) - rng.binomial(counts[-1], 1 / 14))
    (a_low, a_high), (p_low, p_high) = fitted(ACTIVE_USERS, counts)[0].intervals()
    assert 440 < a_low < 500 < a_high < 560
    assert 0.06 < p_low < 1 / 14 < p_high < 0.08


def test_ranges_follow_from_where_a_name_stands():
    tree = parse(
        "X + c + Poisson(a + exp(b)) - Binomial(X, 1/d) + Bernoulli(1 - q)", functions=DRAWS
    )
    assert ranges(tree) == {
        "c": Range.WHOLE,
        "a": Range.POSITIVE,
        "b": Range.REAL,
        "d": Range.ABOVE_ONE,
        "q": Range.PROBABILITY,
    }


def test_the_default_table_for_counts():
    data = Dataset(Question.SEQUENCE, ValueKind.COUNTS, QUAKES)
    defaults = {offer.name for offer in offers(data) if offer.default}
    assert defaults >= {"poisson", f"rule:{ACTIVE_USERS}", f"rule:{EPIDEMIC}", "hmm:2", "hmm:3"}


def test_huge_counts_converge_to_the_regression_on_the_last_count():
    counts = np.random.default_rng(0).poisson(2e5, 80)
    counts[1:] += (counts[:-1] - 200_000) // 5
    data = Dataset(Question.SEQUENCE, ValueKind.COUNTS, counts)
    fit = create(f"rule:{ACTIVE_USERS}").fit(Sample.of(data, 1))
    assert not fit.notes
    assert 1 - fit.values["p"] == pytest.approx(np.polyfit(counts[:-1], counts[1:], 1)[0], abs=0.04)
