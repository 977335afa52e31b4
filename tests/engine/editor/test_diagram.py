from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest

from engine.building import build
from engine.chain import Chain
from engine.diagram import draw
from engine.diagram.curves import point_at, sampled
from engine.diagram.picking import Hit, bend_through, hit_test, snapped
from engine.diagram.wording import Label, edge_labels, estimated_width, wrapped
from engine.edits.edges import bend_edge
from engine.examples import NAMES, load_example
from engine.layout import METHODS, arranged, laid_out
from engine.model import Layout, Model

DRAWN_EXAMPLES = [name for name in NAMES if load_example(name).states]


def random_model(size, edges_each, seed=0):
    chance = np.random.default_rng(seed)
    weights = np.zeros((size, size))
    for row in weights:
        row[chance.choice(size, edges_each, replace=False)] = chance.random(edges_each)
    return Model.from_chain(Chain.from_matrix(weights / weights.sum(axis=1, keepdims=True)))


def placed(positions, edges):
    model = Model.from_formulas("abcdef"[: len(positions)], dict.fromkeys(edges, "rest"))
    return replace(model, layout=Layout(dict(enumerate(positions))))


def spots(model):
    return np.array([complex(*model.layout.positions[state]) for state in model.ids])


def assert_nothing_overlaps(diagram):
    shown = diagram.labelled
    boxes = list(zip(diagram.label_centres[shown], diagram.label_sizes[shown], strict=True))
    for (first, first_size), (second, second_size) in combinations(boxes, 2):
        apart, needed = first - second, (first_size + second_size) / 2
        assert abs(apart.real) >= needed.real or abs(apart.imag) >= needed.imag
    for centre, size in boxes:
        for x in (-0.5, 0, 0.5):
            for y in (-0.5, 0, 0.5):
                assert diagram.nodes.gaps(centre + complex(x * size.real, y * size.imag)).min() > 0


@pytest.mark.parametrize("name", DRAWN_EXAMPLES)
def test_examples_show_every_label_with_no_overlap(name):
    diagram = draw(load_example(name))
    assert diagram.labelled.all()
    assert_nothing_overlaps(diagram)
    assert min(diagram.nodes.gaps(point).min() for point in diagram.outlines.ravel()) > 0


@pytest.mark.parametrize(
    ("size", "edges_each"), [(1, 1), (2, 2), (5, 5), (8, 8), (30, 3), (25, 25)]
)
@pytest.mark.parametrize("method", METHODS)
def test_states_and_labels_never_overlap(size, edges_each, method):
    model = arranged(random_model(size, edges_each), method)
    diagram = draw(model)
    assert all(abs(a - b) > 2 * diagram.nodes.radii.max() for a, b in combinations(spots(model), 2))
    assert_nothing_overlaps(diagram)


def test_opposite_edges_curve_apart():
    diagram = draw(placed([(0, 0), (200, 0)], [(0, 1), (1, 0)]))
    there, back = point_at(diagram.curves, 0.5)
    assert there.imag < -10 < 10 < back.imag


def test_edges_go_around_a_state_in_their_way():
    diagram = draw(placed([(0, 0), (150, 0), (300, 0)], [(0, 2), (2, 0)]))
    paths = sampled(diagram.curves, 101)
    assert np.abs(paths - 150).min() > diagram.nodes.radii[1] + 5
    assert abs(paths[0, 50] - paths[1, 50]) > 15


def test_a_self_loop_points_into_free_space():
    around = [(0, 0), (0, -150), (150, 0), (0, 150)]
    diagram = draw(placed(around, [(0, 0), (0, 1), (0, 2), (0, 3)]))
    assert point_at(diagram.curves[0], 0.5).real < -40


def test_an_edge_bent_by_hand_passes_through_the_pointer():
    model = placed([(0, 0), (200, 100)], [(0, 1)])
    bent = draw(bend_edge(model, (0, 1), bend_through(draw(model), (0, 1), 40 + 80j)))
    assert np.abs(sampled(bent.curves, 400) - (40 + 80j)).min() < 3
    assert hit_test(bent, 40 + 80j, 6) == Hit(edge=(0, 1))


def test_states_in_one_place_still_draw():
    diagram = draw(placed([(0, 0), (0, 0), (5, 0)], [(0, 1), (1, 0), (0, 2), (2, 2)]))
    assert np.isfinite(diagram.arrows[1]).all()


@pytest.mark.parametrize(
    "name", ["x", "waiting for payment", "W" * 500, "晴れのち曇り時々雨そして雪"]
)
def test_names_fit_their_states(name):
    diagram = draw(laid_out(Model.from_formulas([name], {(0, 0): "1"})))
    lines = wrapped(name, estimated_width)
    corner = complex(max(map(estimated_width, lines)) * 7, len(lines) * 8.4)
    assert diagram.nodes.gaps(diagram.nodes.centres[0] + corner)[0] < 0


def test_labels_give_formulas_with_their_values():
    edges = {(0, 0): "rest", (0, 1): "a", (1, 0): "0.123456", (1, 1): "rest"}
    model = Model.from_formulas("xy", edges)
    assert edge_labels(model, build(model), notes=True) == (
        Label("1−a", "0.5"),
        Label("a", "0.5"),
        Label("0.123"),
        Label("0.877", "rest"),
    )


def test_a_shuffled_path_is_laid_in_order():
    order = [3, 0, 4, 1, 2]
    model = laid_out(Model.from_formulas("abcde", dict.fromkeys(pairwise(order), "1")))
    steps = np.diff(spots(model)[order])
    assert np.allclose(steps, steps[0], atol=1)


def test_a_lattice_comes_out_square():
    edges = [(k, k + 1) for k in range(25) if k % 5 < 4] + [(k, k + 5) for k in range(20)]
    where = spots(laid_out(Model.from_formulas(map(str, range(25)), dict.fromkeys(edges, "1"))))
    for source, target in edges:
        step = where[target] - where[source]
        assert min(abs(step.real), abs(step.imag)) < 0.2 * abs(step)


def test_missing_positions_are_filled_and_the_others_kept():
    model = replace(random_model(5, 2), layout=Layout({1: (7.0, 9.0)}))
    assert laid_out(model).layout.positions[1] == (7, 9)
    assert len(set(laid_out(model).layout.positions.values())) == 5


def test_snapping_prefers_another_state_to_the_grid():
    nodes = draw(placed([(3, 3), (200, 200)], [])).nodes
    assert snapped(nodes, 118 + 7j, [1], 6) == (120 + 3j, [3 + 3j])
