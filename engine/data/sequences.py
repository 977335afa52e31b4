"""Cuts a table into sequences. A missing value or a gap is never bridged."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from engine.data.column import Column
from engine.data.dataset import Question, ValueKind
from engine.data.recipe import Recipe
from engine.data.report import Ledger
from engine.data.separators import ARROW
from engine.data.table import Table
from engine.data.times import Timeline
from engine.data.values import is_missing, missing_like, read_values, row_values
from engine.errors import MarkovError
from engine.presentation.numbers import counted


@dataclass(frozen=True, eq=False)
class Sequences:
    """`cells` is the column that the values were read from."""

    cells: Column
    values: NDArray[Any]
    starts: Ints
    weights: Floats | None = None
    times: Floats | None = None
    time_unit: str = ""


def from_long(table: Table, recipe: Recipe, line: Timeline, ledger: Ledger) -> Sequences:
    column, rows = table.column(recipe.column or ""), line.rows
    unplaced = ledger.kept.copy()
    unplaced[rows] = False
    if unplaced.any():
        _leave_out_unplaced(recipe, line, unplaced, ledger)
    everything = row_values(column, recipe.kind, ledger)
    values, linked, ticks = everything.take(rows), line.linked, line.ticks
    times = None
    if line.clock is not None:
        times = ticks if line.clock.times is line.clock.ticks else line.clock.times.take(rows)
    keep = _without_repeats(values, line, recipe, ledger)
    if recipe.question is Question.TIMED:
        keep &= ~is_missing(values)
    if not keep.all():
        sequence = np.cumsum(np.append(0, ~linked))[keep]
        rows, values, linked = rows[keep], values[keep], sequence[1:] == sequence[:-1]
        ticks, times = ticks[keep], None if times is None else times[keep]
    starts = np.append(0, np.flatnonzero(~linked) + 1)
    found = Sequences(column, values, starts, None, times, line.clock.unit if line.clock else "")
    if recipe.question is Question.TIMED or line.clock is None or not len(values):
        return found
    if line.step is None:
        # Where a row with no time belongs is unknown, but it is likeliest to be where it was.
        after = np.flatnonzero(unplaced[np.minimum(rows[:-1] + 1, len(unplaced) - 1)] & linked)
        return _with_gaps(found, after, np.ones(len(after), np.int64))
    after = np.flatnonzero((np.diff(ticks) > 1.5 * line.step) & linked)
    if after.size:
        gaps = counted(len(after), "gap")
        ledger.remarks.append(
            f"{gaps} in “{recipe.time}” {'breaks' if len(after) == 1 else 'break'} the sequence, "
            f"first after line {table.lines[rows[after[0]]]:,}."
        )
    lengths = np.round((ticks[after + 1] - ticks[after]) / line.step) - 1
    longest = max(1, (len(values) + 1_000) // max(len(after), 1))
    return _with_gaps(found, after, np.minimum(lengths, longest).astype(np.int64))


def _leave_out_unplaced(recipe: Recipe, line: Timeline, unplaced: Bools, ledger: Ledger) -> None:
    if line.clock is not None:
        timeless = ~(np.abs(line.clock.ticks) < 1e300)
        ledger.leave_out(unplaced & timeless, f"no readable time in “{recipe.time}”")
    ledger.leave_out(unplaced, f"no id in “{recipe.id}”")


def _without_repeats(values: NDArray[Any], line: Timeline, recipe: Recipe, ledger: Ledger) -> Bools:
    """A row entered twice is no transition. Events that only share a date stay in file order."""
    keep = np.ones(len(values), dtype=bool)
    if line.clock is None or not (tied := (line.ticks[1:] == line.ticks[:-1]) & line.linked).any():
        return keep
    place = f"“{recipe.id}” and “{recipe.time}”" if recipe.id else f"“{recipe.time}”"
    if recipe.question is Question.TIMED:
        keep[:-1] = ~(tied & ~is_missing(values[1:]))
        reason = f"a later row has the same {place}"
    else:
        twice = tied & (values[1:] == values[:-1])
        # Files that overlap repeat many rows, and then all their ties agree.
        is_slip = tied.sum() <= max(1, 0.05 * len(tied)) or twice.sum() == tied.sum()
        if line.step is not None and is_slip:
            keep[1:] = ~twice
        reason = "the same as an earlier row"
        if others := int((tied & keep[1:]).sum()):
            advice = "" if recipe.id else " If they are different series, choose an id column."
            ledger.remarks.append(
                f"{counted(others, 'row has', 'rows have')} the same {place} as another, "
                f"and stayed in the file's order.{advice}"
            )
    repeated = np.zeros(len(ledger.kept), dtype=bool)
    repeated[line.rows[~keep]] = True
    ledger.leave_out(repeated, reason)
    return keep


def _with_gaps(found: Sequences, after: Ints, lengths: Ints) -> Sequences:
    if not after.size or found.times is None:
        return found
    places = np.repeat(after + 1, lengths)
    within = np.arange(1, len(places) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    before, span = found.times[places - 1], found.times[places] - found.times[places - 1]
    return replace(
        found,
        values=np.insert(found.values, places, missing_like(found.values)),
        starts=found.starts + np.searchsorted(places, found.starts, "right"),
        times=np.insert(
            found.times, places, before + span * within / np.repeat(lengths + 1, lengths)
        ),
    )


def _weights(table: Table, recipe: Recipe, ledger: Ledger) -> Floats | None:
    if not recipe.count:
        return None
    column = table.column(recipe.count)
    if not (column.proven_decimal or column.is_whole or column.is_computed):
        # Counts are whole, so 1.200 is twelve hundred.
        column = replace(column, decimal="," if column.decimal == "." else ".")
    weights: Floats = np.nan_to_num(row_values(column, ValueKind.NUMBERS, ledger))
    if (wrong := ((weights < 0) | (weights % 1 != 0) | (weights > 1e15)) & ledger.kept).any():
        row = int(wrong.argmax())
        raise MarkovError(
            f"Line {table.lines[row]:,} has {weights[row]:g} in “{column.name}”, which is not a "
            "count. A list of probabilities is a chain already: open it on the Chain tab."
        )
    ledger.leave_out(weights == 0, f"a count of 0 in “{column.name}”")
    return weights


def _pooled(name: str, cells: pl.Series, like: Column) -> Column:
    """Several columns or cells as one, so that they share their states."""
    types = {name: like.reading.types[like.name]} if like.name in like.reading.types else {}
    return Column(name, cells, replace(like.reading, types=types), like.decimal)


def _by_rows(
    table: Table, recipe: Recipe, cells: Column, values: NDArray[Any], lengths: Ints, ledger: Ledger
) -> Sequences:
    """`lengths` says how many of the values each row has."""
    weights = _weights(table, recipe, ledger)
    present = np.append(0, np.cumsum(~is_missing(values)))
    ends = np.cumsum(lengths)
    ledger.leave_out(present[ends] == present[ends - lengths], "no values")
    kept = lengths[ledger.kept]
    return Sequences(
        cells,
        values[np.repeat(ledger.kept, lengths)],
        np.cumsum(kept) - kept,
        None if weights is None else weights[ledger.kept],
    )


def _side_by_side(columns: list[Column], name: str, recipe: Recipe) -> tuple[Column, NDArray[Any]]:
    cells = _pooled(name, pl.concat([each.texts for each in columns]), columns[0])
    return cells, read_values(cells, recipe.kind).reshape(len(columns), -1).T


def from_wide(table: Table, recipe: Recipe, ledger: Ledger) -> Sequences:
    first, last = recipe.wide or ("", "")
    cells, values = _side_by_side(table.span(first, last), f"{first} to {last}", recipe)
    # Missing values at the end of a row are padding.
    present = ~is_missing(values)
    inside = np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    if holes := int(np.count_nonzero((inside & ~present)[ledger.kept])):
        ledger.remarks.append(
            f"{counted(holes, 'missing value breaks', 'missing values break')} a sequence."
        )
    return _by_rows(table, recipe, cells, values[inside], inside.sum(axis=1), ledger)


def from_pairs(table: Table, recipe: Recipe, ledger: Ledger) -> Sequences:
    ends = [table.column(name or "") for name in (recipe.origin, recipe.column)]
    if ends[0] is ends[1]:
        raise MarkovError("From and to must be different columns.")
    cells, values = _side_by_side(ends, f"{recipe.origin} and {recipe.column}", recipe)
    ledger.leave_out(
        is_missing(values).sum(axis=1) > 0, f"no value in “{ends[0].name}” or “{ends[1].name}”"
    )
    return _by_rows(table, recipe, cells, values.ravel(), np.full(table.height, 2), ledger)


def from_paths(table: Table, recipe: Recipe, ledger: Ledger) -> Sequences:
    column = table.column(recipe.column or "")
    marks = (ARROW, r"\s*\|\s*", r"\s*;\s*", r"\s*,\s*", r"\s+-\s+", r"\s+", "-")
    mark = next((each for each in marks if column.sample.str.contains(each).any()), "")
    texts = column.texts.str.strip_chars("[]") if mark != ARROW else column.texts
    if mark == ARROW and not texts.str.contains_any(["->", "=>", ">>", "→"]).any():
        steps = texts.str.strip_chars_end("> ").str.split(">")
    else:
        steps = texts.str.replace_all(mark, "\x1f").str.strip_chars_end("\x1f") if mark else texts
        steps = steps.str.split("\x1f" if mark else "")
    flat = steps.explode(empty_as_null=True).fill_null("").str.strip_chars(" \t\u00a0'\"")
    cells = _pooled(column.name, flat, column)
    lengths = np.maximum(steps.list.len().to_numpy().astype(np.int64), 1)
    return _by_rows(table, recipe, cells, read_values(cells, recipe.kind), lengths, ledger)
