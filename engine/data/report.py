"""Says how many rows were used, and which were left out and why."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Ints
from engine.presentation.numbers import counted, listed

_LINES_NAMED = 5


@dataclass(frozen=True, eq=False)
class LeftOut:
    """`reason` completes “3 rows left out: …”."""

    reason: str
    lines: Ints
    unit: str = "row"

    @property
    def sentence(self) -> str:
        return f"{counted(len(self.lines), self.unit)} left out: {self.reason} ({self._where()})."

    def _where(self) -> str:
        lines = np.unique(self.lines)
        starts = np.flatnonzero(np.diff(lines, prepend=-2) > 1)
        ends = np.append(starts[1:], len(lines)) - 1
        spans = [
            f"{lines[start]}–{lines[end]}" if end > start else str(lines[start])
            for start, end in zip(starts[:_LINES_NAMED], ends, strict=False)
        ]
        named = listed(spans) if len(starts) <= _LINES_NAMED else ", ".join([*spans, "…"])
        return f"{'number' if self.unit == 'value' else 'line'}{'s' * (len(lines) > 1)} {named}"


@dataclass(frozen=True, eq=False)
class Report:
    """`used` marks the table's rows that are in the dataset."""

    summary: str
    used: Bools
    left_out: tuple[LeftOut, ...] = ()
    remarks: tuple[str, ...] = ()
    merged: tuple[tuple[str, ...], ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return (*(each.sentence for each in self.left_out), *self.merge_note, *self.remarks)

    @property
    def merge_note(self) -> tuple[str, ...]:
        if not self.merged:
            return ()
        groups = [" = ".join(f"“{each}”" for each in group[:4]) for group in self.merged]
        return (f"Spellings read as one state: {listed(groups, 4)}.",)


class Ledger:
    """Keeps count of the rows while a dataset is made. Each is left out for one reason only."""

    def __init__(self, lines: Ints) -> None:
        self.lines = lines
        self.kept: Bools = np.ones(len(lines), dtype=bool)
        self.left_out: list[LeftOut] = []
        self.remarks: list[str] = []

    def leave_out(self, rows: Bools, reason: str) -> None:
        if rows.any() and (fresh := rows & self.kept).any():
            self.left_out.append(LeftOut(reason, self.lines[fresh]))
            self.kept &= ~rows
