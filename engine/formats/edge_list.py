"""A table with one transition a row: from, to, and a probability, count or rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress

import numpy as np

from engine import limits
from engine.arrays import Ints
from engine.chain import NumberedStates
from engine.data import words
from engine.errors import MarkovError
from engine.formats import cells
from engine.formats.cells import Cells, Sheet, is_number, is_word
from engine.formats.entries import Entries, Meaning, without_thousands_marks
from engine.formats.margins import sum_to_a_whole
from engine.presentation.numbers import listed

_AMOUNTS = (
    (re.compile(r"p|prob\w*|.* prob\w*|chance"), None),
    (re.compile(r"q|rates?|.* rate|intensity"), Meaning.RATES),
    (words.COUNT, Meaning.COUNTS),
    (re.compile(r"weight|value|share|percent\w*|pct|%"), None),
)


@dataclass(frozen=True)
class EdgeColumns:
    """With no `amount`, each row counts once. `named` says that a header gave the roles."""

    start: int
    source: int
    target: int
    amount: int | None
    meaning: Meaning | None = None
    named: bool = False
    notes: tuple[str, ...] = ()


def find_edges(sheet: Sheet) -> EdgeColumns | None:
    return _by_header(sheet) or _by_content(sheet)


def _by_header(sheet: Sheet) -> EdgeColumns | None:
    for index, row in enumerate(sheet.head[:-1]):
        start = index + 1
        below = sheet.head[start:]
        # R writes no name over its column of row numbers.
        if not row[-1] and all(each[-1] and each[0].isdecimal() for each in below):
            row = ["", *row[:-1]]
        names = [words.plain(cell) for cell in row[:50]]
        if not (ends := words.pair_columns(names)):
            continue
        others = [y for y in range(len(names)) if y not in ends]
        for pattern, meaning in _AMOUNTS:
            for y in others:
                if pattern.fullmatch(names[y]):
                    # A row of units may follow the header.
                    start += len(below) > 1 and _is_units(below[0], ends, y)
                    return EdgeColumns(start, *ends, y, meaning, named=True)
        amount = _unnamed_amount(row, below, ends, others)
        note = "Each row was counted as one transition."
        if amount is not None:
            note = f"The numbers were taken from the column “{row[amount] or amount + 1}”."
        return EdgeColumns(start, *ends, amount, named=True, notes=(note,))
    return None


def _is_units(row: list[str], ends: tuple[int, int], amount: int) -> bool:
    unlabelled = not any(row[y] for y in ends) and not is_number(row[amount])
    return unlabelled or bool(words.UNIT.fullmatch(row[amount]))


def _unnamed_amount(
    header: list[str], rows: list[list[str]], ends: tuple[int, int], others: list[int]
) -> int | None:
    """Where pairs repeat, the rows are a log of moves, whose ids and times are no amounts."""
    rows = [row for row in rows if all(row[y] for y in ends)]
    is_log = len({(row[ends[0]], row[ends[1]]) for row in rows}) < 0.8 * len(rows)

    def is_amount(y: int) -> bool:
        name, column = words.plain(header[y]), [row[y] for row in rows]
        if words.ID.fullmatch(name) or (y < max(ends) and (is_log or cells.is_index(column))):
            return False
        if words.TIME.fullmatch(name):
            return not is_log and name.endswith("s") and all(map(is_number, column))
        return all(is_number(cell.partition(" ")[0]) for cell in column)

    found = list(filter(is_amount, others))
    if len(found) > 1:
        raise MarkovError(
            f"Both “{header[found[0]]}” and “{header[found[1]]}” hold numbers. "
            "Name one of them probability, count or rate."
        )
    return found[0] if found else None


def _by_content(sheet: Sheet) -> EdgeColumns | None:
    """Two columns that share labels, then one of numbers."""
    rows = [row for row in sheet.head if not row[0].startswith("#")]
    widths = [max(y for y, cell in enumerate(row) if cell) + 1 for row in rows]
    if not rows or (width := max(set(widths), key=widths.count)) not in (3, 4):
        return None
    x, y, amount = width - 3, width - 2, width - 1
    body = [row for row in rows if row[x] and row[y] and is_number(row[amount])]
    if not body or (width == 4 and len({row[0] for row in body}) < len(body)):
        return None
    # Over the numbers of a series with no name, pandas writes 0.
    if body[0][amount] == "0" and body[1:] and not any(body[0][x] in row for row in body[1:]):
        body = body[is_word(body[0][x]) :]
    start = sheet.head.index(body[0])
    sources, targets = ({row[each] for row in body} for each in (x, y))
    if not all(label.isdecimal() for label in sources | targets):
        shared = any(map(is_word, sources & targets)) or (len(sources) == 1 and width == 3)
        return EdgeColumns(start, x, y, amount) if shared and any(map(is_word, targets)) else None
    # Whole numbers throughout may also be a small matrix, or observations with an id and a time.
    amounts = [cells.value(row[amount]) for row in body]
    fractions = max(amounts) <= 1 and any(each % 1 for each in amounts)
    has_header = start > 0 and all(sheet.head[start - 1][x:width])
    square = len(body) == 3 or (body[0] in (["0", "1", "2"], ["1", "2", "3"]) and len(body) == 4)
    if (
        width == 3
        and square
        and not (fractions and max(map(int, sources | targets)) > 0 and _sum_to_one(body))
    ):
        return None
    if not fractions and (has_header or width == 4 or len(body) < 4):
        return None
    return EdgeColumns(start, x, y, amount)


def _sum_to_one(rows: Sequence[list[str]]) -> bool:
    totals = dict.fromkeys((row[0] for row in rows), 0.0)
    for row in rows:
        totals[row[0]] += cells.value(row[2])
    return all(abs(total - 1) < 0.02 for total in totals.values())


def read_edges(sheet: Sheet, found: EdgeColumns) -> Entries:
    start, stop = found.start, sheet.height
    ends = sheet.columns[found.source], sheet.columns[found.target]
    while stop > max(start, sheet.height - cells.HEAD) and _is_footer(sheet, found, stop - 1):
        stop -= 1
    sources, targets = (column[start:stop] for column in ends)
    meaning = Meaning.COUNTS if found.amount is None else found.meaning
    if found.amount is None:
        amounts = ["1"] * len(sources)
    else:
        amounts = sheet.columns[found.amount][start:stop]
        amounts = amounts if meaning is Meaning.RATES else without_thousands_marks(amounts)
        sources = _filled_down(sources)
    entries = from_columns(sources, targets, amounts, sheet.lines[start:], meaning)
    return _without_subtotals(replace(entries, notes=(*found.notes, *entries.notes)))


def _filled_down(sources: Cells) -> Cells:
    """A pivot table names each state once, at the top of its rows."""
    if not isinstance(sources, list) or "" not in sources:
        return sources
    given = list(filter(None, sources))
    if len(set(given)) < len(given) or len(given) > 0.75 * len(sources):
        return sources
    return list(accumulate(sources, lambda above, cell: cell or above))


def _without_subtotals(entries: Entries) -> Entries:
    """Without the rows for a “Total” that is never left, and those for missing values."""
    if isinstance(entries.names, NumberedStates) or sum_to_a_whole(
        entries.row_totals(entries.values)
    ):
        return entries
    size = len(entries.names)
    left, entered = (np.bincount(each, minlength=size) > 0 for each in entries.ends)
    kept = np.array(
        [
            not (words.is_no_state(name, lone) or (lone and words.TOTAL.fullmatch(name)))
            for name, lone in zip(entries.names, (left != entered).tolist(), strict=True)
        ]
    )
    if kept.all() or not kept.any():
        return entries
    dropped = listed([f"“{name}”" for name in compress(entries.names, ~kept)])
    entries = entries.only(np.flatnonzero(kept[entries.sources] & kept[entries.targets]))
    sources, targets = ((np.cumsum(kept) - 1)[each] for each in entries.ends)
    notes = (*entries.notes, f"The rows for {dropped} were left out.")
    names = list(compress(entries.names, kept))
    return replace(entries, names=names, sources=sources, targets=targets, notes=notes)


def _is_footer(sheet: Sheet, found: EdgeColumns, index: int) -> bool:
    row = sheet.rows(index, index + 1)[0]
    if row[found.source] and row[found.target]:
        return row[0].startswith("# ")
    return any(map(words.TOTAL.fullmatch, row)) or (sum(map(bool, row)) == 1 and " " in row[0])


def from_columns(
    sources: Cells,
    targets: Cells,
    amounts: Cells,
    lines: Ints,
    meaning: Meaning | None,
    tidy: bool = True,
) -> Entries:
    count = len(sources)
    if not count:
        raise MarkovError("The edge list has no rows.")
    limits.require_within(count, limits.TRANSITIONS + limits.STATES, "transitions")
    ends = cells.joined([sources, targets])
    notes: tuple[str, ...] = ()
    if tidy and (numbered := cells.numbered(ends)):
        codes, names = numbered
    else:
        codes, names = cells.factorised(ends)
        if "" in names:
            line = lines[(np.flatnonzero(codes == names.index("")) % count).min()]
            raise MarkovError(f"Line {line:,} needs a state to move from and one to move to.")
        if tidy:
            codes, names, notes = _tidied(codes, cells.labels(names))
    values = cells.values(amounts)
    if (values == 0).any() and "" in (zeros := cells.picked(amounts, np.flatnonzero(values == 0))):
        line = lines[np.flatnonzero(values == 0)[list(zeros).index("")]]
        raise MarkovError(f"Line {line:,} has no number. Write 0 if there is no transition.")
    entries = Entries(names, codes[:count], codes[count:], values, amounts, meaning, notes)
    if meaning is Meaning.RATES and (values[entries.sources == entries.targets] > 0).any():
        # People also say “rate” for a share, and only shares lead from a state to itself.
        entries = replace(entries, meaning=None)
    pairs = np.sort(entries.sources.astype(np.int64) * len(names) + entries.targets)
    if meaning is not Meaning.COUNTS and (repeats := np.flatnonzero(np.diff(pairs) == 0)).size:
        source, target = (names[each] for each in divmod(int(pairs[repeats[0]]), len(names)))
        note = f"Repeated rows, such as “{source}” to “{target}”, were added together."
        return replace(entries, notes=(*notes, note))
    return entries


def _tidied(codes: Ints, labels: list[str]) -> tuple[Ints, list[str], tuple[str, ...]]:
    """A slip of letter case makes no new state."""
    left = np.zeros(len(labels), dtype=bool)
    left[codes[: len(codes) // 2]] = True
    entered = np.zeros(len(labels), dtype=bool)
    entered[codes[len(codes) // 2 :]] = True
    if (left & entered).all():
        return codes, labels, ()
    # Two spellings that are both left and entered are two states.
    whole = (left & entered).tolist()
    kept = {words.case_key(label): x for x, label in enumerate(labels) if left[x] and not whole[x]}
    kept |= {words.case_key(label): x for x, label in enumerate(labels) if whole[x]}
    into = [x if whole[x] else kept.get(words.case_key(label), x) for x, label in enumerate(labels)]
    survivors, renumbered = np.unique(into, return_inverse=True)
    merged = [f"“{labels[x]}” was read as “{labels[y]}”." for x, y in enumerate(into) if x != y]
    return renumbered[codes], [labels[index] for index in survivors], tuple(merged[:5])
