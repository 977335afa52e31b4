"""Works out which format a file or pasted text is in, and reads it."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine import files, limits
from engine.building import build
from engine.data import text as texts
from engine.data.separators import guess_separator
from engine.errors import LimitError, MarkovError
from engine.formats import cells, chain_file, code_text, edge_list, matrix, prism, pydtmc
from engine.formats.cells import Sheet
from engine.formats.entries import Entries
from engine.formats.meaning import interpret
from engine.formats.opened import Opened
from engine.json_text import parse_json

_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_PRISM = re.compile(r"\s*# Transitions \(")
_GLIMPSE = 150_000
_MOST_SHEETS = 8


def read_file(path: Path, transpose: bool) -> Opened:
    if not texts.is_text(path):
        return interpret(_workbook_table(path), transpose)
    suffix = path.suffix.lower()
    if suffix in (".dot", ".gv", ".tikz"):
        raise MarkovError("This is a picture of a chain, which can be exported but not opened.")
    if suffix == ".tra":
        prism.check_size(_beginning(path))
    data = files.read_bytes(path)
    if len(data) > limits.TRANSITIONS:
        _refuse_too_many(data, guess_separator(_beginning(path)))
    return read_text(files.decode(data), transpose, suffix)


def _refuse_too_many(data: bytes, separator: str) -> None:
    """Counting the bytes of a list's lines, or a matrix's entries, is far quicker than reading."""
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    limits.require_within(lines - cells.HEAD, limits.TRANSITIONS, "transitions or more")
    if not limits.TRANSITIONS < lines**2 < len(data):
        return
    marks = {*b"\n123456789", ord(separator if len(separator) == 1 else " ")}
    kept = np.frombuffer(data.translate(None, bytes({*range(256)} - marks)), np.uint8)
    is_digit = (kept - ord("1")) < 9
    # Labels and totals may hold digits too.
    entries = int(np.count_nonzero(is_digit[:-1] > is_digit[1:])) - 6 * lines
    limits.require_within(entries, limits.TRANSITIONS, "transitions or more")


def _beginning(path: Path) -> str:
    """Enough to see a file's layout. A cut may fall inside a character, so it ends at a line."""
    try:
        with path.open("rb") as stream:
            data = stream.read(_GLIMPSE)
            data += stream.readline(_GLIMPSE) + stream.readline(_GLIMPSE)
    except OSError as error:
        raise MarkovError(f"Cannot read {path}: {error.strerror}.") from error
    wide = b"\0" in data[:100]
    return texts.plain(files.decode(data[: len(data) // 2 * 2] if wide else data))


def _workbook_table(path: Path) -> Entries:
    """The first sheet that holds a chain, which may be far smaller than its raw data beside it."""
    from engine.data.grid import read_grid

    grid = read_grid(path)
    if len(grid.sheets) < 2:
        return _table(Sheet.of_grid(grid))
    for name in dict.fromkeys([grid.sheet, *grid.sheets[:_MOST_SHEETS]]):
        with suppress(MarkovError):
            other = grid if name == grid.sheet else read_grid(path, sheet=name)
            if _is_chain(Sheet.of_grid(other), whole=True):
                grid = other
                break
    entries = _table(Sheet.of_grid(grid))
    return replace(entries, notes=(f"This is the sheet “{grid.sheet}”.", *entries.notes))


def read_text(text: str, transpose: bool, suffix: str = "") -> Opened:
    text = texts.plain(text)
    if not text or text.isspace():
        raise MarkovError("It is empty.")
    if _RECORDS.match(text) or (suffix == ".json" and not re.match(r"\s*\[\s*\[", text)):
        document = parse_json(text)
        if isinstance(document.value, dict):
            return Opened(chain_file.from_document(document))
        return interpret(pydtmc.read(document), transpose)
    if suffix == ".tra" or _PRISM.match(text):
        return interpret(prism.read(text), transpose)
    from_csv = suffix in (".csv", ".tsv")
    sheet = None if from_csv else code_text.read(text)
    return interpret(_table(sheet or Sheet.of_text(text, from_csv=from_csv)), transpose)


def _table(sheet: Sheet) -> Entries:
    if not sheet.height:
        raise MarkovError("It is empty.")
    if labelled := matrix.find_labelled(sheet):
        return matrix.read_labelled(sheet, labelled)
    if columns := edge_list.find_edges(sheet):
        return edge_list.read_edges(sheet, columns)
    labels_first = replace(sheet, columns=[sheet.columns[-1], *sheet.columns[:-1]])
    if cells.is_word(sheet.head[-1][-1]) and (labelled := matrix.find_labelled(labels_first)):
        return matrix.read_labelled(labels_first, labelled)
    return matrix.read_plain(sheet)


def holds_chain(path: Path) -> bool:
    """Looks only at the beginning of a large text file."""
    try:
        if not texts.is_text(path):
            from engine.data.grid import read_grid

            is_small = path.stat().st_size < 20 * _GLIMPSE
            return is_small and _is_chain(Sheet.of_grid(read_grid(path)), whole=True)
        text = _beginning(path)
        if _RECORDS.match(text) or _PRISM.match(text):
            return True
        if not texts.is_csv(path) and (code := code_text.read(text)):
            return code.height > 2
        sheet = Sheet.of_text(text, from_csv=texts.is_csv(path))
        return _is_chain(sheet, path.stat().st_size <= _GLIMPSE)
    except (MarkovError, OSError) as error:
        return isinstance(error, LimitError) and "columns" not in str(error)


def _is_chain(sheet: Sheet, whole: bool) -> bool:
    if sheet.height < 2:
        return False
    if labelled := matrix.find_labelled(sheet):
        # The last rows of a wide table of states can pass for a small matrix.
        full_above = sum(all(row) for row in sheet.head[: labelled.header])
        return sheet.height <= 2 * sheet.width + cells.HEAD and full_above < 0.4 * sheet.height
    if columns := edge_list.find_edges(sheet):
        if columns.amount is None:
            return False
        amounts = cells.values(sheet.columns[columns.amount][columns.start :])
        sources = sheet.columns[columns.source][columns.start :]
        shares = np.bincount(cells.factorised(sources)[0], np.nan_to_num(amounts))
        return columns.named or bool(np.mean(np.abs(shares - 1) < 0.03) >= 0.5)
    if whole:
        opened = interpret(matrix.read_plain(sheet))
        return opened.looks_transposed or len(build(opened.model).problems) <= sheet.height / 2
    row = cells.values(sheet.rows(sheet.height - 1, sheet.height)[0])
    return sheet.width > 100 and bool(abs(np.nansum(row) - 1) < 0.03)
