"""Counting transitions, and whole comparisons of sequence models."""

import numpy as np
from deeptime.markov import TransitionCountEstimator

from engine.data.catalogue import EXAMPLES
from engine.data.dataset import Dataset, Question, ValueKind
from engine.data.loading import load
from engine.fitting.comparison import compare
from engine.fitting.markov.transitions import count
from engine.fitting.plan import Plan
from tests.benchmarks.harness import Row, best_time

CHAINS = ["markov:0", "markov:1", "markov:2", "markov:3"]


def names(size):
    return [str(state) for state in range(size)]


def counting(size):
    path = np.random.default_rng(0).integers(size, size=10_000_001, dtype=np.int32)
    kind = (Question.SEQUENCE, ValueKind.STATES)
    ours, counts = best_time(lambda: count(Dataset(*kind, path, states=names(size))), repeats=15)
    estimator = TransitionCountEstimator(1, "sliding")
    peer, model = best_time(lambda: estimator.fit_fetch(path))
    assert np.array_equal(counts.dense(), model.count_matrix)
    return Row(f"Count 10,000,000 transitions, {size:,} states", ours, "deeptime", peer, 8)


def orders(size, length):
    path = (size * np.random.default_rng(0).random(length) ** 2).astype(int)
    data = Dataset.from_paths(path, names(size))
    ours, table = best_time(lambda: compare(data, Plan.of(CHAINS)), repeats=2)
    assert table.recommended.title == "Markov order 0"
    return Row(f"Compare orders 0 to 3, {length:,} values, {size:,} states", ours)


def example(each):
    ours, table = best_time(
        lambda: compare(load(each.setup.recipe).dataset, Plan.from_setup(each.setup)), repeats=2
    )
    assert table.recommended
    return Row(f"Open “{each.title}” to a full table", ours, budget=1.0)


def rows():
    yield from map(counting, (10, 100, 1000))
    yield from (orders(5, 1_000_000), orders(5, 10_000_000), orders(20_000, 1_000_000))
    yield from map(example, EXAMPLES)
