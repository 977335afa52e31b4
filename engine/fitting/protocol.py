"""What every family of models provides, so that one comparison and one window serve them all.

A `Family` is a model with its parameters still free, and a `Fit` is one with them chosen. A family
that cannot hold the data raises MarkovError, and its row stays in the table with that reason.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from enum import Enum, auto
from typing import Any, ClassVar, Literal, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.dataset import Dataset, Sample
from engine.data.setup import Value as Value
from engine.errors import MarkovError
from engine.model import Model
from engine.presentation.blocks import Block


@dataclass(frozen=True)
class Setting:
    """Something that the user may change. The window builds its control from this alone.

    number: a field, which may be left empty (None) if `blank` says what that means.
    strength: a slider over `grid`, with a plot of holdout score against it. None means "tuned
        inside the training data"; see `engine.fitting.tuning`. `presets` become buttons.
    choice: one of `choices`. flag: a check box. text: a line of text, such as a formula.

    Settings with a `group`, such as "Priors", are folded under it. A `shared` one has a single
    value for the whole table, for a setting that changes what the likelihood measures.
    """

    key: str
    label: str
    control: Literal["number", "strength", "choice", "flag", "text"]
    default: Value = None
    _: KW_ONLY
    tip: str = ""
    blank: str = ""
    grid: Sequence[float] = ()
    presets: Mapping[str, float] = field(default_factory=dict)
    choices: Sequence[str] = ()
    group: str = ""
    shared: bool = False


@dataclass(frozen=True)
class Offer:
    """An entry in the "Add model" menu, under `group`, and in the first table if `default`.

    With a `prompt` the user types the argument, starting from the one in `name`.
    """

    name: str
    title: str
    default: bool = False
    _: KW_ONLY
    group: str = ""
    prompt: str = ""
    options: Mapping[str, Value] = field(default_factory=dict)


class Nesting(Enum):
    """How to judge the likelihood ratio of a model to a special case of it."""

    CHI_SQUARED = auto()
    BOOTSTRAP = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(ABC):
    """`parameters` is None when there is no such count, and then there is no AIC, BIC or posterior.

    A `flaw` is a sentence that says why this fit must never be recommended. `notes` are lesser
    cautions, such as "has not converged". `tuned` holds the strengths that were chosen.
    """

    parameters: int | None
    flaw: str = ""
    notes: tuple[str, ...] = ()
    tuned: Mapping[str, float] = field(default_factory=dict)

    @abstractmethod
    def log_likelihoods(self, sample: Sample) -> Floats:
        """For each row, the log probability or density of its value given all earlier values."""

    @abstractmethod
    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        """`like` with new values. Missing values stay, and so do any that are conditioned on."""

    @abstractmethod
    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        """Describe this fit to all of `sample`. `held_out` marks the rows of the last fold."""

    def as_model(self, data: Dataset) -> Model | None:
        """The fit for the editor, if its family `opens`. The caller adds layout and source."""
        return None

    def impossible(self, sample: Sample, index: int) -> str:
        """Name the event at `sample.rows[index]`, which scored minus infinity."""
        value, states = sample.values[index], sample.data.states
        return f"“{states[value]}”" if states else f"the value {value:g}"

    def finding(self, sample: Sample) -> str:
        """A sentence for the verdict, if this is the recommended fit."""
        return ""

    def predictions(self, sample: Sample) -> Floats | None:
        """The predicted value of each row, if the table should show a mean squared error."""
        return None


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """The model named `keyword:argument`. Check the argument in `__post_init__`.

    `options` holds the settings that the user changed. `editor` is the model in the editor, and is
    given only when `reads_editor` is true, so that other rows need no refit when it changes.
    """

    keyword: str
    argument: str = ""
    options: Mapping[str, Value] = field(default_factory=dict)
    editor: Model | None = None

    # Whether `Fit.as_model` gives a model.
    opens: ClassVar[bool] = False
    # Whether it can fit data whose sequences have weights.
    takes_weights: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        """The models of this family that suit the data, simplest first. Must be quick."""

    @property
    @abstractmethod
    def title(self) -> str:
        """A short name for the table, such as "Markov order 2"."""

    def for_data(self, data: Dataset) -> "Family":
        """What competes on these data. Called once, before they are split, so learn nothing here.

        This is where a model that was fitted to these very data gives way to its source family.
        """
        return self

    @abstractmethod
    def fit(self, train: Sample) -> Fit:
        """Maximum likelihood. The same sample always gives the same fit."""

    def predictor(self, train: Sample) -> Fit:
        """The fit that is scored on held-out data: regularised, if the family is."""
        return self.fit(train)

    def log_evidence(self, sample: Sample) -> float | None:
        """The exact log marginal likelihood, if known. Not needed when nothing is free."""
        return None

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return ()

    def companions(self, data: Dataset) -> Sequence[str]:
        """Models that join the table along with this one, lest it mislead alone."""
        return ()

    def preview(self, data: Dataset) -> list[Block]:
        """What can still be shown when the fit has failed."""
        return []

    def nests(self, smaller: "Family", sample: Sample) -> Nesting | None:
        """Whether `smaller` is a special case of this model."""
        return None

    @property
    def lag(self) -> int:
        """How many values at the start of a sequence it must be given."""
        return 0

    @property
    def reads_editor(self) -> bool:
        return False

    @property
    def series(self) -> str:
        """Models of one series are joined by a line in the plot of score against complexity."""
        return self.keyword

    @property
    def name(self) -> str:
        return f"{self.keyword}:{self.argument}" if self.argument else self.keyword

    @property
    def identity(self) -> list[object]:
        """Families with the same identity give the same fits."""
        return [getattr(self, each.name) for each in fields(self)]

    def option(self, setting: Setting) -> Any:
        return self.options.get(setting.key, setting.default)

    def with_option(self, key: str, value: Value) -> Self:
        return replace(self, options={**self.options, key: value})

    def whole_argument(self, least: int, most: int) -> int:
        text = self.argument
        if not (text.isdecimal() and len(text) < 10 and least <= int(text) <= most):
            raise MarkovError(
                f"“{self.name}” needs a whole number from {least} to {most}, "
                f"as in {self.keyword}:{least + 1}."
            )
        return int(text)
