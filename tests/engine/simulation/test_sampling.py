import csv
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, sparse, stats

from engine import Chain, MarkovError, cli, simulate
from engine.building import to_chain
from engine.counts.rule import CEILING, Rule
from engine.examples import load_example
from engine.files import RESOURCES
from engine.simulation import sampler
from engine.simulation.runs import Dynamics, Runs, Start

CASES = json.loads((Path(__file__).parents[2] / "cases" / "chains.json").read_text())
WEATHER = Chain.from_matrix([[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]], "rdg")
RATES = np.array([[-3, 2, 1], [0.5, -0.5, 0], [4, 4, -8]])


def random_matrix(size, density):
    random = np.random.default_rng(size)
    matrix = random.random((size, size)) * (random.random((size, size)) < density)
    matrix += np.roll(np.eye(size), 1, axis=1)
    return matrix / matrix.sum(axis=1, keepdims=True)


MATRICES = {
    **{
        case["name"]: np.array([list(map(Fraction, row)) for row in case["matrix"]])
        for case in CASES
    },
    "sparse": random_matrix(300, 0.02),
    "dense with gaps": random_matrix(210, 0.7),
}


@pytest.mark.parametrize("name", MATRICES)
def test_step_frequencies_match_the_matrix(name):
    chain = Chain.from_matrix(MATRICES[name])
    matrix, size = chain.dense(), chain.size
    paths = simulate(chain, 500, 2_000, start=np.ones(size), seed=1)
    pairs = (paths[:, :-1] * size + paths[:, 1:]).ravel()
    counts = np.bincount(pairs, minlength=size**2).reshape(size, size)
    assert not counts[matrix == 0].any()
    expected = counts.sum(axis=1, keepdims=True) * matrix
    common = expected > 5
    statistic = ((counts - expected)[common] ** 2 / expected[common]).sum()
    assert stats.chi2.sf(statistic, common.sum()) > 1e-4


@pytest.mark.parametrize(
    "process",
    [
        WEATHER,
        Chain.from_matrix(np.roll(np.eye(7), 1, axis=1)),
        Chain.from_matrix(random_matrix(300, 0.02)),
        to_chain(load_example("gamblers_ruin")),
        Rule.of("Binomial(X, 0.9) + Poisson(30)"),
    ],
)
def test_a_seed_gives_one_path_however_the_work_is_divided(process, monkeypatch):
    whole = simulate(process, 200_003, 3, start=2, seed=9)
    runs = Runs(Dynamics.of(process), Start.at(2), 3, 9)
    pieces = [runs.advance(200_003, most).paths[:, 1:] for most in [1, 7, *[999] * 201]]
    assert np.array_equal(np.hstack(pieces), whole[:, 1:])
    assert np.array_equal(simulate(process, 200_003, 1, start=2, seed=9), whole[:1])
    for cores in (1, 5):
        monkeypatch.setattr(sampler, "CORES", cores)
        assert np.array_equal(simulate(process, 200_003, 3, start=2, seed=9), whole)
    assert not np.array_equal(simulate(WEATHER, 99, seed=1), simulate(WEATHER, 99, seed=2))


def test_storage_does_not_change_the_path():
    matrix = random_matrix(300, 0.02)
    dense, packed = (Chain.from_matrix(each) for each in (matrix, sparse.csr_array(matrix)))
    assert np.array_equal(simulate(dense, 500, seed=4), simulate(packed, 500, seed=4))


def test_starts():
    assert simulate(WEATHER, 0, 2, start="g").tolist() == [[2], [2]]
    for start, expected in (
        ("stationary", np.array([15, 40, 62]) / 117),
        ({"g": 3, "r": 1}, [0.25, 0, 0.75]),
    ):
        first = simulate(WEATHER, 0, 100_000, start=start, seed=2)[:, 0]
        assert np.bincount(first) / 100_000 == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    "options",
    [
        *({"steps": steps} for steps in (-1, 2.5, 10**12)),
        *(
            {"start": start}
            for start in (3, -1, "sun", [1, 0], [0, 0, 0], [1, -1, 1], [np.nan] * 3)
        ),
        {"runs": 0},
        {"seed": -1},
    ],
)
def test_bad_requests_are_refused(options):
    with pytest.raises(MarkovError):
        simulate(WEATHER, **{"steps": 5, **options})


