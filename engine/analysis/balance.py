"""Detailed balance, π(x) P(x, y) = π(y) P(y, x), within the closed classes.

It holds exactly when every edge has a reverse and every loop is as likely one way round as the
other (Kolmogorov's criterion). So the test needs no stationary distribution.
"""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import reduce

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.classes import classes
from engine.analysis.stationary import stationary
from engine.analysis.trees import imbalances, tree_weights
from engine.analysis.wide import DECIMALS, Wide
from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain, ExactRows
from engine.progress import checkpoint

TOLERANCE = 1e-11
_ROUNDING_PER_EDGE = 4e-16
_LOOP_SEARCH_ENTRIES = 200_000
_MOST_LOOP_TRIES = 12


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each two states of a closed class that are joined, once, with the entry in each direction."""

    sources: Ints
    targets: Ints
    there: Floats
    back: Floats


@dataclass(frozen=True)
class Loop:
    """States in order, the last leading to the first, with the product each way round."""

    states: tuple[int, ...]
    forwards: Fraction | Decimal
    backwards: Fraction | Decimal


@dataclass(frozen=True, eq=False)
class Balance:
    """If it fails there is one witness. If it holds, `tree` gives the order of the derivation."""

    pairs: Pairs
    tree: graph.Search
    one_way: tuple[int, int] | None = None
    loop: Loop | None = None

    @property
    def holds(self) -> bool:
        return self.one_way is None and self.loop is None

    @property
    def trivial(self) -> bool:
        """Whether every closed class is a single state, so that there is nothing to balance."""
        return not len(self.pairs.sources)


def _pairs(moves: graph.Matrix, recurrent: Bools) -> Pairs:
    sources, targets, there = graph.entries(moves)
    back = graph.values_at(moves, targets, sources)
    kept = recurrent[sources] & ((sources < targets) | (back == 0))
    return Pairs(sources[kept], targets[kept], there[kept], back[kept])


@per_chain
def balance(chain: Chain) -> Balance:
    found, moves = classes(chain), graph.moves_of(chain)
    pairs, tree = _pairs(moves, found.recurrent), graph.search(moves, found.roots)
    weights = tree_weights(moves, tree) if pairs.back.all() else None
    if weights is None:
        first = pairs.back.argmin()
        return Balance(pairs, tree, one_way=(int(pairs.sources[first]), int(pairs.targets[first])))
    errors = imbalances(weights, pairs.sources, pairs.targets, pairs.there, pairs.back)
    lengths = tree.depths[pairs.sources] + tree.depths[pairs.targets]
    failing = errors > TOLERANCE + _ROUNDING_PER_EDGE * lengths
    if chain.exact is not None and not failing.any():
        failing = _failing_exactly(chain.exact, pairs, tree)
    elif failing.any():
        # A loop through edges that only just pass could cancel one that only just fails.
        worst = min(errors.max(), 1e-6)
        failing = errors >= worst / 2
    if not failing.any():
        return Balance(pairs, tree)
    return Balance(pairs, tree, loop=_loop(chain, _short_loop(pairs, failing, chain.size)))


def exact_tree_weights(rows: ExactRows, tree: graph.Search) -> dict[int, Fraction]:
    weights: dict[int, Fraction] = {}
    for state, parent in zip(tree.order.tolist(), tree.parents[tree.order].tolist(), strict=True):
        checkpoint()
        ratio = rows[parent][state] / rows[state][parent] if parent >= 0 else Fraction(1)
        weights[state] = weights.get(parent, 1) * ratio
    return weights


def _failing_exactly(rows: ExactRows, pairs: Pairs, tree: graph.Search) -> Bools:
    sources, targets = pairs.sources, pairs.targets
    failing: Bools = (tree.parents[sources] != targets) & (tree.parents[targets] != sources)
    weights = exact_tree_weights(rows, tree) if failing.any() else {}
    for index in np.flatnonzero(failing):
        checkpoint()
        x, y = int(sources[index]), int(targets[index])
        failing[index] = weights[x] * rows[x][y] != weights[y] * rows[y][x]
    return failing


def _short_loop(pairs: Pairs, failing: Bools, size: int) -> list[int]:
    """One failing edge, closed by the shortest path of balanced edges that a few searches find."""
    ends = np.stack([pairs.sources, pairs.targets])
    sound, unsound = ends[:, ~failing], ends[:, failing]
    links = graph.from_entries(sound.ravel(), sound[::-1].ravel(), np.ones(sound.size), size)
    unsound = np.concatenate([unsound, unsound[::-1]], axis=1)
    origins = np.unique(unsound[0])
    tries = min(max(2, _LOOP_SEARCH_ENTRIES // sound.size), _MOST_LOOP_TRIES, len(origins))
    loops = []
    for origin in origins[np.linspace(0, len(origins) - 1, tries).astype(int)]:
        checkpoint()
        found = graph.search(links, np.array([origin]))
        others = unsound[1, unsound[0] == origin]
        loops.append(found.path_to(int(others[found.depths[others].argmin()])))
        if len(loops[-1]) == 3:
            break
    path = min(loops, key=len)
    # A failing edge between two states of the path closes a shorter loop.
    places = np.full(size, -1)
    places[path] = np.arange(len(path))
    firsts, lasts = places[unsound]
    spans = np.where((firsts >= 0) & (lasts > firsts), lasts - firsts, size)
    return path[firsts[spans.argmin()] : lasts[spans.argmin()] + 1]


def _loop(chain: Chain, states: list[int]) -> Loop:
    """Written from its first state, in its likelier direction."""
    first = states.index(min(states))
    states = states[first:] + states[:first]
    following = [*states[1:], states[0]]

    def product(sources: list[int], targets: list[int]) -> Fraction | Decimal:
        if (rows := chain.exact) is not None:
            return reduce(Fraction.__mul__, map(lambda x, y: rows[x][y], sources, targets))
        values = graph.values_at(chain.matrix, np.array(sources), np.array(targets))
        return reduce(DECIMALS.multiply, map(Decimal, values.tolist()))

    forwards, backwards = product(states, following), product(following, states)
    if forwards < backwards:
        return Loop((states[0], *states[:0:-1]), backwards, forwards)
    return Loop(tuple(states), forwards, backwards)


def flows(chain: Chain) -> tuple[Wide, Wide, Floats]:
    """For each pair, the stationary flow there, the flow back, and the net flow there."""
    result, shares = balance(chain), stationary(chain).shares
    there = shares[result.pairs.sources] * result.pairs.there
    back = shares[result.pairs.targets] * result.pairs.back
    net = there.floats - back.floats
    net[result.holds | (np.abs(net) <= 1e-13 * there.floats)] = 0
    return there, back, net
