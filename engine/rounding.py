"""Decides whether a published row misses its total only because it was rounded."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

LARGEST_RESCALE = 0.02
# Smaller errors come from binary arithmetic, and are mended without a word.
FLOAT_NOISE = 1e-9


def last_place(number: str) -> float:
    """The value of the last printed digit: 0.01 for "0.25"."""
    return float(10.0 ** min(int(Decimal(number).as_tuple().exponent), 0))


def rounding_explains(error: float, last_places: Iterable[float], scale: float = 1.0) -> bool:
    """Whether entries printed to these places can be off by `error` in all.

    Trailing zeros are often dropped, so the finest place stands for the whole row.
    """
    places = list(last_places)
    return bool(abs(error) <= allowed_error(len(places) * min(places, default=0.0), scale))


def allowed_error(place_total: Any, scale: Any = 1.0) -> Any:
    """How far rounding can move a row whose entries' last places add up to this. Takes arrays."""
    return np.minimum(place_total / 2, LARGEST_RESCALE * scale) + FLOAT_NOISE * scale
