from fractions import Fraction

import numpy as np
import pytest

from engine.data.catalogue import example
from engine.data.dataset import Dataset, Question, ValueKind
from engine.data.loading import load
from engine.errors import MarkovError
from engine.fitting.classification import Classifier, classification_blocks
from engine.fitting.comparison import compare
from engine.fitting.plan import Plan


def opened(name):
    setup = example(name).setup
    return compare(load(setup.recipe).dataset, Plan.from_setup(setup))


def test_the_claim_of_fifty():
    table = opened("claims")
    assert Classifier.of(table).posterior(50)[1] == pytest.approx(0.09934194652920798, rel=1e-12)
    answer, figure, *_ = classification_blocks(table, 50)
    assert "Legitimate" in answer.text and "Fraudulent has 0.09934" in answer.text
    fraud = figure.marks[1]
    x, y = fraud.x[fraud.x >= 0], fraud.y[fraud.x >= 0]
    assert y == pytest.approx(1 / (1 + 495 * np.exp(-0.08 * x)))


def test_a_value_far_in_the_tails_does_not_underflow():
    table = opened("claims")
    assert list(Classifier.of(table).posterior(1e6)) == [0, 1]
    assert "Fraudulent, with probability 1" in classification_blocks(table, 1e6)[0].text


def test_impossible_values_are_named():
    with pytest.raises(MarkovError, match="None of these models can produce -3"):
        Classifier.of(opened("claims")).posterior(-3)
    with pytest.raises(MarkovError, match=r"2\.5 is not one"):
        Classifier.of(opened("coin")).posterior(2.5)


def test_a_fair_coin_against_any_coin():
    tosses = Dataset(Question.DISTRIBUTION, ValueKind.COUNTS, np.array([1] * 8 + [0] * 2))
    table = compare(tosses, Plan.of(["binomial:n=1, p=1/2", "binomial:n=1"]))
    fair, any_coin = Fraction(1, 2**10), Fraction(1, 11 * 45)
    assert table.posterior.exact
    assert table.posterior.probabilities[0] == pytest.approx(float(fair / (fair + any_coin)))


@pytest.mark.parametrize(
    ("name", "question", "kind"),
    [
        ("galaxies", Question.DISTRIBUTION, ValueKind.NUMBERS),
        ("coin", Question.DISTRIBUTION, ValueKind.COUNTS),
        ("iris", Question.CURVE, ValueKind.NUMBERS),
        ("sea", Question.CURVE, ValueKind.NUMBERS),
    ],
)
def test_examples_open_with_their_question(name, question, kind):
    table = opened(name)
    assert (table.data.question, table.data.kind) == (question, kind)
    assert all(row.score for row in table.rows) and table.recommended
