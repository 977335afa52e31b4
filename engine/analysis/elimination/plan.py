"""The shape of a sparse elimination, worked out before any arithmetic.

The method is multifrontal (Duff and Reid). A front is a small dense matrix over some pivots and
their later neighbours, its border. What is left on the border passes to a parent front.
"""

from typing import NamedTuple

import numpy as np

from engine.analysis.elimination import Unsolved
from engine.analysis.elimination.ordering import elimination_groups
from engine.analysis.graph import index_arrays
from engine.arrays import Floats, Ints, Sparse
from engine.jit import kernel

_PANEL = 96
_MOST_PANELS = 12


class Plan(NamedTuple):
    """Front f covers states[starts[f] : starts[f + 1]], of which the first pivots[f] go.

    In `sequence`, each front directly follows its descendants, so their borders form a stack.
    """

    front_of: Ints
    starts: Ints
    states: Ints
    pivots: Ints
    children: Ints
    sequence: Ints
    stack_size: int


def front_work(plan: Plan) -> Floats:
    """The multiplications that each front takes."""
    work: Floats = plan.pivots * np.diff(plan.starts).astype(np.float64) ** 2
    return work


@kernel
def _fronts(
    links: Ints, neighbours: Ints, order: Ints, front_of: Ints, pivots: Ints, most_work: float
) -> tuple[Ints, Ints, Ints]:
    """Each front's start, states and parent. No states are returned if there is too much work."""
    count, size = len(pivots), len(order)
    starts = np.zeros(count + 1, dtype=np.int64)
    states = np.empty(4 * size, dtype=np.int32)
    seen = np.full(size, -1, dtype=np.int32)
    parents = np.full(count, -1, dtype=np.int32)
    eldest, siblings = parents.copy(), parents.copy()
    end = taken = 0
    for front in range(count):
        if end + size > len(states):
            states = np.concatenate((states, states))
        for place in range(taken, taken + pivots[front]):
            states[end] = order[place]
            end += 1
        taken += pivots[front]
        border = end
        for place in range(starts[front], border):
            for link in range(links[states[place]], links[states[place] + 1]):
                state = neighbours[link]
                if front_of[state] > front and seen[state] != front:
                    seen[state], states[end] = front, state
                    end += 1
        child = eldest[front]
        while child >= 0:
            for place in range(starts[child] + pivots[child], starts[child + 1]):
                state = states[place]
                if front_of[state] > front and seen[state] != front:
                    seen[state], states[end] = front, state
                    end += 1
            child = siblings[child]
        starts[front + 1] = end
        most_work -= pivots[front] * float(end - starts[front]) ** 2
        if most_work < 0:
            return starts, states[:0], parents
        if end > border:
            parent = count
            for place in range(border, end):
                parent = min(parent, front_of[states[place]])
            parents[front], siblings[front] = parent, eldest[parent]
            eldest[parent] = front
    return starts, states[:end], parents


@kernel
def _postorder(parents: Ints) -> Ints:
    count = len(parents)
    spans = np.ones(count, dtype=np.int32)
    for front in range(count):
        if parents[front] >= 0:
            spans[parents[front]] += spans[front]
    sequence, room = np.empty_like(spans), np.empty(count + 1, dtype=np.int32)
    room[-1] = count
    for front in range(count - 1, -1, -1):
        place = room[parents[front]] - 1
        room[parents[front]] -= spans[front]
        sequence[place], room[front] = front, place
    return sequence


def _panels(sizes: Ints) -> Ints:
    """Cut large groups of pivots into several fronts, which takes a third of the work."""
    pieces = np.minimum(-(-sizes // _PANEL), _MOST_PANELS)
    places = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    panels: Ints = (np.repeat(sizes, pieces) + places) // np.repeat(pieces, pieces)
    return panels


def planned(moves: Sparse, into: Sparse, most_work: float) -> Plan:
    """`into` is the transpose of `moves`."""
    links, neighbours = index_arrays(moves + into)
    groups = elimination_groups(links, neighbours, most_work)
    order = np.argsort(groups, kind="stable")
    pivots = _panels(np.bincount(groups))
    front_of = np.empty_like(groups)
    front_of[order] = np.repeat(np.arange(len(pivots)), pivots)
    starts, states, parents = _fronts.sized(20 * len(neighbours) + len(order))(
        links, neighbours, order, front_of, pivots, most_work
    )
    if not len(states):
        raise Unsolved
    sequence = _postorder.sized(3 * len(parents))(parents)
    borders = np.diff(starts) - pivots
    pushed = borders * (borders + 1)
    popped = np.bincount(parents + 1, pushed, len(parents) + 1)[1:]
    stack_size = int(np.cumsum((pushed - popped)[sequence]).max())
    children = np.bincount(parents + 1, minlength=len(parents) + 1)[1:]
    return Plan(front_of, starts, states, pivots, children, sequence, stack_size)
