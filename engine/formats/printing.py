"""What the writers share."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.chain import Chain, Kind
from engine.errors import LimitError, MarkovError
from engine.model import Model
from engine.progress import checkpoint

_LINES_AT_A_TIME = 500_000


def require_drawn(model: Model) -> None:
    if model.kind is Kind.RULE:
        raise MarkovError("This is a count model, which has no diagram.")
    if model.arrays is not None:
        raise LimitError("This chain is too large to draw. Export it as CSV or PRISM.")
    if not model.states:
        raise MarkovError("The chain has no states yet.")


def edge_lines(chain: Chain, separator: str, names: Sequence[str] | None = None) -> Iterator[str]:
    """From, to and value for each transition. States are numbered unless `names` are given."""
    import polars as pl

    edges = chain.sparse.tocoo()
    table = pl.DataFrame({"from": edges.row, "to": edges.col, "value": edges.data})
    table = table.filter(np.asarray(edges.data > 0))
    labels = pl.Series(names or [], dtype=pl.String)
    for number, part in enumerate(table.iter_slices(_LINES_AT_A_TIME)):
        checkpoint(number * _LINES_AT_A_TIME / table.height)
        if names:
            part = part.with_columns(labels.gather(part[end]).alias(end) for end in ("from", "to"))
        yield part.write_csv(include_header=False, separator=separator, quote_style="never")
