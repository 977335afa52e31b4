"""New chains on the same diagram: the time reversal, and the Metropolis chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from engine.analysis import graph
from engine.analysis.balance import balance
from engine.analysis.classes import classes
from engine.analysis.exact import exact_long_run
from engine.analysis.stationary import stationary
from engine.chain import Chain, Kind
from engine.errors import LimitError, MarkovError
from engine.expressions.operations import bit_size
from engine.model import REST, Edge, Layout, Model
from engine.presentation.numbers import formula_text
from engine.start import weight_formulas, weight_values

_LONGEST_FRACTION_BITS = 200


@dataclass(frozen=True)
class Derived:
    """The new model, and what it drops, by index in the old chain."""

    model: Model
    dropped_states: tuple[int, ...] = ()
    dropped_edges: tuple[Edge, ...] = ()


def _redrawn(model: Model, edges: Mapping[Edge, str], kept: set[int], title: str) -> Model:
    positions = {id_: place for id_, place in model.layout.positions.items() if id_ in kept}
    drawn = Model(
        model.kind,
        tuple(state for state in model.states if state.id in kept),
        dict(edges),
        parameters=model.parameters,
        layout=Layout(positions),
        title=f"{model.title or 'Chain'}, {title}",
    )
    return drawn.with_used_parameters()


def _reversed_entries(chain: Chain) -> graph.Matrix:
    """π(y) P(y, x) / π(x) among the recurrent states. A generator's diagonal is left out."""
    shares, recurrent = stationary(chain).shares, classes(chain).recurrent
    matrix = chain.matrix if chain.kind is Kind.STEPS else graph.moves_of(chain)
    sources, targets, values = graph.entries(matrix)
    kept = recurrent[sources]
    sources, targets = sources[kept], targets[kept]
    turned = (shares[sources] * values[kept] / shares[targets]).floats
    if not (turned.all() and np.isfinite(turned).all()):
        raise LimitError("The reversed chain has an entry too small or too large to work with.")
    return graph.from_entries(targets, sources, turned, chain.size)


def time_reversed(model: Model, chain: Chain) -> Derived:
    """The chain as seen in a film played backwards. Transient states have no part in it."""
    recurrent, ids = classes(chain).recurrent, model.ids
    states, dropped = np.flatnonzero(recurrent), tuple(np.flatnonzero(~recurrent).tolist())
    title = "reversed in time"
    if model.arrays is not None:
        names = chain.states if not dropped else [chain.states[state] for state in states.tolist()]
        block = graph.restricted(_reversed_entries(chain), states)
        made = Model.from_chain(Chain.from_matrix(block, names, chain.kind))
        return Derived(replace(made, title=f"{model.title or 'Chain'}, {title}"), dropped)
    kept = {ids[state] for state in states.tolist()}
    sources, targets, values = graph.entries(_reversed_entries(chain))
    places = list(zip(sources.tolist(), targets.tolist(), strict=True))
    entries: Sequence[float | Fraction] = values.tolist()
    if chain.exact is not None and balance(chain).holds:
        entries = [chain.exact[x][y] for x, y in places]
    elif chain.exact is not None and (exact := exact_long_run(chain, {0: Fraction(1)})):
        fractions = [exact.shares[y] * chain.exact[y][x] / exact.shares[x] for x, y in places]
        if max(map(bit_size, fractions)) <= _LONGEST_FRACTION_BITS:
            entries = fractions
    edges = {
        (ids[x], ids[y]): formula_text(entry) for (x, y), entry in zip(places, entries, strict=True)
    }
    return Derived(_redrawn(model, edges, kept, title), dropped)


def _as_fraction(value: Fraction | float) -> Fraction:
    return value if isinstance(value, Fraction) else Fraction(repr(value))


def metropolis(model: Model, chain: Chain, text: str) -> Derived:
    """Propose this chain's moves, and accept each with min(1, w(y) P(y, x) / (w(x) P(x, y)))."""
    if model.arrays is not None:
        raise LimitError(
            "The Metropolis chain is built on a diagram, and this is too large to draw."
        )
    typed, ids = weight_values(model, weight_formulas(model, text)), model.ids
    if missing := [id_ for id_ in ids if not typed.get(id_)]:
        raise MarkovError(
            f"Every state needs a weight above 0. “{model.name_of(missing[0])}” has none."
        )
    weights = [_as_fraction(typed[id_]) for id_ in ids]
    sources, targets, values = (part.tolist() for part in graph.entries(graph.moves_of(chain)))
    proposals = {
        (x, y): chain.exact[x][y] if chain.exact else _as_fraction(value)
        for x, y, value in zip(sources, targets, values, strict=True)
    }
    edges, totals = {}, [Fraction(0)] * chain.size
    for (x, y), proposed in proposals.items():
        if (y, x) in proposals:
            accepted = min(proposed, weights[y] * proposals[y, x] / weights[x])
            edges[ids[x], ids[y]] = formula_text(accepted)
            totals[x] += accepted
    if chain.kind is Kind.STEPS:
        edges |= {(id_, id_): REST for id_, total in zip(ids, totals, strict=True) if total < 1}
    one_way = tuple((x, y) for x, y in proposals if (y, x) not in proposals)
    return Derived(_redrawn(model, edges, set(ids), "Metropolis"), dropped_edges=one_way)
