"""What to compare, and how."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from engine.data.dataset import Dataset, ValueKind
from engine.errors import MarkovError
from engine.fitting import registry
from engine.fitting.holdout import Holdout
from engine.fitting.protocol import Family, Value
from engine.model import Model


@dataclass(frozen=True)
class Candidate:
    """A row of the table. Priors are weights, which need not sum to 1."""

    name: str
    options: Mapping[str, Value] = field(default_factory=dict)
    prior: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.prior < math.inf:
            raise MarkovError(f"The prior of “{self.name}” must be 0 or more, not {self.prior:g}.")


@dataclass(frozen=True)
class Plan:
    """With no `candidates`, the data choose them. `shared` holds the settings of all rows."""

    candidates: tuple[Candidate, ...] | None = None
    shared: Mapping[str, Value] = field(default_factory=dict)
    holdout: Holdout = field(default_factory=Holdout)

    @classmethod
    def of(cls, names: Iterable[str]) -> "Plan":
        return cls(tuple(map(Candidate, names)))

    def candidates_for(self, data: Dataset, editor: Model | None) -> tuple[Candidate, ...]:
        if self.candidates is not None:
            return self.candidates
        offers = registry.offers(data, editor)
        return tuple(Candidate(offer.name, offer.options) for offer in offers if offer.default)

    def family(self, candidate: Candidate, data: Dataset, editor: Model | None) -> Family:
        """The candidate's family with its settings, or a MarkovError if it can't take the data."""
        uses = registry.entry(candidate.name).uses
        if (data.question, data.kind) not in uses:
            kinds = list(dict.fromkeys(kind for _, kind in uses))
            if data.kind in kinds:
                raise MarkovError("It answers a different question about the data.")
            mixes = (data.kind is ValueKind.NUMBERS) != (ValueKind.NUMBERS in kinds)
            why = " Densities and probabilities cannot be compared." if mixes else ""
            raise MarkovError(f"It models {' or '.join(kinds)}, and these are {data.kind}.{why}")
        family = registry.create(candidate.name, candidate.options, editor)
        if data.weights is not None and not family.takes_weights:
            raise MarkovError("It needs the sequences themselves, and these data are counted.")
        family = replace(family, options={**self.shared, **family.options}).for_data(data)
        # A row keeps only the shared settings that it has, so that the others never refit it.
        foreign = self.shared.keys() - {setting.key for setting in family.settings(data)}
        kept = {key: value for key, value in family.options.items() if key not in foreign}
        return replace(family, options={**kept, **candidate.options})
