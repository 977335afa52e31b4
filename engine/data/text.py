"""A file or pasted text as rows of cells, with no table library, which is slow to import."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from engine import files, limits
from engine.data import separators, words
from engine.errors import LimitError, MarkovError

# A Path is a file, and a string is the text itself.
Source: TypeAlias = Path | str

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_MOST_COLUMNS = 20_000
_MOST_PADDING = 10_000_000

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
# A Markdown fence, or the rule under a header.
_DECORATION = re.compile(r"^(?:```.*|(?=.*(?:--|==))(?=.*\||.{8})[-=|+: ]+)$", re.MULTILINE)
_QUOTED_ROW = re.compile(r'^"((?:[^"\n]|"")*+)"$', re.MULTILINE)
_DECORATED_ENDS = 20_000
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\ud800-\udfff]")


def is_text(source: Source) -> bool:
    return isinstance(source, str) or source.suffix.lower() not in SPREADSHEETS + PARQUET


def is_csv(source: Source) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in (".csv", ".tsv")


def read_text(source: Source) -> str:
    return plain(source if isinstance(source, str) else files.decode(files.read_bytes(source)))


def plain(text: str) -> str:
    """One kind of line ending, one spelling of each accent, and nothing invisible."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text[:_DECORATED_ENDS]:
        raise MarkovError("This is not a text file, or it is damaged: it holds a zero byte.")
    if not text.isascii():
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    cut = text.rfind("\n", 0, _DECORATED_ENDS) + 1
    if _DECORATION.search(text, 0, cut):
        text = _DECORATION.sub("", text[:cut]) + text[cut:]
    return text.removesuffix("```\n").removesuffix("```").removesuffix("\x1a")


def with_separator(text: str, separator: str | None, from_csv: bool) -> tuple[str, str]:
    """The text without Excel's `sep=` line, and the separator given, declared or guessed."""
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = separator or declared[1], text[declared.end() - 1 :]
    text = _unquoted_rows(text)
    separator = separator or separators.guess_separator(text, from_csv)
    if separator not in separators.SEPARATORS and (
        len(separator.encode()) != 1 or separator in '"\n\r'
    ):
        raise MarkovError(f"“{separator}” cannot be a separator. Use one plain character.")
    return text, separator


def _unquoted_rows(text: str) -> str:
    """A spreadsheet that opened a CSV file into one column saves each whole row in quotes."""
    lines = separators.sample_lines(text) if text.startswith('"') else []
    if len(lines) < 3 or lines[0] in lines[1:] or not all(map(_QUOTED_ROW.fullmatch, lines)):
        return text
    names = re.split("[,;]", lines[0])
    is_even = all(len(re.split("[,;]", line)) >= len(names) > 1 for line in lines)
    if not (is_even and any(map(words.is_heading, names))):
        return text
    return _QUOTED_ROW.sub(r"\1", text).replace('""', '"')


def require_shape(height: int, width: int, characters: int) -> None:
    """Short rows are padded, so one very long row could make a small file fill the memory."""
    limits.require_within(width, _MOST_COLUMNS, "columns")
    if height * width > _MOST_PADDING + 4 * characters:
        raise LimitError(
            f"One row has {width:,} cells and most have far fewer, which is too uneven for a "
            "table. Write each sequence in one cell, as a > b > c, or one value a row."
        )


def delimiter(separator: str) -> str:
    # No text holds the unit separator, so each line stays whole.
    return "\x1f" if separator == separators.NONE else separator


def records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells."""
    if separator in (separators.SPACES, separators.ALIGNED):
        cut = separators.words if separator == " " else separators.aligned_cutter(text)
        return enumerate(map(cut, io.StringIO(text)), 1)
    return _delimited(text, delimiter(separator))


def _delimited(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    if '"' not in text:
        for line, record in enumerate(io.StringIO(text), 1):
            yield line, record.removesuffix("\n").split(delimiter)
        return
    end = "\0end"
    reader = csv.reader(chain(io.StringIO(text), [end]), delimiter=delimiter, skipinitialspace=True)
    start = line = 1
    try:
        for cells in reader:
            if cells == [end]:
                return
            yield line, cells
            start, line = line, reader.line_num + 1
    except csv.Error:
        start = line
    raise MarkovError(f'Line {start:,} has a quotation mark (") that is never closed. Remove it.')
