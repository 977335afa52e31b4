"""Follows a recipe from a file to a dataset, guessing whatever the recipe leaves open."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data import sequences, times, words
from engine.data.calendar import with_calendar
from engine.data.catalogue import credit
from engine.data.dataset import END, Categories, Dataset, Question, ValueKind
from engine.data.derived import passes, with_derived
from engine.data.labels import only_used
from engine.data.question import with_question
from engine.data.recipe import ColumnType, Form, Recipe, Shape, Uses
from engine.data.report import Ledger, Report
from engine.data.roles import with_roles
from engine.data.sequences import Sequences
from engine.data.table import Table, read_table
from engine.data.values import is_missing, row_values
from engine.errors import MarkovError
from engine.presentation.blocks import Block, Text
from engine.presentation.numbers import counted, listed
from engine.progress import checkpoint

_BY_ROWS = {
    Shape.WIDE: sequences.from_wide,
    Shape.PATHS: sequences.from_paths,
    Shape.PAIRS: sequences.from_pairs,
}
_MOST_CATEGORIES = 100


@dataclass(frozen=True, eq=False)
class Loaded:
    """`recipe` has its guesses filled in, and `table` holds the derived columns too."""

    dataset: Dataset
    recipe: Recipe
    table: Table
    report: Report

    @property
    def can_end(self) -> bool:
        return _can_end(self.recipe, len(self.dataset.starts))

    def blocks(self) -> list[Block]:
        """What was read and how, so that someone else can do the same."""
        recipe, source = self.recipe, credit(self.recipe.source)
        roles = [f"{role} “{name}”" for role in ("id", "time") if (name := getattr(recipe, role))]
        steps = [
            *([f"Data: {source}."] if source else []),
            *([f"Sheet: {self.table.reading.sheet}."] if len(self.table.sheets) > 1 else []),
            *([f"Ordered by {listed(roles)}."] if roles and not self.dataset.x else []),
            *(f"Derived: {each.name} = {each.formula}." for each in recipe.derived),
            *([f"Each sequence closes with “{END}”."] if recipe.end else []),
        ]
        notes = (Text(note, "note") for note in (*steps, *self.report.notes))
        return [Text(f"{recipe.name}: {self.report.summary}"), *notes]


@dataclass(frozen=True, eq=False)
class Preview:
    """As far as a recipe could be followed. `plain` is the table before any derived column."""

    recipe: Recipe
    plain: Table | None = None
    table: Table | None = None
    loaded: Loaded | None = None
    problem: MarkovError | None = None


def load(recipe: Recipe, uses: Uses = ()) -> Loaded:
    """`uses` steers the guesses toward what some models can take."""
    found = preview(recipe, uses)
    if found.loaded is None:
        raise found.problem or MarkovError()
    return found.loaded


def preview(recipe: Recipe, uses: Uses = (), plain: Table | None = None) -> Preview:
    """Pass an earlier `plain` table if the source and its reading are the same."""
    table = None
    try:
        table = plain = plain or with_calendar(read_table(recipe.source, recipe.reading))
        table = with_derived(plain, recipe.derived)
        checkpoint(activity="Preparing the data…")
        chose_column = bool(recipe.column)
        recipe = with_roles(table, recipe, uses)
        ledger = Ledger(table.lines)
        timeline = cache(partial(_timeline, table, recipe, _filtered(table, recipe, ledger)))
        recipe = with_question(table, recipe, uses, timeline, chose_column)
        checkpoint()
        if recipe.question in (Question.CURVE, Question.DISTRIBUTION):
            loaded = _load_sample(table, recipe, ledger)
        elif recipe.shape in _BY_ROWS:
            loaded = _finish(table, recipe, _BY_ROWS[recipe.shape](table, recipe, ledger), ledger)
        else:
            found = sequences.from_long(table, recipe, timeline(), ledger)
            ledger.remarks += _order_remarks(table, recipe, timeline())
            loaded = _finish(table, recipe, found, ledger)
    except MarkovError as problem:
        return Preview(recipe, plain, table, problem=problem)
    return Preview(loaded.recipe, plain, table, loaded)


def _filtered(table: Table, recipe: Recipe, ledger: Ledger) -> Bools:
    """The rows that keep a place in their sequence. One that is filtered out there is a break.

    A filter that picks one series from several mixed together leaves no breaks behind.
    """
    placed = ledger.kept.copy()
    for test in recipe.filters:
        passed = passes(table, test)
        ledger.leave_out(~passed, f"the filter {test.column} {test.test} {test.value}")
        scattered = np.count_nonzero(passed[1:] & passed[:-1]) < 0.7 * passed.sum()
        picks_series = recipe.time or (test.test == "=" and scattered)
        if picks_series and table.column(test.column).name != recipe.column:
            placed &= passed
    if not ledger.kept.any():
        raise MarkovError("No row passes the filters.")
    return placed


def _timeline(table: Table, recipe: Recipe, placed: Bools) -> times.Timeline:
    if len({recipe.column, recipe.id or 1, recipe.time or 2}) < 3:
        raise MarkovError("The values, the id and the time must be different columns.")
    time, ids = (table.column(name) if name else None for name in (recipe.time, recipe.id))
    return times.timeline(time, ids, placed)


def _order_remarks(table: Table, recipe: Recipe, line: times.Timeline) -> list[str]:
    if not recipe.time:
        others = (each for each in table.examined if each.name not in (recipe.column, recipe.id))
        return [
            f"The rows are in the file's order. “{each.name}” is not used, so gaps in it go unseen."
            for each in others
            if words.TIME.fullmatch(each.word)
        ][:1]
    if line.is_even or not np.diff(line.ticks[:1000]).any():
        return []
    if recipe.question is Question.TIMED:
        return [f"The times in “{recipe.time}” are uneven, so the model is in continuous time."]
    advice = " To use the times, choose continuous time." * (recipe.kind is ValueKind.STATES)
    used = "" if line.step else ", and only their order is used"
    return [f"The times in “{recipe.time}” are uneven{used}.{advice}"]


def _can_end(recipe: Recipe, sequences: int) -> bool:
    is_path = (recipe.question, recipe.kind) == (Question.SEQUENCE, ValueKind.STATES)
    return is_path and recipe.shape is not Shape.PAIRS and sequences > 1


def _finish(table: Table, recipe: Recipe, found: Sequences, ledger: Ledger) -> Loaded:
    _require_rows(ledger)
    found = _trimmed(found) if recipe.shape is Shape.LONG else found
    values, starts = found.values, found.starts
    states: tuple[str, ...] = ()
    merged: tuple[tuple[str, ...], ...] = ()
    if recipe.kind is ValueKind.STATES:
        labelling = found.cells.labelling
        used = only_used(values, labelling.categories.labels)
        values, states, merged = used.codes, tuple(used.labels), labelling.merged
    observed, kinds = int(np.count_nonzero(~is_missing(values))), len(states)
    ends = _can_end(recipe, len(starts)) and (
        recipe.shape is Shape.PATHS and END not in states if recipe.end is None else recipe.end
    )
    when = found.times
    if ends:
        if END in states:
            raise MarkovError(f"There is a state “{END}” already, so none can be added.")
        places = np.append(starts[1:], len(values))
        values, states = np.insert(values, places, len(states)), (*states, END)
        starts, when = starts + np.arange(len(starts)), None
    dataset = Dataset(
        recipe.question or Question.SEQUENCE,
        recipe.kind or ValueKind.STATES,
        values,
        states=states,
        starts=starts,
        weights=found.weights,
        end=len(states) - 1 if ends else None,
        times=when,
        time_unit=found.time_unit,
        name=recipe.name,
        label=found.cells.name,
    )
    what = counted(kinds, "state") if states else dataset.kind.value
    if recipe.shape is Shape.PAIRS:
        moves = len(starts) if found.weights is None else int(found.weights.sum())
        content = f"{counted(moves, 'transition')} among {what}"
    else:
        how_many = "one sequence" if len(starts) == 1 else f"{len(starts):,} sequences"
        content = f"{how_many} of {what} in “{dataset.label}”"
        if recipe.shape is not Shape.LONG:
            content += f", with {counted(observed, 'value')} in all"
    report = _report(table, ledger, content, merged)
    return Loaded(dataset, replace(recipe, end=bool(ends)), table, report)


def _trimmed(found: Sequences) -> Sequences:
    """Without the missing values before a sequence's first value and after its last."""
    if not (missing := is_missing(found.values)).any():
        return found
    bounds = np.append(found.starts, len(missing))
    seen = np.append(0, np.cumsum(~missing))
    lengths = np.diff(bounds)
    begun = seen[1:] > np.repeat(seen[bounds[:-1]], lengths)
    keep = begun & (seen[:-1] < np.repeat(seen[bounds[1:]], lengths))
    bounds = np.append(0, np.cumsum(keep))[bounds]
    when = None if found.times is None else found.times[keep]
    return replace(found, values=found.values[keep], starts=np.unique(bounds)[:-1], times=when)


