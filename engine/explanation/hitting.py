"""Arrival at the targets: how likely, how soon, and the first-step equations."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from engine.analysis.evolution import affordable_time, time_grid
from engine.analysis.exact import Vector, exact_hitting, has_fractions, is_quick
from engine.analysis.graph import SMALL
from engine.analysis.hitting import Hitting, arrival_law, hitting
from engine.analysis.mixing import QUICK_WORK, round_horizon
from engine.analysis.polynomials import ONE, Formula
from engine.explanation import equations
from engine.explanation.absorption import absorption_blocks
from engine.explanation.equations import MOST_EQUATIONS, at, entry, equation, times, total
from engine.explanation.phrases import (
    duration_text,
    fraction_columns,
    single,
    state_column,
    state_list,
    value_text,
    wide_cells,
)
from engine.explanation.question import Question
from engine.presentation.blocks import Block, Column, Step, Table, Text
from engine.presentation.figures import Axis, Bars, Figure, Guide, Line, Mark
from engine.presentation.numbers import number_text

_CHANCE, _MEAN, _WEIGHTED = map(Formula.plain, "hmg")
_MEANS_SHOWN = 3
_MOST_BARS = 200


def hitting_blocks(question: Question) -> Iterator[list[Block]]:
    """The table at once, and then again with whatever takes longer."""
    chain = question.chain
    if not question.targets:
        invitation = (
            "Choose target states to see how likely the chain is to get there, and how soon."
        )
        yield [Text(invitation, "note"), *absorption_blocks(question)]
        return
    result = hitting(chain, question.targets, question.avoid)
    working = equations.working(chain, "First-step equations", lambda: _working(question, result))
    if chain.size > SMALL or (has_fractions(chain) and not is_quick(chain)):
        yield [_answer(question, result), _table(question, result, None), working]
    yield [
        *hitting_summary(question),
        *_arrival(question, result),
        working,
        *absorption_blocks(question),
    ]


def hitting_summary(question: Question) -> list[Block]:
    result = hitting(question.chain, question.targets, question.avoid)
    exact = exact_hitting(question.chain, result)
    return [_answer(question, result), _table(question, result, exact)]


def _answer(question: Question, result: Hitting) -> Text:
    chain, begun = question.chain, question.start > 0
    goal = state_list(chain, question.targets, last="or")
    if question.avoid:
        goal += " before " + state_list(chain, question.avoid, last="or")
    chance, mean = map(single, result.from_start(question.start))
    opening = f"From {question.start_words} the chain"
    if result.targets[begun].all():
        return Text(f"{opening} is at a target already. The table gives the other starts.")
    if not result.possible[begun].any():
        return Text(f"{opening} never reaches {goal}.")
    if result.certain[begun].all():
        return Text(
            f"{opening} is sure to reach {goal}, after {duration_text(chain, mean)} on average."
        )
    likely = "just under 1" if value_text(chance) == "1" else value_text(chance)
    return Text(
        f"{opening} reaches {goal} with probability {likely}, so the mean is infinite. Runs that "
        f"do arrive take {duration_text(chain, mean)} on average."
    )


def _table(question: Question, result: Hitting, exact: tuple[Vector, Vector] | None) -> Table:
    chain, states = question.chain, range(question.chain.size)
    unit = "steps" if question.in_steps else "time"
    columns = [
        state_column(chain, name="From"),
        Column("Probability", wide_cells(result.chances), tip="The probability of ever arriving."),
    ]
    if exact:
        columns += fraction_columns("Exact", (exact[0].get(x, Fraction(0)) for x in states))
    means = wide_cells(result.durations, result.certain, np.inf)
    columns.append(Column(f"Mean {unit}", means, tip="Infinite unless arrival is certain."))
    if (result.possible & ~result.certain).any():
        tip = f"The mean {unit} among the runs that do arrive."
        columns.append(
            Column("If arriving", wide_cells(result.durations, result.possible), tip=tip)
        )
    if exact:
        columns += fraction_columns("Exact", map(exact[1].get, states))
    return Table("Arrival from each state", columns, question.targets)


def _arrival(question: Question, result: Hitting) -> list[Block]:
    chain, start = question.chain, question.start
    if not (result.possible & ~result.targets)[start > 0].any():
        return []
    chance, mean = (float(each.floats[0]) for each in result.from_start(start))
    _, later = result.from_start(np.where(result.targets, 0, start))
    reach = affordable_time(chain, 4 * QUICK_WORK) / 2
    horizon = round_horizon(chain, min(_MEANS_SHOWN * float(later.floats[0]), reach))
    law = arrival_law(chain, start, question.targets, question.avoid, time_grid(chain, horizon))
    if not law.arrived[-1]:
        return [
            Text("Arrival is too late or too unlikely for its distribution to be drawn.", "note")
        ]
    marks: list[Mark] = [Line(law.times, law.density)]
    if question.in_steps and horizon <= _MOST_BARS:
        marks = [Bars(law.times, law.density)]
    elif question.in_steps:
        # Averages between the sampled steps, which a periodic chain cannot fool.
        marks = [Line(law.times[1:], np.diff(law.arrived) / np.diff(law.times))]
    if mean <= horizon:
        marks.append(Guide(mean, label="mean"))
    figure = Figure(
        f"Arrival time from {question.start_words}",
        Axis("Step" if question.in_steps else "Time", whole=question.in_steps),
        Axis("Probability" if question.in_steps else "Density"),
        marks,
    )
    share = number_text(100 * min(law.arrived[-1] / (chance or 1), 1), 3)
    return [figure, Text(f"The plot covers {share}% of the runs that arrive.", "note")]


def _first_step(question: Question, symbol: Formula, state: int, gain: Formula | None) -> Step:
    chain = question.chain
    onward = total(
        chain,
        equations.successors(chain.matrix, state),
        lambda target: times(chain, entry(chain, state, target), at(symbol, chain, target)),
    )
    own = at(symbol, chain, state)
    left = own if question.in_steps else times(chain, equations.leaving_rate(chain, state), own)
    return equation(left, gain.then(" + ") + onward if gain else onward)


def _fixed(question: Question, symbol: Formula, chosen: np.ndarray, value: Formula) -> list[Step]:
    states = np.flatnonzero(chosen)
    sides = [at(symbol, question.chain, state) for state in states[:6]]
    return [equation(*sides, *[equations.DOTS] * (len(states) > 6), value)] if sides else []


def _working(question: Question, result: Hitting) -> Iterator[Step]:
    zero, move = Formula.plain("0"), "step" if question.in_steps else "jump"

    def equations_at(chosen: np.ndarray, symbol: Formula) -> Iterator[Step]:
        states = np.flatnonzero(chosen & ~result.targets)
        for state in states[:MOST_EQUATIONS].tolist():
            gains = {_CHANCE: None, _MEAN: ONE, _WEIGHTED: at(_CHANCE, question.chain, state)}
            yield _first_step(question, symbol, state, gains[symbol])
        yield from equations.left_out(len(states), "states")

    yield Step(
        "Let h be the probability of arriving. It is 1 at a target, and 0 with no way there."
    )
    yield from _fixed(question, _CHANCE, result.targets, ONE)
    yield from _fixed(question, _CHANCE, ~result.possible, zero)
    yield Step(f"Elsewhere, condition on the first {move}:")
    yield from equations_at(result.possible, _CHANCE)
    mean = "number of steps" if question.in_steps else "time"
    yield Step(f"Let m be the mean {mean}. It is 0 at a target, and infinite where h < 1.")
    yield from _fixed(question, _MEAN, result.targets, zero)
    yield from _fixed(question, _MEAN, ~result.certain, Formula("∞", r"\infty"))
    yield from equations_at(result.certain, _MEAN)
    if (result.possible & ~result.certain).any():
        yield Step("Among runs that arrive the mean is g/h, where:")
        yield from _fixed(question, _WEIGHTED, result.targets | ~result.possible, zero)
        yield from equations_at(result.possible, _WEIGHTED)
