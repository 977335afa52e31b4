"""`hmm:K`: a chain of K unseen states, each with its own law for the value that is seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from scipy import special

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import MISSING, Dataset, Sample, ValueKind
from engine.errors import LimitError, MarkovError
from engine.fitting.hidden import recursions
from engine.fitting.hidden.describing import hidden_blocks, state_names
from engine.fitting.hidden.search import Observed, best_model, run_em
from engine.fitting.intervals import NOT_CONVERGED
from engine.fitting.protocol import Family, Fit, Nesting, Offer, Setting
from engine.model import REST, Model, Setup
from engine.presentation.blocks import Block, Text
from engine.presentation.numbers import counted

MOST_STATES = 12
MOST_LABELS = 2_000
_MOST_DEFAULT_LABELS = 30
_MOST_DEFAULT_VALUES = 200_000
# EM keeps every probability above 0. One this small stands for 0.
_NEGLIGIBLE = 1e-90

STARTS = Setting(
    "starts",
    "Starts",
    "number",
    blank="automatic",
    tip="How many random starting points the search tries.",
    group="Search",
)
SEED = Setting("seed", "Seed", "number", 1.0, tip="Fixes the starting points.", group="Search")
PSEUDO_COUNT = Setting(
    "hidden_pseudo_count",
    "Pseudo-count",
    "number",
    0.1,
    tip="Added to each expected count before predicting held-out data, so that none is impossible.",
    group="Search",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class HiddenFit(Fit):
    """`model` is laid out as in `recursions`. It sees numbers as (value - centre) / scale."""

    model: Floats
    centre: float = 0.0
    scale: float = 1.0

    @property
    def size(self) -> int:
        return len(self.model)

    @property
    def initial(self) -> Floats:
        return self.model[:, 0]

    @property
    def moves(self) -> Floats:
        return self.model[:, 1 : self.size + 1]

    def emissions(self, data: Dataset) -> Floats:
        """For each hidden state: probabilities, a Poisson mean, or a mean and a deviation."""
        own = self.model[:, self.size + 1 :]
        return own * self.scale + [self.centre, 0] if data.kind is ValueKind.NUMBERS else own

    def _given(self, data: Dataset) -> tuple[int, Ints, Ints, Floats, Floats]:
        seen = Observed.of(data, self.centre, self.scale)
        return seen.kind, seen.codes, seen.bounds, seen.values, self.model

    def log_likelihoods(self, sample: Sample) -> Floats:
        logs = np.empty(sample.data.size)
        recursions.filtered(*self._given(sample.data), logs)
        shared: Floats | float = 0.0
        if sample.data.kind is ValueKind.COUNTS:
            shared = special.gammaln(sample.values + 1)
        elif sample.data.kind is ValueKind.NUMBERS:
            shared = math.log(self.scale * math.sqrt(2 * math.pi))
        return logs[sample.rows] - shared

    def decode(self, data: Dataset) -> Ints:
        path = np.zeros(data.size, np.int64)
        recursions.decoded(*self._given(data), path)
        return path

    def simulate(self, like: Dataset, rng: np.random.Generator) -> Dataset:
        path, emissions = np.zeros(like.size, np.int64), self.emissions(like)
        cumulative = np.cumsum([*self.moves, self.initial], axis=1)
        recursions.wandered(np.array(like.bounds), cumulative, rng.random(like.size), path)
        if like.kind is ValueKind.STATES:
            values = np.empty(like.size, np.int32)
            for state, law in enumerate(emissions):
                values[path == state] = rng.choice(len(law), (path == state).sum(), p=law)
            return like.with_values(np.where(like.present, values, MISSING))
        draw = rng.poisson if like.kind is ValueKind.COUNTS else rng.normal
        return like.with_values(np.where(like.present, draw(*emissions[path].T), np.nan))

    def blocks(self, sample: Sample, held_out: Bools) -> list[Block]:
        data = sample.data
        everything = Sample.of(data)
        height = everything.total(self.log_likelihoods(everything))
        return [
            Text(f"On all {len(everything.rows):,} values, its log-likelihood is {height:,.3f}."),
            *hidden_blocks(data, self.initial, self.moves, self.emissions(data), self.decode(data)),
        ]

    def as_model(self, data: Dataset) -> Model:
        moves = np.where(self.moves < 1e-9, 0, self.moves)
        edges = {
            (source, target): REST if target == moves[source].argmax() else f"{chance:.6g}"
            for (source, target), chance in np.ndenumerate(moves)
            if chance
        }
        weights = (Fraction(f"{each:.6f}") for each in self.initial)
        start = {state: weight for state, weight in enumerate(weights) if weight}
        model = Model.from_formulas(state_names(data, self.emissions(data)), edges)
        return replace(model, setup=Setup(start=start))


@dataclass(frozen=True, eq=False)
class HiddenMarkov(Family):
    opens = True

    def __post_init__(self) -> None:
        self.whole_argument(1, MOST_STATES)

    @classmethod
    def offers(cls, keyword: str, data: Dataset, editor: Model | None) -> Sequence[Offer]:
        count = int(data.present.sum())
        suits = (
            data.end is None
            and len(data.states) <= _MOST_DEFAULT_LABELS
            and count <= _MOST_DEFAULT_VALUES
            and bool(data.preceded(2).any())
        )
        most = min(2 if data.kind is ValueKind.STATES else 3, count // 15) if suits else 0
        return [
            Offer(
                f"{keyword}:{size}",
                cls(keyword, str(size)).title,
                size <= most,
                group="Hidden states",
            )
            for size in range(2, 7)
        ]

    @property
    def size(self) -> int:
        return int(self.argument)

    @property
    def title(self) -> str:
        return counted(self.size, "hidden state")

    def settings(self, data: Dataset) -> Sequence[Setting]:
        return STARTS, SEED, PSEUDO_COUNT

    def nests(self, smaller: Family, sample: Sample) -> Nesting | None:
        if isinstance(smaller, HiddenMarkov):
            return Nesting.BOOTSTRAP if smaller.size < self.size else None
        return Nesting.BOOTSTRAP if smaller.name in ("markov:0", "poisson", "normal") else None

    def fit(self, train: Sample) -> HiddenFit:
        data, size = train.data, self.size
        values = data.values[data.present]
        if len(data.states) > MOST_LABELS:
            raise LimitError(f"Hidden states can be fitted to at most {MOST_LABELS:,} labels.")
        if len(values) < 2 * size:
            raise MarkovError(f"It needs at least {2 * size} values.")
        centre, scale = 0.0, 1.0
        if data.kind is ValueKind.NUMBERS:
            centre, scale = float(values.mean()), float(values.std())
            if values.min() == values.max():
                raise MarkovError("The values are all the same, so they have no density.")
        starts, seed = self.option(STARTS), self.option(SEED) or 0
        if not (starts is None or 1 <= starts <= 10_000) or seed < 0:
            raise MarkovError("The starts must number from 1 to 10,000, and the seed be 0 or more.")
        best = best_model(Observed.of(data, centre, scale), size, starts and int(starts), int(seed))
        per_state = len(data.states) - 1 if data.states else best.model.shape[1] - size - 1
        collapsed = "A hidden state has shrunk on to one value, so the fit describes no pattern."
        return HiddenFit(
            parameters=size * size - 1 + size * per_state,
            flaw=collapsed if best.collapsed else "",
            notes=() if best.converged else (NOT_CONVERGED,),
            model=_in_order(best.model, data),
            centre=centre,
            scale=scale,
        )

    def predictor(self, train: Sample) -> HiddenFit:
        fit, pseudo = self.fit(train), self.option(PSEUDO_COUNT) or 0.0
        if pseudo < 0:
            raise MarkovError("The pseudo-count cannot be negative.")
        if not pseudo:
            return fit
        observed = Observed.of(train.data, fit.centre, fit.scale)
        return replace(fit, model=run_em(observed, fit.model, 1, 0.0, float(pseudo)).model)


def _in_order(model: Floats, data: Dataset) -> Floats:
    """Hidden states by rising mean, with exact zeros where EM was heading for them."""
    size = len(model)
    model = np.where(np.abs(model) < _NEGLIGIBLE, 0.0, model)
    emissions = model[:, size + 1 :]
    order = np.argsort(emissions @ np.arange(len(data.states)) if data.states else emissions[:, 0])
    return np.column_stack([model[order, 0], model[order][:, 1 + order], emissions[order]])
