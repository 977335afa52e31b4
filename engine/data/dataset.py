"""Data ready for fitting: one array of values, cut into sequences, and the question asked of it."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints, read_only

MISSING = -1
END = "(end)"


class Question(StrEnum):
    SEQUENCE = "sequence"  # What comes next?
    DISTRIBUTION = "distribution"  # How is it distributed?
    CURVE = "curve"  # How does it depend on x?
    TIMED = "timed"  # How do states change in continuous time?


class ValueKind(StrEnum):
    """States and counts have probabilities. Numbers have densities."""

    STATES = "states"
    COUNTS = "counts"
    NUMBERS = "numbers"


@dataclass(frozen=True, eq=False)
class Categories:
    """A text column: indices into `labels`, or MISSING."""

    codes: Ints
    labels: Sequence[str]

    def __getitem__(self, chosen: Any) -> "Categories":
        return Categories(self.codes[chosen], self.labels)


@dataclass(frozen=True, eq=False)
class Dataset:
    """States are int32 indices into `states`, or MISSING. Counts and numbers are float64, or NaN.

    Sequences lie end to end, and `starts` holds the first position of each. A gap in regular times
    is a missing value. `times` and each of `columns` have one entry for each value.
    """

    question: Question
    kind: ValueKind
    values: NDArray[Any]
    _: KW_ONLY
    states: Sequence[str] = ()
    starts: Ints = field(default_factory=lambda: np.zeros(1, np.int64))
    # How often each sequence occurred. A (from, to, count) row is a sequence of two values.
    weights: Floats | None = None
    # The state that was added to close every finite path.
    end: int | None = None
    # Required for timed records, where they rise within a sequence. Otherwise only for plots.
    times: Floats | None = None
    # For a curve: every column that features may use, and which of them is x.
    columns: Mapping[str, Floats | Categories] = field(default_factory=dict)
    x: str = ""
    # If so, the values are in order of x.
    x_is_time: bool = False
    # What x or `times` counts, such as "year", if that is known.
    time_unit: str = ""
    # The file, and the column of values.
    name: str = ""
    label: str = "value"

    def __post_init__(self) -> None:
        dtype = np.int32 if self.kind is ValueKind.STATES else np.float64
        values = np.ascontiguousarray(self.values, dtype).view()
        object.__setattr__(self, "values", read_only(values))
        object.__setattr__(self, "starts", read_only(np.array(self.starts, np.int64)))

    @classmethod
    def from_sequences(
        cls, sequences: Iterable[Iterable[str | None]], states: Sequence[str] | None = None
    ) -> "Dataset":
        """Sequences of labels, in which None is a missing value."""
        lists = [list(sequence) for sequence in sequences]
        labels = [label for sequence in lists for label in sequence]
        states = states or sorted({label for label in labels if label is not None})
        code = {None: MISSING} | {label: index for index, label in enumerate(states)}
        values = np.array([code[label] for label in labels])
        starts = np.cumsum([0, *map(len, lists[:-1])])
        return cls(Question.SEQUENCE, ValueKind.STATES, values, states=tuple(states), starts=starts)

    @classmethod
    def from_paths(cls, paths: Ints, states: Sequence[str] | None, name: str = "") -> "Dataset":
        """A simulation's output, one run a row: state indices, or counts if there are no states.

        Negative entries are missing.
        """
        runs = np.atleast_2d(paths)
        flat = runs.ravel()
        kind = ValueKind.COUNTS if states is None else ValueKind.STATES
        values = np.where(flat < 0, np.nan if states is None else MISSING, flat)
        starts = np.arange(len(runs)) * runs.shape[1]
        label = "X" if states is None else "state"
        return cls(
            Question.SEQUENCE,
            kind,
            values,
            states=states or (),
            starts=starts,
            name=name,
            label=label,
        )

    @property
    def size(self) -> int:
        return len(self.values)

    @cached_property
    def bounds(self) -> Ints:
        """Sequence i is values[bounds[i] : bounds[i + 1]]."""
        return read_only(np.append(self.starts, self.size))

    @cached_property
    def lengths(self) -> Ints:
        return read_only(np.diff(self.bounds))

    @property
    def steps(self) -> Ints:
        """Each value's place in its own sequence, from 0."""
        return np.arange(self.size) - np.repeat(self.starts, self.lengths)

    @cached_property
    def present(self) -> Bools:
        is_states = self.kind is ValueKind.STATES
        present: Bools = self.values != MISSING if is_states else ~np.isnan(self.values)
        return read_only(present)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same observations, whatever the file or its states are called."""
        digest = hashlib.sha256()
        for part in (self.values, self.starts, self.weights):
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:32]

    def preceded(self, lag: int) -> Bools:
        """Where a value and the `lag` values before it in its sequence are all present."""
        usable = self.present.copy()
        for _ in range(lag):
            usable[1:] = usable[:-1] & self.present[1:]
            usable[self.starts[self.lengths > 0]] = False
        return usable

    def scorable(self, lag: int) -> float:
        """How many values are `preceded`, counting repeats."""
        usable = self.preceded(lag)
        if self.weights is None:
            return float(np.count_nonzero(usable))
        return float(np.repeat(self.weights, self.lengths) @ usable)

    def with_values(self, values: NDArray[Any]) -> "Dataset":
        return replace(self, values=values)

    def subset(self, keep: Bools) -> "Dataset":
        """Only these positions. In a sequence they must be adjacent, or a gap would be bridged."""
        positions = np.flatnonzero(keep)
        bounds = np.searchsorted(positions, self.bounds)
        alive = np.diff(bounds) > 0
        return replace(
            self,
            values=self.values[positions],
            starts=bounds[:-1][alive],
            weights=None if self.weights is None else self.weights[alive],
            times=None if self.times is None else self.times[positions],
            columns={name: column[positions] for name, column in self.columns.items()},
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """The observations to fit or score: the values at positions `rows`, which rise.

    None of them is missing, nor are the `lag` values before each. The rest of `data` may be
    conditioned on. A training sample's `data` holds no held-out value at all.
    """

    data: Dataset
    rows: Ints
    lag: int = 0

    @classmethod
    def of(cls, data: Dataset, lag: int = 0) -> "Sample":
        return cls(data, read_only(np.flatnonzero(data.preceded(lag))), lag)

    @cached_property
    def values(self) -> NDArray[Any]:
        return read_only(self.data.values[self.rows])

    @cached_property
    def mask(self) -> Bools:
        """Which of the data's values are observations."""
        mask = np.zeros(self.data.size, np.bool_)
        mask[self.rows] = True
        return read_only(mask)

    def before(self, steps: int = 1) -> NDArray[Any]:
        """The value this many steps before each observation, for steps up to `lag`."""
        return self.data.values[self.rows - steps]

    @cached_property
    def weights(self) -> Floats | None:
        """How often each observation occurred, or None if each did once."""
        if self.data.weights is None:
            return None
        return read_only(np.repeat(self.data.weights, self.data.lengths)[self.rows])

    @property
    def size(self) -> float:
        """The number of observations, counting repeats."""
        return len(self.rows) if self.weights is None else float(self.weights.sum())

    def total(self, scores: Floats) -> float:
        """The sum of one score for each row, counting repeats."""
        if self.weights is None:
            return float(scores.sum())
        occurred = self.weights > 0
        return float(scores[occurred] @ self.weights[occurred])
