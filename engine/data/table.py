"""A source as named, typed columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from engine.arrays import Ints
from engine.data import numbers, separators, symbols, words
from engine.data.column import Column
from engine.data.frame import Frame, find_frame
from engine.data.grid import Grid, read_grid, split_text
from engine.data.labels import natural_key
from engine.data.recipe import ColumnType, Form, Reading
from engine.data.report import LeftOut
from engine.data.text import Source, is_csv, is_text, read_text, with_separator
from engine.errors import MarkovError
from engine.presentation.escaping import from_spreadsheet_text
from engine.presentation.numbers import counted, listed
from engine.progress import checkpoint

_MOST_EXAMINED_COLUMNS = 60


@dataclass(frozen=True, eq=False)
class Table:
    """`reading` has the guesses filled in. `lines` holds each row's number in the source."""

    columns: Mapping[str, Column]
    lines: Ints
    reading: Reading
    sheets: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    remarks: tuple[str, ...] = ()
    has_names: bool = False

    @property
    def height(self) -> int:
        return len(self.lines)

    @property
    def examined(self) -> list[Column]:
        """The columns that guesses are made from. A wide table may have thousands."""
        columns = list(self.columns.values())
        computed = [each for each in columns[_MOST_EXAMINED_COLUMNS:] if each.is_computed]
        return columns[:_MOST_EXAMINED_COLUMNS] + computed

    def column(self, name: str) -> Column:
        """By name, in any letter case, or else by its number from 1."""
        if name in self.columns:
            return self.columns[name]
        columns = list(self.columns.values())
        alike = [each for each in columns if each.name.casefold() == name.strip().casefold()]
        alike = alike or [each for each in columns if each.word and each.word == words.plain(name)]
        if len(alike) == 1:
            return alike[0]
        if name.isdecimal() and len(name) < 6 and 1 <= int(name) <= len(columns):
            return columns[int(name) - 1]
        names = listed([f"“{each}”" for each in self.columns], 12)
        raise MarkovError(f"There is no column “{name}”. The columns are {names}.")

    def span(self, first: str, last: str) -> list[Column]:
        names = list(self.columns)
        start, stop = (names.index(self.column(name).name) for name in (first, last))
        if start == stop:
            raise MarkovError(f"A sequence needs more columns than “{first}” alone.")
        chosen = names[min(start, stop) : max(start, stop) + 1][:: 1 if start < stop else -1]
        series = {re.sub(r"[0-9]+$", "#", name) for name in (chosen[0], chosen[-1])}
        if len(series) == 1:
            # Files put t10 before t2, or the newest first, or other series in between.
            others = (name for name in names if re.sub(r"[0-9]+$", "#", name) in series)
            low, high = sorted(map(natural_key, (chosen[0], chosen[-1])))
            chosen = sorted((x for x in others if low <= natural_key(x) <= high), key=natural_key)
        return [self.columns[name] for name in chosen]


def read_table(source: Source, reading: Reading) -> Table:
    checkpoint(activity="Reading the data…")
    if not is_text(source):
        return _from_grid(read_grid(source, sheet=reading.sheet), reading)
    text, form = read_text(source), reading.form
    if form in (None, Form.VALUES) and (listing := symbols.without_brackets(text)):
        text, form = listing, Form.VALUES
    text, separator = with_separator(text, reading.separator, is_csv(source))
    if text.lstrip()[:20].replace("\n", "").replace(" ", "").startswith(('{"', '[{"')):
        raise MarkovError("This is JSON, not a table. Save the data as CSV, XLSX or Parquet.")
    form = form or symbols.guess_form(text, separator, is_csv(source))
    checkpoint()
    if form is Form.TABLE:
        return _from_grid(split_text(text, separator), reading)
    cells = symbols.split_symbols(text, form, separator, reading.merge_case)
    if not cells.height:
        raise MarkovError(f"There are no {form.value} in {_name(source)}.")
    if form is not Form.VALUES and reading.missing is None:
        reading = replace(reading, missing=())
    reading = replace(reading, form=form, separator=separator, header=0)
    return _typed(cells, np.arange(1, cells.height + 1, dtype=np.int32), reading)


def _name(source: Source) -> str:
    return source.name if isinstance(source, Path) else "the pasted text"


def _from_grid(grid: Grid, reading: Reading) -> Table:
    if not grid.cells.height:
        raise MarkovError("There is no data here: it is empty.")
    checkpoint()
    frame = find_frame(grid, reading.header)
    if frame.start >= frame.stop:
        raise MarkovError("There is a header, but no rows of data under it.")
    cells, lines = grid.cells[frame.start : frame.stop], grid.lines[frame.start : frame.stop]
    header = [""] * cells.width if frame.header is None else list(grid.cells.row(frame.header))
    left_out = _around(grid, frame)
    if (inserted := _inserted_rows(cells, header)).any():
        left_out.append(LeftOut("a subtotal, or the header again", lines[inserted.to_numpy()]))
        cells, lines = cells.filter(~inserted), lines[~inserted.to_numpy()]
        if not cells.height:
            raise MarkovError("There is a header, but no rows of data under it.")
    header = _over_row_names(header, cells, grid.separator)
    kept = [y for y, column in enumerate(cells) if header[y] or (column != "").any()]
    if not kept:
        raise MarkovError("There is no data here: it is empty.")
    remarks = _overflow(header, cells, lines, kept, grid.separator) if any(header) else ()
    if frame.header is None and grid.separator == "," and _may_be_decimals(cells):
        remarks = (
            "The commas were taken to part two columns. "
            "If they are decimal marks, set the separator to none.",
        )
    if len(kept) == 1:
        remarks += _blank_lines(lines)
    cells = cells[:, kept]
    cells.columns = _distinct_names([header[y] for y in kept])
    line = 0 if frame.header is None else int(grid.lines[frame.header])
    known = replace(
        reading, form=Form.TABLE, sheet=grid.sheet, separator=grid.separator, header=line
    )
    table = replace(_typed(cells, lines, known), has_names=frame.header is not None)
    return replace(
        table, sheets=grid.sheets, left_out=tuple(left_out), remarks=(*remarks, *table.remarks)
    )


