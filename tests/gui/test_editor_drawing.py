from fractions import Fraction

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.chain import Kind
from engine.examples import load_example
from engine.formats import chain_file
from engine.model import Model
from gui.document import Change, Document, Overlay, Selection
from gui.editor.camera import as_complex
from gui.editor.pane import EditorPane
from tests.gui.editor_driver import LEFT, NO_KEYS, Driver

WEATHER = [[0.2, 0.6, 0.2], [0.3, 0, 0.7], [0, 0.5, 0.5]]


@pytest.fixture
def editing(shown):
    def start(example=None):
        document = Document(load_example(example) if example else Model())
        return Driver(shown(EditorPane(document), 880, 480))

    return start


def test_a_newcomer_draws_three_states_and_is_never_invalid(editing):
    user = editing()
    problems = []
    user.document.changed.connect(lambda: problems.extend(user.document.built.problems))
    user.double_click(QPoint(200, 250))
    user.enter("sun")
    user.drag(user.rim(0), QPoint(420, 120))
    user.enter("25%")
    user.enter("cloud")
    user.drag(user.rim(1), QPoint(640, 250))
    user.enter("3/4")
    user.enter("rain")
    user.drag(user.rim(2), user.at(0))
    user.enter("")
    assert user.model.names == ("sun", "cloud", "rain")
    assert user.rows == [[0.75, 0.25, 0], [0, 0.25, 0.75], [0.5, 0, 0.5]]
    assert not problems
    assert (user.at(0) - QPoint(200, 250)).manhattanLength() < 16


def test_the_same_from_the_keyboard(editing):
    user = editing()
    user.press("N")
    user.enter("on")
    user.press("E", "N")
    user.enter("0.1")
    user.enter("off")
    user.press("E", "Left", "Return")
    user.enter("0.4")
    assert user.model.names == ("on", "off")
    assert user.rows == [[0.9, 0.1], [0.4, 0.6]]
    user.press("Escape", "Right", "]", "]")
    assert user.document.selection.edges == {(0, 1)}
    user.press("0")
    user.enter(".3")
    assert user.rows[0] == [0.7, 0.3]
    user.press("Right", "T", "S")
    assert (user.model.setup.targets, user.model.setup.start) == ({1}, {1: 1})
    x, y = user.model.layout.positions[1]
    user.press("Ctrl+Down")
    assert user.model.layout.positions[1] == (x, y + 10)
    user.press("Del")
    assert (user.rows, user.model.setup.targets) == ([[1]], set())


def test_a_state_drawn_at_the_border_is_brought_into_view(editing):
    user = editing("weather")
    user.double_click(QPoint(12, 12))
    assert user.canvas.camera.shows(
        user.canvas.scene.diagram.bounds, as_complex(user.canvas.size())
    )
    assert user.canvas.field.geometry().contains(user.at(3))


def test_the_menus_leave_a_hidden_chain_alone(editing):
    user = editing("weather")
    user.click(user.at(0))
    assert user.pane.items.delete.isEnabled()
    user.pane.hide()
    assert not any(each.isEnabled() for each in user.pane.edit_actions if each.text())


def test_a_drag_is_one_step_that_snaps_and_does_not_re_solve(editing):
    user, changes = editing("weather"), []
    user.document.changed.connect(changes.append)
    user.drag(user.at(1), QPoint(user.at(2).x() + 4, user.at(1).y()))
    assert user.model.layout.positions[1] == (320, 0)
    assert changes == [Change.LAYOUT]
    user.document.undo()
    assert user.model == load_example("weather")


def test_escape_cancels_a_drag(editing):
    user = editing("weather")
    home = user.at(1)
    user.drag(home, home + QPoint(90, 30), release=False)
    assert user.at(1) != home
    user.press("Escape")
    QTest.mouseRelease(user.canvas, LEFT, NO_KEYS, home + QPoint(90, 30))
    assert (user.at(1), user.document.undo_label) == (home, None)


def test_a_state_deleted_in_the_middle_of_its_drag_ends_the_drag(editing):
    user = editing("weather")
    user.drag(user.at(1), QPoint(50, 50), release=False)
    user.press("Del")
    user.move(QPoint(70, 70))
    QTest.mouseRelease(user.canvas, LEFT, NO_KEYS, QPoint(70, 70))
    assert user.canvas.scene.diagram.nodes.ids == (0, 2)


def test_band_selection_group_move_copy_and_paste(editing):
    user = editing("weather")
    user.drag(QPoint(5, user.canvas.height() - 5), user.at(2) + QPoint(120, -10))
    assert user.document.selection.states == {0, 2}
    user.drag(user.at(0), user.at(0) + QPoint(0, -27), keys=Qt.KeyboardModifier.ControlModifier)
    first, _, third = user.model.layout.positions.values()
    assert first[1] == third[1] < 160
    user.press("Ctrl+C", "Ctrl+V")
    assert user.model.names[3:] == ("rain 2", "grey 2")
    assert [row[3:] for row in user.rows[3:]] == [[0.8, 0.2], [0, 1]]
    user.press("Ctrl+X")
    assert user.rows == WEATHER


