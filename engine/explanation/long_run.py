"""The long run in words and tables, with the balance equations behind it."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from engine.analysis import graph
from engine.analysis.classes import class_periods, classes, periods
from engine.analysis.exact import ExactLongRun, exact_long_run, has_fractions, is_quick
from engine.analysis.lazy import Deferred, Lazy
from engine.analysis.long_run import converges, long_run
from engine.analysis.polynomials import ONE, Formula
from engine.analysis.stationary import return_frequencies, stationary
from engine.chain import Chain, Kind
from engine.explanation import equations
from engine.explanation.equations import MOST_EQUATIONS, PI, at, entry, equation, times, total
from engine.explanation.phrases import (
    class_text,
    fraction_columns,
    quoted,
    reciprocals,
    state_column,
    state_list,
    wide_cells,
)
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Column, Fold, Step, Table, Text
from engine.presentation.numbers import counted

_MATRIX_STATES = 50


def long_run_blocks(question: Question) -> Iterator[list[Block]]:
    """The decimals at once, and then again with fractions if those take a while."""
    chain = question.chain
    if has_fractions(chain) and not is_quick(chain):
        yield _blocks(question, None)
    yield _blocks(question, exact_long_run(chain, question.start_weights))


def _blocks(question: Question, exact: ExactLongRun | None) -> list[Block]:
    chain, found = question.chain, classes(question.chain)
    blocks: list[Block] = [Text(_limit_sentence(question))]
    if found.closed_count > 1:
        blocks.append(_mixture_table(question, exact))
    if found.closed_count == 1 or len(found.absorbing) < found.closed_count:
        blocks.append(_stationary_table(chain, exact))
    blocks.append(Text(_structure_sentence(chain), "note"))
    if not found.irreducible:
        blocks.append(_class_table(question))
    blocks.append(equations.working(chain, "Working", lambda: _working(chain)))
    if chain.size <= _MATRIX_STATES:
        blocks.append(Fold("Matrix form A π = b", Deferred(lambda: _matrix_blocks(chain))))
    return blocks


def _limit_sentence(question: Question) -> str:
    chain, origin = question.chain, question.start_words
    unique, cycles = classes(chain).closed_count == 1, periods(chain).max() > 1
    if unique and not cycles:
        return "From every start the distribution converges to this limit."
    settles = converges(chain, question.start)
    if settles and not cycles:
        return f"From {origin} the distribution converges to this limit."
    if settles:
        return (
            f"From {origin} this is a true limit. The chain is periodic, so from other starts "
            "there is only a time average."
        )
    return (
        f"From {origin} this is {'only ' * (settles is False)}a time average: the chain is "
        f"periodic, so its distribution {'keeps' if settles is False else 'may keep'} cycling "
        "and has no limit."
    )


def _stationary_table(chain: Chain, exact: ExactLongRun | None) -> Table:
    law, found = stationary(chain), classes(chain)
    states = np.arange(chain.size)
    columns = []
    if not law.unique:
        states = np.argsort(found.labels, kind="stable")[: found.recurrent.sum()]
        columns.append(Column("Class", found.labels[states] + 1, tip="Its closed class."))
    tip = "The long-run share of time in the state" + ("." if law.unique else ", within its class.")
    columns.append(Column("Probability", wide_cells(law.shares[states]), "bar", tip=tip))
    if exact:
        columns += fraction_columns(
            "Exact", (exact.shares.get(x, Fraction(0)) for x in states.tolist())
        )
    frequencies = return_frequencies(chain)[states]
    never = np.where(found.recurrent[states], np.nan, np.inf)
    columns.append(
        Column(
            "Return time",
            wide_cells(reciprocals(frequencies), frequencies.positive, never),
            tip="The mean number of steps from the state back to it, 1/π."
            if chain.kind is Kind.STEPS
            else "The mean time between arrivals at the state, 1/(π × its rate of leaving).",
        )
    )
    title = "Stationary distribution" + ("" if law.unique else " of each closed class")
    return Table(title, [state_column(chain, states), *columns])


def _mixture_table(question: Question, exact: ExactLongRun | None) -> Table:
    chain, labels = question.chain, classes(question.chain).labels
    mixture = long_run(chain, question.start).shares
    tip = "Each class's stationary distribution, weighted by the probability of ending in it."
    columns = [state_column(chain), Column("Probability", wide_cells(mixture), "bar", tip=tip)]
    if exact:
        cells = (
            exact.shares[x] * exact.class_weights[labels[x]] if x in exact.shares else Fraction(0)
            for x in range(chain.size)
        )
        columns += fraction_columns("Exact", cells)
    return Table(f"Long run from {question.start_words}", columns)


def _structure_sentence(chain: Chain) -> str:
    found, period = classes(chain), periods(chain)[0]
    if found.irreducible:
        cycling = f", with period {period:,}" if period > 1 else ", and aperiodic"
        return f"Irreducible: one communicating class{cycling * (chain.kind is Kind.STEPS)}."
    parts = [
        f"Reducible: {counted(found.count, 'communicating class', 'communicating classes')}, "
        f"{found.closed_count:,} closed and {found.count - found.closed_count:,} transient."
    ]
    if len(found.absorbing):
        parts.append(f"Absorbing: {state_list(chain, found.absorbing)}.")
    if found.closed_count > 1:
        parts.append(
            "Each closed class has a stationary distribution, and any mixture of them is one too."
        )
    return " ".join(parts)


def _class_table(question: Question) -> Table:
    chain, found = question.chain, classes(question.chain)
    weights, lengths = long_run(chain, question.start).class_weights, class_periods(chain)

    def kind(label: int) -> str:
        if label >= found.closed_count:
            return "transient"
        return "absorbing" if found.sizes[label] == 1 else "closed"

    columns = [
        Column("Class", np.arange(1, found.count + 1)),
        Column("States", Lazy(found.count, lambda label: class_text(chain, label))),
        Column("Kind", Lazy(found.count, kind), tip="A closed class is never left."),
    ]
    if question.in_steps:
        tip = "Returns take a multiple of this many steps. 1 is aperiodic."
        cells = Lazy(found.count, lambda label: int(lengths[label]) or None)
        columns.append(Column("Period", cells, tip=tip))
    if found.closed_count > 1:
        tip = f"The probability of ending in the class, from {question.start_words}."
        chances = np.pad(weights, (0, found.count - found.closed_count))
        columns.append(Column("Ends here", chances, tip=tip))
    return Table("Communicating classes", columns)


def _balance_equation(chain: Chain, into: graph.Matrix, state: int) -> Step:
    inflow = total(
        chain,
        equations.successors(into, state),
        lambda source: times(chain, entry(chain, source, state), at(PI, chain, source)),
    )
    if chain.kind is Kind.STEPS:
        return equation(at(PI, chain, state), inflow)
    return equation(
        times(chain, equations.leaving_rate(chain, state), at(PI, chain, state)), inflow
    )


def _working(chain: Chain) -> Iterator[Step]:
    found, shown = classes(chain), min(chain.size, MOST_EQUATIONS)
    if chain.kind is Kind.STEPS:
        yield Step("One balance equation per state (π = π P): its probability is what flows in.")
    else:
        yield Step("One balance equation per state (π Q = 0): the flow out equals the flow in.")
    into = graph.transposed(chain.matrix[:, :shown])
    yield from (_balance_equation(chain, into, state) for state in range(shown))
    yield from equations.left_out(chain.size, "states")
    yield Step("The probabilities add up to 1:")
    yield equation(total(chain, range(chain.size), lambda state: at(PI, chain, state)), ONE)
    if chain.size <= _MATRIX_STATES:
        yield Step(_matrix_sentence(chain))
        yield _matrix_equation(chain)
    if not found.recurrent.all():
        yield Step(
            f"Transient states have π = 0: {state_list(chain, np.flatnonzero(~found.recurrent))}."
        )
    if found.closed_count > 1:
        yield Step(f"These equations have {found.closed_count:,} independent solutions.")
    yield from _solutions(chain)


def _solutions(chain: Chain) -> Iterator[Step]:
    law, found = stationary(chain), classes(chain)
    exact = exact_long_run(chain, {0: Fraction(1)}) if is_quick(chain) else None
    count = 0
    for label in range(min(found.closed_count, MOST_EQUATIONS)):
        if count >= MOST_EQUATIONS:
            break
        yield Step(
            "The solution:" if law.unique else f"On {class_text(chain, label)}, 0 elsewhere:"
        )
        for state in found.members(label)[: MOST_EQUATIONS - count].tolist():
            count += 1
            value = exact.shares[state] if exact else law.within[state]
            yield equation(at(PI, chain, state), equations.number(chain, value))
    yield from equations.left_out(int(found.recurrent.sum()), "states")


def _matrix_sentence(chain: Chain) -> str:
    origin = "the transpose of P − I" if chain.kind is Kind.STEPS else "the transpose of Q"
    return (
        f"Any one balance equation follows from the others. So A is {origin}, with the row of "
        f"{quoted(chain, chain.size - 1)} replaced by the normalisation."
    )


def _system(chain: Chain) -> list[list[Fraction | float]]:
    """The rows of A. The diagonal is minus the moves out, which 1 - P(x, x) would round away."""
    states = range(chain.size)
    rows = [[entry(chain, y, x) if x != y else Fraction(0) for y in states] for x in states]
    for state, column in enumerate(list(zip(*rows, strict=True))):
        rows[state][state] = -sum(column, start=Fraction(0))
    return [*rows[:-1], [Fraction(1)] * chain.size]


def _matrix_equation(chain: Chain) -> Step:
    def array(rows: list[list[Formula]]) -> str:
        body = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
        return rf"\left(\begin{{array}}{{{'r' * len(rows[0])}}}{body}\end{{array}}\right)"

    matrix = [[equations.number(chain, value) for value in row] for row in _system(chain)]
    unknowns = [[at(PI, chain, state)] for state in range(chain.size)]
    right = [[Formula.plain("0")]] * (chain.size - 1) + [[ONE]]
    return Step("A π = b,  b = (0, …, 0, 1)", f"{array(matrix)} {array(unknowns)} = {array(right)}")


def _matrix_blocks(chain: Chain) -> list[Block]:
    columns = [
        Column(f"π({name})", [_matrix_cell(chain, value) for value in cells])
        for name, cells in zip(chain.states, zip(*_system(chain), strict=True), strict=True)
    ]
    names = Column("Equation", [*chain.states[:-1], "sum"])
    right = Column("b", [0] * (chain.size - 1) + [1])
    return [Text(_matrix_sentence(chain), "note"), Table("A and b", [names, *columns, right])]


def _matrix_cell(chain: Chain, value: Fraction | float) -> Fraction | float:
    """A fraction only where the working writes one."""
    return value if "/" in equations.number(chain, value).text else float(value)
