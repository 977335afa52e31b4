"""A comparison for the exported report, with the settings that are needed to repeat it."""

from collections.abc import Sequence

from engine.data.setup import Choice
from engine.fitting.chosen import row_blocks
from engine.fitting.comparison import Comparison, Row
from engine.fitting.hypothesis import Hypothesis
from engine.fitting.overfitting import side_by_side_figures
from engine.fitting.significance import hypotheses, significance_blocks
from engine.fitting.summary import Scale, posterior_blocks, summary_blocks
from engine.model import Model
from engine.presentation.blocks import Block, Column, Table, Text


def report_blocks(
    comparison: Comparison,
    editor: Model | None = None,
    picked: Choice | None = None,
    tests: Sequence[Hypothesis] = (),
    scale: Scale = Scale.TOTAL,
) -> list[Block]:
    """`picked` is the model to describe, and `tests` are given if they have been bootstrapped."""
    rows = comparison.rows
    chosen = next((row for row in rows if row.candidate == picked), comparison.favourite)
    blocks = [
        *summary_blocks(comparison, scale),
        *side_by_side_figures(comparison),
        *posterior_blocks(comparison),
        Text("Tests", "heading"),
        *significance_blocks(tests or hypotheses(comparison, editor)),
    ]
    if chosen:
        blocks += [Text(chosen.title, "heading"), *row_blocks(comparison, chosen)]
    columns = [
        Column("Model", [row.title for row in rows]),
        Column("Name", [row.candidate.name for row in rows]),
        Column("Prior weight", [row.candidate.prior for row in rows]),
        Column("Changed settings", list(map(_changed_settings, rows))),
    ]
    return [*blocks, Table(f"Settings, with seed {comparison.plan.holdout.seed}", columns)]


def _changed_settings(row: Row) -> str:
    options = row.family.options if row.family else row.candidate.options
    return ", ".join(f"{key} = {value}" for key, value in options.items() if value is not None)
