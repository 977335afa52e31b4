"""The log probability of observed steps, however far into the tails they lie.

A formula is solved for its last draw, and the other draws are summed over. What the sum leaves
out is below exp(-depth), so an unlikely step is worked again at a depth that suits it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Ints
from engine.counts.arithmetic import apply
from engine.counts.atoms import Atoms, TooWideError, log_sums
from engine.counts.detail import Exact
from engine.counts.draws import FAMILIES, is_whole
from engine.counts.law import Walker
from engine.counts.rule import Rule, is_draw, is_random
from engine.expressions import Node, Operation, walk
from engine.progress import checkpoint

_FIRST_DEPTH = 42.0
_MARGIN = 26.0
_DEEPEST = 2e5
# Sums for counts this large are long enough to be worth thinning.
_WIDE_COUNTS = 1_000
_BLOCK_ATOMS = 100_000


def log_probabilities(rule: Rule, before: ArrayLike, after: ArrayLike) -> Floats:
    """log P(after[i] | before[i]), and -inf where the rule cannot make the step.

    Outcomes in which a draw has an illegal parameter count for nothing.
    """
    steps = np.asarray(before, dtype=np.float64) + 1j * np.asarray(after, dtype=np.float64)
    steps, repeats = np.unique(steps, return_inverse=True)
    logs = np.full(steps.size, -np.inf)
    pending, depth = np.arange(steps.size), _FIRST_DEPTH
    with np.errstate(all="ignore"):
        while pending.size:
            try:
                logs[pending] = _at_depth(rule, steps.real[pending], steps.imag[pending], depth)
            except TooWideError:
                if depth == _FIRST_DEPTH:
                    raise
                break
            pending = pending[logs[pending] < _MARGIN - depth]
            if depth >= _DEEPEST:
                break
            depth = min(8 * depth, _MARGIN + 1 - logs[pending].min(initial=0))
    found: Floats = np.minimum(logs, 0)[repeats]
    return found


def _at_depth(rule: Rule, before: Floats, after: Floats, depth: float) -> Floats:
    logs = np.empty(before.size)
    done, length = 0, 512
    while done < before.size:
        checkpoint()
        block, walker = slice(done, done + length), Walker(Exact(depth))
        try:
            logs[block] = _log_mass(walker, rule.tree, before[block], after[block])
        except TooWideError:
            if length == 1:
                raise
            length = max(1, length // 8)
            continue
        done += length
        length = int(
            np.clip(length * _BLOCK_ATOMS / (walker.widest + 1), 32 * (length > 31) + 1, 8192)
        )
    return logs


def _log_mass(walker: Walker, node: Node, counts: Floats, wanted: Floats) -> Floats:
    """log P(node = wanted[i]) at each count."""
    if not isinstance(node, Operation) or not is_random(node) or not counts.size:
        return _by_listing(walker, node, counts, wanted)
    if is_draw(node):
        return _of_draw(walker, node, counts, wanted)
    if node.name == "if":
        logs = np.full(counts.size, -np.inf)
        for branch, rows, chances in walker.branches(node, counts):
            within = chances + _log_mass(walker, branch, counts[rows], wanted[rows])
            logs[rows] = np.logaddexp(logs[rows], within)
        return logs
    if node.name == "negate":
        return _log_mass(walker, node.arguments[0], counts, -wanted)
    if len(node.arguments) != 2:
        return _by_listing(walker, node, counts, wanted)
    listed, solved = sorted(node.arguments, key=lambda part: sum(map(is_draw, walk(part))))
    if node.name in ("+", "-"):
        if is_random(listed) and sum(map(is_draw, walk(node))) > 2:
            # Listing the longer side convolves it once for each count.
            listed, solved = solved, listed
        return _of_sum(walker, node, listed, solved, counts, wanted)
    if node.name not in ("*", "min", "max") or is_random(listed):
        return _by_listing(walker, node, counts, wanted)
    other = walker.law(listed, counts).values
    if node.name == "*":
        plain, inner = other != 0, wanted / other
    else:
        plain, inner = (wanted != other) & (apply(node.name, [wanted, other]) == wanted), wanted
    logs = np.empty(counts.size)
    logs[plain] = _log_mass(walker, solved, counts[plain], inner[plain])
    logs[~plain] = _by_listing(walker, node, counts[~plain], wanted[~plain])
    return logs


def _of_sum(
    walker: Walker, node: Operation, listed: Node, solved: Node, counts: Floats, wanted: Floats
) -> Floats:
    def terms(lister: Walker, rows: Ints) -> Atoms:
        law = lister.law(listed, counts[rows])
        walker.widest = max(walker.widest, lister.widest)
        at, target = rows[law.rows], wanted[rows][law.rows]
        if node.name == "+":
            rest = target - law.values
        else:
            rest = law.values - target if listed is node.arguments[0] else target + law.values
        return replace(law, logs=law.logs + _log_mass(walker, solved, counts[at], rest))

    logs, rows = np.empty(counts.size), np.arange(counts.size)
    wide = counts.max() + wanted.max() > _WIDE_COUNTS
    if wide and isinstance(walker.detail, Exact) and _is_bell(listed) and _is_bell(solved):
        coarse, largest = Walker(replace(walker.detail, strided=True)), counts[[counts.argmax()]]
        # The narrower bell has the fewer terms, and strides of its own width suit the product.
        listed, solved = sorted((listed, solved), key=lambda part: _span(coarse.law(part, largest)))
        logs, trusted = _trapezoid(terms(coarse, rows))
        rows = rows[~trusted]
    if rows.size:
        every = terms(walker, rows)
        logs[rows] = log_sums(every.rows, every.logs, rows.size)
    return logs


def _span(law: Atoms) -> float:
    return float(np.ptp(law.values)) if law.values.size else 0.0


def _is_bell(node: Node) -> bool:
    """Whether this is one Poisson or binomial draw, moved by something that is not random."""
    if not isinstance(node, Operation):
        return False
    random = list(filter(is_random, node.arguments))
    if node.name in ("+", "-"):
        return len(random) == 1 and _is_bell(random[0])
    return node.name in ("Poisson", "Binomial") and not random


def _trapezoid(terms: Atoms) -> tuple[Floats, Bools]:
    """Each row's sum, and whether it is as good as the sum of all the terms in between.

    On a smooth bell whose ends are negligible, halving the stride raises the error to the fourth
    power. So if the odd and the even terms agree to 1e-3, their total is right to 1e-12.
    """
    terms = terms.where(terms.logs > -np.inf)
    halves = 2 * terms.rows + np.arange(terms.rows.size) % 2
    even, odd = log_sums(halves, terms.logs, 2 * terms.size).reshape(-1, 2).T
    totals, padded = np.logaddexp(even, odd), np.append(terms.logs, 0)
    ends = np.maximum(padded[terms.starts[:-1]], padded[terms.starts[1:] - 1])
    return totals, (np.abs(even - odd) < 1e-3) & (ends < totals - 20)


def _of_draw(walker: Walker, node: Operation, counts: Floats, wanted: Floats) -> Floats:
    draw = FAMILIES[node.name]
    if any(map(is_random, node.arguments)):
        rows, logs, parameters = walker.parameters(node, counts)
    else:
        # Counts come in runs, and their parameters are worked out once for each run.
        new = np.concatenate(([True], counts[1:] != counts[:-1]))
        legal, _, parameters = walker.parameters(node, counts[new])
        settings = np.full(np.count_nonzero(new), -1)
        settings[legal] = np.arange(legal.size)
        settings = settings[np.cumsum(new) - 1]
        rows = np.flatnonzero(settings >= 0)
        logs, parameters = np.zeros(rows.size), [each[settings[rows]] for each in parameters]
    values = wanted[rows]
    low, high = draw.support(*parameters)
    possible = is_whole(values) & (values > low - 0.5) & (values < high + 0.5)
    masses = draw.log_mass(np.rint(values[possible]), *(each[possible] for each in parameters))
    return log_sums(rows[possible], logs[possible] + masses, counts.size)


def _by_listing(walker: Walker, node: Node, counts: Floats, wanted: Floats) -> Floats:
    if not counts.size:
        return np.zeros(0)
    distinct, which = np.unique(counts, return_inverse=True)
    law = walker.law(node, distinct)
    law = law.where(np.isfinite(law.values))
    # Complex numbers sort by row and then by value.
    keys = np.append(law.rows + 1j * law.values, np.inf)
    slack = 1e-9 + 4e-15 * np.abs(wanted)
    found = np.searchsorted(keys, which + 1j * (wanted - slack))
    matched = np.abs(keys[found] - (which + 1j * wanted)) <= slack
    return np.where(matched, np.append(law.logs, -np.inf)[found], -np.inf)
