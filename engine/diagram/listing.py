"""The table that stands in for the diagram of a chain too large to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine import limits
from engine.arrays import Ints
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import MarkovError
from engine.presentation.blocks import Column, Table
from engine.presentation.numbers import counted


@dataclass(frozen=True, eq=False)
class _Names(Sequence[str]):
    states: Sequence[str]
    indices: Ints

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, row: Any) -> Any:
        return self.states[self.indices[row]]


def transitions(chain: Chain, state: str = "") -> tuple[str, Table]:
    """A sentence, and every transition or only those out of and into one state."""
    matrix = chain.sparse
    sources = np.repeat(np.arange(chain.size, dtype=np.int32), np.diff(matrix.indptr))
    targets, values = matrix.indices, matrix.data
    shown = values > 0
    text = (
        f"{counted(chain.size, 'state')} and {counted(int(shown.sum()), 'transition')}. The "
        f"diagram draws up to {limits.DRAWN_STATES:,} states and {limits.DRAWN_EDGES:,} edges, so "
        "this chain is listed instead, and cannot be edited. It still solves and simulates."
    )
    if state:
        try:
            index = chain.index(state)
            shown &= (sources == index) | (targets == index)
            text = f"{counted(int(shown.sum()), 'transition')} out of or into “{state}”."
        except MarkovError as error:
            text = str(error)
    if not shown.all():
        sources, targets, values = sources[shown], targets[shown], values[shown]

    def ends(title: str, indices: Ints) -> Column:
        numbered = isinstance(chain.states, NumberedStates)
        names = indices if numbered else _Names(chain.states, indices)
        return Column(title, names, "state", indices=indices)

    amounts = Column("Rate" if chain.kind is Kind.RATES else "Probability", values, "bar")
    return text, Table("Transitions", (ends("From", sources), ends("To", targets), amounts))
