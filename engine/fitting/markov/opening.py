"""Turns a fitted table into a first-order chain, with no smoothing.

A chain of order k becomes one whose states are runs of k values.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.chain import Chain
from engine.data.dataset import Dataset, Sample
from engine.errors import MarkovError
from engine.fitting.markov.transitions import Transitions, cell_keys
from engine.model import Model, Setup, is_drawable
from engine.presentation.numbers import formula_text


class EmptyRows(StrEnum):
    """What to do with a state that the data never leave."""

    ABSORBING = "Make absorbing"
    FREQUENCIES = "Follow the overall frequencies"
    BLANK = "Leave empty, to fill in"


@dataclass(frozen=True, eq=False)
class Edges:
    """A chain whose states are `contexts`, with its rows not yet scaled to sum to 1."""

    contexts: Ints
    sources: Ints
    targets: Ints
    masses: Floats

    def chain(self, states: Sequence[str] | None = None) -> Chain:
        size = len(self.contexts)
        shares = self.masses / np.bincount(self.sources, self.masses)[self.sources]
        if size * size <= 16 * len(shares):
            matrix = np.zeros((size, size))
            matrix[self.sources, self.targets] = shares
            return Chain.from_matrix(matrix, states)
        from scipy.sparse import csr_array

        cells = (self.sources, self.targets)
        return Chain.from_matrix(csr_array((shares, cells), shape=(size, size)), states)


def edges_of(table: Transitions, end: int | None, empty_rows: EmptyRows) -> Edges:
    size = table.size
    if table.order == 0:
        limits.require_within(size * len(table.keys), limits.TRANSITIONS, "transitions")
        leaving = np.array([state for state in range(size) if state != end])
        keys = (leaving[:, None] * size + table.keys).ravel()
        table = Transitions(1, size, keys, np.tile(table.masses, len(leaving)))
    sources, targets = table.keys // size, table.keys % size**table.order
    contexts = np.arange(size) if table.order == 1 else np.union1d(sources, targets)
    parts = [(np.searchsorted(contexts, sources), np.searchsorted(contexts, targets), table.masses)]
    empty = np.flatnonzero(table.totals_at(contexts) == 0)
    stays = np.full(len(empty), empty_rows is EmptyRows.ABSORBING)
    if end is not None:
        stays |= contexts[empty] % size == end
    parts.append((empty[stays], empty[stays], np.ones(stays.sum())))
    if empty_rows is EmptyRows.FREQUENCIES:
        arrivals = np.bincount(parts[0][1], table.masses).astype(np.float64)
        reached, moving = np.flatnonzero(arrivals), empty[~stays]
        limits.require_within(len(reached) * len(moving), limits.TRANSITIONS, "transitions")
        ends = np.tile(reached, len(moving))
        parts.append((np.repeat(moving, len(reached)), ends, arrivals[ends]))
    return Edges(contexts, *map(np.concatenate, zip(*parts, strict=True)))


def start_counts(data: Dataset, order: int, contexts: Ints) -> Floats:
    """How many sequences begin with each context."""
    ready = Sample.of(data, order - 1)
    firsts = np.unique(np.searchsorted(ready.rows, data.starts))
    firsts = firsts[firsts < len(ready.rows)]
    opening = Sample(data, ready.rows[firsts], order - 1)
    keys = cell_keys(opening, order - 1, len(data.states))
    places = np.minimum(np.searchsorted(contexts, keys), len(contexts) - 1)
    repeats = np.ones(len(keys)) if opening.weights is None else opening.weights
    return np.bincount(places, repeats * (contexts[places] == keys), len(contexts)).astype(float)


def editor_model(table: Transitions, data: Dataset, empty_rows: EmptyRows) -> Model:
    edges = edges_of(table, data.end, empty_rows)
    size, order = len(edges.contexts), max(table.order, 1)
    limits.require_within(size, limits.STATES, "states")
    names = data.states if order == 1 else _run_names(table, edges.contexts, data.states)
    totals = np.bincount(edges.sources, edges.masses, size)
    if is_drawable(size, len(edges.masses)):
        cells = zip(edges.sources.tolist(), edges.targets.tolist(), edges.masses, strict=True)
        whole = bool(np.all(edges.masses % 1 == 0))
        formulas = {(x, y): _formula(mass, totals[x], whole) for x, y, mass in sorted(cells)}
        model = Model.from_formulas(names, formulas)
    elif totals.all():
        model = Model(arrays=edges.chain(names))
    else:
        raise MarkovError("This chain is too large to edit, so its rows cannot be left empty.")
    starts = start_counts(data, order, edges.contexts)
    weights = {int(state): Fraction(float(starts[state])) for state in np.flatnonzero(starts)}
    return replace(model, setup=Setup(start=weights))


def _run_names(table: Transitions, contexts: Ints, states: Sequence[str]) -> list[str]:
    # Commas join the names, so a name that has one is bracketed to keep the runs distinct.
    parts = [f"[{state}]" if "," in state else state for state in states]
    return [table.context_name(context, parts) for context in contexts.tolist()]


def _formula(mass: float, total: float, whole: bool) -> str:
    """Counts stay visible, as in 362/548."""
    return f"{mass:.0f}/{total:.0f}" if whole and mass != total else formula_text(mass / total)
