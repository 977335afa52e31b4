"""Shows the engine's result blocks. Widgets are reused, so folds, sorts and zooms survive."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from engine.presentation.blocks import Block, Fold, Table, Text, Working
from engine.presentation.figures import Figure, Heatmap
from engine.presentation.plain import working_latex
from gui import theme
from gui.plots.view import FigureView
from gui.widgets.basics import Label, button, column, holder, icon_button, row
from gui.widgets.fold import FoldView
from gui.widgets.table import TableView

_MOST_TALL_ROWS = 9


class _TextBlock(Label):
    def __init__(self) -> None:
        super().__init__(wrap=True)

    def show_block(self, block: Text) -> None:
        self.show_text(block.text, block.role)


class _TableBlock(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._title = Label(role="heading", wrap=True)
        self._view = TableView()
        more = icon_button("more", "Copy or save this table")
        menu = QMenu(more)
        menu.addActions(self._view.actions())
        more.setMenu(menu)
        heading = row(self._title, more)
        heading.setStretch(0, 1)
        layout = column(heading, self._view)
        layout.setSpacing(0)
        self.setLayout(layout)

    def show_block(self, block: Table) -> None:
        self._title.setText(block.title)
        self._view.show_table(block)


class _FigureBlock(FigureView):
    def __init__(self) -> None:
        super().__init__(wheel_zooms=False)

    def show_block(self, block: Figure) -> None:
        rows = min(len(block.y.categories or ()), 14)
        # A small heat map's cells hold three lines.
        tall = rows <= _MOST_TALL_ROWS and any(isinstance(mark, Heatmap) for mark in block.marks)
        lines = max(20 if block.square else 17, 6 + round((3 if tall else 1.4) * rows))
        self.setFixedHeight(lines * self.fontMetrics().height())
        self.show_figure(block)


class _Folded(FoldView):
    """Its content is filled only while it is open."""

    def __init__(self, content: QWidget) -> None:
        super().__init__("", content)
        self.block: Any = None
        self.toggled.connect(self._refresh)

    def show_block(self, block: Fold | Working) -> None:
        self.block = block
        self.set_title(block.title)
        self._refresh()

    def _refresh(self) -> None:
        if self.is_open:
            self.fill()

    def fill(self) -> None:
        raise NotImplementedError


class _FoldBlock(_Folded):
    def __init__(self) -> None:
        self._blocks = BlockView()
        super().__init__(self._blocks)

    def fill(self) -> None:
        self._blocks.show_blocks(self.block.blocks)


class _WorkingBlock(_Folded):
    def __init__(self) -> None:
        self._lines = Label(wrap=True)
        self._lines.setTextFormat(Qt.TextFormat.RichText)
        copy = button("Copy as LaTeX", self._copy)
        super().__init__(holder(column(self._lines, row(copy, None))))

    def fill(self) -> None:
        from engine.presentation.web import working_html

        self._lines.setText(working_html(self.block, theme.current().muted))

    def _copy(self) -> None:
        QApplication.clipboard().setText(working_latex(self.block))


_WIDGETS: dict[type, Any] = {
    Text: _TextBlock,
    Table: _TableBlock,
    Figure: _FigureBlock,
    Fold: _FoldBlock,
    Working: _WorkingBlock,
}


class BlockView(QWidget):
    """As tall as its blocks. Put it in `basics.scrolling` to scroll it."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: Sequence[Block] = ()
        self._column = column()
        self._pools: dict[type, list[Any]] = {kind: [] for kind in _WIDGETS}
        self.setLayout(self._column)

    def show_blocks(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        used = dict.fromkeys(_WIDGETS, 0)
        for position, block in enumerate(blocks):
            kind = type(block)
            pool = self._pools[kind]
            if used[kind] == len(pool):
                pool.append(_WIDGETS[kind]())
            widget = pool[used[kind]]
            used[kind] += 1
            if self._column.indexOf(widget) != position:
                self._column.removeWidget(widget)
                self._column.insertWidget(position, widget)
            widget.show()
            widget.show_block(block)
        for kind, pool in self._pools.items():
            for widget in pool[used[kind] :]:
                self._column.removeWidget(widget)
                widget.hide()
                widget.deleteLater()
            del pool[used[kind] :]

    def show_message(self, text: str, *, problem: bool = False) -> None:
        self.show_blocks([Text(text, "warning" if problem else "note")])

    def text(self) -> str:
        """The sentences on show."""
        return "\n".join(block.text for block in self.blocks if isinstance(block, Text))
