"""A rule's operations on arrays, safe from rounding: floor(0.29 × 100) is 29."""

import numpy as np

from engine.arrays import Floats
from engine.counts.draws import NOISE
from engine.expressions.operations import COMPARISONS, OPERATIONS

# What overflow becomes, so that infinity is left to mean a division by zero.
HUGE = 1e300
# What underflow becomes, so that an unlikely step stays a possible one.
TINY = 1e-300


def _snapped(values: Floats, scale: Floats) -> Floats:
    whole = np.rint(values)
    return np.where(np.abs(values - whole) <= NOISE * np.abs(scale), whole, values)


def apply(name: str, operands: list[Floats]) -> Floats:
    function = OPERATIONS[name].array
    if name in ("floor", "ceil", "round"):
        shifted = operands[0] + 0.5 if name == "round" else operands[0]
        return (np.ceil if name == "ceil" else np.floor)(_snapped(shifted, shifted))
    if name == "mod":
        operands = [_snapped(operand, operand) for operand in operands]
    elif name in COMPARISONS:
        left, right = operands
        operands = [np.where(np.abs(left - right) < NOISE * np.abs(left), right, left), right]
    result = np.asarray(function(*operands), dtype=np.float64)
    if name in ("+", "-"):
        return _snapped(result, operands[0])
    if name in ("^", "exp"):
        positive = np.isfinite(operands[0]) & ((operands[0] > 0) | (name == "exp"))
        result = np.where(positive, np.maximum(result, TINY), result)
    if name in ("*", "/", "^", "exp") and np.isinf(result).any():
        overflow = np.all([np.isfinite(each) & (each != 0) for each in operands], axis=0)
        return np.where(overflow, np.clip(result, -HUGE, HUGE), result)
    return result
