"""The cells of a matrix or an edge list, and the numbers in them.

A small table is held in lists, so that opening it need not wait for Polars to load. A large one is
held in Polars series, with no Python object for each cell.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.chain import NumberedStates
from engine.data.text import records, require_shape, with_separator
from engine.errors import FormulaError
from engine.expressions import evaluate, parse
from engine.presentation.escaping import from_spreadsheet_text

if TYPE_CHECKING:
    from engine.data.grid import Grid

# A list of strings, or a Polars series of them.
Cells: TypeAlias = Any

HEAD = 40
_LARGEST = 1e290
_LONGEST_NUMBER = 400
_SMALL_TEXT = 200_000
_SMALL_CELLS = 50_000
_WHOLE = r"^(0|[1-9][0-9]{0,17})$"
_BLANK = re.compile(r"[-–—−.·]{0,3}")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
_ARITHMETIC = re.compile(r"=?[-+]?[\d.,]+([eE][-+]?\d+)?( ?/ ?[\d.]+| ?%)?", re.ASCII)
# A published entry may have a footnote mark, or its percentage or error in brackets.
_ANNOTATED = re.compile(r"([\d.,]+%?)(?: ?[*†‡]+| \([\d.]+ ?%?\)| ?± ?[\d.]+%?)")
_SPACED_THOUSANDS = re.compile(r"\d{1,3}([ '’]\d{3})+")


def as_formula(cell: str) -> str:
    """A cell in the formula language's plainest spelling."""
    if not cell.isascii():
        plain = unicodedata.normalize("NFKC", cell).replace("⁄", "/").replace("−", "-")
        cell = plain if plain.isascii() and "²" not in cell and "³" not in cell else cell
    if annotated := _ANNOTATED.fullmatch(cell):
        cell = annotated[1]
    if _SPACED_THOUSANDS.fullmatch(cell):
        return re.sub(r"\D", "", cell)
    return cell.replace(",", ".").replace(" ", "") if _ARITHMETIC.fullmatch(cell) else cell


def is_blank(cell: str) -> bool:
    return bool(_BLANK.fullmatch(cell))


def value(cell: str) -> float:
    """0 for a blank or a dash, and NaN for anything else that is not a number."""
    if is_blank(cell):
        return 0.0
    if len(cell) > _LONGEST_NUMBER:
        return math.nan
    formula = as_formula(cell)
    if _DECIMAL.fullmatch(formula):
        return float(formula)
    try:
        return float(evaluate(parse(formula))) if _ARITHMETIC.fullmatch(formula) else math.nan
    except FormulaError:
        return math.nan


def is_number(cell: str) -> bool:
    return not is_blank(cell) and not math.isnan(value(cell.replace(",", "")))


def is_word(cell: str) -> bool:
    return not is_blank(cell) and not is_number(cell)


def is_index(labels: Sequence[str]) -> bool:
    return any(list(labels) == list(map(str, range(k, k + len(labels)))) for k in (0, 1))


def values(cells: Cells) -> Floats:
    """A number too large to add up counts as no number."""
    numbers = _values(cells)
    numbers[np.abs(numbers) > _LARGEST] = np.nan
    return numbers


def _values(cells: Cells) -> Floats:
    if isinstance(cells, list):
        known = {cell: value(cell) for cell in set(cells)}
        return np.array([known[cell] for cell in cells], dtype=np.float64)
    numbers: Floats = cells.cast(float, strict=False).to_numpy(writable=True)
    if (odd := np.flatnonzero(~np.isfinite(numbers))).size:
        pointed = cells.gather(odd).str.replace(",", ".", literal=True)
        numbers[odd] = pointed.cast(float, strict=False).to_numpy()
        odd = odd[~np.isfinite(numbers[odd])]
        codes, distinct = factorised(cells.gather(odd))
        numbers[odd] = values(distinct)[codes]
    return numbers


