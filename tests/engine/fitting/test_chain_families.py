"""Counting, the reversible chain, and chains from the editor."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from engine.building import to_chain
from engine.data.dataset import Dataset, Sample
from engine.fitting import registry
from engine.fitting.chosen import opened, row_blocks
from engine.fitting.comparison import compare
from engine.fitting.markov.transitions import count
from engine.fitting.plan import Plan
from engine.fitting.verdict import verdict
from engine.formats import write_model
from engine.model import Model
from engine.presentation.blocks import Table
from engine.presentation.figures import Figure


def from_counts(counts):
    names = "abcdefgh"[: len(counts)]
    pairs = Dataset.from_sequences([x + y for x in names for y in names])
    return replace(pairs, weights=np.ravel(counts).astype(float))


def fitted(name, data, editor=None):
    return registry.create(name, editor=editor).for_data(data).fit(Sample.of(data, 1))


def matrix_of(fit):
    table = fit.transitions.dense()
    return table / table.sum(axis=1, keepdims=True)


def drawn(*rows):
    edges = {(x, y): text for x, row in enumerate(rows) for y, text in enumerate(row) if text}
    return Model.from_formulas("abcdefgh"[: len(rows)], edges)


def table_named(blocks, title):
    table = next(each for each in blocks if isinstance(each, Table) and each.title == title)
    return {column.name: column.values for column in table.columns}


@given(
    st.lists(st.lists(st.sampled_from(["0", "1", "2", None]), min_size=1), min_size=1, max_size=4),
    st.integers(0, 3),
    st.sampled_from([3, 30, 3000]),
)
def test_counting_matches_a_plain_loop(sequences, order, size):
    runs = (s[i : i + order + 1] for s in sequences for i in range(len(s) - order))
    expected = Counter(", ".join(run) for run in runs if None not in run)
    data = Dataset.from_sequences(sequences, [str(n) for n in range(size)])
    counts = count(data, order)
    longer = replace(counts, order=order + 1)
    names = (longer.context_name(key, data.states) for key in counts.keys)
    assert dict(zip(names, counts.masses, strict=True)) == expected


@pytest.mark.parametrize(("size", "order"), [(4, 0), (4, 1), (4, 3), (200, 2)])
@pytest.mark.parametrize("shape", [(1, 600_001), (3, 200_001), (200_001, 3)])
def test_counting_long_data_with_gaps(size, order, shape):
    paths = np.random.default_rng(0).integers(-1, size, size=shape)
    data = Dataset.from_paths(paths, [str(n) for n in range(size)])
    for lag in {min(order, shape[1] - 1), min(order + 1, shape[1] - 1)} - set(range(order)):
        runs = np.lib.stride_tricks.sliding_window_view(paths, lag + 1, axis=1)
        whole = runs[(runs >= 0).all(axis=-1)][:, lag - order :]
        keys = np.ravel_multi_index(whole.T, (size,) * (order + 1))
        counts = count(data, order, None if lag == order else data.preceded(lag))
        assert np.array_equal((counts.keys, counts.masses), np.unique(keys, return_counts=True))
    assert count(data, order).masses.sum() == data.preceded(order).sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_reversible_chain_is_the_best_symmetric_flow(seed):
    counts = np.random.default_rng(seed).integers(1, 10 ** (seed + 1), (4, 4))

    def chain(logs):
        return special.softmax(logs.reshape(4, 4) + logs.reshape(4, 4).T, axis=1)

    def loss(logs):
        return -(counts * np.log(chain(logs))).sum() / counts.sum()

    best = optimize.minimize(loss, np.zeros(16), tol=1e-12)
    fit = fitted("reversible", from_counts(counts))
    assert matrix_of(fit) == pytest.approx(chain(best.x), abs=1e-5)
    assert fit.parameters == 9


def test_the_reversible_chain_keeps_absorbing_states_and_one_way_steps():
    counts = np.array([[5, 3, 1], [2, 4, 2], [0, 0, 7]])
    fit = fitted("reversible", from_counts(counts))
    assert matrix_of(fit) == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


def test_a_drawn_chain_is_matched_by_name_and_has_no_parameters():
    editor = Model.from_formulas(
        ["z", "B", "a"], {(0, 0): "1", (1, 2): "1/4", (1, 0): "rest", (2, 1): "1"}
    )
    table = compare(Dataset.from_sequences(["ababa"]), editor=editor)
    row = next(row for row in table.rows if row.candidate.name == "chain")
    assert (row.parameters, row.score.log_likelihood) == (0, pytest.approx(2 * np.log(1 / 4)))
    assert row.score.log_evidence == row.score.log_likelihood
    assert row_blocks(table, row)


def test_a_drawn_chain_names_the_step_that_it_forbids_and_the_state_that_it_lacks():
    editor = drawn(["", "1"], ["1/2", "1/2"])
    row = compare(Dataset.from_sequences(["abbaab"]), Plan.of(["chain"]), editor).rows[0]
    assert row.score.log_likelihood == -np.inf and "“a” → “a”" in row.remarks[0]
    other = Dataset.from_sequences(["abcabc"])
    assert "“c”" in compare(other, Plan.of(["chain"]), editor).rows[0].failure
    assert "chain" not in [row.candidate.name for row in compare(other, editor=editor).rows]


@pytest.mark.parametrize("suffix", [".chain", ".csv"])
def test_a_chain_fitted_to_these_data_does_not_compete_for_free(tmp_path, suffix):
    data = Dataset.from_paths(np.random.default_rng(0).integers(3, size=300), "abc", "one.csv")
    first = compare(data, Plan.of(["markov:1"]))
    path = tmp_path / f"fit{suffix}"
    write_model(opened(first, first.rows[0]).model, path)
    plain, again = compare(data, Plan.of(["markov:1", f"chain:{path}"])).rows
    assert (again.parameters, again.holdout) == (6, plain.holdout)
    fresh = Dataset.from_paths(np.random.default_rng(1).integers(3, size=300), "abc", "two.csv")
    assert compare(fresh, Plan.of([f"chain:{path}"])).rows[0].parameters == 0


def test_a_fitted_chain_is_still_known_after_an_edit_or_a_filter():
    data = Dataset.from_paths(np.random.default_rng(0).integers(2, size=99), "ab", "one.csv")
    first = compare(data, Plan.of(["markov:1"]))
    model = opened(first, first.rows[0]).model
    edited = replace(model, edges={**model.edges, (0, 0): "0.5", (0, 1): "0.5"})
    for each in (data, data.subset(np.arange(99) < 70)):
        assert compare(each, Plan.of(["chain"]), edited).rows[0].parameters == 2


def test_parameters_are_fitted_with_the_binomial_interval():
    editor = drawn(["rest", "α"], ["α", "rest"])
    data = from_counts([[70, 20], [40, 70]])
    table = compare(data, Plan.of(["fitted"]), editor)
    found = table_named(row_blocks(table, table.rows[0]), "Parameters")
    interval = stats.norm.interval(0.95, 0.3, np.sqrt(0.3 * 0.7 / 200))
    assert [*found["Estimate"], *found["2.5%"], *found["97.5%"]] == pytest.approx([0.3, *interval])
    model = opened(table, table.rows[0]).model
    assert model.edges == editor.edges and float(model.values["α"]) == pytest.approx(0.3)
    assert compare(data, Plan.of(["chain"]), model).rows[0].parameters == 1


@pytest.mark.parametrize(
    ("rows", "counts", "expected", "free"),
    [
        ((["p", "q"], ["q", "p"]), [[6, 2], [1, 3]], [[0.75, 0.25], [0.25, 0.75]], 1),
        ((["p*q", "rest"], ["1", ""]), [[1, 4], [4, 0]], [[0.2, 0.8], [1, 0]], 1),
        (
            (["p", "q", "rest"], ["1", "", ""], ["1", "", ""]),
            [[3, 7, 0], [7, 0, 0], [1, 0, 0]],
            [[0.3, 0.7, 0], [1, 0, 0], [1, 0, 0]],
            2,
        ),
        ((["p^2", "1-p^2"], ["p", "1-p"]), [[1, 24], [5, 20]], [[0.04, 0.96], [0.2, 0.8]], 1),
    ],
    ids=["tied sum", "unidentifiable", "boundary", "nonlinear"],
)
def test_awkward_parameters(rows, counts, expected, free):
    data = from_counts(counts)
    fit = fitted("fitted", data, drawn(*rows))
    assert matrix_of(fit) == pytest.approx(np.array(expected), abs=1e-6)
    assert to_chain(fit.as_model(data)).dense() == pytest.approx(np.array(expected), abs=1e-5)
    assert fit.parameters == free


def test_a_second_order_chain_opens_on_pairs():
    table = compare(Dataset.from_sequences(["aabaabaab"]), Plan.of(["markov:2"]))
    chain = to_chain(opened(table, table.rows[0]).model)
    assert chain.states == ("a, a", "a, b", "b, a")
    assert chain.dense().tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_the_stationary_interval_matches_the_delta_method():
    a, b, n = 0.2, 0.3, 5000
    table = compare(
        from_counts([[n * (1 - a), n * a], [n * b, n * (1 - b)]]), Plan.of(["markov:1"])
    )
    found = table_named(row_blocks(table, table.rows[0]), "Stationary distribution")
    error = np.sqrt((b**2 * a * (1 - a) + a**2 * b * (1 - b)) / n) / (a + b) ** 2
    assert found["Long-run share"] == pytest.approx([0.6, 0.4])
    assert found["97.5%"][0] - found["2.5%"][0] == pytest.approx(2 * 1.96 * error, rel=0.15)


def test_every_cell_of_a_heat_map_has_its_count_and_interval():
    counts = np.full((8, 8), 10)
    counts[0] = [1, 0, 299, 100, 0, 0, 0, 0]
    table = compare(from_counts(counts), Plan.of(["markov:1"]))
    figure = next(each for each in row_blocks(table, table.rows[0]) if isinstance(each, Figure))
    rare, never, _, quarter, *_ = figure.marks[0].texts[0]
    low, high = stats.binomtest(100, 400).proportion_ci(method="wilson")
    assert quarter.split() == [".25", "(100)", f"{low:.2f}–{high:.2f}".replace("0.", ".")]
    assert (rare.split()[0], never.split()[0]) == ("<.01", "0")


@pytest.mark.parametrize(("other", "warned"), [("ab", True), ("abz", False)])
def test_journeys_with_no_end_state_warn_that_the_last_page_looks_certain(other, warned):
    table = compare(Dataset.from_sequences(["abz", "baz", other] * 5), Plan.of(["markov:1"]))
    (note,) = opened(table, table.rows[0]).notes
    assert ("(end)" in note) == warned


def test_the_opened_chain_is_no_rival_to_the_row_it_came_from():
    data = from_counts([[90, 10], [20, 80]])
    first = compare(data)
    again = compare(data, editor=opened(first, first.recommended).model)
    assert len(again.rows) == len(first.rows) + 1
    assert verdict(again) == verdict(first)
