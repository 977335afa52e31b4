"""The numeric chain. Entry (x, y) of its matrix is the probability, or rate, from x to y."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias, overload

import numpy as np

from engine import limits
from engine.arrays import Floats, Sparse, read_only
from engine.errors import LimitError, MarkovError
from engine.expressions import Scalar, total_of
from engine.rounding import FLOAT_NOISE, last_place, rounding_explains

ExactRows: TypeAlias = tuple[Mapping[int, Fraction], ...]

DENSE_LIMIT = 10_000
_DENSE_UP_TO = 200


class Kind(StrEnum):
    STEPS = "steps"
    RATES = "rates"
    RULE = "rule"


@dataclass(frozen=True)
class NumberedStates(Sequence[str]):
    """The names "0", "1", ... without a string for each."""

    size: int

    def __len__(self) -> int:
        return self.size

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        chosen = range(self.size)[index]
        return str(chosen) if isinstance(chosen, int) else list(map(str, chosen))

    def __iter__(self) -> Any:
        return map(str, range(self.size))

    def __contains__(self, name: object) -> bool:
        is_number = isinstance(name, str) and name.isdecimal() and len(name) < 20
        return is_number and int(str(name)) < self.size and str(int(str(name))) == name

    def index(self, name: Any, start: int = 0, stop: int | None = None) -> int:
        if name not in self:
            raise ValueError(name)
        return range(self.size)[start:stop].index(int(name)) + start


@dataclass(frozen=True, eq=False)
class Chain:
    """A valid chain. Build one with `from_matrix` or `from_rows`.

    `matrix` is a read-only NumPy array or a CSR array with sorted indices and no stored zeros. Its
    rows sum to 1 for steps. For rates it is the generator, whose rows sum to 0. `exact` holds the
    same non-zero entries as fractions, when all are known exactly. `notes` says what was mended.
    """

    matrix: Floats | Sparse
    states: Sequence[str]
    kind: Kind = Kind.STEPS
    exact: ExactRows | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_matrix(
        cls, matrix: Any, states: Iterable[object] | None = None, kind: Kind | None = None
    ) -> "Chain":
        """Check and copy a NumPy, SciPy or nested-list matrix. Fractions stay exact.

        A negative diagonal with rows that sum to 0 is read as rates.
        """
        entries, exact = _as_numbers(matrix)
        names = _as_names(states, entries.shape[0])
        sums = np.asarray(entries.sum(axis=1)).ravel()
        if kind is None:
            diagonal = entries.diagonal()
            balanced = diagonal.min() < 0 and np.all(np.abs(sums) <= 0.5 * np.abs(diagonal))
            kind = Kind.RATES if balanced else Kind.STEPS
        _check_entries(entries, sums, names, kind)
        noise = 1e-5 if getattr(matrix, "dtype", None) == np.float32 else FLOAT_NOISE
        notes = _check_sums(entries, sums, names, kind, noise)
        if exact is not None:
            return replace(cls.from_rows(exact, names, kind), notes=notes)
        mended = _with_generator_diagonal(entries) if kind is Kind.RATES else _scaled(entries, sums)
        return cls(_frozen(mended), names, kind, None, notes)

    @classmethod
    def from_rows(
        cls, rows: Sequence[Mapping[int, Scalar]], states: Sequence[str], kind: Kind = Kind.STEPS
    ) -> "Chain":
        """Build from rows of {column: value} that the caller has checked."""
        completed = [_completed(index, row, kind) for index, row in enumerate(rows)]
        size = len(completed)
        sources = np.repeat(np.arange(size), [len(row) for row in completed])
        targets = np.array([target for row in completed for target in row], dtype=np.int64)
        values = [value for row in completed for value in row.values()]
        floats = np.array(values, dtype=np.float64)
        if not floats.all():
            name = states[sources[np.argmin(floats != 0)]]
            raise MarkovError(f"Row “{name}” has an entry below 1e-308, too small to work with.")
        if size <= _DENSE_UP_TO:
            matrix = np.zeros((size, size))
            matrix[sources, targets] = floats
        else:
            matrix = _csr((floats, (sources, targets)), shape=(size, size))
        exact: Any = tuple(completed) if all(type(each) is Fraction for each in values) else None
        return cls(_frozen(matrix), states, kind, exact)

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def is_dense(self) -> bool:
        return isinstance(self.matrix, np.ndarray)

    @cached_property
    def sparse(self) -> Sparse:
        return _frozen(_csr(self.matrix)) if self.is_dense else self.matrix

    def dense(self, purpose: str = "This", limit: int = DENSE_LIMIT) -> Floats:
        if self.size > limit:
            raise LimitError(
                f"{purpose} needs the full matrix, so it is limited to {limit:,} states. "
                f"This chain has {self.size:,}."
            )
        full: Floats = self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()
        return read_only(full)

    def index(self, state: str) -> int:
        try:
            return self.states.index(state)
        except ValueError:
            some = ", ".join(self.states[:8]) + (", …" if self.size > 8 else "")
            raise MarkovError(f"There is no state “{state}”. The states are {some}.") from None


def _csr(*arguments: Any, **options: Any) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array(*arguments, **options)


def _frozen(matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        return read_only(matrix)
    matrix.sum_duplicates()
    for part in (matrix.data, matrix.indices, matrix.indptr):
        read_only(part)
    return matrix


def _as_numbers(matrix: Any) -> tuple[Any, list[dict[int, Fraction]] | None]:
    """A private float copy, and the exact rows too if the entries were fractions or text."""
    is_sparse = hasattr(matrix, "tocsr")
    try:
        given: Any = matrix if is_sparse else np.asarray(matrix)
    except ValueError:
        raise MarkovError("The rows of the matrix have different lengths.") from None
    shape = given.shape
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise MarkovError(f"The matrix must be square and not empty, but its shape is {shape}.")
    limits.require_within(shape[0], limits.STATES, "states")
    if given.size > limits.TRANSITIONS:
        stored = given.nnz if is_sparse else int(np.count_nonzero(given))
        limits.require_within(stored, limits.TRANSITIONS, "transitions")
    if given.dtype.kind == "c":
        raise MarkovError("The matrix holds complex numbers.")
    if is_sparse:
        entries = _csr(given, dtype=np.float64, copy=True)
        entries.sum_duplicates()
        if not entries.data.all():
            entries.eliminate_zeros()
        return entries, None
    if given.dtype.kind in "fiub":
        return np.array(given, dtype=np.float64, order="C"), None
    try:
        rows = [[Fraction(str(entry)) for entry in row] for row in given]
        return np.array(rows, dtype=np.float64), [dict(enumerate(row)) for row in rows]
    except (ValueError, ArithmeticError) as error:
        raise MarkovError(f"The matrix holds something that is not a number: {error}.") from None


def _as_names(states: Iterable[object] | None, size: int) -> Sequence[str]:
    if states is None:
        return NumberedStates(size)
    names = states if isinstance(states, NumberedStates) else tuple(map(str, states))
    if len(names) != size:
        raise MarkovError(f"There are {len(names):,} state names for {size:,} rows.")
    if isinstance(names, tuple) and len(set(names)) < size:
        raise MarkovError(f"Two states are named “{Counter(names).most_common(1)[0][0]}”.")
    return names


def _stored(entries: Any) -> Floats:
    values: Floats = entries if isinstance(entries, np.ndarray) else entries.data
    return values


def _check_entries(entries: Any, sums: Floats, names: Sequence[str], kind: Kind) -> None:
    if not np.isfinite(sums).all():
        name = names[int(np.argmin(np.isfinite(sums)))]
        raise MarkovError(f"Row “{name}” has an entry that is missing or infinite.")
    if _stored(entries).min(initial=0) >= 0:
        return
    sources, targets = (entries < 0).nonzero()
    wrong = np.flatnonzero((sources != targets) | (kind is Kind.STEPS))
    if wrong.size:
        source, target = sources[wrong[0]], targets[wrong[0]]
        raise MarkovError(
            f"The entry from “{names[source]}” to “{names[target]}” is "
            f"{entries[source, target]:g}, and cannot be negative."
        )


def _check_sums(
    entries: Any, sums: Floats, names: Sequence[str], kind: Kind, noise: float
) -> tuple[str, ...]:
    """Refuse rows that miss their total by more than rounding explains, and report the others."""
    total = 1.0 if kind is Kind.STEPS else 0.0
    if kind is Kind.RATES and not entries.diagonal().any():
        return ()
    scales = np.ones_like(sums) if kind is Kind.STEPS else np.abs(entries.diagonal())
    missed = np.flatnonzero(np.abs(sums - total) > noise * scales)
    for index in missed.tolist():
        if isinstance(entries, np.ndarray):
            row = entries[index]
        else:
            row = entries.data[entries.indptr[index] : entries.indptr[index + 1]]
        places = (last_place(repr(value)) for value in row.tolist() if value)
        if not rounding_explains(sums[index] - total, places, scales[index]):
            transposed = np.allclose(entries.sum(axis=0), total, atol=1e-6)
            hint = f" The columns sum to {total:g}, so transpose the matrix." if transposed else ""
            raise MarkovError(
                f"Row “{names[index]}” sums to {sums[index]:.12g}, not {total:g}.{hint}"
            )
    if not missed.size:
        return ()
    others = f", as were {missed.size - 1:,} more" if missed.size > 1 else ""
    return (
        f"Row “{names[missed[0]]}” summed to {sums[missed[0]]:.12g} through rounding, "
        f"and was rescaled{others}.",
    )


def _scaled(entries: Any, sums: Floats) -> Any:
    if np.abs(sums - 1).max() > 1e-14:
        if isinstance(entries, np.ndarray):
            entries /= sums[:, None]
        else:
            entries.data /= np.repeat(sums, np.diff(entries.indptr))
    return entries


def _with_generator_diagonal(entries: Any) -> Any:
    if isinstance(entries, np.ndarray):
        np.fill_diagonal(entries, 0)
        np.fill_diagonal(entries, 0 - entries.sum(axis=1))
        return entries
    from scipy.sparse import diags_array

    rates = entries - diags_array(entries.diagonal())
    return _csr(rates - diags_array(rates.sum(axis=1)))


def _completed(index: int, row: Mapping[int, Scalar], kind: Kind) -> dict[int, Scalar]:
    """The row's non-zero entries, summing to exactly 1 for steps or 0 for rates."""
    kept = {
        target: value
        for target, value in sorted(row.items())
        if value and (kind is Kind.STEPS or target != index)
    }
    total = total_of(kept.values())
    if kind is Kind.RATES:
        return kept | {index: -total} if kept else kept
    return kept if total == 1 else {target: value / total for target, value in kept.items()}
