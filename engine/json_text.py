"""Versioned JSON files that people can read, and whose faults are named by their place."""

import json
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

from engine.errors import FormulaError, MarkovError
from engine.expressions import evaluate, parse

_Choice = TypeVar("_Choice", bound=str)
_LINE_WIDTH = 100
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def readable(value: object, indent: str = "") -> str:
    """JSON with one line for each item of a list of records."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        records = [inner + readable(item, inner) for item in value]
        return "[\n" + ",\n".join(records) + f"\n{indent}]"
    line = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, dict) or (indent and len(line) <= _LINE_WIDTH):
        return _HALF_CHARACTER.sub("\ufffd", line)
    fields = [f"{inner}{readable(key)}: {readable(item, inner)}" for key, item in value.items()]
    return "{\n" + ",\n".join(fields) + f"\n{indent}}}"


def without_empty(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


@dataclass(frozen=True)
class Field:
    """A value in a JSON document. An absent one is None, and reads as its default or as empty."""

    value: Any
    place: str = ""

    def wrong(self, wanted: str) -> MarkovError:
        if self.value is None:
            return MarkovError(f"{self.place or 'The content'} is missing. It should be {wanted}.")
        kinds: dict[type, str] = {dict: "a record", list: "a list"}
        shown = kinds.get(type(self.value)) or readable(self.value)[:60]
        return MarkovError(f"{self.place or 'The content'} should be {wanted}, not {shown}.")

    def _typed(self, kinds: tuple[type, ...], wanted: str, default: Any) -> Any:
        if self.value is None and default is not None:
            return default
        if type(self.value) not in kinds:
            raise self.wrong(wanted)
        return self.value

    def __getitem__(self, key: str) -> "Field":
        record = self._typed((dict,), "a record in { }", {})
        return Field(record.get(key), f"{self.place}.{key}" if self.place else key)

    def __bool__(self) -> bool:
        return self.value is not None

    def items(self) -> list["Field"]:
        listed = self._typed((list,), "a list in [ ]", [])
        return [Field(item, f"{self.place}[{index}]") for index, item in enumerate(listed)]

    def entries(self) -> dict[str, "Field"]:
        return {
            Field(key, self.place).text(): self[key] for key in self._typed((dict,), "a record", {})
        }

    def text(self, default: str | None = None) -> str:
        text: str = self._typed((str,), "text", default)
        return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)

    def formula(self, default: str | None = None) -> str:
        """Text, or a number that was written without quotes."""
        return str(self.value) if type(self.value) in (int, float) else self.text(default)

    def flag(self, default: bool = False) -> bool:
        return bool(self._typed((bool,), "true or false", default))

    def whole(self, least: int = 0, most: int = 2**63 - 1, default: int | None = None) -> int:
        wanted = f"a whole number from {least:,}" + (f" to {most:,}" if most < 10**12 else " up")
        number: int = self._typed((int,), wanted, default)
        if not least <= number <= most:
            raise self.wrong(wanted)
        return number

    def number(self, largest: float = 1e300) -> float:
        number = self._typed((int, float), "a number", None)
        if abs(number) > largest or math.isnan(number):
            raise self.wrong(f"a number no larger than {largest:g}")
        return float(number)

    def fraction(self, default: Fraction | None = None) -> Fraction:
        if self.value is None and default is not None:
            return default
        try:
            return Fraction(evaluate(parse(self.formula())))
        except FormulaError:
            raise self.wrong("a number such as 0.25 or 1/3") from None

    def choice(self, choices: Collection[_Choice], default: _Choice | None = None) -> _Choice:
        text = self.text(default)
        for choice in choices:
            if choice == text:
                return choice
        raise self.wrong("one of " + ", ".join(choices))


def parse_json(text: str) -> Field:
    try:
        return Field(json.loads(text))
    except json.JSONDecodeError as error:
        raise MarkovError(
            f"The file is damaged at line {error.lineno:,}, column {error.colno:,}: "
            f"{error.msg.removesuffix(' at')}."
        ) from None
    except (ValueError, RecursionError):
        raise MarkovError(
            "The file is damaged: it is nested too deeply, or a number is too long."
        ) from None


def require_format(document: Field, name: str, newest: int, what: str) -> None:
    if not isinstance(document.value, dict) or document["format"].value != name:
        raise MarkovError(f'This is not {what}: it has no "format": "{name}".')
    if (version := document["version"].whole(1)) > newest:
        raise MarkovError(
            f"This was saved by a newer Markov Lab, in version {version} of the format, and this "
            f"one reads up to version {newest}. Update Markov Lab to open it."
        )
