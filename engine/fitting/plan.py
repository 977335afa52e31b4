"""What to compare, and how."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from engine.data.dataset import Dataset, ValueKind
from engine.data.recipe import Recipe
from engine.data.setup import Choice, DataSetup
from engine.errors import MarkovError
from engine.fitting import registry
from engine.fitting.holdout import Holdout
from engine.fitting.protocol import Family, Setting, Value
from engine.model import Model

# The shared setting that holds a value to classify.
NEW_VALUE = "classify"


@dataclass(frozen=True)
class Plan:
    """With no `candidates`, the data choose them. `shared` holds the settings of all rows.

    The candidates' priors are weights, which need not sum to 1.
    """

    candidates: tuple[Choice, ...] = ()
    shared: Mapping[str, Value] = field(default_factory=dict)
    holdout: Holdout = field(default_factory=Holdout)

    def __post_init__(self) -> None:
        for each in self.candidates:
            if not 0 <= each.prior < math.inf:
                raise MarkovError(f"The prior of {each.name} must be 0 or more, not {each.prior}.")

    @classmethod
    def of(cls, names: Iterable[str]) -> "Plan":
        return cls(tuple(map(Choice, names)))

    @classmethod
    def from_setup(cls, setup: DataSetup) -> "Plan":
        shared = dict(setup.settings)
        chosen: dict[str, Any] = {}
        for each in fields(Holdout):
            value, whole = shared.pop(each.name, each.default), each.type is int
            if not isinstance(value, int | float) or (whole and value % 1):
                kind = "a whole number" if whole else "a number"
                raise MarkovError(f"The setting “{each.name}” must be {kind}, not “{value}”.")
            chosen[each.name] = int(value) if whole else value
        return cls(setup.models, shared, Holdout(**chosen))

    def setup(self, recipe: Recipe) -> DataSetup:
        return DataSetup(recipe, self.candidates, {**self.shared, **asdict(self.holdout)})

    @property
    def new_value(self) -> float | None:
        value = self.shared.get(NEW_VALUE)
        return float(value) if isinstance(value, int | float) else None

    def with_shared(self, key: str, value: Value) -> "Plan":
        """One value for all rows, in place of any that they had of their own."""
        candidates = tuple(
            replace(each, options={k: own for k, own in each.options.items() if k != key})
            for each in self.candidates
        )
        return Plan(candidates, {**self.shared, key: value}, self.holdout)

    def candidates_for(self, data: Dataset, editor: Model | None) -> tuple[Choice, ...]:
        if self.candidates:
            return self.candidates
        offers = registry.offers(data, editor)
        return tuple(Choice(offer.name, offer.options) for offer in offers if offer.default)

    def family(self, candidate: Choice, data: Dataset, editor: Model | None) -> Family:
        """The candidate's family with its settings, or a MarkovError if it can't take the data."""
        _require_use(candidate.name, data)
        family = registry.create(candidate.name, candidate.options, editor)
        if data.weights is not None and not family.takes_weights:
            raise MarkovError("It needs the sequences themselves, and these data are counted.")
        family = family.for_data(data)
        if not (self.shared or family.options):
            return family
        # A row takes only the shared settings that it has, so that the others never refit it.
        settings = family.settings(data)
        shared = {each.key for each in settings if each.shared} & self.shared.keys()
        options = {**{key: self.shared[key] for key in shared}, **family.options}
        for each in settings:
            _require_type(each, options.get(each.key))
        return replace(family, options=options)


def with_companions(candidates: Sequence[Choice], data: Dataset) -> list[Choice]:
    """The candidates, and then any models that they bring along."""
    found = list(candidates)
    for each in candidates:
        for name in registry.create(each.name).companions(data) if suits(each.name, data) else ():
            if name not in (other.name for other in found):
                found.append(replace(each, name=name))
    return found


def suits(name: str, data: Dataset) -> bool:
    known = registry.FAMILIES.get(name.partition(":")[0])
    return known is not None and (data.question, data.kind) in known.uses


def _require_use(name: str, data: Dataset) -> None:
    kinds = list(dict.fromkeys(kind for _, kind in registry.entry(name).uses))
    if data.kind not in kinds:
        mixes = (data.kind is ValueKind.NUMBERS) != (ValueKind.NUMBERS in kinds)
        why = " Densities and probabilities cannot be compared." if mixes else ""
        raise MarkovError(f"It models {' or '.join(kinds)}, and these are {data.kind}.{why}")
    if not suits(name, data):
        raise MarkovError("It answers a different question about the data.")


def _require_type(setting: Setting, value: Value) -> None:
    if value is None:
        return
    if setting.control in ("number", "strength") and not isinstance(value, int | float):
        raise MarkovError(f"{setting.label} must be a number, not “{value}”.")
    if setting.control == "choice" and value not in setting.choices:
        raise MarkovError(f"{setting.label} must be one of: {'; '.join(setting.choices)}.")
