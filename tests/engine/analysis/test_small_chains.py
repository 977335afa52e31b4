import json
import subprocess
import sys
from fractions import Fraction
from math import prod
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import engine
from engine import Chain, Kind, MarkovError, cli
from engine.analysis.absorption import absorption
from engine.analysis.balance import balance, flows
from engine.analysis.classes import class_periods, classes, periods
from engine.analysis.exact import exact_hitting, exact_long_run
from engine.analysis.hitting import hitting
from engine.analysis.leaving import expected_total
from engine.analysis.long_run import converges, long_run
from tests.engine.analysis import textbook
from tests.engine.analysis.textbook import CASES, assert_close, chains

each_case = pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])


def floats(matrix):
    return np.array([[float(Fraction(value)) for value in row] for row in matrix])


def solve_json(capsys, *arguments):
    assert cli.run("solve", [*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def write_matrix(path, states, matrix):
    rows = [["", *states], *([name, *row] for name, row in zip(states, matrix, strict=True))]
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


@each_case
@pytest.mark.parametrize("convert", [list, floats])
def test_reference_cases_through_the_engine(case, convert):
    states = case["states"]
    chain = Chain.from_matrix(convert(case["matrix"]), states)
    laws = engine.stationary(chain).distributions
    assert list(periods(chain)) == [each["period"] for each in case["closed_classes"]]
    for law, right in zip(laws, case["closed_classes"], strict=True):
        assert_close(law, [right["stationary"].get(name, 0) for name in states])
    start = np.eye(chain.size)[chain.index(case["start"])]
    assert_close(long_run(chain, start).distribution, case["long_run"].values())
    result = hitting(chain, [chain.index(name) for name in case["targets"]])
    assert_close(result.probability, case["hitting"]["probability"].values())
    assert_close(result.mean, case["hitting"]["mean_steps"].values())
    assert balance(chain).holds == case["reversible"]


@each_case
def test_reference_cases_through_the_command_line(case, tmp_path, capsys):
    path = write_matrix(tmp_path / "case.csv", case["states"], case["matrix"])
    asked = [path, "--start", case["start"], *(f"--target={name}" for name in case["targets"])]
    found = solve_json(capsys, *asked)
    assert (found["states"], found["reversible"]) == (case["states"], case["reversible"])
    vectors = [(found["long_run"], case["long_run"])]
    vectors += [(found["hitting"][key], right) for key, right in case["hitting"].items()]
    for ours, right in zip(found["closed_classes"], case["closed_classes"], strict=True):
        assert (ours["states"], ours["period"]) == (right["states"], right["period"])
        vectors.append((ours["stationary"], right["stationary"]))
    for ours, right in vectors:
        assert list(ours) == list(right)
        assert_close(list(ours.values()), right.values())
    assert cli.run("solve", list(map(str, asked))) == 0
    assert "stationary distribution" in capsys.readouterr().out.splitlines()[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "c"], "no state “c”"),
        (["--target", "a", "--avoid", "a"], "both a target"),
        (["--avoid", "a"], "needs a --target"),
        (["--at", "2.5"], "whole number"),
        (["--at", "nan"], "must be from 0"),
    ],
)
def test_the_command_line_names_a_bad_question(arguments, cause, tmp_path, capsys):
    path = write_matrix(tmp_path / "two.csv", "ab", [[0.5, 0.5], [1, 0]])
    assert cli.run("solve", [str(path), *arguments]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out


def test_json_tells_a_huge_mean_from_an_infinite_one(tmp_path, capsys):
    rows = [[-1e-200, 1e-200, 0], [1, -1, 1e-200], [0, 0, 0]]
    found = solve_json(capsys, write_matrix(tmp_path / "q.csv", "abc", rows), "--target", "c")
    assert found["hitting"]["mean_time"]["a"] == "1.00000000000000e+400"
    assert found["closed_classes"][0]["period"] is None


@given(chains(), st.data())
def test_random_chains_agree_with_the_textbook(matrix, data):
    chain, size = Chain.from_matrix(floats(matrix)), len(matrix)
    closed, found = textbook.closed_classes(matrix), classes(chain)
    assert [found.members(k).tolist() for k in range(found.closed_count)] == closed
    assert class_periods(chain).tolist() == [textbook.period(matrix, x) for x in found.firsts]
    for law, members in zip(engine.stationary(chain).distributions, closed, strict=True):
        assert_close(law, textbook.stationary(matrix, members))
    start = data.draw(st.integers(0, size - 1))
    assert_close(
        long_run(chain, np.eye(size)[start]).distribution, textbook.long_run(matrix, start)
    )
    targets = data.draw(st.sets(st.integers(0, size - 1), min_size=1, max_size=2))
    avoid = data.draw(st.sets(st.integers(0, size - 1), max_size=1)) - targets
    chances, means = textbook.hitting(matrix, targets, avoid)
    result = hitting(chain, targets, avoid)
    assert_close(result.probability, chances)
    assert_close(result.mean_if_arriving, means)
    assert result.certain.tolist() == [chance == 1 for chance in chances]


@given(chains(smallest=250))
def test_products_that_underflow_lose_nothing(matrix):
    chain = Chain.from_matrix(floats(matrix))
    assert_close(long_run(chain, np.eye(chain.size)[0]).distribution, textbook.long_run(matrix, 0))
    assert_close(hitting(chain, [0]).probability, textbook.hitting(matrix, [0])[0])


@given(chains(smallest=2))
def test_fractions_are_the_textbook_ones(matrix):
    chain = Chain.from_matrix(matrix)
    exact, labels = exact_long_run(chain, {0: Fraction(1)}), classes(chain).labels
    mixture = {x: share * exact.class_weights[labels[x]] for x, share in exact.shares.items()}
    assert [mixture.get(x, 0) for x in range(chain.size)] == textbook.long_run(matrix, 0)
    chances, means = exact_hitting(chain, hitting(chain, [0]))
    right_chances, right_means = textbook.hitting(matrix, [0])
    assert [chances.get(x, 0) for x in range(chain.size)] == right_chances
    assert all(mean == right_means[x] for x, mean in means.items())


@given(chains(), st.randoms())
def test_reordering_the_states_changes_nothing(matrix, random):
    order = random.sample(range(len(matrix)), len(matrix))
    plain = Chain.from_matrix(floats(matrix))
    shuffled = Chain.from_matrix(floats(matrix)[np.ix_(order, order)])
    start = np.eye(plain.size)[0]
    assert_close(engine.stationary(shuffled).within, engine.stationary(plain).within[order])
    assert_close(
        long_run(shuffled, start[order]).distribution, long_run(plain, start).distribution[order]
    )
    assert_close(hitting(shuffled, [order.index(0)]).mean, hitting(plain, [0]).mean[order])
    assert balance(shuffled).holds == balance(plain).holds


@given(chains())
def test_balance_is_exact_and_its_witness_is_true(matrix):
    chain = Chain.from_matrix(matrix)
    result = balance(chain)
    assert result.holds == textbook.is_reversible(matrix)
    if result.one_way:
        x, y = result.one_way
        assert matrix[x][y] > 0 == matrix[y][x]
        assert classes(chain).recurrent[x]
    if loop := result.loop:
        edges = list(zip(loop.states, np.roll(loop.states, -1), strict=True))
        assert loop.forwards == prod(matrix[x][y] for x, y in edges) > loop.backwards
        assert loop.backwards == prod(matrix[y][x] for x, y in edges)
    law = np.sum([textbook.stationary(matrix, each) for each in textbook.closed_classes(matrix)], 0)
    pairs = zip(result.pairs.sources, result.pairs.targets, strict=True)
    assert_close(flows(chain)[0].floats, [law[x] * matrix[x][y] for x, y in pairs])


def test_a_tiny_imbalance_counts_only_when_entries_are_exact():
    third, nudge = Fraction(1, 3), Fraction(1, 10**25)
    matrix = [[third - nudge, third + nudge, third], [third] * 3, [third] * 3]
    assert not balance(Chain.from_matrix(matrix)).holds
    assert balance(Chain.from_matrix(floats(matrix))).holds


@pytest.mark.parametrize("digits", [15, 17])
@pytest.mark.parametrize("shift", [0, 1], ids=["steps", "rates"])
def test_a_reversible_matrix_saved_as_floats_is_still_reversible(digits, shift, tmp_path, capsys):
    weights = np.random.default_rng(0).random((5, 5))
    matrix = (weights + weights.T) / (weights + weights.T).sum(axis=1, keepdims=True)
    cells = [[f"{value:.{digits}g}" for value in row] for row in matrix - shift * np.eye(5)]
    assert solve_json(capsys, write_matrix(tmp_path / "m.csv", "abcde", cells))["reversible"]


def test_the_witness_is_a_short_loop_far_from_the_first_state():
    size = 60
    rates = np.roll(np.eye(size), 1, axis=1) + np.roll(np.eye(size), -1, axis=1)
    rates[29, 31], rates[31, 29] = 2, 1
    assert balance(Chain.from_matrix(rates, kind=Kind.RATES)).loop.states == (29, 31, 30)


@given(chains(smallest=0), st.data())
def test_a_limit_is_claimed_exactly_when_the_powers_settle(matrix, data):
    chain = Chain.from_matrix(floats(matrix))
    start = np.zeros(chain.size)
    start[list(data.draw(st.sets(st.integers(0, chain.size - 1), min_size=1)))] = 1
    start /= start.sum()
    late = start @ np.linalg.matrix_power(chain.matrix, 2**20)
    assert converges(chain, start) == np.allclose(late, late @ chain.matrix, rtol=0, atol=1e-9)


def test_a_periodic_class_entered_evenly_has_a_limit():
    chain = Chain.from_matrix([[0, 0.5, 0.5], [0, 0, 1], [0, 1, 0]])
    assert converges(chain, np.array([1.0, 0, 0]))
    assert not converges(chain, np.array([0.5, 0.5, 0]))


def test_absorption_in_the_drunkards_walk():
    result = absorption(Chain.from_matrix(CASES[4]["matrix"]))
    assert_close(result.mean.floats, [3, 4, 3])
    assert_close(result.by_class[0].floats, [3 / 4, 1 / 2, 1 / 4])
    assert_close(result.visits_to[0].floats, [3 / 2, 1, 1 / 2])


def test_totals_are_infinite_only_where_gains_can_go_on_for_ever():
    chain = Chain.from_matrix([[0.5, 0.25, 0.25, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]])
    inside = np.array([True, True, True, False])
    assert_close(expected_total(chain, inside, np.array([1.0, 0, -8, 5])), [-2, 0, -8, 0])
    assert_close(expected_total(chain, inside, np.array([1.0, 1, 2, 5])), [np.inf, np.inf, 2, 0])
    assert_close(expected_total(chain, inside, np.array([0.0, 1, 0, 0]), leak=1), [1 / 6, 1, 0, 0])


def test_subnormal_rates():
    chain = Chain.from_matrix([[0, 2.0**-1060], [2.0**-1062, 0]], kind=Kind.RATES)
    assert_close(engine.stationary(chain).within, [0.2, 0.8])


def test_hitting_needs_a_target():
    with pytest.raises(MarkovError, match="at least one target"):
        hitting(Chain.from_matrix([[1]]), [])


def test_a_small_chain_is_solved_without_the_slow_imports():
    script = (
        "import sys; from engine import cli;"
        "cli.run('solve', ['resources/examples/two_classes.chain', '--target', 'home']);"
        "assert not {'scipy', 'numba', 'sympy'} & sys.modules.keys()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(engine.__file__).parents[1], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