def _load_sample(table: Table, recipe: Recipe, ledger: Ledger) -> Loaded:
    column, kind = table.column(recipe.column or ""), recipe.kind or ValueKind.NUMBERS
    if recipe.question is Question.DISTRIBUTION:
        values = row_values(column, kind, ledger)
        _require_rows(ledger)
        dataset = Dataset(Question.DISTRIBUTION, kind, values[ledger.kept])
        content = f"the {kind.value} in “{column.name}”"
    else:
        dataset = _curve(table, recipe, ledger)
        content = f"“{column.name}” against “{recipe.x}”"
    dataset = replace(dataset, name=recipe.name, label=column.name)
    return Loaded(dataset, recipe, table, _report(table, ledger, content))


def _curve(table: Table, recipe: Recipe, ledger: Ledger) -> Dataset:
    x_column = table.column(recipe.x or "")
    x, unit = row_values(x_column, ValueKind.NUMBERS, ledger), times.number_unit(x_column)
    if x_column.type is ColumnType.DATE:
        clock = times.read_clock(x_column)
        x, unit = clock.times, clock.unit
    rows: Ints = np.flatnonzero(ledger.kept)
    y = row_values(table.column(recipe.column or ""), ValueKind.NUMBERS, ledger)
    _require_rows(ledger)
    if recipe.x_is_time:
        # A missing value keeps its place, so that noise is not carried across it.
        rows = rows[np.argsort(x[rows], kind="stable")]
    else:
        rows = np.flatnonzero(ledger.kept)
    return Dataset(
        Question.CURVE,
        ValueKind.NUMBERS,
        y[rows],
        columns={**_features(table, recipe, rows), x_column.name: x[rows]},
        x=x_column.name,
        x_is_time=bool(recipe.x_is_time),
        time_unit=unit if recipe.x_is_time else "",
    )


