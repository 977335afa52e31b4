"""Finds a matrix in a sheet, among titles, labels, totals and notes."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from engine.arrays import Floats
from engine.chain import NumberedStates
from engine.data.separators import SPACES
from engine.data.words import TOTAL
from engine.errors import MarkovError
from engine.formats import cells
from engine.formats.cells import Cells, Sheet, is_blank, is_number, is_word
from engine.formats.entries import Entries, without_thousands_marks
from engine.presentation.numbers import counted

_AUTOMATIC = re.compile(r"(V|X|Var|Column ?|column_)?\d+")


@dataclass(frozen=True)
class Labelled:
    """A header row whose labels come again down one column. R leaves out the corner cell."""

    header: int
    label_column: int
    column_labels: Sequence[str]


def _key(label: str) -> str:
    """The same for a label as people retype it, and as R rewrites it in a header."""
    if is_number(label.removeprefix("X")):
        return repr(cells.value(label.removeprefix("X")))
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", label).casefold()) or label


def find_labelled(sheet: Sheet) -> Labelled | None:
    best, most = None, 0
    for column in range(min(2, sheet.width - 1)):
        below = [_key(label) for label in sheet.columns[column][: sheet.width + cells.HEAD]]
        for index, row in enumerate(sheet.head):
            if most and index > 2 and sum(map(is_word, row[:20])) < 2 and row[column]:
                continue
            options = [] if is_number(row[column]) else [row[column + 1 :]]
            if column == 0 and row[0] and not row[-1]:
                options.append(row[:-1])
            for header in options:
                matched = len(set(below[index + 1 :]).intersection(map(_key, filter(None, header))))
                if matched > most and _heads(header, sheet.head, index, column):
                    best, most = Labelled(index, column, header), matched
            if most >= sheet.width - 1 - column:
                return best
    return best


def _heads(header: list[str], head: list[list[str]], index: int, column: int) -> bool:
    """Rules out a row of numbers, and an edge list, which has labels in two columns."""
    corner, later = head[index][column], head[index + 1 :]
    amounts = [cells.value(label) for label in header]
    if not corner and abs(sum(amounts) - 1) < 0.02 and any(amount % 1 for amount in amounts):
        return False
    keys = {_key(label) for label in header if label}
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
    known = sum(_key(row[column]) in keys for row in rows if row[column])
    counted_rows = sum(not TOTAL.fullmatch(row[column]) for row in rows)
    return 2 * known >= counted_rows > 0 and repeated <= 2


def read_labelled(sheet: Sheet, found: Labelled) -> Entries:
    start, first = found.header + 1, found.label_column + 1
    labels = cells.labels(sheet.columns[found.label_column][start:])
    header = cells.labels(found.column_labels)
    texts = [column[start:] for column in sheet.columns[first:]]
    whole, values = _numbers(texts)
    numeric = np.isfinite(values) & (values != 0)
    column_keys, row_keys = set(map(_key, header)) - {""}, set(map(_key, labels)) - {""}
    rows = [x for x, label in enumerate(labels) if _key(label) in column_keys or numeric[x].any()]
    # Words under a label that no row has are remarks. An empty column is a state never entered.
    columns = [
        y
        for y, label in enumerate(header)
        if _key(label) in row_keys
        or numeric[rows, y].any()
        or (label and any(map(is_number, texts[y])))
        or (label and any(re.search(r"[-+*/]\w|[α-ω]", cell) for cell in texts[y]))
    ]
    notes = _drop_totals(rows, columns, labels, header, values)
    for x in rows:
        if not labels[x]:
            raise MarkovError(f"Line {sheet.lines[start + x]:,} has numbers but no state name.")
    for y in columns:
        if not header[y]:
            line = sheet.lines[start + rows[int(numeric[rows, y].argmax())]]
            raise MarkovError(f"Line {line:,} has a number in a column that has no state name.")
    _refuse_short_rows(sheet, [start + x for x in rows], first + max(columns, default=0))
    names, targets = _matched([labels[x] for x in rows], [header[y] for y in columns])
    return _entries(names, rows, columns, targets, whole, values, notes)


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


def _drop_totals(
    rows: list[int], columns: list[int], labels: list[str], header: list[str], values: Floats
) -> list[str]:
    """A state may be called “total” too. Then it has a row and a column, and is no sum."""
    notes = []
    for own, names, other_names, other, table, word in (
        (columns, header, labels, list(rows), values.T, "column"),
        (rows, labels, header, list(columns), values, "row"),
    ):
        for index in list(own):
            name = names[index]
            margin = name.casefold() in ("all", "n", "") and index == own[-1]
            if not (TOTAL.fullmatch(name) or margin) or len(own) < 2:
                continue
            block = np.nan_to_num(table[np.ix_(own, other)])
            line = block[own.index(index)]
            adds_up = np.allclose(block.sum(axis=0), 2 * line, rtol=0.02) and line.any()
            is_state = np.allclose(np.nansum(values[rows], axis=1), 1) or (
                not adds_up and (margin or name in other_names)
            )
            if not is_state:
                own.remove(index)
                notes.append(f"The {word} of totals was left out.")
    return notes


def _refuse_short_rows(sheet: Sheet, rows: Sequence[int], last_column: int) -> None:
    """Where spaces part the cells, nothing shows which one is missing."""
    if sheet.separator == SPACES:
        for row in rows:
            if not sheet.columns[last_column][row] and sheet.columns[min(1, last_column)][row]:
                raise MarkovError(
                    f"Line {sheet.lines[row]:,} has fewer entries than the others. "
                    "Write 0 where there is no transition."
                )


def _matched(rows: list[str], columns: list[str]) -> tuple[list[str], list[int]]:
    """The states, rows first, and the state of each column."""
    for labels, word in ((rows, "rows"), (columns, "columns")):
        if len(set(labels)) < len(labels):
            raise MarkovError(f"Two {word} are labelled “{Counter(labels).most_common(1)[0][0]}”.")
    index = {name: row for row, name in enumerate(rows)}
    lone_rows = {_key(name): name for name in sorted(set(rows) - set(columns))}
    names, targets = list(rows), []
    for label in columns:
        name = label if label in index else lone_rows.pop(_key(label), label)
        if name not in index:
            names.append(name)
        targets.append(index.get(name, len(names) - 1))
    for label in names[len(rows) : len(rows) + 20]:
        alike = difflib.get_close_matches(label, list(lone_rows.values())[:20], 1, 0.75)
        if alike and re.findall(r"\d+", label) == re.findall(r"\d+", alike[0]):
            raise MarkovError(
                f"Row “{alike[0]}” has no column, and column “{label}” has no row. "
                "If they are one state, spell them alike."
            )
    return names, targets


def _is_index(labels: Sequence[str]) -> bool:
    return any(list(labels) == list(map(str, range(k, k + len(labels)))) for k in (0, 1))


def read_plain(sheet: Sheet) -> Entries:
    """A matrix with labels on one side or none, or with labels that differ between the sides."""
    start, stop = _numeric_rows(sheet)
    used = [y for y, column in enumerate(sheet.columns) if any(column[start:stop])]
    first = list(sheet.columns[used[0]][start:stop])
    row_labels: list[str] = []
    if sum(map(is_word, first)) > len(first) / 2 or (
        len(used) == len(first) + 1 and _is_index(first)
    ):
        row_labels, used = cells.labels(first), used[1:]
    top = [sheet.head[start][y] for y in used]
    if stop - start == len(used) + 1 and not row_labels and _is_index(top):
        start += 1
    size = stop - start
    above = [cell for cell in sheet.rows(start - 1, start)[0] if cell] if start else []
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
    return _entries(names, range(size), range(size), targets, texts, values, notes)


def _numeric_rows(sheet: Sheet) -> tuple[int, int]:
    def is_numeric(row: list[str]) -> bool:
        numbers = sum(map(is_number, row[:50]))
        words = sum(map(is_word, row[1:50]))
        return numbers > words and not row[0].startswith(("#", "%"))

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
    if rows and not automatic and not _is_index(rows):
        names, targets = _matched(_stems(rows), _stems(columns))
        if len(names) == size:
            return names, targets, []
        note = "The rows and columns have different labels, so they were matched in order."
        return _matched(rows, rows)[0], range(size), [note]
    chosen = rows if rows and automatic else columns
    if "" in chosen:
        raise MarkovError(f"Row {chosen.index('') + 1:,} of the matrix has no state name.")
    return _matched(chosen, chosen)[0] or NumberedStates(size), range(size), []


def _stems(labels: list[str]) -> list[str]:
    """Without the words that all share, as in “from rain” or “rain tomorrow”."""
    words = [re.split(r"([\s_.]+)", label) for label in labels]
    before, after = (
        sum(1 for _ in takewhile(lambda same: len(set(same)) == 1, zip(*each, strict=False)))
        for each in (words, [label[::-1] for label in words])
    )
    stems = ["".join(each[before : len(each) - after]) for each in words]
    return stems if all(stems) else labels
