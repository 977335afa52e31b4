import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from engine.building import to_chain
from engine.data.catalogue import DATASETS
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.hidden import search
from engine.fitting.hidden.family import HiddenFit
from engine.fitting.registry import create

FITS = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text())
QUAKES = np.loadtxt(DATASETS / "earthquakes.csv", delimiter=",", skiprows=1)[:, 1]
INITIAL = np.array([0.5, 0.2, 0.3])
MOVES = np.array([[0.7, 0.3, 0.0], [0.1, 0.6, 0.3], [0.25, 0.25, 0.5]])
LABELS = np.array([[0.9, 0.1], [0.4, 0.6], [0.05, 0.95]])
CASES = {
    ValueKind.STATES: (LABELS, [0, 1, -1, 1, 1, 0, 0, 1], lambda s, x: LABELS[s, int(x)]),
    ValueKind.COUNTS: (
        [[0.5], [3.0], [9.0]],
        [0, 4, np.nan, 11, 2, 0, 7, 1],
        lambda s, x: stats.poisson.pmf(x, [0.5, 3, 9][s]),
    ),
    ValueKind.NUMBERS: (
        [[-1, 0.5], [0, 1], [2, 2]],
        [-0.7, 0.4, np.nan, 3.1, 0.2, -1.2, 5.0, 0.9],
        lambda s, x: stats.norm.pdf(x, [-1, 0, 2][s], [0.5, 1, 2][s]),
    ),
}


def series(kind, values, **fields):
    states = ("a", "b") if kind is ValueKind.STATES else ()
    return Dataset(Question.SEQUENCE, kind, np.array(values), states=states, **fields)


def fitted(name, data, **options):
    sample = Sample.of(data)
    fit = create(name, options).fit(sample)
    return fit, sample.total(fit.log_likelihoods(sample))


def path_weights(values, present, emit):
    """The joint probability of the values and each hidden path."""
    emitted = [
        [emit(s, x) if seen else 1 for s in range(3)]
        for x, seen in zip(values, present, strict=True)
    ]
    return {
        path: INITIAL[path[0]]
        * np.prod([MOVES[step] for step in itertools.pairwise(path)])
        * np.prod([emitted[time][state] for time, state in enumerate(path)])
        for path in itertools.product(range(3), repeat=len(values))
    }


@pytest.mark.parametrize("kind", CASES)
def test_filtering_and_decoding_match_a_sum_over_all_paths(kind):
    emissions, values, emit = CASES[kind]
    data = series(kind, values, starts=[0, 5])
    fit = HiddenFit(parameters=0, model=np.column_stack([INITIAL, MOVES, emissions]))
    expected, best_path = [], []
    for first, stop in ((0, 5), (5, 8)):
        so_far = 1.0
        for end in range(first + 1, stop + 1):
            weights = path_weights(values[first:end], data.present[first:end], emit)
            if data.present[end - 1]:
                expected.append(np.log(sum(weights.values()) / so_far))
            so_far = sum(weights.values())
        best_path += max(weights, key=weights.get)
    assert fit.log_likelihoods(Sample.of(data)) == pytest.approx(expected, rel=1e-12)
    assert fit.decode(data).tolist() == best_path


def test_one_em_step_matches_expectations_over_all_paths():
    emissions, values, emit = CASES[ValueKind.STATES]
    data = series(ValueKind.STATES, values[:6])
    weights = path_weights(data.values, data.present, emit)
    starts, moves, emitted = np.zeros(3), np.zeros((3, 3)), np.zeros((3, 2))
    for path, weight in weights.items():
        starts[path[0]] += weight
        for step in itertools.pairwise(path):
            moves[step] += weight
        for state, value in zip(path, data.values, strict=True):
            emitted[state, value] += weight * (value >= 0)
    expected = np.column_stack(
        [starts / starts.sum(), *(each / each.sum(1, keepdims=True) for each in (moves, emitted))]
    )
    model = np.column_stack([INITIAL, MOVES, emissions])
    stepped = search.run_em(search.Observed.of(data), model, 1, 0.0)
    assert stepped.model == pytest.approx(expected, abs=1e-12)
    assert stepped.score == pytest.approx(np.log(sum(weights.values())))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("size", "parameters"), [(2, 5), (3, 11)])
def test_earthquakes_reach_the_best_known_optimum_from_any_seed(size, parameters, seed):
    fit, total = fitted(f"hmm:{size}", series(ValueKind.COUNTS, QUAKES), seed=float(seed))
    assert total == pytest.approx(
        FITS["earthquakes.csv"][f"hmm:{size}, free initial law"], abs=1e-4
    )
    assert (fit.parameters, fit.notes) == (parameters, ())
    assert to_chain(fit.as_model(series(ValueKind.COUNTS, QUAKES))).matrix == pytest.approx(
        fit.moves, abs=1e-5
    )


def test_a_million_values_do_not_underflow_and_give_back_their_model():
    rng = np.random.default_rng(0)
    hidden = np.cumsum(rng.random(1_000_000) < 0.02) % 2
    data = series(ValueKind.COUNTS, rng.poisson(np.array([2.0, 9.0])[hidden]))
    fit, total = fitted("hmm:2", data)
    assert -3e6 < total < -2e6
    assert fit.emissions(data).ravel() == pytest.approx([2, 9], rel=0.01)
    assert fit.moves[[0, 1], [1, 0]] == pytest.approx(0.02, rel=0.05)
    assert (fit.decode(data) == hidden).mean() > 0.98


def test_a_normal_state_cannot_collapse_on_a_repeated_value():
    values = np.r_[np.random.default_rng(1).normal(0, 1, 60), np.full(40, 5.0)]
    fit, total = fitted("hmm:2", series(ValueKind.NUMBERS, values))
    assert (
        fit.emissions(series(ValueKind.NUMBERS, values))[:, 1].min() >= 0.01 * values.std() - 1e-12
    )
    assert np.isfinite(total)
    assert "shrunk" in fit.flaw


def test_units_shift_the_likelihood_by_their_logarithm_only():
    values = np.loadtxt(DATASETS / "faithful.csv", delimiter=",", skiprows=1)[:, 1]
    plain, scaled = (fitted("hmm:2", series(ValueKind.NUMBERS, values * k))[1] for k in (1, 1e6))
    assert scaled == pytest.approx(plain - len(values) * np.log(1e6), abs=1e-4)


def test_a_search_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "_MOST_STEPS", 3)
    monkeypatch.setattr(search, "_SCREENING_STEPS", 3)
    assert "not converged" in fitted("hmm:3", series(ValueKind.COUNTS, QUAKES))[0].notes[0]


@pytest.mark.parametrize("name", ["hmm:0", "hmm:x", "hmm:99", "hmm"])
def test_a_bad_number_of_states_is_named(name):
    with pytest.raises(MarkovError, match="whole number from 1"):
        create(name)
