"""A formula X = g(U), and the law of X when g is monotone.

U is located by s = log(U / (1 - U)), so that both tails keep their precision.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.errors import MarkovError
from engine.expressions import Name, Node, Number, Operation, evaluate_array, names, parse, walk
from engine.fitting.distributions.drawn.slope import slope
from engine.fitting.distributions.law import Law
from engine.presentation.numbers import listed, number_text
from engine.progress import checkpoint

MOST_PARAMETERS = 6
_MOST_NODES = 200
_UNIFORM = re.compile(r"[Uu]_?[0-9₀-₉]*")
_REST, _LOG = "1 - U", "log U"
_PLACES = 2 * np.sinh(np.linspace(-6.65, 6.65, 267))
# Beyond this, U is too close to 0 or 1 for an ordinary formula to tell the difference.
_CORE = np.abs(_PLACES) < 12
_CHECKED = np.union1d(_PLACES[_CORE], special.logit(np.linspace(0, 1, 2001)[1:-1]))
_CHUNK = 16_384


@dataclass(frozen=True)
class Formula:
    node: Node
    uniforms: tuple[str, ...]
    parameters: tuple[str, ...]

    @classmethod
    @lru_cache(maxsize=64)
    def of(cls, text: str) -> "Formula":
        node = parse(text)
        uniforms = tuple(filter(_UNIFORM.fullmatch, names(node)))
        parameters = tuple(name for name in names(node) if name not in uniforms)
        if not uniforms:
            raise MarkovError(
                "The formula must use U, a uniform draw between 0 and 1, as in -log(U)/λ. "
                "For several independent draws, write U1, U2 and so on."
            )
        if len(parameters) > MOST_PARAMETERS or sum(1 for _ in walk(node)) > _MOST_NODES:
            raise MarkovError(
                f"A formula may have {MOST_PARAMETERS} parameters and {_MOST_NODES} parts at most."
            )
        return cls(node, uniforms, parameters)

    def draw(self, values: Mapping[str, float], rng: np.random.Generator, size: int) -> Floats:
        uniforms = {name: rng.uniform(2.0**-54, 1, size) for name in self.uniforms}
        return evaluate_array(self.node, {**values, **uniforms})

    def require_one_draw(self) -> None:
        if len(self.uniforms) > 1:
            raise MarkovError(
                f"It uses several draws ({listed(self.uniforms)}), so a value of X does not tell "
                "which U gave it. Its CDF cannot be found by inverting the formula, and so it has "
                "no likelihood here."
            )

    @cached_property
    def _precise(self) -> tuple[Node, Node]:
        """g and g′, with names for the parts that would lose digits when U is near 1."""
        u = Name(self.uniforms[0])
        special_parts = {
            Operation("-", (Number(Fraction(1)), u)): _REST,
            Operation("log", (u,)): _LOG,
        }

        def swapped(node: Node) -> Node:
            if not isinstance(node, Operation):
                return node
            if node in special_parts:
                return Name(special_parts[node])
            return Operation(node.name, tuple(map(swapped, node.arguments)))

        return swapped(self.node), swapped(slope(self.node, u.name))

    def at(self, s: Floats, values: Mapping[str, float], derivative: bool = False) -> Floats:
        given = {**values, self.uniforms[0]: special.expit(s)}
        if _REST in self._used:
            given[_REST] = special.expit(-s)
        if _LOG in self._used:
            given[_LOG] = special.log_expit(s)
        return np.broadcast_to(evaluate_array(self._precise[derivative], given), s.shape)

    @cached_property
    def _used(self) -> tuple[str, ...]:
        return names(Operation("+", self._precise))

    def obstacle(self, values: Mapping[str, float], discrete: bool) -> str:
        """Why X has no likelihood with these values of the parameters, if it has none."""
        x, u = self.at(_CHECKED, values), special.expit(_CHECKED)
        if not np.isfinite(x).all():
            return f"It has no value where U is {number_text(u[~np.isfinite(x)][0], 2)}."
        moves = np.sign(np.diff(x)) * (np.abs(np.diff(x)) > 1e-14 * np.abs(x[1:]))
        if moves.max() > 0 > moves.min():
            turn = max(np.argmax(moves > 0), np.argmax(moves < 0))
            return (
                f"It is not monotone in U: it turns back near U = {number_text(u[turn], 2)}. So "
                "one value of X can come from several of U, its CDF cannot be found by inverting "
                "the formula, and it has no likelihood here."
            )
        if discrete and (x != x.round()).any():
            return (
                "It gives fractions, and these data are counts. Wrap it in floor(…), or treat the "
                "data as numbers."
            )
        flat = (self.at(_CHECKED, values, derivative=True) == 0)[1:] & (moves == 0)
        if not discrete and flat.sum() > 1:
            return (
                f"It gives exactly {number_text(x[1:][flat][0])} for a whole range of U, so it has "
                "no density. If it gives whole numbers, treat the data as counts."
            )
        return ""


@dataclass(frozen=True, eq=False)
class DrawnLaw(Law):
    """F(x) is the U that gives x, or 1 - U if g falls, and the density is 1 / |g′(U)|."""

    formula: Formula
    values: Mapping[str, float]
    discrete: bool

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Places and values of X, in the order in which X rises."""
        x = self.formula.at(_PLACES, self.values)
        order = slice(None, None, 1 if x[_CORE][-1] >= x[_CORE][0] else -1)
        defined = ~np.isnan(x[order])
        if not defined.any():
            return _PLACES, np.full(len(_PLACES), np.inf)
        return _PLACES[order][defined], np.maximum.accumulate(x[order][defined])

    @property
    def rises(self) -> bool:
        return bool(self._table[0][-1] > self._table[0][0])

    @property
    def support(self) -> tuple[float, float]:
        return float(self._table[1][0]), float(self._table[1][-1])

    def _bracket(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Places whose values lie on each side of x, and a guess between them."""
        places, table = self._table
        above = np.clip(np.searchsorted(table, x, "right"), 1, len(table) - 1)
        share = (x - table[above - 1]) / (table[above] - table[above - 1])
        low, high = places[above - 1], places[above]
        return low, high, low + (high - low) * np.clip(np.nan_to_num(share, nan=0.5), 0, 1)

    def _logit_cdf(self, x: Floats) -> Floats:
        """By bisection, which also copes with steps and gaps."""
        low, high, _ = self._bracket(x)
        for _ in range(45):
            middle = (low + high) / 2
            within = self.formula.at(middle, self.values) <= x
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        least, most = self.support
        return np.select([x < least, x >= most], [-np.inf, np.inf], low if self.rises else -low)

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.expit(self._logit_cdf(np.floor(x) if self.discrete else x)))

    def log_density(self, x: Floats) -> Floats:
        if self.discrete:
            distinct, index = np.unique(x, return_inverse=True)
            upper, lower = self._logit_cdf(np.concatenate([distinct, distinct - 1])).reshape(2, -1)
            ends = special.log_expit(upper) + special.log_expit(-lower)
            return np.asarray(ends + np.log(-np.expm1(lower - upper)))[index]
        return np.concatenate(
            [self._log_density(part) for part in np.split(x, range(_CHUNK, len(x), _CHUNK))]
        )

    def _log_density(self, x: Floats) -> Floats:
        """By Newton's method, kept inside a bracket. Where it never lands, X skips over x."""
        checkpoint()
        found, (least, most) = np.full(len(x), -np.inf), self.support
        left = np.flatnonzero((x >= least) & (x <= most))
        low, high, s = self._bracket(x[left])
        for _ in range(60):
            if not len(left):
                break
            miss = self.formula.at(s, self.values) - x[left]
            steepness = self.formula.at(s, self.values, derivative=True)
            step = miss / (steepness * special.expit(s) * special.expit(-s))
            done = (np.abs(step) < 1e-10) | (np.abs(miss) <= 1e-15 * np.abs(x[left]))
            done |= (np.abs(high - low) < 1e-12) & (np.abs(step) < 1e-2)
            found[left[done]] = -np.log(np.abs(steepness[done]))
            low, high, s = np.where(miss < 0, s, low), np.where(miss < 0, high, s), s - step
            s = np.where((s - low) * (s - high) < 0, s, (low + high) / 2)
            left, low, high, s = left[~done], low[~done], high[~done], s[~done]
        return found

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.formula.draw(self.values, rng, size)
