"""The starting state or distribution, to and from the text that a user types."""

import re
from collections.abc import Mapping
from fractions import Fraction

from engine.chain import Kind
from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.model import Model
from engine.presentation.numbers import formula_text

LARGEST_COUNT = 10**12
# A name may hold commas and colons, so a weight is what follows the last colon before a comma.
_WEIGHTED = re.compile(r"\s*(.+?)\s*[:=]\s*([^,;:=]+)(?:[,;]|$)")


def state_id(model: Model, name: str) -> int:
    if model.kind is Kind.RULE:
        if not (name.isdecimal() and len(name) < 20 and int(name) <= LARGEST_COUNT):
            raise MarkovError(f"The states of a count model are 0, 1, 2, …, not “{name}”.")
        return int(name)
    try:
        return model.ids[model.names.index(name)]
    except ValueError:
        some = ", ".join(model.names[:8]) + (", …" if len(model.names) > 8 else "")
        raise MarkovError(f"There is no state “{name}”. The states are {some}.") from None


def read_start(model: Model, text: str) -> Mapping[int, Fraction]:
    """A state, weights such as "rain: 1/2, grey: 1/2", or one weight for each state in order."""
    text = text.strip()
    if text in model.names:
        return {state_id(model, text): Fraction(1)}
    if pairs := _WEIGHTED.findall(text):
        if left_over := _WEIGHTED.sub("", text).strip():
            raise MarkovError(f"“{left_over}” has no weight. Write “{left_over}: 1/2”.")
        formulas = {state_id(model, name): formula for name, formula in pairs}
    elif len(cells := re.split(r"[\s,;]+", text.strip("[]() "))) == len(model.ids) > 1:
        formulas = dict(zip(model.ids, cells, strict=True))
    else:
        return {state_id(model, text): Fraction(1)}
    weights = {state: Fraction(evaluate(parse(formula))) for state, formula in formulas.items()}
    if min(weights.values()) < 0 or not any(weights.values()):
        raise MarkovError("The weights cannot be negative, or all zero.")
    total = sum(weights.values())
    return {state: weight / total for state, weight in weights.items() if weight}


def start_text(model: Model) -> str:
    start = model.setup.start
    if not start:
        return "0" if model.kind is Kind.RULE else "".join(model.names[:1])
    if len(start) == 1:
        return model.name_of(next(iter(start)))
    return ", ".join(f"{model.name_of(each)}: {formula_text(start[each])}" for each in start)
