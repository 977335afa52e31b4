"""Finds the header and the rows of data in a grid, among titles, units, totals and notes."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.arrays import Bools, Ints
from engine.data import dates, words
from engine.data.column import USUAL_MISSING, sample_rows
from engine.data.grid import Grid
from engine.data.numbers import Style, read_numbers
from engine.data.separators import ALIGNED, ARROW, SPACES
from engine.errors import MarkovError

_HEAD = 200
_FOOT = 12
_MOST_EXAMINED_COLUMNS = 40
_NUMBER_LIKE = r"^[-+−($€£¥]{0,2}\s?\.?\d[\d.,' ]*([eE][-+]?\d+)?\)?-?\s?([%€*#]|°?\p{L}{1,4})?$"


@dataclass(frozen=True)
class Frame:
    """Positions among the grid's rows. Rows `start` to `stop` hold the data."""

    header: int | None
    start: int
    stop: int


class _Glance:
    """What the cells of some rows look like, beside what is usual in their columns."""

    def __init__(self, grid: Grid) -> None:
        height = grid.cells.height
        self.rows = np.union1d(sample_rows(height), np.arange(height)[-_FOOT:])
        part = grid.cells[:, :_MOST_EXAMINED_COLUMNS][self.rows]
        self.texts: list[tuple[str, ...]] = part.rows()
        cells = pl.concat(part.get_columns())
        distinct = cells.unique()
        typed = distinct.str.contains(_NUMBER_LIKE) | distinct.str.contains(rf"\S{ARROW}\S")
        digits = distinct.filter(~typed & distinct.str.contains(r"\d.*\d"))
        typed |= distinct.is_in(digits.filter(dates.look_like_dates(digits)).implode())

        def table(flags: pl.Series) -> Bools:
            return flags.to_numpy().reshape(part.width, -1).T

        self.filled = table(cells != "")
        self.typed = table(cells.is_in(distinct.filter(typed).implode()))
        self.worded = self.filled & ~self.typed & ~table(cells.is_in(USUAL_MISSING))
        body = slice(min(len(self.rows) // 2, _HEAD), None)
        self.usual_fill = float(np.median(self.filled[body].sum(axis=1)))
        self.used = self.filled[body].mean(axis=0) > 0.2
        self.is_typed = self.typed[body].sum(axis=0) > 3 * self.worded[body].sum(axis=0)
        self._counts = Counter(cells.str.to_lowercase().to_list())
        # Where few labels come only once, one that never comes again stands out.
        self.is_repetitive = np.array(
            [
                sum(self._counts[row[y].lower()] == 1 for row in self.texts[body][:100])
                <= 0.1 * len(self.texts[body][:100])
                for y in range(part.width)
            ]
        ) & (len(self.rows) > 5)

    def recurs(self, cell: str) -> bool:
        return self._counts[cell.lower()] > 1

    def evidence(self, index: int) -> int:
        """Positive if the row looks like data, and negative if it does not."""
        row, total = self.texts[index], 0
        # Over a series with no name, pandas writes 0.
        is_zero = index == 0 and row == ("0",) and not self.is_typed[0] and not self.recurs("0")
        if is_zero or self._counts_up(index):
            return -1
        for y, cell in enumerate(row):
            if self.typed[index, y]:
                total += int(self.is_typed[y] or self.recurs(cell))
            elif not self.worded[index, y]:
                continue
            elif self._counts[cell.lower()] > 2 or (self.recurs(cell) and len(self.rows) < 12):
                total += -1 if self.is_typed[y] and words.is_heading(cell) else 1
            elif self.is_typed[y] or words.is_heading(cell):
                total -= 2
            elif self.is_repetitive[y] and (
                len(cell) > 1 or cell.islower() != self.texts[-2][y].islower()
            ):
                total -= 1
        return total

    def _counts_up(self, index: int) -> bool:
        """A header such as id, 1, 2, 3 or 2001, 2002, 2003, over rows that are otherwise."""

        def rises(row: tuple[str, ...]) -> bool:
            cells = [cell for cell in row[1:] if cell]
            if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
                return False
            return bool((np.diff(list(map(int, cells))) == 1).all())

        row, later = self.texts[index], self.texts[index + 1 : index + 4]
        if not rises(row) or any(map(rises, later)):
            return False
        return not row[0] or words.is_heading(row[0]) or not self.recurs(row[-1])

    def is_prose(self, index: int) -> bool:
        row, fill = self.texts[index], self.filled[index].sum()
        first = next(filter(None, row), "")
        if first.startswith("# ") or (fill == 1 and self.usual_fill > 1 and first.count(" ") > 1):
            return not self.typed[index].any()
        return bool(self.worded[index].sum() > max(self.used.sum() + 2, fill / 2))

    def is_units(self, index: int) -> bool:
        cells = [cell for cell in self.texts[index] if cell and cell not in USUAL_MISSING]
        return 2 * sum(bool(words.UNIT.fullmatch(cell)) for cell in cells) > len(cells)


def find_frame(grid: Grid, header_line: int | None) -> Frame:
    glance = _Glance(grid)
    head = min(len(glance.rows), _HEAD)
    if header_line is None or grid.named:
        first = next((x for x in range(head) if _is_data(glance, x)), min(1, head))
        header = 0 if grid.named else _best_header(glance, first, grid.lines)
    elif header_line == 0:
        first, header = 0, None
    elif header_line in grid.lines:
        first, header = 0, int(np.searchsorted(grid.lines, header_line))
    else:
        raise MarkovError(f"Line {header_line:,} is empty, so it cannot be the header.")
    start = first if header is None else header + 1
    if grid.named:
        return Frame(header, start, grid.cells.height)
    while (
        header is not None and start < min(head - 1, header + 4) and _is_subheading(glance, start)
    ):
        start += 1
    return Frame(header, start, _end_of_data(grid, glance, start))


def _is_data(glance: _Glance, index: int) -> bool:
    evidence, fill = glance.evidence(index), glance.filled[index].sum()
    if glance.is_prose(index) or evidence < 0:
        return False
    # A line such as “Year, 2024” above a header is no row of data.
    following = range(index + 1, min(index + 6, len(glance.rows)))
    if index < 30 and fill < glance.usual_fill and any(_is_names(glance, x) for x in following):
        return False
    if evidence == 0 and len(glance.texts[index]) > 1:
        return index > 0 and fill > 1 and not (glance.worded[index] & glance.is_typed).any()
    return bool(evidence or glance.typed[index, 0] or " " not in glance.texts[index][0] or index)


def _is_names(glance: _Glance, index: int) -> bool:
    full = glance.filled[index].sum() >= glance.usual_fill
    return bool(full and not glance.typed[index].any() and glance.evidence(index) < -1)


def _best_header(glance: _Glance, first_data: int, lines: Ints) -> int | None:
    def merit(index: int) -> tuple[object, ...]:
        row = glance.texts[index]
        covered = (glance.filled[index] & glance.used).sum() / glance.used.sum()
        is_last = index + 1 == len(lines) or lines[index + 1] == lines[index] + 1
        return (
            not glance.is_prose(index),
            covered >= 0.5,
            not glance.is_units(index),
            not any(cell.endswith(":") for cell in row),
            not glance.typed[index].any(),
            covered,
            is_last,
            sum(words.is_heading(cell) and cell.count(" ") < 2 for cell in row),
            index if len(row) > 1 or " " in row[0] else len(lines) - index,
        )

    if not first_data or not glance.used.any():
        return None
    best = max(range(first_data), key=merit)
    return best if merit(best)[1] else None


def _is_subheading(glance: _Glance, index: int) -> bool:
    """Units, or a second line of names."""
    if glance.typed[index].any() or not glance.worded[index].any():
        return False
    if any(
        glance.recurs(cell) and not words.UNIT.fullmatch(cell)
        for cell in glance.texts[index]
        if cell
    ):
        return glance.is_units(index) and glance.evidence(index) < 0
    misplaced = (glance.worded[index] & glance.is_typed).sum()
    return bool(glance.is_units(index) and glance.evidence(index) < 0) or (
        misplaced > glance.is_typed.sum() / 2
    )


def _end_of_data(grid: Grid, glance: _Glance, start: int) -> int:
    stop, index = grid.cells.height, len(glance.rows) - 1
    while stop > max(start + 1, grid.cells.height - _FOOT):
        row = glance.texts[index]
        first = next(filter(None, row), "")
        is_summary = (
            words.TOTAL.fullmatch(re.split(r"[ :]", first)[0])
            or words.TOTAL.fullmatch(first)
            or (words.SUMMARY.fullmatch(first) and glance.usual_fill > 1)
        )
        is_note = glance.is_prose(index) or bool(
            re.match(r"(sources?|notes?)\s?:|\(?\d+ rows", first, re.IGNORECASE)
        )
        if grid.separator in (SPACES, ALIGNED) and glance.is_typed[glance.used].all():
            is_note |= bool(glance.worded[index].sum() > glance.typed[index].sum() + 1)
        if not ((is_summary and not glance.recurs(first)) or is_note):
            return stop - _is_bare_total(grid, glance, index, start, stop)
        stop, index = stop - 1, index - 1
    return stop


def _is_bare_total(grid: Grid, glance: _Glance, index: int, start: int, stop: int) -> bool:
    """A last row with no label, whose numbers are the sums of those above."""
    columns = np.flatnonzero(glance.filled[index])
    if stop - start < 5 or not columns.size or not glance.typed[index, columns].all():
        return False
    if columns.size >= glance.usual_fill and stop - start > 100_000:
        return False
    for y in columns.tolist():
        values = read_numbers(
            grid.cells[start:stop, y], Style("," if "," in glance.texts[index][y] else ".")
        )
        above = np.nan_to_num(values[:-1]).clip(-1e290, 1e290)
        if not np.isclose(above.sum(), values[-1]) or abs(values[-1]) <= 3 * np.abs(above).max():
            return False
    return True
