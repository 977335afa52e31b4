"""The distribution as time passes, and how quickly it settles."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.analysis.classes import classes, periods
from engine.analysis.evolution import clock_rate, evolve, time_grid, transition_matrix
from engine.analysis.lazy import Lazy
from engine.analysis.long_run import long_run
from engine.analysis.mixing import distance, mixing_time, settling_horizon
from engine.analysis.spectrum import spectrum
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.errors import MarkovError
from engine.explanation.phrases import duration_text, or_its_limit, state_column
from engine.explanation.question import Question
from engine.expressions import evaluate, parse
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark, Points
from engine.presentation.numbers import number_text

_MOST_LINES = 8
_WATCHED_STATES = 3_000
_MATRIX_SHOWN = 1_000
_ALL_AT_ONCE = 100
_POINTS = 200


def read_horizon(chain: Chain, text: str) -> float | None:
    """The typed number of steps or time, or None to choose one."""
    if not text.strip():
        return None
    horizon = float(evaluate(parse(text)))
    if chain.kind is Kind.STEPS and (horizon < 1 or horizon % 1):
        raise MarkovError("The number of steps must be a whole number, at least 1.")
    if horizon <= 0:
        raise MarkovError("The time must be above 0.")
    return horizon


def over_time_blocks(
    question: Question, horizon: float | None = None, *, logarithmic: bool = False
) -> Iterator[list[Block]]:
    """The plots first. On a larger chain, each answer that needs the full matrix follows."""
    chain = question.chain
    limit = long_run(chain, question.start).distribution
    end = horizon or settling_horizon(chain, question.start, limit)
    blocks = _course(question, limit, end, logarithmic=logarithmic)
    parts: list[Callable[[], list[Block]]] = [
        lambda: [Text(mixing_sentence(chain))],
        lambda: _spectrum_blocks(chain),
        lambda: _matrix_blocks(chain, end),
    ]
    for part in parts:
        if chain.size > _ALL_AT_ONCE:
            yield blocks
        blocks = blocks + or_its_limit(part)
    yield blocks


def _moment(chain: Chain, time: float) -> str:
    if chain.kind is Kind.RATES:
        return f"at time {number_text(time, 6)}"
    return f"after {duration_text(chain, time)}"


def _times(chain: Chain, end: float, *, logarithmic: bool) -> Floats:
    if not logarithmic:
        return time_grid(chain, end, _POINTS)
    if chain.kind is Kind.STEPS:
        return np.unique(np.round(np.geomspace(1, end, _POINTS)))
    return np.geomspace(min(0.01 / clock_rate(chain), end / 100), end, _POINTS)


def _course(question: Question, limit: Floats, end: float, *, logarithmic: bool) -> list[Block]:
    chain, times = question.chain, _times(question.chain, end, logarithmic=logarithmic)
    watched = np.sort(np.argsort(-(limit + question.start), kind="stable")[:_WATCHED_STATES])
    courses, distances = np.empty((len(times), len(watched))), np.empty(len(times))
    for row, law in enumerate(evolve(chain, question.start, times)):
        courses[row], distances[row] = law[watched], distance(law, limit)
    drawn = np.sort(np.argsort(-courses.mean(axis=0), kind="stable")[:_MOST_LINES])
    lines = [
        Line(times, courses[:, each], label=chain.states[state], colour=state)
        for each, state in zip(drawn, watched[drawn].tolist(), strict=True)
    ]
    axis = Axis("Step" if question.in_steps else "Time", log=logarithmic, whole=question.in_steps)
    some = f": {len(lines)} of the likeliest states" if len(lines) < chain.size else ""
    gap = "within 1e-12 of" if distances[-1] < 1e-12 else f"{number_text(distances[-1], 3)} from"
    table = distribution_table(question, law, end)
    return [
        Text(
            f"From {question.start_words}, the distribution {_moment(chain, end)} is {gap} the "
            "long run in total variation."
        ),
        Figure(f"Distribution over time{some}", axis, Axis("Probability"), lines),
        Figure(
            "Distance from the long run", axis, Axis("Total variation"), [Line(times, distances)]
        ),
        Fold(table.title, [table]),
    ]


def distribution_table(question: Question, law: Floats, time: float) -> Table:
    chain = question.chain
    limit = Column("Long run", long_run(chain, question.start).distribution)
    columns = [state_column(chain), Column("Probability", law, "bar"), limit]
    return Table(f"Distribution {_moment(chain, time)}", columns)


def mixing_sentence(chain: Chain) -> str:
    time = mixing_time(chain)
    if time is not None:
        span = duration_text(chain, time).removeprefix("a time of ")
        return f"Mixing time: {span}. By then every start is within 1/4 of the long run."
    if classes(chain).closed_count > 1:
        return "No mixing time: with several closed classes, the start is never forgotten."
    return f"No mixing time: the chain has period {periods(chain)[0]:,}, so it never settles."


def _gap_sentence(chain: Chain, gap: float | None) -> str:
    if gap is None:
        return "The spectral gap is too small to tell from rounding error."
    if gap == 0:
        where = "on the unit circle" if chain.kind is Kind.STEPS else "of 0"
        return f"Spectral gap: 0, as there is more than one eigenvalue {where}."
    meaning = (
        "1 minus the second largest modulus"
        if chain.kind is Kind.STEPS
        else "the slowest rate of decay"
    )
    relaxation = f"Its inverse, the relaxation time, is {number_text(1 / gap)}."
    return f"Spectral gap: {number_text(gap)}, {meaning}. {relaxation}"


def _spectrum_blocks(chain: Chain) -> list[Block]:
    result = spectrum(chain)
    values, angles = result.eigenvalues, np.linspace(0, 2 * np.pi, 181)
    dots = Points(values.real, values.imag, size=9 if len(values) < 60 else 5)
    marks: list[Mark] = [Guide(0), dots]
    title, span = "Eigenvalues of Q", None
    if chain.kind is Kind.STEPS:
        marks = [Line(np.cos(angles), np.sin(angles), colour="muted", width=1), dots]
        title, span = "Eigenvalues in the unit circle", (-1.1, 1.1)
    axes = Axis("Real part", span), Axis("Imaginary part", span)
    parts = {"Real part": values.real, "Imaginary part": values.imag, "Modulus": np.abs(values)}
    table = Table("Eigenvalues", [Column(name, each) for name, each in parts.items()])
    blocks: list[Block] = [
        Figure(title, *axes, marks, square=span is not None),
        Fold(table.title, [table]),
    ]
    return [Text(_gap_sentence(chain, result.gap)), *blocks] if chain.size > 1 else blocks


def _matrix_blocks(chain: Chain, time: float) -> list[Block]:
    title = f"Transition matrix {_moment(chain, time)}"
    chain.dense("The transition matrix over time", _MATRIX_SHOWN)
    matrix, starts = transition_matrix(chain, time), state_column(chain, name="From")
    columns = Lazy(
        chain.size + 1,
        lambda y: Column(chain.states[y - 1], matrix[:, y - 1], "heat") if y else starts,
    )
    return [Fold(title, [Table(title, columns)])]
