"""`draw:FORMULA`: fits a typed formula, and shows its draws and how its density is derived."""

import importlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Dataset, Sample, ValueKind
from engine.errors import LimitError, MarkovError
from engine.expressions import Node
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.drawn.estimation import matched, most_likely
from engine.fitting.distributions.drawn.formula import DrawnLaw, Formula
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.parameters import Parameter
from engine.fitting.distributions.parametric import Estimate, Parametric, ParametricFit
from engine.fitting.distributions.plots import grid, histogram, shown_range
from engine.fitting.protocol import Offer
from engine.isolation import isolated
from engine.model import Model
from engine.presentation.blocks import Block, Step, Text, Working
from engine.presentation.figures import Axis, Figure, Line, Mark
from engine.presentation.numbers import listed, number_text

_DRAWS = 20_000
_SYMBOLIC_SECONDS = 20


class Drawn(Parametric):
    heading = "Your own distribution"
    discrete = False

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        sample = "floor(-log(U)/λ)" if data.kind is ValueKind.COUNTS else "-log(U)/λ"
        prompt = "Code that draws one value. U is uniform from 0 to 1, and other names are fitted."
        return [Offer(f"{keyword}:{sample}", cls.heading, group="Distributions", prompt=prompt)]

    @property
    def formula(self) -> Formula:
        return Formula.of(self.argument)

    @property
    def parameters(self) -> Sequence[Parameter]:
        return [Parameter(name, name) for name in self.formula.parameters]

    @property
    def fixing_text(self) -> str:
        return ""

    @property
    def kind_name(self) -> str:
        return f"X = {self.argument}"

    def fit(self, train: Sample) -> ParametricFit:
        if train.data.kind is ValueKind.COUNTS and not self.discrete:
            return _DrawnCounts(self.keyword, self.argument, self.options).fit(train)
        return super().fit(train)

    def law(self, *values: float) -> Law:
        named = dict(zip(self.formula.parameters, values, strict=True))
        return DrawnLaw(self.formula, named, self.discrete)

    def estimate(self, x: Floats) -> Estimate:
        best = most_likely(self.formula, self.fixed, x, self.discrete)
        values = [best[name] for name in self.formula.parameters]
        # An end of the range that has moved up against the data is a corner of the likelihood.
        ends = np.array(DrawnLaw(self.formula, best, self.discrete).support)
        extremes = np.array([x.min(), x.max()])
        touching = (np.abs(ends - extremes) < 1e-5 * np.ptp(extremes)) & (ends != extremes)
        top = self.law(*values).scores(extremes)[touching].max(initial=-np.inf)
        if top > np.log(1e4 / (np.ptp(extremes) or 1)):
            flaw = (
                "Its density piles up on the most extreme value, where the likelihood has no limit."
            )
            return Estimate(values, flaw=flaw, smooth=False)
        return Estimate(values, smooth=not touching.any())

    def preview(self, data: Dataset) -> list[Block]:
        try:
            with np.errstate(all="ignore"):
                values = matched(self.formula, self.fixed, Tally.of(data.values[data.present]))[0]
        except MarkovError:
            return []
        shown = listed([f"{name} = {number_text(value)}" for name, value in values.items()])
        chosen = ", chosen to resemble the data" if self.free else ""
        note = [Text(f"It can still be drawn from. Here {shown}{chosen}.", "note")] if shown else []
        return [*note, *_monte_carlo(self.formula, values, None, data.kind is ValueKind.COUNTS)]

    def explanation(self, fit: ParametricFit, sample: Sample) -> list[Block]:
        assert isinstance(fit.law, DrawnLaw)
        working = Working("Deriving the CDF and the density", _steps(fit.law))
        return [working, *_monte_carlo(self.formula, fit.named, fit.law, self.discrete)]


class _DrawnCounts(Drawn):
    discrete = True


def _monte_carlo(
    formula: Formula, values: Mapping[str, float], law: Law | None, discrete: bool
) -> list[Block]:
    draws = formula.draw(values, np.random.default_rng(0), _DRAWS)
    draws = np.sort(draws[np.abs(draws) < 1e300])
    if len(draws) < 2:
        return []
    low, high = shown_range(draws)
    bars = histogram(draws, low, high, f"{len(draws):,} draws")
    marks: list[Mark] = [bars]
    top = 1.2 * float(np.max(bars.lengths))
    if law is not None:
        x = grid(low, high, discrete)
        marks.append(Line(x, np.exp(np.minimum(law.scores(x), np.log(10 * top))), label="derived"))
    return [Figure("Monte Carlo histogram", Axis("X"), Axis("density", (0, top)), marks)]


def _load() -> None:
    """SymPy is imported in the worker process only."""
    importlib.import_module("sympy")


def _derive(*arguments: Any) -> list[Step]:
    from engine.fitting.distributions.drawn.derivation import closed_form

    return closed_form(*arguments)


@lru_cache(maxsize=32)
def _closed_form(
    node: Node, uniform: str, values: tuple[tuple[str, float], ...], rises: bool, above_zero: bool
) -> list[Step]:
    arguments = node, uniform, dict(values), rises, above_zero
    # A slow first import must not count against the time allowed.
    isolated(_load)
    try:
        return isolated(_derive, *arguments, seconds=_SYMBOLIC_SECONDS)
    except LimitError:
        return []


def _steps(law: DrawnLaw) -> list[Step]:
    (u,), rises = law.formula.uniforms, law.rises
    side = "at most" if rises else "at least"
    opening = Step(
        f"X {'rises' if rises else 'falls'} as {u} rises. So X is at most x just when {u} is "
        f"{side} the value that gives x."
    )
    cdf = "u(x)" if rises else "1 - u(x)"
    if law.discrete:
        return [
            opening,
            Step(f"Let u(x) be the {'last' if rises else 'first'} {u} that gives x or less."),
            Step(f"F(x) = P(X ≤ x) = {cdf}", rf"F(x) = P(X \le x) = {cdf}"),
            Step("P(X = x) = F(x) - F(x - 1)", "P(X = x) = F(x) - F(x - 1)"),
        ]
    values = tuple(law.values.items())
    exact = _closed_form(law.formula.node, u, values, rises, law.support[0] >= 0)
    general = [
        Step(
            "Call the formula g, and let u(x) solve g(u) = x. No simple form of it was "
            "found, so it is computed numerically."
        ),
        Step(f"F(x) = P(X ≤ x) = {cdf}", rf"F(x) = P(X \le x) = {cdf}"),
        Step("Differentiate, by the rule for an inverse function, to get the density."),
        Step("f(x) = F′(x) = 1 / |g′(u(x))|", r"f(x) = F'(x) = \frac{1}{|g'(u(x))|}"),
    ]
    return [
        opening,
        *(exact or general),
        Step("This holds for the values that X can take. Elsewhere the density is 0."),
    ]
