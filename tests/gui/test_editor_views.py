import random
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.chain import Kind
from engine.diagram.wording import LABEL_SIZE
from engine.edits.states import rename_state
from engine.examples import NAMES, load_example
from engine.examples.templates import TEMPLATES
from engine.formats import read_model
from engine.layout import laid_out
from engine.model import Model
from gui import theme
from gui.document import Document, Group, Overlay, Token
from gui.editor.camera import box_around
from gui.editor.gallery import Gallery
from gui.editor.painting import diagram_font
from gui.editor.pane import EditorPane
from gui.plots.export import as_bytes
from tests.gui.editor_driver import LEFT, NO_KEYS, Driver

AWKWARD = ("<b>x</b>", "=1+1", 'a,"b"', "50%_$", "晴")
CREDIT = Path(__file__).parents[1] / "cases" / "matrices" / "credit_counts.csv"


@pytest.fixture
def user(shown):
    return Driver(shown(EditorPane(Document(load_example("weather"))), 880, 480))


def cell(user, row, column):
    matrix = user.pane.matrix
    return matrix.visualRect(matrix.model().index(row, column)).center()


def click_cell(user, row, column):
    QTest.mouseClick(user.pane.matrix.viewport(), LEFT, NO_KEYS, cell(user, row, column))


def test_the_matrix_and_the_diagram_follow_each_other(user):
    user.click(user.at((1, 2)))
    user.press("Ctrl+M")
    index = user.pane.matrix.currentIndex()
    assert (index.row(), index.column(), index.data()) == (1, 2, "0.7")
    click_cell(user, 2, 0)
    for first, others in (("0", ".25"), ("0", ""), ("r", "est")):
        QTest.keyClicks(user.pane.matrix, first)
        user.enter(others)
    assert user.rows[2] == [0.25, 0, 0.75]
    assert {edge for edge in user.canvas.scene.diagram.edges if edge[0] == 2} == {(2, 0), (2, 2)}
    click_cell(user, 0, 1)
    assert user.document.selection.edges == {(0, 1)}
    user.press("Del")
    assert user.pane.matrix.model().index(0, 3).data() == "0.4"


def test_counts_pasted_from_a_spreadsheet_are_rescaled_in_one_click(user):
    user.press("Ctrl+M")
    click_cell(user, 0, 0)
    QApplication.clipboard().setText("1\t1\t2\r\n0\t3\t1\r\n4\t0\t1\r\n")
    user.press("Ctrl+V")
    QTest.mouseClick(user.pane.problems.buttons[0], LEFT)
    assert user.rows == [[0.25, 0.25, 0.5], [0, 0.75, 0.25], [0.8, 0, 0.2]]


def test_a_matrix_pasted_the_wrong_way_round_is_transposed_in_one_click(user):
    user.press("Ctrl+M")
    QApplication.clipboard().setText("0.5\t0.1\t0\n0.5\t0.2\t1\n0\t0.7\t0")
    user.press("Ctrl+V")
    QTest.mouseClick(user.pane.problems.buttons[0], LEFT)
    assert user.rows == [[0.5, 0.5, 0], [0.1, 0.2, 0.7], [0, 1, 0]]


@pytest.mark.parametrize(
    "text", ["[[0.9, 0.1], [0.4, 0.6]]", "0.9 0.1\n0.4 0.6", "\tup\tdown\nup\t.9\t.1\ndown\t.4\t.6"]
)
@pytest.mark.parametrize("keys", [["Ctrl+V"], ["Ctrl+M", "Ctrl+V"]])
def test_another_chain_on_the_clipboard_is_offered_whole(user, qtbot, text, keys):
    QApplication.clipboard().setText(text)
    with qtbot.waitSignal(user.document.model_offered) as offer:
        user.press(*keys)
    assert list(offer.args[0].edges.values()) in (
        ["0.9", "0.1", "0.4", "0.6"],
        [".9", ".1", ".4", ".6"],
    )


def test_a_bad_block_changes_nothing_and_a_large_one_is_pasted_in_the_background(user, settle):
    user.press("Ctrl+M")
    QApplication.clipboard().setText("0.5\t0.5\n1\t2 +")
    user.press("Ctrl+V")
    assert "Row “drizzle”, column “drizzle”" in user.messages[0]
    assert not user.document.is_modified
    QApplication.clipboard().setText("\n".join(["\t".join(["0.025"] * 40)] * 40))
    user.press("Ctrl+V")
    settle()
    assert user.rows == [[0.025] * 40] * 40


