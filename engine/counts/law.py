"""The law of a rule's next count, worked out from its formula for many counts at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Ints
from engine.counts.arithmetic import apply
from engine.counts.atoms import Atoms, TooWideError, convolved, extreme, joined, pairs
from engine.counts.detail import ENDLESS, Detail, Exact, Extremes
from engine.counts.draws import FAMILIES, is_whole
from engine.counts.rule import Rule, RuleError, is_random
from engine.expressions import Name, Node, Number, Operation
from engine.progress import checkpoint

# Products of probabilities stay clear of underflow down to this depth.
DEEPEST_PLAIN = 600.0
_BLOCK_ATOMS = 400_000


@dataclass(frozen=True, eq=False)
class Fault:
    """The counts at which one part of a rule fails, and the wrong value at each."""

    counts: Floats
    values: Floats
    cause: str
    span: tuple[int, int]

    def error(self, index: int) -> RuleError:
        value = self.values[index]
        shown = f"{value:,.10g}" if np.isfinite(value) else "an undefined value"
        if ENDLESS / 1e3 < abs(value) < np.inf:
            shown = "values far below 0" if value < 0 else "enormous values"
        return RuleError(int(self.counts[index]), self.cause.format(shown), self.span)


@dataclass(frozen=True, eq=False)
class Law:
    """Row i of `atoms` is the law of the count after `counts[i]`, less any outcomes that fail."""

    counts: Floats
    atoms: Atoms
    faults: tuple[Fault, ...]

    @property
    def changes(self) -> Floats:
        return self.atoms.values - self.counts[self.atoms.rows]

    @property
    def faulty(self) -> Bools:
        return np.isin(self.counts, np.concatenate([[], *(each.counts for each in self.faults)]))

    def check(self, among: ArrayLike | None = None) -> "Law":
        """Raise the fault at the least of these counts, if there is one."""
        errors = []
        for fault in self.faults:
            found = np.flatnonzero(np.isin(fault.counts, self.counts if among is None else among))
            if found.size:
                errors.append(fault.error(found[np.argmin(fault.counts[found])]))
        if errors:
            raise min(errors, key=lambda error: error.count)
        return self


def step_law(rule: Rule, counts: ArrayLike, detail: Detail | None = None) -> Law:
    counts = np.atleast_1d(np.asarray(counts, dtype=np.float64))
    blocks = list(step_laws(rule, counts, detail or Exact()))
    if len(blocks) == 1:
        return blocks[0]
    firsts = np.cumsum([0, *(block.counts.size for block in blocks)])
    atoms = Atoms(
        counts.size,
        np.concatenate(
            [each.atoms.rows + first for each, first in zip(blocks, firsts, strict=False)]
        ),
        np.concatenate([block.atoms.values for block in blocks]),
        np.concatenate([block.atoms.logs for block in blocks]),
    )
    return Law(counts, atoms, tuple(fault for block in blocks for fault in block.faults))


def step_laws(rule: Rule, counts: Floats, detail: Detail) -> Iterator[Law]:
    """The same, in blocks of counts that are small enough to hold and to cancel between."""
    done, length = 0, 64
    while True:
        checkpoint()
        block, walker = counts[done : done + length], Walker(detail)
        try:
            with np.errstate(all="ignore"):
                atoms = walker.next_counts(rule, block)
        except TooWideError:
            if block.size == 1:
                raise
            length = max(1, block.size // 8)
            continue
        yield Law(block, atoms, tuple(walker.faults))
        done += block.size
        if done >= counts.size:
            return
        length = int(np.clip(block.size * _BLOCK_ATOMS / (walker.widest + 1), 1, 16 * block.size))


def is_stuck(rule: Rule, counts: ArrayLike) -> Bools:
    law = step_law(rule, counts, Extremes())
    stuck: Bools = (law.atoms.reduce(np.maximum, np.abs(law.changes), 1.0) == 0) & ~law.faulty
    return stuck


class Walker:
    """Takes the law of each part of a formula from the laws of its parts, and notes faults."""

    def __init__(self, detail: Detail) -> None:
        self.detail = detail
        self.faults: list[Fault] = []
        self.widest = 0

    def next_counts(self, rule: Rule, counts: Floats) -> Atoms:
        atoms = self.law(rule.tree, counts)
        for test, cause in (
            (np.isfinite, "the rule gives {}, as from dividing by zero."),
            (is_whole, "the rule can give {}, which is not a whole number. Try round(…)."),
            (
                lambda values: values > -0.5,
                "the rule can go negative, and give {}. Try max(0, …).",
            ),
        ):
            good = test(atoms.values)
            if not good.all():
                # The mildest failure is the easiest to recognise.
                bad = atoms.where(~good)
                bad = bad.where(np.argsort(np.abs(bad.values), kind="stable"))
                self.faults.append(Fault(counts[bad.rows], bad.values, cause, (0, len(rule.text))))
                atoms = atoms.where(good)
        return Atoms(atoms.size, atoms.rows, np.rint(atoms.values) + 0.0, atoms.logs)

    def law(self, node: Node, counts: Floats) -> Atoms:
        if isinstance(node, Name):
            return Atoms.certain(counts)
        if isinstance(node, Number):
            return Atoms.certain(np.full(counts.size, float(node.value)))
        if node.name == "if":
            return self._either(node, counts)
        if node.name in FAMILIES:
            return self._drawn(node, counts)
        laws = [self.law(argument, counts) for argument in node.arguments]
        if not is_random(node):
            return Atoms.certain(apply(node.name, [law.values for law in laws]))
        result = laws[0]
        if len(laws) == 1:
            values = apply(node.name, [result.values])
            return _tidied(Atoms(result.size, result.rows, values, result.logs))
        for law in laws[1:]:
            result = self._combined(node.name, result, law)
        return result

    def parameters(self, node: Operation, counts: Floats) -> tuple[Ints, Floats, list[Floats]]:
        """The row, log probability and values of each legal setting of a draw's parameters."""
        rows, logs = np.arange(counts.size), np.zeros(counts.size)
        values: list[Floats] = []
        for argument, domain in zip(node.arguments, FAMILIES[node.name].domains, strict=True):
            law = self.law(argument, counts)
            good = domain.allows(law.values)
            cause = f"{node.name} gets {{}}, but needs {domain.wanted}."
            self._note(counts[law.rows[~good]], law.values[~good], cause, argument)
            law = law.where(good)
            old, new = pairs(rows, law)
            rows, logs = rows[old], logs[old] + law.logs[new]
            values = [*(each[old] for each in values), domain.tidy(law.values)[new]]
        low, high, _ = np.broadcast_arrays(*FAMILIES[node.name].support(*values), logs)
        good = low <= high
        cause = f"{node.name} gets a high end of {{}}, which is below its low end."
        self._note(counts[rows[~good]], high[~good], cause, node)
        return rows[good], logs[good], [each[good] for each in values]

    def branches(self, node: Operation, counts: Floats) -> Iterator[tuple[Node, Ints, Floats]]:
        """Each branch of a condition, with the rows that can take it and their log probability."""
        test = self.law(node.arguments[0], counts)
        truth = np.where(np.isnan(test.values), 2.0, test.values != 0)
        test = Atoms(test.size, test.rows, truth, test.logs).merged()
        undefined = Operation("/", (Number(Fraction(0)),) * 2, node.span)
        for value, branch in enumerate((node.arguments[2], node.arguments[1], undefined)):
            taken = test.where(test.values == value)
            if taken.rows.size:
                yield branch, taken.rows, taken.logs

    def _note(self, counts: Floats, values: Floats, cause: str, node: Node) -> None:
        if counts.size:
            self.faults.append(Fault(counts, values, cause, node.span))

    def _either(self, node: Operation, counts: Floats) -> Atoms:
        parts = []
        for branch, rows, logs in self.branches(node, counts):
            law = self.law(branch, counts[rows])
            parts.append((rows[law.rows], law.values, logs[law.rows] + law.logs))
        return joined(counts.size, parts)

    def _drawn(self, node: Operation, counts: Floats) -> Atoms:
        rows, logs, parameters = self.parameters(node, counts)
        drawn = self.detail.outcomes(FAMILIES[node.name], parameters)
        self.widest = max(self.widest, drawn.rows.size)
        atoms = Atoms(counts.size, rows[drawn.rows], drawn.values, logs[drawn.rows] + drawn.logs)
        return self._pruned(atoms).merged() if any(map(is_random, node.arguments)) else atoms

    def _combined(self, name: str, left: Atoms, right: Atoms) -> Atoms:
        if (whole := self._without_pairing(name, left, right)) is not None:
            self.widest = max(self.widest, whole.rows.size)
            return self._pruned(whole)
        first, second = pairs(left.rows, right)
        self.widest = max(self.widest, first.size)
        values = apply(name, [left.values[first], right.values[second]])
        return _tidied(
            Atoms(left.size, left.rows[first], values, left.logs[first] + right.logs[second])
        )

    def _without_pairing(self, name: str, left: Atoms, right: Atoms) -> Atoms | None:
        """Two wide laws have too many pairs of atoms to list, but some operations need none."""
        if not isinstance(self.detail, Exact) or min(left.rows.size, right.rows.size) <= left.size:
            return None
        if name in ("max", "min"):
            return extreme(left, right, 1 if name == "max" else -1)
        if name in ("+", "-") and self.detail.depth <= DEEPEST_PLAIN:
            return convolved(left, right, 1 if name == "+" else -1)
        return None

    def _pruned(self, atoms: Atoms) -> Atoms:
        if not isinstance(self.detail, Exact):
            return atoms
        return atoms.where(atoms.logs > -self.detail.depth - 10)


def _tidied(atoms: Atoms) -> Atoms:
    rising = (atoms.values[1:] > atoms.values[:-1]) | (atoms.rows[1:] != atoms.rows[:-1])
    return atoms if rising.all() else atoms.merged()
