"""What is kept of the paths themselves. None of it grows past a fixed size."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.rule import CEILING
from engine.data.dataset import Dataset, Question, ValueKind
from engine.simulation.runs import Stretch
from engine.simulation.tally import SHOWN_RUNS

_LATEST = 400
_OVERVIEW = 400
RECORDED = 200_000


class Trace:
    """The shown runs: their latest moves in full, and their whole history at even times."""

    def __init__(self, states: Ints, spacing: float) -> None:
        shown = states[:SHOWN_RUNS]
        self.latest: list[tuple[Floats, Ints]] = [(np.zeros(1), np.array([at])) for at in shown]
        self.exploded_at = np.full(shown.size, np.nan)
        self._overview, self._spacing = shown[:, None].copy(), spacing

    def add(self, stretch: Stretch) -> None:
        for run, (times, states) in enumerate(self.latest):
            path, last = stretch.paths[run], stretch.paths.shape[1]
            if stretch.times is not None:
                last = int(np.searchsorted(stretch.times[run], stretch.end, "right"))
            first = max(1, last - _LATEST)
            moments = (
                stretch.begin + np.arange(first, last)
                if stretch.times is None
                else stretch.times[run, first:last]
            )
            self.latest[run] = (
                np.concatenate([times, moments])[-_LATEST:],
                np.concatenate([states, path[first:last]])[-_LATEST:],
            )
            if int(path[-1]) == CEILING > int(path[0]):
                self.exploded_at[run] = stretch.begin + np.argmax(path == CEILING)
        while stretch.end >= _OVERVIEW * self._spacing:
            self._overview, self._spacing = self._overview[:, ::2], 2 * self._spacing
        due = np.arange(self._overview.shape[1], stretch.end // self._spacing + 1) * self._spacing
        if due.size:
            self._overview = np.hstack([self._overview, stretch.at(due, SHOWN_RUNS)])

    def whole(self) -> list[tuple[Floats, Ints]]:
        moments: Floats = np.arange(self._overview.shape[1], dtype=np.float64) * self._spacing
        return [
            latest if latest[0][0] == 0 else (moments, sampled)
            for latest, sampled in zip(self.latest, self._overview, strict=True)
        ]


class Record:
    """The first moves of every run, unthinned, to be fitted as data."""

    def __init__(self) -> None:
        self._stretches: list[Stretch] = []
        self._room = RECORDED

    def add(self, stretch: Stretch) -> None:
        runs = stretch.paths.shape[0]
        if (columns := self._room // runs + 1) < 2:
            return
        if stretch.times is None:
            paths = stretch.paths[:, :columns].copy()
            kept = Stretch(stretch.begin, stretch.begin + paths.shape[1] - 1, paths)
            self._room -= paths.size - runs
        else:
            used = int(np.count_nonzero(stretch.times <= stretch.end, axis=1).max())
            paths = stretch.paths[:, : min(used, columns)].copy()
            times = stretch.times[:, : paths.shape[1]].copy()
            end = stretch.end if used <= columns else float(times[:, -1].min())
            kept = Stretch(stretch.begin, end, paths, times)
            self._room = self._room - paths.size if used <= columns else 0
        self._stretches.append(kept)

    def dataset(self, names: Sequence[str] | None, name: str) -> Dataset | None:
        """Rates give a record at each jump, and one at the end."""
        stretches = list(self._stretches)
        if not stretches:
            return None
        paths = np.hstack([stretches[0].paths[:, :1], *(each.paths[:, 1:] for each in stretches)])
        if stretches[0].times is None:
            return Dataset.from_paths(
                np.where(paths.astype(np.int64) == CEILING, -1, paths), names, name
            )
        runs, last = len(paths), stretches[-1]
        entered = [
            np.where(each.times <= each.end, each.times, np.nan)[:, 1:]
            for each in stretches
            if each.times is not None
        ]
        ends = np.full((runs, 1), stretches[0].begin), np.full((runs, 1), last.end)
        times = np.hstack([ends[0], *entered, ends[1]])
        times[:, 1:-1][times[:, 1:-1] >= last.end] = np.nan
        paths, kept = np.hstack([paths, last.at(np.array([last.end]), runs)]), ~np.isnan(times)
        return Dataset(
            Question.TIMED,
            ValueKind.STATES,
            paths[kept],
            states=names or (),
            starts=np.cumsum(kept.sum(axis=1)) - kept.sum(axis=1),
            times=times[kept],
            name=name,
            label="state",
        )
