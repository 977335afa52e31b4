"""Deleting states and edges without breaking the rows that remain."""

from collections.abc import Collection

from engine.chain import Kind
from engine.edits.consistency import with_graph
from engine.edits.formulas import has_parameters, rows_of
from engine.edits.rows import Row
from engine.model import REST, Edge, Model


def remove(model: Model, states: Collection[int] = (), edges: Collection[Edge] = ()) -> Model:
    """A valid row gives what it loses to its `rest`, or else to its self-loop.

    If the self-loop is what goes, the largest edge takes its share.
    """
    states, edges = set(states), set(edges)
    kept = {
        edge: formula
        for edge, formula in model.edges.items()
        if edge not in edges and states.isdisjoint(edge)
    }
    if model.kind is Kind.STEPS:
        rows = rows_of(model)
        for source in sorted({x for x, _ in model.edges.keys() - kept.keys()} - states):
            left = {y: formula for y, formula in rows[source].items() if (source, y) in kept}
            before, after = Row.of(model, rows[source]), Row.of(model, left)
            # An edge that is 0 now may not be once a slider moves.
            varies = any(has_parameters(rows[source][y]) for y in rows[source].keys() - left.keys())
            if not before.is_valid or after.rests or (after.is_valid and not varies):
                continue
            if (source, source) not in edges:
                kept[source, source] = REST
            elif after.values:
                kept[source, after.largest] = REST
    return with_graph(model, kept, tuple(each for each in model.states if each.id not in states))


def make_absorbing(model: Model, states: Collection[int]) -> Model:
    kept = {edge: formula for edge, formula in model.edges.items() if edge[0] not in states}
    loops = {(state, state): REST for state in sorted(states) if model.kind is Kind.STEPS}
    return with_graph(model, kept | loops)
