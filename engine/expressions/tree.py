"""A parsed formula. Each node's `span` is its range of characters in the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Number:
    value: Fraction
    span: Span = field(default=(0, 0), compare=False)


@dataclass(frozen=True)
class Name:
    name: str
    span: Span = field(default=(0, 0), compare=False)


@dataclass(frozen=True)
class Operation:
    """An operator, function or constant: a key of `OPERATIONS`, or a function given to `parse`."""

    name: str
    arguments: tuple["Node", ...]
    span: Span = field(default=(0, 0), compare=False)


Node: TypeAlias = Number | Name | Operation


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Operation):
        for argument in node.arguments:
            yield from walk(argument)


def names(node: Node) -> tuple[str, ...]:
    """The variables of a formula, in order of first use."""
    return tuple(dict.fromkeys(each.name for each in walk(node) if isinstance(each, Name)))
