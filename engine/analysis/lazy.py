"""Sequences too long or too heavy to hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Lazy(Sequence[_Item]):
    """Item i is `make(i)`, computed each time that it is read."""

    size: int
    make: Callable[[int], _Item]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self.size)[index]
        return self.make(chosen) if isinstance(chosen, int) else list(map(self.make, chosen))
