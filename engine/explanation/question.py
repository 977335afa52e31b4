"""A finite chain together with what the user has asked about it."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from engine.analysis.long_run import start_of
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.model import Model


@dataclass(frozen=True, eq=False)
class Question:
    """The model's setup, with its state ids turned into the chain's indices."""

    model: Model
    chain: Chain

    @cached_property
    def start(self) -> Floats:
        return start_of(self.model, self.chain)

    @property
    def start_weights(self) -> dict[int, Fraction]:
        """The start as typed. A stationary start is the long run from this."""
        typed = self.model.setup.start or {self.model.ids[0]: Fraction(1)}
        total = sum(typed.values())
        return {self.model.index_of(id_): weight / total for id_, weight in typed.items() if weight}

    @property
    def targets(self) -> frozenset[int]:
        return frozenset(map(self.model.index_of, self.model.setup.targets))

    @property
    def avoid(self) -> frozenset[int]:
        return frozenset(map(self.model.index_of, self.model.setup.avoid))

    @property
    def in_steps(self) -> bool:
        return self.chain.kind is Kind.STEPS

    @property
    def start_words(self) -> str:
        """To follow "from"."""
        states = np.flatnonzero(self.start)
        if len(states) == 1:
            return f"“{self.chain.states[states[0]]}”"
        return "a stationary start" if self.model.setup.start_stationary else "the chosen start"
