"""Adding, retyping and bending edges."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from engine.chain import Kind
from engine.edits.consistency import with_graph
from engine.edits.formulas import divided, has_parameters
from engine.edits.rows import Row
from engine.errors import FormulaError, MarkovError
from engine.expressions import Name, Scalar, parse, walk
from engine.model import REST, Edge, Model, is_rest
from engine.presentation.numbers import formula_text

NO_LOOPS = "A chain with rates has no self-loops: it stays in a state until it leaves."


def add_edge(model: Model, edge: Edge) -> Model:
    """Add an edge with a share of its row that keeps a valid row valid."""
    source, target = edge
    if edge in model.edges:
        return model
    if model.kind is Kind.RATES:
        return set_formulas(model, {edge: "1"})
    changes = _making_room(Row.leaving(model, source), source, target)
    return set_formulas(model, {(source, end): formula for end, formula in changes.items()})


def _making_room(row: Row, source: int, target: int) -> dict[int, str]:
    if not row.is_valid:
        return {target: REST}
    # A fixed share would overflow the row somewhere along a slider, so such rows share their rest.
    varies = any(map(has_parameters, row.formulas.values()))
    if spare := sum(row.values[end] for end in row.rests):
        return {target: REST if varies else _about(spare / (len(row.rests) + 1))}
    donor = source if row.values.get(source) else row.largest
    if row.rests:
        return dict.fromkeys((donor, target), divided(row.formulas[donor], Fraction(2)))
    return {donor: REST, target: REST if varies else _about(row.values[donor] / 2)}


def _about(share: Scalar) -> str:
    return formula_text(Fraction(f"{float(share):.2g}"))


def set_formulas(model: Model, formulas: Mapping[Edge, str]) -> Model:
    """Write formulas as given, even if that leaves a draft. An empty one removes its edge."""
    edges = dict(model.edges)
    for edge, formula in formulas.items():
        if not formula.strip():
            edges.pop(edge, None)
        elif model.kind is Kind.RATES and edge[0] == edge[1]:
            raise MarkovError(NO_LOOPS)
        else:
            edges[edge] = formula.strip()
    return with_graph(model, edges)


def check_formula(formula: str, kind: Kind) -> None:
    """Raise a FormulaError for text that no value of its parameters could make into an edge."""
    if is_rest(formula):
        if kind is Kind.RATES:
            raise FormulaError("Rates have no total to fill. Type a rate.", (0, len(formula)))
        return
    for node in walk(parse(formula)):
        if isinstance(node, Name) and is_rest(node.name):
            raise FormulaError("“rest” stands alone, and takes what the row has left.", node.span)


def bend_edge(model: Model, edge: Edge, bend: float | None) -> Model:
    """Set how far an edge bows, or a self-loop's direction in degrees. None makes it automatic."""
    bends = {each: value for each, value in model.layout.bends.items() if each != edge}
    if bend is not None:
        bends[edge] = round(bend, 1)
    return replace(model, layout=replace(model.layout, bends=bends))
