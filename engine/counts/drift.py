"""The mean change in one step, as a function of the count: the rule with its noise left out."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Floats
from engine.counts.detail import Sketch
from engine.counts.ladder import MOST_CROSSINGS, closed_in, ladder
from engine.counts.law import step_law
from engine.counts.rule import CEILING, Rule

_NOISE = 1e-13
_LONGEST_TRAJECTORY = 20_000


@dataclass(frozen=True)
class FixedPoint:
    """`slope` is the drift's. Below -2, each correction overshoots by more than the last."""

    position: float
    slope: float

    @property
    def stable(self) -> bool:
        return -2 < self.slope < 0


@dataclass(frozen=True, eq=False)
class Drift:
    """`growth` is the factor by which a step multiplies a large count's mean, if that is steady."""

    counts: Floats
    changes: Floats
    fixed_points: tuple[FixedPoint, ...]
    growth: float | None

    @property
    def is_proportional(self) -> bool:
        """Whether the mean is multiplied by `growth` from every count."""
        line = ((self.growth or 0) - 1) * self.counts
        return bool(np.all(np.abs(self.changes - line) <= 1e-10 * self.counts))

    def trajectory(self, start: float, steps: float) -> Floats:
        """Iterates x + drift(x). It ends early at rest, at the ceiling, or after many steps."""
        counts, changes = self.counts.tolist(), self.changes.tolist()
        path = [start]
        while len(path) <= min(steps, _LONGEST_TRAJECTORY) and path[-1] < CEILING and counts[1:]:
            x = path[-1]
            at = min(max(bisect_right(counts, x), 1), len(counts) - 1)
            share = (x - counts[at - 1]) / (counts[at] - counts[at - 1])
            change = changes[at - 1] + share * (changes[at] - changes[at - 1])
            path.append(min(max(x + change, 0.0), CEILING))
            if abs(path[-1] - x) <= 1e-12 * (1 + x):
                break
        return np.array(path)


def mean_changes(rule: Rule, counts: Floats) -> Floats:
    """NaN where the rule fails. What is only rounding error is 0."""
    law = step_law(rule, counts, Sketch())
    changes, size = law.atoms.mean(law.changes), law.atoms.mean(np.abs(law.changes))
    changes[np.abs(changes) <= _NOISE * (size + 1e-2 * counts * (size > 1))] = 0
    return np.where(law.faulty, np.nan, changes)


def drift(rule: Rule, most: float = CEILING) -> Drift:
    """Over the counts up to `most`."""
    counts = ladder(rule, most)
    counts, changes = closed_in(partial(mean_changes, rule), counts[counts <= most])
    counts, changes = counts[~np.isnan(changes)], changes[~np.isnan(changes)]
    growth = None
    if counts.size > 12 and counts[-1] == CEILING:
        earlier, last = changes[[-12, -1]] / counts[[-12, -1]]
        if abs(last - earlier) <= 1e-4 * abs(last) and 1e-11 < abs(last) < 1e9:
            growth = 1 + float(changes[-1] - changes[-12]) / float(counts[-1] - counts[-12])
    return Drift(counts, changes, _fixed_points(counts, changes), growth)


def _fixed_points(counts: Floats, changes: Floats) -> tuple[FixedPoint, ...]:
    """Crossings, and lone zeros. A stretch with no drift has no point to single out."""
    found = []
    last = counts.size - 1
    for at in range(counts.size if last > 0 else 0):
        before, after = max(at - 1, 0), min(at + 1, last)
        if np.sign(changes[at]) * np.sign(changes[after]) < 0:
            slope = (changes[after] - changes[at]) / (counts[after] - counts[at])
            found.append(FixedPoint(float(counts[at] - changes[at] / slope), float(slope)))
        elif changes[at] == 0 and all(changes[each] for each in {before, after} - {at}):
            slope = (changes[after] - changes[before]) / (counts[after] - counts[before])
            found.append(FixedPoint(float(counts[at]), float(slope)))
    return tuple(found[:MOST_CROSSINGS])
