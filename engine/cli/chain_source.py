"""The arguments that say which chain a command works on."""

import argparse
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from engine.chain import Kind
from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.formats import read_model
from engine.model import Model
from engine.start import read_start


def add_chain_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", type=Path, help="a chain file, matrix or edge list")
    source.add_argument("--rule", metavar="TEXT", help="a count model: the next value of X")
    parser.add_argument("--start", metavar="STATE", help='a state, a count, or "a: 1/2, b: 1/2"')
    add_reading_arguments(parser)


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter"
    )
    parser.add_argument("--transpose", action="store_true", help="columns are the from-states")


def chosen_model(arguments: argparse.Namespace) -> Model:
    """The model that the arguments name. What the reader mended goes to standard error."""
    values = dict(map(_assignment, arguments.set))
    if getattr(arguments, "rule", None) is not None:
        model = Model(Kind.RULE, rule=arguments.rule).with_used_parameters()
        if unset := [name for name in model.values if name not in values]:
            raise MarkovError(f"“{unset[0]}” has no value. Add --set {unset[0]}=VALUE.")
    else:
        opened = read_model(arguments.file, transpose=arguments.transpose)
        if opened.looks_transposed:
            raise MarkovError(f"{opened.notes[0]} Add --transpose.")
        model = opened.model
        for note in opened.notes:
            print(f"note: {note}", file=sys.stderr)
    model = model.with_values(values)
    if getattr(arguments, "start", None) is None:
        return _moving_start(model) if getattr(arguments, "rule", None) is not None else model
    start = read_start(model, arguments.start)
    return replace(model, setup=replace(model.setup, start=start, start_stationary=False))


def _moving_start(model: Model) -> Model:
    """A rule starts at 0, unless nothing could ever happen from there."""
    from engine.counts.law import is_stuck
    from engine.counts.rule import Rule

    if not is_stuck(Rule.from_model(model), 0)[0]:
        return model
    print("note: Nothing moves at 0, so the start is 1. Use --start for another.", file=sys.stderr)
    return replace(model, setup=replace(model.setup, start={1: Fraction(1)}))


def _assignment(text: str) -> tuple[str, Fraction]:
    name, equals, formula = text.partition("=")
    if not equals:
        raise MarkovError(f"--set needs NAME=VALUE, not “{text}”.")
    try:
        return name.strip(), Fraction(evaluate(parse(formula)))
    except MarkovError as error:
        raise MarkovError(f"--set {text}: {error}") from None
