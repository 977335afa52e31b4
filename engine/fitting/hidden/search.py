"""Finds the best hidden Markov model: many short runs of EM, then the most promising to the end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, ValueKind
from engine.fitting.hidden.recursions import CATEGORICAL, LEAST_SD, NORMAL, POISSON, improve
from engine.progress import checkpoint, thread_map

KINDS = {ValueKind.STATES: CATEGORICAL, ValueKind.COUNTS: POISSON, ValueKind.NUMBERS: NORMAL}
_SCREENED_VALUES_PER_STATE = 1_500
_PIECE = 250
_SCREENING_STEPS = 18
_MOST_STEPS = 3_000
# Work is counted in values times hidden states. This much takes about 40 ms.
_WORK_PER_CALL = 4e6
_MOST_WORK = 2e9


@dataclass(frozen=True, eq=False)
class Observed:
    """Sequences as the recursions read them."""

    kind: int
    codes: Ints
    bounds: Ints
    values: Floats

    @classmethod
    def of(cls, data: Dataset, centre: float = 0.0, scale: float = 1.0) -> "Observed":
        present = data.present
        if data.kind is ValueKind.STATES:
            values = np.arange(len(data.states), dtype=np.float64)
            codes = np.where(present, data.values, len(values))
        else:
            values, found = np.unique(data.values[present], return_inverse=True)
            codes = np.full(data.size, len(values))
            codes[present] = found
            values = (values - centre) / scale
        return cls(KINDS[data.kind], codes.astype(np.uint32), np.array(data.bounds), values)

    @cached_property
    def repeats(self) -> Floats:
        return np.bincount(self.codes, minlength=len(self.values) + 1)[:-1].astype(np.float64)

    def excerpt(self, most: int) -> "Observed":
        """Evenly spread pieces, about `most` values in all."""
        size = len(self.codes)
        if size <= 2 * most:
            return self
        firsts = np.linspace(0, size - _PIECE, most // _PIECE).astype(np.int64)
        places = (firsts[:, None] + np.arange(_PIECE)).ravel()
        cuts = np.union1d(np.searchsorted(places, self.bounds), np.arange(0, len(places), _PIECE))
        codes, values = self.codes[places], self.values
        if self.kind != CATEGORICAL:
            used = np.union1d(codes, len(values))
            codes, values = np.searchsorted(used, codes).astype(np.uint32), values[used[:-1]]
        return Observed(self.kind, codes, cuts, values) if len(values) else self


@dataclass(frozen=True, eq=False)
class Optimum:
    model: Floats
    score: float
    converged: bool
    collapsed: bool


def run_em(
    observed: Observed, start: Floats, steps: int, gain: float, pseudo: float = 0.0
) -> Optimum:
    """With no `gain` to stop at, these are exactly `steps` plain Baum-Welch steps."""
    model, size = start.copy(), len(start)
    alpha = np.empty((int(np.diff(observed.bounds).max()), size))
    at_a_time = 3 * max(1, int(_WORK_PER_CALL / len(observed.codes) / size / 3))
    given = observed.kind, observed.codes, observed.bounds, observed.values, observed.repeats
    score, converged = -np.inf, False
    while steps > 0 and not converged:
        checkpoint()
        before = score
        score, converged = improve(*given, alpha, model, min(steps, at_a_time), gain, pseudo)
        converged |= gain > 0 and score - before < gain
        steps -= at_a_time
    collapsed = observed.kind == NORMAL and bool(model[:, -1].min() <= LEAST_SD)
    return Optimum(model, score if np.isfinite(score) else -np.inf, converged, collapsed)


def _start(observed: Observed, size: int, number: int, rng: np.random.Generator) -> Floats:
    """The first start is evenly spread and slow to switch. The rest are random."""
    staying = 0.85 if number == 0 else rng.choice([0.0, 0.5, 0.9])
    moves = staying * np.eye(size) + (1 - staying) * rng.dirichlet(np.ones(size), size)
    repeats = observed.repeats
    if observed.kind == CATEGORICAL:
        emissions = (repeats + 1) * rng.gamma(rng.choice([0.5, 2.0]), size=(size, len(repeats)))
        emissions = (emissions + 1e-3) / (emissions + 1e-3).sum(axis=1, keepdims=True)
    else:
        levels = (np.arange(size) + 0.5) / size if number == 0 else rng.random(size)
        # Every third start ignores how common the values are, and so can find a rare state.
        weights = np.diff(observed.values, prepend=observed.values[0]) + 1e-9
        weights = np.cumsum(weights if number % 3 == 2 else repeats)
        centres = observed.values[np.searchsorted(weights, levels * weights[-1])]
        if observed.kind == POISSON:
            emissions = (centres + rng.uniform(0.1, 0.9, size))[:, None]
        else:
            spreads = rng.uniform(0.6, 2.0, size) / size
            emissions = np.column_stack([centres + rng.normal(0, 0.02, size), spreads])
    return np.column_stack([np.full(size, 1 / size), moves, emissions])


def _ranked(found: list[Optimum]) -> list[Optimum]:
    return sorted(found, key=lambda each: (each.collapsed, -each.score))


def _finalists(found: list[Optimum], most: int) -> list[Optimum]:
    """The best few, passing over those that reached the same optimum as a better one."""
    kept: list[Optimum] = []
    for each in _ranked(found):
        if len(kept) < most and not (kept and abs(kept[-1].score - each.score) < 1e-2):
            kept.append(each)
    return kept


def best_model(observed: Observed, size: int, starts: int | None, seed: int) -> Optimum:
    rng = np.random.default_rng(seed)
    excerpt = observed.excerpt(_SCREENED_VALUES_PER_STATE * size)
    starts = starts or int(np.clip(3_000 * size**2 / len(excerpt.codes), 5 * size, 25 * size))
    beginnings = [_start(excerpt, size, number, rng) for number in range(starts)]
    screened = [run_em(excerpt, each, _SCREENING_STEPS, 1e-4) for each in beginnings]
    promising = _finalists(screened, max(size + 1, starts // 4))
    found = [run_em(excerpt, each.model, _MOST_STEPS // 10, 1e-4) for each in promising]

    # A value that the excerpt missed must not stay impossible.
    pseudo = 0.0 if excerpt is observed else 0.1
    steps = int(np.clip(_MOST_WORK / len(observed.codes) / size, 30, _MOST_STEPS))
    gain = max(1e-7, 1e-9 * len(observed.codes))

    def finish(optimum: Optimum) -> Optimum:
        start = run_em(excerpt, optimum.model, 1, 0.0, pseudo).model
        return run_em(observed, start, steps, gain)

    finalists = _finalists(found, 2)
    finished = map(finish, finalists) if excerpt is observed else thread_map(finish, finalists)
    best = _ranked(list(finished))[0]
    return _best_first_state(observed, best, steps, gain) if len(observed.bounds) == 2 else best


def _best_first_state(observed: Observed, best: Optimum, steps: int, gain: float) -> Optimum:
    """For one sequence the best initial law is one state, and EM can lock on to a wrong one."""
    opening = Observed(
        observed.kind, observed.codes[:_PIECE], observed.bounds.clip(max=_PIECE), observed.values
    )
    trials = []
    for state in range(len(best.model)):
        trial = best.model.copy()
        trial[:, 0] = np.arange(len(trial)) == state
        trials.append((run_em(opening, trial, 1, 0.0).score, state, trial))
    _, state, trial = max(trials)
    if best.model[state, 0] > 1 - 1e-6:
        return best
    return _ranked([best, run_em(observed, trial, steps, gain)])[0]
