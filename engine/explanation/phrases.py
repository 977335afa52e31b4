"""Pieces of sentences and tables that the solver's explanations share."""

from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from engine.analysis.classes import classes
from engine.analysis.lazy import Lazy
from engine.analysis.wide import DECIMALS, Wide
from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain, Kind
from engine.errors import LimitError
from engine.expressions.operations import bit_size
from engine.presentation.blocks import Block, Column, Text
from engine.presentation.numbers import listed, number_text

_READABLE_BITS = 76
_NORMAL_EXPONENTS = 1_020


def or_its_limit(part: Callable[[], list[Block]]) -> list[Block]:
    """A part of an answer, or a note of the limit that it met, so that the other parts stand."""
    try:
        return part()
    except LimitError as error:
        return [Text(str(error), "note")]


def quoted(chain: Chain, state: int) -> str:
    return f"“{chain.states[state]}”"


def state_list(
    chain: Chain, states: Collection[int] | Ints, most: int = 4, last: str = "and"
) -> str:
    chosen = states if isinstance(states, np.ndarray) else np.array(sorted(states), dtype=np.int64)
    return listed(Lazy(len(chosen), lambda index: quoted(chain, chosen[index])), most, last)


def class_text(chain: Chain, label: int, most: int = 4) -> str:
    """ "{a, b}", or just the name of a class's only state."""
    members = classes(chain).members(label)
    if len(members) == 1:
        return chain.states[int(members[0])]
    names = [chain.states[state] for state in members[:most]]
    if len(members) > most:
        names[-1] = f"… {len(members) - most + 1:,} more"
    return "{" + ", ".join(names) + "}"


def state_column(chain: Chain, states: Ints | None = None, name: str = "State") -> Column:
    if states is None or (len(states) == chain.size and (np.diff(states) == 1).all()):
        return Column(name, chain.states, "state")
    names = Lazy(len(states), lambda row: chain.states[states[row]])
    return Column(name, names, "state", indices=states)


def duration_text(chain: Chain, value: object) -> str:
    text = value_text(value)
    if chain.kind is Kind.RATES:
        return f"a time of {text}"
    return "1 step" if text == "1" else f"{text} steps"


def value_text(value: Any) -> str:
    return str(value) if isinstance(value, Decimal) else number_text(value)


class _PastFloats(Decimal):
    def __str__(self) -> str:
        return f"{Decimal(self):.4g}".replace("e+", "e")

    def __format__(self, specification: str, context: Any = None) -> str:
        return format(Decimal(self), specification) if specification else str(self)


def _past_floats(values: Wide) -> Bools:
    return values.positive & (np.abs(values.exponents) > _NORMAL_EXPONENTS)


def single(values: Wide, index: int = 0) -> float | Decimal:
    """A float, or a Decimal where a float would wrongly be 0 or infinite."""
    one = values[index : index + 1]
    return _PastFloats(one.decimal(0)) if _past_floats(one)[0] else float(one.floats[0])


class _WideCells(Sequence[Any]):
    def __init__(self, values: Wide, floats: Floats, past: Bools) -> None:
        self._values, self._floats, self._past = values, floats, past

    def __len__(self) -> int:
        return len(self._floats)

    def __getitem__(self, row: Any) -> Any:
        return single(self._values, row) if self._past[row] else float(self._floats[row])

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        return self._floats

    @property
    def sort_keys(self) -> Floats:
        with np.errstate(divide="ignore"):
            own = np.log2(self._values.mantissas) + self._values.exponents
            return np.where(self._past, own, np.log2(self._floats))


def wide_cells(values: Wide, shown: Bools | None = None, otherwise: float | Floats = np.nan) -> Any:
    """Values for a column, with `otherwise` in the rows that are not `shown`."""
    floats, past = values.floats, _past_floats(values)
    if shown is not None:
        floats, past = np.where(shown, floats, otherwise), past & shown
    return _WideCells(values, floats, past) if past.any() else floats


def reciprocals(values: Wide) -> Wide:
    """Zeros stay as they are."""
    result = Wide.of(np.zeros(len(values)))
    result[values.positive] = Wide.of(1.0) / values[values.positive]
    return result


def is_readable(value: Fraction) -> bool:
    return bit_size(value) <= _READABLE_BITS


def fraction_columns(name: str, values: Iterable[Fraction | None]) -> list[Column]:
    """One column, or none if a fraction is too long to read or all are whole numbers."""
    cells = list(values)
    known = [cell for cell in cells if cell is not None]
    if not all(map(is_readable, known)) or all(cell.denominator == 1 for cell in known):
        return []
    return [Column(name, cells, tip="The same value as a fraction, with no rounding.")]


def as_decimal(value: Fraction | Decimal) -> Decimal:
    if isinstance(value, Decimal):
        return value
    return DECIMALS.divide(Decimal(value.numerator), Decimal(value.denominator))
