"""A fitted curve as a row of the comparison, and its description."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting.curves import evidence
from engine.fitting.curves.curve import Curve
from engine.fitting.curves.features import quoted
from engine.fitting.curves.inference import Inference
from engine.fitting.curves.least_squares import Problem, problem_for
from engine.fitting.curves.plots import fit_figure, residual_figure, season_figures
from engine.fitting.curves.readings import readings, sensitivity, trend
from engine.fitting.distributions.law import Law, height_text
from engine.fitting.distributions.normal import NormalLaw
from engine.fitting.distributions.student import StudentLaw
from engine.fitting.intervals import interval_columns, known
from engine.fitting.posteriors import update_blocks
from engine.fitting.protocol import Family, Fit
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.numbers import listed, number_text

# Half the 95% point of chi-squared with one degree of freedom.
_CLEAR_GAIN = 1.92
_PARTS_OF_A_YEAR = {"a year": 1, "a month": 1 / 12, "a week": 7 / 365.25, "a day": 1 / 365.25}


def needed_correlation(features: str, sample: Sample) -> Problem | None:
    """The same curve with AR(1) noise, if x is time and the data support that noise."""
    if not sample.data.x_is_time:
        return None
    try:
        problem = problem_for(features, sample, timed=True)
    except MarkovError:
        return None
    gain = problem.best.log_likelihood - problem.independent.log_likelihood
    return problem if gain > _CLEAR_GAIN else None


def dependence_note(problem: Problem) -> str:
    features = problem.design.features
    names = [features[index].name for index in np.flatnonzero(problem.unidentifiable).tolist()]
    if not names:
        return ""
    cause = (
        f"{names[0]} is 0 in every row, so its coefficient is"
        if len(names) == 1
        else f"{listed(names, 10)} are linearly dependent, so their coefficients are"
    )
    return (
        f"The feature{'s' * (len(names) > 1)} {cause} not identifiable. The curve is unaffected, "
        f"and {problem.rank} of its {len(features)} coefficients count as parameters."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFit(Fit):
    curve: Curve
    features: str
    family: Family
    # Whether it scores by the Student t predictive law, which allows for error in the fit.
    cautious: bool = False

    def log_likelihoods(self, sample: Sample) -> Floats:
        curve = self.curve
        with np.errstate(over="ignore"):
            mean, fresh, leverage = curve.forecast(sample)
        law: Law
        if self.cautious:
            sd, law = (
                curve.unbiased_sd * fresh * np.sqrt(1 + leverage),
                StudentLaw(0, 1, curve.freedom),
            )
        else:
            sd, law = curve.sd * fresh, NormalLaw(0, 1)
        return np.asarray(law.scores((sample.values - mean) / sd) - np.log(sd))

    def predictions(self, sample: Sample) -> Floats:
        return self.curve.forecast(sample)[0]

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        return like.with_values(self.curve.draw(like, rng))

    def supported(self, sample: Sample) -> Curve:
        """The curve that intervals and claims must rest on: this one, unless it needs AR(1)."""
        if self.curve.problem.clock or self.curve.penalty:
            return self.curve
        problem = needed_correlation(self.features, sample)
        return Curve.of(problem) if problem else self.curve

    def finding(self, sample: Sample) -> str:
        """Whether there is a trend. A curve that has none is given one, to test it."""
        data = sample.data
        if not data.x_is_time:
            return ""
        features = f"{self.features}, {quoted(data.x)}"
        try:
            problem = needed_correlation(features, sample) or problem_for(features, sample, False)
        except MarkovError:
            return ""
        sentence = trend(Inference.of(Curve.of(problem)), data)
        if sentence and len(problem.design.features) > len(self.curve.problem.design.features):
            return f"This model has no trend, so one was added to test it. {sentence}"
        return sentence

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        curve, supported, data = self.curve, self.supported(sample), sample.data
        inference = Inference.of(supported)
        noise = f"{self._noise(data)} {height_text(self, sample)}"
        first, *rest = filter(None, [trend(inference, data), *readings(inference, data), noise])
        found: list[Block] = [Text(first), fit_figure(curve, sample, held_out), *map(Text, rest)]
        if supported is not curve:
            warning = (
                f"Neighbouring errors are correlated (ρ = {supported.correlation:.2f}), so "
                "independent noise would misjudge the evidence. The readings, intervals and "
                "p-values here are those of the same curve with AR(1) noise."
            )
            found += [_table("Coefficients", curve), Text(warning, "warning")]
        if curve.penalty:
            found.append(_table("Coefficients", curve))
        else:
            found += _inferred(
                "Coefficients" if supported is curve else "With AR(1) noise", inference
            )
        found += [
            *season_figures(curve, sample, held_out),
            residual_figure(curve, sample, held_out),
        ]
        if note := sensitivity(supported, data):
            found.append(Text(note, "note"))
        if not curve.penalty:
            prior = evidence.prior(self.family, supported.problem)
            posteriors = update_blocks(evidence.update(supported.problem, prior))
            found.append(
                Fold(
                    "Prior and posteriors" + ", with AR(1) noise" * (supported is not curve),
                    posteriors,
                )
            )
        return found

    def _noise(self, data: Dataset) -> str:
        curve, clock = self.curve, self.curve.problem.clock
        text = (
            f"{data.label} scatters about the curve with standard deviation {number_text(curve.sd)}"
        )
        if curve.penalty:
            text = f"With a ridge of λ = {number_text(curve.penalty)}, {text}"
        if clock is None:
            return f"{text}."
        apart = _apart(clock.step, data)
        return (
            f"{text}, and errors {apart} have correlation ρ = {number_text(curve.correlation, 3)}."
        )


def _apart(step: float, data: Dataset) -> str:
    if not step:
        return "in adjacent rows"
    for name, length in _PARTS_OF_A_YEAR.items() if data.time_unit == "year" else ():
        if math.isclose(step, length, rel_tol=0.03):
            return f"{name} apart"
    return f"{number_text(step, 3)} apart in {data.x}"


def _table(title: str, curve: Curve, *more: Column) -> Table:
    names = [feature.name for feature in curve.problem.design.features]
    estimates = Column("Estimate", known(curve.estimates), digits=5)
    return Table(title, [Column("Feature", names), estimates, *more])


def _inferred(title: str, inference: Inference) -> list[Block]:
    curve = inference.curve
    each, tip = np.eye(len(curve.estimates)), "An end of the 95% confidence interval."
    low, high = inference.intervals(each)
    chance = "The chance of an estimate this far from 0, if the feature had no effect."
    p_values = Column("p", known(inference.p_values(each)), tip=chance, digits=2)
    tests = _table("Against a coefficient of 0", curve, p_values)
    return [
        _table(title, curve, *interval_columns(low, high, tip, 3)),
        Fold("p-values", [tests]),
    ]
