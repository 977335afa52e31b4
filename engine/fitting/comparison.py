"""One table of models, each fitted to the same observations and scored on the same held-out ones.

All models are given the first m values of each sequence, where m is the most that any needs.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.data.setup import Choice
from engine.errors import MarkovError
from engine.fitting.holdout import Split, splits
from engine.fitting.plan import Plan
from engine.fitting.protocol import Family
from engine.fitting.scoring import FIT_ERRORS, Score, reason, score
from engine.model import Model
from engine.presentation.numbers import counted, number_text
from engine.progress import checkpoint

# Among this many labels, if nearly none repeats, the column holds names and not states.
_MANY_LABELS = 200
# Models that predict almost alike have a tiny standard error too. Such a lead is still a tie.
_NEGLIGIBLE = 0.1
# On a fair die, a high order is smoothed until it knows the truth, and leads by up to about this.
_NEGLIGIBLE_FOR_STATES = 2.0
# One wild value makes a gap and its error equally huge. To lose this much on one value is no tie.
_RULED_OUT = 25.0


@dataclass(frozen=True, eq=False)
class Row:
    """A row with neither a score nor a failure is still waiting for its turn."""

    candidate: Choice
    family: Family | None = None
    score: Score | None = None
    failure: str = ""

    @property
    def title(self) -> str:
        return self.family.title if self.family else self.candidate.name

    @property
    def waiting(self) -> bool:
        return self.score is None and not self.failure

    @property
    def parameters(self) -> int | None:
        return self.score.fit.parameters if self.score else None

    @property
    def holdout(self) -> float | None:
        return self.score.held_out.total if self.score and self.score.held_out else None

    @property
    def sound(self) -> bool:
        """Whether it has a fit that may be recommended."""
        return self.score is not None and not self.score.fit.flaw

    @property
    def remarks(self) -> tuple[str, ...]:
        found = (self.score.fit.flaw, *self.score.notes) if self.score else (self.failure,)
        return tuple(filter(None, found))


@dataclass(frozen=True)
class Gap:
    """How far one model's holdout log-likelihood is above another's, with its standard error.

    It is `decisive` if the lower model all but rules out a value that the upper one allows.
    """

    size: float
    error: float
    decisive: bool = False


@dataclass(frozen=True)
class Posterior:
    """One probability for each row that can have one. All are `exact`, or all are from BIC."""

    probabilities: tuple[float | None, ...]
    priors: tuple[float | None, ...]
    exact: bool


@dataclass(frozen=True, eq=False)
class Comparison:
    plan: Plan
    sample: Sample
    folds: Sequence[Split]
    rows: tuple[Row, ...]

    @property
    def data(self) -> Dataset:
        return self.sample.data

    @property
    def finished(self) -> bool:
        return not any(row.waiting for row in self.rows)

    @cached_property
    def held_out_size(self) -> float:
        return sum(split.test.size for split in self.folds)

    @property
    def last_held_out(self) -> Bools:
        return self.folds[-1].held_out if self.folds else np.zeros(len(self.sample.rows), np.bool_)

    @cached_property
    def ranking(self) -> tuple[Row, ...]:
        """Best holdout score first, then by BIC."""

        def key(row: Row) -> tuple[bool, bool, float, float]:
            bic = row.score.bic if row.score else None
            return (
                row.score is None,
                row.holdout is None,
                -(row.holdout or 0.0),
                math.inf if bic is None else bic,
            )

        return tuple(sorted(self.rows, key=key))

    @cached_property
    def contenders(self) -> tuple[Row, ...]:
        """The sound rows with a finite holdout score, best first."""
        scored = (row for row in self.ranking if row.sound and row.holdout is not None)
        return tuple(row for row in scored if row.holdout != -math.inf)

    @property
    def best(self) -> Row | None:
        return self.contenders[0] if self.contenders else None

    @cached_property
    def gaps(self) -> dict[Row, Gap]:
        """How far the best is above each row that has a holdout score."""
        best = self.best
        scored = (row for row in self.rows if row.holdout is not None)
        return {row: self.gap(best, row) for row in scored} if best else {}

    @cached_property
    def close(self) -> tuple[Row, ...]:
        """The contenders within one standard error of the best, the best first."""
        smoothed = self.data.kind is ValueKind.STATES and self.data.question is Question.SEQUENCE
        least = _NEGLIGIBLE_FOR_STATES if smoothed else _NEGLIGIBLE
        gaps = ((row, self.gaps[row]) for row in self.contenders)
        return tuple(
            row for row, gap in gaps if gap.size <= max(gap.error, least) and not gap.decisive
        )

    @cached_property
    def recommended(self) -> Row | None:
        """The simplest model within one standard error of the best."""
        return min(self.close, key=complexity, default=None)

    def gap(self, upper: Row, lower: Row) -> Gap:
        """From the paired differences on independent groups of held-out observations."""
        assert upper.score and upper.score.held_out and lower.score and lower.score.held_out
        above, below = upper.score.held_out, lower.score.held_out
        size = above.total - below.total
        sizes, repeats = self._groups
        count = float(repeats.sum())
        if not math.isfinite(size):
            return Gap(size, math.nan)
        if count <= 1:
            return Gap(size, math.inf)
        leads = above.groups - below.groups
        spread = leads - sizes * (size / self.held_out_size)
        scale = float(np.abs(spread).max()) or 1.0
        variance = float(repeats @ (spread / scale) ** 2) * count / (count - 1)
        decisive = min(size, float((leads / sizes).max())) > _RULED_OUT
        return Gap(size, scale * math.sqrt(variance), decisive)

    @cached_property
    def _groups(self) -> tuple[Ints, Floats]:
        return (
            np.concatenate([split.group_sizes for split in self.folds]),
            np.concatenate([split.group_repeats for split in self.folds]),
        )

    @cached_property
    def posterior(self) -> Posterior:
        scores = {
            row: row.score
            for row in self.rows
            if row.score and row.sound and row.parameters is not None
        }
        exact = all(each.log_evidence is not None for each in scores.values())
        weights = {
            row: math.log(row.candidate.prior)
            + ((each.log_evidence or 0.0) if exact else -(each.bic or 0.0) / 2)
            for row, each in scores.items()
            if row.candidate.prior > 0
        }
        top = max(weights.values(), default=-math.inf)
        if top == -math.inf:
            return Posterior((None,) * len(self.rows), (None,) * len(self.rows), exact)

        def shares(masses: dict[Row, float]) -> tuple[float | None, ...]:
            total = sum(masses.values())
            return tuple(masses[row] / total if row in masses else None for row in self.rows)

        return Posterior(
            shares({row: math.exp(weights.get(row, -math.inf) - top) for row in scores}),
            shares({row: row.candidate.prior for row in scores}),
            exact,
        )

    def probability(self, row: Row) -> float | None:
        return self.posterior.probabilities[self.rows.index(row)]

    @cached_property
    def most_probable(self) -> Row | None:
        weighed = (row for row in self.rows if self.probability(row) is not None)
        return max(weighed, key=lambda row: self.probability(row) or 0.0, default=None)

    @property
    def favourite(self) -> Row | None:
        """The model to show and to save: the recommended one, failing that the most probable."""
        return self.recommended or self.most_probable


def complexity(row: Row) -> float:
    return math.inf if row.parameters is None else row.parameters


def compare(
    data: Dataset,
    plan: Plan | None = None,
    editor: Model | None = None,
    earlier: Comparison | None = None,
) -> Comparison:
    return deque(comparing(data, plan or Plan(), editor, earlier), maxlen=1).pop()


def comparing(
    data: Dataset, plan: Plan, editor: Model | None = None, earlier: Comparison | None = None
) -> Iterator[Comparison]:
    """The table as it fills, a row at a time. Whatever `earlier` has that still holds is reused."""
    _require_something_to_learn(data)
    if not plan.candidates and data.question is not Question.CURVE:
        _require_variety(data)
    rows = [_prepared(each, plan, data, editor) for each in plan.candidates_for(data, editor)]
    lag = max((row.family.lag for row in rows if row.family and row.waiting), default=0)
    same_rows = earlier and earlier.data is data and earlier.sample.lag == lag
    if earlier and same_rows and earlier.plan.holdout == plan.holdout:
        sample, folds = earlier.sample, earlier.folds
        rows = [_reused(row, earlier.rows) for row in rows]
    else:
        sample = Sample.of(data, lag)
        folds = splits(sample, plan.holdout)
    for index, row in enumerate(rows):
        if row.family and row.waiting:
            yield Comparison(plan, sample, folds, tuple(rows))
            checkpoint(index / len(rows), f"Fitting {row.title}")
            try:
                rows[index] = replace(row, score=score(row.family, sample, folds))
            except FIT_ERRORS as error:
                rows[index] = replace(row, failure=reason(error))
    yield Comparison(plan, sample, folds, tuple(rows))


def _require_something_to_learn(data: Dataset) -> None:
    values = int(np.count_nonzero(data.present))
    if values < 2:
        raise MarkovError(f"There is {'only one' if values else 'no'} value, so nothing to fit.")
    if not data.scorable(0):
        raise MarkovError("Every count is 0, so there is nothing to fit.")
    if data.kind is not ValueKind.STATES:
        return
    labels = len(data.states)
    if labels == 1:
        raise MarkovError(f"Every value is “{data.states[0]}”, so there is nothing to predict.")
    if labels > _MANY_LABELS and labels > 0.9 * values and data.weights is None:
        raise MarkovError(
            f"“{data.label}” has {labels:,} different labels among {values:,} values, so almost "
            "nothing repeats. It looks like a column of names or ids. Choose another column."
        )


def _require_variety(data: Dataset) -> None:
    """Only a density with no spread of its own would fit, and be recommended for want of rivals."""
    if data.kind is ValueKind.NUMBERS and np.nanmin(data.values) == np.nanmax(data.values):
        value = number_text(float(np.nanmin(data.values)), 10)
        raise MarkovError(f"Every value is {value}, so there is nothing to predict.")


def _prepared(candidate: Choice, plan: Plan, data: Dataset, editor: Model | None) -> Row:
    try:
        family = plan.family(candidate, data, editor)
    except FIT_ERRORS as error:
        return Row(candidate, failure=reason(error))
    if not data.scorable(family.lag):
        needed = counted(family.lag + 1, "value")
        return Row(
            candidate, family, failure=f"It needs {needed} in a row, and the data have none."
        )
    return Row(candidate, family)


def _reused(row: Row, earlier: Sequence[Row]) -> Row:
    for old in earlier:
        if row.family and old.family and old.family.identity == row.family.identity:
            return replace(row, score=old.score, failure=row.failure or old.failure)
    return row