def _around(grid: Grid, frame: Frame) -> list[LeftOut]:
    above = np.setdiff1d(np.arange(frame.start), [-1 if frame.header is None else frame.header])
    parts = (
        ("titles, notes or units above the data", grid.lines[above]),
        ("totals or notes below the data", grid.lines[frame.stop :]),
    )
    return [LeftOut(reason, lines, "line") for reason, lines in parts if len(lines)]


def _inserted_rows(cells: pl.DataFrame, header: Sequence[str]) -> pl.Series:
    """Files that were joined repeat their header, and reports have a subtotal for each group."""
    first, nowhere = cells.to_series(), pl.repeat(False, cells.height, eager=True)
    if cells.width < 2 or not header[0]:
        return nowhere
    suspects = first.is_in([header[0], "Subtotal", "subtotal", "Total", "TOTAL", "total"])
    if not suspects.any():
        return nowhere
    repeats = (first == header[0]) & (cells.to_series(1) == header[1])
    has_gap = cells.select(pl.any_horizontal(pl.nth(range(min(cells.width, 4))) == "")).to_series()
    return repeats | (suspects & (first != header[0]) & has_gap)


def _over_row_names(header: list[str], cells: pl.DataFrame, separator: str | None) -> list[str]:
    """R writes no name over its column of row names, so the others start one place early."""
    named = sum(map(bool, header))
    if not named or not all(header[:named]) or named >= cells.width:
        return header
    first, extra = cells[:200, 0], cells[:200, named]
    numbered = first.to_list() == list(map(str, range(1, len(first) + 1)))
    spaced = separator in (separators.SPACES, separators.ALIGNED) and first.is_unique().all()
    is_own = words.TIME.fullmatch(words.plain(header[0])) and separator != separators.SPACES
    if (extra != "").all() and (numbered or spaced) and not is_own:
        return ["", *header[:-1]]
    return header


def _overflow(
    header: Sequence[str], cells: pl.DataFrame, lines: Ints, kept: list[int], separator: str | None
) -> tuple[str, ...]:
    last = max(y for y, name in enumerate(header) if name)
    if kept[-1] <= last or separator in (None, separators.SPACES, separators.ALIGNED):
        return ()
    long = (cells[:, next(y for y in kept if y > last)] != "").to_numpy()
    return (
        f"{counted(int(long.sum()), 'row has', 'rows have')} more cells than the header has names, "
        f"from line {lines[long.argmax()]:,}. Check for a separator inside a value.",
    )


def _blank_lines(lines: Ints) -> tuple[str, ...]:
    """In a single column, an empty cell and a blank line look the same."""
    after = lines[:-1][np.diff(lines) > 1]
    if not 0 < len(after) < len(lines) / 2:
        return ()
    return (
        f"Blank lines were passed over, first line {after[0] + 1:,}. "
        "If they are missing values, write NA in them.",
    )


def _may_be_decimals(cells: pl.DataFrame) -> bool:
    digits = (column.head(200).str.contains(r"^-?\d+$").all() for column in cells)
    return cells.width == 2 and all(digits) and cells.to_series(1).head(200).n_unique() > 6


def _distinct_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, cell in enumerate(header, 1):
        stem = " ".join(from_spreadsheet_text(cell).removeprefix("# ").split())
        name = stem = stem or ("value" if len(header) == 1 else f"column {number}")
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def _typed(cells: pl.DataFrame, lines: Ints, reading: Reading) -> Table:
    columns = [Column(each.name, each, reading) for each in cells]
    examined = columns[:_MOST_EXAMINED_COLUMNS]
    proofs = Counter(each.proven_decimal for each in examined if each.proven_decimal)
    decimal = reading.decimal or (proofs.most_common(1)[0][0] if proofs else None)
    remarks: tuple[str, ...] = ()
    if decimal is None:
        decimal, remarks = _likely_decimal(examined, reading.separator)
    if decimal != ".":
        columns = [replace(each, decimal=decimal) for each in columns]
    table = Table({each.name: each for each in columns}, lines, replace(reading, decimal=decimal))
    return replace(table, remarks=remarks)


def _likely_decimal(
    columns: Sequence[Column], separator: str | None
) -> tuple[str, tuple[str, ...]]:
    """For a table in which no number shows which mark is the decimal one."""
    for column in columns:
        found = numbers.doubtful(column.sample)
        if not len(found) or column.type is not ColumnType.NUMBER:
            continue
        has_comma = "," in found[0]
        # Beside plain values in the hundreds, the mark parts thousands.
        plain = column.sample.cast(pl.Int64, strict=False)
        parts_thousands = (plain >= 100).any() or (has_comma and separator == ",")
        if not has_comma and (separator != ";" or not parts_thousands):
            continue
        decimal = "." if has_comma and (parts_thousands or separator != ";") else ","
        meaning = numbers.read_numbers(found[:1], numbers.Style(decimal))[0]
        return decimal, (
            f"{found[0]} in “{column.name}” was read as {meaning:g}. "
            "If that is wrong, change the decimal mark.",
        )
    return ".", ()
