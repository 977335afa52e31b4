"""A distribution's parameters, and the text that fixes some of them, such as "n=10, p=1/2"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.fitting.protocol import Value
from engine.presentation.numbers import listed


class Domain(Enum):
    REAL = "a finite number"
    POSITIVE = "above 0"
    PROBABILITY = "from 0 to 1"
    WHOLE = "a whole number, 1 or more"

    def holds(self, value: float) -> bool:
        if not math.isfinite(value):
            return False
        if self is Domain.PROBABILITY:
            return 0 <= value <= 1
        if self is Domain.WHOLE:
            return value >= 1 and value.is_integer()
        return self is Domain.REAL or value > 0


@dataclass(frozen=True)
class Parameter:
    """`key` is what the user types, and `aliases` are its other spellings."""

    key: str
    label: str
    domain: Domain = Domain.REAL
    aliases: tuple[str, ...] = ()

    def checked(self, given: Value) -> float:
        value = float(evaluate(parse(given)) if isinstance(given, str) else given or 0)
        if not self.domain.holds(value):
            raise MarkovError(f"{self.label} must be {self.domain.value}, not {value:g}.")
        return value


def assignments(text: str, parameters: Sequence[Parameter]) -> dict[str, float]:
    """Read "name=value, name=value"."""
    spellings = {name: each for each in parameters for name in (*each.aliases, each.key)}
    found: dict[str, float] = {}
    for part in filter(None, map(str.strip, text.replace(";", ",").split(","))):
        name, equals, value = map(str.strip, part.partition("="))
        if not equals or name not in spellings:
            keys = [each.key for each in parameters]
            hint = f"Write it as {keys[0]}=1. The parameters are {listed(keys)}." if keys else ""
            raise MarkovError(f"“{part}” does not fix a parameter. {hint}".strip())
        found[spellings[name].key] = spellings[name].checked(value)
    return found
