"""The comparison's own rules: fairness, holdout, the verdict, and failure."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.data.dataset import END, Dataset, Question, Sample, ValueKind
from engine.data.recipe import Recipe
from engine.data.setup import Choice
from engine.errors import MarkovError
from engine.fitting.chosen import data_table, row_blocks, strength_figure, synthetic
from engine.fitting.comparison import compare, comparing
from engine.fitting.holdout import Holdout, Scheme, scheme_for, splits
from engine.fitting.markov.estimates import PSEUDO_COUNT
from engine.fitting.markov.orders import MarkovOrder
from engine.fitting.plan import Plan
from engine.fitting.summary import posterior_blocks, ranking_table, summary_blocks, summary_json
from engine.fitting.tuning import holdout_curve
from engine.fitting.verdict import verdict
from engine.progress import Cancelled, Watch, watching

WEATHER = np.array([[0.2, 0.6, 0.2], [0.3, 0.0, 0.7], [0.0, 0.5, 0.5]])
CHAINS = Plan.of(["markov:0", "markov:1", "markov:2", "markov:3", "reversible"])


def walks(runs, steps, seed=0, matrix=WEATHER):
    rng = np.random.default_rng(seed)
    paths = np.zeros((runs, steps), int)
    for step in range(1, steps):
        paths[:, step] = (rng.random((runs, 1)) > matrix.cumsum(1)[paths[:, step - 1]]).sum(1)
    return Dataset.from_paths(paths, "abc")


def numbers(values, question=Question.DISTRIBUTION, **fields):
    return Dataset(question, ValueKind.NUMBERS, np.asarray(values), **fields)


def test_one_sequence_is_predicted_only_from_its_past():
    folds = splits(Sample.of(walks(1, 200), 2), Holdout())
    assert [(fold.train.data.size, fold.test.rows[0]) for fold in folds] == [
        (cut, cut) for cut in range(100, 200, 20)
    ]
    assert np.concatenate([fold.test.rows for fold in folds]).tolist() == list(range(100, 200))


def test_many_sequences_are_held_out_whole_and_once():
    sample = Sample.of(walks(23, 9), 1)
    folds = splits(sample, Holdout(seed=4))
    assert (sum(fold.held_out.astype(int) for fold in folds) == 1).all()
    for fold in folds:
        assert set(fold.test.data.lengths) == set(fold.train.data.lengths) == {9}
        assert len(fold.test.data.starts) + len(fold.train.data.starts) == 23
    again, other = (splits(sample, Holdout(seed=seed))[0].held_out for seed in (4, 5))
    assert (again == folds[0].held_out).all() and (other != again).any()


def test_sorted_numbers_are_shuffled_unless_x_is_time():
    x = np.arange(100.0)
    plain = Sample.of(numbers(x, Question.CURVE, columns={"x": x}, x="x"))
    assert np.ptp(splits(plain, Holdout())[0].test.values) > 50
    timed = Sample.of(replace(plain.data, x_is_time=True))
    assert scheme_for(timed) is Scheme.BLOCKS
    second = splits(timed, Holdout())[1]
    assert second.test.values.tolist() == list(range(20, 40))
    assert np.isnan(second.train.data.values[20:40]).all()


def test_counted_pairs_are_dealt_out_like_the_pairs_themselves():
    pairs = Dataset.from_sequences(["aa", "ab", "ba", "bb"])
    counted = replace(pairs, weights=np.array([300.0, 100, 50, 0]))
    table = compare(counted)
    first = next(row for row in table.rows if row.candidate.name == "markov:1")
    assert first.score.log_likelihood == pytest.approx(300 * math.log(0.75) + 100 * math.log(0.25))
    assert table.held_out_size == table.sample.size == 450
    assert all(fold.train.size + fold.test.size == 450 for fold in table.folds)
    assert table.recommended is first
    assert len(synthetic(table, first, 1).starts) == 450


def test_paths_that_never_occurred_give_nothing_to_score():
    data = replace(Dataset.from_sequences(["abab", "ab"]), weights=np.array([0.0, 9]))
    first, second = compare(data, Plan.of(["markov:1", "markov:2"])).rows
    assert first.score.observations == 9 and "3 values in a row" in second.failure


def test_default_orders_leave_four_fifths_of_the_transitions():
    for length, highest in ((5, 1), (6, 2), (10, 2), (11, 3)):
        assert compare(walks(30, length)).sample.lag == highest


def test_the_true_order_is_recommended_and_named():
    rng = np.random.default_rng(2)
    values = [0, 0]
    for _ in range(3000):
        values.append(values[-2] if rng.random() < 0.7 else rng.integers(3))
    table = compare(Dataset.from_paths(np.array(values), "abc"))
    assert table.recommended.title == table.most_probable.title == "Markov order 2"
    assert verdict(table).headline == "Recommended: Markov order 2."


def test_the_standard_error_is_that_of_the_paired_differences():
    x = np.random.default_rng(1).normal(size=40)
    table = compare(numbers(x), Plan.of(["normal:mean=0,sd=1", "normal:mean=1,sd=2"]))
    differences = stats.norm.logpdf(x) - stats.norm.logpdf(x, 1, 2)
    gap = table.gap(*table.rows)
    assert (gap.size, gap.error) == pytest.approx((differences.sum(), 40 * stats.sem(differences)))


def test_the_simplest_model_within_one_standard_error_is_chosen():
    for seed in range(40):
        table = compare(walks(40, 12, seed, np.full((3, 3), 1 / 3)), CHAINS)
        within = [r for r in table.rows if table.gaps[r].size <= max(table.gaps[r].error, 2)]
        assert table.recommended.parameters == min(row.parameters for row in within)
        assert ("cannot tell" in verdict(table).text) == (len(within) > 1)


def test_a_lead_that_comes_only_from_heavy_smoothing_is_a_tie():
    table = compare(Dataset.from_sequences([[str(n) for n in range(40)]]), CHAINS)
    assert table.recommended.title == "Markov order 0"


def test_zero_smoothing_scores_minus_infinity_and_names_the_event():
    data = Dataset.from_sequences(["abababababababababba"])
    table = compare(data, Plan((Choice("markov:1"),), {"pseudo_count": 0.0}))
    assert table.rows[0].holdout == -math.inf
    assert "“b” → “b”" in table.rows[0].remarks[0]
    assert math.isfinite(compare(data, Plan.of(["markov:1"])).rows[0].holdout)


def test_the_strength_plot_agrees_with_the_table():
    data = walks(1, 300)
    table = compare(data, Plan((Choice("markov:2"),), {"pseudo_count": 0.5}))
    scores = holdout_curve(table.rows[0].family, PSEUDO_COUNT, table.folds)
    line = strength_figure(table.rows[0], PSEUDO_COUNT, scores).marks[0]
    assert line.y[list(line.x).index(0.5)] == pytest.approx(table.rows[0].holdout)


def test_priors_move_the_posterior_by_bayes_rule_and_refit_nothing():
    data = walks(1, 25)
    even = compare(data, Plan.of(["markov:0", "markov:1"]))
    plan = Plan((Choice("markov:0", prior=99), Choice("markov:1")))
    (tilted,) = comparing(data, plan, earlier=even)
    assert tilted.rows[0].score is even.rows[0].score
    before, after = (np.divide(*each.posterior.probabilities) for each in (even, tilted))
    assert after == pytest.approx(99 * before)


def test_a_flawed_fit_is_never_recommended():
    table = compare(walks(1, 2000), Plan.of(["markov:0", "markov:1"]))
    plain, good = table.rows
    flawed = replace(good, score=replace(good.score, fit=replace(good.score.fit, flaw="Bad.")))
    marked = replace(table, rows=(plain, flawed))
    assert table.recommended is good
    assert marked.recommended is marked.most_probable is plain


def test_failures_leave_the_other_rows_standing(monkeypatch):
    fit = MarkovOrder.fit
    monkeypatch.setattr(MarkovOrder, "fit", lambda s, train: fit(s, train) if s.lag else 1 / 0)
    names = ["markov:0", "markov:30", "normal", "nonsense", "chain:absent.chain", "markov:1"]
    table = compare(walks(20, 6), Plan.of(names))
    assert [bool(row.failure) for row in table.rows] == [True] * 5 + [False]
    assert "Densities and probabilities" in table.rows[2].failure
    assert table.sample.lag == 1 and table.recommended is table.rows[-1]
    assert ranking_table(table).rows == 6
    assert row_blocks(table, table.rows[1])[0].text.startswith("It needs 31 values")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None, None], "no value"),
        (["a"], "only one value"),
        (["a"] * 50, "Every value is “a”"),
        ([str(n) for n in range(100_000)], "100,000 different labels"),
    ],
    ids=["empty", "one row", "one state", "all distinct"],
)
def test_data_with_nothing_to_learn_get_a_message(labels, message):
    with pytest.raises(MarkovError, match=message):
        compare(Dataset.from_sequences([labels]))


@pytest.mark.parametrize(
    "sequences", [["ab"], ["aba"], ["a", "b"], ["ab", "b"], [["a", None, "b"]], ["abc" * 9]]
)
def test_tiny_data_give_a_whole_answer(sequences):
    table = compare(Dataset.from_sequences(sequences))
    assert not any(row.failure for row in table.rows)
    assert summary_blocks(table) and posterior_blocks(table)
    assert all(row_blocks(table, row) for row in table.rows)
    assert "nan" not in verdict(table).text and json.dumps(summary_json(table))


def test_many_labels_are_stored_sparsely():
    values = (100_000 * np.random.default_rng(0).random(300_000) ** 3).astype(int)
    table = compare(Dataset.from_paths(values, [str(n) for n in range(100_000)]))
    assert [row.parameters for row in table.rows] == [99_999 * 100_000**k for k in range(3)]
    assert table.recommended.title == "Markov order 0"


def test_synthetic_journeys_all_end_and_save_without_the_end():
    journeys = [["home", END], ["home", "cart", "home", END], ["home", "cart", "buy", END]] * 40
    data = replace(Dataset.from_sequences(journeys, ["home", "cart", "buy", END]), end=3)
    table = compare(data, Plan.of(["markov:1"]))
    assert table.rows[0].parameters == 9
    made = synthetic(table, table.rows[0], 3)
    assert np.flatnonzero(made.values == 3).tolist() == (made.bounds[1:] - 1).tolist()
    assert made.lengths.max() > 4
    assert set(data_table(made).columns[-1].values) == {"home", "cart", "buy"}


def test_rows_appear_one_at_a_time_and_the_work_can_be_cancelled():
    watch = Watch()
    with watching(watch):
        stages = comparing(walks(1, 100), CHAINS)
        assert [sum(r.waiting for r in next(stages).rows) for _ in range(2)] == [5, 4]
        watch.cancelled = True
        with pytest.raises(Cancelled):
            next(stages)


def test_a_plan_survives_its_set_up_and_bad_settings_are_named():
    plan = Plan((Choice("markov:2", {}, 3.0),), {"pseudo_count": 0.5}, Holdout(1, 0.3, 9))
    setup = plan.setup(Recipe("rain.csv"))
    assert Plan.from_setup(setup) == plan
    with pytest.raises(MarkovError, match="“seed” must be a whole number"):
        Plan.from_setup(replace(setup, settings={"seed": "x"}))
    wrong = compare(walks(1, 50), replace(plan, shared={"pseudo_count": "x"}))
    assert "must be a number" in wrong.rows[0].failure


def test_a_fair_die_is_seldom_said_to_have_memory():
    rng, plan = np.random.default_rng(0), Plan.of(f"markov:{order}" for order in range(4))
    dice = [Dataset.from_paths(rng.integers(6, size=2000), "123456") for _ in range(40)]
    assert sum(compare(rolls, plan).recommended.family.lag > 0 for rolls in dice) <= 4


def test_strict_alternation_needs_no_hidden_states():
    assert compare(Dataset.from_sequences(["ab" * 50])).recommended.title == "Markov order 1"


def test_a_model_that_rules_out_a_held_out_value_does_not_tie():
    data = Dataset(
        Question.DISTRIBUTION, ValueKind.NUMBERS, np.random.default_rng(0).gamma(1, size=500)
    )
    plan = replace(Plan.of(["exponential", "lognormal"]), holdout=Holdout(1))
    values = data.values.copy()
    values[compare(data, plan).last_held_out.argmax()] = 1e5
    table = compare(data.with_values(values), plan)
    gap = table.gaps[table.rows[0]]
    assert 1e4 < gap.size < gap.error
    assert table.recommended.title == "Log-normal"


def test_a_constant_column_of_numbers_gets_no_recommendation():
    with pytest.raises(MarkovError, match=r"Every value is 2\.5"):
        compare(Dataset(Question.DISTRIBUTION, ValueKind.NUMBERS, np.full(30, 2.5)))
