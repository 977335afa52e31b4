"""`rule:TEXT`: a count model whose named parameters are fitted. Plain `rule` is the editor's."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.chain import Kind
from engine.counts.drift import mean_changes
from engine.counts.likelihood import log_probabilities
from engine.counts.rule import CEILING, Rule
from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting.distributions.curvature import normal_approximation
from engine.fitting.distributions.law import height_text
from engine.fitting.distributions.parameters import Domain
from engine.fitting.intervals import INTERVAL, NOT_CONVERGED, boundary_notes, parameter_table
from engine.fitting.marks import split_points
from engine.fitting.protocol import Family, Fit, Nesting, Offer
from engine.fitting.rules.estimation import Likelihood, at_boundary, best_point
from engine.fitting.rules.unknowns import Range
from engine.model import Model, Parameter, Setup
from engine.presentation.blocks import Block, Text
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark
from engine.simulation.machine import RuleSampler
from engine.simulation.streams import new_streams

ACTIVE_USERS = "X + Poisson(a) - Binomial(X, p)"
EPIDEMIC = "X + Poisson(r*X/d) - Binomial(X, 1/d)"
_TITLES = {ACTIVE_USERS: "Active-users rule", EPIDEMIC: "Epidemic rule", "": "Editor's rule"}
_GROUP = "Count rules"
_MOST_PLOTTED_COUNTS = 60


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleFit(Fit):
    likelihood: Likelihood
    point: Floats
    on_boundary: Bools

    @property
    def rule(self) -> Rule:
        return self.likelihood.rule(self.point)

    @property
    def values(self) -> dict[str, float]:
        return {name: float(value) for name, value in self.likelihood.values(self.point).items()}

    def log_likelihoods(self, sample: Sample) -> Floats:
        return log_probabilities(self.rule, sample.before(), sample.values)

    def impossible(self, sample: Sample, index: int) -> str:
        return f"the step from {sample.before()[index]:,.0f} to {sample.values[index]:,.0f}"

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        firsts = np.flatnonzero(like.present & ~(drawn := like.preceded(1)))
        stops = np.append(np.flatnonzero(~drawn), like.size)
        lengths = stops[np.searchsorted(stops, firsts, side="right")] - firsts
        values, sampler = like.values.copy(), RuleSampler.of(self.rule)
        for length in np.unique(lengths):
            begins = firsts[lengths == length]
            paths: Ints = np.zeros((len(begins), length), sampler.dtype)
            paths[:, 0] = values[begins]
            sampler.advance(paths, new_streams(int(rng.integers(2**62)), len(begins)))
            values[begins[:, None] + np.arange(length)] = np.where(paths < CEILING, paths, np.nan)
        return like.with_values(values)

    def intervals(self) -> Floats:
        """The ends of each 95% interval, or NaN for a whole number or a value on a boundary."""
        free = self.likelihood.smooth & ~self.on_boundary
        ends = np.full((len(self.point), 2), np.nan)

        def height(places: Floats) -> float:
            point = self.point.copy()
            point[free] = places
            return self.likelihood.exact(point)

        peak = self.point[free].tolist()
        if peak and (laws := normal_approximation(height, peak, [Domain.REAL] * len(peak))):
            ends[free] = [law(INTERVAL) for law in laws]
        return np.array(list(self.likelihood.values(ends).values())).reshape(-1, 2)

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        blocks: list[Block] = [
            Text(f"The next count is {self.likelihood.text}. {height_text(self, sample)}")
        ]
        if self.values:
            estimates = np.array(list(self.values.values()))
            blocks.append(parameter_table(list(self.values), estimates, *self.intervals().T))
        return [*blocks, self._steps_figure(sample, held_out)]

    def _steps_figure(self, sample: Sample, held_out: Bools) -> Figure:
        before = sample.before()
        changes = sample.values - before
        counts = np.unique(np.linspace(before.min(), before.max(), _MOST_PLOTTED_COUNTS).round())
        marks: list[Mark] = [
            Guide(0, vertical=False),
            *split_points(before, changes, held_out),
            Line(counts, mean_changes(self.rule, counts), label="the rule's mean", colour="text"),
        ]
        return Figure("Steps", Axis(sample.data.label, whole=True), Axis("change"), marks)

    def as_model(self, data: Dataset) -> Model:
        parameters = []
        for (name, value), kind in zip(
            self.values.items(), self.likelihood.ranges.values(), strict=True
        ):
            shown = Fraction(f"{value:.{15 if kind is Range.WHOLE else 7}g}")
            reach = max(Fraction(f"{2.5 * abs(value):.1g}"), Fraction(2))
            low = {Range.REAL: -reach, Range.ABOVE_ONE: Fraction(1)}.get(
                kind, min(shown, Fraction(0))
            )
            parameters.append(
                Parameter(name, shown, low, Fraction(1) if kind is Range.PROBABILITY else reach)
            )
        setup = Setup(start={int(data.values[data.present][0]): Fraction(1)})
        return Model(
            Kind.RULE, rule=self.likelihood.text, parameters=tuple(parameters), setup=setup
        )


class FittedRule(Family):
    opens = True

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        has_steps = bool(data.preceded(1).any())
        found = [
            Offer(f"{keyword}:{text}", _TITLES[text], has_steps, group=_GROUP)
            for text in (ACTIVE_USERS, EPIDEMIC)
        ]
        if editor is not None and editor.kind is Kind.RULE:
            found.append(Offer(keyword, _TITLES[""], editor.rule not in _TITLES, group=_GROUP))
        prompt = "The next count in terms of X. Its other names are fitted."
        return [
            *found,
            Offer(f"{keyword}:Poisson(a + b*X)", "Your own rule…", group=_GROUP, prompt=prompt),
        ]

    @property
    def title(self) -> str:
        return _TITLES.get(self.argument, self.argument)

    @property
    def lag(self) -> int:
        return 1

    @property
    def reads_editor(self) -> bool:
        return not self.argument

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        # Everyone leaves at p = 1, which is the end of its range.
        special_case = self.argument == ACTIVE_USERS and smaller.name == "poisson"
        return Nesting.BOOTSTRAP if special_case else None

    def fit(self, train: Sample) -> RuleFit:
        text = self.argument or (self.editor.rule if self.editor else "")
        if not text:
            raise MarkovError(f"Give a rule, as in {self.keyword}:{ACTIVE_USERS}.")
        point, likelihood, converged = best_point(Likelihood.of(text, train))
        on_boundary = at_boundary(likelihood, point)
        return RuleFit(
            parameters=len(point),
            notes=(NOT_CONVERGED,) * (not converged)
            + boundary_notes(likelihood.ranges, on_boundary),
            likelihood=likelihood,
            point=point,
            on_boundary=on_boundary,
        )
