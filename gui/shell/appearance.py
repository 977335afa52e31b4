"""The user's choice of theme and text size."""

from typing import cast, get_args

from PySide6.QtCore import QObject
from PySide6.QtGui import QGuiApplication

from gui import preferences, theme

TEXT_SCALES = {"Normal": 1.0, "Large": 1.2, "Largest, for projecting": 1.4}


class Appearance(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        settings = preferences.settings()
        mode, size = settings.value("theme"), str(settings.value("text"))
        self.mode = cast(theme.Mode, mode if mode in get_args(theme.Mode) else "system")
        self.text_size = size if size in TEXT_SCALES else "Normal"
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def set_mode(self, mode: theme.Mode) -> None:
        self.mode = mode
        preferences.settings().setValue("theme", mode)
        self._apply()

    def set_text_size(self, size: str) -> None:
        self.text_size = size
        preferences.settings().setValue("text", size)
        self._apply()

    def _apply(self) -> None:
        theme.apply(self.mode, TEXT_SCALES[self.text_size])
