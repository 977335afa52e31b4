"""What must hold for every family in the registry. A new family is picked up from its offers."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting import registry
from engine.fitting.chosen import opened, row_blocks
from engine.fitting.comparison import compare
from engine.fitting.holdout import Holdout, splits
from engine.fitting.plan import Plan
from engine.model import Model

SIZE = 240
EDITOR = Model.from_formulas(
    "abc",
    {(x, y): "rest" if x == y else "p/2" if y > x else "q/2" for x in range(3) for y in range(3)},
)


@cache
def example(question, kind):
    rng = np.random.default_rng(7)
    if kind is ValueKind.STATES:
        values = np.cumsum(rng.choice(3, SIZE, p=[0.65, 0.25, 0.1])) % 3
        if question is Question.SEQUENCE:
            return Dataset(question, kind, values, states="abc")
        times = np.cumsum(rng.uniform(0.5, 1.5, SIZE))
        return Dataset(question, kind, values, states="abc", starts=range(0, SIZE, 8), times=times)
    busy = np.cumsum(rng.random(SIZE) < 0.1) % 2
    if kind is ValueKind.COUNTS:
        return Dataset(question, kind, 1 + rng.poisson(6 + 4 * busy))
    if question is not Question.CURVE:
        return Dataset(question, kind, rng.gamma(30 + 30 * busy) / 10)
    t = 2000 + np.arange(SIZE) / 12
    y = (
        np.sin(2 * np.pi * t)
        + (t - 2000) / 20
        + np.convolve(rng.normal(size=SIZE), [1, 0.5], "same")
    )
    return Dataset(question, kind, y, columns={"t": t}, x="t", x_is_time=True, time_unit="year")


def cases():
    """The two simplest offers of each family, for each question and kind that it takes."""
    for keyword, entry in registry.FAMILIES.items():
        for use in entry.uses:
            for offer in entry.load().offers(keyword, example(*use), EDITOR)[:2]:
                yield pytest.param(offer, example(*use), id=f"{offer.name} {use[0]} {use[1]}")


CASES = list(cases())
every_family = pytest.mark.parametrize(("offer", "data"), CASES)


def family_of(offer, data):
    return registry.create(offer.name, offer.options, EDITOR).for_data(data)


def with_value(data, rows, value):
    values = data.values.copy()
    values[rows] = value
    return data.with_values(values)


def altered(data, rows):
    shifted = data.values[rows] + 1
    return with_value(data, rows, shifted % 3 if data.states else shifted)


def test_every_family_is_covered():
    assert {case.values[0].name.partition(":")[0] for case in CASES} == set(registry.FAMILIES)


@every_family
def test_probabilities_sum_to_one(offer, data):
    family = family_of(offer, data)
    sample = Sample.of(data, family.lag)
    for fit in (family.fit(sample), family.predictor(sample)):
        row = sample.rows[3:4]

        def chance(value, fit=fit, row=row):
            one = Sample(with_value(data, row, value), row, family.lag)
            return np.exp(fit.log_likelihoods(one)[0])

        if data.kind is ValueKind.NUMBERS:
            low, high = data.values.min(), data.values.max()
            cuts = [-np.inf, min(low, 0) - 1, min(low, 0), low, high, 2 * high, np.inf]
            pieces = pairwise(cuts)
            total = sum(
                integrate.quad(chance, *ends, epsabs=1e-5, epsrel=1e-5)[0] for ends in pieces
            )
        else:
            total = sum(map(chance, range(len(data.states) or 150)))
        assert total == pytest.approx(1, abs=1e-4)


@every_family
def test_a_model_refits_its_own_samples(offer, data):
    family = family_of(offer, data)
    truth = family.fit(Sample.of(data, family.lag))
    made, again = (truth.simulate(data, np.random.default_rng(3)) for _ in range(2))
    assert np.array_equal(made.values, again.values) and made.size == data.size
    assert not np.array_equal(made.values, data.values)
    sample = Sample.of(made, family.lag)
    refit = family.fit(sample)
    gain = refit.log_likelihoods(sample).sum() - truth.log_likelihoods(sample).sum()
    if truth.parameters is None:
        assert abs(gain) < 0.2 * SIZE
    else:
        # Twice the gain is about chi-squared, with one degree of freedom for each parameter.
        assert -1e-3 <= gain <= 7 + 1.5 * truth.parameters


@every_family
def test_changing_held_out_values_leaves_the_fit_unchanged(offer, data):
    sample = Sample.of(data, family_of(offer, data).lag)
    split = splits(sample, Holdout())[2]
    other = altered(data, sample.rows[split.held_out])
    changed = splits(Sample.of(other, sample.lag), Holdout())[2]
    assert not np.array_equal(split.test.values, changed.test.values)
    first = family_of(offer, data).predictor(split.train)
    second = family_of(offer, other).predictor(changed.train)
    assert first.tuned == second.tuned
    assert np.array_equal(first.log_likelihoods(sample), second.log_likelihoods(sample))


@every_family
def test_a_score_never_looks_ahead(offer, data):
    family = family_of(offer, data)
    sample = Sample.of(data, family.lag)
    fit = family.fit(sample)
    later = replace(sample, data=altered(data, sample.rows[100:]))
    assert fit.log_likelihoods(later)[:100] == pytest.approx(fit.log_likelihoods(sample)[:100])


@every_family
def test_a_row_is_scored_described_and_opened_despite_missing_values(offer, data):
    gappy = with_value(data, [50, 51, 130], -1 if data.states else np.nan)
    plan = Plan.of([offer.name])
    plan = Plan((replace(plan.candidates[0], options=offer.options),), holdout=Holdout(2))
    table = compare(gappy, plan, EDITOR)
    (row,) = table.rows
    assert row.failure == "" and np.isfinite(row.score.log_likelihood) and row.holdout is not None
    assert row_blocks(table, row)
    made = row.score.fit.simulate(gappy, np.random.default_rng(0))
    assert np.array_equal(made.present, gappy.present)
    if row.family.opens:
        model = opened(table, row).model
        assert (model.source is None) == (row.parameters == 0)
