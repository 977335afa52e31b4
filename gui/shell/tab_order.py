"""Makes the Tab key follow the layout. Left alone, it follows the order of construction."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def _reading_order(first: QWidget, second: QWidget) -> int:
    one, other = first.geometry(), second.geometry()
    side_by_side = one.top() <= other.bottom() and other.top() <= one.bottom()
    return one.left() - other.left() if side_by_side else one.top() - other.top()


def _holds(widget: QWidget, other: QWidget | None) -> bool:
    return other is not None and (widget is other or widget.isAncestorOf(other))


def _in_order(widget: QWidget, focused: QWidget | None) -> Iterator[QWidget]:
    """The widgets on show, and the focused one even if it has just been hidden."""
    yield widget
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    shown = (
        child
        for child in children
        if not child.isWindow() and (child.isVisible() or _holds(child, focused))
    )
    for child in sorted(shown, key=cmp_to_key(_reading_order)):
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
