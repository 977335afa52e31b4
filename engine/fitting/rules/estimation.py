"""The values of a rule's parameters that make a series of counts most likely."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Bools, Floats
from engine.counts.likelihood import log_probabilities
from engine.counts.rule import Rule
from engine.data.dataset import Sample
from engine.errors import LimitError, MarkovError
from engine.expressions import parse
from engine.fitting.rules.climbing import climb
from engine.fitting.rules.unknowns import Range, moments, ranges
from engine.model import COUNT, DRAWS
from engine.progress import checkpoint

MOST_PARAMETERS = 8
# On the search's scale, this far out is the end of a range.
FAR = 30.0
_GUESSES_PER_PARAMETER = 150
_GUESSED_STEPS = 60
_TRIED = 40
# Large counts make a long, curved ridge, which is far cheaper to follow on the rough likelihood.
_EXACT_ROUNDS, _ROUGH_ROUNDS = 40, 600


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A point holds each parameter's place on the line that its Range maps to values."""

    text: str
    before: Floats
    after: Floats
    repeats: Floats

    @classmethod
    def of(cls, text: str, sample: Sample) -> "Likelihood":
        steps, repeats = np.unique(sample.before() + 1j * sample.values, return_counts=True)
        return cls(text, steps.real, steps.imag, repeats.astype(np.float64))

    @cached_property
    def ranges(self) -> dict[str, Range]:
        return ranges(parse(self.text, functions=DRAWS))

    @cached_property
    def smooth(self) -> Bools:
        return np.array([each is not Range.WHOLE for each in self.ranges.values()], np.bool_)

    def among(self, steps: Bools | slice) -> "Likelihood":
        return replace(
            self, before=self.before[steps], after=self.after[steps], repeats=self.repeats[steps]
        )

    def values(self, point: Floats) -> dict[str, Floats]:
        return {
            name: each.at(place if each is Range.WHOLE else np.clip(place, -FAR, FAR))
            for (name, each), place in zip(self.ranges.items(), point, strict=True)
        }

    def rule(self, point: Floats) -> Rule:
        return Rule.of(self.text, {name: float(each) for name, each in self.values(point).items()})

    def logs(self, point: Floats) -> Floats:
        try:
            return log_probabilities(self.rule(point), self.before, self.after)
        except LimitError:
            return np.full(len(self.before), -np.inf)

    def exact(self, point: Floats) -> float:
        return float(self.repeats @ self.logs(point))

    def rough(self, points: Floats) -> Floats:
        """As if each step were normal, with the rule's mean and variance. One point a column."""
        given = self.values(points[..., None]) | {COUNT: self.before}
        with np.errstate(all="ignore"):
            mean, variance = moments(parse(self.text, functions=DRAWS), given)
            variance = variance + 1 / 12
            totals = -0.5 * ((self.after - mean) ** 2 / variance + np.log(variance)) @ self.repeats
        return np.nan_to_num(np.broadcast_to(totals, points.shape[1:]), nan=-np.inf, neginf=-np.inf)


