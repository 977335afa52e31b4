"""The design matrix of a list of features, in a basis that keeps its accuracy.

The powers of years near 2000 agree to many digits. So wherever all the lower powers are features
too, they are replaced by orthogonal polynomials with the same span, and coefficients are turned
back into those of the features only to be shown.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import MarkovError
from engine.expressions import evaluate_array, names
from engine.fitting.curves.features import Base, Columns, Feature, raw
from engine.progress import checkpoint

_NODES = 2_000
# In powers of ten: what is left of the range of floating point, once y has had its share.
_MOST_DIGITS = 200


def _wave(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    """sin(2πt) at whole t is 0. Its rounding errors must not pass for a feature."""

    def exact_at_zeros(angles: Floats) -> Floats:
        values = function(angles)
        noise = np.abs(values).max(initial=0) < 1e-7 and np.abs(angles).max(initial=0) > 1
        return values * 0 if noise else values

    return exact_at_zeros


_WAVES = {"sin": _wave(np.sin), "cos": _wave(np.cos)}


def _values(base: Base, columns: Columns, rows: Ints) -> Floats:
    used = {name: raw(columns[name][rows]) for name in names(base.node)}
    values = np.broadcast_to(evaluate_array(base.node, used, _WAVES), len(rows))
    _require_defined(values, base.text, used)
    return values


def _require_defined(values: Floats, text: str, used: dict[str, Floats]) -> None:
    if np.isfinite(values).all():
        return
    first = int(np.argmin(np.isfinite(values)))
    for name, column in used.items():
        if np.isnan(column[first]):
            raise MarkovError(f"“{name}” is missing in some rows. Filter those out to use it.")
    place = " and ".join(f"{name} is {column[first]:g}" for name, column in used.items())
    raise MarkovError(f"{text} has no finite value" + (f" where {place}." if place else "."))


@dataclass(frozen=True)
class _Basis:
    """P₀ = 1, P(k+1) = ((z - shift) P(k) - back P(k-1)) / norm, and z = (x - centre) / scale."""

    centre: float
    scale: float
    steps: Sequence[tuple[float, float, float]]

    @classmethod
    def of(cls, x: Floats, degree: int, orthogonal: bool) -> "_Basis":
        """Stieltjes's procedure, on some of the distinct values."""
        low, high, centre = float(x.min()), float(x.max()), float(x.mean())
        # A spread of a few units in the last place is rounding.
        constant = high - low <= 1e-14 * abs(high)
        scale = abs(high) or 1.0 if constant else high - low
        if constant or not orthogonal:
            return cls(centre, scale, [(0.0, 0.0, 1.0 if constant else 0.5)] * degree)
        nodes = np.unique([low, high, *x[:: len(x) // _NODES + 1]])
        z = ((nodes if len(nodes) > degree else np.unique(x)) - centre) / scale
        steps, before, now, norm = [], np.zeros_like(z), np.ones_like(z), 0.0
        for k in range(degree):
            shift, back = float(np.mean(z * now * now)), norm
            rest = (z - shift) * now - back * before
            norm = math.sqrt(np.mean(rest * rest)) if k + 1 < len(z) else 1.0
            steps.append((shift, back, norm) if k < len(z) else (0.0, 0.0, 1.0))
            before, now = now, rest / norm
        return cls(centre, scale, steps)

    def values(self, x: Floats) -> list[Floats]:
        z = (x - self.centre) / self.scale
        found = [np.zeros(1), np.ones(1)]
        for shift, back, norm in self.steps:
            found.append((z - shift) * found[-1] / norm - back / norm * found[-2])
        return found[1:]

    @cached_property
    def coefficients(self) -> Floats:
        """Row k holds P(k) in powers of x."""
        found = np.zeros((len(self.steps) + 2, len(self.steps) + 1))
        found[1, 0] = 1
        for k, (shift, back, norm) in enumerate(self.steps, 1):
            times_z = (np.roll(found[k], 1) - self.centre * found[k]) / self.scale
            found[k + 1] = (times_z - shift * found[k] - back * found[k - 1]) / norm
        return found[1:]


def _divisors(feature: Feature) -> Iterator[Feature]:
    """The feature with its powers lowered in every way."""
    bases = [base for base, _ in feature.powers]
    for powers in itertools.product(*(range(power + 1) for _, power in feature.powers)):
        kept = frozenset(pair for pair in zip(bases, powers, strict=True) if pair[1])
        yield Feature(kept, feature.levels)


class Design:
    """Without `orthogonal`, powers are only centred: a ridge then penalises wiggles most."""

    def __init__(
        self, features: Sequence[Feature], columns: Columns, rows: Ints, orthogonal: bool
    ) -> None:
        self.features = features
        present = set(features)
        self._rebased = [all(each in present for each in _divisors(f)) for f in features]
        degrees: dict[Base, int] = {}
        for base, power in itertools.chain.from_iterable(f.powers for f in features):
            degrees[base] = max(power, degrees.get(base, 0))
        self._bases: dict[Base, _Basis] = {}
        self._sizes: dict[Base, float] = {}
        for base, degree in degrees.items():
            values = _values(base, columns, rows)
            size = self._sizes[base] = float(np.abs(values).max()) or 1.0
            lengths = np.log10([size, np.ptp(values) or size])
            if degree * (np.abs(lengths).max() + np.ptp(lengths)) > _MOST_DIGITS:
                raise MarkovError(
                    f"The coefficient of {base.text}^{degree} would be too large or too small to "
                    "work with. Change the units, or lower the degree."
                )
            self._bases[base] = _Basis.of(values, degree, orthogonal)
        self._categories = {level.column for feature in features for level in feature.levels}

    def matrix(self, columns: Columns, rows: Ints) -> Floats:
        """One row for each feature, and one column for each of `rows`."""
        checkpoint()
        values = {base: _values(base, columns, rows) for base in self._bases}
        polynomials = {base: basis.values(values[base]) for base, basis in self._bases.items()}
        codes = {name: raw(columns[name][rows]) for name in self._categories}
        for name, column in codes.items():
            _require_defined(column, name, {name: column})
        found = np.ones((len(self.features), len(rows)))
        for row, feature, rebased in zip(found, self.features, self._rebased, strict=True):
            for base, k in feature.powers:
                row *= polynomials[base][k] if rebased else (values[base] / self._sizes[base]) ** k
            for level in feature.levels:
                row *= codes[level.column] == level.value
        return found

    @cached_property
    def to_features(self) -> Floats:
        """Turns coefficients of the matrix's rows into coefficients of the features as typed."""
        place = {feature: index for index, feature in enumerate(self.features)}
        found = np.zeros((len(place), len(place)))
        for index, feature in enumerate(self.features):
            if not self._rebased[index]:
                found[index, index] = math.prod(self._sizes[b] ** -k for b, k in feature.powers)
                continue
            for divisor in _divisors(feature):
                lower = dict(divisor.powers)
                found[place[divisor], index] = math.prod(
                    self._bases[base].coefficients[k, lower.get(base, 0)]
                    for base, k in feature.powers
                )
        return found
