"""A matrix as it is written in NumPy, MATLAB, R or LaTeX, turned into a plain table."""

import json
import math
import re
from collections.abc import Sequence

from engine.errors import MarkovError
from engine.formats.cells import Sheet

_STRING = re.compile(r""""((?:[^"\\\n]|\\.|"")*)"|'((?:[^'\\\n]|\\.|'')*)'""")
_STRINGS = rf"(?:\s*(?:{_STRING.pattern})\s*,?)++\s*"
_STATES = re.compile(rf"\b(?:states\s*(?:=|<-)|dimnames\s*=\s*list\()\s*(?:[\[{{]|c\()({_STRINGS})")
_LATEX = re.compile(r"\\begin\{(?:[pbvB]?matrix|array\}\{[^}]*)\}(.*?)\\end", re.DOTALL)
_R_MATRIX = re.compile(
    r"(\bt\(\s*)?\b(?:matrix|structure)\(\s*(?:data\s*=\s*)?c\(([^()]*)\)(.*)", re.DOTALL
)
_R_BOUND = re.compile(r"\b([rc])bind\((.*)\)", re.DOTALL)
_R_PRINTED = re.compile(r"\[,(\d+)\]|\[(\d+),\]")
_OPENING = re.compile(r"(?:^[ \t]*+|[=(]\s*+)([\[{])\s*+(?:[\[{(]|[-+.\d])", re.MULTILINE)
_INNERMOST = re.compile(r"[\[{]([^\[\]{}]*)[\]}]")
_WRAPPED = re.compile(r"(?:np\.float\d+|Fraction|Rational)\(([^(),]*)(?:,\s*([^()]*))?\)")


def read(text: str) -> Sheet | None:
    """None if the text is not code."""
    if re.search(r"^\s*1\.0e[-+]\d+ \*|^\s*Columns \d+ through", text[:2_000], re.MULTILINE):
        raise MarkovError("MATLAB shortened this display. Paste the output of mat2str(P) instead.")
    if "[,1]" in text[:2_000]:
        return Sheet.of_text(_R_PRINTED.sub(r"\1\2", text), " ")
    states = _STATES.search(text[:100_000])
    rows = _rows(text.replace(states[1], "", 1) if states else text)
    if rows is None:
        return None
    for number, row in enumerate(rows, 1):
        if "..." in row:
            raise MarkovError("NumPy left entries out (...). Paste the output of P.tolist().")
        if len(row) != len(rows[0]):
            raise MarkovError(
                f"Row {number:,} has {len(row):,} entries, and row 1 has {len(rows[0]):,}."
            )
    if len(rows) != len(rows[0]):
        raise MarkovError(
            f"A transition matrix is square, but this is {len(rows):,} by {len(rows[0]):,}."
        )
    names = [_unquoted(each) for each in _STRING.finditer(states[1])] if states else []
    return _labelled(rows, names if len(names) == len(rows) else list(map(str, range(len(rows)))))


def _labelled(rows: list[list[str]], names: Sequence[str]) -> Sheet:
    quoted = ['"' + name.replace('"', '""') + '"' for name in names]
    lines = ["\t".join([name, *row]) for name, row in zip(quoted, rows, strict=True)]
    return Sheet.of_text("\n".join(["\t".join(["from", *quoted]), *lines]), "\t")


def _unquoted(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[2].replace("''", "'")
    try:
        return str(json.loads(match[0]))
    except ValueError:
        return match[1].replace('""', '"')


def _entries(row: str) -> list[str]:
    parts = row.split(",") if "," in row else re.sub(r"\s*/\s*", "/", row).split()
    return [" ".join(part.split()) for part in parts if part.strip()]


def _rows(text: str) -> list[list[str]] | None:
    beginning = text[:100_000]
    if "\\begin" in beginning and (latex := _LATEX.search(text)):
        body = re.sub(
            r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))", r"\1\2/\3\4", latex[1]
        )
        body = re.sub(r" ?\\times ?10\^\{(-?\d+)\}", r"e\1", body).replace(r"\%", "%")
        lines = [line for line in body.replace("{,}", ".").split("\\\\") if line.strip()]
        return [[" ".join(cell.split()) for cell in line.split("&")] for line in lines] or None
    if "c(" in beginning:
        code = re.sub("#.*", "", text)
        if matrix := _R_MATRIX.search(code):
            by_row = re.search(r"(byrow\s*=|,)\s*T(RUE)?\b", matrix[3])
            rows = _squared(_entries(matrix[2]))
            return rows if bool(by_row) != bool(matrix[1]) else _turned(rows)
        if bound := _R_BOUND.search(code):
            parts = list(map(_entries, re.findall(r"\bc\(([^()]*)\)", bound[2])))
            return (parts if bound[1] == "r" else _turned(parts)) or None
    if quoted := re.search(r"""\bmat(?:rix)?\(["']([^"']*)["']""", beginning):
        return _bracketed(f"[{quoted[1]}]")
    if opening := _OPENING.search(beginning):
        return _bracketed(text[opening.start(1) :])
    return None


def _squared(flat: list[str]) -> list[list[str]]:
    size = math.isqrt(len(flat))
    if not flat or size * size != len(flat):
        raise MarkovError(f"{len(flat):,} entries don't make a square matrix.")
    return [flat[start : start + size] for start in range(0, len(flat), size)]


def _turned(rows: list[list[str]]) -> list[list[str]]:
    even = len(set(map(len, rows))) == 1
    return list(map(list, zip(*rows, strict=True))) if even else rows


def _bracketed(code: str) -> list[list[str]] | None:
    code = re.sub(r"(?:#|(?<![\d.])%).*", "", code)
    code = _WRAPPED.sub(lambda match: "/".join(filter(None, match.groups())), code)
    depth = 0
    for bracket in re.finditer(r"[\[\]{}]", code):
        depth += 1 if bracket[0] in "[{" else -1
        if depth == 0:
            break
    else:
        raise MarkovError("The matrix has a bracket that is never closed.")
    inside, after = code[1 : bracket.start()], code[bracket.end() :]
    if "..." in _INNERMOST.sub("", inside) and "[" in inside:
        return [["..."]]
    lines = _INNERMOST.findall(inside) or re.split(r"[;\n]", re.sub(r"\.\.\..*\n", " ", inside))
    rows = [row for row in map(_entries, lines) if row]
    if re.match(r"\)\.reshape\([\d\s(),-]*\)\s*$", after):
        return _squared([entry for row in rows for entry in row])
    if len(rows) < 2 and "[" not in inside and rows != [["1"]]:
        return None
    if re.match(r"\)?(\.?'|\.T\b)", after):
        return _turned(rows)
    return rows or None
