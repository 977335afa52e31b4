"""Keeps the rest of a model in step with its states and edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from engine import limits
from engine.errors import LimitError
from engine.model import Edge, Layout, Model, State, is_drawable

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def with_graph(
    model: Model, edges: Mapping[Edge, str], states: tuple[State, ...] | None = None
) -> Model:
    """Replace the edges and states, dropping whatever referred to those that have gone."""
    states = model.states if states is None else states
    if not is_drawable(len(states), len(edges)):
        raise LimitError(
            f"The diagram holds up to {limits.DRAWN_STATES:,} states and {limits.DRAWN_EDGES:,} "
            "edges. Open a larger chain from a file."
        )
    ids = dict.fromkeys(state.id for state in states)
    setup, start = model.setup, _kept(model.setup.start, ids)
    return replace(
        model,
        states=states,
        edges=edges,
        layout=Layout(_kept(model.layout.positions, ids), _kept(model.layout.bends, edges)),
        rewards=tuple(
            replace(reward, states=_kept(reward.states, ids), edges=_kept(reward.edges, edges))
            for reward in model.rewards
        ),
        setup=replace(
            setup,
            start=start if any(start.values()) else {},
            targets=setup.targets.intersection(ids),
            avoid=setup.avoid.intersection(ids),
        ),
    ).with_used_parameters()


def _kept(values: Mapping[_Key, _Value], keys: Mapping[_Key, object]) -> Mapping[_Key, _Value]:
    if values.keys() <= keys.keys():
        return values
    return {key: value for key, value in values.items() if key in keys}
