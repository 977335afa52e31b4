"""Makes the Tab key follow the layout. Left alone, it follows the order of construction."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget


def _laid_out(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if (widget := item.widget()) is not None:
            yield widget
        elif (inner := item.layout()) is not None:
            yield from _laid_out(inner)


def _in_order(widget: QWidget, focused: QWidget | None) -> Iterator[QWidget]:
    """The widgets on show, and the focused one even if it has just been hidden."""
    yield widget
    layout = widget.layout()
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    children.sort(key=lambda child: (child.y(), child.x()))
    for child in dict.fromkeys([*(_laid_out(layout) if layout else ()), *children]):
        holds_focus = focused is not None and (child is focused or child.isAncestorOf(focused))
        if not child.isWindow() and (child.isVisible() or holds_focus):
            yield from _in_order(child, focused)


def _is_a_stop(widget: QWidget) -> bool:
    takes_tab = widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
    return bool(takes_tab) and widget.isVisible() and widget.isEnabled() and not widget.focusProxy()


def move_focus(window: QWidget, forwards: bool) -> bool:
    focused = window.focusWidget()
    widgets = list(_in_order(window, focused))[:: 1 if forwards else -1]
    place = widgets.index(focused) if focused in widgets else 0
    following = next(filter(_is_a_stop, widgets[place + 1 :] + widgets[:place]), None)
    if following is not None:
        reasons = Qt.FocusReason
        following.setFocus(reasons.TabFocusReason if forwards else reasons.BacktabFocusReason)
    return following is not None
