"""One-click ways to make a row sum to 1."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from engine.building import Built
from engine.edits.edges import set_formulas
from engine.edits.formulas import divided, has_parameters, operand, rows_of
from engine.edits.rows import Row
from engine.model import REST, Edge, Model, is_rest
from engine.presentation.numbers import number_text
from engine.rounding import FLOAT_NOISE


@dataclass(frozen=True)
class Fix:
    """Apply it with `set_formulas`."""

    title: str
    formulas: Mapping[Edge, str]


def row_fixes(model: Model, state: int) -> list[Fix]:
    """Each fix leaves the row valid. There are none while one of its formulas has no value."""
    row = Row.leaving(model, state)
    if row.is_valid or len(row.values) < len(row.formulas):
        return []
    fixes = []
    if row.total:
        fixes.append(Fix("Rescale the row", _rescaled(state, row)))
    if row.total < 1:
        title = f"Stay with the missing {number_text(1 - row.total)}"
        fixes.append(Fix(title if row.total else "Make it absorbing", {(state, state): REST}))
    for target in sorted(row.values, key=row.values.__getitem__, reverse=True)[:3]:
        left = 1 - (row.total - row.values[target])
        if left >= 0 and not row.rests and (target != state or row.total > 1):
            edge = "the self-loop" if target == state else f"→ {model.name_of(target)}"
            fixes.append(
                Fix(f"Set {edge} to the rest ({number_text(left)})", {(state, target): REST})
            )
    return fixes


def rescale_rows(model: Model, states: Collection[int]) -> Model:
    """Rescale each of these rows that can be, as for a matrix of counts."""
    rows = rows_of(model)
    formulas: dict[Edge, str] = {}
    for state in states:
        row = Row.of(model, rows[state])
        if not row.is_valid and len(row.values) == len(row.formulas):
            formulas |= _rescaled(state, row) if row.total else {(state, state): REST}
    return set_formulas(model, formulas)


def _rescaled(state: int, row: Row) -> dict[Edge, str]:
    weights = {target: text for target, text in row.formulas.items() if not is_rest(text)}
    if not any(map(has_parameters, weights.values())):
        return {(state, target): divided(text, row.total) for target, text in weights.items()}
    # Dividing by the sum of the formulas keeps the row valid wherever the sliders go.
    total = "+".join(operand(text, ("*", "/")) for text in weights.values())
    return {(state, y): f"{operand(text, ('*',))}/({total})" for y, text in weights.items()}


def transposed_fix(model: Model, built: Built) -> Fix | None:
    """For a matrix that was entered with its columns, not its rows, summing to 1."""
    columns = dict.fromkeys(model.ids, 0.0)
    for (_, target), value in built.values.items():
        columns[target] += float(value)
    if any(abs(total - 1) > FLOAT_NOISE for total in columns.values()):
        return None
    if any(map(is_rest, model.edges.values())):
        return None
    reversed_edges = {(target, source): text for (source, target), text in model.edges.items()}
    return Fix("Transpose: the columns sum to 1", dict.fromkeys(model.edges, "") | reversed_edges)
