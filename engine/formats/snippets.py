"""A chain's matrix as code to paste into NumPy, R, MATLAB or LaTeX."""

import json
import re
from collections.abc import Callable, Iterable
from fractions import Fraction

from engine.building import to_chain
from engine.chain import Kind
from engine.expressions import Scalar
from engine.model import Model
from engine.presentation.escaping import latex_text
from engine.presentation.numbers import formula_text, number_text

_MOST_STATES = 1_000
_MOST_TYPESET = 50


def _rows(model: Model, limit: int, written: Callable[[Scalar], str]) -> list[list[str]]:
    chain = to_chain(model)
    rows = chain.dense("Copying as code", limit).tolist()
    if chain.exact is not None:
        rows = [[row.get(y, 0.0) for y in range(chain.size)] for row in chain.exact]
    return [[written(value) if value else "0" for value in row] for row in rows]


def _code(value: Scalar) -> str:
    """A short fraction stays one. Past 15 digits, these languages would round its parts."""
    text = formula_text(value)
    return text if len(text) <= 15 else formula_text(float(value))


def _letter(model: Model) -> str:
    return "Q" if model.kind is Kind.RATES else "P"


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(json.dumps(name, ensure_ascii=False) for name in names)


def numpy_text(model: Model) -> str:
    rows = "".join(f"    [{', '.join(row)}],\n" for row in _rows(model, _MOST_STATES, _code))
    return (
        f"import numpy as np\n\nstates = [{_quoted(model.names)}]\n"
        f"{_letter(model)} = np.array([\n{rows}], dtype=float)\n"
    )


def r_text(model: Model) -> str:
    rows = ",\n".join(f"  {', '.join(row)}" for row in _rows(model, _MOST_STATES, _code))
    return (
        f"states <- c({_quoted(model.names)})\n{_letter(model)} <- matrix(c(\n{rows}\n"
        f"), nrow = {len(model.names)}, byrow = TRUE, dimnames = list(states, states))\n"
    )


def matlab_text(model: Model) -> str:
    rows = ";\n".join(f"  {', '.join(row)}" for row in _rows(model, _MOST_STATES, _code))
    names = ", ".join("'" + " ".join(name.split()).replace("'", "''") + "'" for name in model.names)
    return f"states = {{{names}}};\n{_letter(model)} = [\n{rows}\n];\n"


def latex_number(value: Scalar) -> str:
    text = formula_text(value)
    if len(text) > 9:
        text = number_text(value, 6).replace(",", "")
    elif isinstance(value, Fraction) and "/" in text:
        return rf"{'-' * (value < 0)}\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)


def latex_name(name: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so it prints the code point instead.

    XeLaTeX and LuaLaTeX get the character itself.
    """

    def guarded(match: re.Match[str]) -> str:
        return rf"\ifdefined\Umathchar {match[0]}\else[U+{ord(match[0]):04X}]\fi{{}}"

    printable = "".join(each if each.isprintable() else " " for each in name)
    return re.sub(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]", guarded, latex_text(printable).replace("…", r"\dots{}"))


def latex_matrix(model: Model) -> str:
    """Plain LaTeX, with no package needed."""
    names = [rf"\mbox{{{latex_name(name)}}}" for name in model.names[:_MOST_TYPESET]]
    rows = _rows(model, _MOST_TYPESET, latex_number)
    lines = [" & ".join([name, *row]) for name, row in zip(names, rows, strict=True)]
    body = "".join(f"  {line} \\cr\n" for line in [" & ".join(["", *names]).strip(), *lines])
    return f"\\[\n{_letter(model)} = \\bordermatrix{{\n{body}}}\n\\]\n"
