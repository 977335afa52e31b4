"""What a simulation's time averages should come to, and how far chance may take them from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis import graph
from engine.analysis.leaving import Leaving
from engine.analysis.stationary import stationary
from engine.arrays import Bools, Floats, Ints
from engine.chain import Chain, Kind, NumberedStates
from engine.counts.long_run import LongRun, long_run
from engine.counts.rule import Origin
from engine.counts.verdict import Verdict
from engine.progress import checkpoint
from engine.simulation.runs import Process
from engine.simulation.tally import state_edges

# Half the width of a 95% band, in standard deviations.
BAND = 1.96
_COUNT_BINS = 50
_MOST_BAND_WORK = 2e8


@dataclass(frozen=True, eq=False)
class Theory:
    """The closed classes: for each of `states`, its class and its probability within that.

    `only` says that every run must end in class 0. `edges` cut the states into groups.
    `variances[g, k]` is T times the variance of the share of a long time T that a run in class k
    spends in group g. For counts, one more row is for the mean count.
    """

    states: Ints
    labels: Ints
    shares: Floats
    classes: int
    only: bool
    edges: Floats
    counts: LongRun | None = None
    variances: Floats | None = None

    def class_of(self, states: Ints) -> Ints:
        """The class that each run is in or bound for, and -1 if that is still open."""
        if self.only or not self.states.size:
            return np.full(states.size, 0 if self.only else -1)
        at = np.minimum(np.searchsorted(self.states, states), self.states.size - 1)
        return np.where(self.states[at] == states, self.labels[at], -1)

    def weights(self, states: Ints) -> Floats:
        """The share of these runs in each class."""
        return np.bincount(self.class_of(states) + 1, minlength=self.classes + 1)[1:] / states.size

    def expected(self, states: Ints, edges: Floats) -> Floats:
        """Each run follows its own class, and not the mixture that its start would give."""
        shares = self.shares * self.weights(states)[self.labels]
        return grouped(self.states, shares, edges)

    def spread(self, states: Ints) -> Floats | None:
        """The half-width of the band about each group's share, after one unit of time."""
        if self.variances is None:
            return None
        pooled = self.variances[: self.edges.size - 1] @ self.weights(states) / states.size
        return BAND * np.sqrt(pooled)


def grouped(states: Ints, weights: Floats, edges: Floats) -> Floats:
    """The total weight from each edge up to the next. The states are in order."""
    return np.diff(np.append(0, np.cumsum(weights))[np.searchsorted(states, edges)])


def even_edges(low: float, high: float, width: float | None = None) -> Floats:
    """Bins of whole counts that cover low to high, on multiples of their width."""
    width = width or np.ceil((high - low + 1) / _COUNT_BINS)
    return np.arange(low // width, high // width + 2) * width


def theories(process: Process, origin: Origin) -> Iterator[Theory]:
    """The theory, and then the same with its variances, which take longer."""
    if isinstance(process, Chain):
        law = stationary(process)
        found, states = law.classes, np.flatnonzero(law.classes.recurrent)
        edges = state_edges(process.size)
        labels, shares = found.labels[states], law.within[states]
        theory = Theory(states, labels, shares, found.closed_count, law.unique, edges)
        chain: Chain | None = process
    else:
        theory, chain = _of_counts(long_run(process, origin))
        states = np.arange(theory.states.size)
    yield theory
    if chain is not None:
        moves = graph.restricted(graph.moves_of(chain), states)
        stored = graph.entry_count(moves) + 20 * states.size
        if (stored + theory.classes) * theory.edges.size <= _MOST_BAND_WORK:
            yield replace(theory, variances=_variances(theory, moves, chain.kind))


def _of_counts(result: LongRun) -> tuple[Theory, Chain | None]:
    from scipy.sparse import block_diag, csr_array

    laws = [law for law in result.classes if law is not None]
    if not laws:
        nothing = np.zeros(0, np.int64)
        return Theory(nothing, nothing, np.zeros(0), 0, False, np.arange(2.0), result), None
    counts = np.concatenate([law.counts for law in laws])
    order = np.argsort(counts)
    labels = np.repeat(np.arange(len(laws)), [law.counts.size for law in laws])[order]
    shares = np.concatenate([law.probabilities for law in laws])[order]
    visible = counts[order][shares >= 1e-3 * shares.max() / max(1, shares.size / 1e3)]
    only = len(result.classes) == 1 and result.survey.verdict in (Verdict.SETTLES, Verdict.ABSORBED)
    edges = even_edges(float(visible[0]), float(visible[-1]))
    blocks = [np.ones((1, 1)) if law.chain is None else law.chain.sparse for law in laws]
    matrix = csr_array(block_diag([csr_array(block) for block in blocks]))[order][:, order]
    matrix.sort_indices()
    theory = Theory(counts[order], labels, shares, len(laws), only, edges, result)
    return theory, Chain(matrix, NumberedStates(counts.size))


def _variances(theory: Theory, moves: graph.Matrix, kind: Kind) -> Floats:
    """With g the expected total of f - πf until a chosen state, σ² is π (f - πf) (2g - f + πf).

    So the whole autocorrelation is allowed for. In continuous time the last two terms drop out.
    """
    shares, labels = theory.shares, theory.labels
    order = np.lexsort((-shares, labels))
    inside: Bools = np.ones(shares.size, np.bool_)
    inside[order[np.searchsorted(labels[order], np.arange(theory.classes))]] = False
    system = Leaving.of(moves, inside)

    def totals(gains: Floats) -> Floats:
        found = np.zeros(shares.size)
        found[inside] = system.totals(gains[inside]).floats
        return np.minimum(found, 1e200)

    times = totals(np.ones(shares.size))

    def variance(gains: Floats) -> Floats:
        checkpoint()
        means = np.bincount(labels, shares * gains, theory.classes)[labels]
        gaps = gains - means
        sums = 2 * (totals(gains) - means * times) - (gaps if kind is Kind.STEPS else 0)
        return np.maximum(np.bincount(labels, shares * gaps * sums, theory.classes), 0)

    groups = np.searchsorted(theory.edges, theory.states, "right") - 1
    rows = [variance(1.0 * (groups == group)) for group in range(theory.edges.size - 1)]
    if theory.counts is not None:
        rows.append(variance(theory.states.astype(np.float64)))
    return np.array(rows)