def _features(table: Table, recipe: Recipe, rows: Ints) -> dict[str, Floats | Categories]:
    found: dict[str, Floats | Categories] = {}
    for column in table.examined:
        checkpoint()
        if column.name in (recipe.column, recipe.x) or not len(column.sample):
            continue
        # A column that nobody chose must not stop the load, whatever is wrong with it.
        with suppress(MarkovError):
            if column.type is not ColumnType.TEXT:
                found[column.name] = column.quantities[rows]
            elif column.variety <= _MOST_CATEGORIES:
                categories = column.labelling.categories
                found[column.name] = only_used(categories.codes[rows], categories.labels)
    return found


def _require_rows(ledger: Ledger) -> None:
    if not ledger.kept.any():
        reasons = " ".join(each.sentence for each in ledger.left_out)
        raise MarkovError(f"No row can be used. {reasons}")


def _report(
    table: Table, ledger: Ledger, content: str, merged: tuple[tuple[str, ...], ...] = ()
) -> Report:
    used, form = int(np.count_nonzero(ledger.kept)), table.reading.form or Form.TABLE
    rows = counted(table.height, "row" if form is Form.TABLE else form.value.removesuffix("s"))
    amount = rows if used == table.height else f"{used:,} of {rows}"
    left_out = ledger.left_out
    if form is not Form.TABLE:
        left_out = [replace(each, unit="value") for each in left_out]
    return Report(
        f"{amount} used: {content}.",
        ledger.kept,
        (*left_out, *table.left_out),
        (*table.remarks, *ledger.remarks),
        merged,
    )