def test_rates_match_the_matrix_exponential():
    paths = simulate(Chain.from_matrix(RATES), 2, 50_000, seed=1)
    for time in (1, 2):
        shares = np.bincount(paths[:, time]) / 50_000
        assert shares == pytest.approx(linalg.expm(time * RATES)[0], abs=0.008)


def test_holding_times_are_exponential_and_do_not_depend_on_the_stretches():
    dynamics = Dynamics.of(Chain.from_matrix(RATES))
    paths, times = Runs(dynamics, Start.at(0), 2, 5).move(20_000)
    for state in range(3):
        held = np.diff(times)[paths[:, :-1] == state] * -RATES[state, state]
        assert stats.kstest(held, "expon").pvalue > 1e-4
    runs = Runs(dynamics, Start.at(0), 2, 5)
    for until in np.linspace(0.1, 500, 60):
        while runs.time < until:
            runs.advance(until, 7)
        coming = (times <= until).sum(axis=1)
        assert np.array_equal(runs.states, paths[[0, 1], coming - 1])
        assert np.array_equal(runs.next_jumps(), times[[0, 1], coming])


def test_a_large_chain_with_rates_stays_where_it_is_absorbed():
    rates = sparse.diags_array([-np.r_[np.ones(299), 0], np.ones(299)], offsets=[0, 1])
    assert simulate(Chain.from_matrix(rates), 500, 3, seed=1)[:, -1].tolist() == [299] * 3


def written(tmp_path, *arguments):
    output = tmp_path / "out.csv"
    assert cli.run("simulate", [*arguments, "-o", str(output)]) == 0
    return list(csv.DictReader(output.read_text().splitlines()))


def example(name):
    return str(RESOURCES / "examples" / f"{name}.chain")


@pytest.mark.parametrize("at_once", [16, 10**6])
def test_the_command_writes_the_engines_paths(tmp_path, capsys, monkeypatch, at_once):
    monkeypatch.setattr("engine.cli.simulate._VALUES_AT_ONCE", at_once)
    options = ["--steps", "40", "--runs", "3", "--seed", "7", "--start", "grey", "--json"]
    rows = written(tmp_path, example("weather"), *options)
    chain = to_chain(load_example("weather"))
    paths = simulate(chain, 40, 3, start="grey", seed=7)
    assert [(int(row["run"]), int(row["step"]), row["state"]) for row in rows] == [
        (run + 1, step, chain.states[state]) for (run, step), state in np.ndenumerate(paths)
    ]
    shares = json.loads(capsys.readouterr().out)["time_share"]
    assert shares["grey"] == pytest.approx(np.mean(paths[:, 1:] == 2))


def test_the_command_ends_a_run_that_explodes(tmp_path, capsys):
    rows = written(tmp_path, "--rule", "1000 X", "--steps", "9")
    assert [int(row["state"]) for row in rows] == [1, 10**3, 10**6, 10**9, CEILING]
    assert "1 run exploded" in capsys.readouterr().out


def test_the_command_times_each_jump(tmp_path):
    rows = written(tmp_path, example("mmck_queue"), "--steps", "30", "--seed", "1")
    assert len(rows) == 31
    assert (np.diff([float(row["time"]) for row in rows]) > 0).all()


@pytest.mark.parametrize(
    "arguments", [["--steps", "-3"], ["--steps", "3", "--runs", "0"], ["--steps", "1e30"], []]
)
def test_the_command_refuses_bad_sizes(arguments, capsys):
    assert cli.run("simulate", [example("weather"), *arguments]) == 2
    assert capsys.readouterr().err.count("\n") == 1