def _guesses(likelihood: Likelihood) -> Floats:
    """Seeded points across every plausible scale, the roughly likeliest first."""
    rng, count = np.random.default_rng(0), _GUESSES_PER_PARAMETER * len(likelihood.ranges)
    largest = max(likelihood.before.max(), likelihood.after.max(), 2.0)
    top = np.log(4 * largest)

    def spread(kind: Range) -> Floats:
        sizes = np.exp(rng.uniform(-top, top, count))
        if kind is Range.WHOLE:
            return np.floor(np.maximum(sizes, 1 / sizes)) - 1
        if kind is Range.REAL:
            return rng.normal(0, 2, count) * np.minimum(sizes, 1)
        return np.log(sizes) * (0.6 if kind is Range.PROBABILITY else 1)

    points = np.array([spread(kind) for kind in likelihood.ranges.values()])
    few = likelihood.among(slice(None, None, 1 + len(likelihood.before) // _GUESSED_STEPS))
    return np.asarray(points.T[np.argsort(-few.rough(points), kind="stable")])


def _climbed(likelihood: Likelihood, start: Floats, *, exact: bool) -> tuple[Floats, float, bool]:
    """The best point with the whole-number parameters held where they are."""

    def placed(free: Floats) -> Floats:
        point = start.copy()
        point[likelihood.smooth] = free
        return point

    height = likelihood.exact if exact else likelihood.rough
    if not np.isfinite(height(start)):
        return start, -np.inf, False
    free, level, settled = climb(
        lambda free: float(height(placed(free))),
        start[likelihood.smooth],
        _EXACT_ROUNDS if exact else _ROUGH_ROUNDS,
    )
    # A rough peak at the end of a range would leave the exact search no slope to come back on.
    return placed(free if exact else np.clip(free, -12, 20)), level, settled


def _start(likelihood: Likelihood) -> tuple[Floats, Bools]:
    """A point that makes as many of the steps possible as any, and which those are."""
    guesses = _guesses(likelihood)
    refined = _climbed(likelihood, guesses[0], exact=False)[0]
    is_chance = np.array(
        [each in (Range.PROBABILITY, Range.ABOVE_ONE) for each in likelihood.ranges.values()]
    )
    inside = np.where(is_chance & (np.abs(refined) > 10), np.sign(refined) * 4, refined)
    best, best_logs, best_rank = guesses[0], np.zeros(0), (-1, -np.inf)
    patience = 2 if likelihood.smooth.all() else _TRIED
    for tried, point in enumerate(
        [inside, *guesses[: _TRIED * (1 if likelihood.smooth.all() else 4)]], 1
    ):
        checkpoint()
        logs = likelihood.logs(point)
        possible = np.isfinite(logs)
        rank = int(possible.sum()), float(likelihood.repeats[possible] @ logs[possible])
        if rank > best_rank:
            best, best_logs, best_rank = point, logs, rank
        if tried >= patience and best_rank[0] == len(logs):
            break
    return best, np.isfinite(best_logs)


def best_point(likelihood: Likelihood) -> tuple[Floats, Likelihood, bool]:
    """The peak, the likelihood of the steps that the rule can make, and whether it converged."""
    if len(likelihood.ranges) > MOST_PARAMETERS:
        raise LimitError(f"A rule can be fitted with at most {MOST_PARAMETERS} parameters.")
    if not len(likelihood.before):
        raise MarkovError("It needs two counts in a row.")
    if not likelihood.ranges:
        return np.zeros(0), likelihood, True
    start, possible = _start(likelihood)
    likelihood = likelihood.among(possible)
    if not possible.any():
        return start, likelihood, True
    best = _climbed(likelihood, start, exact=True)
    improved = True
    for _ in range(6):
        if not improved:
            break
        before = best[1]
        for axis in np.flatnonzero(~likelihood.smooth):
            best = _stepped(likelihood, best, int(axis))
        improved = best[1] > before + 1e-6
    return best[0], likelihood, best[2] and not improved


def _stepped(
    likelihood: Likelihood, best: tuple[Floats, float, bool], axis: int
) -> tuple[Floats, float, bool]:
    """Search one whole-number parameter, with strides that grow while they help."""
    stride = max(1.0, np.floor(abs(best[0][axis]) / 2))
    for _ in range(60):
        moves = (way * stride * (np.arange(len(best[0])) == axis) for way in (1, -1))
        trials = (_climbed(likelihood, best[0] + move, exact=True) for move in moves)
        better = next((trial for trial in trials if trial[1] > best[1] + 1e-6), None)
        if better is None and stride == 1:
            break
        best, stride = better or best, stride * 2 if better else np.ceil(stride / 2)
    return best


def at_boundary(likelihood: Likelihood, point: Floats) -> Bools:
    """Which parameters are at an end of their range, or against values that the rule forbids."""
    level, found = likelihood.exact(point), np.zeros(len(point), np.bool_)
    for axis, kind in enumerate(likelihood.ranges.values()):
        if kind is not Range.WHOLE:
            unit = np.arange(len(point)) == axis
            sides = [likelihood.exact(point + step * unit) for step in (1e-3, -1e-3)]
            is_far = kind is not Range.REAL and abs(point[axis]) > 5
            flat = is_far and likelihood.exact(point + unit * np.sign(point[axis])) > level - 1e-4
            found[axis] = flat or min(sides) == -np.inf or (is_far and abs(point[axis]) > 17)
    return found
