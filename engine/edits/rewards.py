"""Adding, naming and filling in rewards."""

import re
from dataclasses import replace
from itertools import count
from typing import Any

from engine.errors import MarkovError
from engine.expressions import evaluate, names, parse
from engine.model import Edge, Model, Reward

MOST_REWARDS = 20
_AMOUNT = re.compile(r"=?(-?)([£$€]?)\s*((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)")


def add_reward(model: Model) -> Model:
    if len(model.rewards) >= MOST_REWARDS:
        raise MarkovError(f"A chain can have at most {MOST_REWARDS} rewards.")
    taken = {reward.name for reward in model.rewards}
    candidates = ("cost" if number == 1 else f"reward {number}" for number in count(1))
    name = next(each for each in candidates if each not in taken)
    return replace(model, rewards=(*model.rewards, Reward(name)))


def remove_reward(model: Model, index: int) -> Model:
    kept = model.rewards[:index] + model.rewards[index + 1 :]
    return replace(model, rewards=kept).with_used_parameters()


def rename_reward(model: Model, index: int, name: str) -> Model:
    name = name.strip()
    if not name:
        raise MarkovError("A reward needs a name.")
    if any(each.name == name for each in model.rewards if each is not model.rewards[index]):
        raise MarkovError(f"There is already a reward named “{name}”.")
    return _changed(model, index, name=name)


def set_discount(model: Model, index: int, formula: str) -> Model:
    tree = parse(formula.strip() or "0")
    if not names(tree) and "%" not in formula and (rate := evaluate(tree)) >= 1:
        raise MarkovError(f"That is {float(100 * rate):g}% a step. Write {formula}% for per cent.")
    return _changed(model, index, discount=formula.strip() or "0")


def set_value(model: Model, index: int, place: int | Edge, formula: str) -> Model:
    """An empty formula clears the value of this state or transition."""
    field = "edges" if isinstance(place, tuple) else "states"
    values = {at: text for at, text in getattr(model.rewards[index], field).items() if at != place}
    if formula := _plain_amount(formula.strip()):
        parse(formula)
        values[place] = formula
    return _changed(model, index, **{field: values})


def _plain_amount(formula: str) -> str:
    """Money as people write it, such as £11,285.50, without its sign and its commas."""
    if not (amount := _AMOUNT.fullmatch(formula)):
        return formula
    minus, currency, digits = amount.groups()
    if digits.count(",") == 1 and "." not in digits and currency not in ("£", "$"):
        raise MarkovError(
            f"“{formula}” can be read two ways. "
            f"Write {digits.replace(',', '')} or {digits.replace(',', '.')}."
        )
    return minus + digits.replace(",", "")


def _changed(model: Model, index: int, **fields: Any) -> Model:
    rewards = list(model.rewards)
    rewards[index] = replace(rewards[index], **fields)
    return replace(model, rewards=tuple(rewards)).with_used_parameters()
