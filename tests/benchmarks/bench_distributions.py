"""Normal mixture EM beside scikit-learn, and the default comparisons of numbers and curves."""

import warnings

import numpy as np
from sklearn.mixture import GaussianMixture

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting.comparison import compare
from engine.fitting.distributions import mixture_em
from engine.fitting.registry import create
from tests.benchmarks.harness import Row, best_time

START = np.array([[1 / 3] * 3, [-1.0, 1.0, 4.0], [1.0] * 3])


def draws(size):
    rng = np.random.default_rng(0)
    chosen = rng.choice(3, size, p=[0.3, 0.5, 0.2])
    return rng.normal(np.array([-2.0, 1.0, 5.0])[chosen], np.array([1.0, 0.7, 1.5])[chosen])


def mixture_rows():
    x, steps = draws(200_000), 51

    def ours():
        """Plain EM on every value: no binning, no leaps. A cycle is three steps."""
        mixtures, free = START[None].copy(), np.full((3, 3), np.nan)
        mixture_em.climb(x, np.ones(len(x)), mixtures, free, 0.0, steps // 3, -np.inf, 1.0)
        return mixtures[0]

    def peer():
        start = {
            "weights_init": START[0],
            "means_init": START[1, :, None],
            "precisions_init": START[2],
        }
        model = GaussianMixture(
            3,
            covariance_type="spherical",
            max_iter=steps,
            tol=0,
            reg_covar=0,
            init_params="random_from_data",
            **start,
        )
        with warnings.catch_warnings(action="ignore"):
            return model.fit(x[:, None])

    def whole_search():
        sample = Sample.of(Dataset(Question.DISTRIBUTION, ValueKind.NUMBERS, x))
        return create("mixture:3").fit(sample).log_likelihoods(sample).mean()

    (time, found), (peer_time, model) = best_time(ours), best_time(peer, 3)
    expected = [model.weights_, model.means_[:, 0], np.sqrt(model.covariances_)]
    np.testing.assert_allclose(found, expected, rtol=1e-8)
    work = "Normal mixture EM, 3 components, 200,000 values"
    yield Row(f"{work}, {steps} iterations", time, "scikit-learn", peer_time, 4)
    time, height = best_time(whole_search)
    assert height >= model.score(x[:, None]) - 1e-9
    note = "ours searches every start to convergence; the peer runs one"
    yield Row(f"{work}, the whole fit", time, "scikit-learn", peer_time, note=note)


def comparison_rows():
    for size in (100, 1_000_000):
        values, x = draws(size) + 20, np.linspace(0, 30, size)
        y = np.sin(2 * np.pi * x) + x / 10 + values
        curve = {"columns": {"x": x}, "x": "x"}
        cases = {
            "numbers": (Question.DISTRIBUTION, ValueKind.NUMBERS, values, {}),
            "counts": (Question.DISTRIBUTION, ValueKind.COUNTS, values.round(), {}),
            "curves": (Question.CURVE, ValueKind.NUMBERS, y, curve),
            "curves in time": (Question.CURVE, ValueKind.NUMBERS, y, {**curve, "x_is_time": True}),
        }
        for name, (*arguments, more) in cases.items():
            time, table = best_time(lambda a=arguments, m=more: compare(Dataset(*a, **m)), 3)
            assert table.recommended
            yield Row(
                f"Default comparison of {name}, {size:,} values",
                time,
                budget=1.0 if size == 100 else None,
                note=f"{len(table.rows)} models, 5 folds",
            )


def rows():
    yield from mixture_rows()
    yield from comparison_rows()
