"""Many discrete laws at once, as flat arrays of atoms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.errors import LimitError

MOST_ATOMS = 12_000_000


class TooWideError(LimitError):
    def __init__(self) -> None:
        super().__init__("One step of this rule has too many outcomes to list.")


@dataclass(frozen=True, eq=False)
class Atoms:
    """Law `rows[i]` takes `values[i]` with probability exp(`logs[i]`). Rows are in order."""

    size: int
    rows: Ints
    values: Floats
    logs: Floats

    @classmethod
    def certain(cls, values: Floats) -> "Atoms":
        return cls(values.size, np.arange(values.size), values, np.zeros(values.size))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.rows, np.arange(self.size + 1))

    @cached_property
    def weights(self) -> Floats:
        return np.exp(self.logs)

    def where(self, kept: Bools | Ints) -> "Atoms":
        if kept.dtype == np.bool_ and kept.all():
            return self
        return Atoms(self.size, self.rows[kept], self.values[kept], self.logs[kept])

    def mean(self, values: Floats) -> Floats:
        """For each law, the expectation of something that is given for each atom."""
        return self.reduce(np.add, self.weights * values, np.nan)

    def reduce(self, operation: np.ufunc, values: Floats, empty: float) -> Floats:
        result = np.full(self.size, empty, np.float64)
        filled = self.lengths > 0
        result[filled] = operation.reduceat(values, self.starts[:-1][filled])
        return result

    def merged(self) -> "Atoms":
        """One atom for each value of each law, in order. Rows need not have been in order."""
        if not self.rows.size:
            return self
        values, rows = self.values, self.rows
        low, high = np.full(self.size, np.inf), np.full(self.size, -np.inf)
        np.minimum.at(low, rows, values)
        np.maximum.at(high, rows, values)
        widths = np.where(high >= low, high - low + 1, 0)
        if widths.sum() <= 4 * values.size and np.array_equal(values, np.rint(values)):
            firsts = np.cumsum(widths) - widths
            slots = (values - low[rows] + firsts[rows]).astype(np.intp)
            count = int(widths.sum())
        else:
            order = np.lexsort((values, rows))
            ordered = values[order]
            new = (ordered[1:] != ordered[:-1]) | (np.diff(rows[order]) != 0)
            slots = np.empty(values.size, np.intp)
            slots[order] = np.concatenate(([0], np.cumsum(new)))
            count = int(slots[order[-1]]) + 1
        members = np.full(count, -1)
        members[slots] = np.arange(slots.size)
        logs, used = log_sums(slots, self.logs, count), members >= 0
        return Atoms(self.size, rows[members[used]], values[members[used]], logs[used])


def joined(size: int, parts: list[tuple[Ints, Floats, Floats]]) -> Atoms:
    """The laws made of all these rows, values and logs."""
    nothing = np.zeros(0, np.intp), np.zeros(0), np.zeros(0)
    rows, values, logs = (np.concatenate(each) for each in zip(nothing, *parts, strict=True))
    return Atoms(size, rows, values, logs).merged()


def log_sums(groups: Ints, logs: Floats, size: int) -> Floats:
    """The logarithm of each group's total."""
    peaks = np.full(size, -1e300)
    np.maximum.at(peaks, groups, logs)
    with np.errstate(divide="ignore"):
        sums: Floats = peaks + np.log(np.bincount(groups, np.exp(logs - peaks[groups]), size))
        return sums


def ragged(lengths: Ints | Floats) -> tuple[Ints, Ints]:
    """For runs of these lengths laid end to end: each item's run, and its place in the run."""
    if not lengths.sum() <= MOST_ATOMS:
        raise TooWideError
    whole = lengths.astype(np.intp)
    owners = np.repeat(np.arange(whole.size), whole)
    return owners, np.arange(owners.size) - np.repeat(np.cumsum(whole) - whole, whole)


def pairs(rows: Ints, other: Atoms) -> tuple[Ints, Ints]:
    """Indices into `rows` and `other`, for each way to pair an item with an atom of its row."""
    owners, places = ragged(other.lengths[rows])
    return owners, other.starts[rows][owners] + places


def _few_pairs(left: Atoms, right: Atoms) -> bool:
    return bool(left.lengths @ right.lengths < 150 * left.size)


def extreme(left: Atoms, right: Atoms, sign: float) -> Atoms | None:
    """The laws of the larger of the two, or for a sign of -1 the smaller, if that beats pairing.

    Each atom keeps the chance that the other side does not beat it. Ties go to the left.
    """
    if _few_pairs(left, right) or np.isnan(left.values).any() or np.isnan(right.values).any():
        return None
    parts = []
    for own, other in ((left, right), (right, left)):
        side: Literal["left", "right"] = "right" if own is left else "left"
        logs = own.logs.copy()
        for row in range(own.size):
            mine, theirs = (slice(*each.starts[row : row + 2]) for each in (own, other))
            rivals, chances = (each[theirs][:: int(sign)] for each in (other.values, other.logs))
            beaten = np.searchsorted(sign * rivals, sign * own.values[mine], side)
            logs[mine] += np.logaddexp.accumulate(np.append(-np.inf, chances))[beaten]
        kept = logs != -np.inf
        parts.append((own.rows[kept], own.values[kept], logs[kept]))
    return joined(left.size, parts)


def convolved(left: Atoms, right: Atoms, sign: float) -> Atoms | None:
    """The laws of left + sign × right, if both are long runs of whole numbers and so worth it."""
    if _few_pairs(left, right):
        return None
    spans = []
    for atoms in (left, right):
        gaps = np.diff(atoms.values)[np.diff(atoms.rows) == 0]
        if not (atoms.lengths.all() and np.array_equal(atoms.values, np.rint(atoms.values))):
            return None
        if gaps.size and not (gaps.min() >= 1 and gaps.mean() <= 8):
            return None
        spans.append(_on_lattice(atoms))
    (first, first_lows), (second, second_lows) = spans
    if sign < 0:
        second_lows = -right.values[right.starts[1:] - 1]
        second = [masses[::-1] for masses in second]
    rows, places = ragged(
        np.array([a.size + b.size - 1 for a, b in zip(first, second, strict=True)])
    )
    masses = np.concatenate(list(map(np.convolve, first, second)))
    values = (first_lows + second_lows)[rows] + places
    return Atoms(left.size, rows, values, np.log(masses)).where(masses > 0)


def _on_lattice(atoms: Atoms) -> tuple[list[Floats], Floats]:
    lows = atoms.values[atoms.starts[:-1]]
    widths = (atoms.values[atoms.starts[1:] - 1] - lows + 1).astype(np.intp)
    ends = np.cumsum(widths)
    masses = np.zeros(ends[-1])
    places = (atoms.values - lows[atoms.rows]).astype(np.intp) + (ends - widths)[atoms.rows]
    masses[places] = atoms.weights
    return [masses[end - width : end] for end, width in zip(ends, widths, strict=True)], lows
