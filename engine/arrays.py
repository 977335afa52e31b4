"""Array types shared by the engine."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# A scipy.sparse.csr_array. SciPy ships no types, and is slow to import.
Sparse: TypeAlias = Any

_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    array.flags.writeable = False
    return array
