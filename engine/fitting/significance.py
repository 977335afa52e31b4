"""The tests that suit a comparison: of nested rows, of chains, and of change over time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from engine.data.dataset import Dataset, Question, Sample, ValueKind
from engine.fitting.comparison import Comparison, Row
from engine.fitting.hypothesis import LEVEL, Hypothesis, bootstrapped, log_likelihood
from engine.fitting.markov import reversible, tables
from engine.fitting.markov.drawn import AS_DRAWN, FITTED, DrawnChain
from engine.fitting.markov.orders import MarkovOrder
from engine.fitting.markov.reorienting import reorienting
from engine.fitting.markov.transitions import Transitions, count, counts_of
from engine.fitting.plan import suits
from engine.fitting.protocol import Family, Fit, Nesting
from engine.fitting.scoring import FIT_ERRORS
from engine.model import Model
from engine.presentation.blocks import Block, Column, Table, Text
from engine.progress import checkpoint

_AGAINST = "The data against"
# With so few cycles, fixed counts leave the statistic too few values to reject at its stated rate.
_FEW_CYCLES = 3
_FIRST_ORDER = MarkovOrder("markov", "1")


def hypotheses(comparison: Comparison, editor: Model | None = None) -> list[Hypothesis]:
    """Every test that applies. None is bootstrapped yet."""
    data = comparison.data
    makers: list[Callable[[], Hypothesis | None]] = []
    makers += [partial(_nested_rows, *pair, comparison.sample) for pair in _neighbours(comparison)]
    favourite = comparison.favourite.family if comparison.favourite else None
    if data.question is Question.SEQUENCE and data.kind is ValueKind.STATES:
        makers += [partial(against_chain, each, data) for each in _chains(comparison, editor)]
        makers.append(partial(reversibility, data))
        has_memory = isinstance(favourite, MarkovOrder) and favourite.lag > 1
        makers.append(
            partial(halves, favourite if favourite and has_memory else _FIRST_ORDER, data)
        )
    elif data.question is Question.SEQUENCE and favourite:
        makers.append(partial(halves, favourite, data))
    found = []
    for make in makers:
        checkpoint()
        # A model that cannot take these data has no test, and the table gives the reason.
        with suppress(*FIT_ERRORS):
            found.append(make())
    return [test for test in found if test]


def bootstrapping(
    tests: Sequence[Hypothesis], seed: int, replicates: int
) -> Iterator[list[Hypothesis]]:
    """The tests again, each time one more of those that need a bootstrap has had it."""
    done = list(tests)
    for index, test in enumerate(tests):
        if test.needs_bootstrap:
            done[index] = bootstrapped(test, seed, replicates)
            yield list(done)


def _neighbours(comparison: Comparison) -> list[tuple[Row, Row, Nesting]]:
    """Nested pairs of rows, the smaller first, that have no other row between them."""
    rows = [row for row in comparison.rows if row.parameters is not None]
    nested = {}
    for small, large in permutations(rows, 2):
        checkpoint()
        assert small.family and large.family
        with suppress(*FIT_ERRORS):
            if nesting := large.family.nests(small.family, comparison.sample):
                nested[small, large] = nesting
    return [
        (small, large, nesting)
        for (small, large), nesting in nested.items()
        if not any((small, row) in nested and (row, large) in nested for row in rows)
    ]


def _ratio(smaller: Family, larger: Family, lag: int, data: Dataset) -> float:
    sample = Sample.of(data, lag)
    gain = log_likelihood(larger.fit(sample), sample) - log_likelihood(smaller.fit(sample), sample)
    return max(2 * gain, 0.0)


def _refitting(
    measure: Callable[[Dataset], float], null: Fit, like: Dataset
) -> Callable[[np.random.Generator], float]:
    return lambda rng: measure(null.simulate(like, rng))


def _freedom(reference: tables.Reference) -> int | None:
    return None if reference.thin and reference.freedom > 0 else reference.freedom


def _of_table(words: tuple[str, str, str], counts: Transitions, lower: int) -> Hypothesis:
    freedom = _freedom(tables.independence(counts, lower))
    statistic = tables.g_statistic(counts, lower)
    return Hypothesis(*words, statistic, freedom, tables.shuffling(counts, lower))


def _nested_rows(small: Row, large: Row, nesting: Nesting, sample: Sample) -> Hypothesis:
    assert small.family and large.family and small.score and large.score
    words = (
        f"{small.title} against {large.title}",
        f"{large.title} fits no better than chance allows under {small.title}",
        f"{large.title} fits significantly better than {small.title}"
        + ", but its fit is flawed: see the notes" * (not large.sound),
    )
    if isinstance(large.family, MarkovOrder):
        return _of_table(words, counts_of(sample, large.family.lag), small.family.lag)
    extra = (large.parameters or 0) - (small.parameters or 0)
    measure = partial(_ratio, small.family, large.family, sample.lag)
    return Hypothesis(
        *words,
        max(2 * (large.score.log_likelihood - small.score.log_likelihood), 0.0),
        extra if nesting is Nesting.CHI_SQUARED else None,
        _refitting(measure, small.score.fit, sample.data),
    )


def _chains(comparison: Comparison, editor: Model | None) -> list[DrawnChain]:
    """Those from files in the table, and the editor's whether it is in the table or not."""
    in_table = [row.family for row in comparison.rows if isinstance(row.family, DrawnChain)]
    chains = {family.name: family for family in in_table}
    for keyword in (AS_DRAWN, FITTED) if editor and editor.parameters else (AS_DRAWN,):
        with suppress(*FIT_ERRORS):
            chains.setdefault(keyword, DrawnChain(keyword, editor=editor).for_data(comparison.data))
    return list(chains.values())


