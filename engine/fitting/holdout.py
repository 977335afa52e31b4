"""Divides observations into parts to train on and parts to predict."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.dataset import Dataset, Question, Sample
from engine.errors import MarkovError
from engine.progress import checkpoint

MOST_FOLDS = 20
_MANY_SEQUENCES = 10
# A sequence with fewer observations than this is too short to cut into blocks.
_SHORT_SEQUENCE = 10


@dataclass(frozen=True)
class Holdout:
    """Cross-validation with this many folds. One fold is a single split that holds out `share`."""

    folds: int = 5
    share: float = 0.2
    seed: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.folds <= MOST_FOLDS:
            raise MarkovError(f"The folds must number from 1 to {MOST_FOLDS}, not {self.folds}.")
        if not 0 < self.share < 1:
            raise MarkovError(f"The share held out must lie between 0 and 1, not {self.share:g}.")
        if self.seed < 0:
            raise MarkovError(f"The seed must be 0 or more, not {self.seed}.")


class Scheme(Enum):
    SEQUENCES = auto()  # whole sequences, at random
    LATER = auto()  # each later block, predicted from everything before it
    BLOCKS = auto()  # each block of time, predicted from the other blocks
    SHUFFLED = auto()  # single rows, at random


@dataclass(frozen=True, eq=False)
class Split:
    """`held_out` marks the test's rows within the sample that was divided.

    The test's rows come in groups that are close to independent of each other, such as whole
    sequences. `groups` holds the first row of each.
    """

    train: Sample
    test: Sample
    held_out: Bools
    groups: Ints

    def group_totals(self, scores: Floats) -> Floats:
        return np.add.reduceat(scores, self.groups)

    @property
    def group_sizes(self) -> Ints:
        return np.diff(self.groups, append=len(self.test.rows))

    @property
    def group_repeats(self) -> Floats:
        weights = self.test.weights
        return np.ones(len(self.groups)) if weights is None else weights[self.groups]


def scheme_for(sample: Sample) -> Scheme:
    data = sample.data
    if data.weights is not None:
        return Scheme.SEQUENCES
    if data.question is Question.DISTRIBUTION:
        return Scheme.SHUFFLED
    if data.question is Question.CURVE:
        return Scheme.BLOCKS if data.x_is_time else Scheme.SHUFFLED
    sizes = _sequence_sizes(sample)
    sequences, longest = np.count_nonzero(sizes), sizes.max(initial=0)
    many = sequences >= _MANY_SEQUENCES and 2 * longest <= len(sample.rows)
    uncuttable = sequences > 1 and (data.end is not None or longest < _SHORT_SEQUENCE)
    return Scheme.SEQUENCES if many or uncuttable else Scheme.LATER


def splits(sample: Sample, holdout: Holdout) -> list[Split]:
    """The folds that have something both to train on and to predict. There may be none."""
    divide = {
        Scheme.SEQUENCES: _whole_sequences if sample.weights is None else _repeated_sequences,
        Scheme.LATER: _later_blocks,
        Scheme.BLOCKS: _time_blocks,
        Scheme.SHUFFLED: _shuffled_rows,
    }[scheme_for(sample)]
    found = []
    for split in divide(sample, holdout):
        checkpoint()
        if split.train.size > 0 and split.test.size > 0:
            found.append(split)
    return found


def _sequence_sizes(sample: Sample) -> Ints:
    return np.diff(np.searchsorted(sample.rows, sample.data.bounds))


def _random_parts(size: int, holdout: Holdout) -> Iterator[Bools]:
    rank = np.random.default_rng(holdout.seed).permutation(size)
    if holdout.folds == 1:
        yield rank < max(1, round(size * holdout.share))
    else:
        folds = rank % holdout.folds
        yield from (folds == fold for fold in range(min(size, holdout.folds)))


def _batches(rows: int, of_all: int) -> Ints:
    """Neighbours in time are alike, so only long runs of them count as independent."""
    return np.arange(0, rows, max(1, math.isqrt(of_all)))


def _by_sequence(train: Dataset, test: Dataset, held_out: Bools, lag: int) -> Split:
    scored = Sample.of(test, lag)
    sizes = _sequence_sizes(scored)
    return Split(Sample.of(train, lag), scored, held_out, (np.cumsum(sizes) - sizes)[sizes > 0])


def _whole_sequences(sample: Sample, holdout: Holdout) -> Iterator[Split]:
    data = sample.data
    usable = np.flatnonzero(_sequence_sizes(sample))
    for part in _random_parts(len(usable), holdout):
        chosen = np.zeros(len(data.starts), np.bool_)
        chosen[usable[part]] = True
        held = np.repeat(chosen, data.lengths)
        yield _by_sequence(data.subset(~held), data.subset(held), held[sample.rows], sample.lag)


def _repeated_sequences(sample: Sample, holdout: Holdout) -> Iterator[Split]:
    """Deal out each sequence's repeats, as if each had been a line of its own."""
    data = sample.data
    assert data.weights is not None
    weights, single = data.weights, holdout.folds == 1
    shares = [holdout.share, 1 - holdout.share] if single else [1 / holdout.folds] * holdout.folds
    rng = np.random.default_rng(holdout.seed)
    fractions, wholes = np.modf(weights)
    dealt = rng.multinomial(wholes.astype(np.int64), shares).astype(np.float64)
    dealt[np.arange(len(dealt)), rng.choice(len(shares), len(dealt), p=shares)] += fractions

    def weighted(repeats: Floats) -> Dataset:
        return replace(data, weights=repeats).subset(np.repeat(repeats > 0, data.lengths))

    for held in dealt.T[: holdout.folds]:
        marked = np.repeat(held > 0, data.lengths)[sample.rows]
        yield _by_sequence(weighted(weights - held), weighted(held), marked, sample.lag)


