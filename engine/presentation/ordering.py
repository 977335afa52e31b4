"""The order of a table's rows when sorted by a column."""

import re
from typing import Any

import numpy as np

from engine.arrays import Ints
from engine.chain import NumberedStates
from engine.presentation.blocks import Column

_DIGITS = re.compile(r"\d{1,18}")


def natural_key(text: str) -> str:
    """Sorts “s2” before “s10”."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(18), text.casefold())


def sorted_rows(column: Column, descending: bool) -> Ints:
    """Numbers come before text, and empty cells are last in either direction."""
    # A lazy column may offer an array that sorts as it does.
    values: Any = getattr(column.values, "sort_keys", column.values)
    if isinstance(values, NumberedStates):
        values = np.arange(len(values))
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        return np.argsort(values * (-1.0 if descending else 1.0), kind="stable")
    keys = {
        row: (1, natural_key(value)) if isinstance(value, str) else (0, value)
        for row, value in enumerate(values)
        if value is not None and value == value
    }
    filled = sorted(keys, key=keys.__getitem__, reverse=descending)
    return np.array(filled + [row for row in range(len(values)) if row not in keys], dtype=np.int64)
