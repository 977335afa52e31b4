"""What happens in the transient states before the chain enters a closed class for good."""

from dataclasses import dataclass

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.classes import classes
from engine.analysis.leaving import Leaving
from engine.analysis.wide import Wide
from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain
from engine.progress import checkpoint

VISITS_LIMIT = 200
CLASSES_LIMIT = 12


@dataclass(frozen=True, eq=False)
class Absorption:
    """Each vector runs over the `transient` states as starts. A part past its limit is None."""

    transient: Ints
    mean: Wide
    by_class: list[Wide] | None
    visits_to: list[Wide] | None


def visits_to_each(system: Leaving, size: int) -> list[Wide]:
    """The columns of the fundamental matrix."""
    return [system.totals(unit) for unit in np.eye(size)]


@per_chain
def absorption(chain: Chain) -> Absorption:
    found, moves = classes(chain), graph.moves_of(chain)
    inside: Bools = ~found.recurrent
    system, size = Leaving.of(moves, inside), int(inside.sum())

    def chances(label: int) -> Wide:
        checkpoint(label / found.closed_count)
        if found.closed_count == 1:
            return Wide.of(np.ones(size))
        return system.totals(graph.sums_into(moves, found.labels == label)[inside])

    few = found.closed_count <= CLASSES_LIMIT or chain.size <= VISITS_LIMIT
    return Absorption(
        np.flatnonzero(inside),
        system.totals(np.ones(size)),
        list(map(chances, range(found.closed_count))) if few else None,
        visits_to_each(system, size) if size <= VISITS_LIMIT else None,
    )


def visits_from(chain: Chain, start: Floats) -> Wide:
    """The expected steps or time in each transient state."""
    inside = ~classes(chain).recurrent
    return Leaving.of(graph.moves_of(chain), inside).visits(start[inside])
