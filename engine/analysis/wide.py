"""Arrays of non-negative numbers that neither overflow nor underflow."""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Bools, Floats, Ints

DECIMALS = Context(prec=30, Emin=MIN_EMIN, Emax=MAX_EMAX)
_ZERO_EXPONENT = -(2**60)
_PAST_FLOATS = 2_000


def _shifted(mantissas: Floats, exponents: Ints) -> Floats:
    shifts = np.clip(exponents, -_PAST_FLOATS, _PAST_FLOATS).astype(np.int32)
    with np.errstate(over="ignore", under="ignore"):
        shifted: Floats = np.ldexp(mantissas, shifts)
    return shifted


@dataclass(frozen=True, eq=False)
class Wide:
    """Each number is mantissa × 2^exponent, with the mantissa 0 or in [1/2, 1)."""

    mantissas: Floats
    exponents: NDArray[np.int64]

    @classmethod
    def of(cls, values: "ArrayLike | Wide", exponents: ArrayLike = 0) -> "Wide":
        if isinstance(values, Wide):
            return values
        mantissas, own = np.frexp(np.atleast_1d(np.asarray(values, dtype=np.float64)))
        total = np.add(own, exponents, dtype=np.int64)
        total[mantissas == 0] = _ZERO_EXPONENT
        return cls(mantissas, total)

    def __len__(self) -> int:
        return len(self.mantissas)

    def __getitem__(self, chosen: Any) -> "Wide":
        return Wide(self.mantissas[chosen], self.exponents[chosen])

    def __setitem__(self, chosen: Any, values: "Wide") -> None:
        self.mantissas[chosen] = values.mantissas
        self.exponents[chosen] = values.exponents

    def __mul__(self, other: "ArrayLike | Wide") -> "Wide":
        factor = Wide.of(other)
        return Wide.of(self.mantissas * factor.mantissas, self.exponents + factor.exponents)

    def __truediv__(self, other: "ArrayLike | Wide") -> "Wide":
        divisor = Wide.of(other)
        return Wide.of(self.mantissas / divisor.mantissas, self.exponents - divisor.exponents)

    def joined(self, other: "Wide") -> "Wide":
        mantissas = np.concatenate([self.mantissas, other.mantissas])
        return Wide(mantissas, np.concatenate([self.exponents, other.exponents]))

    @property
    def floats(self) -> Floats:
        """The nearest floats: 0 below their range and infinity above it."""
        return _shifted(self.mantissas, self.exponents)

    @property
    def positive(self) -> Bools:
        return self.mantissas > 0

    def scaled(self) -> tuple[Floats, int]:
        """Floats of which the largest is near 1, and the power of 2 taken out of them."""
        top = int(self.exponents.max())
        return _shifted(self.mantissas, self.exponents - top), top

    def total(self) -> "Wide":
        values, top = self.scaled()
        return Wide.of(values.sum(), top)

    def totals(self, groups: Ints, count: int) -> "Wide":
        """The sum of each group, added pairwise so that a million terms lose nothing."""
        sums = Wide.of(np.zeros(count))
        if len(groups):
            order = np.argsort(groups, kind="stable")
            terms, ranked = self[order], groups[order]
            firsts = np.flatnonzero(np.diff(ranked, prepend=-1))
            tops = np.maximum.reduceat(terms.exponents, firsts)
            shifts = terms.exponents - np.repeat(tops, np.diff(firsts, append=len(ranked)))
            added = np.add.reduceat(_shifted(terms.mantissas, shifts), firsts)
            sums[ranked[firsts]] = Wide.of(added, tops)
        return sums

    def decimal(self, index: int) -> Decimal:
        if not self.mantissas[index]:
            return Decimal(0)
        power = DECIMALS.power(2, int(self.exponents[index]))
        return DECIMALS.multiply(Decimal(float(self.mantissas[index])), power)