def test_edges_and_loops_bend_by_hand_and_reset(editing):
    user = editing("weather")
    user.drag(user.at((0, 2)), user.at((0, 2)) + QPoint(0, 30))
    assert user.model.layout.bends[0, 2] < -15
    user.press("B")
    user.drag(user.at((2, 2)), user.at(2) + QPoint(0, -80))
    assert user.model.layout.bends == {(2, 2): -90}


def test_a_bad_formula_stays_in_its_field_with_the_cause(editing):
    user = editing("weather")
    user.double_click(user.at((0, 1)))
    user.enter("0.5 +")
    assert user.canvas.field.isVisible()
    assert "needs a number" in user.canvas.field.problem.text()
    user.click(QPoint(5, 5))
    assert "was not kept" in user.messages[0]
    user.double_click(user.at(0))
    user.enter("grey")
    assert "Another state" in user.canvas.field.problem.text()
    user.press("Escape")
    assert user.document.undo_label is None


def test_a_wrong_row_is_marked_saves_as_it_is_and_is_mended_in_one_click(editing):
    user = editing("weather")
    user.double_click(user.at((1, 2)))
    user.enter("0.1")
    assert user.canvas.scene.still().faults == {1: "sum 0.4"}
    assert "“drizzle” sums to 0.4" in user.pane.problems.message.text()
    assert chain_file.loads(chain_file.dumps(user.model)) == user.model
    QTest.mouseClick(user.pane.problems.buttons[0], LEFT)
    assert user.rows[1] == [0.75, 0, 0.25]
    assert user.pane.problems.isHidden()


def test_a_new_name_gets_a_slider_whose_drag_is_one_step(editing, qtbot):
    user = editing("two_wells")
    user.double_click(user.at((0, 1)))
    user.enter("β")
    control = user.pane.sliders.by_name["β"]
    qtbot.waitUntil(control.isVisible)
    slider, seen = control.slider, []
    user.document.changed.connect(lambda: seen.append(user.rows[0][1]))
    QTest.mousePress(slider, LEFT, NO_KEYS, slider.rect().center())
    for step in (10, 20, slider.width()):
        QTest.mouseMove(slider, slider.rect().center() + QPoint(step, 0))
    QTest.mouseRelease(slider, LEFT)
    assert 0.5 < seen[0] < seen[1] < seen[2] == 1
    user.document.undo()
    assert (user.model.values["β"], control.value.text()) == (Fraction(1, 2), "0.5")
    for field, text in ((control.high, "1/4"), (control.low, "oops")):
        field.setFocus()
        field.selectAll()
        user.enter(text)
    assert user.rows[0][1] == 0.25
    assert "oops" in user.pane.sliders.problem.text()


def test_zoom_holds_the_pointer_still_then_pan_and_fit(editing):
    user = editing("weather")
    fitted, pointer = user.canvas.camera, user.at(2)
    turn = QPointF(pointer), QPointF(), QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, NO_KEYS
    QApplication.sendEvent(user.canvas, QWheelEvent(*turn, Qt.ScrollPhase.NoScrollPhase, False))
    assert user.canvas.camera.zoom > 1.3 * fitted.zoom
    assert abs(as_complex(user.at(2) - pointer)) < 2
    user.drag(QPoint(50, 50), QPoint(20, 90), Qt.MouseButton.MiddleButton)
    assert abs(as_complex(user.at(2) - pointer) - (-30 + 40j)) < 2
    user.press("Ctrl+0")
    assert user.canvas.camera == fitted


def test_find_selects_a_state_and_brings_it_into_view(editing):
    user = editing("weather")
    user.canvas.look(user.canvas.camera.panned(5000))
    user.press("Ctrl+F")
    QTest.keyClicks(user.pane.finder, "IZZ")
    user.pane.finder.completer().popup().hide()
    assert user.document.selection == Selection(frozenset({1}))
    assert user.canvas.rect().contains(user.at(1))


def test_the_context_menu_acts_on_what_was_clicked(editing):
    user = editing("weather")
    point = user.at(2)
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, user.canvas.mapToGlobal(point))
    QApplication.sendEvent(user.canvas, event)
    menu = QApplication.activePopupWidget()
    QTest.mouseClick(menu, LEFT, NO_KEYS, menu.actionGeometry(user.pane.items.absorbing).center())
    assert user.rows[2] == [0, 0, 1]


def test_targets_are_picked_on_the_diagram(editing):
    user = editing("weather")
    user.document.show_overlay(Overlay(picking="targets"))
    for state in (0, 2, 0):
        user.click(user.at(state))
    assert user.model.setup.targets == {2}


def test_arranging_is_one_step(editing, settle):
    user = editing("weather")
    user.pane.items.arrange.actions()[2].trigger()
    settle()
    assert len({y for _, y in user.model.layout.positions.values()}) == 1
    user.document.undo()
    assert not user.document.is_modified


def test_switching_to_rates_and_drawing_there(editing, settle):
    user = editing("weather")
    QTest.keyClick(user.pane.kind, Qt.Key.Key_Down)
    settle()
    assert user.model.kind is Kind.RATES
    user.drag(user.rim(2), user.at(0))
    user.enter("2.5")
    assert user.rows[2] == [2.5, 0.5, -3]
    user.drag(user.rim(0), user.at(0))
    assert "no self-loops" in user.messages[-1]
    user.document.undo(), user.document.undo(), user.document.undo()
    assert (user.rows, user.pane.kind.currentText()) == (WEATHER, "Steps")
