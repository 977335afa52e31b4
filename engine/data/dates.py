"""Reads the usual spellings of dates and times, as seconds since 1970."""

from contextlib import suppress

import numpy as np
import polars as pl

from engine.arrays import Floats, Ints
from engine.data.recipe import AmbiguousDates

DAY = 86_400.0

_MONTHS = (
    *(
        "jan|ene|gen",
        "feb|fév|fev",
        "mar|mär|mrz",
        "apr|avr|abr",
        "may|mai|mag|mei",
        "jun|juin|giu",
    ),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic"),
)
_NAME = rf"(?P<name>(?:{'|'.join(_MONTHS)})\p{{L}}*)\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_YEAR = r"'?(?P<year>\d{4}|\d{2})"
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d{2})(?::(?P<second>\d{2}(?:[.,]\d+)?))?\s?(?P<half>[ap])?"
    r"(?:\.?m\.?)?\s?(?:z|utc|gmt|[a-z]{1,3}t)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>\d{2}):?(?P<minutes>\d{2})?)?"
)
_UNORDERED = r"(?P<first>\d{1,2})(?P<mark>[-/. ]) ?(?P<next>\d{1,2})[-/. ] ?" + _YEAR
_SPELLINGS = (
    r"(?P<year>\d{4})[-/. 年](?P<month>\d{1,2})[-/. 月](?P<day>\d{1,2})日?",
    _UNORDERED,
    rf"{_DAY}[-/ ]?(?:of )?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    rf"{_NAME}[-/, ]*(?P<year>\d{{4}})",
    # After a bare space, two digits are a day.
    rf"{_NAME}(?:[-/]| ?')?(?P<year>\d{{2}})",
    r"(?P<year>\d{4})[-/m](?P<month>\d{1,2})",
    r"(?P<month>\d{1,2})[-/](?P<year>\d{4})",
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
    r"q(?P<quarter>[1-4])[- /]?(?P<year>\d{4})",
    r"(?P<year>\d{4})-?w(?P<week>\d{2})",
    r"(?P<year>(?:1[89]|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])?",
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_PATTERNS = (*(rf"^{each}(?:(?:t|,? +){_CLOCK})?$" for each in _SPELLINGS), f"^{_CLOCK}$")
# Polars is eight times faster without fractions of a second, so those spellings come last.
_QUICK_CLOCKS = (
    "",
    *(f"{t}%H:%M{end}" for end in (":%S", ":%SZ", "", ":%S%.f", ":%S%.fZ") for t in " T"),
)
_YEAR_1000 = -30_610_224_000


def _plain(texts: pl.Series) -> pl.Series:
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace(_WEEKDAY, "")
    # Unix puts the year after the time, and ISO 8601 may leave out the colons.
    plain = plain.str.replace(r"^(\p{L}+) +(\d+) (\d+:.*) (\d{4})$", "$1 $2 $4 $3")
    return plain.str.replace(r"^(\d{8}t\d\d)(\d\d)(\d\d)", "$1:$2:$3")


def look_like_dates(texts: pl.Series) -> pl.Series:
    plain = _plain(texts)
    found = plain.str.contains(_PATTERNS[0])
    for pattern in _PATTERNS[1:]:
        if not found.all():
            found |= plain.str.contains(pattern)
    return found


def day_comes_first(texts: pl.Series, column: str) -> bool | None:
    """None if no date has both before its year."""
    parts = _plain(texts.unique(maintain_order=True)).str.extract_groups(f"^{_UNORDERED}")
    found = parts.struct.unnest().drop_nulls("first")
    first, second = (found[each].cast(pl.Int32, strict=False) for each in ("first", "next"))
    if not found.height:
        return None
    days_first, days_second = (first > 12).any(), (second > 12).any()
    if days_first != days_second:
        return days_first
    if (first == second).all() or (not days_first and (found["mark"] == ".").all()):
        return True
    odd = found.filter(first != second).row(0, named=True)
    date = odd["mark"].join([odd["first"], odd["next"], odd["year"]])
    cause = (
        "Some dates put the day first and some the month"
        if days_first
        else (f"{date} can be read with the day first or the month first")
    )
    raise AmbiguousDates(f"{cause}, in column “{column}”. Choose day-first or month-first.")


def read_dates(texts: pl.Series, day_first: bool | None, column: str) -> tuple[Floats, bool | None]:
    """NaN where a cell is no date. Also gives the order of day and month, if that mattered."""
    if day_first is None:
        with suppress(AmbiguousDates):
            day_first = day_comes_first(texts.gather_every(len(texts) // 2_000 + 1), column)
    seconds = _read_quickly(texts, day_first)
    if not (odd := np.flatnonzero(np.isnan(seconds))).size:
        return seconds, day_first
    left = texts.gather(odd)
    distinct = left.unique(maintain_order=True)
    if day_first is None:
        day_first = day_comes_first(distinct, column)
    plain, found = _plain(distinct), np.full(len(distinct), np.nan)
    for pattern in _PATTERNS:
        unread = np.flatnonzero(np.isnan(found))
        if (unread := unread[plain.gather(unread).str.contains(pattern).to_numpy()]).size:
            parts = plain.gather(unread).str.extract_groups(pattern).struct.unnest()
            found[unread] = _seconds(parts, bool(day_first))
    seconds[odd] = left.replace_strict(distinct, pl.Series(found)).to_numpy()
    return seconds, day_first


def _read_quickly(texts: pl.Series, day_first: bool | None) -> Floats:
    """The cells in the commonest spelling, if it is one that Polars can read by itself."""
    dates = ["%Y-%m-%d"]
    if day_first is not None:
        dates = ["%d/%m/%Y", "%d.%m.%Y"] if day_first else ["%m/%d/%Y"]
    start = texts.head(50)
    for spelling in (date + clock for clock in _QUICK_CLOCKS for date in dates):
        if start.str.to_datetime(spelling, strict=False).null_count() < len(start) / 2:
            read = texts.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            seconds: Floats = read.dt.epoch("us").to_numpy() / 1e6
            # It takes a year of two digits at its word.
            seconds[seconds < _YEAR_1000] = np.nan
            return seconds
    return np.full(len(texts), np.nan)


def _seconds(parts: pl.DataFrame, day_first: bool) -> Floats:
    def number(name: str, default: float) -> Floats:
        if name not in parts.columns:
            return np.full(parts.height, default)
        digits = parts[name].str.replace(",", ".", literal=True)
        return digits.cast(pl.Float64, strict=False).fill_null(default).to_numpy()

    def has(name: str, pattern: str) -> Floats:
        return parts[name].str.contains(pattern).fill_null(False).cast(pl.Float64).to_numpy()

    year, month, day = number("year", 1970), number("month", 1), number("day", 1)
    year = np.where(year < 100, year + np.where(year < 50, 2000, 1900), year)
    if "first" in parts.columns:
        day, month = (number("first", 0), number("next", 0))[:: 1 if day_first else -1]
    if "name" in parts.columns:
        month = np.argmax([has("name", f"^({each})") for each in _MONTHS], axis=0) + 1.0
    month = month + 3 * (number("quarter", 1) - 1)
    first, following = _spans((12 * (year - 1970) + month - 1).astype(np.int64), "M", "D")
    days = first + day - 1
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < following)
    if "week" in parts.columns:
        # The first week holds 4 January, and 1970 began on a Thursday.
        days = first + 3 - (first + 6) % 7 + 7 * (number("week", 1) - 1)
    hour, minute = number("hour", 0), number("minute", 0)
    hour = np.where(has("half", "."), hour % 12 + 12 * has("half", "p"), hour)
    offset = (1 - 2 * has("sign", "-")) * (60 * number("hours", 0) + number("minutes", 0))
    seconds = DAY * days + 60 * (60 * hour + minute - offset) + number("second", 0)
    return np.where(valid & (hour <= 24) & (minute < 60), seconds, np.nan)


def _spans(periods: Ints, period: str, unit: str) -> tuple[Floats, Floats]:
    """When each month or year since 1970 begins, and when the next does."""
    ends = np.array([periods, periods + 1]).astype(f"M8[{period}]").astype(f"M8[{unit}]")
    return ends[0].astype(np.float64), ends[1].astype(np.float64)


def months(seconds: Floats) -> tuple[Floats, Floats, Floats]:
    """Whole months since 1970, the days into each month, and each month's length."""
    days = seconds / DAY
    month = np.floor(np.nan_to_num(days)).astype(np.int64).astype("M8[D]").astype("M8[M]")
    first, following = _spans(month.astype(np.int64), "M", "D")
    return month.astype(np.float64) + 0 * days, days - first, following - first


def is_monthly(seconds: Floats) -> bool:
    """Whether each month has one date, at about the same place, such as its last working day."""
    known = seconds[~np.isnan(seconds)]
    for chosen in (known[:50], known):
        month, into, length = months(chosen)
        if not len(chosen) or (spread := min(np.ptp(into), np.ptp(length - into))) > 3:
            return False
        if spread and len(np.unique(chosen)) > len(np.unique(month)):
            return False
    return bool(np.ptp(month) > 0)


def years(seconds: Floats) -> Floats:
    """Decimal years. Monthly data get even twelfths."""
    if is_monthly(seconds):
        return 1970 + months(seconds)[0] / 12
    year = np.floor(np.nan_to_num(seconds)).astype(np.int64).astype("M8[s]").astype("M8[Y]")
    first, following = _spans(year.astype(np.int64), "Y", "s")
    return 1970 + year.astype(np.float64) + (seconds - first) / (following - first)
