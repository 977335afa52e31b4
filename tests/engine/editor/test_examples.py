from math import comb, factorial

import numpy as np
import pytest

import engine
from engine.building import build, to_chain
from engine.errors import MarkovError
from engine.examples import NAMES, load_example
from engine.examples.templates import TEMPLATES
from engine.files import RESOURCES
from engine.formats import read_model, write_model
from engine.layout import laid_out


def assert_law(model, weights):
    law = engine.stationary(to_chain(model)).distributions[0]
    np.testing.assert_allclose(law, np.divide(weights, sum(weights)), rtol=1e-12)


def test_the_catalogue_lists_every_file():
    assert sorted(NAMES) == sorted(path.stem for path in (RESOURCES / "examples").glob("*.chain"))
    assert NAMES[0] == "weather"


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_complete_and_survives_saving(name, tmp_path):
    model = load_example(name)
    assert model.title
    assert model.description
    assert laid_out(model) is model
    assert not build(model).problems
    write_model(model, tmp_path / "copy.chain")
    assert read_model(tmp_path / "copy.chain").model == model


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("weather", [15, 40, 62]),
        ("three_state_walk", [1, 3 / 7, 9 / 49]),
        ("ehrenfest", [comb(5, k) for k in range(6)]),
        ("ring", [1] * 5),
        ("mmck_queue", [1] + [1.5**k / 2 ** (k - 1) for k in range(1, 7)]),
        ("machine_repair", [0.2**k / factorial(4 - k) for k in range(5)]),
    ],
)
def test_examples_have_their_textbook_laws(name, weights):
    assert_law(load_example(name), weights)


def test_the_pages_shares_are_their_pagerank():
    links = np.zeros((5, 5))
    for page, targets in enumerate([[1, 2], [0, 3], [0], [1], [2, 3]]):
        links[page, targets] = 1 / len(targets)
    ranks = np.linalg.solve(np.eye(5) - 0.85 * links.T, np.full(5, 0.15 / 5))
    assert_law(load_example("pagerank"), [*ranks, 0.15])


def test_templates_have_their_closed_forms():
    assert_law(TEMPLATES["birth_death"].make(9), 0.75 ** np.arange(9))
    assert_law(TEMPLATES["birth_death"].make(2100), 0.75 ** np.arange(2100))
    assert_law(TEMPLATES["queue"].make(10), (2 / 3) ** np.arange(11))
    assert_law(TEMPLATES["ring"].make(3), [1] * 3)
    assert_law(TEMPLATES["grid_walk"].make(4), [1] * 16)
    assert_law(TEMPLATES["grid_walk"].make(50), [1] * 2500)


def test_unknown_examples_and_sizes_are_refused():
    with pytest.raises(MarkovError, match="weather"):
        load_example("rainbow")
    with pytest.raises(MarkovError, match="from 3"):
        TEMPLATES["ring"].make(2)
