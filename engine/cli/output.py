"""Prints a command's result."""

import json
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction

import numpy as np

from engine.presentation.blocks import Block
from engine.presentation.plain import terminal_text


def _strict(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return _strict(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_strict(item) for item in value]
    return float(value) if isinstance(value, Fraction) else value


def print_json(result: Mapping[str, object]) -> None:
    """Strict JSON: full precision, infinities as "inf" and "-inf", and NaN as null."""
    print(json.dumps(_strict(result), allow_nan=False))


def print_blocks(blocks: Iterable[Block]) -> None:
    print(terminal_text(blocks))
