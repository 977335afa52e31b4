import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from scipy import sparse, stats

from engine import Chain, Kind
from engine.analysis.evolution import distributions_at, transition_matrix
from engine.analysis.hitting import arrival_law, hitting
from engine.analysis.mixing import mixing_time
from engine.analysis.spectrum import spectrum
from engine.errors import LimitError
from tests.engine.analysis import known_chains, textbook
from tests.engine.analysis.textbook import assert_close, chains

STIFF = [[0, 1e3, 0, 0], [5e2, 0, 1e-9, 0], [0, 3e-9, 0, 1e-4], [2e-6, 0, 1.0, 0]]


def two_states(there, back, kind=Kind.STEPS):
    stay = 1 if kind is Kind.STEPS else 0
    return Chain.from_matrix([[stay - there, there], [back, stay - back]], kind=kind)


@given(chains(smallest=6))
def test_powers_are_the_exact_ones(matrix):
    chain, exact = Chain.from_matrix(matrix), np.array(matrix, dtype=object)
    steps = [0, 1, 2, 13]
    found = distributions_at(chain, np.eye(chain.size)[0], steps)
    for law, count in zip(found, steps, strict=True):
        assert_close(law, np.linalg.matrix_power(exact, count)[0])
    assert_close(transition_matrix(chain, 13).ravel(), np.linalg.matrix_power(exact, 13).ravel())


def test_rare_steps_add_up_though_the_diagonal_rounds_to_one():
    law = distributions_at(two_states(1e-20, 3e-20), np.array([1.0, 0]), [1e20])[0]
    assert_close(law[1:], [-math.expm1(-4) / 4])


@pytest.mark.parametrize("time", [1e-7, 0.003, 1, 12345.678, 3e9, 1e13])
def test_stiff_rates_match_high_precision(time):
    chain = Chain.from_matrix(STIFF, kind=Kind.RATES)
    with mpmath.workdps(80):
        rates = mpmath.matrix(STIFF)
        rates -= mpmath.diag([sum(rates[row, :]) for row in range(4)])
        right = np.array(mpmath.expm(rates * time).tolist(), dtype=float)
    assert_close(transition_matrix(chain, time).ravel(), right.ravel())
    assert_close(distributions_at(chain, np.eye(4)[0], [time])[0], right[0])


def test_a_large_pure_birth_chain_is_poisson():
    size = 20_000
    chain = Chain.from_matrix(
        sparse.diags_array([2.5], offsets=[1], shape=(size, size)), kind=Kind.RATES
    )
    times = [0, 0.1, 400]
    for law, time in zip(distributions_at(chain, np.eye(1, size)[0], times), times, strict=True):
        assert np.abs(law - stats.poisson.pmf(np.arange(size), 2.5 * time)).max() < 1e-13
    with pytest.raises(LimitError, match="can be followed up to about time"):
        distributions_at(chain, np.eye(1, size)[0], [1e12])
    assert_close(hitting(chain, [size - 1]).mean[:1], [(size - 1) / 2.5])


def test_arrival_is_geometric_for_steps_and_exponential_for_rates():
    times, start = np.array([0, 1, 2, 7]), np.array([1.0, 0])
    steps = arrival_law(two_states(0.25, 0.5), start, [1], [], times)
    assert_close(steps.density, stats.geom.pmf(times, 0.25))
    assert_close(steps.arrived, stats.geom.cdf(times, 0.25))
    rates = arrival_law(two_states(3, 5, Kind.RATES), start, [1], [], times)
    assert_close(rates.density, stats.expon.pdf(times, scale=1 / 3))
    assert_close(rates.arrived, stats.expon.cdf(times, scale=1 / 3))


def test_avoided_states_end_a_run():
    chain = Chain.from_matrix([[0, 0.5, 0.5], [0, 0, 1], [1, 0, 0]])
    assert_close(arrival_law(chain, np.eye(3)[0], [2], [1], [1, 50]).arrived, [0.5, 0.5])


@given(chains(smallest=0))
def test_the_mixing_time_is_the_first_step_within_a_quarter(matrix):
    closed, time = textbook.closed_classes(matrix), mixing_time(Chain.from_matrix(matrix))
    if len(closed) > 1 or textbook.period(matrix, closed[0][0]) > 1:
        assert time is None
        return
    law = np.array(textbook.stationary(matrix, closed[0]), dtype=float)
    powers = (np.linalg.matrix_power(np.array(matrix, dtype=float), n) for n in range(10**5))
    near = (np.abs(power - law).sum(axis=1).max() / 2 <= 0.25 + 1e-12 for power in powers)
    assert time == next(steps for steps, is_near in enumerate(near) if is_near)


def test_mixing_and_gap_of_two_states():
    rates, slow = two_states(1, 3, Kind.RATES), two_states(1e-20, 3e-20)
    assert mixing_time(rates) == pytest.approx(math.log(3) / 4, rel=1e-7)
    assert mixing_time(slow) == pytest.approx(math.log(3) / 4e-20, rel=1e-9)
    assert_close([spectrum(rates).gap, spectrum(slow).gap], [4, 4e-20])
    assert_close([spectrum(two_states(0.9, 0.8)).gap], [0.3])
    assert spectrum(two_states(1, 1)).gap == 0


def test_eigenvalues_of_a_walk_with_drift():
    size, up, down = 200, 0.1, 0.9
    matrix = np.diag([up] * (size - 1), 1) + np.diag([down] * (size - 1), -1)
    matrix[0, 0], matrix[-1, -1] = down, up
    right = [1, *(2 * math.sqrt(up * down) * np.cos(np.pi * np.arange(1, size) / size))]
    found = spectrum(Chain.from_matrix(matrix)).eigenvalues
    assert np.abs(np.sort_complex(found) - np.sort(right)).max() < 1e-12


def test_the_gap_between_deep_wells():
    matrix = known_chains.line(3 * known_chains.two_wells(30))[0].toarray()
    with mpmath.workdps(60):
        moves = mpmath.matrix((matrix - np.diag(matrix.diagonal())).tolist())
        values = mpmath.eig(moves - mpmath.diag([sum(moves[x, :]) for x in range(30)]), right=False)
    gap = sorted(float(-value.real) for value in values)[1]
    assert gap < 1e-15
    assert_close([spectrum(Chain.from_matrix(matrix)).gap], [gap], 1e-9)
