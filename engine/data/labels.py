"""Turns cells into states."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from engine import limits
from engine.arrays import Ints
from engine.data import words
from engine.data.dataset import MISSING, Categories
from engine.data.numbers import Style, read_numbers
from engine.errors import MarkovError
from engine.presentation.escaping import from_spreadsheet_text
from engine.presentation.numbers import formula_text

_FEW_LABELS = 200


@dataclass(frozen=True, eq=False)
class Labelling:
    """`merged` holds each group of spellings that became one state, the one kept first."""

    categories: Categories
    merged: tuple[tuple[str, ...], ...] = ()


def codes_of(texts: pl.Series, distinct: pl.Series) -> Ints:
    codes: Ints = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return codes


def natural_key(label: str) -> tuple[float, list[object], str]:
    """Numbers in order, then text with “step 2” before “step 10”."""
    is_number = re.fullmatch(r"-?\d{1,15}(\.\d+)?", label, re.ASCII)
    parts = re.split(r"([0-9]{1,18})", label.casefold())
    leading = float(label) if is_number else parts[1:2] and not parts[0] and float(parts[1])
    natural: list[object] = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return (leading if isinstance(leading, float) else np.inf), natural, label


def label(
    texts: pl.Series, name: str, missing: Collection[str], merge_case: bool, style: Style | None
) -> Labelling:
    """With a number `style`, 1.0 is the state 1. Digits alone stay as they are, so 01 is not 1."""
    distinct = texts.unique()
    if len(distinct) > max(_FEW_LABELS, 0.9 * len(texts)):
        raise MarkovError(
            f"Column “{name}” has {len(distinct):,} different values in {len(texts):,}, so there "
            "are no states that repeat. Choose another column."
        )
    limits.require_within(len(distinct), limits.STATES, "states")
    codes = codes_of(texts, distinct)
    spellings: list[str] = distinct.to_list()
    numbers = read_numbers(distinct, style).tolist() if style else [np.nan] * len(distinct)
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for index, (text, number) in enumerate(zip(spellings, numbers, strict=True)):
        if text and text not in missing:
            is_respelt = number == number and not (text.isascii() and text.isdecimal())
            text = spellings[index] = (
                formula_text(number + 0) if is_respelt else from_spreadsheet_text(text)
            )
            groups[words.case_key(text) if merge_case else text].append(index)
    if any(len(group) > 1 for group in groups.values()):
        counts = np.bincount(codes, minlength=len(spellings))
        for group in groups.values():
            group.sort(key=lambda x: (-counts[x], not spellings[x].islower(), spellings[x]))
    ordered = sorted(groups.values(), key=lambda group: natural_key(spellings[group[0]]))
    states = np.full(len(spellings), MISSING, np.int32)
    states[[x for group in ordered for x in group]] = np.repeat(
        np.arange(len(ordered)), [len(group) for group in ordered]
    )
    spelt = [tuple(dict.fromkeys(spellings[x] for x in group)) for group in ordered]
    categories = Categories(states[codes], tuple(group[0] for group in spelt))
    return Labelling(categories, tuple(group for group in spelt if len(group) > 1))


def only_used(codes: Ints, labels: Collection[str]) -> Categories:
    """Without the states that filters removed."""
    used = np.zeros(len(labels) + 1, dtype=bool)
    used[codes] = True
    kept = tuple(name for name, is_used in zip(labels, used.tolist(), strict=False) if is_used)
    if len(kept) == len(labels):
        return Categories(codes, kept)
    renumbered = np.append(np.cumsum(used[:-1]) - 1, MISSING).astype(np.int32)
    return Categories(renumbered[codes], kept)
