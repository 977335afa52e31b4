"""Writes everything on both tabs as one self-contained HTML or PDF file."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from PySide6.QtCore import QBuffer, QEventLoop, QMarginsF, QSize, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
)

from engine.errors import MarkovError
from engine.files import write_atomically
from engine.presentation.blocks import Block, Text
from engine.presentation.figures import Figure
from engine.presentation.report import STYLE, Section, report_body, report_page
from engine.progress import checkpoint
from gui import theme
from gui.plots.export import SCREEN_DPI, Picture, as_bytes, as_image
from gui.plots.view import figure_picture

FORMATS = {".html": "Web page", ".pdf": "PDF document"}
BlocksJob = Callable[[], Sequence[Block]]
_LARGEST_PICTURE = QSize(660, 460)
_PLOT = QSize(660, 300)


def write_report(
    path: Path, title: str, jobs: Mapping[str, BlocksJob], diagram: Picture | None
) -> Path:
    """The diagram opens the first section. This paints on no widget, so any thread may run it."""
    sections: list[Section] = []
    for heading, job in jobs.items():
        checkpoint(len(sections) / len(jobs), f"Report: {heading.lower()}")
        try:
            sections.append(Section(heading, job()))
        except MarkovError as error:
            sections.append(Section(heading, [Text(str(error), "warning")]))

    def body(address: Callable[[Picture], str]) -> str:
        def image(picture: Picture) -> str:
            checkpoint()
            size = picture.size.scaled(
                picture.size.boundedTo(_LARGEST_PICTURE), Qt.AspectRatioMode.KeepAspectRatio
            )
            return (
                f'<p><img alt="{escape(picture.title)}" width="{size.width()}" '
                f'height="{size.height()}" src="{address(picture)}"></p>'
            )

        def plot(figure: Figure) -> str:
            return image(replace(figure_picture(figure), size=_PLOT))

        first = replace(sections[0], opening=image(diagram) if diagram else "")
        return report_body(title, [first, *sections[1:]], plot)

    is_pdf = path.suffix.lower() == ".pdf"
    write_atomically(path, _pdf(title, body) if is_pdf else report_page(title, body(_embedded)))
    return path


def _embedded(picture: Picture) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(as_bytes(picture, ".svg")).decode()


def _pdf(title: str, body: Callable[[Callable[[Picture], str]], str]) -> bytes:
    # Laying out text starts timers, which need this thread to have an event dispatcher.
    QEventLoop()
    document = QTextDocument()
    pictures: list[Picture] = []

    def attached(picture: Picture) -> str:
        pictures.append(picture)
        name = f"picture:{len(pictures)}"
        dpi = 250 * min(1.0, _LARGEST_PICTURE.width() / picture.size.width())
        document.addResource(
            QTextDocument.ResourceType.ImageResource, QUrl(name), as_image(picture, dpi)
        )
        return name

    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setResolution(SCREEN_DPI)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(16, 16, 16, 16), QPageLayout.Unit.Millimeter)
    font = theme.font()
    font.setPixelSize(12)
    document.setDefaultFont(font)
    document.setDefaultStyleSheet(STYLE)
    document.setHtml(body(attached))
    document.documentLayout().setPaintDevice(writer)
    document.setPageSize(QSizeF(writer.width(), writer.height()))
    context = QAbstractTextDocumentLayout.PaintContext()
    context.palette.setColor(context.palette.ColorRole.Text, theme.LIGHT.colour("text"))
    with QPainter(writer) as painter:
        for page in range(document.pageCount()):
            checkpoint(page / document.pageCount(), "Report: pages")
            if page:
                writer.newPage()
                painter.translate(0, -writer.height())
            context.clip.setRect(0, page * writer.height(), writer.width(), writer.height())
            painter.setClipRect(context.clip)
            document.documentLayout().draw(painter, context)
    return bytes(buffer.data().data())
