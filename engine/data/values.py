"""A column as states, counts or numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools
from engine.data.column import Column
from engine.data.dataset import MISSING, ValueKind
from engine.data.report import Ledger
from engine.errors import MarkovError


def is_missing(values: NDArray[Any]) -> Bools:
    missing: Bools = np.isnan(values) if values.dtype.kind == "f" else values == MISSING
    return missing


def missing_like(values: NDArray[Any]) -> float:
    return np.nan if values.dtype.kind == "f" else MISSING


def read_values(column: Column, kind: ValueKind | None) -> NDArray[Any]:
    if kind is ValueKind.STATES:
        return column.labelling.categories.codes
    values = column.quantities
    unread = np.isnan(values) & ~column.blank if np.isnan(values).any() else np.zeros(1, bool)
    if unread.sum() > np.count_nonzero(~np.isnan(values)):
        example = column.texts[int(unread.argmax())][:40]
        raise MarkovError(f"Column “{column.name}” holds text such as “{example}”, not numbers.")
    if kind is ValueKind.COUNTS and (wrong := (values < 0) | (values % 1 > 0)).any():
        raise MarkovError(
            f"Column “{column.name}” holds {values[wrong.argmax()]:g}, and counts are whole "
            "numbers from 0. Read it as numbers."
        )
    return values


def row_values(column: Column, kind: ValueKind | None, ledger: Ledger) -> NDArray[Any]:
    """One value a row, missing where the row is left out. Rows with no value are left out."""
    values = read_values(column, kind)
    if (missing := is_missing(values)).any():
        unread = missing & ~column.blank & ledger.kept
        if kind is not ValueKind.STATES and unread.any():
            example = column.texts[int(unread.argmax())][:40]
            ledger.leave_out(unread, f"“{column.name}” is not a number, as in “{example}”")
        ledger.leave_out(missing, f"no value in “{column.name}”")
    return values if ledger.kept.all() else np.where(ledger.kept, values, missing_like(values))
