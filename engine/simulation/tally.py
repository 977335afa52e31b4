"""Statistics of every step since the chain last changed, in memory that does not grow."""

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.rule import CEILING
from engine.simulation.runs import Start, Stretch

SHOWN_RUNS = 20
MOST_GROUPS = 120
# Running averages are noted each time the runs are this much longer.
SPACING = 1.04
_PLAIN_COUNTS = 2**17
_BINS_PER_DOUBLING = 2**11


def state_edges(size: int) -> Floats:
    """Cuts a finite chain's states into groups that are few enough to plot."""
    width = -(-size // MOST_GROUPS)
    edges: Floats = np.minimum(np.arange(0.0, size + width, width), size)
    return edges


def empirical(states: Ints) -> Start:
    distinct, counts = np.unique(states, return_counts=True)
    return Start(distinct, counts / states.size)


def _bin_of(counts: Ints) -> Ints:
    """Large counts share bins, each a 3,000th of its size wide."""
    if counts.max() < _PLAIN_COUNTS:
        return counts
    large = _PLAIN_COUNTS + _BINS_PER_DOUBLING * np.log2(np.maximum(counts / _PLAIN_COUNTS, 1))
    return np.where(counts < _PLAIN_COUNTS, counts, large.astype(np.int64) + (counts == CEILING))


class Tally:
    """The time in each state, over all runs. `size` is None for counts.

    Each of `averages` is the share of time in each group of states at one of `moments`, or, for
    counts, the mean of each shown run.
    """

    def __init__(self, time: float, states: Ints, size: int | None) -> None:
        self.began, self.elapsed, self.runs = time, 0.0, states.size
        self.start = empirical(states)
        self.highest = int(states.max())
        self.moments: list[float] = []
        self.averages: list[Floats] = []
        self._size = size
        self._time_in = np.zeros(size or int(_bin_of(np.array([CEILING]))[0]) + 1)
        self._sums = np.zeros(min(states.size, SHOWN_RUNS))

    def add(self, stretch: Stretch) -> None:
        durations = stretch.durations()
        visited = stretch.paths[:, 1:] if durations is None else stretch.paths
        if self._size is None:
            self._sums += visited[:SHOWN_RUNS].sum(axis=1, dtype=np.float64)
            self.highest = max(self.highest, int(visited.max()))
            visited = _bin_of(visited)
        weights = None if durations is None else durations.ravel()
        if self._time_in.size > visited.size:
            np.add.at(self._time_in, visited.ravel(), 1.0 if weights is None else weights)
        else:
            self._time_in += np.bincount(visited.ravel(), weights, self._time_in.size)
        self.elapsed = stretch.end - self.began
        if self.elapsed > (SPACING - 0.01) * (self.moments or [0])[-1]:
            self.moments.append(self.elapsed)
            self.averages.append(self.average())

    def average(self) -> Floats:
        if self._size is None:
            return self._sums / self.elapsed
        return self.shares(state_edges(self._size))

    def shares(self, edges: Floats) -> Floats:
        """The share of time from each edge up to the next. Time spent exploded is in none."""
        total = (self.elapsed or 1) * self.runs
        if self._size is not None:
            return np.add.reduceat(self._time_in, edges[:-1].astype(np.intp)) / total
        last = min(int(_bin_of(np.array([self.highest]))[0]) + 1, self._time_in.size - 1)
        doublings = np.log2(np.maximum(edges / _PLAIN_COUNTS, 1))
        places = np.minimum(edges, _PLAIN_COUNTS) + _BINS_PER_DOUBLING * doublings
        below = np.append(0, np.cumsum(self._time_in[:last]))
        shares: Floats = np.diff(np.interp(places, np.arange(last + 1), below)) / total
        return shares


class Arrivals:
    """How long each run took to reach a target. NaN is not yet, and infinity is never."""

    def __init__(self, time: float, states: Ints, targets: list[int], avoid: list[int]) -> None:
        self.began, self.targets, self.avoid = time, targets, avoid
        self.start = empirical(states)
        self.times = np.full(states.size, np.nan)
        self.add(Stretch(time, time, states[:, None]))

    def add(self, stretch: Stretch) -> None:
        waiting = np.flatnonzero(np.isnan(self.times))
        if not waiting.size:
            return
        paths = stretch.paths if waiting.size == self.times.size else stretch.paths[waiting]
        ends = self.targets + self.avoid
        ended = np.isin(paths, ends, kind="sort" if len(ends) < 8 else None)
        if stretch.times is not None:
            ended &= stretch.times[waiting] <= stretch.end
        found = np.flatnonzero(ended.any(axis=1))
        steps, runs = ended[found].argmax(axis=1), waiting[found]
        times = stretch.begin + steps if stretch.times is None else stretch.times[runs, steps]
        arrived = np.isin(paths[found, steps], self.targets)
        self.times[runs] = np.where(arrived, times - self.began, np.inf)
