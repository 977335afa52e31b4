"""An elimination order that keeps a sparse matrix sparse.

This is approximate minimum degree (Amestoy, Davis and Duff). An eliminated state lives on as a
clique, the list of its neighbours, so the fill is never written out. States with the same
neighbours merge into one of greater weight, and are eliminated together.
"""

import math

import numpy as np

from engine.analysis.elimination import Unsolved
from engine.arrays import Ints
from engine.jit import helper, kernel
from engine.progress import checkpoint

# A state's list in the pool holds its cliques, then its other neighbours.
_FIELDS = 16
_START, _LENGTH, _CLIQUES, _WEIGHT, _DEGREE, _NEXT, _PREVIOUS, _MARK = range(8)
_SIZE, _OUTSIDE, _OWNER, _RANK, _HASH, _SAME_HASH, _COMPARED = range(8, 15)
# The counters that let the kernel pause and resume.
_FREE, _LEFT, _STEP, _LOWEST, _WORK, _COMPARISONS = range(6)
_SCANS_PER_CALL = 5_000_000


@helper
def _enlist(nodes: Ints, heads: Ints, state: int) -> None:
    follower = heads[nodes[state, _DEGREE]]
    nodes[state, _NEXT], nodes[state, _PREVIOUS] = follower, -1
    if follower >= 0:
        nodes[follower, _PREVIOUS] = state
    heads[nodes[state, _DEGREE]] = state


@helper
def _delist(nodes: Ints, heads: Ints, state: int) -> None:
    before, after = nodes[state, _PREVIOUS], nodes[state, _NEXT]
    if after >= 0:
        nodes[after, _PREVIOUS] = before
    if before >= 0:
        nodes[before, _NEXT] = after
    else:
        heads[nodes[state, _DEGREE]] = after


@helper
def _form_clique(nodes: Ints, heads: Ints, pool: Ints, pivot: int, free: int, step: int) -> int:
    """Write the pivot's neighbours at `free`, absorbing its cliques, and return where they end."""
    start, cliques = nodes[pivot, _START], nodes[pivot, _CLIQUES]
    for slot in range(cliques + 1):
        first, stop = start + cliques, start + nodes[pivot, _LENGTH]
        if slot < cliques:
            clique = pool[start + slot]
            first = nodes[clique, _START]
            stop = first + nodes[clique, _LENGTH] if nodes[clique, _SIZE] else first
            nodes[clique, _SIZE] = 0
        for place in range(first, stop):
            state = pool[place]
            if nodes[state, _WEIGHT] and nodes[state, _MARK] != step:
                nodes[state, _MARK] = step
                _delist(nodes, heads, state)
                pool[free] = state
                free += 1
    return free


@helper
def _measure_cliques(nodes: Ints, pool: Ints, first: int, stop: int, step: int) -> None:
    """For each clique that meets the new one, find its weight outside the new one."""
    for place in range(first, stop):
        state = pool[place]
        for slot in range(nodes[state, _START], nodes[state, _START] + nodes[state, _CLIQUES]):
            clique = pool[slot]
            if nodes[clique, _MARK] != step:
                nodes[clique, _MARK], nodes[clique, _OUTSIDE] = step, nodes[clique, _SIZE]
            nodes[clique, _OUTSIDE] -= nodes[state, _WEIGHT]


@helper
def _prune(nodes: Ints, pool: Ints, state: int, pivot: int, step: int) -> int:
    """Replace what the new clique covers in a state's list, and return the weight beyond it."""
    start = end = nodes[state, _START]
    beyond = signature = 0
    for slot in range(start, start + nodes[state, _CLIQUES]):
        clique = pool[slot]
        if nodes[clique, _OUTSIDE] > 0:
            beyond += nodes[clique, _OUTSIDE]
            signature += int(clique)
            pool[end] = clique
            end += 1
        else:
            nodes[clique, _SIZE] = 0
    boundary = end
    for slot in range(start + nodes[state, _CLIQUES], start + nodes[state, _LENGTH]):
        other = pool[slot]
        if nodes[other, _WEIGHT] and nodes[other, _MARK] != step:
            beyond += nodes[other, _WEIGHT]
            signature += int(other)
            pool[end] = other
            end += 1
    pool[end] = pool[boundary]
    pool[boundary] = pivot
    nodes[state, _CLIQUES], nodes[state, _LENGTH] = boundary + 1 - start, end + 1 - start
    nodes[state, _HASH] = signature % len(nodes)
    return beyond


