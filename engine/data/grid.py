"""A file or pasted text as a grid of text cells. No row is taken for a header here."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from engine import files, limits
from engine.arrays import Bools, Ints, read_only
from engine.data import separators
from engine.data.text import (
    PARQUET,
    Source,
    delimiter,
    is_csv,
    is_text,
    read_text,
    records,
    require_shape,
    with_separator,
)
from engine.errors import LimitError, MarkovError
from engine.progress import checkpoint

_CELLS_AT_A_TIME = 100_000
_MOST_SHEET_CELLS = 50_000_000
_LAST_CELL = re.compile(r'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True, eq=False)
class Grid:
    """Stripped text cells, "" where empty, in columns named "0", "1", ….

    Blank rows and the blank columns at each side are dropped, and `lines` holds the number of each
    row in the source. `named` says that the first row is certainly the columns' names.
    """

    cells: pl.DataFrame
    lines: Ints
    separator: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    named: bool = False


def read_grid(source: Source, separator: str | None = None, sheet: str | None = None) -> Grid:
    if isinstance(source, str) or is_text(source):
        return split_text(*with_separator(read_text(source), separator, is_csv(source)))
    if source.suffix.lower() in PARQUET:
        return _read_parquet(source)
    return _read_spreadsheet(source, sheet)


def split_text(text: str, separator: str) -> Grid:
    cells, lines = _split_quickly(text, separator) or _gather(records(text, separator), len(text))
    kept = None
    if cells.width == 1 and '""\n' in text:
        # This is how programs write a missing value where a blank line would be lost.
        kept = (pl.Series(text.split("\n")).gather(lines - 1) == '""').to_numpy()
    is_bare = text.isascii() and not any(each in text for each in ' \t"' if each != separator)
    return replace(_tidy(cells, lines, kept, strip=not is_bare), separator=separator)


def _split_quickly(text: str, separator: str) -> tuple[pl.DataFrame, Ints] | None:
    """Polars is twenty times faster than `csv`, but only for regular quoting."""
    if len(text) < _CELLS_AT_A_TIME or separator == separators.ALIGNED:
        return None
    quoted, mark = '"' in text, delimiter(separator)
    if quoted and (separator == separators.SPACES or f'{mark} "' in text):
        return None
    data = text.encode()
    if separator == separators.SPACES:
        data = _single_spaced(data)
    width = max(line.count(mark.encode()) for line in _first_lines(data)) + 1
    # Counting lines takes time, and a narrow table cannot be too uneven.
    height = data.count(b"\n") + (not data.endswith(b"\n")) if quoted or width > 4 else 0
    require_shape(height, width, len(data))
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=mark,
            schema={str(index): pl.String for index in range(width)},
            empty_string_is_null=False,
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    if quoted and cells.height != height:
        return None
    return cells, np.arange(1, cells.height + 1, dtype=np.int32)


def _first_lines(data: bytes) -> Iterator[bytes]:
    return islice(io.BytesIO(data), 200)


def _single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def _gather(records: Iterable[tuple[int, list[str]]], characters: int) -> tuple[pl.DataFrame, Ints]:
    pending, frames, numbers, width = iter(records), [], [], 100
    widest = 0
    while batch := list(islice(pending, max(1, _CELLS_AT_A_TIME // width))):
        checkpoint()
        lines, rows = zip(*batch, strict=True)
        width = max(1, *map(len, rows))
        widest = max(widest, width)
        require_shape(lines[-1], widest, characters)
        columns = list(zip_longest(*rows, fillvalue="")) or [("",) * len(rows)]
        frames.append(pl.DataFrame({str(index): each for index, each in enumerate(columns)}))
        numbers.append(np.array(lines, dtype=np.int32))
    if not frames:
        return pl.DataFrame(), np.zeros(0, dtype=np.int32)
    return pl.concat(frames, how="diagonal"), np.concatenate(numbers)


def _tidy(cells: pl.DataFrame, lines: Ints, kept: Bools | None = None, strip: bool = True) -> Grid:
    cells = cells.fill_null("")
    if strip:
        cells = cells.select(pl.all().str.strip_chars())
    filled = cells.select(pl.all().str.len_bytes() > 0)
    used = np.flatnonzero(filled.select(pl.all().any()).to_numpy())
    if not used.size:
        return Grid(pl.DataFrame(), read_only(lines[:0]))
    cells = cells[:, int(used[0]) : int(used[-1]) + 1]
    cells.columns = [str(index) for index in range(cells.width)]
    rows = filled.select(pl.any_horizontal(pl.all())).to_series().to_numpy()
    if kept is not None:
        rows = rows | kept
    if not rows.all():
        cells, lines = cells.filter(rows), lines[rows]
    return Grid(cells, read_only(lines))


def _read_parquet(path: Path) -> Grid:
    try:
        typed = pl.read_parquet(files.read_bytes(path))
        cells = pl.DataFrame([_as_text(column) for column in typed])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise MarkovError(f"{path.name} cannot be read as a Parquet table: {error}") from None
    cells = pl.concat([pl.DataFrame({name: [name] for name in cells.columns}), cells])
    every = np.ones(cells.height, dtype=bool)
    return replace(_tidy(cells, np.arange(cells.height, dtype=np.int32), every), named=True)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join(" > ")
    if column.dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String)
    return column.cast(pl.String).str.normalize("NFC")


def _read_spreadsheet(path: Path, sheet: str | None) -> Grid:
    import fastexcel

    try:
        book = fastexcel.read_excel(_within_limits(files.read_bytes(path)))
        names = tuple(book.sheet_names)
        if sheet is not None and sheet not in names:
            raise MarkovError(f"{path.name} has no sheet “{sheet}”. It has {', '.join(names)}.")
        loaded = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in (names if sheet is None else [sheet])
        ]
        # Pass over a cover sheet or a few notes.
        sizes = [
            each.height * each.width * (each.visible == "visible" or bool(sheet)) for each in loaded
        ]
        if not any(sizes):
            raise MarkovError(f"{path.name} has no sheet with anything in it.")
        chosen = loaded[next(x for x, size in enumerate(sizes) if size >= max(sizes) / 3)]
        texts = chosen.to_polars()
        exact = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="float")
        cells = pl.DataFrame(list(map(_in_full, texts, exact.to_polars())))
    except MarkovError:
        raise
    except (fastexcel.FastExcelError, *_ZIP_ERRORS):
        raise MarkovError(f"{path.name} is damaged, or is not a spreadsheet.") from None
    grid = _tidy(cells, np.arange(1, cells.height + 1, dtype=np.int32))
    return replace(grid, sheet=chosen.name, sheets=names)


def _within_limits(workbook: bytes) -> bytes:
    """The library sets memory aside for every cell up to the last, and aborts if it cannot."""
    if not workbook.startswith(b"PK"):
        return workbook
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        limits.require_within(unpacked, limits.FILE_BYTES, "bytes when unpacked")
        for part in (each for each in parts if "worksheets/" in each.filename):
            with archive.open(part) as stream:
                last = _LAST_CELL.search(stream.read(4_000).decode("latin-1"))
            if not last:
                continue
            width = sum(26**place * (ord(x) - 64) for place, x in enumerate(reversed(last[1])))
            if width * int(last[2]) > _MOST_SHEET_CELLS:
                raise LimitError(
                    f"A sheet reaches to cell {last[1]}{last[2]}, and the limit is "
                    f"{_MOST_SHEET_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                )
    return workbook


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library's text for a number stops at nine decimals."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts.str.normalize("NFC")).alias(texts.name)
