"""What people come to do, from launch to export."""

import json
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from engine.data.catalogue import DATASETS
from engine.presentation.figures import Bars
from gui.plots.export_dialog import ExportDialog

CASES = Path(__file__).parents[1] / "cases"
ALOFI = json.loads((CASES / "fits.json").read_text())["alofi_rain.csv"]
WEATHER = [Fraction(each, 117) for each in (15, 40, 62)]


def save_picture(person, choose_file, path):
    choose_file(path)
    person.click(
        next(
            each for each in person.window.findChildren(ExportDialog) if each.isVisible()
        ).save_button
    )
    return path.read_bytes()


def test_from_launch_to_export(person, qtbot, choose_file, tmp_path):
    window, editor = person.window, person.editor

    assert editor.model.names == ("rain", "drizzle", "grey")
    assert person.column("Stationary", "Exact") == WEATHER
    assert "Not reversible" in person.reads()

    editor.double_click(QPoint(60, 50))
    editor.enter("sun")
    person.settle()
    assert "2 closed classes" in person.reads().replace("two", "2").replace("Two", "2")
    editor.drag(editor.rim(3), editor.at(0))
    editor.enter("1/4")
    placed = editor.model.layout.positions[3]
    editor.drag(editor.at(3), editor.at(3) + QPoint(30, 40))
    assert editor.model.layout.positions[3] != placed
    editor.double_click(editor.at(3))
    editor.enter("bright")
    assert (editor.model.names[3], editor.rows[3]) == ("bright", [0.25, 0, 0, 0.75])
    drawn = editor.model
    editor.click(editor.at(3))
    person.keys("Del")
    assert len(editor.model.states) == 3
    person.keys("Ctrl+Z")
    assert editor.model == drawn
    while window.document.undo_label:
        person.keys("Ctrl+Z")
    assert not window.isWindowModified()
    while window.document.redo_label:
        person.keys("Ctrl+Shift+Z")
    assert person.column("Stationary", "Exact") == WEATHER

    QTest.keyClick(window.simulation.speed, Qt.Key.Key_End)
    QTest.mouseClick(window.simulation.run, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: window.simulation.driver.frame.time > 1e6, timeout=120_000)
    person.click(window.simulation.run)
    histogram = window.simulation.slots[1].view
    bars = next(mark for mark in histogram.figure.marks if isinstance(mark, Bars))
    assert list(bars.lengths) == pytest.approx([float(each) for each in WEATHER], abs=0.003)

    person.turn(window.pages, "Data")
    choose_file(DATASETS / "alofi_rain.csv")
    person.press("Open…")
    person.pick(window.data.source.roles.roles["column"], "rain")
    table = window.data.ranking.table
    columns = {each.name: list(each.values) for each in table.table.columns}
    assert {"Holdout", "AIC", "BIC"} <= set(columns)
    rows = [
        next(row for row, name in enumerate(columns["Model"]) if f"order {k}" in name)
        for k in range(4)
    ]
    expected = ALOFI["orders 0 to 3 together"]
    assert [columns["Log-lik."][row] for row in rows] == pytest.approx(
        expected["log_likelihood"], rel=1e-9
    )
    assert [columns["BIC"][row] for row in rows] == pytest.approx(expected["bic"], rel=1e-9)
    place = next(each for each in range(table.table.rows) if table.source_row(each) == rows[1])
    person.click(table.viewport(), table.visualRect(table.model().index(place, 0)).center())
    person.will_answer("Discard")
    person.press("Open as chain")
    assert window.shows_chain
    assert editor.rows == [[count / sum(row) for count in row] for row in ALOFI["counts"]]

    fitted, saved = editor.model, choose_file(tmp_path / "alofi.chain")
    person.keys("Ctrl+S")
    assert "362/548" in saved.read_text()
    choose_file(CASES / "matrices" / "r_write_csv.csv")
    person.menu("File", "Open…")
    assert person.column("Stationary", "Exact") == WEATHER
    choose_file(saved)
    person.keys("Ctrl+O")
    assert editor.model == fitted

    for suffix in ("png", "svg", "pdf"):
        person.menu("File", "Export diagram")
        diagram = save_picture(person, choose_file, tmp_path / f"diagram.{suffix}")
        histogram.menu.popup(QPoint())
        person.menu("Export image", within=histogram.menu)
        plot = save_picture(person, choose_file, tmp_path / f"plot.{suffix}")
        for content in (diagram, plot):
            if suffix == "png":
                assert QImage.fromData(content).width() > 1000
            elif suffix == "svg":
                assert "1-5" in "".join(ElementTree.fromstring(content).itertext())
            else:
                assert content.startswith(b"%PDF")


def test_a_click_that_ends_an_edit_in_a_draft_does_nothing_more(person):
    person.turn(person.window.solver.tabs, "Over time")
    box, editor = person.window.solver.view.logarithmic, person.editor
    editor.double_click(editor.at((0, 1)))
    QTest.keyClicks(editor.canvas.field, "0.1")
    person.click(box, QPoint(6, box.height() // 2))
    assert "sums to 0.5" in person.reads()
    assert not box.isChecked()
    person.keys("Ctrl+Z")
    assert box.isVisible()
    assert box.isEnabled()


def test_rewards_are_typed_into_a_grid(person):
    person.turn(person.window.solver.tabs, "Rewards")
    view = person.window.solver.view
    person.press("Add a reward")
    for text in ("117", "1 +"):
        QTest.keyClick(view.values, text[0])
        person.editor.enter(text[1:])
        person.settle()
    assert "needs a number" in person.reads()
    assert person.column("Expected", "Long run") == pytest.approx([15])
    person.type(view.horizon, "1")
    assert person.column("Expected", "Horizon") == pytest.approx([117])
    person.pick(view.timing, "A step counts at its end")
    assert person.column("Expected", "Horizon") == pytest.approx([0.2 * 117])
    person.press("Remove")
    assert person.document.model.rewards == ()
    assert "A reward gives" in person.reads()


def test_a_sweep_follows_the_slider_without_starting_again(person, qtbot):
    person.menu("Examples", "Chains in steps", "Three")
    person.turn(person.window.solver.tabs, "Sweep")
    view = person.window.solver.view
    person.pick(view.result, "Long-run probability of 2")
    line, mark = view.answer.blocks.blocks[1].marks
    assert line.y == pytest.approx(line.x**2 / (1 - line.x + line.x**2))
    assert mark.position == 0.3
    with qtbot.assertNotEmitted(view.answer.task.busy_changed):
        QTest.keyClick(person.window.editor.sliders.by_name["α"].slider, Qt.Key.Key_Right)
    assert view.answer.blocks.blocks[1].marks[1].position == 0.31
