"""Blocks as terminal text, CSV and LaTeX."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from engine.presentation.blocks import Block, Column, Table, Text, Working
from engine.presentation.escaping import latex_text, spreadsheet_text
from engine.progress import checkpoint

_MOST_PRINTED_ROWS = 200
_CSV_CHUNK_CELLS = 20_000


def terminal_text(blocks: Iterable[Block]) -> str:
    """The sentences and tables. Figures, working and folds are for the window and the report."""
    shown = (block for block in blocks if isinstance(block, Text | Table))
    return "\n\n".join(
        block.text if isinstance(block, Text) else _aligned(block) for block in shown
    )


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _aligned(table: Table) -> str:
    rows = range(min(table.rows, _MOST_PRINTED_ROWS))
    columns = []
    for column in table.columns:
        cells = [column.name, *map(column.text, rows)]
        width = max(map(_width, cells))
        is_text = any(isinstance(column.values[row], str) for row in rows)
        padded = [(cell, " " * (width - _width(cell))) for cell in cells]
        columns.append([cell + pad if is_text else pad + cell for cell, pad in padded])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if table.rows > len(rows):
        lines.append(f"… and {table.rows - len(rows):,} more rows")
    return "\n".join(lines)


def _csv_cells(column: Column, rows: Sequence[int]) -> list[object]:
    values = column.values
    cells = values[rows].tolist() if isinstance(values, np.ndarray) else [values[i] for i in rows]
    return [
        spreadsheet_text(cell)
        if isinstance(cell, str)
        else (None if isinstance(cell, float) and math.isnan(cell) else cell)
        for cell in cells
    ]


def csv_chunks(
    table: Table, rows: Sequence[int] | None = None, separator: str = ","
) -> Iterator[str]:
    """The table at full precision, in pieces, optionally with its rows chosen and ordered."""
    chosen = range(table.rows) if rows is None else rows

    def written(records: Iterable[Iterable[object]]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerows(records)
        return text.getvalue()

    yield written([[spreadsheet_text(column.name) for column in table.columns]])
    stride = max(1, _CSV_CHUNK_CELLS // max(1, len(table.columns)))
    for first in range(0, len(chosen), stride):
        checkpoint(first / len(chosen))
        chunk = chosen[first : first + stride]
        yield written(zip(*(_csv_cells(column, chunk) for column in table.columns), strict=True))


def working_latex(working: Working) -> str:
    """A fragment for a document that loads amsmath."""
    lines = (
        rf"\[ {step.latex} \]" if step.latex else latex_text(step.text) for step in working.steps
    )
    return "\n".join(lines) + "\n"
