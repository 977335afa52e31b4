"""Copying part of a chain, and pasting it into the same chain or another."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from engine.edits.consistency import with_graph
from engine.edits.kinds import with_kind
from engine.edits.removal import remove
from engine.edits.states import next_id
from engine.layout import clear_offset
from engine.model import Edge, Layout, Model, Reward, Setup, State


def fragment(model: Model, states: Collection[int]) -> Model:
    """These states and the edges among them, as a chain of their own."""
    part = remove(model, set(model.ids) - set(states))
    return replace(part, setup=Setup(), title="", description="", source=None)


def paste(model: Model, part: Model, centre: complex | None = None) -> Model:
    """Add a laid-out fragment around `centre`, or as near as there is room, by default below.

    Its states go last, renamed where they clash.
    """
    part, _ = with_kind(part, model.kind)
    ids = dict(zip(part.ids, count(next_id(model))))

    def renumbered(edge: Edge) -> Edge:
        return ids[edge[0]], ids[edge[1]]

    taken, states = set(model.names), []
    for state in part.states:
        numbered = (f"{state.name} {number}" for number in count(2))
        name = (
            next(each for each in numbered if each not in taken)
            if state.name in taken
            else state.name
        )
        taken.add(name)
        states.append(State(ids[state.id], name))
    spots = {ids[state]: complex(*point) for state, point in part.layout.positions.items()}
    offset = 0j if centre is None else centre - sum(spots.values()) / max(len(spots), 1)
    offset = clear_offset(model, list(spots.values()), offset)
    positions = {state: ((z + offset).real, (z + offset).imag) for state, z in spots.items()}
    bends = {renumbered(edge): bend for edge, bend in part.layout.bends.items()}
    rewards = {reward.name: reward for reward in model.rewards}
    for reward in part.rewards:
        own = rewards.get(reward.name, Reward(reward.name, discount=reward.discount))
        rewards[reward.name] = replace(
            own,
            states={**own.states, **{ids[state]: text for state, text in reward.states.items()}},
            edges={**own.edges, **{renumbered(edge): text for edge, text in reward.edges.items()}},
        )
    joined = replace(
        model,
        parameters=(*model.parameters, *(p for p in part.parameters if p.name not in model.values)),
        rewards=tuple(rewards.values()),
        layout=Layout({**model.layout.positions, **positions}, {**model.layout.bends, **bends}),
    )
    edges = {renumbered(edge): formula for edge, formula in part.edges.items()}
    return with_graph(joined, {**model.edges, **edges}, (*model.states, *states))