def _later_blocks(sample: Sample, holdout: Holdout) -> Iterator[Split]:
    data = sample.data
    places = np.append(np.flatnonzero(data.present), data.size)
    firsts = np.searchsorted(places, data.bounds)

    def early(share: float) -> Bools:
        """The first share of each sequence's values."""
        counts = (np.diff(firsts) * share + 1e-9).astype(np.int64)
        lengths = np.minimum(places[firsts[:-1] + counts] - data.starts, data.lengths)
        runs = np.column_stack([lengths, data.lengths - lengths]).ravel()
        return np.repeat(np.tile([True, False], len(lengths)), runs)

    first = 1 - holdout.share if holdout.folds == 1 else 0.5
    scored = round(len(sample.rows) * (1 - first))
    for past, so_far in pairwise(map(early, np.linspace(first, 1, holdout.folds + 1))):
        held = (so_far & ~past)[sample.rows]
        test = Sample(data, sample.rows[held], sample.lag)
        train = Sample.of(data.subset(past), sample.lag)
        yield Split(train, test, held, _batches(len(test.rows), scored))


def _time_blocks(sample: Sample, holdout: Holdout) -> Iterator[Split]:
    data, size = sample.data, len(sample.rows)
    first = 1 - holdout.share if holdout.folds == 1 else 0
    cuts = (np.linspace(first, 1, holdout.folds + 1) * size + 1e-9).astype(np.int64)
    for start, stop in pairwise(cuts):
        held = np.zeros(size, np.bool_)
        held[start:stop] = True
        # The block stays as a gap, so that the values on either side don't become neighbours.
        values = data.values.copy()
        values[sample.rows[held]] = np.nan
        train = Sample.of(data.with_values(values), sample.lag)
        test = Sample(data, sample.rows[held], sample.lag)
        yield Split(train, test, held, _batches(stop - start, size - cuts[0]))


def _shuffled_rows(sample: Sample, holdout: Holdout) -> Iterator[Split]:
    data = sample.data
    for held in _random_parts(len(sample.rows), holdout):
        test = Sample(data, sample.rows[held])
        train = Sample.of(data.subset(sample.mask & ~test.mask))
        yield Split(train, test, held, np.arange(len(test.rows)))
