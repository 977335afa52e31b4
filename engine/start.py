"""The starting state or distribution, to and from the text that a user types."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction

from engine.chain import Kind
from engine.errors import FormulaError, MarkovError
from engine.expressions import Scalar, evaluate, parse
from engine.model import Model
from engine.presentation.numbers import counted, formula_text

LARGEST_COUNT = 10**12
# A name may hold commas and colons, so a weight is what follows the last colon before a comma.
_WEIGHTED = re.compile(r"\s*(.+?)\s*[:=]\s*([^,;:=]+)(?:[,;]|$)")
_WRAPPED = re.compile(r"[(\[](.*)[)\]]\s*([/*][^,;]+)?")
# As a student writes them: π = (1/2, 1/2), and π(rain) = 1/2 or π_rain = 1/2.
_WHOLE_VECTOR = re.compile(r"\s*(π|pi|w)\s*=(?![^=]*=)")
_ONE_ENTRY = re.compile(r"(?:π|pi|w)(?:\((.+)\)|_?(.+))")
_MOST_COMMAS = 5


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


def _cells(text: str) -> list[str]:
    """The items of a list such as 1 2 3, [1, 1 - a] or (1, 2)/3."""
    scale = ""
    if (wrapped := _WRAPPED.fullmatch(text)) and _split(wrapped[1])[1:]:
        text, scale = wrapped[1], wrapped[2] or ""
    return [f"({cell}){scale}" if scale else cell for cell in _split(text)]


def _split(text: str) -> list[str]:
    """At the commas or semicolons outside brackets, or else at spaces."""
    cells, depth, first = [], 0, 0
    for place, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return [text]
        if character in ",;" and not depth:
            cells.append(text[first:place].strip())
            first = place + 1
    return [*cells, text[first:].strip()] if cells else text.split()


def _named(model: Model, label: str) -> str:
    entry = _ONE_ENTRY.fullmatch(label)
    name = (entry[1] or entry[2]) if entry and label not in model.names else label
    return name if name in model.names else label


def weight_formulas(model: Model, text: str) -> dict[int, str]:
    """By state id, from pairs such as "rain: 1/2, grey: 1/2", or one for each state in order."""
    if (prefix := _WHOLE_VECTOR.match(text)) and prefix[1] not in model.names:
        text = text[prefix.end() :]
    if pairs := _WEIGHTED.findall(text):
        if left_over := _WEIGHTED.sub("", text).strip():
            raise MarkovError(f"“{left_over}” has no weight. Write “{left_over}: 1/2”.")
        return {state_id(model, _named(model, name)): formula for name, formula in pairs}
    cells = _cells(text.strip())
    if len(cells) != len(model.ids):
        raise MarkovError(
            f"There are {len(model.ids):,} states, and this has {counted(len(cells), 'value')}. "
            "Give one for each state in order, or pairs such as “name: 1/2”."
        )
    return dict(zip(model.ids, cells, strict=True))


def weight_values(model: Model, formulas: Mapping[int, str]) -> dict[int, Scalar]:
    weights = {}
    for state, formula in formulas.items():
        try:
            weights[state] = evaluate(parse(formula), model.values)
        except FormulaError as error:
            raise MarkovError(f"The value for “{model.name_of(state)}”: {error}") from None
    if min(weights.values()) < 0 or not any(weights.values()):
        raise MarkovError("The weights cannot be negative, or all zero.")
    return weights


def read_start(model: Model, text: str) -> Mapping[int, Fraction]:
    """A state, or weights as `weight_formulas` reads them."""
    text = text.strip()
    is_list = len(_cells(text)) == len(model.ids) > 1
    if text in model.names or not (is_list or _WEIGHTED.search(text)):
        return {state_id(model, text): Fraction(1)}
    weights = weight_values(model, weight_formulas(model, text))
    total = sum(Fraction(weight) for weight in weights.values())
    return {state: Fraction(weight) / total for state, weight in weights.items() if weight}


def read_states(model: Model, text: str) -> frozenset[int]:
    """Names with commas between them. A name may hold commas itself."""
    pieces = [piece for piece in text.split(",") if piece.strip()]
    states, first = set(), 0
    while first < len(pieces):
        stops = range(min(len(pieces), first + _MOST_COMMAS + 1), first, -1) if model.states else ()
        names = {stop: ",".join(pieces[first:stop]).strip() for stop in stops}
        stop = next((stop for stop, name in names.items() if name in model.names), first + 1)
        states.add(state_id(model, ",".join(pieces[first:stop]).strip()))
        first = stop
    return frozenset(states)


def states_text(model: Model, states: Iterable[int]) -> str:
    return ", ".join(map(model.name_of, sorted(states, key=model.index_of)))


def start_text(model: Model) -> str:
    start = model.setup.start
    if not start:
        return "0" if model.kind is Kind.RULE else "".join(model.names[:1])
    if len(start) == 1:
        return model.name_of(next(iter(start)))
    return ", ".join(f"{model.name_of(each)}: {formula_text(start[each])}" for each in start)
