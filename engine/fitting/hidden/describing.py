"""A fitted hidden Markov model in words, tables and plots."""

import numpy as np
from scipy import special

from engine.arrays import Floats, Ints
from engine.data.dataset import Dataset, ValueKind
from engine.presentation.blocks import Block, Column, Table
from engine.presentation.figures import Axis, Figure, Heatmap, Line, Mark, Points
from engine.presentation.numbers import number_text

_MOST_DRAWN = 100_000
_MOST_JOINED = 1_500
_MOST_LABELS = 20


def state_names(data: Dataset, emissions: Floats) -> list[str]:
    if data.states:
        return [f"H{state}" for state in range(1, len(emissions) + 1)]
    return [f"H{state} ({number_text(mean, 3)})" for state, mean in enumerate(emissions[:, 0], 1)]


def hidden_blocks(
    data: Dataset, initial: Floats, moves: Floats, emissions: Floats, path: Ints
) -> list[Block]:
    names = [f"H{state}" for state in range(1, len(moves) + 1)]
    with np.errstate(divide="ignore"):
        stays = 1 / (moves - np.diag(moves.diagonal())).sum(axis=1)
    states = Column("State", names, "state")
    laws = [] if data.states else zip(("Mean", "SD"), emissions.T, strict=False)
    shares = np.bincount(path[data.present], minlength=len(moves)) / data.present.sum()
    summary = [
        states,
        *(Column(name, values) for name, values in laws),
        Column("Share", shares, decimals=3, tip="The share of the data decoded as this state."),
        Column("Stay", stays, tip="The mean number of steps spent in the state at a time."),
        Column("At start", initial, decimals=3, tip="The chance that a sequence starts here."),
    ]
    targets = [
        Column(name, to, "heat", decimals=3) for name, to in zip(names, moves.T, strict=True)
    ]
    return [
        _decoding(data, emissions, path, names),
        Table("Hidden states", summary),
        _emissions(data, emissions, names),
        Table("Transitions between hidden states", [states, *targets]),
    ]


def _decoding(data: Dataset, emissions: Floats, path: Ints, names: list[str]) -> Figure:
    timed = data.times is not None and len(data.starts) == 1
    x = (data.times if data.times is not None and timed else np.arange(1, data.size + 1))[
        :_MOST_DRAWN
    ]
    y, path = np.where(data.present, data.values, np.nan)[:_MOST_DRAWN], path[:_MOST_DRAWN]
    marks: list[Mark] = []
    if not data.states and len(y) <= _MOST_JOINED:
        marks.append(Line(x, emissions[path, 0], colour="muted", width=1.2, stepped=True))
    size = 6 if len(y) < 400 else 4
    for state, name in enumerate(names):
        marks.append(
            Points(x[path == state], y[path == state], size=size, label=name, colour=state)
        )
    part = f", first {_MOST_DRAWN:,} values" if data.size > _MOST_DRAWN else ""
    return Figure(
        f"Most probable hidden states{part}",
        Axis((data.time_unit or "time") if timed else "position"),
        Axis(data.label, categories=data.states or None),
        marks,
    )


def _emissions(data: Dataset, emissions: Floats, names: list[str]) -> Figure:
    title = "What each hidden state emits"
    if data.states:
        shown = np.sort(np.argsort(-emissions.max(axis=0))[:_MOST_LABELS])
        texts = [[f"{chance:.3f}" for chance in row] for row in emissions[:, shown]]
        return Figure(
            title,
            Axis(data.label, categories=[data.states[index] for index in shown]),
            Axis(categories=names, inverted=True),
            [Heatmap(emissions[:, shown], texts=texts)],
        )
    counts = data.kind is ValueKind.COUNTS
    means = emissions[:, :1]
    spreads = np.sqrt(means + 0.5) if counts else emissions[:, 1:]
    x = np.unique(means + spreads * np.linspace(-4, 4, 121))
    if counts:
        x = np.unique(np.round(x.clip(min=0)))
        heights = np.exp(special.xlogy(x, means) - means - special.gammaln(x + 1))
    else:
        heights = np.exp(-0.5 * ((x - means) / spreads) ** 2) / (spreads * np.sqrt(2 * np.pi))
    marks = [Line(x, heights[state], label=name, colour=state) for state, name in enumerate(names)]
    return Figure(
        title, Axis(data.label, whole=counts), Axis("probability" if counts else "density"), marks
    )
