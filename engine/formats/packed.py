"""A large chain inside a `.chain` file: three long strings, with no Python object for each edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import limits
from engine.chain import Chain, Kind, NumberedStates
from engine.errors import MarkovError
from engine.json_text import Field, without_empty


def pack(chain: Chain) -> dict[str, object]:
    matrix = chain.sparse
    return without_empty(
        {
            "names": None if isinstance(chain.states, NumberedStates) else list(chain.states),
            "row_lengths": _joined(np.diff(matrix.indptr)),
            "columns": _joined(matrix.indices),
            "values": _joined(matrix.data),
        }
    )


def _joined(numbers: NDArray[Any]) -> str:
    import polars as pl

    return pl.DataFrame({"": numbers}).write_csv(include_header=False, line_terminator=" ")[:-1]


def unpack(record: Field, kind: Kind) -> Chain:
    from scipy.sparse import csr_array

    lengths = _numbers(record["row_lengths"], np.int32, limits.STATES, "states")
    most = limits.TRANSITIONS + len(lengths)
    columns = _numbers(record["columns"], np.int32, most, "transitions")
    values = _numbers(record["values"], np.float64, most, "transitions")
    size = len(lengths)
    if not size or lengths.min() < 0 or not lengths.sum() == len(columns) == len(values):
        raise MarkovError("The matrix is damaged: its row lengths, columns and values disagree.")
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= size:
        raise MarkovError(f"The matrix is damaged: it has a column outside 0 to {size - 1:,}.")
    starts = np.cumsum(np.insert(lengths, 0, 0), dtype=np.int32)
    names = [name.text() for name in record["names"].items()] or None
    return Chain.from_matrix(csr_array((values, columns, starts), (size, size)), names, kind)


def _numbers(field: Field, dtype: type, limit: int, things: str) -> NDArray[Any]:
    import polars as pl

    text = field.text("")
    limits.require_within(text.count(" ") + 1, limit, things)
    if not text:
        return np.zeros(0, dtype)
    schema = {"": pl.Int32 if dtype is np.int32 else pl.Float64}
    try:
        column = pl.read_csv(text.encode(), has_header=False, schema=schema, eol_char=" ")
    except pl.exceptions.PolarsError:
        column = pl.DataFrame({"": [None]})
    if column.to_series().has_nulls():
        raise field.wrong("numbers with one space between them")
    return column.to_series().to_numpy()
