"""What every table of transitions is read into, before its numbers are given a meaning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from engine.arrays import Floats, Ints
from engine.formats import cells
from engine.formats.cells import Cells

_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}


class Meaning(Enum):
    PROBABILITIES = auto()
    PERCENTAGES = auto()
    COUNTS = auto()
    RATES = auto()


@dataclass(frozen=True, eq=False)
class Entries:
    """Parallel arrays, with NaN where a text is no number. `meaning` is what the file says."""

    names: Sequence[str]
    sources: Ints
    targets: Ints
    values: Floats
    texts: Cells
    meaning: Meaning | None = None
    notes: tuple[str, ...] = ()

    @property
    def ends(self) -> tuple[Ints, Ints]:
        return self.sources, self.targets

    def transposed(self) -> "Entries":
        return replace(self, sources=self.targets, targets=self.sources)

    def only(self, indices: Ints) -> "Entries":
        return replace(
            self,
            sources=self.sources[indices],
            targets=self.targets[indices],
            values=self.values[indices],
            texts=cells.picked(self.texts, indices),
        )

    def row_totals(self, amounts: Floats) -> Floats:
        return np.bincount(self.sources, amounts, len(self.names)).astype(np.float64)

    def place(self, index: int) -> str:
        source, target = self.names[self.sources[index]], self.names[self.targets[index]]
        return f"The entry from “{source}” to “{target}”"


def without_thousands_marks(texts: Cells) -> Cells:
    """Among whole counts such as 55 and 208, both 1,428 and 1.428 are over a thousand."""
    is_list = isinstance(texts, list)
    some = texts if is_list else texts.head(2_000).to_list()
    if not any(text.isdecimal() and text.strip("0") not in ("", "1") for text in some):
        return texts
    others = (
        [text for text in texts if not text.isdecimal()]
        if is_list
        else texts.filter(~texts.str.contains(r"^\d*$")).unique().to_list()
    )
    others = [text for text in others if not cells.is_blank(text)]
    for mark, grouped in _GROUPED.items():
        if others and all(map(grouped.fullmatch, others)):
            if is_list:
                return [text.replace(mark, "") for text in texts]
            return texts.str.replace_all(mark, "", literal=True)
    return texts
