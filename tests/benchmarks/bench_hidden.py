import numpy as np
from hmmlearn.hmm import CategoricalHMM

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting.hidden.search import Observed, run_em
from engine.fitting.registry import create
from tests.benchmarks.harness import Row, best_time


def peer_model(model, iterations):
    peer = CategoricalHMM(
        4, n_iter=iterations, tol=-np.inf, init_params="", implementation="scaling"
    )
    peer.startprob_, peer.transmat_, peer.emissionprob_ = model[:, 0], model[:, 1:5], model[:, 5:]
    return peer


def random_model(rng):
    moves = 0.7 * np.eye(4) + 0.3 * rng.dirichlet(np.ones(4), 4)
    return np.column_stack([np.full(4, 0.25), moves, rng.dirichlet(np.ones(6), 4)])


def rows():
    rng = np.random.default_rng(0)
    symbols = peer_model(random_model(rng), 1).sample(200_000, random_state=0)[0]
    start = random_model(rng)

    def data():
        return Dataset(Question.SEQUENCE, ValueKind.STATES, symbols[:, 0], states="abcdef")

    ours, found = best_time(lambda: run_em(Observed.of(data()), start, 20, 0.0))
    theirs, peer = best_time(lambda: peer_model(start.copy(), 20).fit(symbols))
    np.testing.assert_allclose(found.model[:, 1:5], peer.transmat_, atol=1e-8)
    np.testing.assert_allclose(found.score, peer.monitor_.history[-1], rtol=1e-10)
    yield Row(
        "Hidden Markov EM, 4 states, 200,000 symbols, 20 iterations", ours, "hmmlearn", theirs, 3
    )

    whole, _ = best_time(lambda: create("hmm:4").fit(Sample.of(data())), repeats=1)
    yield Row("The same data, searched from 20 starts to convergence", whole)
