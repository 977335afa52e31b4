"""Turns anything that can paint itself into PNG, SVG or PDF."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QMarginsF, QRect, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from engine.errors import LimitError
from gui import theme

FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF page"}
SCREEN_DPI = 96
_MOST_PIXELS = 100_000_000


@dataclass(frozen=True)
class Picture:
    """`paint` fills a page of the given size in that palette, with no cosmetic pens.

    Sizes are in pixels at 96 to the inch, and `size` is the one offered first.
    """

    title: str
    size: QSize
    paint: Callable[[QPainter, QSizeF, theme.Palette], None]


def _paint(device: QPaintDevice, picture: Picture, palette: theme.Palette, scale: float) -> None:
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        size = QSizeF(picture.size)
        painter.fillRect(QRectF(0, 0, size.width(), size.height()), palette.colour("surface"))
        picture.paint(painter, size, palette)


def as_image(picture: Picture, dpi: float = 192, palette: theme.Palette = theme.LIGHT) -> QImage:
    size = picture.size * (dpi / SCREEN_DPI)
    if size.width() * size.height() > _MOST_PIXELS:
        raise LimitError("That is over 100 million pixels. Lower the size or the resolution.")
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(palette.colour("surface"))
    _paint(image, picture, palette, dpi / SCREEN_DPI)
    image.setDotsPerMeterX(round(dpi / 0.0254))
    image.setDotsPerMeterY(round(dpi / 0.0254))
    return image


def as_bytes(
    picture: Picture, suffix: str, dpi: float = 192, palette: theme.Palette = theme.LIGHT
) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".svg":
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        drawing.setOutputDevice(buffer)
        drawing.setResolution(SCREEN_DPI)
        drawing.setSize(picture.size)
        drawing.setViewBox(QRect(0, 0, picture.size.width(), picture.size.height()))
        drawing.setTitle(picture.title)
        drawing.setDescription("Made with Markov Lab")
        _paint(drawing, picture, palette, 1.0)
    elif suffix == ".pdf":
        page = QPdfWriter(buffer)
        page.setResolution(SCREEN_DPI)
        inches = QSizeF(picture.size) / SCREEN_DPI
        page.setPageSize(
            QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch)
        )
        page.setPageMargins(QMarginsF())
        page.setTitle(picture.title)
        _paint(page, picture, palette, 1.0)
    else:
        as_image(picture, dpi, palette).save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def copy_picture(picture: Picture, dpi: float = 192, palette: theme.Palette = theme.LIGHT) -> None:
    QApplication.clipboard().setImage(as_image(picture, dpi, palette))
