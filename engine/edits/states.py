"""Adding, renaming and moving states, and giving them their parts in the set-up."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import count, product
from string import ascii_uppercase
from typing import Literal

from engine.chain import Kind
from engine.edits.consistency import with_graph
from engine.errors import MarkovError
from engine.model import REST, Model, Point, State


def next_id(model: Model) -> int:
    return max(model.ids, default=-1) + 1


def unused_names(model: Model) -> Iterator[str]:
    """Numbers that carry on from a numbered chain, otherwise A, B, ..., AA, AB, ..."""
    taken = set(model.names)
    if taken and all(name.isdecimal() and len(name) < 10 for name in taken):
        return map(str, count(max(map(int, taken)) + 1))
    words = ("".join(word) for size in count(1) for word in product(ascii_uppercase, repeat=size))
    return (word for word in words if word not in taken)


def add_states(model: Model, positions: Collection[Point]) -> Model:
    """New states go last. Each stays where it is until it is given a way out."""
    new = tuple(
        map(State, range(next_id(model), next_id(model) + len(positions)), unused_names(model))
    )
    loops = {(state.id, state.id): REST for state in new if model.kind is Kind.STEPS}
    grown = with_graph(model, {**model.edges, **loops}, model.states + new)
    return move_states(grown, dict(zip((state.id for state in new), positions, strict=True)))


def check_name(model: Model, state: int, name: str) -> str:
    """The name without stray spaces, if this state may have it."""
    name = " ".join(name.split())
    if not name:
        raise MarkovError("A state needs a name.")
    if any(other.name == name and other.id != state for other in model.states):
        raise MarkovError(f"Another state is named “{name}”.")
    return name


def rename_state(model: Model, state: int, name: str) -> Model:
    renamed = State(state, check_name(model, state, name))
    states = tuple(renamed if each.id == state else each for each in model.states)
    return replace(model, states=states)


def move_states(model: Model, positions: Mapping[int, Point]) -> Model:
    merged = {**model.layout.positions, **positions}
    return replace(model, layout=replace(model.layout, positions=merged))


def shift_states(model: Model, states: Collection[int], offset: complex) -> Model:
    old = {state: model.layout.positions[state] for state in states}
    return move_states(model, {s: (x + offset.real, y + offset.imag) for s, (x, y) in old.items()})


def start_at(model: Model, states: Collection[int]) -> Model:
    start = {state: Fraction(1, len(states)) for state in sorted(states)}
    return replace(model, setup=replace(model.setup, start=start, start_stationary=False))


def toggle_role(model: Model, states: Collection[int], role: Literal["targets", "avoid"]) -> Model:
    """Make states targets or avoided, or neither if they all are already. None is ever both."""
    setup, chosen = model.setup, frozenset(states)
    added = frozenset() if chosen <= getattr(setup, role) else chosen
    targets, avoid = setup.targets - chosen, setup.avoid - chosen
    if role == "targets":
        return replace(model, setup=replace(setup, targets=targets | added, avoid=avoid))
    return replace(model, setup=replace(setup, targets=targets, avoid=avoid | added))
