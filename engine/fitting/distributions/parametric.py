"""What all distributions with named parameters share. Any of the parameters can be fixed."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.curvature import normal_approximation
from engine.fitting.distributions.law import Law, LawFit, height_text
from engine.fitting.distributions.parameters import Domain, Parameter, assignments
from engine.fitting.distributions.plots import law_figures
from engine.fitting.distributions.priors import Hyperparameter
from engine.fitting.intervals import INTERVAL, parameter_table
from engine.fitting.posteriors import (
    Quantiles,
    Update,
    posterior_blocks,
    update_blocks,
)
from engine.fitting.protocol import Family, Nesting, Offer, Setting
from engine.model import Model
from engine.presentation.blocks import Block, Fold, Table, Text
from engine.presentation.numbers import listed, number_text

_NAME = Setting("name", "Name", "text", "", tip="What to call this model, such as “Fraudulent”.")
_FEWEST_FOR_CHI_SQUARED = 30
# Past these sizes, squares overflow, and log factorials lose the digits that matter.
_LARGEST_NUMBER, _LARGEST_COUNT = 1e100, 1e10


@dataclass(frozen=True)
class Estimate:
    """A value for every parameter. `smooth` is false if the peak is at an edge or a corner."""

    values: Sequence[float]
    note: str = ""
    flaw: str = ""
    smooth: bool = True


@dataclass(frozen=True, eq=False)
class Parametric(Family):
    """The argument fixes parameters, as in `normal:mean=0`, and so do the options."""

    heading: ClassVar[str]
    signature: ClassVar[tuple[Parameter, ...]]
    # Whether it is in the first table for a series, as the model with no memory.
    baseline: ClassVar[bool] = False

    def __post_init__(self) -> None:
        _ = self._typed

    @abstractmethod
    def law(self, *values: float) -> Law: ...

    @abstractmethod
    def estimate(self, x: Floats) -> Estimate:
        """Maximum likelihood, given `fixed`. Raises MarkovError if the law cannot hold `x`."""

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        """The numbers in the conjugate prior of the free parameters, if there is one."""
        return []

    def update(self, x: Floats, prior: list[float]) -> Update:
        """Called only if there are `hyperparameters`, with their values."""
        raise NotImplementedError

    def special_case(self, smaller: "Parametric") -> Nesting | None:
        """Whether a model of another family is this one with a parameter held."""
        return None

    def explanation(self, fit: "ParametricFit", sample: Sample) -> list[Block]:
        return []

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.signature

    @property
    def fixing_text(self) -> str:
        return self.argument

    @property
    def kind_name(self) -> str:
        return self.heading

    @property
    def _typed(self) -> dict[str, float]:
        return assignments(self.fixing_text, self.parameters)

    @property
    def fixed(self) -> dict[str, float]:
        given = {**self._typed, **self.options}
        return {
            each.key: each.checked(given[each.key])
            for each in self.parameters
            if given.get(each.key) is not None
        }

    @property
    def free(self) -> list[Parameter]:
        """The parameters that are counted."""
        return [each for each in self.parameters if each.key not in self.fixed]

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        default = cls.baseline or data.question is Question.DISTRIBUTION
        return [Offer(keyword, cls.heading, default, group="Distributions")]

    @property
    def title(self) -> str:
        if name := str(self.option(_NAME) or "").strip():
            return name
        try:
            held = [f"{key} = {number_text(value)}" for key, value in self.fixed.items()]
        except MarkovError:
            held = []
        return f"{self.kind_name} ({', '.join(held)})" if held else self.kind_name

    def settings(self, data: Dataset) -> Sequence[Setting]:
        tip = "Type a value to fix this parameter, or leave it empty to have it fitted."
        fixing = [
            Setting(
                each.key,
                each.label,
                "number",
                self._typed.get(each.key),
                tip=tip,
                blank="fitted",
                group="Fixed parameters",
            )
            for each in self.parameters
        ]
        try:
            with np.errstate(all="ignore"):
                prior = self.hyperparameters(data.values[data.present]) if self.free else []
        except MarkovError:
            prior = []
        return [_NAME, *fixing, *(each.setting() for each in prior)]

    def fit(self, train: Sample) -> "ParametricFit":
        x = train.values
        if not len(x):
            raise MarkovError("There are no values to fit.")
        _require_moderate(x)
        if train.data.kind is ValueKind.COUNTS:
            _require_counts(x)
        with np.errstate(all="ignore"):
            found = self.estimate(x)
        values = tuple(map(float, found.values))
        if not all(map(math.isfinite, values)):
            raise MarkovError("The likelihood has no maximum for these values.")
        return ParametricFit(
            parameters=len(self.free),
            flaw=found.flaw,
            notes=(found.note,) if found.note else (),
            law=self.law(*values),
            family=self,
            values=values,
            smooth=found.smooth,
        )

    def conjugate(self, x: Floats) -> Update | None:
        prior = self.hyperparameters(x) if self.free else []
        return self.update(x, [each.value(self) for each in prior]) if prior else None

    def log_evidence(self, sample: Sample) -> float | None:
        if not self.free:
            return sample.total(self.fit(sample).log_likelihoods(sample))
        update = self.conjugate(sample.values)
        return None if update is None else update.log_evidence

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        if not isinstance(smaller, Parametric) or len(smaller.free) >= len(self.free):
            return None
        if smaller.kind_name != self.kind_name:
            nesting = self.special_case(smaller)
        elif self.fixed.items() <= smaller.fixed.items():
            nesting = Nesting.CHI_SQUARED if self.fit(sample).smooth else Nesting.BOOTSTRAP
        else:
            nesting = None
        return Nesting.BOOTSTRAP if nesting and sample.size < _FEWEST_FOR_CHI_SQUARED else nesting


@dataclass(frozen=True, eq=False, kw_only=True)
class ParametricFit(LawFit):
    family: Parametric
    values: tuple[float, ...]
    smooth: bool

    @property
    def named(self) -> dict[str, float]:
        keys = (each.key for each in self.family.parameters)
        return dict(zip(keys, self.values, strict=True))

    def approximate_laws(self, x: Floats) -> dict[str, Quantiles]:
        """The large-sample law of each free parameter, where there is one."""
        free = self.family.free
        if not free or not self.smooth or any(each.domain is Domain.WHOLE for each in free):
            return {}
        tally, named, keys = Tally.of(x).condensed(), self.named, [each.key for each in free]

        def log_likelihood(values: Floats) -> float:
            law = self.family.law(*(named | dict(zip(keys, values, strict=True))).values())
            return tally.total(law.scores(tally.points))

        peak, domains = [named[key] for key in keys], [each.domain for each in free]
        laws = normal_approximation(log_likelihood, peak, domains)
        return dict(zip(keys, laws, strict=True)) if laws else {}

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        family, laws = self.family, self.approximate_laws(sample.values)
        shown = listed([f"{key} = {number_text(value)}" for key, value in self.named.items()], 99)
        answer = family.kind_name + (f", with {shown}" if 0 < len(self.values) < 5 else "")
        density, *others = law_figures(self.law, sample, held_out)
        return [
            Text(f"{answer}. {height_text(self, sample)}"),
            density,
            *([self._table(laws)] if self.values else []),
            *family.explanation(self, sample),
            *others,
            *self._posteriors(sample, laws),
        ]

    def _table(self, laws: dict[str, Quantiles]) -> Table:
        parameters, fixed = self.family.parameters, self.family.fixed
        unknown = np.full(2, np.nan)
        low, high = np.transpose(
            [laws[p.key](INTERVAL) if p.key in laws else unknown for p in parameters]
        )
        names = [each.key + " (fixed)" * (each.key in fixed) for each in parameters]
        return parameter_table(names, np.array(self.values), low, high)

    def _posteriors(self, sample: Sample, laws: dict[str, Quantiles]) -> list[Block]:
        if update := self.family.conjugate(sample.values):
            return [Fold("Prior and posteriors", update_blocks(update))]
        if not laws:
            return []
        preface = (
            "These parameters have no conjugate prior, so the evidence is estimated by BIC. The "
            "posteriors are the large-sample ones, which any broad prior would give."
        )
        return [Fold("Parameter posteriors", posterior_blocks(preface, laws))]


def _require_moderate(x: Floats) -> None:
    size = max(-x.min(), x.max())
    if size and not 1 / _LARGEST_NUMBER < size < _LARGEST_NUMBER:
        raise MarkovError(f"Values of size {size:.0e} are too extreme to fit. Change their units.")


def _require_counts(x: Floats) -> None:
    if x.min() < 0 or x.max() > _LARGEST_COUNT or (x != np.floor(x)).any():
        raise MarkovError(
            f"Counts must be whole numbers from 0 to {_LARGEST_COUNT:,.0f}. Read these as numbers."
        )


def require_spread(x: Floats, centre: float | None = None) -> float:
    """The root mean square distance from `centre`, or from the mean, which must not be 0."""
    _require_moderate(x)
    low, high = x.min(), x.max()
    if low == high and centre in (None, low):
        raise MarkovError("Every value is the same, so there is no spread to fit.")
    return math.sqrt(np.square(x - (x.mean() if centre is None else centre)).mean())


def require_positive(x: Floats, name: str, at_zero: str = "") -> None:
    """Refuse negative values, and zeros too if `at_zero` says why."""
    least = x.min()
    if least < 0:
        raise MarkovError(f"The data include {least:g}, and {name} is never negative.")
    if least == 0 and at_zero:
        raise MarkovError(f"The data include 0, {at_zero}.")


def falling_root(function: Callable[[float], float], guess: float, most: float = 1e300) -> float:
    """Where a function of a positive number falls through 0, or `most` if it has not by then."""
    from scipy.optimize import brentq

    low = high = min(guess, most)
    while function(high) > 0:
        if high == most:
            return most
        low, high = high, min(high * 4, most)
    while not function(low) > 0:
        if low < 1e-300:
            raise MarkovError("The likelihood has no maximum for these values.")
        low, high = low / 4, low
    return float(brentq(function, low, high, xtol=1e-300, rtol=1e-14, disp=False))
