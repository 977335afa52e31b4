"""A mixture of normals: each value comes from one of several bells, chosen at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.data.dataset import Dataset, Question
from engine.errors import MarkovError
from engine.fitting.distributions.condensing import Tally
from engine.fitting.distributions.law import Law
from engine.fitting.distributions.mixture_em import MEAN, SD, WEIGHT
from engine.fitting.distributions.mixture_search import FLOOR, search
from engine.fitting.distributions.normal import LOG_ROOT_TWO_PI, Normal
from engine.fitting.distributions.parameters import Domain, Parameter
from engine.fitting.distributions.parametric import Estimate, Parametric
from engine.fitting.distributions.priors import Hyperparameter
from engine.fitting.posteriors import Update
from engine.fitting.protocol import Nesting, Offer, Setting
from engine.model import Model
from engine.presentation.numbers import counted, number_text

MOST_COMPONENTS = 6
_KINDS = (
    ("weight", "Weight", Domain.PROBABILITY),
    ("mean", "Mean", Domain.REAL),
    ("sd", "Standard deviation", Domain.POSITIVE),
)
_CHUNK = 8_192
_LEAST_WIDTH = Setting(
    "least_width",
    "Least width",
    "number",
    tip="No component's standard deviation may be below this share of the data's.",
    blank=str(FLOOR),
    shared=True,
)


@dataclass(frozen=True, eq=False)
class MixtureLaw(Law):
    weights: Floats
    means: Floats
    sds: Floats

    def _standardised(self, x: Floats) -> Floats:
        return (x - self.means[:, None]) / self.sds[:, None]

    def _log_parts(self, x: Floats) -> Floats:
        levels = np.log(self.weights / self.sds) - LOG_ROOT_TWO_PI
        return levels[:, None] - 0.5 * np.square(self._standardised(x))

    def log_density(self, x: Floats) -> Floats:
        found = np.empty(len(x))
        for start in range(0, len(x), _CHUNK):
            parts = self._log_parts(x[start : start + _CHUNK])
            top = parts.max(axis=0)
            # exp is many times slower where it underflows.
            shares = np.exp(np.maximum(parts - top, -50))
            found[start : start + _CHUNK] = top + np.log(shares.sum(axis=0))
        return found

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(self.weights @ special.ndtr(self._standardised(x)))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        chosen = rng.choice(len(self.weights), size, p=self.weights)
        return rng.normal(self.means[chosen], self.sds[chosen])

    def parts(self, x: Floats) -> list[Floats]:
        return list(np.exp(self._log_parts(x))) if len(self.weights) > 1 else []


class Mixture(Parametric):
    """`mixture:3`, or with some parameters fixed, `mixture:2, mean1=0`."""

    heading = "Normal mixture"

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        # One component is the normal, which is in the table already.
        most = MOST_COMPONENTS if data.question is Question.DISTRIBUTION else 0
        most = min(most, int(data.present.sum()) // 4)
        return [
            Offer(f"{keyword}:{k}", _name(k), 1 < k <= most, group="Normal mixtures")
            for k in range(1, MOST_COMPONENTS + 1)
        ]

    @property
    def components(self) -> int:
        text = self.argument.partition(",")[0].strip()
        if text not in map(str, range(1, MOST_COMPONENTS + 1)):
            raise MarkovError(
                f"“{self.name}” needs 1 to {MOST_COMPONENTS} components, as in {self.keyword}:2."
            )
        return int(text)

    @property
    def fixing_text(self) -> str:
        return self.argument.partition(",")[2]

    @property
    def kind_name(self) -> str:
        return _name(self.components)

    @property
    def series(self) -> str:
        return "normal"

    @property
    def parameters(self) -> Sequence[Parameter]:
        return [
            Parameter(f"{key}{k}", f"{label} {k}", domain)
            for k in range(1, self.components + 1)
            for key, label, domain in _KINDS
        ]

    @property
    def _held(self) -> Floats:
        fixed = self.fixed
        values = [fixed.get(each.key, np.nan) for each in self.parameters]
        return np.array(values).reshape(-1, 3).T.copy()

    @property
    def free(self) -> list[Parameter]:
        """The last free weight is whatever the others leave."""
        free = super().free
        last = [each for each in free if each.domain is Domain.PROBABILITY][-1:]
        return [each for each in free if each not in last]

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return [*super().settings(data), _LEAST_WIDTH]

    def law(self, *values: float) -> Law:
        weights, means, sds = np.array(values).reshape(-1, 3).T
        for last in np.flatnonzero(np.isnan(self._held[WEIGHT]))[-1:]:
            weights[last] = max(1 - np.delete(weights, last).sum(), np.finfo(float).tiny)
        return MixtureLaw(weights / weights.sum(), means, sds)

    def estimate(self, x: Floats) -> Estimate:
        held = self._held
        free = np.isnan(held)
        spare = 1 - np.nansum(held[WEIGHT])
        if (held[WEIGHT] == 0).any() or (spare <= 0 if free[WEIGHT].any() else abs(spare) > 1e-9):
            raise MarkovError("The weights must each be above 0, and add up to 1.")
        floor = float(self.option(_LEAST_WIDTH) or FLOOR)
        if not FLOOR <= floor < 1:
            raise MarkovError(f"The least width must be from {FLOOR} to below 1, not {floor:g}.")
        if not self.free:
            return Estimate(np.where(free, spare, held).T.ravel().tolist())
        found, distinct = search(x, floor), len(Tally.of(x).points)
        if distinct < self.components:
            raise MarkovError(f"There are only {distinct} different values: too few to tell apart.")
        shift, unit = np.array([[0], [found.centre], [0]]), np.array([[1], *[[found.unit]] * 2])
        best = found.best((held - shift) / unit)
        if free.all():
            best = best[:, np.argsort(best[MEAN])]
        narrow = free[SD] & (best[SD] < floor * 1.001)
        best = np.where(free, best * unit + shift, held)
        flaw = ""
        if narrow.any():
            flaw = (
                f"The component at {number_text(best[MEAN, narrow][0])} is as narrow as is allowed "
                f"({100 * floor:g}% of the data's standard deviation), so it may only be fitting a "
                "few close values."
            )
            step = Tally.of(x).rounding_step
            if floor < (enough := step / 2 / found.unit) < 1:
                flaw += (
                    f" The data are rounded to {number_text(step)}: to look past that, set the "
                    f"least width to {number_text(enough * 1.05, 2)}."
                )
        return Estimate(best.T.ravel().tolist(), flaw=flaw, smooth=not flaw)

    @property
    def _as_normal(self) -> Normal:
        options = {key.removesuffix("1"): value for key, value in self.fixed.items()}
        return Normal("normal", options={**self.options, **options})

    def hyperparameters(self, x: Floats) -> list[Hyperparameter]:
        return self._as_normal.hyperparameters(x) if self.components == 1 else []

    def update(self, x: Floats, prior: list[float]) -> Update:
        return self._as_normal.update(x, prior)

    def special_case(self, smaller: Parametric) -> Nesting | None:
        """The smaller model lies on an edge, where chi-squared does not apply."""
        fewer = smaller.components if isinstance(smaller, Mixture) else MOST_COMPONENTS
        fewer = 1 if type(smaller) is Normal else fewer
        return Nesting.BOOTSTRAP if fewer < self.components and not self.fixed else None


def _name(components: int) -> str:
    return f"Mixture of {counted(components, 'normal')}"
