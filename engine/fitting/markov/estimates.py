"""What the chains that are estimated from counts share: smoothing, uncertainty and empty rows."""

import math
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import MISSING, Dataset
from engine.errors import MarkovError
from engine.fitting.markov.opening import EmptyRows
from engine.fitting.markov.transitions import Transitions
from engine.fitting.protocol import Family, Setting

PSEUDO_COUNT = Setting(
    "pseudo_count",
    "Pseudo-count",
    "strength",
    tip="Added to every count before predicting, so that an unseen step is not impossible.",
    grid=tuple(float(f"{digit}e{power}") for power in range(-5, 5) for digit in (1, 2, 5)),
    presets={"None": 0.0, "Add one (Laplace)": 1.0},
    shared=True,
)
EMPTY_ROWS = Setting(
    "empty_rows",
    "Rows with no data",
    "choice",
    tip="What the opened chain does in a state that the data never leave.",
    choices=tuple(each.value for each in EmptyRows),
    shared=True,
)


def pseudo_count(family: Family, counts: Transitions) -> float:
    """The user's value, or the one that best predicts each training step from all the others."""
    chosen = family.option(PSEUDO_COUNT)
    if chosen is not None:
        if not 0 <= chosen < math.inf:
            raise MarkovError(f"The pseudo-count must be 0 or more, not {chosen:g}.")
        return float(chosen)
    grid = np.array(PSEUDO_COUNT.grid)

    # Equal counts give equal terms, and there are few distinct counts however many cells.
    def summed(amounts: Floats, added: Floats) -> Floats:
        distinct, repeats = np.unique(amounts, return_counts=True)
        logs: Floats = np.log(np.maximum(distinct - 1, 0) + added[:, None])
        return logs @ (distinct * repeats)

    scores = summed(counts.masses, grid) - summed(counts.totals, counts.size * grid)
    # Leaving one step out never tries a cell that is empty, so where every step has repeats it
    # would choose no smoothing at all. One imagined step into an empty cell keeps it cautious.
    if len(counts.keys) < len(counts.contexts) * counts.size:
        scores += np.log(grid / (counts.totals.mean() + counts.size * grid))
    return float(grid[::-1][np.argmax(scores[::-1])])


def redrawn(counts: Transitions, rng: np.random.Generator) -> Transitions:
    """Each row drawn from the Dirichlet law with its counts: Rubin's Bayesian bootstrap."""
    return replace(counts, masses=rng.gamma(counts.masses) + 1e-100)


def _default_for(data: Dataset) -> EmptyRows:
    """Many sequences that stop in a state suggest that it absorbs. A single one just ran out."""
    return EmptyRows.ABSORBING if len(data.starts) > 1 else EmptyRows.FREQUENCIES


def empty_rows_choice(family: Family, data: Dataset) -> EmptyRows:
    return EmptyRows(family.option(EMPTY_ROWS) or _default_for(data))


def empty_row_settings(data: Dataset, order: int) -> tuple[Setting, ...]:
    """The choice, unless it is plain that no row is empty."""
    if order == 1:
        left = np.zeros(len(data.states) + 1, np.bool_)
        left[np.where(data.preceded(1)[1:], data.values[:-1], MISSING)] = True
        needed = int(left[:-1].sum()) < len(data.states) - (data.end is not None)
    else:
        needed = order > 1
    return (replace(EMPTY_ROWS, default=_default_for(data).value),) if needed else ()
