"""The `.fit` file: the Data tab's set-up as versioned JSON. It points to the data, or holds it
if that was pasted."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from engine import files
from engine.data.catalogue import DATASETS
from engine.data.dataset import Question, ValueKind
from engine.data.recipe import TESTS, ColumnType, Derived, Filter, Form, Reading, Recipe, Shape
from engine.data.setup import Choice, DataSetup, Value
from engine.errors import MarkovError
from engine.json_text import Field, parse_json, readable, require_format

SUFFIX = ".fit"
FORMAT = "markovlab-fit"
VERSION = 1

_Read = TypeVar("_Read")


def save_setup(setup: DataSetup, path: Path) -> None:
    recipe = asdict(setup.recipe)
    del recipe["source"]
    recipe["reading"] = _given(recipe["reading"])
    document = {
        "format": FORMAT,
        "version": VERSION,
        "data": _source_record(setup.recipe.source, path),
        **_given(recipe),
        "models": [
            {"name": each.name, "options": dict(each.options), "prior": each.prior}
            for each in setup.models
        ],
        "settings": dict(setup.settings),
    }
    files.write_atomically(path, readable(document) + "\n")


def _given(record: dict[str, object]) -> dict[str, object]:
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in record.items()
        if value is not None
    }


def _source_record(source: Path | str, beside: Path) -> dict[str, str]:
    """Both paths are kept, so the set-up may move with its data or without it."""
    if isinstance(source, str):
        return {"text": source}
    if source.parent == DATASETS:
        return {"bundled": source.name}
    source, folder = source.resolve(), beside.resolve().parent
    near = os.path.relpath(source, folder) if source.anchor == folder.anchor else source
    return {"file": Path(near).as_posix(), "full_path": source.as_posix()}


def open_setup(path: Path) -> DataSetup:
    text = files.decode(files.read_bytes(path))
    try:
        document = parse_json(text)
        require_format(document, FORMAT, VERSION, "a Markov Lab set-up")
        models = tuple(map(_choice, document["models"].items()))
        return DataSetup(_recipe(document, path), models, _values(document["settings"]))
    except MarkovError as error:
        raise MarkovError(f"{path.name}: {error}") from None


def _optional(field: Field, read: Callable[[Field], _Read]) -> _Read | None:
    return read(field) if field else None


def _source(record: Field, beside: Path) -> Path | str:
    if record["text"]:
        return record["text"].text()
    if record["bundled"]:
        return DATASETS / record["bundled"].choice([each.name for each in DATASETS.iterdir()])
    name = record["file"].text()
    for place in (
        beside.parent / name,
        Path(record["full_path"].text(name)),
        beside.parent / Path(name).name,
    ):
        if os.path.isfile(place):  # noqa: PTH113 - Path.is_file raises on an overlong name.
            return place.resolve()
    raise MarkovError(f"Its data file, {name}, is not there. Put it in the same folder.")


def _recipe(document: Field, path: Path) -> Recipe:
    def text(key: str) -> str | None:
        return _optional(document[key], Field.text)

    wide = [each.text() for each in document["wide"].items()]
    if len(wide) not in (0, 2):
        raise document["wide"].wrong("the first and last column")
    return Recipe(
        _source(document["data"], path),
        reading=_reading(document["reading"]),
        derived=tuple(
            Derived(each["name"].text(), each["formula"].formula())
            for each in document["derived"].items()
        ),
        filters=tuple(
            Filter(each["column"].text(), each["test"].choice(TESTS), each["value"].formula())
            for each in document["filters"].items()
        ),
        shape=_optional(document["shape"], lambda field: field.choice(list(Shape))),
        question=_optional(document["question"], lambda field: field.choice(list(Question))),
        kind=_optional(document["kind"], lambda field: field.choice(list(ValueKind))),
        column=text("column"),
        id=text("id"),
        time=text("time"),
        x=text("x"),
        x_is_time=_optional(document["x_is_time"], Field.flag),
        wide=(wide[0], wide[1]) if wide else None,
        origin=text("origin"),
        count=text("count"),
        end=_optional(document["end"], Field.flag),
    )


def _reading(record: Field) -> Reading:
    return Reading(
        _optional(record["form"], lambda field: field.choice(list(Form))),
        _optional(record["sheet"], Field.text),
        _optional(record["separator"], Field.text),
        _optional(record["header"], lambda field: field.whole(0, 10**9)),
        _optional(record["decimal"], lambda field: field.choice((".", ","))),
        _optional(record["day_first"], Field.flag),
        _optional(record["missing"], lambda field: tuple(map(Field.formula, field.items()))),
        {name: each.choice(list(ColumnType)) for name, each in record["types"].entries().items()},
        record["merge_case"].flag(True),
    )


def _choice(record: Field) -> Choice:
    prior = record["prior"].number() if record["prior"] else 1.0
    if prior < 0:
        raise record["prior"].wrong("0 or more")
    return Choice(record["name"].text(), _values(record["options"]), prior)


def _values(record: Field) -> dict[str, Value]:
    entries = record.entries()
    for field in entries.values():
        if isinstance(field.value, list | dict):
            raise field.wrong("a number, text, true or false")
    return {key: field.value for key, field in entries.items()}
