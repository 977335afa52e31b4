from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QLabel, QPushButton
from scipy import sparse

from engine import Chain, stationary
from engine.building import to_chain
from engine.examples import NAMES, load_example
from engine.model import Model
from engine.presentation.blocks import Table, Text
from gui.document import Document
from gui.solver.panel import SolverPanel
from gui.widgets.fold import FoldView
from gui.widgets.table import TableView

LEFT = Qt.MouseButton.LeftButton


class Solver:
    def __init__(self, qtbot, shown, settle, model):
        self.qtbot, self.settle = qtbot, settle
        self.document = Document(load_example(model) if isinstance(model, str) else model)
        self.panel = shown(SolverPanel(self.document), 470, 700)
        settle()

    def click(self, widget, position=None):
        self.qtbot.mouseClick(widget, LEFT, pos=position or QPoint(8, widget.height() // 2))
        self.settle()

    def tab(self, title):
        tabs = self.panel.tabs
        index = [tabs.tabText(each) for each in range(tabs.count())].index(title)
        self.click(tabs, tabs.tabRect(index).center())
        return self.panel.view

    def type(self, line, text):
        line.setFocus()
        line.selectAll()
        self.qtbot.keyClicks(line, text)
        self.qtbot.keyClick(line, Qt.Key.Key_Return)
        self.settle()

    def unfold(self, title):
        fold = next(f for f in self.panel.view.findChildren(FoldView) if f.handle.text() == title)
        self.click(fold.handle)
        return fold

    def edit(self, model):
        self.document.edit(model, "Edit")
        self.settle()

    def text(self):
        return "\n".join(
            each.text() for each in self.panel.findChildren(QLabel) if each.isVisible()
        )

    def column(self, name):
        tables = (each for each in self.panel.view.answer.blocks.blocks if isinstance(each, Table))
        found = next(column for table in tables for column in table.columns if column.name == name)
        return [found.text(row) for row in range(len(found.values))]


@pytest.fixture
def solver(qtbot, shown, settle):
    return lambda model: Solver(qtbot, shown, settle, model)


def test_an_edit_changes_the_answer_and_a_draft_has_none(solver):
    app = solver("weather")
    assert "every state reaches every other. Not reversible." in app.text()
    assert app.column("Exact") == ["5/39", "40/117", "62/117"]
    model = app.document.model
    app.edit(replace(model, edges={**model.edges, (0, 0): "0.1"}))
    assert "Row “rain” sums to 0.9" in app.text()
    assert app.panel.view is None
    assert "stationary" not in app.text()
    app.edit(replace(model, edges={(0, 1): "1", (1, 2): "1", (2, 0): "1"}))
    assert "Period 3" in app.text()
    assert app.column("Exact") == ["1/3"] * 3


def test_only_the_view_on_screen_is_computed_and_moving_solves_nothing(solver):
    app = solver("three_state_walk")
    long_run, over_time = app.panel.view, app.tab("Over time")
    unseen, seen = long_run.answer.blocks.blocks, over_time.answer.blocks.blocks
    model = app.document.model
    app.edit(replace(model, layout=replace(model.layout, positions={0: (9, 9)})))
    assert over_time.answer.blocks.blocks is seen
    app.edit(model.with_values({"α": Fraction(1, 2)}))
    assert long_run.answer.blocks.blocks is unseen
    app.tab("Long run")
    assert app.column("Exact") == ["1/3"] * 3


def test_the_working_and_the_formulas_open_and_copy(solver):
    app = solver("three_state_walk")
    app.click(app.unfold("Working").findChild(QPushButton))
    assert (
        r"\pi(\text{0}) = 0.7\,\pi(\text{0}) + 0.7\,\pi(\text{1})"
        in QApplication.clipboard().text()
    )
    app.unfold("As formulas")
    assert "w(1) = α/(1 − α)" in app.text()


def test_checking_an_answer(solver):
    app = solver("weather")
    app.unfold("Check my answer")
    app.type(app.panel.view.guess, "1/3, 1/3, 1/3")
    assert "Not stationary" in app.text()
    app.type(app.panel.view.guess, "1, 2")
    assert "There are 3 states" in app.text()
    app.type(app.panel.view.guess, "(15, 40, 62)/117")
    assert "Right: every balance equation holds" in app.text()


def test_classes_are_shaded_and_the_start_sets_the_mixture(solver):
    app = solver("gamblers_ruin")
    app.click(app.panel.view.shade)
    groups = {(tuple(sorted(each.states)), each.closed) for each in app.document.overlay.groups}
    assert groups == {((0,), True), ((5,), True), ((1, 2, 3, 4), False)}
    app.type(app.panel.view.start.lineEdit(), "0: 1/4, 5: 3/4")
    assert app.column("Exact") == ["1/4", "0", "0", "0", "0", "3/4"]
    app.tab("Balance")
    assert not app.document.overlay.groups


def test_the_witness_and_the_net_flow_are_marked(solver):
    app = solver("weather")
    view = app.tab("Balance")
    assert list(app.document.overlay.witness) == [(0, 2)]
    app.click(view.flows)
    assert app.document.overlay.flows == pytest.approx(
        dict.fromkeys([(0, 2), (2, 1), (1, 0)], 1 / 39)
    )


def test_the_reversed_and_metropolis_chains_are_offered(solver):
    app, offers = solver("weather"), []
    app.document.model_offered.connect(lambda *offer: offers.append(offer))
    view = app.tab("Balance")
    app.click(view.reverse)
    assert offers.pop()[0].edges[0, 1] == "0.8"
    app.unfold("Build a Metropolis chain")
    app.type(view.weights, "1, 0, 1")
    assert "needs a weight above 0" in app.text()
    app.type(view.weights, "1, 1, 2")
    model, notes = offers.pop()
    assert stationary(to_chain(model)).within == pytest.approx([0.25, 0.25, 0.5])
    assert "rain → grey" in notes[0]


def test_targets_are_typed_ticked_or_picked(solver, qtbot):
    app = solver("weather")
    picker = app.tab("Hitting").picker
    app.type(picker.targets.field.line, "fog")
    assert "There is no state “fog”" in app.text()
    app.type(picker.targets.field.line, "rain")
    assert app.column("Mean steps") == ["0", "8", "10"]
    app.click(picker.avoid.list_button)
    ticks = picker.avoid.ticks
    app.click(ticks.viewport(), ticks.visualRect(ticks.model().index(2)).center())
    qtbot.keyClick(ticks, Qt.Key.Key_Escape)
    assert not ticks.isVisible()
    assert picker.avoid.field.line.text() == "grey"
    assert app.column("Probability") == ["1", "0.3", "0"]
    assert app.column("Mean steps") == ["0", "∞", "∞"]
    app.click(picker.targets.pick)
    app.click(picker.avoid.pick)
    assert (app.document.overlay.picking, picker.targets.pick.isChecked()) == ("avoid", False)
    app.tab("Balance")
    app.tab("Hitting")
    assert app.document.overlay.picking is None


def test_the_horizon_is_typed(solver):
    app = solver("weather")
    view = app.tab("Over time")
    app.type(view.horizon.line, "2.5")
    assert "whole number" in app.text()
    app.type(view.horizon.line, "2")
    matrix = app.unfold("Transition matrix after 2 steps").findChild(TableView).table
    assert [column.values[0] for column in matrix.columns[1:]] == pytest.approx([0.22, 0.22, 0.56])
    app.click(view.logarithmic)
    assert view.answer.blocks.blocks[1].x.log


def test_a_million_rows_scroll(solver, qtbot):
    size = 1_000_000
    rates = sparse.diags_array([2.0, -3.0, 1.0], offsets=[-1, 0, 1], shape=(size, size)).tocsr()
    rates -= sparse.diags_array(rates @ np.ones(size))
    app = solver(Model.from_chain(Chain.from_matrix(rates)))
    table = app.panel.view.answer.findChild(TableView)
    table.setFocus()
    qtbot.keyClick(table, Qt.Key.Key_End, Qt.KeyboardModifier.ControlModifier)
    assert table.currentIndex().row() == size - 1
    assert table.model().index(size - 1, 1).data() == "1.010e-301030"


def test_every_view_of_every_example_answers_and_is_reported(solver):
    app = solver("weather")
    for name in NAMES:
        app.document.load(load_example(name))
        for index in range(4):
            app.tab(app.panel.tabs.tabText(index))
            assert "unexpectedly" not in app.text(), name
        assert app.panel.headline.blocks.blocks[0].role == "answer", name
    app.document.load(load_example("weather"))
    headings = [
        b.text for b in app.panel.report_job()() if isinstance(b, Text) and b.role == "heading"
    ]
    assert headings == ["Long run", "Balance", "Over time"]


def test_a_menu_stands_in_for_tabs_that_do_not_fit(solver, qtbot):
    app = solver("weather")
    panel = app.panel
    panel.resize(panel.tabs.sizeHint().width() - 10, 700)
    qtbot.waitUntil(lambda: panel.menu.isVisible() and not panel.tabs.isVisible())
    qtbot.keyClick(panel.menu, Qt.Key.Key_Down)
    app.settle()
    assert "Detailed balance fails" in app.text()
    panel.resize(900, 700)
    qtbot.waitUntil(lambda: panel.tabs.isVisible() and not panel.menu.isVisible())
    assert panel.tabs.tabText(panel.tabs.currentIndex()) == "Balance"


def test_a_fault_in_a_rule_is_told_once(solver):
    app = solver(replace(load_example("epidemic"), rule="X - 1"))
    assert app.text().count("At X = 0, the rule can go negative") == 1


def test_enter_moves_down_the_reward_values_unless_one_is_refused(solver, qtbot):
    app = solver("hiv_therapy")
    grid = app.tab("Rewards").values
    app.unfold("Values")
    app.click(grid.viewport(), grid.visualRect(grid.cells.index(2, 1)).center())
    for typed, row in (("100", 3), ("5,330", 3), ("200", 4)):
        qtbot.keyClick(grid, typed[0])
        qtbot.keyClicks(grid.focusWidget(), typed[1:])
        qtbot.keyClick(grid.focusWidget(), Qt.Key.Key_Return)
        app.settle()
        assert grid.currentIndex().row() == row
    assert app.document.model.rewards[1].states == {0: "100", 1: "200", 2: "11285"}
