"""Colours, fonts and spacing, for light and dark. Painted widgets repaint on `events.changed`."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template
from typing import Literal, TypeAlias

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication

from engine.files import RESOURCES
from engine.presentation.figures import Colour

Mode: TypeAlias = Literal["system", "light", "dark"]

GAP = 8
MARGIN = 12
_TEXT_PIXELS = 13
_FADED_PIXELS = 32
_ICONS = RESOURCES / "icons"


@dataclass(frozen=True)
class Palette:
    """`window` is behind the panels, `surface` is a panel, and `raised` is a control on one."""

    dark: bool
    window: str
    surface: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    good: str
    warning: str
    bad: str
    states: tuple[str, ...]

    def colour(self, colour: Colour | str, opacity: float = 1.0) -> QColor:
        """A state's colour by its index, or a field of this class by its name."""
        named = isinstance(colour, str)
        found = QColor(
            getattr(self, str(colour)) if named else self.states[int(colour) % len(self.states)]
        )
        found.setAlphaF(opacity)
        return found

    def tint(self, colour: Colour | str, strength: float) -> QColor:
        """An opaque blend of the colour into the surface."""
        base, top = QColor(self.surface), self.colour(colour)
        return QColor.fromRgbF(
            base.redF() + strength * (top.redF() - base.redF()),
            base.greenF() + strength * (top.greenF() - base.greenF()),
            base.blueF() + strength * (top.blueF() - base.blueF()),
        )


# The state colours start with Okabe and Ito's colour-blind-safe set, and go on with Tol's.
LIGHT = Palette(
    dark=False,
    window="#eef0f4",
    surface="#ffffff",
    raised="#f5f6f9",
    border="#d8dce4",
    text="#1c2330",
    muted="#626b7c",
    accent="#2563d9",
    good="#0f7d55",
    warning="#a35d00",
    bad="#c62f3b",
    states=(
        *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
        *("#56b4e9", "#882255", "#999933", "#5b4bb7", "#7a8494"),
    ),
)
DARK = Palette(
    dark=True,
    window="#14171d",
    surface="#1d212a",
    raised="#282d39",
    border="#383f4e",
    text="#e6e9f0",
    muted="#9aa3b5",
    accent="#6ea3ff",
    good="#4cc99a",
    warning="#f0b04f",
    bad="#ff7b84",
    states=(
        *("#3d9be0", "#f0b030", "#22bd92", "#dd92bb", "#f07830"),
        *("#8fd3f7", "#c9608f", "#bcbc55", "#9a8cf0", "#a0aaba"),
    ),
)


class _Events(QObject):
    changed = Signal()


events = _Events()
_current = LIGHT


def current() -> Palette:
    return _current


def font(scale: float = 1.0, *, bold: bool = False, fixed: bool = False) -> QFont:
    """Sized in pixels, so that text keeps its proportions on every export device."""
    base = QApplication.font()
    chosen = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont) if fixed else base
    chosen.setPixelSize(round(max(base.pixelSize(), _TEXT_PIXELS) * scale))
    chosen.setBold(bold)
    return chosen


@cache
def icon(name: str) -> QIcon:
    """Icons are a grey that suits both themes. An icon font would add a tenth to the launch."""
    made = QIcon(str(_ICONS / f"{name}.svg"))
    faded = made.pixmap(_FADED_PIXELS)
    with QPainter(faded) as painter:
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
        painter.fillRect(faded.rect(), QColor(0, 0, 0, 90))
    made.addPixmap(faded, QIcon.Mode.Disabled)
    return made


def apply(mode: Mode = "system", text_scale: float = 1.0) -> None:
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    _current = DARK if mode == "dark" or (mode == "system" and system_is_dark) else LIGHT
    if not application.styleSheet():
        application.setStyle("Fusion")
    base = application.font()
    base.setPixelSize(round(_TEXT_PIXELS * text_scale))
    application.setFont(base)
    application.setPalette(_qt_palette(_current))
    application.setStyleSheet(_style_sheet(_current, base.pixelSize()))
    events.changed.emit()


def _qt_palette(palette: Palette) -> QPalette:
    role = QPalette.ColorRole
    made = QPalette(palette.colour("raised"), palette.colour("surface"))
    for colour, roles in (
        (palette.colour("text"), (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (palette.colour("surface"), (role.Window, role.Base, role.HighlightedText)),
        (palette.colour("raised"), (role.Button, role.AlternateBase, role.ToolTipBase)),
        (palette.colour("accent"), (role.Highlight, role.Link, role.Accent)),
        (palette.colour("muted"), (role.PlaceholderText,)),
    ):
        for each in roles:
            made.setColor(each, colour)
    for each in (role.WindowText, role.Text, role.ButtonText):
        made.setColor(QPalette.ColorGroup.Disabled, each, palette.tint("muted", 0.6))
    return made


def _style_sheet(palette: Palette, text_pixels: int) -> str:
    return Template((RESOURCES / "app.qss").read_text("utf-8")).substitute(
        asdict(palette),
        images=_ICONS.as_posix(),
        selected=palette.tint("accent", 0.16).name(),
        hover=palette.tint("muted", 0.16).name(),
        outline=palette.tint("muted", 0.6).name(),
        alarm=palette.tint("bad", 0.12).name(),
        large=round(text_pixels * 1.12),
        small=round(text_pixels * 0.92),
    )
