"""Draws the statistic of the reversibility test under its null, given that null's own counts.

A reversible chain's likelihood depends only on each row's total and each pair's total. Given those,
every way to point the steps is equally likely, up to an end effect, and any two ways differ by
turning loops round. Running the fitted chain instead would forbid each pair that the data happened
to miss, and on thin counts would reject a true null far too often.
"""

from collections.abc import Callable

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.fitting.markov.tables import information
from engine.jit import kernel
from engine.progress import checkpoint

_SWEEPS = 10
_SHORTEST_SWEEP = 200


@kernel
def _turn_loops(sources: Ints, targets: Ints, firsts: Ints, chances: Floats) -> None:
    """Follow unused steps at random, and turn them all round on coming back to the start.

    State x's steps are at firsts[x] to firsts[x + 1], with those in use first. A loop and its
    reverse leave each state equally often, so they are equally likely to be followed.
    """
    unused, trail = firsts.copy(), np.empty(len(targets), np.int64)
    length, state = 0, -1
    for chance in chances:
        if state < 0:
            state = sources[int(chance * len(sources))]
            continue
        slot = unused[state]
        other = slot + int(chance * (firsts[state + 1] - slot))
        targets[slot], targets[other] = targets[other], targets[slot]
        unused[state] += 1
        trail[length], state = slot, targets[slot]
        length += 1
        is_loop = state == sources[trail[0]]
        if is_loop or unused[state] == firsts[state + 1]:
            before = sources[slot]
            for step in trail[:length]:
                if is_loop:
                    targets[step] = before
                before = sources[step]
                unused[before] = firsts[before]
            length, state = 0, -1


def reorienting(counts: Floats, observed: float) -> Callable[[np.random.Generator], float]:
    """`counts` holds the steps that lie on a cycle, and `observed` is their statistic."""
    size, cells = len(counts), np.flatnonzero(counts)

    def replicate(rng: np.random.Generator) -> float:
        limits.require_within(int(counts.sum()), limits.TRANSITIONS, "steps to shuffle")
        repeats = np.ceil(counts.ravel()[cells]).astype(np.int64)
        sources, targets = np.divmod(np.repeat(cells, repeats), size)
        firsts = np.searchsorted(sources, np.arange(size + 1))
        for _ in range(_SWEEPS):
            checkpoint()
            _turn_loops(sources, targets, firsts, rng.random(len(targets) + _SHORTEST_SWEEP))
        turned = np.unique(sources * size + targets, return_counts=True)[1]
        # The expected counts are fixed, so only the cells' own term changes.
        return observed + 2 * (information(turned) - information(repeats))

    return replicate


def warm_up() -> None:
    _turn_loops(np.arange(2), np.array([1, 0]), np.arange(3), np.zeros(3))
