"""The Markov families against values from R and from exact arithmetic."""

import csv
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from engine.analysis.hitting import hitting
from engine.building import to_chain
from engine.data.dataset import Dataset, Sample
from engine.files import RESOURCES
from engine.fitting import registry
from engine.fitting.chosen import opened, row_blocks
from engine.fitting.comparison import compare
from engine.fitting.holdout import Holdout
from engine.fitting.markov.describing import wilson
from engine.fitting.markov.transitions import count
from engine.fitting.plan import Plan
from engine.fitting.summary import Scale, holdout_score
from engine.presentation.blocks import Text

FITS = json.loads((Path(__file__).parents[2] / "cases" / "fits.json").read_text())
SMALL = {case["name"]: case for case in FITS["small cases"]}
FILES = ["alofi_rain.csv", "seattle_weather.csv", "preproglucacon.csv", "holson.csv"]
ORDERS = [f"markov:{order}" for order in range(4)]


def bundled(name):
    rows = list(csv.reader((RESOURCES / "datasets" / name).read_text().splitlines()))[1:]
    wide = name == "holson.csv"
    return Dataset.from_sequences([row[1:] for row in rows] if wide else [[r[-1] for r in rows]])


def small(name):
    case = SMALL[name]
    padding = "0" if name == "padded rows" else None
    sequences = [[None if x == padding else x for x in each] for each in case["sequences"]]
    return Dataset.from_sequences(sequences, case["states"]), case["answer"]


def exactly(expected):
    return pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("name", FILES)
def test_counts_and_likelihoods(name):
    data, known = bundled(name), FITS[name]
    assert count(data).dense().tolist() == known["counts"]
    alone = compare(data, Plan.of(["markov:1"])).rows[0]
    assert alone.score.log_likelihood == exactly(known["markov:1 alone"])
    together, table = known["orders 0 to 3 together"], compare(data)
    assert [row.candidate.name for row in table.rows[:4]] == ORDERS
    assert table.sample.size == together["observations"]
    assert [r.score.log_likelihood for r in table.rows[:4]] == exactly(together["log_likelihood"])
    assert [row.score.bic for row in table.rows[:4]] == exactly(together["bic"])


def test_alofi_evidence_ignores_the_pseudo_count_and_holdout_matches():
    plan = Plan(Plan.of(ORDERS).candidates, {"pseudo_count": 1.0}, Holdout(folds=1))
    table = compare(bundled("alofi_rain.csv"), plan)
    *_, evidence, holdout = FITS["alofi_rain.csv"].values()
    assert [row.holdout for row in table.rows] == exactly(holdout)
    for each in (table, compare(table.data, Plan(plan.candidates, {"pseudo_count": 7.0}))):
        assert [row.score.log_evidence for row in each.rows] == exactly(evidence)
    bits, perplexity, behind = (
        holdout_score(table, table.rows[0], scale)
        for scale in (Scale.BITS, Scale.PERPLEXITY, Scale.DIFFERENCE)
    )
    assert bits == exactly(-holdout[0] / 220 / math.log(2))
    assert perplexity == exactly(2**bits)
    assert behind == exactly(holdout[0] - holdout[2])


def test_one_posterior_column_uses_one_method():
    table = compare(bundled("alofi_rain.csv"))
    assert not table.posterior.exact
    weights = np.exp([(2100 - row.score.bic) / 2 for row in table.rows])
    assert table.posterior.probabilities == exactly(tuple(weights / weights.sum()))
    assert table.rows[1].score.log_evidence is not None


@pytest.mark.parametrize(
    "name",
    ["missing values", "a state that is never left", "padded rows", "error bars at zero counts"],
)
def test_small_counts_open_as_exact_fractions(name):
    data, answer = small(name)
    assert count(data).dense().tolist() == answer["counts"]
    table = compare(data, Plan.of(["markov:1"]))
    chain = to_chain(opened(table, table.rows[0]).model)
    for state, row in enumerate(answer["mle"]):
        expected = {state: 1} if row is None else dict(enumerate(map(Fraction, row)))
        assert chain.exact[state] == {target: p for target, p in expected.items() if p}


def test_a_row_with_no_data_is_marked_and_the_user_chooses():
    data, answer = small("a state that is never left")
    table = compare(data, Plan.of(["markov:1"]))
    opening = opened(table, table.rows[0])
    assert "“end”" in opening.notes[0]
    assert Text(opening.notes[0], "warning") in row_blocks(table, table.rows[0])
    expected = [float(Fraction(each)) for each in answer["mean_steps_to_end_if_absorbing"]]
    assert list(hitting(to_chain(opening.model), [2]).mean) == exactly(expected)
    blank = compare(data, Plan(table.plan.candidates, {"empty_rows": "Leave empty, to fill in"}))
    assert all(source != 2 for source, _ in opened(blank, blank.rows[0]).model.edges)


def test_an_event_unseen_in_training():
    train, answer = small("an event unseen in training")
    holdouts = SMALL["an event unseen in training"]["holdout"]
    for sequence, expected in zip(holdouts, answer["add_one_likelihood"], strict=True):
        test = Sample.of(Dataset.from_sequences([sequence], train.states), 1)
        plain, smoothed = (
            registry.create("markov:1", {"pseudo_count": each}).predictor(Sample.of(train, 1))
            for each in (0.0, 1.0)
        )
        assert plain.log_likelihoods(test).sum() == -math.inf
        assert math.exp(smoothed.log_likelihoods(test).sum()) == exactly(float(Fraction(expected)))


def test_orders_on_the_same_observations():
    data, answer = small("orders on the same observations")
    table = compare(data, Plan.of(ORDERS[:3]))
    assert table.posterior.exact
    for row, known in zip(table.rows, answer.values(), strict=True):
        assert row.parameters == known["parameters"]
        assert row.score.log_likelihood == exactly(math.log(Fraction(known["max_likelihood"])))
        assert row.score.bic == exactly(known["bic_float"])
        assert row.score.log_evidence == exactly(math.log(Fraction(known["evidence"])))
        assert table.probability(row) == exactly(float(Fraction(known["posterior"])))


def test_wilson_interval_at_a_zero_count():
    low, high = wilson(np.array([0.0]), np.array([2.0]))
    assert [*low, *high] == exactly(
        SMALL["error bars at zero counts"]["answer"]["wilson_b_to_b_float"]
    )
