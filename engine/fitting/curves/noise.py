"""AR(1) noise: errors that are d steps apart in time have correlation ρ^d."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset
from engine.fitting.curves.features import raw
from engine.jit import kernel

_MOST_DISTINCT_GAPS = 1_000


@dataclass(frozen=True)
class Clock:
    """Counts steps between times. Months of 28 to 31 days are `regular`, and one step each.

    Where times tie, `step` is 0, and each row is one step after the last.
    """

    step: float
    regular: bool
    coarse: bool = False

    @classmethod
    def of(cls, data: Dataset) -> "Clock":
        gaps = np.diff(raw(data.columns[data.x]))
        if not len(gaps) or not (gaps > 0).all():
            return cls(0.0, True)
        step = float(np.median(gaps))
        if np.mean(np.abs(gaps / step - np.maximum((gaps / step).round(), 1)) < 0.15) >= 0.95:
            return cls(step, True)
        return cls(step, False, len(gaps) > _MOST_DISTINCT_GAPS)

    def gaps(self, data: Dataset, rows: Ints) -> Floats:
        return self.between(data, np.append(rows[:1], rows[:-1]), rows)

    def between(self, data: Dataset, before: Ints, rows: Ints) -> Floats:
        """Steps from one row to another. A row with none before it is given as its own, and its
        gap is infinite.
        """
        times = data.columns[data.x]
        apart = (raw(times[rows]) - raw(times[before])) / self.step if self.step else rows - before
        steps: Floats = np.where(before == rows, np.inf, np.maximum(apart, 1e-6))
        if self.regular:
            return np.maximum(steps.round(), 1)
        # Rounded by at most 1%, many uneven gaps fall into few groups, which fit much faster.
        return np.exp2((np.log2(steps) * 32).round() / 32) if self.coarse else steps

    def correlation(self, z: float) -> float:
        """Maps the whole line on to the ρ that are allowed: a negative one needs whole steps."""
        return float(np.tanh(z) if self.regular else (1 + np.tanh(z)) / 2)


def carried(correlation: float, gaps: Floats) -> tuple[Floats, Floats]:
    """The share of the last error that remains, and the sd of the new part, as a share of σ."""
    kept = correlation**gaps
    return kept, np.sqrt((1 - kept) * (1 + kept))


@kernel
def accumulate(kept: Floats, errors: Floats) -> None:
    for index in range(1, len(errors)):
        errors[index] += kept[index] * errors[index - 1]


def warm_up() -> None:
    accumulate(np.zeros(2), np.zeros(2))
