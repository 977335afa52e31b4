"""Keeps users' text as text in spreadsheets and LaTeX."""

import re
import unicodedata

_NUMBER = re.compile(r"[-+]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:/\d+)?)")
_RISKY_CELL = re.compile(r"'*[-=+@\t\r]")
_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "},
    **{"−": "-", "→": r"\ensuremath{\to}", "∞": r"\ensuremath{\infty}", '"': r"\texttt{\char34}"},
    **{"≤": r"\ensuremath{\le}", "≥": r"\ensuremath{\ge}", "≠": r"\ensuremath{\ne}"},
}


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _RISKY_CELL.match(text) and not _NUMBER.fullmatch(text) else text


def from_spreadsheet_text(cell: str) -> str:
    """The inverse of `spreadsheet_text`."""
    return cell[1:] if cell.startswith("'") and _RISKY_CELL.match(cell) else cell


def _latex_character(character: str) -> str:
    if character in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
        letter = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return rf"\ensuremath{{\{letter.title() if character.isupper() else letter.lower()}}}"
    return _LATEX.get(character, character)


def latex_text(text: str) -> str:
    """Escape for LaTeX's text mode."""
    return "".join(map(_latex_character, text))
