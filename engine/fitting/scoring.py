"""Fits one family to all the observations, and scores it on each held-out part."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Sample
from engine.errors import MarkovError
from engine.fitting.holdout import Split
from engine.fitting.protocol import Family, Fit
from engine.progress import checkpoint, thread_map

# Below this many observations the interpreter does most of the work, and threads only queue.
_THREADED = 50_000
# What numerical code raises on data that it cannot handle. MarkovError is a ValueError.
FIT_ERRORS = (ValueError, ArithmeticError, MemoryError, RuntimeError, LookupError)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`groups` holds the log-likelihood of each independent group of held-out observations."""

    total: float
    groups: Floats
    squared_error: float | None
    tuned: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Score:
    fit: Fit
    observations: float
    log_likelihood: float
    log_evidence: float | None
    held_out: HeldOut | None
    notes: tuple[str, ...]

    @property
    def aic(self) -> float | None:
        return self._penalised(2)

    @property
    def bic(self) -> float | None:
        return self._penalised(math.log(self.observations))

    def _penalised(self, cost: float) -> float | None:
        parameters = self.fit.parameters
        return None if parameters is None else cost * parameters - 2 * self.log_likelihood


@dataclass(frozen=True, eq=False)
class _Fold:
    total: float
    groups: Floats
    squares: float | None
    tuned: Mapping[str, float]
    impossible: str


def reason(error: Exception) -> str:
    if isinstance(error, MarkovError):
        return str(error)
    return f"The fit broke down ({type(error).__name__}: {error})."


def score(family: Family, sample: Sample, folds: Sequence[Split]) -> Score:
    fit = family.fit(sample)
    each = _log_likelihoods(fit, sample)
    total = sample.total(each)
    notes = list(fit.notes)
    if total == -math.inf:
        notes.append(f"It cannot produce {_impossible(fit, sample, each)}, which is in the data.")
    evidence = total if fit.parameters == 0 else family.log_evidence(sample)
    held_out = None
    try:
        if len(sample.rows) > _THREADED:
            scored = thread_map(lambda split: _fold(family, split), folds)
        else:
            scored = [_fold(family, split) for split in folds]
    except FIT_ERRORS as error:
        notes.append(f"It has no holdout score, as it failed on part of the data. {reason(error)}")
    else:
        held_out = _joined(scored, folds) if folds else None
        event = next((fold.impossible for fold in scored if fold.impossible), "")
        if event and total > -math.inf:
            notes.append(f"Training gave no chance to {event}, which was held out.")
    return Score(fit, sample.size, total, evidence, held_out, tuple(notes))


def _log_likelihoods(fit: Fit, sample: Sample) -> Floats:
    each = fit.log_likelihoods(sample)
    if not (each < math.inf).all():
        raise MarkovError("Its likelihood is not a finite number on these data.")
    return each


def _impossible(fit: Fit, sample: Sample, each: Floats) -> str:
    occurred = True if sample.weights is None else sample.weights > 0
    return fit.impossible(sample, int(np.argmax(np.isneginf(each) & occurred)))


def _fold(family: Family, split: Split) -> _Fold:
    checkpoint()
    fit, test = family.predictor(split.train), split.test
    each = _log_likelihoods(fit, test)
    total = test.total(each)
    predicted = fit.predictions(test)
    squares = None if predicted is None else test.total((test.values - predicted) ** 2)
    event = _impossible(fit, test, each) if total == -math.inf else ""
    return _Fold(total, split.group_totals(each), squares, fit.tuned, event)


def _joined(scored: Sequence[_Fold], folds: Sequence[Split]) -> HeldOut:
    squares = [fold.squares for fold in scored if fold.squares is not None]
    tuned: dict[str, list[float]] = {}
    for fold in scored:
        for key, value in fold.tuned.items():
            tuned.setdefault(key, []).append(value)
    return HeldOut(
        sum(fold.total for fold in scored),
        np.concatenate([fold.groups for fold in scored]),
        sum(squares) / sum(split.test.size for split in folds) if squares else None,
        tuned,
    )
