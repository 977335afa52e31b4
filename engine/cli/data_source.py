"""The arguments that say which data a command works on."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.data.dataset import Question, ValueKind
from engine.data.recipe import Derived, Filter, Form, Recipe, Shape
from engine.data.separators import SEPARATORS
from engine.data.setup import DataSetup
from engine.data.setup_file import SUFFIX, open_setup
from engine.errors import MarkovError
from engine.files import decode

_TESTS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "~": "contains"}
_FILTER = re.compile(r"(.+?)\s*(==|!=|<=|>=|[=≠<≤>≥~])\s*(.*)", re.DOTALL)
_SEPARATORS = {name: separator for separator, name in SEPARATORS.items()} | {"\\t": "\t"}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, help=f"a table, a text, a saved {SUFFIX} set-up, or - for standard input"
    )
    roles = parser.add_argument_group("what the columns are for (guessed if not given)")
    values = roles.add_mutually_exclusive_group()
    values.add_argument("--column", metavar="NAME", help="the values, the paths or y")
    values.add_argument("--wide", metavar="FIRST:LAST", help="the columns of one sequence a row")
    add = roles.add_argument
    add("--id", metavar="NAME", help='which sequence a row belongs to, or "" for none')
    add("--time", metavar="NAME", help='the order of the rows, or "" for the file\'s order')
    add("--x", metavar="NAME", help="what the values depend on")
    add("--from", dest="origin", metavar="NAME", help="the state moved from, to --column")
    add("--count", metavar="NAME", help="how often a pair or a path occurred")
    add("--as", dest="kind", type=ValueKind, choices=list(ValueKind), help="what the values are")
    add("--question", type=Question, choices=list(Question), help="what to ask of them")
    add("--layout", dest="shape", type=Shape, choices=list(Shape), help="how rows hold them")
    add("--end", action=argparse.BooleanOptionalAction, help="close each sequence with (end)")
    add("--derive", action="append", default=[], metavar="NAME=FORMULA", help="add a column")
    add("--filter", action="append", default=[], metavar="TEST", help="keep rows, as in year>=1990")
    add = parser.add_argument_group("how to read the file (guessed if not given)").add_argument
    add("--read-as", dest="form", type=Form, choices=list(Form), help="a table, or one long run")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--separator", metavar="MARK", help=f"a character, or {', '.join(list(_SEPARATORS)[:-1])}")
    add("--header", type=int, metavar="LINE", help="the line of column names, or 0 for none")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    add("--day-first", action="store_const", const=True, help="01/02 is 1 February")
    add(
        "--month-first", dest="day_first", action="store_const", const=False, help="it is 2 January"
    )
    add("--missing", action="append", metavar="MARK", help="replaces the usual marks, such as NA")
    add(
        "--keep-case", dest="merge_case", action="store_const", const=False, help="Rain is not rain"
    )


def chosen_setup(arguments: argparse.Namespace) -> DataSetup:
    path: Path = arguments.data
    if path.suffix.lower() == SUFFIX:
        setup = open_setup(path)
    else:
        setup = DataSetup(Recipe(decode(sys.stdin.buffer.read()) if str(path) == "-" else path))

    def given(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    reading = given("form", "sheet", "separator", "header", "decimal", "day_first", "merge_case")
    if arguments.separator in _SEPARATORS:
        reading["separator"] = _SEPARATORS[arguments.separator]
    if arguments.missing is not None:
        reading["missing"] = tuple(arguments.missing)
    roles = given(
        "column", "id", "time", "x", "origin", "count", "kind", "question", "shape", "end"
    )
    if arguments.wide is not None:
        roles["wide"] = _span(arguments.wide)
    recipe = replace(
        setup.recipe,
        reading=replace(setup.recipe.reading, **reading),
        derived=(*setup.recipe.derived, *map(Derived.from_text, arguments.derive)),
        filters=(*setup.recipe.filters, *map(_filter, arguments.filter)),
        **roles,
    )
    return replace(setup, recipe=recipe)


def _span(text: str) -> tuple[str, str]:
    first, _, second = (part.strip() for part in text.partition(":"))
    if not (first and second):
        raise MarkovError(f"--wide needs FIRST:LAST, not “{text}”.")
    return first, second


def _filter(text: str) -> Filter:
    if not (match := _FILTER.fullmatch(text)):
        raise MarkovError(
            f"--filter needs a column, one of = != < <= > >= ~ and a value, not “{text}”."
        )
    return Filter(match[1], _TESTS.get(match[2], match[2]), match[3])
