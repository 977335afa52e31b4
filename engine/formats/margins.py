"""Tells a matrix's states from the totals, sample sizes and results that stand beside them."""

import re

import numpy as np

from engine.arrays import Floats
from engine.data import words
from engine.rounding import FLOAT_NOISE, LARGEST_RESCALE

_SUM = re.compile(r"(.* )?(all|overall|totals?|(row|col)?sums?)( .*)?")
_SIZE = re.compile(r"obs\w*|(sample )?size|at risk")
_RESULT = re.compile(r"stationary.*|steady state.*|long run.*|equilibrium|pi|π|.* distribution")


def without_margins(
    values: Floats, rows: dict[int, str], columns: dict[int, str]
) -> tuple[list[int], list[int], list[str]]:
    """Takes labels by their index in `values`. Gives the indices of the states, and notes."""
    values = np.nan_to_num(values)
    rows, columns, notes = dict(rows), dict(columns), []
    row_names, column_names = set(rows.values()), set(columns.values())
    is_whole = sum_to_a_whole(values[np.ix_(list(rows), list(columns))].sum(axis=1))
    for own, others, other_names, table, word in (
        (columns, rows, row_names, values.T, "column"),
        (rows, columns, column_names, values, "row"),
    ):
        totals = table[np.ix_(list(own), list(others))].sum(axis=0)
        for index, name in reversed(list(own.items())):
            line, is_lone = table[index, list(others)], name not in other_names
            if len(own) < 2:
                break
            if word == "row" and is_lone and _RESULT.fullmatch(words.plain(name)):
                is_margin = True
            else:
                is_margin = not is_whole and _is_margin(
                    name, is_lone, line, totals - line, len(own)
                )
            if is_margin:
                del own[index]
                totals -= line
                what = f"“{name}”" if name and not words.TOTAL.fullmatch(name) else "of totals"
                notes.append(f"The {word} {what} was left out.")
    return list(rows), list(columns), notes


def sum_to_a_whole(totals: Floats) -> bool:
    """Whether these rows are complete as probabilities or percentages."""
    filled = totals[totals != 0]
    return len(filled) > 0 and any(np.allclose(filled, each, FLOAT_NOISE) for each in (1, 100))


def _is_margin(name: str, is_lone: bool, line: Floats, others: Floats, size: int) -> bool:
    """A state may be called “total” too. Then it has a row and a column, and is no sum.

    `others` is the sum of the other lines, and `is_lone` says that only this side has the label.
    """
    word = words.plain(name)
    if words.is_no_state(name, is_lone):
        return True
    if _SUM.fullmatch(word) or words.TOTAL.fullmatch(name) or word == "n" or not name:
        adds_up = line.any() and np.allclose(line, others, rtol=2 * LARGEST_RESCALE)
        if adds_up or not name:
            return bool(adds_up)
    if not is_lone:
        return False
    if any(each.fullmatch(word) for each in (words.TOTAL, words.COUNT, _SIZE)):
        return True
    if np.count_nonzero(line) < 2 or size < 3:
        return False
    return np.allclose(line, others) or (sum_to_a_whole(others) and line.min() >= 1)
