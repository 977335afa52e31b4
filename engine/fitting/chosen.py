"""What can be done with one row: describe it, open it as a chain, and generate data from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Categories, Dataset, Sample, ValueKind
from engine.errors import MarkovError
from engine.fitting.comparison import Comparison, Row
from engine.fitting.markov.chain_fit import ChainFit
from engine.fitting.markov.describing import empty_row_warning
from engine.fitting.markov.drawn import DrawnChain
from engine.fitting.protocol import Fit, Setting
from engine.layout import laid_out
from engine.model import Model, Source
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.figures import Axis, Figure, Guide, Line, Mark, Points
from engine.presentation.numbers import counted, number_text


@dataclass(frozen=True)
class Opening:
    model: Model
    notes: tuple[str, ...]


def _on_all_data(comparison: Comparison, row: Row) -> tuple[Fit, Sample]:
    """Refit without the conditioning that other rows imposed."""
    if row.family is None or row.score is None:
        raise MarkovError(row.failure or "This model has not been fitted yet.")
    if row.family.lag == comparison.sample.lag:
        return row.score.fit, comparison.sample
    sample = Sample.of(comparison.data, row.family.lag)
    return row.family.fit(sample), sample


def row_blocks(comparison: Comparison, row: Row) -> list[Block]:
    if row.score is None:
        preview = row.family.preview(comparison.data) if row.family else []
        return [Text(row.failure, "warning"), *preview]
    fit, sample = row.score.fit, comparison.sample
    remarks: list[Block] = [
        Text(remark, "warning" if remark == fit.flaw else "note") for remark in row.remarks
    ]
    if isinstance(fit, ChainFit):
        # A chain is shown as it would open.
        fit, sample = _on_all_data(comparison, row)
        unsmoothed = f"On all {counted(round(sample.size), 'observation')}, with no smoothing."
        remarks.append(Text(unsmoothed, "note"))
    return [*remarks, *fit.blocks(sample, comparison.last_held_out)]


def opened(comparison: Comparison, row: Row) -> Opening:
    """The row for the editor, fitted to all the data with no smoothing."""
    fit, sample = _on_all_data(comparison, row)
    data, family = comparison.data, row.family
    model = fit.as_model(data)
    if model is None or family is None:
        raise MarkovError(f"{row.title} is not a chain, so it cannot open in the editor.")
    if fit.parameters != 0:
        origin = family.origin if isinstance(family, DrawnChain) else ""
        name = origin or (family.keyword if isinstance(family, DrawnChain) else family.name)
        description = f"{row.title}, on {counted(round(sample.size), 'observation')}"
        model = replace(
            model,
            source=Source(data.name, data.fingerprint, name),
            title=model.title or f"{Path(data.name).stem or data.label}: {row.title}",
            description=model.description or f"{description} of “{data.label}”.",
        )
    warning = empty_row_warning(fit, data) if isinstance(fit, ChainFit) else ""
    return Opening(laid_out(model), (warning,) if warning else ())


def synthetic(comparison: Comparison, row: Row, seed: int) -> Dataset:
    """New data of the same size and shape."""
    fit, _ = _on_all_data(comparison, row)
    made = fit.simulate(comparison.data, np.random.default_rng(seed))
    return replace(made, name=f"Synthetic data from {row.title}, seed {seed}")


def data_table(data: Dataset) -> Table:
    """A dataset in long form, to save. The "(end)" state is left for the reader to add again."""

    def labelled(column: Categories) -> np.ndarray:
        return np.array([*column.labels, None], dtype=object)[column.codes]

    columns: dict[str, np.ndarray] = {}
    if len(data.starts) > 1:
        columns["id"] = np.repeat(np.arange(len(data.starts)) + 1, data.lengths)
    if data.times is not None and not data.columns:
        columns["time"] = data.times
    elif not data.columns:
        columns["step"] = data.steps
    for name, column in data.columns.items():
        columns[name] = labelled(column) if isinstance(column, Categories) else column
    values = data.values
    if data.kind is ValueKind.STATES:
        values = labelled(Categories(values, data.states))
    elif data.kind is ValueKind.COUNTS:
        values = np.where(data.present, np.nan_to_num(values).astype(np.int64), np.array(None))
    columns["value" if data.label in columns else data.label] = values
    kept = data.values != data.end
    return Table(data.name, [Column(name, column[kept]) for name, column in columns.items()])


def strength_figure(row: Row, setting: Setting, scores: Floats) -> Figure:
    """`scores` is the holdout curve. The strength in use is marked on it."""
    assert row.family
    grid = np.array(setting.grid)
    drawn = (grid > 0) & np.isfinite(scores)
    marks: list[Mark] = [Line(grid[drawn], scores[drawn])]
    used = strength_in_use(row, setting)
    if used and row.holdout is not None and np.isfinite(row.holdout):
        tuned = row.family.option(setting) is None
        marks.append(Guide(used, label=f"{'tuned: ' * tuned}{number_text(used, 2)}"))
        marks.append(Points([used], [row.holdout], colour="good", symbol="diamond", size=10))
    x = Axis(setting.label.lower(), log=True)
    y = Axis("log-likelihood", _near_the_peak(scores[drawn], row.holdout))
    return Figure("Holdout score against strength", x, y, marks)


def _near_the_peak(scores: Floats, current: float | None) -> tuple[float, float] | None:
    """Hopeless strengths fall off the plot, or they would flatten its peak."""
    if not len(scores):
        return None
    marked = [current] if current is not None and np.isfinite(current) else []
    top = max([float(scores.max()), *marked])
    depth = max(
        3 * (top - float(np.median(scores))), 10.0, *(1.2 * (top - each) for each in marked)
    )
    return (top - depth, top + depth / 5) if scores.min() < top - depth else None


def strength_in_use(row: Row, setting: Setting) -> float | None:
    """The user's value, or the middle one of those tuned in the folds."""
    if row.family and (fixed := row.family.option(setting)) is not None:
        return float(fixed)
    held_out = row.score.held_out if row.score else None
    tuned = sorted(held_out.tuned.get(setting.key, ())) if held_out else []
    return tuned[len(tuned) // 2] if tuned else None
