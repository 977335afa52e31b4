"""Distributions, curves and classifying, by mouse and keyboard on the Data tab."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from engine.examples import load_example
from engine.presentation.blocks import Table, Working
from engine.presentation.figures import Figure
from gui.document import Document
from gui.fitting.tab import DataTab

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def tab(shown):
    return shown(DataTab(Document(load_example("weather"))), 1350, 700)


@pytest.fixture
def enter(qtbot, settle):
    def type_into(line, text):
        line.setFocus()
        line.selectAll()
        qtbot.keyClicks(line, text)
        qtbot.keyClick(line, Qt.Key.Key_Return)
        settle()

    return type_into


def test_a_typed_claim_is_classified(tab, settle, enter):
    tab.open_example("claims")
    settle()
    panel = tab.ranking.classify
    assert panel.isVisible() and "Fraudulent has 0.09934" in panel.view.text()
    enter(panel.field.line, "100")
    fraud = 1 / (1 + 495 * np.exp(-8))
    assert f"Fraudulent, with probability {fraud:.4g}" in panel.view.text()
    enter(panel.field.line, "-1")
    assert panel.view.text() == "None of these models can produce -1."
    enter(panel.field.line, "1/0")
    assert "divides by zero" in panel.field.problem.text()


def test_a_typed_distribution_is_fitted_with_its_steps(tab, settle, enter, qtbot):
    tab.open_example("claims")
    settle()
    menu = tab.ranking.add_button.menu()
    menu.popup(tab.mapToGlobal(tab.rect().center()))
    (place,) = (each.menu() for each in menu.actions() if each.text() == "Distributions")
    place.popup(menu.pos())
    (own,) = (each for each in place.actions() if each.text().startswith("Your own"))
    qtbot.mouseClick(place, LEFT, pos=place.actionGeometry(own).center())
    menu.hide()
    enter(tab.ranking.argument_line.line, "-mean*log(U)")
    values = tab.study.data.values
    assert tab.study.selected.score.fit.values == pytest.approx([values.mean()], rel=1e-4)
    blocks = tab.chosen.blocks.blocks
    (working,) = (block for block in blocks if isinstance(block, Working))
    assert "f(x) = F′(x) = exp(-x/mean)/mean" in [step.text for step in working.steps]
    assert "Monte Carlo histogram" in [each.title for each in blocks if isinstance(each, Figure)]


def test_a_station_file_gives_its_trend(tab, settle, enter, qtbot, tmp_path):
    rng, months = np.random.default_rng(0), np.arange(480)
    t = 1970 + months / 12
    noise = np.convolve(rng.normal(size=480), [1, 0.5, 0.25])[:480]
    low = (0.04 * (t - 1970) - 6 * np.cos(2 * np.pi * t) + 5 + noise).round(1)
    high = (low + rng.uniform(6, 8, 480)).round(1)
    lines = [
        f"   {1970 + k // 12}  {k % 12 + 1:2}  {high[k]:5.1f}   {low[k]:5.1f}     {rain}"
        for k, rain in zip(months, ["---", "4.1"] * 240, strict=True)
    ]
    lines[-1] += "  Provisional"
    head = ["A station", "Missing data is marked by ---.", "   yyyy  mm   tmax    tmin    rain"]
    path = tmp_path / "station.txt"
    path.write_text("\n".join([*head, "              degC    degC      mm", *lines]))
    tab.open_path(path)
    settle()
    qtbot.mouseClick(tab.source.derived_fold.handle, LEFT)
    enter(tab.source.derived.line, "temp = (tmin+tmax)/2")
    enter(tab.source.derived.line, "t = yyyy+(mm-1)/12")
    assert tab.study.comparison.recommended.title == "Season + trend, AR(1)"
    assert "Allowing for AR(1) noise, temp rises with t" in tab.ranking.reasons.text()

    table = tab.ranking.table
    place = [row.title for row in tab.study.comparison.ranking].index("Season + trend")
    qtbot.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(table.model().index(place, 0)).center()
    )
    settle()
    features = np.column_stack([t**0, np.sin(2 * np.pi * t), np.cos(2 * np.pi * t), t])
    expected, (squares,), *_ = np.linalg.lstsq(features, (low + high) / 2)
    shown = next(block for block in tab.chosen.blocks.blocks if isinstance(block, Table))
    assert shown.columns[1].text(3) == f"{expected[3]:.5g}"
    assert f"{-240 * (np.log(2 * np.pi * squares / 480) + 1):.3f}" in tab.chosen.blocks.text()
