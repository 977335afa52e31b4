"""Which of the models did a new value come from? Bayes's rule, with the models' own priors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Question, ValueKind
from engine.errors import MarkovError
from engine.fitting.comparison import Comparison
from engine.fitting.distributions.law import Law, LawFit
from engine.fitting.distributions.plots import grid, shown_range
from engine.presentation.blocks import Block, Column, Step, Table, Text, Working
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark, Points
from engine.presentation.numbers import number_text

_MOST_LINES = 6


@dataclass(frozen=True, eq=False)
class Classifier:
    """The sound, fitted models of a comparison. `priors` sum to 1."""

    titles: Sequence[str]
    laws: Sequence[Law]
    priors: Floats
    discrete: bool

    @classmethod
    def of(cls, comparison: Comparison) -> "Classifier":
        if comparison.data.question is not Question.DISTRIBUTION:
            raise MarkovError("Only models of how a column is distributed can classify a value.")
        chosen = [
            (row.title, row.score.fit.law, row.candidate.prior)
            for row in comparison.rows
            if row.sound and row.candidate.prior and row.score and isinstance(row.score.fit, LawFit)
        ]
        if len(chosen) < 2:
            raise MarkovError("Classifying needs two fitted models with priors above 0. Add one.")
        titles, laws, priors = zip(*chosen, strict=True)
        discrete = comparison.data.kind is ValueKind.COUNTS
        return cls(titles, laws, np.array(priors) / sum(priors), discrete)

    def log_likelihoods(self, values: Floats) -> Floats:
        return np.array([law.scores(values) for law in self.laws])

    def posteriors(self, values: Floats) -> Floats:
        """A row for each model. A value that no model can produce has a column of NaN."""
        joint = np.minimum(self.log_likelihoods(values), 1e300) + np.log(self.priors)[:, None]
        with np.errstate(invalid="ignore"):
            weights = np.exp(joint - joint.max(axis=0))
        return np.asarray(weights / weights.sum(axis=0))

    def posterior(self, value: float) -> Floats:
        if self.discrete and (value < 0 or not float(value).is_integer()):
            raise MarkovError(f"These models are of counts, and {value:g} is not one.")
        found = self.posteriors(np.array([value], np.float64))[:, 0]
        if np.isnan(found).any():
            raise MarkovError(f"None of these models can produce {value:g}.")
        return found


def classification_blocks(comparison: Comparison, value: float | None) -> list[Block]:
    classifier, data = Classifier.of(comparison), comparison.data
    if value is None:
        invitation = f"Type a new {data.label} to see which model it most probably came from."
        return [Text(invitation, "note"), _figure(classifier, comparison, None)]
    posterior, titles = classifier.posterior(value), classifier.titles
    first, second = np.argsort(-posterior, kind="stable")[:2]
    answer = (
        f"A value of {number_text(value, 10)} most probably comes from {titles[first]}, with "
        f"probability {number_text(posterior[first])}. {titles[second]} has "
        f"{number_text(posterior[second])}."
    )
    likelihoods = np.exp(np.minimum(classifier.log_likelihoods(np.array([value]))[:, 0], 700))
    noun = "probability" if classifier.discrete else "density"
    columns = [
        Column("Model", titles, "state"),
        Column("Prior", classifier.priors, tip="Before seeing the value: the model's prior."),
        Column("Likelihood", likelihoods, tip=f"The model's {noun} at the value."),
        Column("Posterior", posterior, "bar", tip="Prior times likelihood, scaled to sum to 1."),
    ]
    return [
        Text(answer, "answer"),
        _figure(classifier, comparison, value),
        Table("Where the value came from", columns, frozenset([int(first)])),
        _working(classifier, likelihoods, posterior),
    ]


def _working(classifier: Classifier, likelihoods: Floats, posterior: Floats) -> Working:
    rule = Step(
        "P(model | x) = P(model) f(x | model) / Σ P(m) f(x | m)",
        r"P(\text{model} \mid x) = \frac{P(\text{model})\, f(x \mid \text{model})}"
        r"{\sum_m P(m)\, f(x \mid m)}",
    )
    total = number_text(float(classifier.priors @ likelihoods))
    parts = zip(classifier.titles, classifier.priors, likelihoods, posterior, strict=True)
    lines = [
        Step(f"{title}: {number_text(prior)} × {number_text(height)} / {total} = {number_text(p)}")
        for title, prior, height, p in parts
    ]
    return Working("Working", [rule, Step(f"The sum over the models is {total}."), *lines])


def _figure(classifier: Classifier, comparison: Comparison, value: float | None) -> Figure:
    """Over the data, the bulk of every model, and the value."""
    low, high = shown_range(np.sort(comparison.sample.values))
    ends = [law.quantiles(np.array([0.1, 0.9]), low, high) for law in classifier.laws]
    reach = np.clip(ends, low - 3 * (high - low), high + 3 * (high - low))
    shown = [low, high, *reach.ravel(), *([] if value is None else [value])]
    x = grid(min(shown), max(shown), classifier.discrete)
    curves = classifier.posteriors(x)
    posterior = np.nan_to_num(curves).mean(axis=1) if value is None else classifier.posterior(value)
    highest = np.argsort(-posterior, kind="stable")[:_MOST_LINES]
    marks: list[Mark] = [
        Line(x, curves[index], label=classifier.titles[index], colour=int(index))
        for index in sorted(highest)
    ]
    if value is not None:
        marks.append(Guide(value, label=number_text(value)))
        marks += [
            Points([value], posterior[[index]], colour=int(index), size=9) for index in highest
        ]
    title = "Posterior against the value"
    if len(curves) > _MOST_LINES:
        title += f" (the {_MOST_LINES} likeliest models)"
    across = Axis(comparison.data.label, whole=classifier.discrete)
    return Figure(title, across, Axis("posterior probability", (-0.02, 1.02)), marks)
