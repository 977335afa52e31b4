"""The lists of features that the menu offers for a dataset."""

import re

import numpy as np

from engine.data.dataset import Categories, Dataset
from engine.fitting.curves.features import quoted, raw

# The cycles that a unit of time suggests, longest first: a period, and how a formula writes it.
_CYCLES = {
    "year": ((1, ""), (7 / 365.25, "*365.25/7"), (1 / 365.25, "*365.25")),
    "month": ((12, "/12"),),
    "week": ((52.18, "/52.18"),),
    "day": ((365.25, "/365.25"), (7, "/7"), (1, "")),
    "hour": ((24, "/24"),),
}
_SEASON = re.compile(r"sin\((2\*pi\*.+)\)[,+]cos\(\1\)(?:[,+]([\w.]+|`[^`]+`))?")
_MOST_LEVELS, _MOST_OFFERED = 30, 6


def season(data: Dataset) -> tuple[str, bool]:
    """The features of a season, and whether the times are fine and long enough to show one."""
    x = raw(data.columns[data.x])
    span, cycles = np.ptp(x), _CYCLES.get(data.time_unit, ((1, ""),))
    step = span / len(np.unique(x)) if data.x_is_time else np.inf
    visible = [text for period, text in cycles if 3 * step <= period <= span / 1.5]
    angle = f"2*pi*{quoted(data.x)}{visible[0] if visible else cycles[0][1]}"
    return f"sin({angle}), cos({angle})", bool(visible)


def title(features: str) -> str:
    match = _SEASON.fullmatch(features.replace(" ", ""))
    if match and not match[2]:
        return "Season"
    return "Season + trend" if match and match[2] in match[1] else features


def with_other_columns(data: Dataset) -> list[tuple[str, str]]:
    """Features and titles: a line with each other column, and a line for each category."""
    x, found = quoted(data.x), []
    others = [(name, column) for name, column in data.columns.items() if name != data.x]
    texts = [
        n for n, c in others if isinstance(c, Categories) and 1 < len(c.labels) <= _MOST_LEVELS
    ]
    numbers = [name for name, column in others if not isinstance(column, Categories)]
    for name in [*texts, *numbers][:_MOST_OFFERED]:
        found.append((f"{x}, {quoted(name)}", f"{data.x} and {name}"))
        found.append(
            (f"{x}, {quoted(name)}, {x}*{quoted(name)}", f"{data.x} and {name}, interacting")
        )
    return found
