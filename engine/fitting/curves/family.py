"""Curves as families of models: `poly:K`, `ridge:K` and `linear:FEATURES`, and their -ar1 forms."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting import tuning
from engine.fitting.curves import evidence, presets
from engine.fitting.curves.curve import Curve
from engine.fitting.curves.features import MOST_DEGREE, quoted
from engine.fitting.curves.fit import CurveFit, dependence_note, needed_correlation
from engine.fitting.curves.least_squares import Problem, problem_for
from engine.fitting.protocol import Family, Nesting, Offer, Setting
from engine.model import Model

_AR1 = "-ar1"
_PRESET_DEGREE, _DEGREE_IN_TIME = 8, 3
# With fewer points than these, or their worth in independent ones, chi-squared rejects too often.
_POINTS_PER_PARAMETER, _INDEPENDENT_POINTS = 10, 30

RIDGE = Setting(
    "ridge",
    "Ridge λ",
    "strength",
    0.0,
    tip="A penalty on the squared coefficients of the standardised features. It calms an "
    "overfitted curve. A penalised curve has a holdout score, but no AIC, BIC or posterior.",
    grid=(0, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 1e3, 1e4),
    presets={"No ridge": 0.0},
)
_CAUTIOUS = Setting(
    "cautious",
    "Score holdout with the band",
    "flag",
    True,
    tip="Held-out points are scored by the predictive law, which allows for error in the fit. "
    "Without this, small samples give overconfident curves and erratic scores.",
    group="Scoring",
    shared=True,
)


@dataclass(frozen=True, eq=False)
class CurveFamily(Family):
    @abstractmethod
    def features(self, data: Dataset) -> str: ...

    @property
    @abstractmethod
    def shape(self) -> str:
        """The title, without the noise."""

    @property
    def timed(self) -> bool:
        return self.keyword.endswith(_AR1)

    @property
    def _ridge(self) -> Setting:
        return replace(RIDGE, default=None) if self.keyword == "ridge" else RIDGE

    @property
    def _penalised(self) -> bool:
        return bool(self.option(self._ridge) != 0)

    @property
    def title(self) -> str:
        return self.shape + ", ridge" * self._penalised + ", AR(1)" * self.timed

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return [self._ridge, *evidence.settings(), _CAUTIOUS]

    def companions(self, data: Dataset) -> Sequence[str]:
        plain = data.x_is_time and self.keyword in ("poly", "linear")
        return [f"{self.keyword}{_AR1}:{self.argument}"] if plain else []

    def _problem(self, sample: Sample, orthogonal: bool = True) -> Problem:
        data = sample.data
        if self.timed and not data.x_is_time:
            raise MarkovError(f"AR(1) noise needs x to be time, and “{data.x}” is not marked so.")
        return problem_for(self.features(data), sample, self.timed, orthogonal)

    def fit(self, train: Sample) -> CurveFit:
        penalty = tuning.strength(self, self._ridge, train)
        if not 0 <= penalty < math.inf:
            raise MarkovError(f"The ridge λ must be 0 or more, not {penalty:g}.")
        problem = self._problem(train, orthogonal=not penalty)
        notes = [dependence_note(problem)]
        if problem.is_exact:
            notes.append("It passes through every point, so the data show no noise at all.")
        return CurveFit(
            parameters=None if self._penalised else problem.rank + 1 + self.timed,
            notes=tuple(filter(None, notes)),
            tuned={RIDGE.key: penalty} if self._penalised else {},
            curve=Curve.of(problem, penalty),
            features=self.features(train.data),
            family=self,
        )

    def predictor(self, train: Sample) -> CurveFit:
        return replace(self.fit(train), cautious=bool(self.option(_CAUTIOUS)))

    def log_evidence(self, sample: Sample) -> float | None:
        if self._penalised:
            return None
        problem = self._problem(sample)
        return evidence.log_evidence(problem, evidence.prior(self, problem))

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        if not isinstance(smaller, CurveFamily) or self._penalised or smaller._penalised:
            return None
        outer, inner = self._problem(sample), smaller._problem(sample)
        if not set(inner.design.features) <= set(outer.design.features):
            return None
        if self.timed != smaller.timed:
            nested = self.timed and outer.rank == inner.rank
        else:
            # A test that assumes independent noise is void where the data reject that.
            valid = self.timed or not needed_correlation(self.features(sample.data), sample)
            nested = valid and outer.rank > inner.rank
        ample = outer.size >= _POINTS_PER_PARAMETER * (outer.rank + 1)
        if smaller.timed:
            correlation = outer.best.correlation
            ample &= outer.size * (1 - correlation) >= _INDEPENDENT_POINTS * (1 + correlation)
        return (Nesting.CHI_SQUARED if ample else Nesting.BOOTSTRAP) if nested else None


def _offer(keyword: str, argument: str, title: str, default: bool, prompt: str = "") -> Offer:
    groups = {"poly": "Polynomials", "ridge": "Polynomials", "linear": "Features"}
    group = groups.get(keyword, "With AR(1) noise only")
    return Offer(f"{keyword}:{argument}", title, default, group=group, prompt=prompt)


@dataclass(frozen=True, eq=False)
class Polynomial(CurveFamily):
    def __post_init__(self) -> None:
        _ = self.degree

    @property
    def degree(self) -> int:
        return self.whole_argument(0, MOST_DEGREE)

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        if keyword.endswith(_AR1) and not data.x_is_time:
            return []
        most = _DEGREE_IN_TIME if data.x_is_time else _PRESET_DEGREE
        most = min(most, int(data.present.sum() * 0.8) - 3)
        if keyword == "ridge":
            title = f"Degree {_PRESET_DEGREE} with a tuned ridge"
            return [_offer(keyword, str(_PRESET_DEGREE), title, most == _PRESET_DEGREE)]
        return [
            _offer(keyword, str(k), _degree_title(k), k <= max(most, 0))
            for k in range(_PRESET_DEGREE + 1)
        ]

    def features(self, data: Dataset) -> str:
        return f"poly({quoted(data.x)}, {self.degree})" if self.degree else ""

    @property
    def shape(self) -> str:
        return _degree_title(self.degree)


def _degree_title(degree: int) -> str:
    return f"Degree {degree}" + {0: " (flat)", 1: " (line)"}.get(degree, "")


@dataclass(frozen=True, eq=False)
class Features(CurveFamily):
    def __post_init__(self) -> None:
        if not self.argument:
            raise MarkovError(f"List the features after the colon, as in {self.keyword}:x, x^2.")

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        if keyword.endswith(_AR1) and not data.x_is_time:
            return []
        x, (season, visible) = quoted(data.x), presets.season(data)
        prompt = (
            f"Features, with commas between them: formulas such as log({x}), poly({x}, 3), "
            f"season({x}, 12), a text column, category(column), or a product for an interaction"
        )
        others = [] if keyword.endswith(_AR1) else presets.with_other_columns(data)
        return [
            _offer(keyword, season, "Season", visible),
            _offer(keyword, f"{season}, {x}", "Season + trend", visible),
            *(_offer(keyword, text, title, False) for text, title in others),
            _offer(keyword, f"{x}, {x}^2", "Your own features", False, prompt=prompt),
        ]

    def features(self, data: Dataset) -> str:
        return self.argument

    @property
    def shape(self) -> str:
        return presets.title(self.argument)
