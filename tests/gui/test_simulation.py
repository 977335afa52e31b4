from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine import simulate
from engine.examples import load_example
from engine.simulation.orders import Choice
from gui import theme
from gui.counts.rule_editor import RuleEditor
from gui.document import Document
from gui.simulation.panel import SimulationPanel

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key
PATIENCE = 120_000


@pytest.fixture
def opened(shown, settle):
    def open_example(name, widget=SimulationPanel):
        document = Document(load_example(name))
        made = shown(widget(document), 880, 320)
        settle()
        return document, made

    return open_example


@pytest.fixture
def run_past(qtbot, settle):
    def run(panel, time):
        qtbot.keyClick(panel.speed, Key.Key_End)
        qtbot.mouseClick(panel.run, LEFT)
        qtbot.waitUntil(lambda: panel.driver.frame.time >= time, timeout=PATIENCE)
        qtbot.mouseClick(panel.run, LEFT)
        settle()

    return run


def retype(qtbot, field, text):
    qtbot.keyClick(field, Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Key.Key_Return)


def test_steps_move_tokens_along_the_seeded_paths(opened, qtbot, settle):
    document, panel = opened("weather")
    retype(qtbot, panel.seed, "42")
    retype(qtbot, panel.runs, "2")
    for _ in range(3):
        qtbot.mouseClick(panel.step, LEFT)
    settle()
    paths = simulate(document.built.chain, 3, 2, seed=42)
    assert panel.clock.text() == "step 3"
    assert [list(token.edge) for token in document.tokens] == paths[:, 2:].tolist()
    qtbot.waitUntil(lambda: document.tokens[0].progress == 1)
    qtbot.mouseClick(panel.reset, LEFT)
    settle()
    assert (panel.clock.text(), document.tokens) == ("step 0", ())


def test_a_run_closes_in_on_theory_and_is_drawn(opened, run_past):
    _, panel = opened("weather")
    empty = panel.slots[1].view.grab().toImage()
    run_past(panel, 100_000)
    shares = panel.slots[1].view.figure.marks[0].lengths
    assert shares == pytest.approx(np.array([15, 40, 62]) / 117, abs=0.005)
    assert panel.slots[1].view.grab().toImage() != empty
    assert panel.run.text() == "Run"
    assert len(panel.report_job()()) == 3


def test_values_carry_on_layout_changes_nothing_and_structure_restarts(opened, run_past, settle):
    document, panel = opened("three_state_walk")
    run_past(panel, 100)
    time, model = panel.driver.frame.time, document.model
    document.edit(replace(model, layout=replace(model.layout, bends={(0, 1): 9.0})), "Bend")
    document.edit(document.model.with_values(dict.fromkeys(model.values, Fraction(3, 5))), "Slide")
    settle()
    assert [mark.time for mark in panel.driver.frame.live.marks] == [time]
    assert panel.driver.frame.time == time
    document.edit(replace(model, edges={**model.edges, (0, 2): "0"}), "Add an edge")
    settle()
    assert panel.driver.frame.time == 0


def test_sliding_through_an_illegal_value_loses_nothing(opened, run_past, settle):
    document, panel = opened("active_users")
    run_past(panel, 100)
    time = panel.driver.frame.time
    document.edit(document.model.with_values({"p": Fraction(2)}), "Slide")
    settle()
    assert "Binomial gets 2" in panel.problem.text()
    document.edit(document.model.with_values({"p": Fraction(1, 2)}), "Slide")
    settle()
    assert (panel.driver.problem, panel.driver.frame.time) == ("", time)


def test_a_draft_says_why_it_cannot_run_and_recovers(opened, settle):
    document, panel = opened("weather")
    document.edit(replace(document.model, edges={**document.model.edges, (0, 0): "0.9"}), "Edit")
    settle()
    assert "rain" in panel.problem.text()
    assert panel.problem.isVisible()
    assert not panel.run.isEnabled()
    document.undo()
    settle()
    assert panel.run.isEnabled()
    assert panel.slots[0].view.isVisible()


@pytest.mark.parametrize("name", ["weather", "active_users", "mmck_queue"])
def test_every_plot_can_be_chosen_and_the_runs_sent_as_data(name, opened, run_past, qtbot, settle):
    document, panel = opened(name)
    run_past(panel, 50)
    titles = set()
    qtbot.keyClick(panel.slots[0].choice, Key.Key_Home)
    for _ in Choice:
        settle()
        titles.add(panel.slots[0].view.figure.title)
        panel.repaint()
        qtbot.keyClick(panel.slots[0].choice, Key.Key_Down)
    assert len(titles) == len(Choice) - 1
    with qtbot.waitSignal(document.data_offered) as sent:
        qtbot.mouseClick(panel.send, LEFT)
    assert len(sent.args[0].starts) == document.model.setup.runs


def test_an_epidemic_pauses_once_every_run_has_ended(opened, qtbot, settle):
    _, panel = opened("epidemic")
    qtbot.keyClick(panel.speed, Key.Key_End)
    qtbot.mouseClick(panel.run, LEFT)
    qtbot.waitUntil(lambda: not panel.driver.is_running, timeout=PATIENCE)
    settle()
    assert "exploded" in panel.note.text()
    assert panel.slots[0].view.figure.y.log
    qtbot.mouseClick(panel.log, LEFT, pos=panel.log.rect().center())
    settle()
    assert not panel.slots[0].view.figure.y.log


def test_the_rule_grows_with_the_text_size(opened):
    _, editor = opened("epidemic", RuleEditor)
    height = editor.text.height()
    theme.apply("light", 1.5)
    grown = editor.text.height()
    theme.apply("light")
    assert grown > height


def underlined(editor):
    return [mark.cursor.selectedText() for mark in editor.text.extraSelections()]


def test_typing_a_rule_makes_sliders_and_plots_one_step(opened, qtbot, settle):
    document, editor = opened("epidemic", RuleEditor)
    retype(qtbot, editor.text, "Binomial(X, q) + Poisson(r)")
    retype(qtbot, editor.count, "20")
    settle()
    assert document.model.values == {"r": Fraction(6, 5), "q": Fraction(1, 2)}
    assert editor.view.figure.title == "One step from X = 20"
    assert editor.summary.text().startswith("mean 11.2,")
    qtbot.keyClick(editor.text, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert editor.text.toPlainText() == load_example("epidemic").rule


@pytest.mark.parametrize(
    ("text", "part", "words"),
    [
        ("X + Poison(2)", "Poison", "Did you mean Poisson?"),
        ("Poisson(3) + Binomial(X, X/10)", "X/10", "At X = 11"),
        ("X - 1", "X - 1", "At X = 0"),
    ],
)
def test_faults_are_underlined_until_mended(text, part, words, opened, qtbot, settle):
    _, editor = opened("epidemic", RuleEditor)
    retype(qtbot, editor.text, text)
    settle()
    assert words in editor.problem.text()
    assert underlined(editor) == [part]
    retype(qtbot, editor.text, "Poisson(X)")
    settle()
    assert not editor.problem.isVisible()
    assert not underlined(editor)
