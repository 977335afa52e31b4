"""Which counts a rule can reach from its start, and which sets of them it can never leave.

The small counts are a graph of possible steps, however unlikely. All larger counts are one more
node, whose steps are sampled along a ladder up to the ceiling.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.graph import can_reach, mask, search
from engine.arrays import Bools, Floats, Ints, Sparse
from engine.counts.atoms import TooWideError
from engine.counts.detail import ENDLESS, Exact, Extremes
from engine.counts.ladder import ladder
from engine.counts.law import Law, step_law, step_laws
from engine.counts.likelihood import log_probabilities
from engine.counts.rule import CEILING, Rule

_FIRST_SIZE = 128
_LARGEST_SIZE = 2**17
_MOST_LISTED_STEPS = 3_000_000
_ORDINARY = 3


@dataclass(frozen=True, eq=False)
class Structure:
    """Node `size` of the graph stands for every count from `size` up.

    `reached` and each of `closed` are nodes in order. `highest` is the largest count that can be
    reached, or infinity. Large counts leave `residue` on division by `spacing`. `doubt` says why
    the graph may be missing something, if it may.
    """

    size: int
    graph: Sparse
    reached: Ints
    closed: tuple[Ints, ...]
    highest: float
    residue: int
    spacing: int
    doubt: str = ""

    @property
    def is_open(self) -> bool:
        """Whether counts beyond the graph can be reached."""
        return bool(self.reached[-1] == self.size)

    def leads_to(self, nodes: Sequence[int] | Ints, barred: Sequence[int] | Ints = ()) -> Bools:
        """From which nodes one of `nodes` can be reached, without setting out from a barred one."""
        size = self.size + 1
        return can_reach(self.graph, mask(nodes, size), ~mask(barred, size))


def structure(rule: Rule, starts: Sequence[int], marked: Sequence[int] = ()) -> Structure:
    """Raises a RuleError if the rule fails at a count that it can reach from these starts."""
    rungs = step_law(rule, ladder(rule, *starts, *marked), Extremes())
    lows = rungs.atoms.reduce(np.minimum, rungs.atoms.values, np.inf)
    highs = rungs.atoms.reduce(np.maximum, rungs.atoms.values, 0)
    counts = rungs.counts
    barriers = counts[(np.maximum.accumulate(highs) <= counts) & (counts >= max(starts))]
    barriers = barriers[barriers < CEILING]
    highest = float(barriers[0]) if barriers.size else np.inf
    # The graph must take in each count at which the ways to move change.
    ways = np.where(rungs.faulty, _ORDINARY, (lows < counts) + 2 * (highs > counts))[
        counts <= highest
    ]
    changes = np.flatnonzero(np.diff(ways))
    landmarks = counts[changes + 1]
    floors = landmarks[(ways[changes + 1] % 2 == 0) | (ways[changes] % 2 == 0)]
    wanted = np.array([*landmarks, *marked, *starts, highest if highest <= 2048 else 0])
    size = _FIRST_SIZE + int(wanted[wanted < _LARGEST_SIZE].max())
    stuck = counts[: ways.size][ways == 0]
    sought = np.append(marked, stuck[stuck > 0])[:12]
    while True:
        found, is_dense = _on_graph(rule, starts, size, rungs, highest, sought[sought < size])
        if is_dense or size >= _LARGEST_SIZE:
            break
        size *= 8
    if found.is_open and (floors >= size).any():
        doubt = f"The rule changes its ways near X = {floors.max():,.0f}, too far out to list."
        return replace(found, doubt=doubt)
    return found


def _on_graph(
    rule: Rule, starts: Sequence[int], size: int, rungs: Law, highest: float, sought: Floats
) -> tuple[Structure, bool]:
    """Also says whether a larger graph is needless: this is closed, or is filling up steadily."""
    from scipy.sparse import csr_array

    counts = np.arange(float(size))
    laws, listed = [step_law(rule, counts, Extremes())], 0
    with suppress(TooWideError):
        for law in step_laws(rule, counts, Exact(40)):
            laws.append(law)
            if (listed := listed + law.atoms.rows.size) > _MOST_LISTED_STEPS:
                break
    sources = np.concatenate([law.counts[law.atoms.rows] for law in laws])
    targets = np.concatenate([law.atoms.values for law in laws])
    # A step to a target, or to a count that is never left, matters however unlikely it is.
    some = np.union1d(np.linspace(0, size - 1, 48).round(), np.minimum(starts[:16], size))
    tried, wanted = np.tile(some, sought.size), np.repeat(sought, some.size)
    possible = log_probabilities(rule, tried, wanted) > -np.inf
    sources, targets = np.append(sources, tried[possible]), np.append(targets, wanted[possible])

    def graph_of(sources: Floats, targets: Floats) -> Sparse:
        ends = tuple(np.minimum(each, size).astype(np.int32) for each in (sources, targets))
        return csr_array((np.ones(sources.size), ends), shape=(size + 1, size + 1))

    origins = np.unique(np.minimum(starts, size))
    graph = graph_of(sources, targets)
    reached = search(graph, origins).reached
    _check(laws, reached[:size])
    residue, spacing, is_dense = 0, 1, True
    if reached[size]:
        met = targets[reached[sources.astype(np.intp)] & (targets >= size // 2)]
        if met.max(initial=0) > highest:
            # A count between the rungs leaps the barrier.
            highest = np.inf
        unbounded = bool(((met >= ENDLESS / 1e3) & (met < ENDLESS * 1e3)).any())
        met = np.unique(np.append(met[met < CEILING], [each for each in starts if each >= size]))
        residue, spacing = _lattice(rule, met, rungs.counts, size, highest)
        is_dense = int(np.count_nonzero(np.diff(met) == spacing)) >= 8
        is_dense = is_dense or unbounded or max(starts) >= size
        beyond = _probes(rungs.counts, met[met >= size][:64], residue, spacing, size, highest)
        outside = step_law(rule, beyond if is_dense else met[met >= size][:64], Extremes())
        _check_beyond(rule, outside, size, spacing if is_dense else 0)
        returns = outside.atoms.values[outside.atoms.values < size]
        graph = graph + graph_of(np.full(returns.size, size), returns)
        reached = search(graph, origins).reached
        _check(laws, reached[:size])
    else:
        highest = float(np.flatnonzero(reached)[-1])
    nodes = np.flatnonzero(reached)
    closed = _closed_sets(graph, nodes)
    return Structure(size, graph, nodes, closed, highest, residue, spacing), is_dense


def _lattice(rule: Rule, met: Floats, rungs: Floats, size: int, highest: float) -> tuple[int, int]:
    """The sparsest evenly spaced counts that hold those met, and that large counts keep to."""
    first = int(met[0]) if met.size else 0
    spacing = int(np.gcd.reduce(np.diff(met).astype(np.int64))) or max(first, 1)
    while spacing > 1:
        counts = _probes(rungs, met[:1], first % spacing, spacing, size // 2, highest)
        law = step_law(rule, counts, Extremes())
        steps = law.changes[law.atoms.values < CEILING].astype(np.int64)
        finer = int(np.gcd.reduce(steps, initial=spacing))
        if finer == spacing:
            break
        spacing = finer
    return first % spacing, spacing


def _probes(
    rungs: Floats, met: Floats, residue: int, spacing: int, size: int, highest: float
) -> Floats:
    counts: Floats = np.append(rungs, size + spacing * np.arange(33))
    counts = np.union1d(counts - (counts - residue) % spacing, met)
    return counts[(counts >= size) & (counts <= highest) & (counts < CEILING)]


def _check(laws: list[Law], reached: Bools) -> None:
    for law in laws:
        law.check(np.flatnonzero(reached))


def _check_beyond(rule: Rule, law: Law, size: int, spacing: int) -> None:
    """Close in on the first count at which the rule fails, and name it."""
    low = size - spacing
    while spacing and law.faulty.any():
        first = int(np.argmax(law.faulty))
        low, high = law.counts[first - 1] if first else low, law.counts[first]
        if high - low <= spacing:
            break
        between = high - spacing * np.floor(np.linspace(0, (high - low) / spacing - 1, 64))
        law = step_law(rule, np.unique(between[between >= size]), Extremes())
        if law.faulty[0]:
            break
    law.check()


def _closed_sets(graph: Sparse, nodes: Ints) -> tuple[Ints, ...]:
    from scipy.sparse.csgraph import connected_components

    part = graph[nodes][:, nodes].tocoo()
    count, labels = connected_components(part, connection="strong")
    leaks = np.zeros(count, np.bool_)
    leaks[labels[part.row[labels[part.row] != labels[part.col]]]] = True
    order = np.argsort(labels, kind="stable")
    groups = np.split(nodes[order], np.cumsum(np.bincount(labels))[:-1])
    return tuple(sorted((groups[each] for each in np.flatnonzero(~leaks)), key=lambda set: set[0]))
