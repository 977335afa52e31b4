import numpy as np
from scipy import optimize, special, stats

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting.registry import create
from engine.fitting.rules.family import ACTIVE_USERS
from tests.benchmarks.harness import Row, best_time


def by_scipy(counts, start):
    """What one would write by hand for this one rule, started at the true values."""
    before, after = counts[:-1, None], counts[1:, None]
    left = np.arange(min(counts.max(), 1_000) + 1)

    def loss(point):
        arrivals, leaving = np.exp(point[0]), special.expit(point[1])
        logs = stats.binom.logpmf(left, before, leaving)
        logs += stats.poisson.logpmf(after - before + left, arrivals)
        return -special.logsumexp(logs, axis=1).sum()

    origin = [np.log(start[0]), special.logit(start[1])]
    return -optimize.minimize(loss, origin, method="Nelder-Mead").fun


def rows():
    for size, arrivals, leaving in (("near 17", 1.2, 1 / 14), ("near 7,000", 500, 1 / 14)):
        rng, counts = np.random.default_rng(0), [round(arrivals / leaving)]
        for _ in range(300):
            counts.append(counts[-1] + rng.poisson(arrivals) - rng.binomial(counts[-1], leaving))
        counts = np.array(counts)

        def fit(counts=counts):
            sample = Sample.of(Dataset(Question.SEQUENCE, ValueKind.COUNTS, counts), 1)
            return create(f"rule:{ACTIVE_USERS}").fit(sample).log_likelihoods(sample).sum()

        ours, found = best_time(fit, repeats=3)
        theirs, expected = best_time(
            lambda c=counts, s=(arrivals, leaving): by_scipy(c, s), repeats=2
        )
        np.testing.assert_allclose(found, expected, atol=1e-3)
        yield Row(f"Fit a count rule, 300 steps {size}", ours, "SciPy, by hand", theirs, 2)
