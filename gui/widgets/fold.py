"""A heading that shows or hides what is under it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from gui import theme
from gui.widgets.basics import column, menu_text, row, set_role


class FoldView(QWidget):
    toggled = Signal(bool)

    def __init__(self, title: str, content: QWidget, *, is_open: bool = False) -> None:
        super().__init__()
        self.content = content
        self.handle = QToolButton()
        self.handle.setCheckable(True)
        self.handle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.handle.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.handle.setMinimumWidth(1)
        set_role(self.handle, "fold")
        self.set_title(title)
        layout = column(row(self.handle, None), content)
        layout.setSpacing(theme.GAP // 2)
        self.setLayout(layout)
        self.handle.setChecked(is_open)
        self._follow(is_open)
        self.handle.toggled.connect(self._follow)

    @property
    def is_open(self) -> bool:
        return self.handle.isChecked()

    def set_title(self, title: str) -> None:
        self.handle.setText(menu_text(title))

    def _follow(self, is_open: bool) -> None:
        self.handle.setIcon(theme.icon("down" if is_open else "right"))
        self.toggled.emit(is_open)
        self.content.setVisible(is_open)