def test_awkward_names_stay_text(user):
    model = load_example("two_classes")
    for state, name in enumerate(AWKWARD):
        model = rename_state(model, state, name)
    user.document.load(model)
    drawing = ElementTree.fromstring(as_bytes(user.pane.picture(), ".svg"))
    assert set(AWKWARD) <= {each.text for each in drawing.iter("{http://www.w3.org/2000/svg}text")}
    headers = user.pane.matrix.model().headerData
    across, roles = Qt.Orientation.Horizontal, Qt.ItemDataRole
    assert tuple(headers(k, across, roles.DisplayRole) for k in range(5)) == AWKWARD
    assert "&lt;b&gt;" in headers(0, across, roles.ToolTipRole)
    user.press("Ctrl+M", "Ctrl+A", "Ctrl+X")
    assert "'=1+1" in QApplication.clipboard().text()
    assert not user.model.edges
    user.press("Ctrl+V")
    assert user.model == model


@pytest.mark.parametrize("name", [*(name for name in NAMES if load_example(name).states), "credit"])
def test_every_label_is_shown_and_none_overlap(user, name):
    model = laid_out(read_model(CREDIT).model) if name == "credit" else load_example(name)
    user.document.load(model)
    diagram, metrics = user.canvas.scene.diagram, QFontMetricsF(diagram_font(LABEL_SIZE))
    assert diagram.labelled.all()
    boxes = list(map(box_around, diagram.label_centres, diagram.label_sizes / 2))
    assert not any(first.intersects(second) for first, second in combinations(boxes, 2))
    for label, box in zip(diagram.labels, boxes, strict=True):
        assert metrics.horizontalAdvance(label.text) <= box.width()
        assert QRectF(user.canvas.rect()).contains(user.canvas.camera.transform.mapRect(box))


def test_a_dense_chain_brings_the_selected_states_labels_forward_to_be_clicked(user):
    user.document.load(laid_out(read_model(CREDIT).model))
    user.click(user.at(3))
    front, _ = user.canvas.scene.still().front
    assert set(front.edges) == {edge for edge in user.model.edges if 3 in edge}
    for edge, centre in zip(front.edges, front.label_centres, strict=True):
        user.click(user.at(3))
        user.click(user.canvas.on_screen(centre))
        assert user.document.selection.edges == {edge}


def colour_at(user, point):
    return user.canvas.grab().toImage().pixelColor(point * user.canvas.devicePixelRatio())


def test_the_solvers_marks_and_the_tokens_are_painted(user):
    palette, middle = theme.current(), user.canvas.on_screen(160 + 160j)
    beside_grey = user.canvas.on_screen(320 + 204j)
    assert colour_at(user, beside_grey) == palette.colour("surface")
    user.document.show_overlay(Overlay(groups=[Group(frozenset({2}), closed=True)]))
    assert colour_at(user, beside_grey).name() == palette.tint(2, 0.12).name()
    user.document.show_overlay(Overlay(witness=[(0, 2)]))
    assert colour_at(user, middle + QPoint(0, -5)).name() == palette.tint("warning", 0.25).name()
    user.document.show_overlay(Overlay(flows={(0, 2): 0.02}))
    assert colour_at(user, middle).name() == palette.accent
    user.document.show_tokens([Token(0, (0, 2), 0.5)])
    assert colour_at(user, middle).name() == palette.text


def test_a_large_diagram_is_painted_in_slices_and_can_be_dragged(user, qtbot, settle):
    user.document.load(TEMPLATES["grid_walk"].make(12))
    settle()
    canvas = user.canvas
    canvas.reveal(canvas.place_of(70), least_zoom=1)
    before = user.model.layout.positions[70]
    user.drag(user.at(70), user.at(70) + QPoint(40, 40))
    qtbot.waitUntil(lambda: canvas.scene.is_refined)
    qtbot.waitUntil(
        lambda: canvas.backdrop.shown and canvas.backdrop.shown.still == canvas.scene.still()
    )
    assert user.model.layout.positions[70] == (before[0] + 40, before[1] + 40)
    fill = theme.current().tint(70, 0.15).name()
    assert colour_at(user, user.at(70) + QPoint(0, 16)).name() == fill


def test_a_chain_too_large_to_draw_is_a_table(user, settle):
    user.document.load(TEMPLATES["birth_death"].make(50_000))
    settle()
    listing = user.pane.listing
    assert listing.isVisible()
    assert listing.table.table.rows == 3 * 50_000 - 2
    assert user.pane.picture() is None
    user.pane.finder.setFocus()
    user.enter("777")
    settle()
    assert listing.table.table.columns[0].values.tolist() == [776, 777, 777, 777, 778]
    user.document.load(Model())
    assert user.canvas.isVisible()


