"""PRISM's explicit transitions file, `.tra`. It has no state names, so ours go in comments."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine import limits
from engine.arrays import Ints
from engine.building import to_chain
from engine.chain import Kind, NumberedStates
from engine.errors import MarkovError
from engine.formats import cells
from engine.formats.cells import Cells, Sheet
from engine.formats.entries import Entries, Meaning
from engine.formats.printing import edge_lines
from engine.json_text import parse_json
from engine.model import Model

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_NAMES = "# States: "
_HEADER = re.compile(r"\s*(?:(dtmc|ctmc)|(\d{1,18})[ \t]+(\d{1,18}))[ \t]*(?:\n|\Z)", re.IGNORECASE)
_DECLARED = re.compile(r"\((DTMC|CTMC|\w*MDP)\)")


def check_size(beginning: str) -> None:
    """The header says how large the chain is, so a file past the limits need not be read."""
    header = _HEADER.match(_COMMENT.sub("", beginning))
    if header and header[2]:
        limits.require_within(int(header[2]), limits.STATES, "states")
        limits.require_within(int(header[3]), limits.TRANSITIONS, "transitions")


def read(text: str) -> Entries:
    comments = _COMMENT.findall(text) if "#" in text else []
    body = _COMMENT.sub("", text) if comments else text
    marked = _DECLARED.search(" ".join(line for line in comments if _NAMES not in line))
    if not (header := _HEADER.match(body)) or (marked and "MDP" in marked[1]):
        raise MarkovError(
            "A PRISM chain starts with two numbers, of states and of transitions. "
            "A decision process, which has three, is not a Markov chain."
        )
    check_size(header[0])
    sheet = Sheet.of_text("\n" * header[0].count("\n") + body[header.end() :], " ")
    if header[3] and sheet.height != int(header[3]):
        raise MarkovError(
            f"The header promises {int(header[3]):,} transitions, but there are {sheet.height:,}."
        )
    sources, targets, amounts = [*sheet.columns, *[[""] * sheet.height] * 3][:3]
    if "" in amounts:
        line = sheet.lines[list(amounts).index("")]
        raise MarkovError(f"Line {line:,} needs two state numbers and a probability or rate.")
    most = int(header[2] or limits.STATES)
    rows, columns = (_states(each, most, sheet.lines) for each in (sources, targets))
    size = int(header[2] or max(rows.max(initial=0), columns.max(initial=0)) + 1)
    if not size:
        raise MarkovError("The chain has no states.")
    entries = Entries(_names(comments, size), rows, columns, cells.values(amounts), amounts)
    if np.isnan(entries.values).any():
        index = int(np.isnan(entries.values).argmax())
        raise MarkovError(f"Line {sheet.lines[index]:,}: “{amounts[index][:60]}” is not a number.")
    declared = (marked[1] if marked else header[1] or "").upper()
    if declared == "CTMC" or (not declared and _look_like_rates(entries)):
        # PRISM gives a state with no way out a self-loop, which means nothing in continuous time.
        return replace(entries.only(np.flatnonzero(rows != columns)), meaning=Meaning.RATES)
    return replace(entries, meaning=Meaning.PROBABILITIES)


def _states(column: Cells, size: int, lines: Ints) -> Ints:
    numbers = cells.values(column)
    valid = (numbers >= 0) & (numbers < size) & (numbers == np.floor(numbers))
    if not valid.all():
        index = int(valid.argmin())
        raise MarkovError(
            f"Line {lines[index]:,}: “{column[index][:60]}” is not a state from 0 to {size - 1:,}."
        )
    return numbers.astype(np.int32)


def _names(comments: Sequence[str], size: int) -> Sequence[str]:
    for comment in comments:
        if comment.startswith(_NAMES + "["):
            names = [name.text() for name in parse_json(comment.removeprefix(_NAMES)).items()]
            if not len(names) == len(set(names)) == size:
                raise MarkovError(f"The “{_NAMES}” line should hold {size:,} different names.")
            return names
    return NumberedStates(size)


def _look_like_rates(entries: Entries) -> bool:
    """Older versions of PRISM don't say which kind of chain they wrote."""
    totals = entries.row_totals(entries.values)
    moving = entries.row_totals(entries.values * (entries.sources != entries.targets)) > 0
    off = np.abs(totals[moving] - 1) > 0.02
    loops = moving[entries.sources] & (entries.sources == entries.targets)
    return bool(entries.values.max(initial=0) > 1 or (off.sum() > off.size / 2 and not loops.any()))


def write(model: Model) -> Iterator[str]:
    chain = to_chain(model)
    yield f"# Transitions ({'CTMC' if chain.kind is Kind.RATES else 'DTMC'})\n"
    if any(name != str(index) for index, name in enumerate(chain.states)):
        yield _NAMES + json.dumps(list(chain.states)) + "\n"
    yield f"{chain.size} {np.count_nonzero(chain.sparse.data > 0)}\n"
    yield from edge_lines(chain, " ")
