"""Splits a formula into numbers, names and symbols."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from engine.errors import FormulaError
from engine.expressions.tree import Span

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_PLAIN_DIGITS = str.maketrans(_SUPERSCRIPTS + "⁻", "0123456789-")
_VULGAR_FRACTIONS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}
_NOT_IN_NAMES = _SUPERSCRIPTS + "".join(_VULGAR_FRACTIONS)
_GREEK = "Α-Ωα-ωµϕϵ"
_SPELLINGS = {
    **{"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "**": "^", ";": ","},
    **{"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "=": "==", "&&": "and", "||": "or"},
}
_KEYWORDS = {"and", "or", "not", "if", "then", "else"}
_LARGEST_EXPONENT = 1_000

# A Greek letter is a name by itself, so that αβ and λX multiply.
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?|[{"".join(_VULGAR_FRACTIONS)}])
      | (?P<superscript>⁻?[{_SUPERSCRIPTS}]+)
      | (?P<quoted>`[^`]+`|\[[^\]]+\])
      | (?P<name>[{_GREEK}](?:_[^\W{_NOT_IN_NAMES}]+|[0-9₀-₉]*)
          | [^\W\d{_NOT_IN_NAMES}][^\W{_NOT_IN_NAMES}{_GREEK}]*)
      | (?P<symbol>\*\*|<=|>=|==|!=|<>|&&|\|\||[-+*/^%(),;<>=−–×·⋅÷≤≥≠√])""",
    re.VERBOSE,
)
_DECIMAL_COMMA = re.compile(r"\s*=?\s*[-−]?[0-9]+,[0-9]+(?:[eE][-+]?[0-9]+)?\s*%?\s*")
_LEADING_EQUALS = re.compile(r"\s*=?")


@dataclass(frozen=True)
class Token:
    """A `variable` is a name that cannot be a function or a constant: it is quoted, or known."""

    kind: Literal["number", "name", "variable", "symbol", "end"]
    text: str
    span: Span
    value: Fraction = Fraction(0)


def _number(text: str, span: Span) -> Token:
    plain = _VULGAR_FRACTIONS.get(text, text).replace("−", "-").lower()
    if abs(int(plain.partition("e")[2] or 0)) > _LARGEST_EXPONENT:
        raise FormulaError(f"{text} is too large or too small to work with.", span)
    return Token("number", text, span, Fraction(plain))


def _known_name_at(text: str, position: int, known: list[str]) -> str | None:
    for name in known:
        if text.startswith(name, position):
            following = text[position + len(name) : position + len(name) + 1]
            if following in _SUPERSCRIPTS or not (following.isalnum() or following == "_"):
                return name
    return None


def tokenise(text: str, known: Collection[str] = ()) -> Iterator[Token]:
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    longest_first = sorted((name for name in known if name[:1].isalpha()), key=len, reverse=True)
    leading = _LEADING_EQUALS.match(text)
    position = leading.end() if leading else 0
    while position < len(text):
        if text[position].isspace():
            position += 1
            continue
        if name := _known_name_at(text, position, longest_first):
            yield Token("variable", name, (position, position + len(name)))
            position += len(name)
            continue
        match = _TOKEN.match(text, position)
        if match is None:
            raise FormulaError(
                f"“{text[position]}” at character {position + 1} has no meaning in a formula.",
                (position, position + 1),
            )
        word, span, position = match.group(), match.span(), match.end()
        if match.lastgroup == "number":
            yield _number(word, span)
        elif match.lastgroup == "superscript":
            yield Token("symbol", "^", span)
            yield _number(word.translate(_PLAIN_DIGITS), span)
        elif match.lastgroup == "quoted":
            yield Token("variable", word[1:-1], span)
        elif match.lastgroup == "symbol" or word.lower() in _KEYWORDS:
            yield Token("symbol", _SPELLINGS.get(word, word.lower()), span)
        else:
            yield Token("name", word, span)
    yield Token("end", "", (len(text), len(text)))
