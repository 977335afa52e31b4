"""What becomes of a count model in the long run. No cut-off chain has a say in this."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

from engine.arrays import Ints
from engine.counts.drift import Drift, drift
from engine.counts.rule import CEILING, Origin, Rule
from engine.counts.structure import Structure, structure
from engine.counts.tail import Fate, Tail, tail
from engine.progress import checkpoint

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Verdict(StrEnum):
    SETTLES = "settles"
    ABSORBED = "absorbed"
    EXPLODES = "may explode"
    WANDERS = "wanders"
    UNDECIDED = "undecided"


def shared(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Remember recent results. Of two threads that ask at once, one waits for the other."""
    lock = threading.Lock()
    cached: Callable[..., _Result] = lru_cache(maxsize=6)(function)

    @wraps(function)
    def once(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        while not lock.acquire(timeout=0.02):
            checkpoint()
        try:
            return cached(*arguments, **options)
        finally:
            lock.release()

    return once


@dataclass(frozen=True, eq=False)
class Survey:
    rule: Rule
    origin: Origin
    structure: Structure
    tail: Tail
    drift: Drift

    @property
    def finite_sets(self) -> list[Ints]:
        """The closed classes that lie within the graph."""
        return [each for each in self.structure.closed if each[-1] < self.structure.size]

    @property
    def endless_set(self) -> Ints | None:
        """The small counts of a closed class that goes on past the graph, if runs return to it."""
        returning = self.tail.fate in (Fate.RETURNS, Fate.RETURNS_SLOWLY)
        sets = [each for each in self.structure.closed if each[-1] == self.structure.size]
        return sets[0][:-1] if sets and returning else None

    @property
    def verdict(self) -> Verdict:
        fate = self.tail.fate
        if fate is Fate.UNKNOWN:
            return Verdict.UNDECIDED
        if fate is Fate.ESCAPES:
            return Verdict.EXPLODES
        if self.endless_set is not None:
            return Verdict.SETTLES if fate is Fate.RETURNS else Verdict.WANDERS
        moving = any(each.size > 1 for each in self.finite_sets)
        return Verdict.SETTLES if moving else Verdict.ABSORBED


@shared
def survey(rule: Rule, origin: Origin, marked: tuple[int, ...] = ()) -> Survey:
    """`marked` counts are sure to be in the graph. Raises a RuleError for a rule that can fail."""
    found = structure(rule, [count for count, _ in origin], marked)
    if found.doubt:
        far = Tail(Fate.UNKNOWN, found.doubt)
    elif found.highest < CEILING:
        far = Tail(Fate.RETURNS, f"From this start, no count above {found.highest:,.0f} can occur.")
    else:
        far = tail(rule, found.residue, found.spacing)

    return Survey(rule, origin, found, far, drift(rule, min(found.highest or CEILING, CEILING)))
