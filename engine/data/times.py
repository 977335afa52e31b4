"""Puts rows in order of id and time, and finds the gaps in regular times."""

import re
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data import dates
from engine.data.column import Column
from engine.data.labels import codes_of, natural_key
from engine.data.recipe import ColumnType
from engine.errors import MarkovError

_UNITS = re.compile(r"\b(year|month|week|day|hour|minute|second)s?\b")
_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Clock:
    """A column as times, in a unit that suits its span. `ticks` are even where the times are."""

    times: Floats
    ticks: Floats
    unit: str = ""


def read_clock(column: Column) -> Clock:
    if column.type is ColumnType.TEXT:
        order = _numbered_labels(column)
        return Clock(order, order)
    values = column.numbers
    if np.isnan(values).all():
        raise MarkovError(f"Column “{column.name}” holds no times.")
    if column.type is ColumnType.NUMBER:
        return Clock(values, values, number_unit(column))
    first, span = np.nanmin(values), np.nanmax(values) - np.nanmin(values)
    ticks = dates.months(values)[0] if dates.is_monthly(values) else values
    if span > 300 * dates.DAY:
        return Clock(column.quantities, ticks, "year")
    unit, seconds = ("day", dates.DAY) if span > 2 * dates.DAY else ("hour", 3600.0)
    return Clock((values - first) / seconds, ticks, unit)


def number_unit(column: Column) -> str:
    values = column.sample_numbers
    if named := _UNITS.search(column.name.lower().replace("_", " ")):
        return named[1]
    return "year" if len(values) and values.min() > 1500 and values.max() < 2300 else ""


def _numbered_labels(column: Column) -> Floats:
    """Times such as “wave 2”. Other text has no order that we could trust."""
    distinct = column.texts.unique()
    known = distinct.filter(~distinct.is_in(["", *column.marks]))
    numbers = distinct.str.extract(r"^\D*(\d+)\D*$").cast(float, strict=False).to_numpy()
    if (
        not len(known)
        or known.str.to_lowercase().str.replace(r"\d+", "0").n_unique() > 1
        or np.isnan(numbers).all()
    ):
        example = min(known[:50], key=natural_key, default="")
        raise MarkovError(
            f"Column “{column.name}” holds text such as “{example[:40]}”, which is no number or "
            "date. Choose another time column, or none to keep the file's order."
        )
    times: Floats = numbers[codes_of(column.texts, distinct)]
    return times


def in_order(groups: Ints | None, ticks: Floats | None) -> Ints | None:
    """The rows by group, then time, then place in the file. None if they are so already."""
    keys = [key for key in (groups, ticks) if key is not None]
    if not keys or len(keys[0]) < 2:
        return None
    rising = keys[0][1:] >= keys[0][:-1]
    if len(keys) == 2 and rising.all():
        rising = (keys[0][1:] > keys[0][:-1]) | (keys[1][1:] >= keys[1][:-1])
    if rising.all():
        return None
    size = len(keys[0])
    room = 63 - size.bit_length()
    whole = [_whole(key) for key in keys]
    if sum(int(key.max()).bit_length() for key in whole) <= room:
        packed = (
            whole[0]
            if len(whole) == 1
            else (whole[0] << int(whole[1].max()).bit_length()) | whole[1]
        )
        return _stable_order(packed)
    order = _stable_order(whole[-1])
    return order if len(whole) == 1 else order[_stable_order(whole[0][order])]


def _whole(key: Ints | Floats) -> Ints:
    """Whole numbers from 0 in the same order, short enough to share 63 bits with a row number."""
    if max(-key.min(), key.max()) < 2**53:
        whole = key.astype(np.int64)
        if key.dtype.kind != "f" or np.array_equal(whole, key):
            whole -= whole.min()
            if int(whole.max()).bit_length() <= 63 - len(key).bit_length():
                return whole
    return np.unique(key, return_inverse=True)[1]


def _stable_order(keys: Ints) -> Ints:
    """Sorting values with the row in their low bits is several times faster than `argsort`."""
    bits = len(keys).bit_length()
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def regular_step(ticks: Floats, linked: Bools, least_share: float) -> float | None:
    """The usual time between linked neighbours, if the others are multiples of it."""
    stride = max(len(linked) // _SAMPLE, 1) | 1
    steps = (ticks[1::stride] - ticks[:-1:stride])[linked[::stride]]
    if not (steps := np.sort(steps[steps > 0])).size:
        return None
    for step in (steps[len(steps) // 20], steps[(len(steps) - 1) // 2]):
        ratios = steps / step
        single = np.abs(ratios - 1) <= 0.1
        multiple = (np.abs(ratios - np.round(ratios)) <= 0.1) | (ratios > 8)
        if single.mean() >= least_share and np.mean(multiple & (ratios > 0.5)) >= 0.95:
            return float(steps[single].mean())
    return None


@dataclass(frozen=True, eq=False)
class Timeline:
    """Rows in order. `linked[i]` says that rows i and i + 1 of it belong to one sequence.

    `step` is the time between values, in ticks, if the times are regular.
    """

    rows: Ints
    linked: Bools
    ticks: Floats
    step: float | None = None
    clock: Clock | None = None

    @property
    def is_even(self) -> bool:
        """Whether most neighbours are a single step apart."""
        if self.step is None:
            return False
        steps = np.diff(self.ticks[: _SAMPLE + 1])[self.linked[:_SAMPLE]]
        return 2 * int(np.count_nonzero(steps < 1.5 * self.step)) >= len(steps)


def groups_of(ids: Column) -> Ints:
    """A spreadsheet often gives each id once, at the top of its rows."""
    groups = ids.groups
    if groups[0] < 0 or np.count_nonzero(groups[:1000] < 0) < 0.3 * len(groups[:1000]):
        return groups
    given = groups[groups >= 0]
    return given[np.cumsum(groups >= 0) - 1] if len(np.unique(given)) == len(given) else groups


def timeline(time: Column | None, ids: Column | None, kept: Bools) -> Timeline:
    """The kept rows that have an id and a time."""
    clock = read_clock(time) if time else None
    groups = groups_of(ids) if ids else None
    ticks = clock.ticks if clock else None
    usable = kept & (True if groups is None else groups >= 0)
    if ticks is not None:
        usable &= (ticks < 1e300) & (ticks > -1e300)
    rows: Ints = np.flatnonzero(usable)
    if len(rows) < len(kept):
        groups = None if groups is None else groups[rows]
        ticks = None if ticks is None else ticks[rows]
    if (order := in_order(groups, ticks)) is not None:
        rows = order if len(rows) == len(kept) else rows[order]
        groups = None if groups is None else groups.take(order)
        ticks = None if ticks is None else ticks.take(order)
    linked = np.ones(max(len(rows) - 1, 0), bool) if groups is None else groups[1:] == groups[:-1]
    if ticks is None:
        return Timeline(rows, linked, np.zeros(0))
    # A calendar with many days missing is still regular. Clicks a minute or so apart are not.
    is_calendar = (
        time and time.type is ColumnType.DATE and not (time.numbers[:99] % dates.DAY > 0).any()
    )
    return Timeline(
        rows, linked, ticks, regular_step(ticks, linked, 0.25 if is_calendar else 0.5), clock
    )
