"""Matches a matrix's columns to its rows by label."""

import difflib
import re
import unicodedata
from collections import Counter
from itertools import takewhile

from engine.errors import MarkovError
from engine.formats import cells

_MOST_COMPARED = 60


def key(label: str) -> str:
    """The same for a label as people retype it, and as R rewrites it in a header."""
    if cells.is_number(label.removeprefix("X")):
        return repr(cells.value(label.removeprefix("X")))
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", label).casefold()) or label


def matched(rows: list[str], columns: list[str]) -> tuple[list[str], list[int]]:
    """The states, rows first, and the state of each column."""
    for labels, word in ((rows, "rows"), (columns, "columns")):
        if len(set(labels)) < len(labels):
            raise MarkovError(f"Two {word} are labelled “{Counter(labels).most_common(1)[0][0]}”.")
    if len(rows) == len(columns) and all(map(_is_spelt_by_r, rows, columns)):
        return rows, list(range(len(rows)))
    index = {name: row for row, name in enumerate(rows)}
    lone_rows = {key(name): name for name in sorted(set(rows) - set(columns))}
    names, targets = list(rows), []
    for label in columns:
        name = label if label in index else lone_rows.pop(key(label), label)
        if name not in index:
            names.append(name)
        targets.append(index.get(name, len(names) - 1))
    _refuse_slips(rows, columns, list(lone_rows.values()), names[len(rows) :])
    return names, targets


def _is_spelt_by_r(row: str, column: str) -> bool:
    """R heads the columns of A+ and A- with A. and A..1, and that of 1-5 with X1.5."""
    dotted = re.sub(r"\W", ".", row)
    respelt = rf"X?{re.escape(dotted)}(\.\d)?"
    return row == column or (dotted != row and bool(re.fullmatch(respelt, column)))


def _refuse_slips(
    rows: list[str], columns: list[str], lone_rows: list[str], lone_columns: list[str]
) -> None:
    """A row and a column with no partner may be one state, if alike or in the same place."""
    for label in lone_columns[:_MOST_COMPARED]:
        close = difflib.get_close_matches(label, lone_rows[:_MOST_COMPARED], 1, 0.75)
        alike = [row for row in close if re.findall(r"\d+", row) == re.findall(r"\d+", label)]
        if len(rows) == len(columns) and len(lone_rows) == 1 and len(rows) > 2:
            alike += [row for row in lone_rows if rows.index(row) == columns.index(label)]
        if alike:
            raise MarkovError(
                f"Row “{alike[0]}” has no column, and column “{label}” has no row. "
                "If they are one state, spell them alike. If not, add an empty row for the second."
            )


def abbreviated(rows: list[str], columns: list[str]) -> list[int] | None:
    """Each column's row, if on one side each label begins or ends just one label on the other."""
    if len(rows) > _MOST_COMPARED:
        return None
    targets = []
    for column in map(key, columns):
        pairs = (sorted((column, key(row)), key=len) for row in rows)
        targets += [x for x, (a, b) in enumerate(pairs) if b.startswith(a) or b.endswith(a)][:2]
    return targets if sorted(targets) == list(range(len(columns))) else None


def stems(labels: list[str]) -> list[str]:
    """Without the words that all share, as in “from rain” or “rain tomorrow”."""
    words = [re.split(r"([\s_.]+)", label) for label in labels]
    before, after = (
        sum(1 for _ in takewhile(lambda same: len(set(same)) == 1, zip(*each, strict=False)))
        for each in (words, [label[::-1] for label in words])
    )
    kept = ["".join(each[before : len(each) - after]) for each in words]
    return kept if all(kept) else labels
