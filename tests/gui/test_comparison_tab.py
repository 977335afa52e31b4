"""The Data tab, driven by mouse and keyboard."""

import threading
import time

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QPushButton

from engine.building import to_chain
from engine.data.dataset import Dataset
from engine.examples import load_example
from engine.fitting.markov.orders import MarkovOrder
from engine.presentation.blocks import Table, Text
from engine.progress import checkpoint
from engine.simulation.batch import simulate
from gui.document import Document
from gui.fitting.tab import DataTab
from gui.widgets.busy import BusyBar

LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, qtbot, settle, tab, document):
        self.qtbot, self.settle, self.tab, self.document = qtbot, settle, tab, document
        self.table = tab.ranking.table

    def open(self, example):
        self.tab.open_example(example)
        self.settle()

    def click(self, widget, at=None):
        assert widget.isVisible()
        self.qtbot.mouseClick(widget, LEFT, pos=at or widget.rect().center())
        self.settle()

    def press(self, text):
        buttons = self.tab.findChildren(QPushButton)
        self.click(next(each for each in buttons if each.text() == text and each.isVisible()))

    def key(self, widget, key):
        self.qtbot.keyClick(widget, key)
        self.settle()

    def type(self, line, text):
        line.setFocus()
        line.selectAll()
        self.qtbot.keyClicks(line, text)
        self.key(line, Qt.Key.Key_Return)

    def choose(self, button, text):
        menu = button.menu()
        menu.popup(button.mapToGlobal(QPoint()))
        for place in (menu, *menu.findChildren(QMenu)):
            for action in place.actions():
                if action.text().startswith(text):
                    if place is not menu:
                        place.popup(menu.pos())
                    self.click(place, place.actionGeometry(action).center())
                    menu.hide()
                    return
        pytest.fail(f"no {text} in the menu")

    def turn_to(self, page):
        bar = self.tab.ranking.pages.tabBar()
        self.click(bar, bar.tabRect(self.tab.ranking.pages.indexOf(page)).center())

    def column(self, name):
        values = next(each.values for each in self.table.table.columns if each.name == name)
        names = [text.strip("★◆⚠ ") for text in self.table.table.columns[0].values]
        return {names[i]: values[i] for i in map(self.table.source_row, range(len(names)))}

    def pick(self, title):
        index = self.table.model().index(list(self.column("Model")).index(title), 0)
        self.table.scrollTo(index)
        self.click(self.table.viewport(), self.table.visualRect(index).center())


@pytest.fixture
def user(qtbot, settle, shown):
    document = Document(load_example("weather"))
    return User(qtbot, settle, shown(DataTab(document), 1350, 700), document)


def test_alofi_is_compared_and_its_first_order_chain_opens(user, qtbot):
    assert "Open a file" in user.tab.ranking.verdict.text()
    user.open("alofi")
    assert user.column("Log-lik.")["Markov order 1"] == pytest.approx(-1038.06258484579)
    assert user.tab.chosen.title.text() in user.tab.ranking.verdict.text()
    user.pick("Markov order 1")
    with qtbot.waitSignal(user.document.model_offered) as offered:
        user.press("Open as chain")
    model = offered.args[0]
    assert model.edges[0, 0] == "362/548" and len(model.layout.positions) == 3
    user.document.load(model)
    user.settle()
    assert user.column("Params")["Editor's chain, refitted"] == 6


@pytest.mark.parametrize("example", ["alofi", "holson", "sea", "iris"])
def test_every_column_is_in_view_on_a_small_screen(user, example):
    user.open(example)
    assert user.table.horizontalScrollBar().maximum() == 0
    assert user.tab.width() == 1350


def test_sorting_keeps_the_selected_model(user):
    user.open("alofi")
    user.pick("Markov order 3")
    header = user.table.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(1) + 20, 8))
    assert list(user.column("Params").values()) == sorted(user.column("Params").values())
    assert list(user.column("Model"))[user.table.currentIndex().row()] == "Markov order 3"
    user.key(user.table, Qt.Key.Key_Up)
    assert user.tab.chosen.title.text() == "Markov order 2"


