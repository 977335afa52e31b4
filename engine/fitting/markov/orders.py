"""Markov chains of order k: the next value depends on the k values before it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from engine.arrays import Floats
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
from engine.fitting.markov.transitions import MOST_KEYS, counts_of
from engine.fitting.protocol import Family, Nesting, Offer, Setting
from engine.model import Model

MOST_ORDER = 40
_DEFAULT_ORDER = 3
_OFFERED_ORDER = 5
# The default orders leave at least this many transitions in every five to be scored.
_SCORED_IN_FIVE = 4

DIRICHLET = Setting(
    "dirichlet",
    "Dirichlet prior",
    "number",
    1.0,
    tip="The prior count in every cell, for the exact evidence. 1 makes all rows equally likely.",
    group="Priors",
    shared=True,
)


@dataclass(frozen=True, eq=False)
class MarkovOrder(Family):
    opens = True
    takes_weights = True

    def __post_init__(self) -> None:
        self.whole_argument(0, MOST_ORDER)

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        transitions = data.scorable(1)
        offers = []
        for order in range(_OFFERED_ORDER + 1):
            left = data.scorable(order)
            if not left or len(data.states) ** (order + 1) >= MOST_KEYS:
                break
            default = order <= _DEFAULT_ORDER and 5 * left >= _SCORED_IN_FIVE * transitions
            offers.append(Offer(f"{keyword}:{order}", _title(order), default, group="Markov"))
        return [*offers, Offer(f"{keyword}:6", "Another order…", group="Markov", prompt="Order")]

    @property
    def title(self) -> str:
        return _title(self.lag)

    @property
    def lag(self) -> int:
        return int(self.argument)

    def for_data(self, data: Dataset) -> Family:
        if len(data.states) ** (self.lag + 1) >= MOST_KEYS:
            raise LimitError(
                f"With {len(data.states):,} states it has more than 4e18 cells, which is the limit."
            )
        return self

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return (PSEUDO_COUNT, *empty_row_settings(data, self.lag), DIRICHLET)

    def fit(self, train: Sample) -> ChainFit:
        counts, data = counts_of(train, self.lag), train.data
        left = counts.size - (data.end is not None)
        return ChainFit(
            parameters=left**self.lag * (counts.size - 1),
            transitions=counts,
            states=data.states,
            empty_rows=empty_rows_choice(self, data),
            redraw=partial(redrawn, counts),
        )

    def predictor(self, train: Sample) -> ChainFit:
        strength = pseudo_count(self, counts_of(train, self.lag))
        return replace(self.fit(train), pseudo_count=strength, tuned={PSEUDO_COUNT.key: strength})

    def log_evidence(self, sample: Sample) -> float:
        from scipy.special import betaln, gammaln

        prior = self.option(DIRICHLET)
        if prior is None or not 0 < prior < 1e100:
            raise MarkovError("The Dirichlet prior must be a number above 0.")
        counts = counts_of(sample, self.lag)

        # Γ(a + n) / Γ(a) as Γ(n) / B(a, n), which stays accurate under a huge prior.
        def log_rising(start: float, steps: Floats) -> float:
            return float((gammaln(steps) - betaln(start, steps)).sum())

        return log_rising(prior, counts.masses) - log_rising(counts.size * prior, counts.totals)

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        is_lower = isinstance(smaller, MarkovOrder) and smaller.lag < self.lag
        return Nesting.CHI_SQUARED if is_lower else None


def _title(order: int) -> str:
    return f"Markov order {order}"
