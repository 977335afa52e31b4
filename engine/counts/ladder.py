"""The counts at which a rule is examined: some of every size, and those where it changes its ways.

A rule can treat one count differently from its neighbours only where a part of it crosses a
threshold, as `X/7` crosses 1000 in `if(X/7 == 1000, 0, X + 1)`. Those crossings are searched for.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from engine.arrays import Floats
from engine.counts.arithmetic import apply
from engine.counts.draws import FAMILIES
from engine.counts.rule import CEILING, Rule
from engine.expressions import Name, Node, Number, Operation, walk
from engine.expressions.operations import COMPARISONS

MOST_CROSSINGS = 12
_EVERY_SIZE = np.concatenate([np.arange(32.0), np.geomspace(32, CEILING, 97).round()])


def ladder(rule: Rule, *extra: float) -> Floats:
    return _with_neighbours(_rungs(rule), np.array(extra, dtype=np.float64))


def closed_in(function: Callable[[Floats], Floats], counts: Floats) -> tuple[Floats, Floats]:
    """Add counts until the first few changes of sign lie between neighbours. Gives values too."""
    values = function(counts)
    for _ in range(16):
        crossings = np.flatnonzero(np.abs(np.diff(np.sign(values))) > 0)[: 2 * MOST_CROSSINGS]
        gaps = crossings[np.diff(counts)[crossings] > 1]
        if not gaps.size:
            break
        between = np.setdiff1d(np.linspace(counts[gaps], counts[gaps + 1], 17).round(), counts)
        counts, order = np.unique(np.append(counts, between), return_index=True)
        values = np.append(values, function(between))[order]
    return counts, values


def _with_neighbours(counts: Floats, more: Floats) -> Floats:
    counts = np.union1d(counts, np.floor(np.abs(more))[:, None] + [-1, 0, 1])
    return counts[(counts >= 0) & (counts <= CEILING)]


@lru_cache(maxsize=8)
def _rungs(rule: Rule) -> Floats:
    constants = [float(node.value) for node in walk(rule.tree) if isinstance(node, Number)]
    counts = _with_neighbours(_EVERY_SIZE, np.array(constants))
    with np.errstate(all="ignore"):
        for part, threshold in _thresholds(rule.tree):
            tried, gaps = closed_in(partial(_gap, part, threshold), counts)
            crossings = np.flatnonzero(np.abs(np.diff(np.sign(gaps))) > 0)[: 2 * MOST_CROSSINGS]
            counts = _with_neighbours(counts, tried[crossings + 1])
    return counts


def _thresholds(node: Node) -> Iterator[tuple[Node, Node | float]]:
    """Inner parts come first, since an outer part can turn round where they cross 0."""
    if not isinstance(node, Operation):
        return
    for argument in node.arguments:
        yield from _thresholds(argument)
    if node.name in (*COMPARISONS, "min", "max", "Uniform"):
        yield from pairwise(node.arguments)
    elif node.name in FAMILIES:
        for argument, domain in zip(node.arguments, FAMILIES[node.name].domains, strict=True):
            if domain.high < np.inf:
                yield argument, domain.high
    elif node.name in ("+", "-", "log", "log2", "log10", "floor", "ceil", "round"):
        yield node, 0.0


def _gap(part: Node, threshold: Node | float, counts: Floats) -> Floats:
    return apply("-", [_typical(part, counts), _typical(threshold, counts)])


def _typical(node: Node | float, counts: Floats) -> Floats:
    """The value with each draw taken at its mean."""
    if isinstance(node, Name):
        return counts
    if not isinstance(node, Operation):
        return np.full(counts.size, float(node.value if isinstance(node, Number) else node))
    operands = [_typical(argument, counts) for argument in node.arguments]
    if node.name in FAMILIES:
        return FAMILIES[node.name].moments(*operands)[0]
    return apply(node.name, operands)
