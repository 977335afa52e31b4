"""Chooses the size, resolution and background of an exported picture."""

from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QSpinBox, QWidget

from engine.errors import MarkovError
from engine.files import write_atomically
from gui import dialogs, theme
from gui.plots.export import FORMATS, SCREEN_DPI, Picture, as_bytes, as_image, copy_picture
from gui.widgets.basics import Label, button, column, row

_PREVIEW = QSize(600, 375)


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, picture: Picture) -> None:
        super().__init__(parent.window())
        self._picture = picture
        self.setWindowTitle("Export image")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self._preview.setMinimumSize(_PREVIEW)
        self.page_width = self._spin("Width", 120, 8_000, picture.size.width(), " px")
        self.page_height = self._spin("Height", 120, 8_000, picture.size.height(), " px")
        self.dpi = self._spin("Resolution", 48, 1_200, 300, " dpi")
        self.white = QCheckBox("White background")
        self.white.setChecked(True)
        self.white.toggled.connect(self._refresh)
        self._note = Label(role="note", wrap=True)
        self.save_button = button("Save…", self._save, primary=True)
        self.save_button.setDefault(True)
        self.copy_button = button("Copy", self._copy, tip="Copy to the clipboard as an image.")
        size = Label("Size"), self.page_width, Label("×"), self.page_height
        self.setLayout(
            column(
                self._preview,
                row(*size, Label("at"), self.dpi, None, self.white),
                self._note,
                row(None, button("Cancel", self.reject), self.copy_button, self.save_button),
                margin=theme.MARGIN,
            )
        )
        self._refresh()

    def _spin(self, name: str, least: int, most: int, value: int, unit: str) -> QSpinBox:
        spin = QSpinBox(minimum=least, maximum=most, suffix=unit, singleStep=20)
        spin.setAccessibleName(name)
        spin.setKeyboardTracking(False)
        spin.setValue(value)
        spin.valueChanged.connect(self._refresh)
        return spin

    def _chosen(self) -> tuple[Picture, theme.Palette]:
        size = QSize(self.page_width.value(), self.page_height.value())
        palette = theme.LIGHT if self.white.isChecked() else theme.current()
        return replace(self._picture, size=size), palette

    def _refresh(self) -> None:
        picture, palette = self._chosen()
        fitted = picture.size.scaled(_PREVIEW, Qt.AspectRatioMode.KeepAspectRatio)
        scale = fitted.width() / picture.size.width() * self.devicePixelRatio()
        preview = QPixmap.fromImage(as_image(picture, SCREEN_DPI * scale, palette))
        preview.setDevicePixelRatio(self.devicePixelRatio())
        self._preview.setPixmap(preview)
        pixels = picture.size * (self.dpi.value() / SCREEN_DPI)
        self._note.show_text(
            f"A PNG will have {pixels.width():,} × {pixels.height():,} pixels. "
            "SVG and PDF stay sharp at any size.",
            "note",
        )

    def _copy(self) -> None:
        picture, palette = self._chosen()
        try:
            copy_picture(picture, self.dpi.value(), palette)
        except MarkovError as error:
            self._note.show_text(str(error), "error")
        else:
            self.accept()

    def _save(self) -> None:
        picture, palette = self._chosen()
        if path := dialogs.ask_save_path(self, "Export image", picture.title, FORMATS):
            try:
                suffix = path.suffix.lower()
                write_atomically(path, as_bytes(picture, suffix, self.dpi.value(), palette))
            except MarkovError as error:
                self._note.show_text(str(error), "error")
            else:
                self.accept()
