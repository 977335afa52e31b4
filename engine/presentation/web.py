"""Blocks as HTML, in the subset that Qt's rich text shows too."""

from collections.abc import Callable, Iterable
from html import escape

from engine.presentation.blocks import Block, Fold, Table, Text, Working
from engine.presentation.figures import Figure

_MOST_ROWS = 200
_MOST_COLUMNS = 16


def working_html(working: Working, muted: str = "#626b7c") -> str:
    equation, sentence = "margin:2px 0 2px 14px", f"margin:6px 0 2px 0;color:{muted}"
    return "".join(
        f'<p style="white-space:pre-wrap;{equation if step.latex else sentence}">'
        f"{escape(step.text)}</p>"
        for step in working.steps
    )


def _table_html(table: Table) -> str:
    rows = range(min(table.rows, _MOST_ROWS))
    columns = [table.columns[index] for index in range(min(len(table.columns), _MOST_COLUMNS))]
    sides = [
        "left" if any(isinstance(column.values[row], str) for row in rows) else "right"
        for column in columns
    ]

    def line(tag: str, cells: Iterable[str], style: str = "") -> str:
        pairs = zip(sides, map(escape, cells), strict=True)
        inner = "".join(f'<{tag} align="{side}"{style}>{cell}</{tag}>' for side, cell in pairs)
        return f"<tr>{inner}</tr>"

    body = "".join(
        line(
            "td", (each.text(row) for each in columns), ' class="best"' * (row in table.emphasised)
        )
        for row in rows
    )
    html = (
        f'<h3>{escape(table.title)}</h3><table cellspacing="0" cellpadding="4">'
        f"<thead>{line('th', (each.name for each in columns))}</thead>{body}</table>"
    )
    if (len(rows), len(columns)) != (table.rows, len(table.columns)):
        html += (
            f'<p class="note">Showing {len(rows):,} of {table.rows:,} rows and '
            f"{len(columns):,} of {len(table.columns):,} columns.</p>"
        )
    return html


def blocks_html(blocks: Iterable[Block], figure_html: Callable[[Figure], str]) -> str:
    """Every block, with folds and working opened out."""

    def html(block: Block) -> str:
        match block:
            case Text(text, "heading"):
                return f"<h3>{escape(text)}</h3>"
            case Text(text, role):
                return f'<p class="{role}">{escape(text)}</p>'
            case Table():
                return _table_html(block)
            case Working(title):
                return f"<h3>{escape(title)}</h3>{working_html(block)}"
            case Fold(_, [Table() | Working(), *_] as inner):
                return blocks_html(inner, figure_html)
            case Fold(title, inner):
                return f"<h3>{escape(title)}</h3>{blocks_html(inner, figure_html)}"
            case Figure():
                return figure_html(block)

    return "\n".join(map(html, blocks))
