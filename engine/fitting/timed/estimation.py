"""The rates that make timed records most likely, and how sure they are."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
from scipy import optimize

from engine.arrays import Bools, Floats
from engine.data.dataset import Sample
from engine.errors import MarkovError
from engine.fitting.intervals import NOT_CONVERGED
from engine.fitting.timed.likelihood import Intervals, exact_times, snapshots

_LEAST_CHANCE = 1e-300
# A rate with fewer expected events than this is zero.
_NO_EVENTS = 1e-5
# A state that is left this many times in a typical interval is left at once, for all one can tell.
_FASTEST = 1e3


class Records(StrEnum):
    SNAPSHOTS = "snapshots"
    EXACT_ENTRY = "exact absorption"
    EXACT = "exact times"


@dataclass(frozen=True, eq=False)
class Visits:
    """A sample as intervals between one record and the next."""

    intervals: Intervals
    size: int

    @classmethod
    def of(cls, sample: Sample) -> "Visits":
        times = sample.data.times
        if times is None:
            raise MarkovError("Continuous time needs a column of times.")
        lengths = times[sample.rows] - times[sample.rows - 1]
        return cls(Intervals.of(sample.before(), sample.values, lengths), len(sample.data.states))

    @cached_property
    def changes(self) -> Floats:
        """How often each state was followed by each other one."""
        seen, counts = self.intervals, np.zeros((self.size, self.size))
        np.add.at(counts, (seen.sources, seen.targets), seen.repeats)
        np.fill_diagonal(counts, 0)
        return counts

    @cached_property
    def exposure(self) -> Floats:
        """The time spent in each state, if it lasted until the next record."""
        seen = self.intervals
        return np.bincount(seen.sources, seen.repeats * seen.lengths, self.size).astype(np.float64)

    @property
    def typical_length(self) -> float:
        return float(self.exposure.sum() / self.intervals.repeats.sum())

    @property
    def ever_left(self) -> Bools:
        return np.asarray(self.changes.any(axis=1))


@dataclass(frozen=True, eq=False)
class Rates:
    """`values` has a zero diagonal. `final` marks the states that the records never leave."""

    values: Floats
    allowed: Bools
    records: Records
    final: Bools

    @property
    def timed_entry(self) -> Bools:
        return self.final & (self.records is Records.EXACT_ENTRY)

    def log_likelihoods(self, intervals: Intervals) -> Floats:
        if self.records is Records.EXACT:
            return exact_times(self.values, intervals)[intervals.which]
        with np.errstate(divide="ignore"):
            return np.log(snapshots(self.values, intervals, self.timed_entry)[0])[intervals.which]


def best_rates(visits: Visits, allowed: Bools, records: Records) -> tuple[Rates, tuple[str, ...]]:
    if not visits.exposure.any():
        raise MarkovError("No time passes between the records.")
    rates = Rates(np.zeros(allowed.shape), allowed, records, ~visits.ever_left)
    exposure = visits.exposure[:, None]
    if records is Records.EXACT:
        np.divide(visits.changes, exposure, out=rates.values, where=allowed & (exposure > 0))
        return rates, ()
    if not allowed.any():
        return rates, ()
    seen, exposure = visits.intervals, np.maximum(exposure, visits.typical_length)
    per_event = np.broadcast_to(1 / exposure, allowed.shape)[allowed]

    # The square root of an expected count has about the same standard error whatever its size,
    # and can reach zero.
    def loss(roots: Floats) -> tuple[float, Floats]:
        rates.values[allowed] = roots**2 * per_event
        chances, slopes = snapshots(rates.values, seen, rates.timed_entry)
        total = float(seen.repeats @ np.log(np.maximum(chances, _LEAST_CHANCE)))
        return -total, -2 * roots * per_event * slopes[allowed]

    highest = np.sqrt(_FASTEST / visits.typical_length / per_event)
    crude = np.sqrt(visits.changes[allowed] + 0.5)
    # Snapshots miss changes, and a likelihood with many missed can have a second peak.
    busy = visits.changes.sum() > 0.4 * seen.repeats.sum()
    found = min(
        (
            optimize.minimize(
                loss,
                np.minimum(start, highest),
                jac=True,
                method="L-BFGS-B",
                bounds=[(1e-4, top) for top in highest],
                options={"ftol": 1e-13, "gtol": 1e-5, "maxiter": 500, "maxcor": 30},
            )
            for start in ([crude, 1.7 * crude] if busy else [crude])
        ),
        key=lambda result: result.fun,
    )
    rates.values[allowed] = np.where(found.x**2 < _NO_EVENTS, 0, found.x**2 * per_event)
    notes = []
    if found.status == 1:
        notes.append(NOT_CONVERGED)
    if rates.values.sum(axis=1).max() * np.quantile(seen.lengths, 0.05) > 10:
        notes.append("Some changes are too quick for these records to measure their rates.")
    return rates, tuple(notes)


def log_rate_errors(rates: Rates, visits: Visits) -> Floats:
    """The standard error of each rate's logarithm. NaN where it is zero or not determined."""
    free, errors = rates.values > 0, np.full(rates.values.shape, np.nan)
    if rates.records is Records.EXACT:
        errors[free] = visits.changes[free] ** -0.5
    elif free.any():

        def slopes(change: Floats) -> Floats:
            values = rates.values.copy()
            values[free] *= np.exp(change)
            gradient: Floats = values * snapshots(values, visits.intervals, rates.timed_entry)[1]
            return gradient[free]

        steps = 1e-4 * np.eye(int(free.sum()))
        information = np.array([slopes(-step) - slopes(step) for step in steps]) / 2e-4
        strengths, axes = np.linalg.eigh((information + information.T) / 2)
        variances = axes**2 @ (1 / np.maximum(strengths, 1e-12))
        errors[free] = np.where(variances < 1e4, np.sqrt(variances), np.nan)
    return errors
