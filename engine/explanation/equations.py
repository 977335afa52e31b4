"""Equations with the chain's own names and numbers, as text and as LaTeX."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction

import numpy as np

from engine.analysis import graph
from engine.analysis.caching import per_chain
from engine.analysis.lazy import Deferred
from engine.analysis.polynomials import TIMES, Formula
from engine.chain import Chain
from engine.explanation.phrases import is_readable
from engine.presentation.blocks import Step, Working
from engine.presentation.escaping import latex_text
from engine.presentation.numbers import formula_text, number_text

MOST_EQUATIONS = 120
PI = Formula("π", r"\pi")
_PLUS = Formula.plain(" + ")
DOTS = Formula("…", r"\dots")
_ALL_TERMS_UP_TO, _SOME_TERMS = 50, 12
_SIMPLE_DENOMINATOR = 100


def working(chain: Chain, title: str, steps: Callable[[], Iterable[Step]]) -> Working:
    """For a small chain it is written only if it is opened, which keeps edits quick."""
    return Working(title, Deferred(steps) if chain.size <= graph.SMALL else list(steps()))


def equation(*sides: Formula) -> Step:
    whole = Formula.plain(" = ").join(sides)
    return Step(whole.text, whole.latex)


@per_chain
def _needs_fractions(chain: Chain) -> bool:
    """Whether an entry, such as 1/3, is no decimal. Its neighbours then read 1/2 and not 0.5."""
    denominators = {value.denominator for row in chain.exact or () for value in row.values()}
    return any(pow(10, each.bit_length(), each) for each in denominators)


def number(chain: Chain, value: Fraction | float) -> Formula:
    if not (isinstance(value, Fraction) and is_readable(value)):
        return written(number_text(value, 6).replace(",", ""))
    simple = value.denominator <= _SIMPLE_DENOMINATOR and _needs_fractions(chain)
    return written(str(value) if simple else formula_text(value))


def written(text: str) -> Formula:
    """A number that is already text: 0.5, 1/3 or 2e-9."""
    above, slash, below = text.partition("/")
    mantissa, e, power = text.partition("e")
    latex = rf"{mantissa}\times 10^{{{int(power)}}}" if e else text
    return Formula(text, rf"\tfrac{{{above}}}{{{below}}}" if slash else latex)


def entry(chain: Chain, source: int, target: int) -> Fraction | float:
    if chain.exact is not None:
        return chain.exact[source].get(target, Fraction(0))
    return float(chain.matrix[source, target])


def leaving_rate(chain: Chain, state: int) -> Fraction | float:
    return 0 - entry(chain, state, state)


def at(symbol: Formula, chain: Chain, state: int) -> Formula:
    """Such as π(rain)."""
    name = chain.states[state]
    return symbol + Formula(f"({name})", rf"(\text{{{latex_text(name)}}})")


def times(chain: Chain, value: Fraction | float, unknown: Formula) -> Formula:
    return unknown if value == 1 else TIMES.join([number(chain, value), unknown])


def total(chain: Chain, states: Sequence[int], term: Callable[[int], Formula]) -> Formula:
    """The sum of a term for each state, with the middle of a very long one left out."""
    if chain.size > _ALL_TERMS_UP_TO and len(states) > _SOME_TERMS:
        return _PLUS.join([*map(term, states[: _SOME_TERMS - 1]), DOTS, term(states[-1])])
    return _PLUS.join(map(term, states)) if len(states) else Formula.plain("0")


def successors(matrix: graph.Matrix, state: int) -> list[int]:
    """The columns of a row's positive entries."""
    if isinstance(matrix, np.ndarray):
        found = np.flatnonzero(matrix[state] > 0)
    else:
        row = slice(matrix.indptr[state], matrix.indptr[state + 1])
        found = matrix.indices[row][matrix.data[row] > 0]
    states: list[int] = found.tolist()
    return states


def left_out(count: int, things: str) -> list[Step]:
    hidden = count - MOST_EQUATIONS
    return [Step(f"… and so on for {hidden:,} more {things}.")] if hidden > 0 else []
