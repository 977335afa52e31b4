"""Writes rational functions as a person would: factored, and with 1 − α in place of α − 1."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from engine.errors import LimitError
from engine.presentation.escaping import latex_text

_MOST_TERMS = 60
_FACTORED_DEGREE = 6
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Formula:
    """The same mathematics as plain text and as LaTeX."""

    text: str
    latex: str

    @classmethod
    def plain(cls, text: str) -> "Formula":
        return cls(text, text.replace("−", "-"))

    def __add__(self, other: "Formula") -> "Formula":
        return Formula(self.text + other.text, self.latex + other.latex)

    def then(self, text: str) -> "Formula":
        return self + Formula.plain(text)

    def join(self, parts: Iterable["Formula"]) -> "Formula":
        every = list(parts)
        return Formula(
            self.text.join(part.text for part in every),
            self.latex.join(part.latex for part in every),
        )

    def bracketed(self) -> "Formula":
        return Formula(f"({self.text})", rf"\left({self.latex}\right)")

    def raised(self, power: int) -> "Formula":
        if power == 1:
            return self
        return self + Formula(str(power).translate(_SUPERSCRIPTS), f"^{{{power}}}")


TIMES = Formula("·", r"\,")
ONE = Formula.plain("1")


class Writer:
    """For the elements of a SymPy field whose generators have these names."""

    def __init__(self, names: Sequence[str], is_parameter: Sequence[bool]) -> None:
        self._names, self._is_parameter = names, is_parameter

    def symbol(self, index: int) -> Formula:
        name = self._names[index]
        if self._is_parameter[index] and len(name) == 1:
            return Formula(name, latex_text(name))
        written = Formula(name, rf"\text{{{latex_text(name)}}}")
        return written if re.fullmatch(r"\w+(\([^()]*\))?", name) else written.bracketed()

    def formula(self, value: Any) -> Formula:
        if not value:
            return Formula.plain("0")
        if len(value.numer) + len(value.denom) > 10 * _MOST_TERMS:
            raise LimitError("The formula is too long to read.")
        (above, tops), (below, bottoms) = (_factors(each) for each in (value.numer, value.denom))
        scale = above / below
        if scale < 0:
            for factors in (tops, bottoms):
                odd = [i for i, (each, power) in enumerate(factors) if power % 2 and len(each) > 1]
                if odd and scale < 0:
                    factors[odd[-1]] = (-factors[odd[-1]][0], factors[odd[-1]][1])
                    scale = -scale
        top = self._product(abs(scale.numerator), tops)
        bottom = self._product(scale.denominator, bottoms)
        sign = Formula.plain("−" if scale < 0 else "")
        if bottom == [ONE]:
            alone = scale == 1 and len(tops) == 1 and tops[0][1] == 1
            return self._sum(tops[0][0]) if alone else sign + TIMES.join(top)
        over, under = TIMES.join(top), TIMES.join(bottom)
        divisor = under if len(bottom) == 1 else under.bracketed()
        latex = [
            each.latex.removeprefix(r"\left(").removesuffix(r"\right)")
            if len(parts) == 1 and each.latex.endswith(r"\right)")
            else each.latex
            for each, parts in ((over, top), (under, bottom))
        ]
        return sign + Formula(f"{over.text}/{divisor.text}", rf"\frac{{{latex[0]}}}{{{latex[1]}}}")

    def _product(self, number: int, factors: list[tuple[Any, int]]) -> list[Formula]:
        parts = [
            (self._sum(each).bracketed() if len(each) > 1 else self._sum(each)).raised(power)
            for each, power in factors
        ]
        return parts if number == 1 and parts else [Formula.plain(str(number)), *parts]

    def _sum(self, polynomial: Any) -> Formula:
        if len(polynomial) > _MOST_TERMS:
            raise LimitError("The formula is too long to read.")
        terms = _by_degree(polynomial)
        if terms[0][1] < 0:
            terms.sort(key=lambda term: term[1] < 0)
        written = Formula.plain("")
        for powers, coefficient in terms:
            parts = [self.symbol(i).raised(power) for i, power in enumerate(powers) if power]
            if abs(coefficient) != 1 or not parts:
                parts.insert(0, Formula.plain(str(abs(coefficient))))
            sign = (" − ", " + ") if written.text else ("−", "")
            written = written.then(sign[bool(coefficient > 0)]) + TIMES.join(parts)
        return written


def _by_degree(polynomial: Any) -> list[tuple[tuple[int, ...], Any]]:
    return sorted(polynomial.terms(), key=lambda term: sum(term[0]))


def _split(polynomial: Any) -> list[tuple[Any, int]]:
    """Factoring in full is slow at a high degree, so there only repeated factors are found."""
    if sum(_by_degree(polynomial)[-1][0]) <= _FACTORED_DEGREE:
        return list(polynomial.factor_list()[1])
    lowest = tuple(map(min, zip(*polynomial.monoms(), strict=True)))
    symbols = zip(polynomial.ring.gens, lowest, strict=True)
    rest = polynomial.quo_term((lowest, polynomial.ring.domain.one))
    return [*((symbol, power) for symbol, power in symbols if power), *rest.sqf_list()[1]]


def _factors(polynomial: Any) -> tuple[Fraction, list[tuple[Any, int]]]:
    """A number, and whole-numbered factors whose terms of lowest degree are positive."""
    scale, factors = polynomial.LC, []
    for found, power in sorted(_split(polynomial), key=lambda pair: len(pair[0])):
        factor = found.monic().clear_denoms()[1]
        factor = factor if _by_degree(factor)[0][1] > 0 else -factor
        scale /= factor.LC**power
        factors.append((factor, power))
    return Fraction(int(scale.numerator), int(scale.denominator)), factors
