"""One column of a table. Its type is guessed from a sample, and it is converted only when used."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from engine.arrays import Bools, Floats, Ints, read_only
from engine.data import dates, labels, numbers, words
from engine.data.dataset import MISSING
from engine.data.recipe import ColumnType, Reading
from engine.data.separators import ARROW

USUAL_MISSING: tuple[str, ...] = (
    *("NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
    *("null", "NULL", "Null", "<null>", "(null)", "(blank)", "(missing)", "(Missing)"),
    *("-", "--", "---", "–", "—", "?", ".", "..", "\\N", "missing", "Missing", "MISSING"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NV"),
    *("-999", "-9999", "-999.0", "-9999.0", "-999.9", "-99.9", "-99.99"),
)
_SAMPLE = 600
_LAST_SERIAL = 150_000


def sample_rows(height: int) -> Ints:
    """The first rows, and others from all through the table."""
    if height <= 2 * _SAMPLE:
        return np.arange(height)
    return np.append(np.arange(_SAMPLE), np.linspace(_SAMPLE, height - 1, _SAMPLE).astype(int))


def usual_marks(sample: pl.Series) -> tuple[str, ...]:
    """A minus beside a plus is a state, and -999 among other such numbers is a measurement."""
    marks = USUAL_MISSING
    if (sample == "+").any():
        marks = tuple(mark for mark in marks if mark != "-")
    others = sample.filter(~sample.is_in(marks)).cast(pl.Float64, strict=False)
    if ((others < -80) & ~others.is_in([-999.0, -9999.0])).any():
        marks = tuple(mark for mark in marks if not mark.startswith("-9"))
    return marks


@dataclass(frozen=True, eq=False)
class Column:
    """`decimal` is the table's decimal mark, for a column that does not show its own."""

    name: str
    cells: pl.Series | Floats
    reading: Reading
    decimal: str = "."

    @property
    def is_computed(self) -> bool:
        return isinstance(self.cells, np.ndarray)

    def __len__(self) -> int:
        return len(self.cells)

    def shown(self, row: int) -> str:
        cell = self.cells[row]
        return cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:.8g}"

    @cached_property
    def texts(self) -> pl.Series:
        if isinstance(self.cells, np.ndarray):
            written = pl.Series(self.cells, nan_to_null=True).cast(pl.String)
            return written.str.strip_suffix(".0").fill_null("")
        return self.cells

    @cached_property
    def _raw_sample(self) -> pl.Series:
        rows = sample_rows(len(self))
        if self.is_computed:
            return replace(self, cells=self.cells[rows]).texts
        return self.texts.gather(rows)

    @cached_property
    def marks(self) -> tuple[str, ...]:
        if self.is_computed:
            return ()
        given = self.reading.missing
        return usual_marks(self._raw_sample) if given is None else given

    @cached_property
    def marks_seen(self) -> list[str]:
        return self._raw_sample.filter(self._raw_sample.is_in(self.marks)).unique().to_list()

    @cached_property
    def sample(self) -> pl.Series:
        """Some of the cells that are not missing."""
        sample = self._raw_sample.filter(~self._raw_sample.is_in(["", *self.marks]))
        if len(sample) or len(self._raw_sample) == len(self):
            return sample
        return self.texts.filter(~self.blank).head(_SAMPLE)

    @cached_property
    def variety(self) -> int:
        return self.sample.n_unique()

    @cached_property
    def word(self) -> str:
        return words.plain(self.name)

    @cached_property
    def _unit(self) -> str:
        return "" if self._is_plain else numbers.common_unit(self.sample)

    @cached_property
    def _is_plain(self) -> bool:
        return not self.sample.cast(pl.Int64, strict=False).has_nulls()

    @cached_property
    def proven_decimal(self) -> str | None:
        return None if self._is_plain else numbers.proven_decimal(self.sample, self._unit)

    @cached_property
    def style(self) -> numbers.Style:
        if self.is_computed:
            return numbers.Style()
        decimal = self.reading.decimal or self.proven_decimal or self.decimal
        return numbers.Style(decimal, self._unit)

    @cached_property
    def sample_numbers(self) -> Floats:
        found = numbers.read_numbers(self.sample, self.style)
        return found[~np.isnan(found)]

    @cached_property
    def type(self) -> ColumnType:
        if self.name in self.reading.types:
            return self.reading.types[self.name]
        size, found = len(self.sample), self.sample_numbers
        if self.is_computed or not size:
            return ColumnType.NUMBER if self.is_computed else ColumnType.TEXT
        # A few slips don't make a column of measurements into text.
        slips = max(0.05 * size, size > 5) if len(np.unique(found)) > 4 else 0
        is_number = size - len(found) <= slips
        # Under a name such as “period”, 202403 is a month.
        is_compact = is_number and words.TIME.fullmatch(self.word) and found.min() > _LAST_SERIAL
        if is_number and not is_compact:
            return ColumnType.NUMBER
        spread = self.sample.gather_every(size // 200 + 1)
        if dates.look_like_dates(spread).sum() >= (1 if is_number else 0.8) * len(spread):
            return ColumnType.DATE
        return ColumnType.NUMBER if is_number else ColumnType.TEXT

    @cached_property
    def is_whole(self) -> bool:
        return self.type is ColumnType.NUMBER and not (self.sample_numbers % 1).any()

    @cached_property
    def holds_paths(self) -> bool:
        if self.type is not ColumnType.TEXT or not len(self.sample):
            return False
        sample = self.sample
        if sample.str.contains(rf"[^\s<>=-]{ARROW}[^\s=]").sum() >= 0.3 * len(sample):
            return True
        # Without arrows, paths show as cells that seldom repeat, made of parts that often do.
        if self.variety < max(3, 0.6 * len(sample)) or sample.str.contains("/").any():
            return False
        is_spelt = sample.str.contains(r"^\p{L}+$").all()
        parts = sample.str.extract_all("." if is_spelt else r"[^\s,;|-]+").explode()
        most = 25 if words.PATH.fullmatch(self.word) else 5 * is_spelt
        return len(parts) > 2 * len(sample) and parts.n_unique() <= min(most, len(parts) / 4)

    @cached_property
    def blank(self) -> Bools:
        if isinstance(self.cells, np.ndarray):
            return np.isnan(self.cells)
        return self.cells.is_in(["", *self.marks]).to_numpy()

    @cached_property
    def _dated(self) -> tuple[Floats, bool | None]:
        texts = self.texts
        if (
            len(self.sample_numbers) == len(self.sample)
            and not (self.sample_numbers > _LAST_SERIAL).any()
        ):
            # A spreadsheet's serial numbers count days from the end of 1899.
            days = numbers.read_numbers(texts, self.style) - 25_569
            return np.where(np.abs(days) < 1e6, days, np.nan) * dates.DAY, None
        return dates.read_dates(texts, self.reading.day_first, self.name)

    @property
    def day_first(self) -> bool | None:
        return self._dated[1] if self.type is ColumnType.DATE else None

    @cached_property
    def numbers(self) -> Floats:
        """NaN where missing or unreadable. Dates are in seconds."""
        if isinstance(self.cells, np.ndarray):
            return self.cells
        if self.type is ColumnType.DATE:
            return read_only(self._dated[0])
        found = numbers.read_numbers(self.cells, self.style)
        marks = numbers.read_numbers(pl.Series(self.marks, dtype=pl.String), self.style)
        if len(found) and (marks := marks[marks >= np.fmin.reduce(found)]).size:
            found[np.isin(found, marks)] = np.nan
        return read_only(found)

    @cached_property
    def quantities(self) -> Floats:
        """The numbers for formulas and curves, in which dates are decimal years."""
        return dates.years(self.numbers) if self.type is ColumnType.DATE else self.numbers

    @cached_property
    def labelling(self) -> labels.Labelling:
        style = self.style if self.type is ColumnType.NUMBER else None
        return labels.label(self.texts, self.name, self.marks, self.reading.merge_case, style)

    @cached_property
    def groups(self) -> Ints:
        """A code for each different cell, in sorted order, or MISSING. For ids, so case counts."""
        if self._is_plain and not self.sample.str.contains(r"^[-+0].").any():
            whole = self.texts.cast(pl.Int32, strict=False)
            if not whole.has_nulls() and (whole >= 0).all():
                return whole.to_numpy()
        distinct = self.texts.unique().sort()
        # pandas writes the id 7 as 7.0 in a file where some id is missing.
        codes = (
            (distinct.str.replace(r"^(\d+)\.0$", "$1").rank("dense") - 1)
            .to_numpy()
            .astype(np.int32)
        )
        codes[distinct.is_in(["", *self.marks]).to_numpy()] = MISSING
        return codes[labels.codes_of(self.texts, distinct)]
