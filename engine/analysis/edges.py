"""A chain as a list of edges with wide weights, and the removal of its thin parts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.analysis import graph
from engine.analysis.wide import Wide
from engine.arrays import Bools, Ints
from engine.progress import checkpoint

# A state is thin if removing it makes at most this many edges.
_THIN = 25
_MOST_ROUNDS = 150
_MOST_GROWTH = 3


@dataclass(frozen=True, eq=False)
class Edges:
    sources: Ints
    targets: Ints
    values: Wide
    size: int

    @classmethod
    def of(cls, moves: graph.Matrix) -> "Edges":
        sources, targets, values = graph.entries(moves)
        return cls(sources, targets, Wide.of(values), moves.shape[0])

    def __getitem__(self, chosen: Bools | Ints) -> "Edges":
        return Edges(self.sources[chosen], self.targets[chosen], self.values[chosen], self.size)

    def __add__(self, other: "Edges") -> "Edges":
        return Edges(
            np.concatenate([self.sources, other.sources]),
            np.concatenate([self.targets, other.targets]),
            self.values.joined(other.values),
            max(self.size, other.size),
        )

    def among(self, states: Ints) -> "Edges":
        """The edges between these states, which are numbered afresh in the order given."""
        places = np.full(self.size, -1, dtype=np.int32)
        places[states] = np.arange(len(states))
        moved = Edges(places[self.sources], places[self.targets], self.values, len(states))
        return moved[(moved.sources >= 0) & (moved.targets >= 0)]

    def pattern(self) -> graph.Matrix:
        ones = np.ones(len(self.sources))
        return graph.from_entries(self.sources, self.targets, ones, self.size)

    def merged(self) -> "Edges":
        """With parallel edges added up, and loops dropped."""
        kept = self[self.sources != self.targets]
        keys = kept.sources.astype(np.int64) * self.size + kept.targets
        pairs, groups = np.unique(keys, return_inverse=True)
        return Edges(
            *np.divmod(pairs, self.size), kept.values.totals(groups, len(pairs)), self.size
        )


def _fill(edges: Edges) -> Ints:
    leaving = np.bincount(edges.sources, minlength=edges.size)
    return leaving * np.bincount(edges.targets, minlength=edges.size)


def _bypassed(edges: Edges, removed: Bools) -> tuple[Edges, Edges]:
    """The edges without these unconnected states, and the time in each per time before it."""
    into, out = edges[removed[edges.targets]], edges[removed[edges.sources]]
    out = out[np.argsort(out.sources, kind="stable")]
    times = into.values / out.values.totals(out.sources, edges.size)[into.targets]
    fans = np.bincount(out.sources, minlength=edges.size)[into.targets]
    first = np.repeat(np.arange(len(fans)), fans)
    offsets = np.searchsorted(out.sources, into.targets) - np.cumsum(fans) + fans
    second = offsets[first] + np.arange(len(first))
    values = times[first] * out.values[second]
    bypasses = Edges(into.sources[first], out.targets[second], values, edges.size)
    rest = edges[~removed[edges.sources] & ~removed[edges.targets]]
    return (rest + bypasses).merged(), Edges(into.sources, into.targets, times, edges.size)


def weights_by_core(edges: Edges, solve_core: Callable[[Edges], Wide]) -> Wide:
    """Stationary weights of an irreducible chain, whose tails and paths are first eliminated."""
    thin = _fill(edges) <= _THIN
    near = thin[edges.sources] | thin[edges.targets]
    settled, active = edges[~near], edges[near]
    most_edges = _MOST_GROWTH * len(active.sources)
    priorities = np.random.default_rng(0).random(edges.size)
    remaining, rounds = np.ones(edges.size, dtype=np.bool_), list[Edges]()
    while len(rounds) < _MOST_ROUNDS and len(active.sources) <= most_edges:
        checkpoint()
        fill = _fill(active)
        removed, ranks = thin & (fill > 0) & (fill <= _THIN), fill + priorities
        rivals = active[removed[active.sources] & removed[active.targets]]
        later = ranks[rivals.sources] > ranks[rivals.targets]
        removed[np.where(later, rivals.sources, rivals.targets)] = False
        if not removed.any():
            break
        active, times = _bypassed(active, removed)
        remaining &= ~removed
        rounds.append(times)
    core, weights = np.flatnonzero(remaining), Wide.of(remaining)
    if len(core) > 1:
        weights[core] = solve_core((settled + active).among(core))
    for times in reversed(rounds):
        found = (weights[times.sources] * times.values).totals(times.targets, edges.size)
        weights[found.positive] = found[found.positive]
    return weights
