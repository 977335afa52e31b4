"""A count model cut down to a finite chain, and cuts that widen until an answer stops moving."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

from engine.analysis.graph import search
from engine.arrays import Floats, Ints
from engine.chain import Chain, NumberedStates
from engine.counts.atoms import Atoms, TooWideError, joined
from engine.counts.detail import Exact, Sketch
from engine.counts.ladder import ladder
from engine.counts.law import DEEPEST_PLAIN, step_law, step_laws
from engine.counts.rule import Origin, Rule
from engine.counts.tail import Fate
from engine.counts.verdict import Survey
from engine.errors import LimitError
from engine.progress import checkpoint

_Answer = TypeVar("_Answer")

# Steps less likely than exp(-depth) are left out. The deeper listing is for when they matter.
DEPTHS = (80.0, DEEPEST_PLAIN)
SETTLED = 1e-11
# An answer that is less sure than this is not shown.
WORST_ERROR = 2e-3
# A steeper one would rest on steps that are too rare to have been listed.
_STEEPEST_TILT = 30
_MOST_COUNTS = 300_000
_MOST_STEPS = 12_000_000


@dataclass(frozen=True, eq=False)
class Cut:
    """State i of the chain is `counts[i]`. One more state, which absorbs, is outside the cut.

    `overshoots` is each count's mean distance outside after a step.
    """

    low: int
    high: int
    counts: Ints
    chain: Chain
    overshoots: Floats

    def places(self, counts: Sequence[int] | Ints) -> Ints:
        """The states of those of these counts that are in the cut."""
        return np.flatnonzero(np.isin(self.counts, counts))

    def spread(self, origin: Origin) -> Floats:
        places = {count: at for at, count in enumerate(self.counts.tolist())}
        start = np.zeros(self.counts.size + 1)
        for count, weight in origin:
            start[places.get(count, -1)] += weight
        return start


def cut(
    rule: Rule, sources: Sequence[int] | Ints, low: int, high: int, depth: float, decay: float = 0
) -> Cut:
    """The counts from `low` to `high` that can be reached from the sources without leaving them.

    Given a `decay`, a run that lands k above the cut returns to its top with chance exp(-decay k).
    """
    from scipy.sparse import csr_array

    size = high - low + 1
    if size > _MOST_COUNTS:
        raise TooWideError
    lengths, targets, weights, overshoots, faulty = [], [], [], [], []
    done = stored = 0
    for law in step_laws(rule, np.arange(low, high + 1.0), Exact(depth)):
        atoms = law.atoms.where(law.atoms.logs > -depth - 10)
        if decay:
            atoms = _with_returns(atoms, high, decay)
        outside = np.maximum(np.maximum(atoms.values - high, low - atoms.values), 0)
        lengths.append(atoms.lengths)
        targets.append(np.where(outside > 0, size, atoms.values - low).astype(np.int32))
        weights.append(atoms.weights / atoms.mean(np.ones(atoms.rows.size))[atoms.rows])
        overshoots.append(atoms.mean(np.minimum(outside, 1e12)))
        faulty += [law] if law.faults else []
        done, stored = done + atoms.size, stored + atoms.rows.size
        if stored + (size - done) * atoms.lengths.mean() > _MOST_STEPS and done > size / 20:
            raise TooWideError
    starts = np.cumsum(np.concatenate([[0], *lengths, [1]]))
    entries = np.concatenate([*weights, [1.0]]), np.concatenate([*targets, [size]]), starts
    matrix = csr_array(entries, shape=(size + 1, size + 1))
    matrix.sum_duplicates()
    inside = np.asarray(sources) - low
    origins = np.union1d(inside[(inside >= 0) & (inside < size)], [size])
    kept = np.flatnonzero(search(matrix, origins).reached)
    for law in faulty:
        law.check(kept[:-1] + low)
    if kept.size <= size:
        matrix = matrix[kept][:, kept]
    chain = Chain(matrix, NumberedStates(kept.size))
    return Cut(low, high, kept[:-1] + low, chain, np.concatenate(overshoots)[kept[:-1]])


def _with_returns(atoms: Atoms, high: int, decay: float) -> Atoms:
    above = atoms.where(atoms.values > high)
    if not above.rows.size:
        return atoms
    inside, back = atoms.where(atoms.values <= high), -decay * (above.values - high)
    parts = [
        (inside.rows, inside.values, inside.logs),
        (above.rows, np.full(back.size, float(high)), above.logs + back),
        (above.rows, above.values, above.logs + np.log(-np.expm1(back))),
    ]
    return joined(atoms.size, parts)


def escape_pulls(rule: Rule, counts: Floats) -> Floats:
    """2·E[Δ] / Var[Δ]: about how fast the chance of coming back falls with the count."""
    law = step_law(rule, counts, Sketch())
    with np.errstate(all="ignore"):
        mean = law.atoms.mean(law.changes)
        return 2 * mean / law.atoms.mean((law.changes - mean[law.atoms.rows]) ** 2)


@lru_cache(maxsize=2)
def _pulls_on_ladder(rule: Rule) -> tuple[Floats, Floats]:
    rungs = ladder(rule)
    return rungs, escape_pulls(rule, rungs)


def _steady_decay(found: Survey, high: int) -> float:
    """The s with E[exp(-sΔ)] = 1 at the top of a cut, or 0 if it is of no use beyond there.

    Where the pull is the same all the way up, exp(-sx) is how the chance of coming back falls.
    Without it, a rule that only just explodes would need a cut of millions.
    """
    if found.tail.fate is not Fate.ESCAPES or found.structure.spacing > 1:
        return 0.0
    pull = float(escape_pulls(found.rule, np.array([float(high)]))[0])
    if not 0 < pull * high < 60:
        return 0.0
    rungs, pulls = _pulls_on_ladder(found.rule)
    if not np.abs(pulls[rungs >= high] - pull).max() <= 1e-6 * pull:
        return 0.0
    law, decay = step_law(found.rule, high), pull
    if decay * np.abs(law.changes).max() > _STEEPEST_TILT:
        return 0.0
    for _ in range(12):
        gains = np.expm1(-decay * law.changes)
        decay += float(law.atoms.mean(gains)[0] / law.atoms.mean(law.changes * (1 + gains))[0])
    return decay if 0.5 < decay / pull < 2 else 0.0


def doubling_cuts(found: Survey, sources: Sequence[int] | Ints, depth: float) -> Iterator[Cut]:
    """For questions about where runs end, since time spent above the cut is not kept."""
    for low, high in doubling_ranges(found, found.origin[-1][0]):
        yield cut(found.rule, sources, low, high, depth, _steady_decay(found, high))


def doubling_ranges(found: Survey, *marked: int) -> Iterator[tuple[int, int]]:
    """Ranges from 0, the first of which takes in every count that draws runs towards it."""
    wells = [point.position for point in found.drift.fixed_points if point.slope < 0]
    highest = found.structure.highest
    high = int(1.25 * max([found.structure.size, *wells, *marked]))
    while high < highest:
        yield 0, high
        high *= 2
    yield 0, int(highest)


@dataclass(frozen=True, eq=False)
class Widened(Generic[_Answer]):
    """The answer on the widest cut, the one before it, and the estimated error that remains."""

    answer: _Answer
    before: _Answer
    cut: Cut
    error: float


def widened(
    cuts: Iterator[Cut],
    measure: Callable[[Cut], _Answer],
    distance: Callable[[_Answer, _Answer], float],
) -> Widened[_Answer] | None:
    """None if no cut was affordable. Slowly shrinking changes are summed as a geometric series."""
    best: Widened[_Answer] | None = None
    last_change = np.inf
    try:
        for each in cuts:
            checkpoint(activity=f"Solving counts up to {each.high:,}…")
            answer = measure(each)
            if not each.overshoots.any():
                return Widened(answer, answer, each, 0.0)
            if best is None:
                best = Widened(answer, answer, each, np.inf)
                continue
            change = distance(answer, best.answer)
            if change <= SETTLED:
                return Widened(answer, best.answer, each, change)
            ratio = change / last_change if 0 < change < np.inf > last_change else 0.9
            error = change * max(1.0, 2 * ratio / (1 - ratio)) if ratio < 1 else np.inf
            best, last_change = Widened(answer, best.answer, each, error), change
    except LimitError:
        pass
    return best
