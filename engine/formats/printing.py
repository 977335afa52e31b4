"""What the writers share."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.arrays import Floats
from engine.building import to_chain
from engine.chain import Chain
from engine.model import Model
from engine.progress import checkpoint

_LINES_AT_A_TIME = 500_000


def full_rows(model: Model, purpose: str, limit: int) -> Floats:
    return to_chain(model).dense(purpose, limit)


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