def against_chain(family: DrawnChain, data: Dataset) -> Hypothesis | None:
    """Against any first-order chain. One that was estimated from these counts has no test."""
    if family.stand_in:
        return None
    data = replace(data, states=family.model_chain(data)[2])
    sample = Sample.of(data, 1)
    fit = family.fit(sample)
    table = fit.transitions
    expected = counts_of(sample, 1).totals_at(table.keys // table.size) * table.shares
    tested = (expected > 0) & (table.shares < 1)
    freedom = int(tested.sum()) - len(np.unique(table.rows[tested])) - (fit.parameters or 0)
    measure = partial(_ratio, family, _FIRST_ORDER, 1)
    subject = f"the chain in {family.title}" if family.argument else "the chain in the editor"
    if family.keyword == FITTED or family.origin:
        subject = subject.removesuffix(", fitted") + ", with its parameters fitted"
    return Hypothesis(
        f"{_AGAINST} {subject}",
        f"The data are consistent with {subject}",
        f"The data do not follow {subject}",
        measure(data),
        _freedom(tables.Reference(freedom, tables.too_thin(expected[tested]))),
        _refitting(measure, fit, data),
    )


def reversibility(data: Dataset) -> Hypothesis | None:
    """Journeys that end have no long run to be reversible in."""
    if data.end is not None:
        return None
    family = reversible.Reversible("reversible").for_data(data)
    cycling = reversible.cycling(count(data))
    reference = reversible.reference(cycling)
    measure = partial(_ratio, family, _FIRST_ORDER, 1)
    statistic = measure(data)
    if reference.freedom > _FEW_CYCLES:
        replicate = reorienting(cycling, statistic)
    else:
        replicate = _refitting(measure, family.fit(Sample.of(data, 1)), data)
    return Hypothesis(
        "Reversibility",
        "The data are consistent with a reversible chain"
        + ", as their steps form no cycle of three states or more" * (not reference.freedom),
        "The chain is not reversible: it would look different run backwards",
        statistic,
        _freedom(reference),
        replicate,
    )


def halves(family: Family, data: Dataset) -> Hypothesis | None:
    """Early steps against late ones. Every sequence is cut at the same step: a cut at its own
    middle would depend on when it ends, and put every ending in the second half.
    """
    lag = family.lag
    steps = data.steps[data.preceded(lag)]
    if not len(steps) or steps.min() == steps.max():
        return None
    cut = max(int(np.partition(steps, len(steps) // 2)[len(steps) // 2]), int(steps.min()) + 1)

    def parts(data: Dataset) -> list[Sample]:
        steps = data.steps
        return [Sample.of(data.subset(keep), lag) for keep in (steps < cut, steps >= cut - lag)]

    def measure(data: Dataset) -> float:
        pooled = family.fit(Sample.of(data, lag))
        gains = (log_likelihood(family.fit(p), p) - log_likelihood(pooled, p) for p in parts(data))
        return max(2 * sum(gains), 0.0)

    words = (
        "The first half against the second",
        f"Under {family.title}, the first and second halves behave alike",
        f"Under {family.title}, the second half behaves differently from the first",
    )
    if isinstance(family, MarkovOrder):
        early, late = (counts_of(part, lag) for part in parts(data))
        return _of_table(words, tables.stacked(early, late), lag)
    null = family.fit(Sample.of(data, lag))
    if not null.parameters:
        return None
    return Hypothesis(*words, measure(data), None, _refitting(measure, null, data))


def advice(comparison: Comparison, tests: Sequence[Hypothesis]) -> list[Block]:
    """Why the editor's chain has no test, if it could have had one."""
    if not suits(AS_DRAWN, comparison.data) or any(t.title.startswith(_AGAINST) for t in tests):
        return []
    how = "draw one on the Chain tab that has all their states and was not fitted to them"
    return [Text(f"To test the data against a chain, {how}.", "note")]


def significance_blocks(tests: Sequence[Hypothesis]) -> list[Block]:
    if not tests:
        return [
            Text("No test applies: no model in the table is a special case of another.", "note")
        ]
    columns = [
        Column("Test", [test.title for test in tests]),
        Column(
            "Statistic",
            [test.statistic for test in tests],
            tip="Twice the log of the likelihood ratio.",
            decimals=2,
        ),
        Column(
            "p",
            [test.p for test in tests],
            tip="The chance of so large a statistic if the simpler model were true.",
        ),
        Column("Method", [test.method for test in tests], tip="d.f. is degrees of freedom."),
    ]
    rejected = (row for row, test in enumerate(tests) if test.p is not None and test.p <= LEVEL)
    waiting = sum(test.p is None and not test.failure for test in tests)
    blocks: list[Block] = [
        Text(test.sentence) for test in tests if test.p is not None or test.failure
    ]
    if waiting:
        which = "One test needs" if waiting == 1 else f"{waiting} tests need"
        why = "the counts are too thin for chi-squared, or it does not apply"
        blocks.append(Text(f"{which} a bootstrap, as {why}.", "note"))
    return [*blocks, Table("Likelihood-ratio tests", columns, frozenset(rejected))]
