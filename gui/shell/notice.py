"""A line across the top of the window, with an optional way to act on it."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from gui import theme
from gui.widgets.basics import Label, button, icon_button, menu_text, row, set_role

Remedy = tuple[str, Callable[[], object]]
_LONGEST = 700


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self._remedy: Remedy | None = None
        self.remedy_button = button("", self._apply)
        layout = row(self.label, self.remedy_button, icon_button("close", "Dismiss", self.hide))
        layout.setContentsMargins(theme.MARGIN, 4, 4, 4)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def say(self, message: str, problem: bool = False, remedy: Remedy | None = None) -> None:
        self._remedy = remedy
        self.label.setText(message if len(message) <= _LONGEST else message[:_LONGEST] + "…")
        self.remedy_button.setText(menu_text(remedy[0]) if remedy else "")
        self.remedy_button.setVisible(remedy is not None)
        set_role(self, "alarm" if problem else "notice")
        self.setVisible(bool(message))

    def _apply(self) -> None:
        self.hide()
        if self._remedy is not None:
            self._remedy[1]()
