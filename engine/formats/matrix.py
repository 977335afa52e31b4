"""Finds a matrix in a sheet, among titles, labels, totals and notes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.chain import NumberedStates
from engine.data import words
from engine.data.separators import SPACES
from engine.errors import MarkovError
from engine.formats import cells
from engine.formats.cells import Cells, Sheet, is_blank, is_number, is_word
from engine.formats.entries import Entries, without_thousands_marks
from engine.formats.margins import without_margins
from engine.formats.matching import abbreviated, key, matched, stems
from engine.presentation.numbers import counted, listed

_AUTOMATIC = re.compile(r"(V|X|Var|Column ?|column_)?\d+")


@dataclass(frozen=True)
class Labelled:
    """A header row whose labels come again down one column. R leaves out the corner cell."""

    header: int
    label_column: int
    column_labels: Sequence[str]


def find_labelled(sheet: Sheet) -> Labelled | None:
    best, most = None, 0
    for column in range(min(2, sheet.width - 1)):
        below = [key(label) for label in sheet.columns[column][: sheet.width + cells.HEAD]]
        for index, row in enumerate(sheet.head):
            if most and index > 2 and sum(map(is_word, row[:20])) < 2 and row[column]:
                continue
            options = [] if is_number(row[column]) else [row[column + 1 :]]
            if column == 0 and row[0] and not row[-1] and _lacks_a_corner(sheet.head, index):
                options.append(row[:-1])
            for header in options:
                shared = len(set(below[index + 1 :]).intersection(map(key, filter(None, header))))
                if shared > most and _heads(header, sheet.head, index, column):
                    best, most = Labelled(index, column, header), shared
            if most >= sheet.width - 1 - column:
                return best
    return best


def _lacks_a_corner(head: list[list[str]], index: int) -> bool:
    """A long title also leaves the last cell of a row empty, but then it does so in every row."""
    last = max(y for y, cell in enumerate(head[index]) if cell)
    return is_word(head[index][0]) or any(row[last + 1] for row in head[index + 1 :])


def _heads(header: list[str], head: list[list[str]], index: int, column: int) -> bool:
    """Rules out a row of numbers, and an edge list, which has labels in two columns."""
    corner, later = head[index][column], head[index + 1 :]
    amounts = [cells.value(label) for label in header]
    if not corner and abs(sum(amounts) - 1) < 0.02 and any(amount % 1 for amount in amounts):
        return False
    keys = {key(label) for label in header if label}
    if len(keys) < sum(map(bool, header)) and not any(map(is_word, header)):
        return False
    rows = [row for row in later if any(not is_blank(cell) for cell in row[column + 1 :])]
    is_mixed = is_word(header[0]) and any(map(is_number, header[1:3]))
    firsts = {row[column] for row in head}
    numeric = [row for row in head[:index] if any(map(is_number, row))]
    seconds = [row[column + 1] for row in numeric + rows]
    if all(cell.isalpha() or not cell for row in rows for cell in row[column + 1 :]):
        return False
    if any(is_word(cell) and (cell in firsts or is_mixed) for cell in seconds):
        return False
    repeated = len(rows) - len({row[column] for row in rows})
    known = sum(key(row[column]) in keys for row in rows if row[column])
    counted_rows = sum(not words.TOTAL.fullmatch(row[column]) for row in rows)
    return 2 * known >= counted_rows > 0 and repeated <= 2


def read_labelled(sheet: Sheet, found: Labelled) -> Entries:
    start, first = found.header + 1, found.label_column + 1
    labels = cells.labels(sheet.columns[found.label_column][start:])
    header = cells.labels(found.column_labels)
    texts = [column[start:] for column in sheet.columns[first:]]
    whole, values = _numbers(texts)
    numeric = np.isfinite(values) & (values != 0)
    column_keys, row_keys = set(map(key, header)) - {""}, set(map(key, labels)) - {""}
    rows = [x for x, label in enumerate(labels) if key(label) in column_keys or numeric[x].any()]
    # Words under a label that no row has are remarks. An empty column is a state never entered.
    columns = [
        y
        for y, label in enumerate(header)
        if key(label) in row_keys
        or numeric[rows, y].any()
        or (label and any(map(is_number, texts[y])))
        or (label and any(re.search(r"[-+*/]\w|[α-ω]", cell) for cell in texts[y]))
    ]
    rows, columns, notes = without_margins(
        values, {x: labels[x] for x in rows}, {y: header[y] for y in columns}
    )
    for x in rows:
        if not labels[x]:
            raise MarkovError(f"Line {sheet.lines[start + x]:,} has numbers but no state name.")
    for y in columns:
        if not header[y]:
            line = sheet.lines[start + rows[int(numeric[rows, y].argmax())]]
            raise MarkovError(f"Line {line:,} has a number in a column that has no state name.")
    _refuse_short_rows(sheet, [start + x for x in rows], first + max(columns, default=0))
    names, targets = matched([labels[x] for x in rows], [header[y] for y in columns])
    if unreached := [f"“{names[x]}”" for x in sorted(set(range(len(rows))) - set(targets))]:
        notes.append(f"There is no column for {listed(unreached)}, so nothing leads there.")
    corner = sheet.head[found.header][found.label_column]
    if re.fullmatch(r"to\W+from", corner, re.IGNORECASE):
        notes.append(f"The corner says “{corner}”. The rows were taken to be “from”.")
    entries = _entries(names, rows, columns, targets, whole, values, notes)
    beside = sheet.columns[0][start : start + len(rows)] if found.label_column else [corner]
    above = sheet.head[found.header - 1][first:] if found.header else []
    return _oriented(entries, beside, above)


def _numbers(columns: Sequence[Cells]) -> tuple[Cells, Floats]:
    """The cells column after column, and their values as a matrix."""
    texts = without_thousands_marks(cells.joined(columns))
    return texts, cells.values(texts).reshape(len(columns), -1).T


def _entries(
    names: Sequence[str],
    rows: Sequence[int],
    columns: Sequence[int],
    targets: Sequence[int],
    texts: Cells,
    values: Floats,
    notes: Sequence[str],
) -> Entries:
    block = values[np.ix_(rows, columns)]
    # A zero printed as 0.00 may have been rounded, which matters only in a small published table.
    x, y = np.nonzero(np.ones_like(block) if isinstance(texts, list) else block)
    kept = cells.picked(texts, np.array(columns, int)[y] * len(values) + np.array(rows, int)[x])
    entries = Entries(names, x, np.array(targets, int)[y], block[x, y], kept, notes=tuple(notes))
    if isinstance(texts, list):
        return entries.only(np.flatnonzero([text != "0" and not is_blank(text) for text in kept]))
    return entries


def _oriented(entries: Entries, of_rows: Iterable[str], of_columns: Iterable[str]) -> Entries:
    """Turned if the words around the matrix say that its columns are “from” and its rows “to”."""
    rows, columns = (
        " ".join(dict.fromkeys(map(words.plain, each))).strip() for each in (of_rows, of_columns)
    )
    if len(f"{rows} {columns}".split()) > 6 or words.pair_columns([rows, columns]) != (1, 0):
        return entries
    note = f"The columns are headed “{columns}” and the rows “{rows}”, so the matrix was turned."
    return replace(entries.transposed(), notes=(*entries.notes, note))


def _refuse_short_rows(sheet: Sheet, rows: Sequence[int], last_column: int) -> None:
    """Where spaces part the cells, nothing shows which one is missing."""
    if sheet.separator == SPACES:
        for row in rows:
            if not sheet.columns[last_column][row] and sheet.columns[min(1, last_column)][row]:
                raise MarkovError(
                    f"Line {sheet.lines[row]:,} has fewer entries than the others. "
                    "Write 0 where there is no transition."
                )


def read_plain(sheet: Sheet) -> Entries:
    """A matrix with labels on one side or none, or with labels that differ between the sides."""
    start, stop = _numeric_rows(sheet)
    used = [y for y, column in enumerate(sheet.columns) if any(column[start:stop])]
    first = list(sheet.columns[used[0]][start:stop])
    row_labels: list[str] = []
    if sum(map(is_word, first)) > len(first) / 2 or (
        len(used) == len(first) + 1 and cells.is_index(first)
    ):
        row_labels, used = cells.labels(first), used[1:]
    top = [sheet.head[start][y] for y in used]
    if stop - start == len(used) + 1 and not row_labels and cells.is_index(top):
        start += 1
    size = stop - start
    above = [cell for cell in sheet.rows(start - 1, start)[0] if cell] if start else []
    # NumPy writes its header as a comment.
    above = [cell.removeprefix("# ") for cell in above if cell != "#"]
    header = cells.labels(above[-size:]) if size <= len(above) <= size + bool(row_labels) else []
    # An empty column is a state that is never entered.
    span = range(used[0] if used else 0, (used[-1] + 1) if used else 0)
    if len(used) < size and len(span) <= size <= sheet.width - bool(row_labels):
        used = list(range(max(span.stop - size, bool(row_labels)), sheet.width))[:size]
    _refuse_short_rows(sheet, range(start, stop)[: sheet.width], used[-1] if used else 0)
    if len(used) != size:
        raise MarkovError(
            f"A transition matrix is square, but this has {counted(size, 'row')} and "
            f"{counted(len(used), 'column')} of numbers. An edge list needs columns named from, to "
            "and probability. Observations belong on the Data tab, or in “markovlab fit”."
        )
    names, targets, notes = _plain_names(row_labels, header, size)
    texts, values = _numbers([sheet.columns[y][start:stop] for y in used])
    entries = _entries(names, range(size), range(size), targets, texts, values, notes)
    return _oriented(entries, _shared_words(row_labels), _shared_words(header))


def _numeric_rows(sheet: Sheet) -> tuple[int, int]:
    def is_numeric(row: list[str]) -> bool:
        numbers = sum(map(is_number, row[:50]))
        return numbers > sum(map(is_word, row[1:50])) and not row[0].startswith(("#", "%"))

    numeric = list(map(is_numeric, sheet.head))
    widest = max(sum(map(bool, row)) for row in sheet.head[-3:])
    full = [sum(map(bool, row)) >= widest - 1 for row in sheet.head]
    for start in range(len(numeric)):
        # A line such as “Year, 2024” may stand above the header.
        begins = numeric[start] and (full[start] or all(numeric[start : start + 3]))
        if begins and (stop := sheet.end_of_numbers(start, 0)) > start:
            return start, stop
    raise MarkovError(
        "There is no matrix or edge list here, since no row is made of numbers. "
        "Observations belong on the Data tab, or in “markovlab fit”."
    )


def _plain_names(
    rows: list[str], columns: list[str], size: int
) -> tuple[Sequence[str], Sequence[int], list[str]]:
    automatic = all(map(_AUTOMATIC.fullmatch, columns))
    if rows and not automatic and not cells.is_index(rows):
        names, targets = matched(stems(rows), stems(columns))
        if len(names) == size:
            return names, targets, []
        if (partners := abbreviated(rows, columns)) is not None:
            return rows, partners, []
        note = "The rows and columns have different labels, so they were matched in order."
        return matched(rows, rows)[0], range(size), [note]
    chosen = rows if rows and automatic else columns
    if "" in chosen:
        raise MarkovError(f"Row {chosen.index('') + 1:,} of the matrix has no state name.")
    return matched(chosen, chosen)[0] or NumberedStates(size), range(size), []


def _shared_words(labels: Sequence[str]) -> list[str]:
    each = [words.plain(label).split() for label in labels[:20]]
    return [word for word in each[0] if all(word in others for others in each)] if each[1:] else []
