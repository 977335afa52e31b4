"""Where the app keeps what it remembers between launches."""

import os
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths


def folder() -> Path:
    shared = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(os.environ.get("MARKOVLAB_HOME") or Path(shared) / "markovlab")


def settings() -> QSettings:
    return QSettings(str(folder() / "settings.ini"), QSettings.Format.IniFormat)
