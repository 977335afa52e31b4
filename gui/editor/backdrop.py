"""Keeps the picture at rest as an image, so that a frame costs the same however large the chain."""

import time
from dataclasses import dataclass

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QPainter

from gui import theme
from gui.editor.camera import Camera, as_complex
from gui.editor.painting import Brush, Steps
from gui.editor.scene import is_small
from gui.editor.still import Still

_SLICE_SECONDS = 0.009


@dataclass(frozen=True)
class Shot:
    """Everything that the image depends on."""

    still: Still
    camera: Camera
    size: QSize
    pixel_ratio: float
    palette: theme.Palette

    def brush(self, painter: QPainter) -> Brush:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setTransform(self.camera.transform)
        view = self.camera.to_scene(0j), self.camera.to_scene(as_complex(self.size))
        return Brush(painter, self.palette, self.camera.zoom, view)


class Backdrop:
    """A large picture is painted a slice at a time, while the last one is moved to fit."""

    def __init__(self) -> None:
        self.shown: Shot | None = None
        self._image = QImage()
        self._work: Steps | None = None

    def forget(self) -> None:
        self.shown, self._work = None, None

    def draw(self, painter: QPainter, wanted: Shot) -> None:
        """Call again until `shown` is the wanted shot."""
        small = is_small(wanted.still.diagram)
        if self.shown != wanted and (small or self._work is None):
            self._work = self._painting(wanted)
        deadline = time.perf_counter() + _SLICE_SECONDS
        for _ in self._work or ():
            if not small and time.perf_counter() > deadline:
                break
        else:
            self._work = None
        if self.shown is not None:
            painter.save()
            if self.shown.camera != wanted.camera:
                undone, _ = self.shown.camera.transform.inverted()
                painter.setTransform(undone * wanted.camera.transform)
            painter.drawImage(0, 0, self._image)
            painter.restore()

    def _painting(self, shot: Shot) -> Steps:
        image = QImage(shot.size * shot.pixel_ratio, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(shot.pixel_ratio)
        image.fill(shot.palette.colour("surface"))
        with QPainter(image) as painter:
            yield from shot.still.paint(shot.brush(painter))
        self.shown, self._image = shot, image
