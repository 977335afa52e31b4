"""The most likely chain whose closed classes satisfy detailed balance.

Its expected counts share each pair's total between the two directions in the ratio λ_x : λ_y, and
keep every row's total. Those are the equations of the Bradley-Terry model, whose log-likelihood is
concave in log λ, so Newton's method solves them. Steps between classes keep their counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Dataset, Sample
from engine.errors import LimitError, MarkovError
from engine.fitting.markov.chain_fit import ChainFit
from engine.fitting.markov.estimates import (
    PSEUDO_COUNT,
    empty_row_settings,
    empty_rows_choice,
    pseudo_count,
    redrawn,
)
from engine.fitting.markov.tables import Reference, too_thin
from engine.fitting.markov.transitions import Transitions, counts_of
from engine.fitting.protocol import Family, Offer, Setting
from engine.model import Model
from engine.progress import checkpoint

MOST_STATES = 1_000
_MOST_BY_DEFAULT = 100
_NEWTON_STEPS = 200
_TITLE = "Reversible chain"


@dataclass(frozen=True, eq=False)
class Reversible(Family):
    opens = True
    takes_weights = True

    def __post_init__(self) -> None:
        if self.argument:
            raise MarkovError(f"“{self.keyword}” takes nothing after its name.")

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        size = len(data.states)
        # Every chain on two states is reversible, and no journey returns from its end.
        default = 2 < size <= _MOST_BY_DEFAULT and data.end is None and data.preceded(1).any()
        return [Offer(keyword, _TITLE, bool(default), group="Markov")] * (size <= MOST_STATES)

    @property
    def title(self) -> str:
        return _TITLE

    @property
    def lag(self) -> int:
        return 1

    def for_data(self, data: Dataset) -> Family:
        if len(data.states) > MOST_STATES:
            raise LimitError(
                f"It is limited to {MOST_STATES:,} states, and the data have {len(data.states):,}."
            )
        return self

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return (PSEUDO_COUNT, *empty_row_settings(data, 1))

    def fit(self, train: Sample) -> ChainFit:
        counts = counts_of(train, 1)
        matrix = counts.dense()
        classes = _classes(matrix)
        return ChainFit(
            parameters=_parameters(classes, train.data.end),
            transitions=Transitions.from_matrix(balanced(matrix, classes)),
            states=train.data.states,
            empty_rows=empty_rows_choice(self, train.data),
            redraw=None
            if counts.size > _MOST_BY_DEFAULT
            else lambda rng: Transitions.from_matrix(
                balanced(redrawn(counts, rng).dense(), classes)
            ),
        )

    def predictor(self, train: Sample) -> ChainFit:
        counts = counts_of(train, 1)
        strength = pseudo_count(self, counts)
        matrix = counts.dense()
        classes = _classes(matrix)
        # Smoothing must not make a transient state recurrent, or balance would bind its steps.
        return ChainFit(
            parameters=_parameters(classes, train.data.end),
            transitions=Transitions.from_matrix(balanced(matrix + strength, classes)),
            states=train.data.states,
            tuned={PSEUDO_COUNT.key: strength},
        )


def _classes(matrix: Floats) -> Ints:
    from scipy.sparse.csgraph import connected_components

    classes: Ints = connected_components(matrix > 0, connection="strong")[1]
    return classes


def _communicating(classes: Ints) -> Bools:
    pairs: Bools = classes[:, None] == classes
    np.fill_diagonal(pairs, False)
    return pairs


def _parameters(classes: Ints, end: int | None) -> int:
    """Those of a first-order chain, less one for each independent cycle within a class."""
    sizes = np.bincount(classes)
    free = (len(classes) - (end is not None)) * (len(classes) - 1)
    return free - int(((sizes - 1) * (sizes - 2) // 2).sum())


def balanced(counts: Floats, classes: Ints) -> Floats:
    """The expected counts under the most likely reversible chain."""
    within = _communicating(classes)
    wins = counts * within
    pairs = wins + wins.T
    free = np.ones(len(counts), np.bool_)
    free[np.unique(classes, return_index=True)[1]] = False

    def log_shares(strengths: Floats) -> Floats:
        return -np.logaddexp(0, strengths - strengths[:, None])

    strengths = np.zeros(len(counts))
    logs = log_shares(strengths)
    for _ in range(_NEWTON_STEPS):
        checkpoint()
        shares = np.exp(logs)
        slope = (wins * shares.T - wins.T * shares).sum(axis=1)
        links = pairs * shares * shares.T
        curvature = np.diag(links.sum(axis=1) * (1 + 1e-14)) - links
        step = np.zeros(len(counts))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        if np.abs(step).max() < 1e-11:
            break
        # A step that moves no pair's log odds by more than 1 always raises the likelihood.
        strengths += step / max(1.0, np.abs(step - step[:, None])[pairs > 0].max())
        logs = log_shares(strengths)
    return np.where(within, pairs * np.exp(logs), counts)


def cycling(counts: Transitions) -> Floats:
    """The counts of the steps that balance binds: those between states that communicate."""
    matrix = counts.dense()
    return matrix * _communicating(_classes(matrix))


def reference(cycling: Floats) -> Reference:
    """For the test against a first-order chain: one degree for each independent observed cycle."""
    classes, linked = _classes(cycling), cycling + cycling.T > 0
    cycles = int(linked.sum()) // 2 - len(classes) + len(np.unique(classes))
    return Reference(cycles, too_thin(balanced(cycling, classes)[linked]))
