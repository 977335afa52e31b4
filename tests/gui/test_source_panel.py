import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QToolButton

from engine.data.dataset import END, Dataset, Question, ValueKind
from engine.data.setup import DataSetup
from engine.data.setup_file import save_setup
from gui.fitting.source.panel import SourcePanel

LEFT = Qt.MouseButton.LeftButton


class Person:
    def __init__(self, panel, qtbot, settle):
        self.panel, self.qtbot, self.settle = panel, qtbot, settle

    def click(self, widget):
        self.panel.area.ensureWidgetVisible(widget)
        assert widget.isVisible()
        self.qtbot.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))
        self.settle()

    def paste(self, text):
        QApplication.clipboard().setText(text)
        self.click(self.panel.paste_button)

    def pick(self, box, text):
        self.click(box)
        view, wanted = box.view(), box.findText(text)
        assert wanted >= 0
        for key in [Qt.Key.Key_Home, *[Qt.Key.Key_Down] * wanted, Qt.Key.Key_Return]:
            self.qtbot.keyClick(view, key)
        self.settle()

    def enter(self, line, text):
        line.selectAll()
        self.qtbot.keyClicks(line, text)
        self.qtbot.keyClick(line, Qt.Key.Key_Return)
        self.settle()

    def choose_from(self, menu, text):
        action = next(each for each in menu.actions() if each.text() == text)
        self.qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        self.settle()

    def use_heading(self, name, choice):
        table = self.panel.table
        header, titles = table.horizontalHeader(), headings(self.panel)
        section = next(x for x, title in enumerate(titles) if title.startswith(f"{name}\n"))
        table.scrollTo(table.model().index(0, section))
        place = QPoint(header.sectionViewportPosition(section) + 12, 8)
        self.qtbot.mouseClick(header.viewport(), LEFT, pos=place)
        self.choose_from(table.menu, choice)


def headings(panel):
    model = panel.table.model()
    role, across = Qt.ItemDataRole.DisplayRole, Qt.Orientation.Horizontal
    return [model.headerData(x, across, role) for x in range(model.columnCount())]


def labels(panel):
    return [[*panel.dataset.states, "_"][code] for code in panel.dataset.values]


@pytest.fixture
def panel(shown):
    return shown(SourcePanel(), 380, 700)


@pytest.fixture
def person(panel, qtbot, settle):
    return Person(panel, qtbot, settle)


def test_an_example_shows_its_credit_and_its_guesses(panel, person):
    events = []
    panel.loading.connect(lambda: events.append("loading"))
    panel.setup_opened.connect(lambda _: events.append("setup"))
    panel.dataset_changed.connect(lambda data: events.append(data.size))
    panel.examples_menu.popup(panel.pos())
    person.choose_from(panel.examples_menu, "Seattle weather")
    assert events == ["loading", "setup", 1461]
    assert "NOAA" in panel.credit.text()
    assert headings(panel)[:2] == ["date\ndate · time", "weather\ntext · values"]
    assert panel.area.widget().width() <= panel.area.viewport().width()


def test_the_question_follows_the_column_and_can_be_changed(panel, person):
    panel.open_example("seattle")
    person.settle()
    person.pick(panel.roles.roles["column"], "temp_max")
    assert (panel.dataset.question, panel.dataset.x) == (Question.CURVE, "date")
    person.use_heading("temp_min", "Use as x")
    assert (panel.dataset.label, panel.dataset.x, panel.dataset.x_is_time) == (
        "temp_max",
        "temp_min",
        False,
    )
    person.pick(panel.roles.question, "How is it distributed?")
    assert (panel.dataset.question, panel.dataset.label) == (Question.DISTRIBUTION, "temp_max")
    person.pick(panel.roles.roles["column"], "weather")
    assert (panel.dataset.question, panel.dataset.kind) == (Question.SEQUENCE, ValueKind.STATES)


def test_journeys_end_and_spellings_can_be_kept_apart(panel, person):
    person.paste("Home > cart\nhome > home\nhome > cart\n")
    assert panel.dataset.states == ("cart", "home", END)
    person.click(panel.roles.end)
    person.click(panel.unmerge)
    assert set(panel.dataset.states) == {"cart", "Home", "home"}


def test_ambiguous_dates_are_asked_about(panel, person):
    person.paste("date\tsky\n01/02/2024\ta\n02/01/2024\tb\n")
    assert panel.dataset is None and "01/02/2024" in panel.problem.text()
    person.click(panel.day_first)
    assert labels(panel) == ["b", "a"] and not panel.day_first.isVisible()


def test_a_derived_column_and_a_filter(panel, person):
    person.paste("x,low,high\n1,0,1\n2,1,4\n3,2,9\n4,3,16.5\n")
    person.click(panel.derived_fold.handle)
    person.enter(panel.derived.line, "mid = (low + hihg)/2")
    assert panel.derived.line.selectedText() == "hihg" and panel.derived.problem.isVisible()
    person.enter(panel.derived.line, "mid = (low + high)/2")
    assert panel.dataset.values.tolist() == [0.5, 2.5, 5.5, 9.75]
    person.use_heading("x", "Filter by this column")
    person.pick(panel.filters.test, ">")
    person.enter(panel.filters.value, "2")
    assert panel.dataset.values.tolist() == [5.5, 9.75]
    assert "2 rows left out: the filter x > 2 (lines 2–3)" in panel.notes.text()
    person.click(panel.filters.entries.findChild(QToolButton))
    assert panel.dataset.size == 4


def test_each_reading_guess_can_be_changed(panel, person):
    person.paste("code\n1.1\n0\n1.10\n1.1\n")
    person.use_heading("code", "Text")
    person.click(panel.reading_fold.handle)
    person.enter(panel.reading.missing.line, "0")
    assert labels(panel) == ["1.1", "_", "1.10", "1.1"]
    person.enter(panel.reading.header, "0")
    assert labels(panel)[0] == "code"
    person.pick(panel.reading.form, "Letters")
    assert labels(panel)[:4] == list("code")


def test_a_damaged_file_leaves_the_open_data(panel, person, choose_file, tmp_path):
    person.paste("a b a b b")
    before = panel.dataset
    choose_file(tmp_path / "<b>.xlsx").write_bytes(b"not a workbook")
    person.click(panel.open_button)
    assert panel.dataset is before and "<b>.xlsx is damaged" in panel.problem.text()


def test_a_saved_setup_opens_as_it_was(panel, person, choose_file, tmp_path):
    panel.open_example("seattle")
    person.settle()
    person.pick(panel.roles.roles["column"], "wind")
    wanted = panel.dataset.fingerprint
    save_setup(DataSetup(panel.recipe), choose_file(tmp_path / "a.fit"))
    panel.show_dataset(Dataset.from_paths(np.zeros((2, 3), int), ["a"]))
    assert panel.recipe is None and panel.summary.text() == "6 values in 2 sequences."
    person.click(panel.open_button)
    assert panel.dataset.fingerprint == wanted
