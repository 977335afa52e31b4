"""Reads and rewrites the formulas of a row, keeping them as a person would write them."""

from collections import Counter
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from engine.errors import FormulaError
from engine.expressions import Operation, Scalar, evaluate, names, parse
from engine.model import Model, is_rest
from engine.presentation.numbers import formula_text


def rows_of(model: Model) -> dict[int, dict[int, str]]:
    """Each state's formulas by target."""
    rows: dict[int, dict[int, str]] = {state: {} for state in model.ids}
    for (source, target), formula in model.edges.items():
        rows[source][target] = formula
    return rows


@lru_cache(maxsize=32_768)
def has_parameters(formula: str) -> bool:
    try:
        return not is_rest(formula) and bool(names(parse(formula)))
    except FormulaError:
        return False


def constant_value(formula: str) -> Scalar | None:
    """The value of a formula with no parameters, or None for any other text."""
    try:
        return evaluate(parse(formula))
    except FormulaError:
        return None


def operand(formula: str, tight_enough: tuple[str, ...]) -> str:
    """The formula, in brackets unless it is a single thing or its last operation binds tightly."""
    text = formula.strip().removeprefix("=").strip()
    try:
        node = parse(text)
    except FormulaError:
        return f"({text})"
    plain = not isinstance(node, Operation) or node.name in (*tight_enough, "^", "min", "max")
    return text if plain else f"({text})"


def divided(formula: str, divisor: Scalar) -> str:
    value = constant_value(formula)
    if value is not None:
        return formula_text(value / divisor)
    return f"{operand(formula, ('*',))}/{operand(formula_text(divisor), ())}"


def _times(count: int, term: str) -> str:
    # Side by side, 2 and a name such as e1 would read as one number.
    adjoins = term[0].isalpha() and term[0] not in "eE"
    return term if count == 1 else f"{count}{'' if adjoins else '*'}{term}"


def _complemented(formula: str) -> str:
    """For a formula of the form 1-x, the text of x. Otherwise nothing."""
    head, _, tail = formula.partition("-")
    with suppress(FormulaError):
        if head.strip() == "1" and parse(formula) == Operation("-", (parse("1"), parse(tail))):
            return tail.strip()
    return ""


@lru_cache(maxsize=4_096)
def rest_formula(row: tuple[str, ...]) -> str:
    """What each `rest` among a row's formulas stands for, written out."""
    others = [formula for formula in row if not is_rest(formula)]
    left: Scalar = Fraction(1)
    terms = []
    for formula, times in Counter(others).items():
        value = constant_value(formula)
        if value is None:
            terms.append(_times(times, operand(formula, ("*", "/"))))
        else:
            left -= times * value
    total = "-".join([formula_text(left if terms else max(left, Fraction(0))), *terms])
    if len(others) == 1:
        total = _complemented(others[0]) or total
    sharing = len(row) - len(others)
    return total if sharing <= 1 else divided(total, Fraction(sharing))
