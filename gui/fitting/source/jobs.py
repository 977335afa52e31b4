"""What the panel does off the GUI thread. The table library is first imported here."""

from pathlib import Path
from typing import TYPE_CHECKING

from engine.data.recipe import Recipe
from engine.data.setup import DataSetup
from engine.data.setup_file import SUFFIX, open_setup

if TYPE_CHECKING:
    from engine.data.loading import Preview
    from engine.data.table import Table

Outcome = tuple[DataSetup | None, Recipe, "Preview"]


def follow(recipe: Recipe, plain: "Table | None") -> Outcome:
    from engine.data.loading import preview

    found = preview(recipe, plain=plain)
    if table := found.table or found.plain:
        # These are cached, so the window need not wait for them.
        for column in table.examined:
            _ = column.type, column.marks_seen
    return None, recipe, found


def open_source(source: Path | DataSetup) -> Outcome:
    if isinstance(source, Path):
        is_setup = source.suffix.lower() == SUFFIX
        source = open_setup(source) if is_setup else DataSetup(Recipe(source))
    return source, *follow(source.recipe, None)[1:]
