"""Parts of a diagram that are brought forward, and where a hopping token is."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Ints
from engine.diagram.curves import point_at
from engine.diagram.placement import with_labels_placed
from engine.diagram.shapes import Diagram
from engine.diagram.wording import Label, Measure
from engine.model import Edge
from engine.presentation.numbers import number_text

_MOST_LABELS = 80
_MOST_FLOWS = 600


def of_edges(diagram: Diagram, edges: Collection[Edge]) -> Diagram:
    """These edges at full strength, where they already run."""
    chosen = np.zeros(len(diagram.edges), dtype=bool)
    chosen[[diagram.index[edge] for edge in edges if edge in diagram.index]] = True
    return replace(diagram.only(chosen), opacities=np.ones(np.count_nonzero(chosen)))


def of_states(diagram: Diagram, states: Collection[int]) -> Diagram:
    """The edges into and out of these states, with their labels placed afresh."""
    indices = np.array([diagram.nodes.index[state] for state in states], dtype=int)
    part = diagram.only(diagram.touching(indices))
    leaving = np.isin(part.sources, indices)
    part = replace(part, opacities=np.where(leaving, 1.0, 0.6))
    return _labelled(part, np.argsort(-np.nan_to_num(part.weights) - leaving), ~leaving)


def of_flows(diagram: Diagram, flows: Mapping[Edge, float], measure: Measure) -> Diagram:
    """The edges that carry the largest net flows, as wide as those flows and labelled with them."""
    carrying = (edge for edge in flows if flows[edge] > 0)
    part = of_edges(diagram, sorted(carrying, key=flows.__getitem__)[-_MOST_FLOWS:])
    amounts = np.array([flows[edge] for edge in part.edges])
    labels = tuple(Label(number_text(amount, 3)) for amount in amounts)
    sizes = np.array([label.size(measure) for label in labels], dtype=complex)
    weights = 1.3 * amounts / amounts.max(initial=0)
    part = replace(part, weights=weights, labels=labels, label_sizes=sizes)
    return _labelled(part, np.argsort(-amounts))


def _labelled(part: Diagram, by_importance: Ints, from_end: Bools | None = None) -> Diagram:
    wanted = np.zeros(len(part.edges), dtype=bool)
    wanted[by_importance[:_MOST_LABELS]] = True
    return with_labels_placed(part, wanted, from_end) if part.edges else part


def token_position(diagram: Diagram, edge: Edge, progress: float, run: int) -> complex:
    """A token leaves its seat, follows the edge, and takes a seat under the target's name."""
    nodes = diagram.nodes
    side = (run + 1) // 2 * (-1) ** run
    direction = np.exp(1j * (np.pi / 2 + 0.55 * side))
    start, end = (nodes.rim_points(nodes.index[state], direction, beyond=-3) for state in edge)
    if edge not in diagram.index:
        return complex(start + progress * (end - start))
    # Runs on the same edge keep different paces, so that none hides another.
    curve, t = diagram.curves[diagram.index[edge]], progress ** (1 + 0.3 * (run % 4))
    detours = (start - curve[0]) * (1 - t) ** 8 + (end - curve[3]) * t**8
    return complex(point_at(curve, t) + detours)
