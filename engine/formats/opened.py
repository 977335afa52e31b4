"""What a reader gives."""

from dataclasses import dataclass

from engine.model import Model


@dataclass(frozen=True)
class Opened:
    """`notes` are sentences about what was assumed or mended.

    `looks_transposed` says that the columns have the right sums and the rows don't. The model is
    then a draft, and reading again with `transpose` gives a valid chain.
    """

    model: Model
    notes: tuple[str, ...] = ()
    looks_transposed: bool = False
