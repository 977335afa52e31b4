"""The chance that a count model ever takes one of some values, and the mean time until it does."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from engine.analysis.hitting import hitting as finite_hitting
from engine.arrays import Bools, Floats, Ints
from engine.counts.cuts import DEPTHS, WORST_ERROR, Cut, doubling_cuts, widened
from engine.counts.rule import Origin, Rule, origin_of
from engine.counts.tail import Fate
from engine.counts.verdict import Survey, shared, survey
from engine.errors import LimitError, MarkovError
from engine.model import Model

_Counts: TypeAlias = tuple[int, ...]
_LARGEST_TARGET = 100_000
_SURE = 1e-9
_ROUGHLY = 1e-4
# Counts up to this are brought to full accuracy, as well as the start.
_ALWAYS = 20


@dataclass(frozen=True, eq=False)
class Hitting:
    """By starting count. NaN is an answer that could not be found accurately.

    `high` is the cut, if one was needed, and `error` the estimated error at the start.
    """

    origin: Origin
    targets: _Counts
    avoid: _Counts
    counts: Ints
    probability: Floats
    mean_if_arriving: Floats
    certain: Bools
    error: float = 0.0
    high: int | None = None

    @property
    def mean(self) -> Floats:
        unsure = np.where(np.isnan(self.probability), np.nan, np.inf)
        return np.where(self.certain, self.mean_if_arriving, unsure)

    @property
    def is_certain_from_start(self) -> bool:
        return bool(self.certain[np.isin(self.counts, [count for count, _ in self.origin])].all())

    @property
    def from_start(self) -> tuple[float, float, float]:
        """The probability, the mean time, and the mean among the runs that arrive."""
        counts, weights = np.array(self.origin).T
        at = np.searchsorted(self.counts, counts)
        arriving = weights * self.probability[at]
        chance = 1.0 if self.is_certain_from_start else float(arriving.sum())
        times = float(arriving[arriving > 0] @ self.mean_if_arriving[at][arriving > 0])
        return chance, float(weights @ self.mean[at]), times / chance if chance else np.nan


def hitting_of(model: Model, *, timed: bool = True) -> Hitting:
    """For the model's own start and targets. With no target, it is 0."""
    targets, avoid = tuple(sorted(model.setup.targets or [0])), tuple(sorted(model.setup.avoid))
    return hitting(Rule.from_model(model), origin_of(model), targets, avoid, timed)


def hitting_from_start(model: Model, *, timed: bool = True) -> tuple[float, float]:
    """The probability and the mean time. The mean is NaN if it is out of reach or not `timed`."""
    chance, mean, _ = hitting_of(model, timed=timed).from_start
    if np.isnan(chance):
        raise LimitError("The answer was still moving at the widest cut.")
    return chance, mean


@shared
def hitting(
    rule: Rule, origin: Origin, targets: _Counts, avoid: _Counts = (), timed: bool = True
) -> Hitting:
    if both := set(targets) & set(avoid):
        raise MarkovError(f"{min(both)} is both a target and a count to avoid.")
    if max(targets + avoid) > _LARGEST_TARGET:
        raise LimitError(f"A target can be at most {_LARGEST_TARGET:,}.")
    marked = tuple(count for count in targets + avoid if count)
    found = survey(rule, origin, marked) if marked else survey(rule, origin)
    shape, fate = found.structure, found.tail.fate
    starts = np.array([count for count, _ in origin])
    counts = np.union1d(shape.reached[shape.reached < shape.size], starts)
    nodes, ends = np.minimum(counts, shape.size), targets + avoid
    possible = shape.leads_to(targets, ends)
    dead_ends = ~possible
    dead_ends[-1] |= fate not in (Fate.RETURNS, Fate.RETURNS_SLOWLY)
    certain = ~shape.leads_to(np.flatnonzero(dead_ends), targets)[nodes]
    roaming = shape.leads_to([shape.size], ends)[nodes] & possible[-1]
    endless = roaming & (fate is Fate.RETURNS_SLOWLY)
    chances, times = np.where(certain, 1.0, np.nan), np.where(endless, np.inf, np.nan)
    error, high = 0.0, None
    times[np.isin(counts, targets)] = 0
    if not (certain & ~(np.isnan(times) & timed)).all():
        focus = np.isin(counts, starts) | (counts <= _ALWAYS)
        found_chances, found_times, error, high = _on_cuts(
            found, counts, targets, avoid, certain, focus, focus & certain & ~endless & timed
        )
        chances = np.where(certain, 1.0, found_chances)
        chances[np.isnan(chances) & ~possible[nodes]] = 0
        times = np.where(np.isnan(times), found_times, times)
        if fate is Fate.UNKNOWN:
            chances[roaming], times[roaming] = np.nan, np.nan
    kept = np.isin(counts, starts) | ~np.isnan(chances)
    return Hitting(
        origin, targets, avoid, counts[kept], chances[kept], times[kept], certain[kept], error, high
    )


def _on_cuts(
    found: Survey,
    counts: Ints,
    targets: _Counts,
    avoid: _Counts,
    certain: Bools,
    focus: Bools,
    timed: Bools,
) -> tuple[Floats, Floats, float, int | None]:
    """A run that is lost from the cut counts as never arriving."""
    starts = np.isin(counts, [count for count, _ in found.origin])
    result: tuple[Floats, Floats, float, int | None]
    result = np.full(counts.size, np.nan), np.full(counts.size, np.nan), np.inf, None

    def measure(each: Cut) -> Floats:
        answer = np.zeros((2, counts.size))
        if (goals := each.places(targets)).size:
            solved = finite_hitting(each.chain, goals.tolist(), each.places(avoid).tolist())
            at = each.places(counts)
            answer[:, : at.size] = solved.probability[at], solved.mean_if_arriving[at]
        return np.nan_to_num(answer, posinf=1e308)

    def changes(new: Floats, old: Floats) -> Floats:
        scales = np.maximum(new, [[1.0], [1e-300]])
        return np.abs(new - old) / scales

    def distance(new: Floats, old: Floats) -> float:
        chance, time = changes(new, old)
        return float(max(chance[focus & ~certain].max(initial=0), time[timed].max(initial=0)))

    for depth in DEPTHS:
        best = widened(doubling_cuts(found, counts, depth), measure, distance)
        if best is None:
            break
        chances, times = best.answer
        tolerance = max(best.error, _SURE) if best.error <= WORST_ERROR else -1.0
        moved = changes(best.answer, best.before)
        # A mean among only some of the runs is a side remark, and is given to fewer digits.
        time_is_sure = moved[1] <= np.where(certain, tolerance, _ROUGHLY * (tolerance > 0))
        chance_is_sure = moved[0] <= tolerance
        # Steps that were left out matter once a run is long enough to take one.
        deep_enough = times < np.exp(depth - 25)
        arrives = np.where(certain, chances >= 1 - tolerance, chances > np.exp(25 - depth))
        result = (
            np.where(chance_is_sure & deep_enough, chances, np.nan),
            np.where(time_is_sure & deep_enough & arrives, times, np.nan),
            best.error,
            best.cut.high,
        )
        impossible = ~found.structure.leads_to(targets, targets + avoid)
        hopeless = impossible[np.minimum(counts, found.structure.size)]
        if best.error > _SURE or ((deep_enough & arrives) | hopeless)[starts].all():
            break
    return result