@helper
def _merge_twins(nodes: Ints, pool: Ints, state: int, comparison: int) -> None:
    """Absorb the states after this one in its hash bucket that have the very same list."""
    length = nodes[state, _LENGTH]
    for slot in range(nodes[state, _START], nodes[state, _START] + length):
        nodes[pool[slot], _COMPARED] = comparison
    other = nodes[state, _SAME_HASH]
    while other >= 0:
        if nodes[other, _WEIGHT] and nodes[other, _LENGTH] == length:
            shared = 0
            for slot in range(nodes[other, _START], nodes[other, _START] + length):
                shared += nodes[pool[slot], _COMPARED] == comparison
            if shared == length:
                nodes[state, _WEIGHT] += nodes[other, _WEIGHT]
                nodes[other, _WEIGHT], nodes[other, _OWNER] = 0, state
        other = nodes[other, _SAME_HASH]


@kernel
def _eliminate(nodes: Ints, heads: Ints, buckets: Ints, pool: Ints, counters: Ints) -> None:
    """Take pivots until none are left, the pool is nearly full, or it is time for a pause."""
    size, scans = len(nodes), 0
    if counters[_STEP] == 0:
        for state in range(size):
            if nodes[state, _WEIGHT]:
                _enlist(nodes, heads, state)
    while counters[_LEFT] and counters[_FREE] + size < len(pool) and scans < _SCANS_PER_CALL:
        while heads[counters[_LOWEST]] < 0:
            counters[_LOWEST] += 1
        pivot = heads[counters[_LOWEST]]
        _delist(nodes, heads, pivot)
        counters[_STEP] += 1
        step, first, taken = counters[_STEP], counters[_FREE], nodes[pivot, _WEIGHT]
        nodes[pivot, _WEIGHT], nodes[pivot, _RANK] = 0, step
        stop = _form_clique(nodes, heads, pool, pivot, first, step)
        _measure_cliques(nodes, pool, first, stop, step)
        weight = 0
        for place in range(first, stop):
            state = pool[place]
            scans += nodes[state, _LENGTH]
            beyond = _prune(nodes, pool, state, pivot, step)
            if beyond:
                weight += nodes[state, _WEIGHT]
                nodes[state, _DEGREE] = min(nodes[state, _DEGREE], beyond)
                nodes[state, _SAME_HASH] = buckets[nodes[state, _HASH]]
                buckets[nodes[state, _HASH]] = state
            else:
                taken += nodes[state, _WEIGHT]
                nodes[state, _WEIGHT], nodes[state, _OWNER] = 0, pivot
        for place in range(first, stop):
            state = buckets[nodes[pool[place], _HASH]]
            buckets[nodes[pool[place], _HASH]] = -1
            while state >= 0 and nodes[state, _SAME_HASH] >= 0:
                if nodes[state, _WEIGHT]:
                    counters[_COMPARISONS] += 1
                    _merge_twins(nodes, pool, state, counters[_COMPARISONS])
                state = nodes[state, _SAME_HASH]
        counters[_LEFT] -= taken
        counters[_WORK] += int(taken) * int(weight) ** 2
        end = first
        for place in range(first, stop):
            state = pool[place]
            if nodes[state, _WEIGHT]:
                bound = min(nodes[state, _DEGREE] + weight, counters[_LEFT])
                nodes[state, _DEGREE] = bound - nodes[state, _WEIGHT]
                _enlist(nodes, heads, state)
                counters[_LOWEST] = min(counters[_LOWEST], nodes[state, _DEGREE])
                pool[end] = state
                end += 1
        nodes[pivot, _START], nodes[pivot, _LENGTH] = first, end - first
        nodes[pivot, _SIZE], counters[_FREE] = weight, end


def elimination_groups(starts: Ints, neighbours: Ints, most_work: float) -> Ints:
    """When each state of a symmetric graph is eliminated: 0, 1, ..., with ties going together."""
    size, degrees = len(starts) - 1, np.diff(starts)
    # A hub would be scanned again at each neighbour's turn, so hubs are simply left until last.
    hubs = degrees > 10 * math.sqrt(size)
    nodes = np.zeros((size, _FIELDS), dtype=np.int32)
    nodes[:, _START], nodes[:, _WEIGHT], nodes[:, _OWNER] = starts[:-1], ~hubs, np.arange(size)
    nodes[:, _LENGTH] = nodes[:, _DEGREE] = degrees
    heads, buckets = (np.full(size + 1, -1, dtype=np.int32) for _ in range(2))
    counters = np.zeros(6, dtype=np.int64)
    counters[_FREE], counters[_LEFT] = len(neighbours), size - hubs.sum()
    pool = neighbours
    while counters[_LEFT]:
        checkpoint()
        if counters[_WORK] > most_work:
            raise Unsolved
        if counters[_FREE] + size >= len(pool):
            pool = np.concatenate([pool, np.empty(len(pool) + 2 * size, dtype=np.int32)])
        _eliminate.sized(len(neighbours) * 20)(nodes, heads, buckets, pool, counters)
    owners = nodes[:, _OWNER].copy()
    while not np.array_equal(above := owners[owners], owners):
        owners = above
    groups: Ints = np.where(hubs, counters[_STEP], nodes[owners, _RANK] - 1).astype(np.int32)
    return groups
