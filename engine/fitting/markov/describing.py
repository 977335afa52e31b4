"""A fitted chain for people: its counts and probabilities, its long run, and how sure they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from engine.analysis.stationary import stationary
from engine.arrays import Floats, Ints
from engine.data.dataset import END, MISSING, Dataset, Sample
from engine.fitting.intervals import INTERVAL, Z_95, interval_columns, known
from engine.fitting.markov.opening import EmptyRows, edges_of
from engine.fitting.markov.transitions import Transitions, count
from engine.presentation.blocks import Block, Column, Fold, Table, Text
from engine.presentation.figures import Axis, Bars, Figure, Heatmap, Whiskers
from engine.presentation.numbers import counted, listed
from engine.progress import checkpoint

if TYPE_CHECKING:
    from engine.fitting.markov.chain_fit import ChainFit

_DRAWS, _FEWER_DRAWS, _MANY_CELLS = 400, 100, 400
# Intervals by redrawing, and a long run with them, are for tables up to this size.
_MOST_REDRAWN_CELLS = 10_000
_MOST_LONG_RUN_STATES = 300
_MAP_STATES, _MAP_RUNS = 30, 16
_MOST_LISTED_CELLS = 50_000


def wilson(counts: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% interval, which has width even at a count of 0. NaN where there are no data."""
    trials = np.where(totals > 0, totals, np.nan)
    centre = (counts + Z_95**2 / 2) / (trials + Z_95**2)
    reach = Z_95 * np.sqrt(counts * (trials - counts) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    low, high = centre - reach, centre + reach
    return np.where(counts == 0, 0 * low, low), np.where(counts == trials, 1.0, high)


def chain_blocks(fit: "ChainFit", sample: Sample) -> list[Block]:
    table = fit.transitions
    counts = count(replace(sample.data, states=fit.states), table.order, sample.mask)
    draws: list[Transitions] = []
    if fit.redraw and len(table.keys) <= _MOST_REDRAWN_CELLS:
        rng = np.random.default_rng(0)
        for _ in range(_DRAWS if len(table.keys) <= _MANY_CELLS else _FEWER_DRAWS):
            checkpoint()
            draws.append(fit.redraw(rng))
    cells = _Cells(fit, counts, draws)
    contexts = _mapped_contexts(counts, sample.data.end)
    values = _commonest(np.arange(table.size), counts.frequencies, _MAP_STATES)
    key = "A cell has its probability, (count) and 95% interval. Point at a small one to see all."
    if len(values) < table.size or len(contexts) < len(counts.contexts):
        key += " The map shows the commonest rows and columns only."
    blocks: list[Block] = [cells.heat_map(contexts, values), Text(key, "note")]
    if warning := empty_row_warning(fit, sample.data):
        blocks.append(Text(warning, "warning"))
    shown = (contexts[:, None] * table.size + values).ravel()
    busiest = _commonest(counts.keys, counts.masses, _MOST_LISTED_CELLS)
    listing: list[Block] = [cells.table(np.union1d(shown, busiest))]
    if len(busiest) < len(counts.keys):
        listing.append(Text(f"Only the {len(busiest):,} commonest steps are listed.", "note"))
    fold = Fold("Counts, probabilities and intervals", listing)
    return [*blocks, fold, *_long_run(fit, sample, draws)]


def _commonest(items: Ints, amounts: Floats, most: int) -> Ints:
    return np.sort(items[np.argsort(-amounts, kind="stable")[:most]])


def _mapped_contexts(counts: Transitions, end: int | None) -> Ints:
    """Every possible context if they are few, so that those with no data show."""
    span = counts.size**counts.order
    most = _MAP_STATES if counts.order == 1 else _MAP_RUNS
    if span > most:
        return _commonest(counts.contexts, counts.totals, most)
    contexts = np.arange(span)
    digits = contexts[:, None] // counts.size ** np.arange(counts.order) % counts.size
    possible: Ints = contexts[~(digits == end).any(axis=1)]
    return possible


class _Cells:
    def __init__(self, fit: "ChainFit", counts: Transitions, draws: Sequence[Transitions]) -> None:
        self._fit, self._counts, self._draws = fit, counts, draws

    def _estimates(self, keys: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """The count, the probability and its interval."""
        table, counts = self._fit.transitions, self._counts
        seen, contexts = counts.masses_at(keys), keys // table.size
        chances = np.where(table.totals_at(contexts) > 0, table.chances_at(keys), np.nan)
        if np.array_equal(table.masses, counts.masses) and self._fit.redraw:
            return seen, chances, *wilson(seen, counts.totals_at(contexts))
        if not self._draws:
            return seen, chances, chances * np.nan, chances * np.nan
        low, high = np.quantile([each.chances_at(keys) for each in self._draws], INTERVAL, 0)
        never = (chances == 0) & (high == 0) | np.isnan(chances)
        return seen, chances, np.where(never, np.nan, low), np.where(never, np.nan, high)

    def _names(self, contexts: Ints) -> list[str]:
        name, states = self._fit.transitions.context_name, self._fit.states
        return [name(context, states) or "any" for context in contexts.tolist()]

    def heat_map(self, contexts: Ints, values: Ints) -> Figure:
        keys = contexts[:, None] * self._counts.size + values
        seen, chances, low, high = self._estimates(keys)
        texts = [
            [_cell_text(*cell) for cell in zip(*row, strict=True)]
            for row in zip(seen, chances, low, high, strict=True)
        ]
        rows = zip(self._names(contexts), self._counts.totals_at(contexts), strict=True)
        labels = [name if total else f"no data: {name}" for name, total in rows]
        return Figure(
            "Probability of the next value",
            Axis("next", categories=[self._fit.states[value] for value in values]),
            Axis("after", categories=labels, inverted=True),
            [Heatmap(chances, texts=texts)],
        )

    def table(self, keys: Ints) -> Table:
        seen, chances, low, high = self._estimates(keys)
        contexts, targets = np.divmod(keys, self._counts.size)
        tip = "An end of the 95% interval for the probability."
        names = [self._fit.states[target] for target in targets.tolist()]
        return Table(
            "Transitions",
            [
                Column("After", self._names(contexts)),
                Column("Next", names),
                Column("Count", seen if (seen % 1).any() else seen.astype(np.int64)),
                Column(
                    "P", known(chances), "heat", tip="The probability of this step.", decimals=3
                ),
                *(replace(end, decimals=3) for end in interval_columns(low, high, tip)),
            ],
        )


def _cell_text(seen: float, chance: float, low: float, high: float) -> str:
    """A cell shows as many of these lines as it has room for."""
    if np.isnan(chance):
        return ""
    lines = [_short(chance), f"({seen:,.0f})" if seen < 10_000 else f"({seen / 1000:,.0f}k)"]
    if not np.isnan(low):
        lines.append(f"{_short(min(round(low, 2), 0.99))}–{_short(max(round(high, 2), 0.01))}")
    return "\n".join(lines)


def _short(chance: float) -> str:
    """Never rounded to 0 or to 1, which would say that a step is impossible or certain."""
    if chance in (0, 1):
        return f"{chance:.0f}"
    if 0.005 <= chance < 0.995:
        return f"{chance:.2f}".lstrip("0")
    return ">.99" if chance > 0.5 else "<.01"


def empty_row_warning(fit: "ChainFit", data: Dataset) -> str:
    table, end = fit.transitions, data.end
    if table.order == 0:
        return ""
    reached = np.arange(table.size) if table.order == 1 else table.keys % table.size**table.order
    empty = np.setdiff1d(reached, table.contexts)
    empty = empty[empty % table.size != end]
    if not len(empty):
        return ""
    names = [f"“{table.context_name(context, fit.states)}”" for context in empty[:6]]
    which = listed(names) if len(empty) <= 6 else counted(len(empty), "row")
    treatment = {
        EmptyRows.ABSORBING: "is made absorbing",
        EmptyRows.FREQUENCIES: "follows the overall frequencies",
        EmptyRows.BLANK: "is left empty",
    }[fit.empty_rows]
    warning = f"The data never show what follows {which}. In the chain, such a row {treatment}."
    if fit.empty_rows is EmptyRows.ABSORBING and table.order == 1 and _stop_early(data, empty):
        warning += (
            " Other sequences stop elsewhere. If they are whole journeys, add an "
            f"“{END}” state, or getting there will look far too likely."
        )
    return warning


def _stop_early(data: Dataset, absorbing: Ints) -> bool:
    """Whether some of many sequences stop before they are absorbed."""
    if data.end is not None or len(data.starts) < 2:
        return False
    lasts = data.values[data.bounds[1:][data.lengths > 0] - 1]
    return not np.isin(lasts, [*absorbing, MISSING]).all()


def _shares_of_time(table: Transitions, end: int | None, empty_rows: EmptyRows) -> Floats | None:
    """The stationary distribution of the latest value, if there is just one."""
    if table.order == 0:
        return table.frequencies / float(table.masses.sum())
    edges = edges_of(table, end, empty_rows)
    laws = stationary(edges.chain()).distributions
    if len(laws) > 1:
        return None
    return np.bincount(edges.contexts % table.size, laws[0], table.size).astype(np.float64)


def _long_run(fit: "ChainFit", sample: Sample, draws: Sequence[Transitions]) -> list[Block]:
    table, end = fit.transitions, sample.data.end
    if end is not None:
        how = "For the chance of reaching a state from each other, open the chain and see Hitting."
        return [Text(f"Every journey ends. {how}", "note")]
    if max(len(table.contexts), table.size) > _MOST_LONG_RUN_STATES:
        return [Text("Open the chain to see its stationary distribution.", "note")]
    empty_rows = EmptyRows.ABSORBING if fit.empty_rows is EmptyRows.BLANK else fit.empty_rows
    shares = _shares_of_time(table, end, empty_rows)
    if shares is None:
        text = "The long run depends on the start: there are several stationary distributions."
        return [Text(text, "note")]
    positions, names = np.arange(table.size), list(fit.states)
    columns = [Column("State", names, "state"), Column("Long-run share", shares)]
    marks: list[Bars | Whiskers] = [Bars(positions, shares, colours=range(table.size))]
    redrawn = []
    for each in draws:
        checkpoint()
        if (again := _shares_of_time(each, end, empty_rows)) is not None:
            redrawn.append(again)
    if redrawn:
        low, high = np.quantile(redrawn, INTERVAL, axis=0)
        tip = f"An end of the 95% interval, from {len(redrawn)} chains that fit the data."
        columns += interval_columns(low, high, tip, 3)
        marks.append(Whiskers(positions, low, high, colour="text"))
    title = "Long run, with 95% intervals" if redrawn else "Long run"
    figure = Figure(title, Axis(categories=names), Axis("share of time"), marks)
    return [figure, Table("Stationary distribution", columns)]