def last_places(cells: Cells) -> Floats:
    """The value of each cell's last printed digit, or 0 for a fraction, which is exact."""
    import polars as pl

    cell = pl.col("cell")
    decimals = cell.str.extract(r"[.,](\d+)").str.len_chars().fill_null(0).cast(pl.Int64)
    exponent = cell.str.extract(r"[eE]([-+]?\d{1,3})").cast(pl.Int64, strict=False).fill_null(0)
    power = exponent - decimals - 2 * cell.str.contains("[%％]").cast(pl.Int64)
    place = pl.when(cell.str.contains("[/¼-¾⅐-⅞]")).then(0.0).otherwise(10.0 ** power.clip(-300, 0))
    return pl.DataFrame({"cell": cells}).select(place).to_series().to_numpy()


def factorised(cells: Cells) -> tuple[Ints, list[str]]:
    """Each cell's index among the distinct cells, which are in order of first appearance."""
    if isinstance(cells, list):
        index = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return np.array([index[cell] for cell in cells], dtype=np.int64), list(index)
    import polars as pl

    distinct = cells.unique(maintain_order=True)
    limits.require_within(len(distinct), limits.STATES, "states")
    return cells.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(
        np.int32
    ), distinct.to_list()


def numbered(cells: Cells) -> tuple[Ints, Sequence[str]] | None:
    """As `factorised`, but in numerical order. None unless each cell is a plain whole number."""
    if isinstance(cells, list):
        if not all(re.fullmatch(_WHOLE, cell) for cell in cells):
            return None
        numbers = np.array(cells, dtype=np.int64)
    elif cells.head(9).str.contains(_WHOLE).all() and cells.str.contains(_WHOLE).all():
        numbers = cells.cast(int).to_numpy()
    else:
        return None
    ordered = np.sort(numbers)
    distinct = ordered[np.diff(ordered, prepend=-1) > 0]
    limits.require_within(len(distinct), limits.STATES, "states")
    if distinct[-1] == len(distinct) - 1:
        return numbers, NumberedStates(len(distinct))
    return np.searchsorted(distinct, numbers), list(map(str, distinct.tolist()))


def joined(columns: Sequence[Cells]) -> Cells:
    if isinstance(columns[0], list):
        return [cell for column in columns for cell in column]
    import polars as pl

    return pl.concat(columns)


def picked(cells: Cells, indices: Ints) -> Cells:
    return [cells[index] for index in indices] if isinstance(cells, list) else cells.gather(indices)


def labels(cells: Iterable[str]) -> list[str]:
    return [from_spreadsheet_text(cell) if cell[:1] == "'" else cell for cell in cells]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Stripped cells, with no blank row and no blank column at either side."""

    columns: Sequence[Cells]
    lines: Ints
    separator: str | None = None

    @classmethod
    def of_text(cls, text: str, separator: str | None = None, from_csv: bool = False) -> "Sheet":
        text, separator = with_separator(text, separator, from_csv)
        if separator == "|":
            text = re.sub(r"\*\*([^*|\n]+)\*\*", r"\1", text)
        if len(text) > _SMALL_TEXT:
            from engine.data.grid import split_text

            return cls.of_grid(split_text(text, separator))
        stripped = ((line, [*map(str.strip, row)]) for line, row in records(text, separator))
        rows = {line: row for line, row in stripped if any(row)}
        require_shape(len(rows), max(map(len, rows.values()), default=0), len(text))
        columns = list(map(list, zip_longest(*rows.values(), fillvalue="")))
        used = [index for index, column in enumerate(columns) if any(column)] or [0]
        return cls(columns[used[0] : used[-1] + 1], np.array(list(rows), np.int64), separator)

    @classmethod
    def of_grid(cls, grid: "Grid") -> "Sheet":
        small = grid.cells.height * grid.cells.width <= _SMALL_CELLS
        columns = [column.to_list() if small else column for column in grid.cells]
        return cls(columns, grid.lines, grid.separator)

    @property
    def height(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    def rows(self, start: int, stop: int) -> list[list[str]]:
        return list(map(list, zip(*(column[start:stop] for column in self.columns), strict=True)))

    @cached_property
    def head(self) -> list[list[str]]:
        return self.rows(0, HEAD)

    def end_of_numbers(self, start: int, first_column: int) -> int:
        """Where the rows end, leaving out any notes under them that hold no number."""
        top = max(start, self.height - HEAD)
        tail = self.rows(top, self.height)
        while tail and (
            not any(map(is_number, tail[-1][first_column:])) or tail[-1][0].startswith("# ")
        ):
            tail.pop()
        return top + len(tail)
