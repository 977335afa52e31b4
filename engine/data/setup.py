"""The Data tab's whole set-up: the data, the models to compare and how to compare them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from engine.data.recipe import Recipe

Value: TypeAlias = float | str | bool | None


@dataclass(frozen=True)
class Choice:
    """A model by name, such as "markov:2", with the options that were changed and its prior."""

    name: str
    options: Mapping[str, Value] = field(default_factory=dict)
    prior: float = 1.0


@dataclass(frozen=True)
class DataSetup:
    """No `models` means the default ones. `settings` are the comparison's, such as its seed."""

    recipe: Recipe
    models: tuple[Choice, ...] = ()
    settings: Mapping[str, Value] = field(default_factory=dict)
