"""A simulation that is watched as it runs, and that carries on when the chain's values change."""

import time
from dataclasses import dataclass

import numpy as np

from engine.analysis import graph
from engine.analysis.classes import classes
from engine.arrays import Floats
from engine.chain import Chain
from engine.counts.rule import CEILING, Rule, origin_of
from engine.counts.verdict import survey
from engine.data.dataset import Dataset
from engine.model import Model
from engine.presentation.numbers import number_text
from engine.progress import checkpoint
from engine.simulation.forecast import Forecast
from engine.simulation.runs import Dynamics, Process, Runs
from engine.simulation.setting import start_of
from engine.simulation.tally import SPACING, Arrivals, Tally
from engine.simulation.theory import Theory
from engine.simulation.trace import Record, Trace

# Values made at once: enough to hide Python's overhead, and few enough to stay in the cache.
_TABLE_STRETCH = 1_000_000
_OTHER_STRETCH = 100_000
_MOST_MARKS = 30
_DRAG_SECONDS = 0.7


@dataclass(frozen=True)
class Moment:
    """When the chain's values changed, and to what."""

    time: float
    label: str


def _move_alike(old: Process, new: Process) -> bool:
    """As they do when a slider that only a reward uses is moved."""
    if isinstance(old, Rule) or isinstance(new, Rule):
        return old == new
    return all(map(np.array_equal, graph.entries(old.matrix), graph.entries(new.matrix)))


class Live:
    """Only one thread may use it at a time."""

    def __init__(self, model: Model, process: Process) -> None:
        self.model, self.process = model, process
        setup = model.setup
        self.runs = Runs(Dynamics.of(process), start_of(model, process), setup.runs, setup.seed)
        self.theory: Theory | None = None
        self.marks: list[Moment] = []
        self._marked = 0.0
        self.has_just_ended = self._has_ended = False
        self._unit = 1.0
        self._drift: tuple[float, Floats] | None = None
        self.first_unit = self.time_unit()
        self.trace = Trace(self.runs.states, self.first_unit / (8 if self.is_timed else 1))
        self._begin_averages()

    @property
    def is_timed(self) -> bool:
        return self.runs.dynamics.rates is not None

    @property
    def is_rule(self) -> bool:
        return isinstance(self.process, Rule)

    def time_unit(self) -> float:
        """A step, or the typical wait for a jump from where the runs are now."""
        if (rates := self.runs.dynamics.rates) is not None and rates[self.runs.states].any():
            present = rates[self.runs.states]
            self._unit = 1 / float(present[present > 0].mean())
        return self._unit

    def follow(self, model: Model, process: Process, theory: Theory | None) -> None:
        """Take up an edit that left the states as they were. A rule that can fail is refused."""
        old = self.model
        is_edited = (old.values, old.edges) != (model.values, model.edges)
        has_changed = is_edited and not _move_alike(self.process, process)
        if has_changed and isinstance(process, Rule):
            survey(process, origin_of(model))
        self.model = model
        if has_changed:
            self.process = process
            self.runs.carry_on_with(Dynamics.of(process))
            moved = [name for name, value in model.values.items() if old.values.get(name) != value]
            label = ", ".join(f"{name} = {number_text(model.values[name])}" for name in moved[:2])
            self._mark(Moment(self.runs.time, label or "edited"))
            self._begin_averages()
        elif (old.setup.targets, old.setup.avoid) != (model.setup.targets, model.setup.avoid):
            self._begin_arrivals()
        self.theory = theory

    def advance(self, span: float, seconds: float) -> None:
        """Go on by this much simulated time, or by as much as these seconds allow."""
        runs, deadline = self.runs, time.perf_counter() + seconds
        until = runs.time + span
        size = _OTHER_STRETCH if self.is_rule or self.is_timed else _TABLE_STRETCH
        most = max(1, size // runs.states.size)
        self.has_just_ended = False
        while runs.time < until and not self.has_just_ended:
            checkpoint()
            # Short stretches at first give the running averages their early points.
            unit = self.time_unit()
            reach = unit * np.clip((SPACING - 1) * self.tally.elapsed // unit, 1, most)
            stretch = runs.advance(min(until, runs.time + float(reach)), most)
            for keeper in (self.tally, self.arrivals, self.trace, self.record):
                keeper.add(stretch)
            still = self.is_rule and np.array_equal(stretch.paths[:, 0], runs.states)
            if still and not self._has_ended and runs.dynamics.sampler.stuck(runs.states).all():
                self.has_just_ended = self._has_ended = True
            if time.perf_counter() >= deadline:
                break

    def step(self) -> None:
        """One step, or in continuous time as far as the next jump of a run that is shown."""
        soonest = float(self.runs.next_jumps()[: len(self.trace.latest)].min())
        until = soonest if soonest < np.inf else self.runs.time + self.time_unit()
        while self.runs.time < until:
            self.advance(max(until - self.runs.time, float(np.spacing(until))), np.inf)

    @property
    def exploded(self) -> int:
        return int(np.count_nonzero(self.runs.states == CEILING)) if self.is_rule else 0

    def forecast(self, *, arrivals: bool = False) -> Forecast | None:
        """A rule's has to wait for its theory."""
        counts = self.theory.counts if self.theory else None
        if arrivals not in self._forecasts and (counts or not self.is_rule):
            start = self.arrivals.start if arrivals else self.tally.start
            reach = max(self.arrivals.targets + self.arrivals.avoid) if arrivals else 0
            self._forecasts[arrivals] = Forecast(self.process, start, counts, reach)
        return self._forecasts.get(arrivals)

    def drift_path(self, steps: float) -> Floats | None:
        """The drift model's count at each step since the values last changed."""
        if self.theory is None or self.theory.counts is None:
            return None
        if self._drift is None or self._drift[0] < steps:
            start = self.tally.start
            going = start.weights * (start.states < CEILING)
            mean = float(going @ start.states / going.sum()) if going.any() else CEILING
            drift = self.theory.counts.survey.drift
            self._drift = 2 * steps + 100, drift.trajectory(mean, 2 * steps + 100)
        return self._drift[1]

    def dataset(self) -> Dataset | None:
        """The runs since the values last changed."""
        names = None if self.is_rule else self.model.names
        return self.record.dataset(names, f"Simulation of {self.model.title or 'the chain'}")

    def _mark(self, moment: Moment) -> None:
        """One drag of a slider leaves one mark, where it ended."""
        now = time.perf_counter()
        if self.marks and (
            now - self._marked < _DRAG_SECONDS or self.marks[-1].time == moment.time
        ):
            self.marks.pop()
        self.marks, self._marked = [*self.marks[-_MOST_MARKS:], moment], now

    def _begin_averages(self) -> None:
        size = self.process.size if isinstance(self.process, Chain) else None
        self.tally, self.record = Tally(self.runs.time, self.runs.states, size), Record()
        self._forecasts: dict[bool, Forecast] = {}
        self._drift = None
        self._has_ended = False
        self._begin_arrivals()

    def _begin_arrivals(self) -> None:
        model = self.model
        targets, avoid = (
            sorted(map(model.index_of, each)) for each in (model.setup.targets, model.setup.avoid)
        )
        if not targets and isinstance(self.process, Chain):
            away = np.setdiff1d(np.arange(self.process.size)[-2:], self.runs.states[:1])
            targets = classes(self.process).absorbing.tolist() or away[-1:].tolist()
        targets = targets or [0]
        avoid = [state for state in avoid if state not in targets]
        self.arrivals = Arrivals(self.runs.time, self.runs.states, targets, avoid)
        self._forecasts.pop(True, None)
