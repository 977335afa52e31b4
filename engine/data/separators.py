"""Guesses what parts the cells of a text table, and cuts lines that are parted by spaces."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

SPACES = " "
ALIGNED = "aligned"
NONE = "none"
SEPARATORS = {
    "\t": "tab",
    ";": "semicolon",
    "|": "bar",
    ",": "comma",
    SPACES: "spaces",
    ALIGNED: "aligned",
    NONE: "none",
}
ARROW = r"\s*(?:-{1,2}>|=>|>{1,2}|→)\s*"

_SAMPLE_CHARACTERS = 60_000
_WIDEST_ALIGNED = 1_000
_QUOTED = re.compile(r'"[^"]*"')
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_NUMBER = re.compile(r"[-+−]?[\d.,/]*\d\.?([eE][-+]?\d+)?%?")
_COMMA_NUMBER = re.compile(r"[-+−]?\d+(\.\d{3})*,\d+([eE][-+]?\d+)?%?|[-+]?\d{1,3}(,\d{3})+\.?\d*")
_GROUPED_NUMBER = re.compile(r"[-+−]?\d{1,3}(\s\d{3})*([.,]\d+)?")


def sample_lines(text: str) -> list[str]:
    lines = text[:_SAMPLE_CHARACTERS].split("\n")
    whole = lines[:-1] if len(text) > _SAMPLE_CHARACTERS and len(lines) > 1 else lines
    return [line for line in whole if line.strip() and not line.startswith("```")][:400]


def words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [quoted.replace('""', '"') or bare for quoted, bare in _WORD.findall(line)]


def _commonest_share(counts: Sequence[int]) -> float:
    return Counter(counts).most_common(1)[0][1] / len(counts)


def _commas_are_in_numbers(lines: Sequence[str]) -> bool:
    """As in `1,5 2,25`, or in one column of such numbers under a name with no comma."""
    tokens = [token for line in lines for token in line.split() if "," in token]
    lone = all("," in line and len(line.split()) == 1 for line in lines)
    padded = any(re.search(r",0\d", token) for token in tokens)
    return (padded or not lone) and all(map(_COMMA_NUMBER.fullmatch, tokens))


def guess_separator(text: str, prefer_one_column: bool = False) -> str:
    """`prefer_one_column` keeps “light rain” whole where a CSV file has no commas."""
    quoted = sample_lines(text)
    lines = [_QUOTED.sub("q", line) for line in quoted]
    if not lines:
        return NONE
    if any(line[0] != "#" for line in lines):
        lines = [line for line in lines if line[0] != "#"]
    scores = {}
    for separator in "\t;|,":
        counts = [line.count(separator) for line in lines]
        share = np.count_nonzero(counts) / len(lines)
        if share >= 0.5 and not (separator == "," and _commas_are_in_numbers(lines)):
            scores[separator] = share + _commonest_share(counts) / 2
    if scores:
        return max(scores, key=scores.__getitem__)
    return _guess_spacing(lines, prefer_one_column)


def _guess_spacing(lines: Sequence[str], prefer_one_column: bool) -> str:
    def most(test: Callable[[str], object], share: float = 0.5) -> bool:
        return sum(bool(test(line.strip())) for line in lines) >= share * len(lines)

    if most(re.compile(rf"\S{ARROW}[^\s\d]|\d{ARROW}\d").search) and not most(lambda x: "  " in x):
        return NONE
    counts = [len(line.split()) for line in lines]
    if most(lambda line: "  " in line):
        # R and pandas print a row number, with no name over it, in front of each row.
        if all(count == counts[0] + 1 for count in counts[1:]) and _are_numbered(lines[1:]):
            return SPACES
        ragged = _commonest_share(counts) < 1 and max(map(len, lines)) <= _WIDEST_ALIGNED
        return ALIGNED if ragged and _gutters(lines) else SPACES
    if len(lines) > 3 and min(counts) == 1 and most(_GROUPED_NUMBER.fullmatch, 0.75):
        return NONE
    if len(lines) == 1 or np.median(counts) > 4:
        return SPACES
    if most(lambda line: " " in line and all(map(_NUMBER.fullmatch, line.split()))):
        return SPACES
    tokens = " ".join(lines).split()
    if not most(re.compile(r"\d").search):
        # Whole lines that come again and again are labels, such as “light rain”.
        if len(set(lines)) <= len(lines) / 2 and (prefer_one_column or lines.count(lines[0]) > 1):
            return NONE
        if not prefer_one_column and len(set(lines)) >= len(set(tokens)) and min(counts) > 1:
            return SPACES
    regular = np.median(counts) > 1 and _commonest_share(counts) >= 0.75
    return SPACES if regular and (counts[0] > 1 or not prefer_one_column) else NONE


def _are_numbered(lines: Sequence[str]) -> bool:
    firsts = [line.split()[0] for line in lines]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def _gutters(lines: Sequence[str]) -> list[list[int]]:
    """The runs of positions that nearly all lines leave blank, each with its clearest first."""
    width = max(map(len, lines))
    blank = np.array([[each == " " for each in line.ljust(width)] for line in lines]).mean(axis=0)
    runs = [[*range(*run.span())] for run in re.finditer(b"\x01+", (blank >= 0.8).tobytes())]
    inner = [run for run in runs if run[0] > 0 and run[-1] < width - 1]
    real = [run for run in inner if not _is_inside_cells(run[-1], lines)]
    return [sorted(run, key=lambda position: -blank[position]) for run in real]


def _is_inside_cells(position: int, lines: Sequence[str]) -> bool:
    """As in “light snow”: words follow after a single space, and only on some lines."""
    following = [line for line in lines if line[position : position + 2].strip()]
    joined = all(
        line[position - 1] != " " and not line[position + 1 :][:1].isdigit() for line in following
    )
    return joined and len(following) < len(lines)


def aligned_cutter(text: str) -> Callable[[str], list[str]]:
    """Cuts by position, so a cell may be empty or hold spaces. Other lines are cut into words."""
    gutters = _gutters(sample_lines(text) or [" "])

    clearest = [run[0] for run in gutters]
    parted = re.compile(
        "".join(f"(.{{{b - a}}})(?= )" for a, b in pairwise([0, *clearest])) + "(.*)"
    )

    def cut(line: str) -> list[str]:
        if "  " not in line and len(plain := words(line)) == len(gutters) + 1:
            return plain
        if usual := parted.match(line):
            cells = list(map(str.strip, usual.groups()))
        else:
            places = [next((at for at in run if line[at : at + 1] in " \n"), 0) for run in gutters]
            if 0 in places:
                return words(line)
            cells = [line[start:end].strip() for start, end in pairwise([0, *places, len(line)])]
        if "  " not in "\n".join(cells):
            return cells
        return [part for cell in cells for part in re.split(" {2,}", cell)]

    return cut
