"""Sequences too long or too heavy to hold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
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


class Deferred(Sequence[_Item]):
    """A list that is made when it is first read."""

    def __init__(self, make: Callable[[], Iterable[_Item]]) -> None:
        self._make = make

    @cached_property
    def _items(self) -> list[_Item]:
        return list(self._make())

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]
