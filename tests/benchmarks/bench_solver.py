"""Stationary distributions. Our time includes checking the raw matrix and finding the classes."""

import tracemalloc

import numpy as np
from deeptime.markov.tools.analysis import stationary_distribution
from quantecon import MarkovChain
from scipy import sparse
from scipy.sparse.linalg import splu

import engine
from tests.benchmarks.harness import Row, best_time
from tests.engine.analysis import known_chains


def ours(matrix):
    return engine.stationary(engine.Chain.from_matrix(matrix)).distributions[0]


def error(found, right):
    shown = right > 1e-300
    return float(np.abs(found[shown] / right[shown] - 1).max())


def timed(matrix, right):
    seconds, found = best_time(lambda: ours(matrix), repeats=9)
    assert error(found, right) < 1e-12
    return seconds, f"worst entry off by {error(found, right):.0e}"


def beside(work, matrix, right, name, peer, target, extra=""):
    seconds, note = timed(matrix, right)
    peer_seconds, found = best_time(lambda: peer(matrix))
    assert np.abs(found - right).sum() < 1e-4
    note += f", the peer's by {error(found, right):.0e}{extra}"
    return Row(f"Stationary law, {work}", seconds, name, peer_seconds, target, note=note)


def by_quantecon(matrix):
    return MarkovChain(matrix).stationary_distributions[0]


def by_deeptime(matrix):
    return stationary_distribution(sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix)


def by_splu(matrix):
    system = (sparse.eye_array(matrix.shape[0]) - matrix).T.tocsc()
    weights = np.append(1, splu(system[1:, 1:]).solve(-system[1:, [0]].toarray().ravel()))
    return weights / weights.sum()


def peak_megabytes(matrix):
    tracemalloc.start()
    ours(matrix)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rows():
    random = np.random.default_rng(0)
    dense = random.random((2_000, 2_000))
    dense /= dense.sum(axis=1, keepdims=True)
    right = by_quantecon(dense)
    yield beside("dense, 2,000 states", dense, right, "QuantEcon", by_quantecon, 12)
    yield beside("dense, 2,000 states", dense, right, "deeptime", by_deeptime, 1)
    tangle = known_chains.random_parts(8_000)
    yield beside("8,000 states, 6 random edges each", *tangle, "deeptime", by_deeptime, 50)
    line = known_chains.line(-np.arange(1_000_000))
    memory = f"; peak {peak_megabytes(line[0]):.0f} MB"
    yield beside("birth-death, 1,000,000 states", *line, "SciPy splu", by_splu, 2, memory)
    grid = known_chains.grid(random.integers(0, 3, (316, 316)))
    yield beside("316 x 316 grid, not reversible", *grid, "deeptime", by_deeptime, 1)
    wells = 6 * known_chains.two_wells(316)[:, None] - np.arange(316)
    for work, chain in {
        "band of 1,000,000 states, not reversible": known_chains.band(-np.arange(1_000_000)),
        "316 x 316 grid with two wells 1e300 deep": known_chains.grid(wells),
        "100,000 states, random edges": known_chains.random_parts(100_000),
        "two random halves joined by 1e-14": known_chains.random_parts(100_000, parts=2),
    }.items():
        seconds, note = timed(*chain)
        yield Row(f"Stationary law, {work}", seconds, note=note)
