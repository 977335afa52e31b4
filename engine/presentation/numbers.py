"""How numbers and lists are written for people."""

import math
from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction


def number_text(value: float | Fraction, digits: int = 4) -> str:
    """About `digits` significant digits, and more where fewer would pass for exactly 1."""
    value = float(value)
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10**digits <= abs(value) < 1e12:
        return f"{value:,.0f}"
    text = f"{value + 0.0:.{digits}g}"
    while text == "1" and 1e-13 < 1 - value < 1:
        digits += 1
        text = f"{value:.{digits}g}"
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else text


def formula_text(value: float | Fraction) -> str:
    """Text that reads back as exactly this number: a decimal if it ends, else a fraction."""
    if not isinstance(value, Fraction):
        return repr(float(value)).removesuffix(".0")
    with localcontext(prec=40):
        decimal = (Decimal(value.numerator) / value.denominator).normalize()
    if decimal != value:
        return str(value)
    text = f"{decimal:f}" if -7 < decimal.adjusted() < 16 else f"{decimal:e}"
    return str(value) if len(text) > len(str(value)) + 2 else text


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 6, last: str = "and") -> str:
    """Join as "a, b and c", or "a, b and 7 more"."""
    shown = list(words[:most])
    if len(words) > most:
        shown[-1] = f"{len(words) - most + 1:,} more"
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
