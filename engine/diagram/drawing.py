"""From a model to its diagram: a quick sketch first, then a refinement that avoids collisions."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.building import Built, build
from engine.chain import Kind
from engine.diagram.curves import Points
from engine.diagram.placement import with_labels_placed, worth_labelling
from engine.diagram.routing import UP, natural_bends, routed
from engine.diagram.shapes import Diagram, Nodes, is_tangled
from engine.diagram.wording import Label, Measure, edge_labels, estimated_width
from engine.model import Edge, Model


def draw(model: Model, measure: Measure = estimated_width) -> Diagram:
    """The finished picture of a laid-out model, for export. Edges of value 0 are left out."""
    built = build(model)
    rough = sketch(model, built, edge_labels(model, built, notes=False), measure)
    return refined(rough.only(rough.weights != 0))


def refined(diagram: Diagram) -> Diagram:
    if not diagram.edges:
        return diagram
    return with_labels_placed(routed(diagram), worth_labelling(diagram))


def centres_of(model: Model) -> Points:
    positions = model.layout.positions
    return np.array([complex(*positions[state]) for state in model.ids], dtype=complex)


def sketch(model: Model, built: Built, labels: tuple[Label, ...], measure: Measure) -> Diagram:
    """A diagram with plain curves and no labels placed, in time proportional to its size."""
    nodes = Nodes.around(model.ids, model.names, centres_of(model), measure)
    edges, size = tuple(model.edges), len(nodes.ids)
    sources = np.array([nodes.index[source] for source, _ in edges], dtype=int)
    targets = np.array([nodes.index[target] for _, target in edges], dtype=int)
    loops = sources == targets
    values = np.array([float(built.values.get(edge, np.nan)) for edge in edges])
    largest = np.nan_to_num(values).max(initial=0) if model.kind is Kind.RATES else 1
    weights = np.minimum(values / (largest or 1), 1)
    is_dense = is_tangled(size, int(np.count_nonzero(~loops)))
    paired = np.array([edge[::-1] in model.edges for edge in edges], dtype=bool) & ~loops
    sizes = {label: label.size(measure) for label in set(labels)}
    lengths = np.abs(nodes.centres[targets] - nodes.centres[sources])
    by_hand = np.array([model.layout.bends.get(edge, np.nan) for edge in edges])
    natural = np.where(loops, UP, natural_bends(lengths, paired))
    return Diagram(
        nodes=nodes,
        edges=edges,
        sources=sources,
        targets=targets,
        weights=weights,
        opacities=_faded(weights, sources, loops, size) if is_dense else np.ones(len(edges)),
        bends=np.where(np.isnan(by_hand), natural, by_hand),
        bent_by_hand=~np.isnan(by_hand),
        paired=paired,
        labels=labels,
        label_sizes=np.array([sizes[label] for label in labels], dtype=complex),
        label_places=np.full(len(edges), 0.5),
        label_sides=np.ones(len(edges)),
        labelled=np.zeros(len(edges), dtype=bool),
        is_dense=is_dense,
    )


def _faded(weights: Floats, sources: Ints, loops: Ints, size: int) -> Floats:
    """Edges fade against the strongest way out of their state, and more the more there are."""
    strengths = np.nan_to_num(weights, nan=1)
    strongest = np.full(size, 1e-300)
    np.maximum.at(strongest, sources, strengths * ~loops)
    shares = np.minimum(strengths, strongest[sources]) / strongest[sources]
    crowding = max(len(weights) / size / 6, 1)
    faintest = max(0.45 / crowding, 0.05) if size > 5 else 0.7
    opacities: Floats = faintest + (crowding**-0.1 - faintest) * shares ** (0.6 * crowding)
    return np.where(loops, 1.0, opacities)


def following(diagram: Diagram, previous: Diagram) -> Diagram:
    """A sketch that keeps an earlier diagram's routes and label places until it is refined."""
    earlier = np.array([previous.index.get(edge, -1) for edge in diagram.edges], dtype=int)
    known = earlier >= 0
    if not known.any():
        return diagram
    same_route = known & ~diagram.bent_by_hand & (diagram.paired == previous.paired[earlier])
    return replace(
        diagram,
        bends=np.where(same_route, previous.bends[earlier], diagram.bends),
        label_places=np.where(known, previous.label_places[earlier], diagram.label_places),
        label_sides=np.where(known, previous.label_sides[earlier], diagram.label_sides),
        labelled=np.where(known, previous.labelled[earlier], True),
    )


def has_same_geometry(first: Diagram, second: Diagram) -> bool:
    """Whether refining one would give the routes and label places of the other."""

    def measures(diagram: Diagram) -> list[Floats | Points | Bools]:
        nodes, by_hand = diagram.nodes, np.where(diagram.bent_by_hand, diagram.bends, np.inf)
        return [nodes.centres, nodes.halves, by_hand, diagram.label_sizes, worth_labelling(diagram)]

    same_graph = (first.edges, first.nodes.ids) == (second.edges, second.nodes.ids)
    return same_graph and all(map(np.array_equal, measures(first), measures(second)))


def moved(diagram: Diagram, states: Ints, offset: complex) -> Diagram:
    centres = diagram.nodes.centres.copy()
    centres[states] += offset
    return replace(diagram, nodes=replace(diagram.nodes, centres=centres))


def bent(diagram: Diagram, edge: Edge, bend: float) -> Diagram:
    chosen = np.arange(len(diagram.edges)) == diagram.index[edge]
    bends = np.where(chosen, bend, diagram.bends)
    return replace(diagram, bends=bends, bent_by_hand=diagram.bent_by_hand | chosen)
