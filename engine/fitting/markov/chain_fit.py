"""A fitted finite chain of any order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.dataset import Dataset, Sample
from engine.fitting.markov.describing import chain_blocks
from engine.fitting.markov.opening import EmptyRows, editor_model
from engine.fitting.markov.paths import simulate_like
from engine.fitting.markov.transitions import Transitions, cell_keys
from engine.fitting.protocol import Fit
from engine.model import Model
from engine.presentation.blocks import Block


@dataclass(frozen=True, eq=False, kw_only=True)
class ChainFit(Fit):
    """The chance of x after context c is (mass + pseudo-count) / (total + S × pseudo-count).

    `states` begins with the data's own. `redraw` gives another table that the data make about as
    plausible, and is None if nothing was estimated.
    """

    transitions: Transitions
    states: Sequence[str]
    pseudo_count: float = 0.0
    empty_rows: EmptyRows = EmptyRows.ABSORBING
    redraw: Callable[[np.random.Generator], Transitions] | None = None

    def log_likelihoods(self, sample: Sample) -> Floats:
        table = self.transitions
        keys = cell_keys(sample, table.order, table.size)
        span = table.size ** (table.order + 1)
        with np.errstate(divide="ignore"):
            if span < len(keys):
                return np.log(table.chances_at(np.arange(span), self.pseudo_count)).take(keys)
            return np.log(table.chances_at(keys, self.pseudo_count))

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        return replace(simulate_like(self.transitions, like, rng), states=self.states)

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        return chain_blocks(self, sample)

    def as_model(self, data: Dataset) -> Model | None:
        return editor_model(self.transitions, data, self.empty_rows)

    def impossible(self, sample: Sample, index: int) -> str:
        row = sample.rows[index]
        run = sample.data.values[row - self.transitions.order : row + 1]
        return " → ".join(f"“{self.states[value]}”" for value in run)
