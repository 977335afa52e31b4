"""Pictures and reports, checked in programs other than Qt."""

import base64
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from engine.examples import load_example
from engine.model import State
from engine.presentation.figures import Axis, Bars, Figure, Line
from gui import theme
from gui.plots.export import as_bytes, as_image
from gui.plots.export_dialog import ExportDialog
from gui.plots.view import figure_picture

AWKWARD = ("<b>x</b>", "=1+1 & 50%_$", 'a,"b"')
FIGURE = Figure(
    AWKWARD[0],
    Axis(AWKWARD[1], (0, 4)),
    Axis(categories=AWKWARD),
    [Line([-9, 2, 9], [0, 2, -5], width=3), Bars([0, 1], [1, 3], sideways=True, colours=[1, 2])],
)
RENDERERS = {
    ".svg": ["rsvg-convert", "--format=png"],
    ".pdf": ["pdftoppm", "-png", "-r", "96", "-singlefile", "-"],
}


def pixels(image):
    small = image.convertToFormat(QImage.Format.Format_RGBA8888)
    rows = np.frombuffer(small.constBits(), np.uint8).reshape(small.height(), -1, 4)
    return rows[: small.height() // 8 * 8, : small.width() // 8 * 8, :3].astype(float)


@pytest.mark.parametrize("suffix", RENDERERS)
@pytest.mark.parametrize("subject", ["plot", "diagram"])
def test_other_renderers_draw_what_we_do(person, suffix, subject):
    if not shutil.which(RENDERERS[suffix][0]):
        pytest.skip(f"needs {RENDERERS[suffix][0]}")
    picture = figure_picture(FIGURE) if subject == "plot" else person.window.editor.picture()
    done = subprocess.run(
        RENDERERS[suffix], input=as_bytes(picture, suffix), capture_output=True, check=True
    )
    theirs, ours = pixels(QImage.fromData(done.stdout)), pixels(as_image(picture, 96))
    height, width = np.minimum(theirs.shape, ours.shape)[:2]
    assert np.abs(np.subtract(theirs.shape, ours.shape)).max() <= 8
    blocks = (theirs[:height, :width] - ours[:height, :width]).reshape(
        height // 8, 8, width // 8, 8, 3
    )
    assert ours.std() > 10
    assert np.abs(blocks.mean(axis=(1, 3))).mean() < 1
    assert np.abs(blocks.mean(axis=(1, 3))).max() < 70


def test_text_stays_text_in_svg():
    texts = set(ElementTree.fromstring(as_bytes(figure_picture(FIGURE), ".svg")).itertext())
    assert texts >= set(AWKWARD)


def test_a_copy_has_the_chosen_size_and_is_white_in_the_dark_theme(person):
    person.menu("View", "Theme", "Dark")
    for is_white, colour in ((True, "#ffffff"), (False, theme.DARK.surface)):
        person.menu("File", "Export diagram")
        dialog = next(each for each in person.window.findChildren(ExportDialog) if each.isVisible())
        for box, value in ((dialog.page_width, 500), (dialog.page_height, 300), (dialog.dpi, 192)):
            box.setValue(value)
        dialog.white.setChecked(is_white)
        person.click(dialog.copy_button)
        image = QApplication.clipboard().image()
        assert (image.width(), image.height(), image.pixelColor(0, 0).name()) == (1000, 600, colour)


@pytest.fixture
def report(person, choose_file, tmp_path):
    def write(suffix):
        model = load_example("weather")
        states = tuple(State(old.id, name) for old, name in zip(model.states, AWKWARD, strict=True))
        person.document.load(replace(model, states=states, setup=replace(model.setup, seed=4242)))
        person.settle()
        person.click(person.window.simulation.step)
        person.menu("Examples", "Data", "Rain on Alofi")
        path = choose_file(tmp_path / f"report{suffix}")
        person.menu("File", "Export report")
        assert f"Wrote {path}" in person.reads()
        return path

    return write


def test_the_html_report_is_whole_and_self_contained(report):
    page = report(".html").read_text("utf-8")
    for wanted in ("40/117", "Not reversible", "4242", "Markov order 2", "&lt;b&gt;x&lt;/b&gt;"):
        assert wanted in page
    assert AWKWARD[0] not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) > 5
    for source in sources:
        drawing = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(drawing).tag.endswith("svg")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_the_pdf_report_has_the_same_text(report):
    text = subprocess.run(["pdftotext", report(".pdf"), "-"], capture_output=True, text=True).stdout
    for wanted in ("40/117", "4242", "Markov order 2", AWKWARD[0]):
        assert wanted in " ".join(text.split())
