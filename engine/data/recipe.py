"""Everything that turns a file into a dataset. None always means "guess"."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

from engine.data.dataset import Question, ValueKind
from engine.errors import MarkovError

# The pairs of question and kind of value that some models can take, the most natural first.
Uses: TypeAlias = tuple[tuple[Question, ValueKind], ...]
# The kinds of value that each question can be asked of, the most natural first.
KINDS = {
    Question.SEQUENCE: (ValueKind.STATES, ValueKind.COUNTS, ValueKind.NUMBERS),
    Question.DISTRIBUTION: (ValueKind.NUMBERS, ValueKind.COUNTS),
    Question.CURVE: (ValueKind.NUMBERS,),
    Question.TIMED: (ValueKind.STATES,),
}


class AmbiguousDates(MarkovError):
    """Nothing in the column shows whether the day or the month comes first."""


class Form(StrEnum):
    """Whether text is a table, or one run of symbols that goes on across lines."""

    TABLE = "table"
    VALUES = "values"
    WORDS = "words"
    LETTERS = "letters"


class Shape(StrEnum):
    LONG = "long"  # One value a row, with an optional id and time.
    WIDE = "wide"  # One sequence a row.
    PATHS = "paths"  # One sequence a cell, as in a > b > c.
    PAIRS = "pairs"  # From, to and an optional count.


class ColumnType(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"


@dataclass(frozen=True)
class Reading:
    """How a source becomes a table. `header` is the line that names the columns, or 0 for none.

    `missing` lists every mark of a missing value, beside the empty cell.
    """

    form: Form | None = None
    sheet: str | None = None
    separator: str | None = None
    header: int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] | None = None
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    merge_case: bool = True


@dataclass(frozen=True)
class Derived:
    name: str
    formula: str

    @classmethod
    def from_text(cls, text: str) -> "Derived":
        """From “name = formula”. A formula alone is its own name."""
        named = re.fullmatch(r"\s*([^=<>!]*[^=<>!\s])\s*=(?!=)(.*)", text, re.DOTALL)
        return cls(named[1], named[2].strip()) if named else cls(text.strip(), text.strip())


TESTS = ("=", "≠", "<", "≤", ">", "≥", "contains")


@dataclass(frozen=True)
class Filter:
    """Keeps the rows whose `column` passes one of `TESTS` against `value`."""

    column: str
    test: str
    value: str


@dataclass(frozen=True)
class Recipe:
    """A Path is a file, and a string is pasted text. For a role, "" means that no column has it.

    `column` holds the values: the states, the paths, y, or for pairs the state moved to. `origin`
    is the state moved from, and `count` says how often a row's pair, path or sequence occurred.
    `wide` is the first and last column of a sequence. `end` closes each sequence with "(end)".
    """

    source: Path | str
    _: KW_ONLY
    reading: Reading = field(default_factory=Reading)
    derived: tuple[Derived, ...] = ()
    filters: tuple[Filter, ...] = ()
    shape: Shape | None = None
    question: Question | None = None
    kind: ValueKind | None = None
    column: str | None = None
    id: str | None = None
    time: str | None = None
    x: str | None = None
    x_is_time: bool | None = None
    wide: tuple[str, str] | None = None
    origin: str | None = None
    count: str | None = None
    end: bool | None = None

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else "pasted text"