def test_the_gallery_gives_examples_and_sized_templates(shown, qtbot):
    gallery = shown(Gallery())
    gallery.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
    with qtbot.waitSignal(gallery.chosen) as chosen:
        QTest.mouseClick(gallery.cards["ehrenfest"], LEFT)
    assert chosen.args == [load_example("ehrenfest")]
    gallery.sizes["ring"].selectAll()
    QTest.keyClicks(gallery.sizes["ring"], "17")
    with qtbot.waitSignal(gallery.chosen) as chosen:
        QTest.keyClick(gallery.sizes["ring"], Qt.Key.Key_Return)
    assert len(chosen.args[0].states) == 17


def assert_views_agree(user):
    model, values = user.model, user.document.built.values
    diagram, matrix = user.canvas.scene.diagram, user.pane.matrix.model()
    assert tuple(" ".join(lines) for lines in diagram.nodes.lines) == model.names
    assert diagram.nodes.centres.tolist() == [
        complex(*model.layout.positions[s]) for s in model.ids
    ]
    assert diagram.edges == tuple(model.edges)
    assert list(user.pane.sliders.by_name) == list(model.values)
    assert matrix.rowCount() == len(model.states)
    for row, source in enumerate(model.ids):
        assert matrix.headerData(row, Qt.Orientation.Vertical, 0) == model.names[row]
        for column, target in enumerate(model.ids):
            shown, edge = matrix.index(row, column).data(), (source, target)
            if edge in model.edges:
                assert shown == diagram.labels[diagram.index[edge]].text
            elif model.kind is Kind.STEPS or row != column:
                assert shown == ""
            if edge in values and model.kind is Kind.STEPS:
                assert diagram.weights[diagram.index[edge]] == min(float(values[edge]), 1)
    setup = model.setup
    assert (
        {*setup.start, *setup.targets, *setup.avoid}
        <= set(model.layout.positions)
        == set(model.ids)
    )
    assert set(model.layout.bends) <= set(model.edges)


def random_edit(user, chance, settle):
    def anywhere():
        return QPoint(chance.randrange(user.canvas.width()), chance.randrange(user.canvas.height()))

    def retype(item, text):
        user.canvas.type_at(item)
        user.enter(text)

    def slide():
        for control in user.pane.sliders.by_name.values():
            QTest.keyClick(control.slider, chance.choice([Qt.Key.Key_PageUp, Qt.Key.Key_Left]))

    moves = [lambda: user.double_click(anywhere())]
    if user.model.states:
        state, other = chance.choice(user.model.ids), chance.choice(user.model.ids)
        keys = chance.choice(["Del", "Ctrl+D", "T", "V", "S", "L", "Ctrl+Left"])
        moves += [
            lambda: user.drag(user.rim(state), user.at(other)),
            lambda: user.drag(user.rim(state), anywhere()),
            lambda: user.drag(user.at(state), anywhere()),
            lambda: (user.click(user.at(state)), user.press(keys)),
            lambda: retype(state, f"s{chance.randrange(30)}"),
            lambda: (
                user.pane.commands.switch_kind(chance.choice([Kind.STEPS, Kind.RATES])),
                settle(),
            ),
            slide,
        ]
    if user.model.edges:
        edge = chance.choice(list(user.model.edges))
        moves += 2 * [lambda: retype(edge, chance.choice(["rest", "1/3", "p", "1-q", "2", "1/0"]))]
        moves += [
            lambda: user.drag(user.at(edge), anywhere()),
            lambda: (user.click(user.at(edge)), user.press("Del")),
            lambda: [each.click() for each in user.pane.problems.buttons[:1]],
        ]
    chance.choice(moves)()
    user.canvas.field.dismiss()
    user.document.end_merge()


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_undo_and_redo_with_every_view_in_agreement(user, settle, seed):
    chance, document, history = random.Random(seed), user.document, [user.model]
    document.changed.connect(lambda: history.append(replace(user.model)))
    for _ in range(70):
        random_edit(user, chance, settle)
        assert_views_agree(user)
    expected = list(history)
    assert len(expected) > 35
    for model in reversed(expected[:-1]):
        document.undo()
        assert user.model == model
        assert_views_agree(user)
    assert document.undo_label is None
    for model in expected[1:]:
        document.redo()
        assert user.model == model
        assert_views_agree(user)
