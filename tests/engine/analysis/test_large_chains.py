import mpmath
import numpy as np
import pytest
from scipy import sparse

import engine
from engine import Chain, Kind
from engine.analysis import graph
from engine.analysis.balance import balance
from engine.analysis.classes import periods
from engine.analysis.edges import Edges
from engine.analysis.elimination import Unsolved
from engine.analysis.hitting import hitting
from engine.analysis.iteration import Iteration
from engine.analysis.leaving import Leaving, class_weights
from engine.analysis.long_run import long_run
from engine.errors import LimitError
from engine.progress import Cancelled, Watch, watching
from tests.engine.analysis import known_chains as known
from tests.engine.analysis.textbook import assert_close


def rough(*shape):
    return np.random.default_rng(1).integers(0, 3, shape)


def dense(matrix, law):
    return matrix.toarray(), law


def shuffled(matrix, law):
    order = np.random.default_rng(2).permutation(len(law))
    return matrix[order][:, order], law[order]


def crowded(heights):
    """Every state has an edge to a large share of the others."""
    cycles = known.tangle(np.arange(len(heights)), np.random.default_rng(3), degree=200)
    return dense(*known.from_cycles(cycles, heights))


def layers(count, width):
    """Triangles among neighbouring levels, which makes large fronts."""
    random = np.random.default_rng(4)
    lows = random.integers(0, count - 1, (40 * count * width, 1))
    states = lows * width + random.integers(0, 2 * width, (len(lows), 3))
    return known.from_cycles([(states, 1)], -600 * (np.arange(count * width) // width))


CHAINS = {
    "a line with drift": lambda: known.line(np.arange(1_000_000)),
    "a line with two deep wells": lambda: known.line(known.two_wells(5_000)),
    "a band with two deep wells": lambda: shuffled(*known.band(known.two_wells(5_000))),
    "the same, held densely": lambda: dense(*known.band(known.two_wells(2_000))),
    "a grid": lambda: known.grid(rough(316, 316)),
    "a grid with wells": lambda: known.grid(40 * known.two_wells(70)[:, None] - np.arange(70)),
    "dense": lambda: crowded(rough(700)),
    "dense, with weights far apart": lambda: crowded(-500 * rough(300)),
    "wide levels, far apart": lambda: layers(4, 130),
    "wide levels": lambda: known.random_parts(1_400),
    "random edges": lambda: known.random_parts(100_000),
    "halves joined by 1e-14": lambda: known.random_parts(100_000, parts=2),
    "halves joined by one edge": lambda: known.random_parts(30_000, 2, link=1, bridges=1),
    "fifty weakly joined parts": lambda: known.random_parts(30_000, 50, link=1e-10),
    "a tangle with a long tail": lambda: known.tangle_with_tail(30_000, 3_000, slope=1),
}


@pytest.mark.parametrize("name", CHAINS)
def test_every_entry_is_right(name):
    matrix, law = CHAINS[name]()
    chain = Chain.from_matrix(matrix)
    assert_close(engine.stationary(chain).distributions[0], law)
    # Kac: the mean return time is 1/π.
    home = int(law.argmax())
    result = hitting(chain, [home])
    onward = chain.sparse[[home]]
    steps = (result.durations[onward.indices] * onward.data).total().floats
    assert_close(1 + steps, [1 / law[home]])


@pytest.mark.parametrize("capacity", [10, 100_000])
@pytest.mark.parametrize(
    ("arrivals", "service"), [(0.9, 1.0), (999.0, 1000.0), (1.0003, 1.0), (3, 1)]
)
def test_the_mm1k_queue_matches_its_closed_form(capacity, arrivals, service):
    rates = sparse.diags_array(
        [float(service), float(arrivals)], offsets=[-1, 1], shape=(capacity + 1,) * 2
    )
    chain = Chain.from_matrix(rates, kind=Kind.RATES)
    states = np.unique(np.linspace(0, capacity, 400).astype(int)).tolist()
    with mpmath.workdps(40):
        load = mpmath.mpf(arrivals) / service
        right = [(1 - load) * load**k / (1 - load ** (capacity + 1)) for k in states]
    assert_close(engine.stationary(chain).within[states], right)
    assert balance(chain).holds


def test_gamblers_ruin_past_the_range_of_floats():
    size = 3_000
    matrix = sparse.diags_array([0.75, 0.25], offsets=[-1, 1], shape=(size + 1,) * 2).tolil()
    matrix[0, :2], matrix[size, size - 1 :] = [1, 0], [0, 1]
    result = hitting(Chain.from_matrix(matrix), [size])
    with mpmath.workdps(40):
        right = 2 / (mpmath.mpf(3) ** size - 1)
        assert abs(mpmath.mpf(str(result.chances.decimal(1))) / right - 1) < 1e-12
    # Given that it arrives, the walk has the opposite drift.
    assert_close(result.mean_if_arriving[[1]], [2 * (size - 2)])
    assert result.mean[1] == np.inf


def test_a_million_absorbing_states():
    size = 1_000_000
    shares = np.arange(size) / (size * (size - 1) / 2)
    matrix = sparse.vstack([sparse.csr_array(shares[None]), sparse.eye_array(size).tocsr()[1:]])
    chain = Chain.from_matrix(matrix)
    laws = engine.stationary(chain).distributions
    assert len(laws) == size - 1
    assert np.flatnonzero(laws[-1]).tolist() == [size - 1]
    assert_close(long_run(chain, (np.arange(size) == 0) * 1.0).distribution, shares)
    assert balance(chain).trivial


def test_a_row_of_a_million_equal_entries_sums_without_drift():
    size = 1_000_000
    entries = (np.full(size - 1, 0.1), (np.zeros(size - 1, int), np.arange(1, size)))
    chain = Chain.from_matrix(sparse.csr_array(entries, shape=(size, size)), kind=Kind.RATES)
    assert_close(hitting(chain, [5]).probability[:1], [1 / (size - 1)], 1e-14)


def test_many_closed_classes_of_mixed_sizes():
    weather = [[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]]
    tangle, law = known.random_parts(3_000)
    small = sparse.kron(sparse.eye_array(50_000), sparse.csr_array(weather))
    chain = Chain.from_matrix(
        sparse.block_diag([small, tangle, sparse.csr_array([[0, 1], [1, 0]])])
    )
    right = np.concatenate([np.tile(np.array([15, 40, 62]) / 117, 50_000), law, [0.5, 0.5]])
    assert_close(engine.stationary(chain).within, right)
    assert periods(chain).tolist() == [1] * 50_001 + [2]


def test_a_large_periodic_tangle():
    random, half = np.random.default_rng(5), 10_000
    tours = [
        np.stack([random.permutation(half), half + random.permutation(half)], 1) for _ in range(4)
    ]
    matrix, law = known.from_cycles(
        [(tour.reshape(1, -1), 1) for tour in tours], np.zeros(2 * half, int)
    )
    chain = Chain.from_matrix(2 * (matrix - sparse.diags_array(matrix.diagonal())))
    assert periods(chain).tolist() == [2]
    assert_close(engine.stationary(chain).within, law)


def test_a_slow_leak_from_a_tangle():
    matrix, _ = known.random_parts(20_000, parts=2)
    system = Leaving(graph.without_diagonal(matrix), np.full(20_000, 1e-20))
    assert_close(system.totals(np.ones(20_000)).floats, np.full(20_000, 1e20))


@pytest.mark.parametrize("seed", range(12))
def test_iteration_is_right_or_gives_up(seed):
    random = np.random.default_rng(seed)
    parts, link = random.choice([2, 7, 40]), random.choice([1, 1e-4, 1e-9, 1e-40])
    matrix, law = known.random_parts(2_000, parts, link, bridges=1, seed=seed)
    edges, answers = Edges.of(graph.without_diagonal(matrix)), []
    for patient in (False, True):
        try:
            answers.append(Iteration(class_weights, patient).weights(edges))
        except Unsolved:
            assert not patient
    for weights in answers:
        assert_close((weights / weights.total()).floats, law)


def test_a_chain_past_every_method_is_refused():
    # Tangled levels too wide to eliminate, whose weights span more than floats do.
    random, width = np.random.default_rng(6), 12_000
    levels = np.arange(4 * width).reshape(4, width)
    cycles = [cycle for level in levels for cycle in known.tangle(level, random)]
    cycles += [(levels[[k, k + 1]].T, 1) for k in range(3)]
    matrix, _ = known.from_cycles(cycles, np.repeat([0, -700, -1400, -2100], width))
    with pytest.raises(LimitError, match="No accurate answer"):
        engine.stationary(Chain.from_matrix(matrix))


def test_a_large_solve_can_be_cancelled():
    chain = Chain.from_matrix(known.grid(rough(60, 60))[0])
    with watching(Watch(cancelled=True)), pytest.raises(Cancelled):
        engine.stationary(chain)
    assert balance(chain).loop.forwards > balance(chain).loop.backwards
    assert len(balance(chain).loop.states) == 4
