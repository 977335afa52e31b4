"""Every view fits a small screen, and can be used from the keyboard or a screen reader."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QHeaderView, QScrollArea, QWidget

from gui.shell.manual import Manual


def every_view(person):
    window = person.window
    for example in ("hiv_therapy", "mmck_queue", "epidemic"):
        window.files.open_example(example)
        for index in range(window.solver.tabs.count()):
            window.solver.tabs.setCurrentIndex(index)
            if window.solver.tabs.tabText(index) != "Sweep":
                person.settle()
            QApplication.processEvents()
            yield f"{example}, {window.solver.tabs.tabText(index)}"
        window.solver.tabs.setCurrentIndex(0)
    for dataset in ("alofi", "sea", "claims"):
        window.open_dataset(dataset)
        person.settle()
        yield dataset


def tab_stops(window):
    return [
        each
        for each in window.findChildren(QWidget)
        if each.isVisible() and each.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
    ]


def spoken_name(widget):
    """A field inside a combo box or a spin box goes by the name of that."""
    own = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
    return own or widget.parentWidget().accessibleName()


@pytest.mark.parametrize("text_size", ["Normal", "Largest"])
def test_every_view_fits_and_its_controls_have_names(person, text_size):
    window = person.window
    person.menu("View", "Text size", text_size)
    for view in every_view(person):
        assert (window.width(), window.height()) == (1366, 740), view
        for area in window.findChildren(QScrollArea):
            if area.isVisible():
                assert area.widget().width() <= area.viewport().width(), view
        stops = [
            each for each in tab_stops(window) if not isinstance(each, QHeaderView | QScrollArea)
        ]
        assert [each for each in stops if not spoken_name(each)] == [], view


def test_tab_visits_the_panels_in_reading_order(person):
    window = person.window
    panels = [window.editor, window.simulation, window.solver]
    window.editor.tabs.setFocus()
    visited = []
    while (focused := QApplication.focusWidget()) not in visited:
        visited.append(focused)
        QTest.keyClick(focused, Qt.Key.Key_Tab)
    owners = [
        index for each in visited for index, panel in enumerate(panels) if panel.isAncestorOf(each)
    ]
    assert owners == sorted(owners)
    assert set(owners) == {0, 1, 2}
    assert {window.editor.canvas, window.simulation.run, window.solver.tabs, window.pages} <= set(
        visited
    )
    controls = [
        window.simulation.run,
        window.simulation.step,
        window.simulation.runs,
        window.simulation.seed,
    ]
    assert sorted(controls, key=visited.index) == sorted(
        controls, key=lambda each: each.mapTo(window, QPoint()).x()
    )


def test_help_opens_every_page_of_the_manual(person):
    person.keys("F1")
    manual = person.window.findChild(Manual)
    openings = set()
    for _ in range(manual.contents.count()):
        openings.add(manual.page.toPlainText()[:200])
        QTest.keyClick(manual.contents, Qt.Key.Key_Down)
    assert len(openings) == manual.contents.count() > 10
    assert "" not in openings
