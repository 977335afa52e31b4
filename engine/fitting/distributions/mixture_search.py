"""Finds the best of a mixture likelihood's many peaks.

Random starts seldom find it. So each size is grown from the best few of the size below, by
splitting a component or adding one where points are left unexplained. The winner then has each
of its components taken out and put back elsewhere, until that stops helping. The search runs on
binned points, so its cost does not grow with the data. All is in standard deviations from the mean.
"""

import itertools
import math

import numpy as np

from engine.arrays import Floats
from engine.fitting.distributions import mixture_em, mixture_starts
from engine.fitting.distributions.condensing import Tally, once_per_sample
from engine.fitting.distributions.mixture_em import MEAN, SD, WEIGHT
from engine.fitting.distributions.parametric import require_spread
from engine.progress import checkpoint

FLOOR = 0.01
# Cycles of EM in each heat of a race, and how many distinct mixtures go through.
_HEATS = ((5, 30), (20, 10), (150, 4))
_RANDOM_STARTS = 30
_MOST_REARRANGEMENTS = 4


class Search:
    """Remembers the best mixtures of each size for one sample."""

    def __init__(self, values: Floats, floor: float) -> None:
        size, self._floor = len(values), floor
        self.centre = float(values.mean())
        self.unit = require_spread(values) * math.sqrt(size / (size - 1))
        tally = Tally.of(values)
        standard = Tally((tally.points - self.centre) / self.unit, tally.counts)
        self._fine = standard.binned(FLOOR / 4)
        self._coarse = self._fine.binned(2 * FLOOR)
        self._runs = mixture_starts.Runs(self._coarse, self._floor)
        self._leaders = {1: np.array([[[1.0], [0.0], [max(math.sqrt(1 - 1 / size), floor)]]])}

    def best(self, held: Floats) -> Floats:
        components = held.shape[1]
        leaders = self._best_few(components)
        if not np.isnan(held).all():
            orders = list(itertools.permutations(range(components)))
            turned = np.concatenate([leaders[:, :, order] for order in orders])
            random = mixture_starts.at_random(
                self._coarse, components, 10 * _RANDOM_STARTS, self._floor
            )
            starts = np.where(np.isnan(held), np.concatenate([turned, random]), held)
            shared = starts[:, WEIGHT, np.isnan(held[WEIGHT])]
            spare = 1 - np.nansum(held[WEIGHT])
            starts[:, WEIGHT, np.isnan(held[WEIGHT])] = (
                spare * shared / shared.sum(1, keepdims=True)
            )
            leaders = self._race(starts, held)[0]
        # Binning can misjudge a close race.
        finalists = leaders[: 1 if self._coarse is self._fine else 2]
        return max((self._polished(each, held) for each in finalists), key=lambda end: end[0])[1]

    def _best_few(self, components: int) -> Floats:
        if components in self._leaders:
            return self._leaders[components]
        free = np.full((3, components), np.nan)
        # Small samples have the most peaks, and the cheapest starts.
        count = max(_RANDOM_STARTS, 10_000 // (len(self._coarse.points) + 30))
        starts = [mixture_starts.at_random(self._coarse, components, count, self._floor)]
        for parent in self._best_few(components - 1):
            starts += [
                mixture_starts.by_splitting(parent, self._floor),
                self._runs.filling(parent, 2),
            ]
        leaders, heights = self._race(np.concatenate(starts), free)
        for _ in range(_MOST_REARRANGEMENTS if components > 2 else 0):
            record, starts = heights[0], [leaders]
            for parent in self._reduced(leaders[0]):
                starts += [
                    mixture_starts.by_splitting(parent, self._floor),
                    self._runs.filling(parent, 1),
                ]
            leaders, heights = self._race(np.concatenate(starts), free)
            if heights[0] < record + 0.01:
                break
        self._leaders[components] = leaders
        return leaders

    def _reduced(self, mixture: Floats) -> Floats:
        """The mixture without each component in turn, with the others settled."""
        fewer = np.array([np.delete(mixture, k, axis=1) for k in range(mixture.shape[1])])
        fewer[:, WEIGHT] /= fewer[:, WEIGHT].sum(axis=1, keepdims=True)
        self._climb(fewer, np.full(fewer.shape[1:], np.nan), 3)
        return fewer

    def _race(self, starts: Floats, held: Floats) -> tuple[Floats, Floats]:
        mixtures = np.ascontiguousarray(starts)
        for cycles, places in _HEATS:
            checkpoint()
            heights = self._climb(mixtures, held, cycles)
            order = np.argsort(-heights, kind="stable")
            distinct = np.append(True, np.diff(heights[order]) < -2e-3)
            through = order[distinct][:places]
            mixtures, heights = mixtures[through], heights[through]
        return mixtures, heights

    def _polished(self, mixture: Floats, held: Floats) -> tuple[float, Floats]:
        """EM crawls along the ridges that overlapping components make, so finish by L-BFGS."""
        from scipy.optimize import minimize

        tally, free, sums = self._fine, np.isnan(held), np.empty_like(mixture)
        weights, _, sds = mixture
        spare = 1 - np.nansum(held[WEIGHT])
        # Steps in log weight, mean and log sd, each of about one standard error.
        errors = np.array([np.ones_like(sds), sds, np.full_like(sds, 0.7)])
        errors *= free / np.sqrt(np.maximum(tally.size * weights, 1))

        def moved(steps: Floats) -> Floats:
            change = steps.reshape(3, -1) * errors
            new = mixture * np.exp(np.clip(change, -200, 200))
            new[MEAN] = mixture[MEAN] + change[MEAN]
            shared = new[WEIGHT, free[WEIGHT]]
            new[WEIGHT, free[WEIGHT]] = spare * shared / shared.sum()
            return np.asarray(new)

        def cost(steps: Floats) -> tuple[float, Floats]:
            new = moved(steps)
            height = mixture_em.expect(tally.points, tally.counts, new, sums)
            fair = new[WEIGHT] * sums[0, free[WEIGHT]].sum() / (spare or 1)
            slopes = [sums[0] - fair, sums[1] / new[SD] ** 2, sums[2] / new[SD] ** 2 - sums[0]]
            return base - height, -(np.array(slopes) * errors).ravel()

        base = mixture_em.expect(tally.points, tally.counts, mixture, sums)
        least = np.full_like(mixture, -np.inf)
        least[SD, free[SD]] = np.log(self._floor / sds[free[SD]]) / errors[SD, free[SD]]
        bounds = [(low, None) for low in least.ravel()]
        options = {"ftol": 1e-10, "gtol": 1e-5, "maxcor": 20, "maxiter": 400}
        checkpoint()
        end = minimize(cost, np.zeros(mixture.size), jac=True, bounds=bounds, options=options)
        return base - end.fun, moved(end.x)

    def _climb(self, mixtures: Floats, held: Floats, cycles: int) -> Floats:
        points, counts = self._coarse.points, self._coarse.counts
        return mixture_em.climb(points, counts, mixtures, held, self._floor, cycles, 1e-6, 1e4)


@once_per_sample
def _searches(values: Floats) -> dict[float, Search]:
    return {}


def search(values: Floats, floor: float) -> Search:
    known = _searches(values)
    if floor not in known:
        known[floor] = Search(values, floor)
    return known[floor]