def test_add_one_on_a_single_split_shown_as_a_difference(user):
    user.open("alofi")
    user.pick("Markov order 2")
    user.click(user.tab.chosen.fold.handle)
    user.press("Add one (Laplace)")
    user.turn_to(user.tab.ranking.holdout)
    user.key(user.tab.ranking.holdout.scheme, Qt.Key.Key_Down)
    assert user.column("Holdout")["Markov order 0"] == pytest.approx(-215.56193014280143)
    control = user.tab.chosen.form.controls["pseudo_count"]
    line = control.plot.figure.marks[0]
    assert line.y[list(line.x).index(1)] == pytest.approx(-205.07728462616373)
    user.key(control.slider, Qt.Key.Key_Right)
    assert control.field.line.text() == "2" and user.tab.chosen.title.text() == "Markov order 2"
    user.click(control.tuned, QPoint(8, control.tuned.height() // 2))
    assert control.field.line.text() == ""
    user.key(user.tab.ranking.scale, Qt.Key.Key_Down)
    assert max(user.column("Holdout Δ").values()) == 0


def test_models_are_added_and_removed(user):
    user.open("alofi")
    ranking = user.tab.ranking
    user.choose(ranking.add_button, "Another order")
    user.type(ranking.argument_line.line, "lots")
    assert "whole number" in ranking.argument_line.problem.text()
    user.type(ranking.argument_line.line, "7")
    assert user.tab.chosen.title.text() == "Markov order 7"
    assert user.tab.study.comparison.sample.size == 1089
    user.press("Remove")
    assert "Markov order 7" not in user.column("Model")
    user.choose(ranking.add_button, "Editor's chain")
    assert "lacks the data's states" in user.tab.chosen.blocks.text()
    user.choose(ranking.add_button, "Back to the default")
    assert "Editor's chain" not in user.column("Model")


def test_a_prior_moves_the_posterior_and_the_set_up_reopens(user, choose_file, tmp_path):
    user.open("alofi")
    before, page = user.column("P (BIC)"), user.tab.ranking.posterior
    user.turn_to(page)
    user.click(page.fold.handle)
    user.type(page.priors[1].line, "-1")
    assert "0 or more" in page.priors[1].problem.text()
    user.type(page.priors[1].line, "100")
    after = user.column("P (BIC)")
    odds = [each["Markov order 1"] / each["Reversible chain"] for each in (before, after)]
    assert odds[1] == pytest.approx(100 * odds[0])
    assert "Markov order 1 is the most probable" in page.blocks.text()
    user.turn_to(user.tab.ranking.holdout)
    user.type(user.tab.ranking.holdout.seed, "42")
    path = choose_file(tmp_path / "rain.fit")
    user.tab.save_setup()
    user.open("coin")
    user.tab.open_path(path)
    user.settle()
    assert user.column("P (BIC)") == after and user.tab.study.plan.holdout.seed == 42


def test_a_bootstrap_runs_only_when_asked_and_reaches_the_report(user):
    user.open("seattle")
    page = user.tab.ranking.significance
    user.turn_to(page)
    assert "need a bootstrap" in page.blocks.text()
    user.type(page.replicates, "19")
    user.press("Run the bootstrap")
    assert "need a bootstrap" not in page.blocks.text()
    report = user.tab.report_job()()
    assert any(isinstance(each, Text) and "p ≤ 0.05" in each.text for each in report)
    assert any(isinstance(each, Table) and "seed 1" in each.title for each in report)


def test_a_simulation_recovers_the_editors_chain_and_follows_its_edits(user):
    model = user.document.model
    user.tab.show_dataset(
        Dataset.from_paths(simulate(to_chain(model), 300, 20, seed=1), model.names)
    )
    user.settle()
    assert user.tab.ranking.verdict.text() == "Recommended: Editor's chain."
    user.tab.hide()
    edges = {**model.edges, (0, 0): "0.6", (0, 1): "0.2"}
    user.document.edit(type(model).from_formulas(model.names, edges), "Edit")
    assert not user.tab.study.task.is_busy
    user.tab.show()
    user.settle()
    assert user.tab.ranking.verdict.text() == "Recommended: Markov order 1."


def test_synthetic_data_are_compared_saved_and_left_behind(user, choose_file, tmp_path):
    user.open("alofi")
    real = user.column("Log-lik.")
    user.pick("Markov order 0")
    path = choose_file(tmp_path / "made.csv")
    user.choose(user.tab.chosen.generate_button, "Save as CSV")
    assert len(path.read_text().splitlines()) == 1097
    user.choose(user.tab.chosen.generate_button, "Compare")
    assert user.tab.study.comparison.most_probable.title == "Markov order 0"
    user.press("Back to the real data")
    assert user.column("Log-lik.") == real


def test_the_claims_example_opens_on_its_classification(user):
    user.open("claims")
    panel = user.tab.ranking.classify
    assert panel.isVisible() and panel.value == user.tab.setup.settings["classify"] == 50


def test_cancelling_keeps_the_finished_rows(user, qtbot, monkeypatch):
    fit, release = MarkovOrder.fit, threading.Event()

    def slow(family, train):
        while family.lag == 2 and not release.is_set():
            checkpoint()
            time.sleep(0.005)
        return fit(family, train)

    monkeypatch.setattr(MarkovOrder, "fit", slow)
    user.tab.open_example("alofi")
    bar = user.tab.ranking.findChild(BusyBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
    qtbot.waitUntil(
        lambda: bar.isVisible() and user.tab.study.comparison is not None, timeout=60_000
    )
    qtbot.waitUntil(lambda: bool(user.tab.study.comparison.rows[1].score), timeout=60_000)
    user.click(bar.cancel)
    assert "Stopped" in user.tab.ranking.verdict.text()
    assert user.column("Params")["Markov order 1"] == 6
    release.set()
    user.press("Carry on")
    assert user.column("Params")["Markov order 2"] == 18


def test_data_with_nothing_to_learn_replace_the_table_with_the_reason(user):
    user.open("alofi")
    user.tab.show_dataset(Dataset.from_paths(np.zeros(9, int), ["<b>a</b>"]))
    user.settle()
    assert "Every value is “<b>a</b>”" in user.tab.ranking.verdict.text()
    assert not user.table.isVisible() and not user.tab.chosen.open_button.isVisible()


def test_data_that_come_back_after_a_cancelled_load_are_not_refitted(user):
    user.open("alofi")
    study = user.tab.study
    data, scores = study.data, [row.score for row in study.comparison.rows]
    study.show_data(None, loading=True)
    study.show_data(data)
    user.settle()
    assert [row.score for row in study.comparison.rows] == scores
