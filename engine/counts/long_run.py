"""The stationary distributions of a count model, and the chance of ending in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.analysis import graph
from engine.analysis.leaving import Leaving
from engine.analysis.stationary import stationary
from engine.arrays import Floats, Ints, Sparse
from engine.chain import Chain, NumberedStates
from engine.counts.cuts import (
    DEPTHS,
    WORST_ERROR,
    Cut,
    cut,
    doubling_cuts,
    doubling_ranges,
    widened,
)
from engine.counts.detail import Sketch
from engine.counts.law import step_law
from engine.counts.rule import Origin, Rule
from engine.counts.tail import Fate
from engine.counts.verdict import Survey, Verdict, shared, survey

_BALANCE_TOLERANCE = 1e-8
_ONE_WELL_DEPTH = 50.0


@dataclass(frozen=True)
class Imbalance:
    """Two counts, and the long-run flow each way between them."""

    source: int
    target: int
    there: float
    back: float


@dataclass(frozen=True, eq=False)
class Settled:
    """A closed class's stationary law. `error` estimates the total error of its probabilities.

    `leak` is the flow out of the cut, which `chain` sends back to the middle of the class.
    """

    counts: Ints
    probabilities: Floats
    chain: Chain | None = None
    error: float = 0.0
    leak: float = 0.0
    period: int = 1

    @property
    def mean(self) -> float:
        return float(self.probabilities @ self.counts)

    @property
    def variance(self) -> float:
        return float(self.probabilities @ (self.counts - self.mean) ** 2)

    @cached_property
    def flows(self) -> Sparse:
        assert self.chain is not None
        return self.chain.sparse.multiply(self.probabilities[:, None]).tocsr()

    @cached_property
    def imbalance(self) -> Imbalance | None:
        """The largest failure of detailed balance that the cut and rounding cannot explain."""
        if self.chain is None:
            return None
        back = self.flows.T.tocsr()
        excess = (self.flows * (1 - _BALANCE_TOLERANCE) - back).tocoo()
        worst = int(np.argmax(excess.data))
        if excess.data[worst] <= 100 * self.leak + 1e-19:
            return None
        pair = excess.row[worst], excess.col[worst]
        source, target = self.counts[list(pair)].tolist()
        return Imbalance(source, target, float(self.flows[pair]), float(back[pair]))


@dataclass(frozen=True, eq=False)
class LongRun:
    """`classes` has a law for each closed class that has one, or None where it is out of reach.

    `weights` is the chance of ending in each, and `lost` the chance of ending in none: of
    exploding, or wandering. They are NaN if they could not be found. `high` is the cut for them.
    """

    survey: Survey
    classes: tuple[Settled | None, ...]
    weights: Floats
    lost: float
    error: float = 0.0
    high: int | None = None

    @cached_property
    def mixture(self) -> tuple[Ints, Floats] | None:
        """The long-run share of time at each count. It sums to 1 less `lost`."""
        laws = [each for each in self.classes if each is not None]
        if len(laws) < len(self.classes) or np.isnan(self.lost):
            return None
        counts = np.concatenate([np.zeros(0, np.int64), *(each.counts for each in laws)])
        parts = (
            weight * each.probabilities for weight, each in zip(self.weights, laws, strict=True)
        )
        order = np.argsort(counts)
        return counts[order], np.concatenate([[], *parts])[order]


@shared
def long_run(rule: Rule, origin: Origin) -> LongRun:
    found = survey(rule, origin)
    sets = found.finite_sets
    laws = [_settled(found, members, endless=False) for members in sets]
    endless = found.endless_set
    if endless is not None and found.verdict is Verdict.SETTLES:
        laws.append(_settled(found, endless, endless=True))
    returning = found.tail.fate in (Fate.RETURNS, Fate.RETURNS_SLOWLY)
    if found.verdict is Verdict.UNDECIDED:
        return LongRun(found, tuple(laws), np.full(len(laws), np.nan), np.nan)
    if not sets or (returning and len(found.structure.closed) == 1):
        return LongRun(found, tuple(laws), np.ones(len(laws)), 1.0 - len(laws))
    weights, error, high = _chances_of_ending(found, sets)
    rest = max(1 - float(weights.sum()), 0.0) if error <= WORST_ERROR else np.nan
    if len(laws) > len(sets):
        weights, rest = np.append(weights, rest), 0 * rest
    elif endless is None and found.tail.fate is not Fate.ESCAPES:
        error, rest = max(error, rest), 0 * rest
    if not error <= WORST_ERROR:
        weights, rest = weights * np.nan, np.nan
    return LongRun(found, tuple(laws), weights, rest, error, high)


def _chances_of_ending(found: Survey, sets: list[Ints]) -> tuple[Floats, float, int | None]:
    endless = found.endless_set if found.endless_set is not None else np.zeros(0, np.int64)
    starts = [count for count, _ in found.origin]
    labels = np.full(found.structure.size + 1, -1)
    labels[endless] = len(sets)
    for label, members in enumerate(sets):
        labels[members] = label

    def measure(each: Cut) -> Floats:
        """The chance of each set, then of the rest, then of a trap made by leaving steps out."""
        own = np.append(labels[np.minimum(each.counts, labels.size - 1)], len(sets))
        moves, start = graph.moves_of(each.chain), each.spread(found.origin)
        passing = graph.can_reach(moves, own >= 0) & (own < 0)
        visits = np.zeros(start.size)
        visits[passing] = Leaving.of(moves, passing).visits(start[passing]).floats
        ends = np.where(passing, 0, start + np.minimum(visits, 1e300) @ moves)
        return np.bincount(own % (len(sets) + 2), ends, len(sets) + 2).astype(np.float64)

    for depth in DEPTHS:
        cuts = doubling_cuts(found, starts, depth)
        result = widened(cuts, measure, lambda new, old: float(np.abs(new - old).max()))
        if result is None:
            break
        is_whole = abs(result.answer.sum() - 1) < 1e-9
        if is_whole and (result.answer[-1] < 1e-12 or found.tail.fate is Fate.STAYS):
            return result.answer[:-2], result.error, result.cut.high
    return np.full(len(sets), np.nan), np.inf, None


def _settled(found: Survey, members: Ints, *, endless: bool) -> Settled | None:
    if members.size == 1 and not endless:
        return Settled(members, np.ones(1))
    wells = [point for point in found.drift.fixed_points if point.slope < 0]
    anchor, size = _anchor(found, members, endless=endless), found.structure.size

    def ranges() -> Iterator[tuple[int, int]]:
        if not endless:
            yield int(members[0]), int(members[-1])
        elif len(wells) == 1 and wells[0].stable and anchor >= size:
            law = step_law(found.rule, anchor, Sketch())
            variance = law.atoms.mean(law.changes**2)[0] / (1 - (1 + wells[0].slope) ** 2)
            reach = 7.5 * np.sqrt(variance) + 16
            while True:
                yield max(int(anchor - reach), 0), int(min(anchor + reach, found.structure.highest))
                reach *= 1.2 if reach < 10 * np.sqrt(variance) else 2
        else:
            yield from doubling_ranges(found)

    # The weights of two wells can hang on steps that are too rare to matter otherwise.
    for depth in (_ONE_WELL_DEPTH, DEPTHS[1])[len(wells) > 1 :]:
        cuts = (cut(found.rule, [anchor], *ends, depth) for ends in ranges())
        result = widened(cuts, lambda each: _law_on(each, anchor), _distance)
        if result is None:
            break
        if (law := result.answer) is not None:
            error = max(result.error, law.error)
            if error > WORST_ERROR:
                break
            period = _period(result.cut, anchor)
            return Settled(law.counts, law.probabilities, law.chain, error, law.leak, period)
    return None


def _anchor(found: Survey, members: Ints, *, endless: bool) -> int:
    """A count of the class, near where its runs gather."""
    wells = [point.position for point in found.drift.fixed_points if point.slope < 0]
    shape = found.structure
    if endless and (not members.size or (wells and wells[0] >= shape.size)):
        middle = int(wells[0]) if wells else shape.size
        return middle + (shape.residue - middle) % shape.spacing
    return int(members[np.argmin(np.abs(members - (wells[0] if wells else 0)))])


def _law_on(each: Cut, anchor: int) -> Settled | None:
    """None if leaving out rare steps has split the class."""
    matrix, size = each.chain.sparse, each.counts.size
    leaks = matrix[:size, [size]].toarray().ravel()
    leaking = np.flatnonzero(leaks)
    back = np.repeat(each.places([anchor]), leaking.size)
    returned = type(matrix)((leaks[leaking], (leaking, back)), shape=(size, size))
    chain = Chain((matrix[:size, :size] + returned).tocsr(), NumberedStates(size))
    law = stationary(chain)
    if not law.unique:
        return None
    shares = law.within
    return Settled(
        each.counts, shares, chain, float(shares @ each.overshoots), float(shares @ leaks)
    )


def _distance(new: Settled | None, old: Settled | None) -> float:
    if new is None or old is None:
        return 0.0 if new is old else np.inf
    _, places = np.unique(np.append(new.counts, old.counts), return_inverse=True)
    gaps = np.bincount(places, np.append(new.probabilities, -old.probabilities))
    return max(float(np.abs(gaps).sum()), new.error)


def _period(each: Cut, anchor: int) -> int:
    inner = each.chain.sparse[:-1, :-1]
    if inner.diagonal().any():
        return 1
    depths = graph.search(inner, each.places([anchor])).depths
    sources, targets, _ = graph.entries(inner)
    return max(int(np.gcd.reduce((depths[sources] + 1 - depths[targets]).astype(np.int64))), 1)
