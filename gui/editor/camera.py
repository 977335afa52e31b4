"""Which part of the diagram is on screen. Points are complex numbers, as in `engine.diagram`."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QTransform

_LEAST_ZOOM = 0.002
_MOST_ZOOM = 6.0
_EDGE = 8


def as_point(point: complex) -> QPointF:
    return QPointF(point.real, point.imag)


def as_complex(value: QPoint | QPointF | QSize | QSizeF) -> complex:
    if isinstance(value, QPoint | QPointF):
        return complex(value.x(), value.y())
    return complex(value.width(), value.height())


def box_around(centre: complex, half: complex) -> QRectF:
    return QRectF(centre.real - half.real, centre.imag - half.imag, 2 * half.real, 2 * half.imag)


@dataclass(frozen=True)
class Camera:
    zoom: float = 1.0
    offset: complex = 0j

    @classmethod
    def fitting(
        cls, bounds: tuple[complex, complex], size: complex, most: float, margin: float = 12
    ) -> "Camera":
        extent, room = bounds[1] - bounds[0] + (1 + 1j), size - 2 * margin * (1 + 1j)
        zoom = max(min(room.real / extent.real, room.imag / extent.imag, most), _LEAST_ZOOM)
        return cls(zoom, size / 2 - zoom * sum(bounds) / 2)

    @property
    def transform(self) -> QTransform:
        return QTransform(self.zoom, 0, 0, self.zoom, self.offset.real, self.offset.imag)

    def to_screen(self, point: complex) -> complex:
        return point * self.zoom + self.offset

    def to_scene(self, point: complex) -> complex:
        return (point - self.offset) / self.zoom

    def panned(self, by: complex) -> "Camera":
        return Camera(self.zoom, self.offset + by)

    def zoomed(self, factor: float, about: complex) -> "Camera":
        """The screen point `about` stays over the same place."""
        zoom = min(max(self.zoom * factor, _LEAST_ZOOM), _MOST_ZOOM)
        return Camera(zoom, about - zoom * self.to_scene(about))

    def including(self, bounds: tuple[complex, complex], size: complex) -> "Camera":
        """The nearest view that shows all of `bounds`."""
        fitted = Camera.fitting(bounds, size, self.zoom, _EDGE)
        if fitted.zoom < self.zoom:
            return fitted
        near, far = self.to_screen(bounds[0]), size - self.to_screen(bounds[1])
        across = max(_EDGE - near.real, 0) - max(_EDGE - far.real, 0)
        return self.panned(complex(across, max(_EDGE - near.imag, 0) - max(_EDGE - far.imag, 0)))

    def shows(self, bounds: tuple[complex, complex], size: complex) -> bool:
        near, far = self.to_screen(bounds[0]), size - self.to_screen(bounds[1])
        return min(near.real, near.imag, far.real, far.imag) >= 0
