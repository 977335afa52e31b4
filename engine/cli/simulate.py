"""`markovlab simulate`: sample paths, written as they are made, and a summary of them."""

import argparse
import secrets
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from engine import limits
from engine.arrays import Floats, Ints
from engine.chain import Kind
from engine.cli.chain_source import add_chain_arguments, chosen_model
from engine.cli.output import print_blocks, print_json
from engine.counts.rule import CEILING, CEILING_TEXT
from engine.errors import MarkovError
from engine.files import write_atomically
from engine.model import Model
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.escaping import spreadsheet_text
from engine.presentation.numbers import counted
from engine.simulation.runs import Dynamics, Runs
from engine.simulation.setting import process_of, start_of

_VALUES_AT_ONCE = 1_000_000
_MOST_RUNS = 10_000_000
_MOST_STEPS = 10**13
_LISTED_COUNTS = 100_000
_SHOWN_RUNS, _SHOWN_STEPS = 5, 12


@dataclass(frozen=True, eq=False)
class _Piece:
    """Some runs from the `run`th, and their moves from the `step`th."""

    run: int
    step: int
    paths: Ints
    times: Floats | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    parser.add_argument("--steps", type=_count, required=True, metavar="N", help="jumps, for rates")
    parser.add_argument("--runs", type=_count, default=1, metavar="R", help="1 unless given")
    parser.add_argument("--seed", type=_count, metavar="S", help="the same seed, the same paths")
    parser.add_argument("--stationary", action="store_true", help="start from the long-run law")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.csv", help="write every step")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def _count(text: str) -> int:
    try:
        value = int(text) if text.isdecimal() else float(text)
        if value >= 0 and value == int(value):
            return int(value)
    except (ValueError, OverflowError):
        pass
    raise argparse.ArgumentTypeError(f"“{text}” is not a whole number, 0 or more")


def run(arguments: argparse.Namespace) -> None:
    if arguments.runs < 1:
        raise MarkovError("--runs must be 1 or more.")
    limits.require_within(arguments.runs, _MOST_RUNS, "runs")
    limits.require_within(arguments.runs * arguments.steps, _MOST_STEPS, "steps in all")
    model = chosen_model(arguments)
    if arguments.stationary:
        model = replace(model, setup=replace(model.setup, start_stationary=True))
    seed = secrets.randbelow(10**9) if arguments.seed is None else arguments.seed
    summary = _Summary(model, arguments.steps, arguments.runs, seed)
    pieces = summary.watch(_pieces(model, arguments.steps, arguments.runs, seed))
    if arguments.output:
        write_atomically(arguments.output, _csv(model, pieces))
    else:
        deque(pieces, maxlen=0)
    if arguments.json:
        print_json(summary.json())
    else:
        print_blocks(summary.blocks())


def _pieces(model: Model, steps: int, runs: int, seed: int) -> Iterator[_Piece]:
    """Whole runs if they are short, and otherwise one run at a time."""
    process = process_of(model)
    dynamics, start = Dynamics.of(process), start_of(model, process)
    together = max(1, _VALUES_AT_ONCE // (steps + 1))
    for first in range(0, runs, together):
        going = Runs(dynamics, start, runs, seed, slice(first, first + together))
        for done in range(0, max(steps, 1), _VALUES_AT_ONCE):
            yield _Piece(first, done, *going.move(min(steps - done, _VALUES_AT_ONCE)))


def _csv(model: Model, pieces: Iterator[_Piece]) -> Iterator[str]:
    """A run's rows end where it explodes, or in continuous time where it is absorbed."""
    import polars as pl

    names = pl.Series([spreadsheet_text(name) for name in model.names], dtype=pl.String)
    for piece in pieces:
        paths = piece.paths
        kept = np.ones(paths.shape, np.bool_) if piece.times is None else np.isfinite(piece.times)
        kept[:, 0] = piece.step == 0
        if model.kind is Kind.RULE:
            kept[:, 1:] = paths[:, :-1] < CEILING
        runs, steps = np.nonzero(kept)
        columns: dict[str, Any] = {"run": runs + piece.run + 1}
        columns |= (
            {"step": steps + piece.step} if piece.times is None else {"time": piece.times[kept]}
        )
        columns["state"] = paths[kept] if model.kind is Kind.RULE else names.gather(paths[kept])
        yield pl.DataFrame(columns).write_csv(include_header=piece.run == piece.step == 0)


class _Summary:
    def __init__(self, model: Model, steps: int, runs: int, seed: int) -> None:
        self._model, self._steps, self._runs, self._seed = model, steps, runs, seed
        self._is_rule = model.kind is Kind.RULE
        self._time_in = np.zeros(len(model.names) or _LISTED_COUNTS + 1)
        self._final = np.zeros(runs, np.int64)
        self._openings: list[Ints] = []

    def watch(self, pieces: Iterator[_Piece]) -> Iterator[_Piece]:
        for piece in pieces:
            paths = piece.paths
            self._final[piece.run : piece.run + len(paths)] = paths[:, -1]
            if piece.step == 0:
                self._openings += list(
                    paths[: _SHOWN_RUNS - len(self._openings), :_SHOWN_STEPS].copy()
                )
            visited, weights = paths[:, 1:], None
            if piece.times is not None:
                with np.errstate(invalid="ignore"):
                    held = np.diff(piece.times)
                visited, weights = paths[:, :-1], np.nan_to_num(held, posinf=0).ravel()
            size = self._time_in.size
            self._time_in += np.bincount(np.minimum(visited, size - 1).ravel(), weights, size)
            yield piece

    def _name(self, state: int) -> str:
        if not self._is_rule:
            return self._model.names[state]
        return "exploded" if state == CEILING else str(state)

    def _shares(self) -> dict[str, float]:
        shares = self._time_in / (self._time_in.sum() or 1)
        found = {
            self._name(state): float(shares[state]) for state in np.flatnonzero(shares).tolist()
        }
        if self._is_rule and shares[-1]:
            found[f"{_LISTED_COUNTS} or more"] = found.pop(str(_LISTED_COUNTS))
        return found

    def _endings(self) -> dict[str, int]:
        states, runs = np.unique(self._final, return_counts=True)
        return dict(zip(map(self._name, states.tolist()), runs.tolist(), strict=True))

    def json(self) -> dict[str, object]:
        sizes = {"steps": self._steps, "runs": self._runs, "seed": self._seed}
        return {**sizes, "time_share": self._shares(), "final": self._endings()}

    def blocks(self) -> list[Block]:
        timed, shares, endings = self._model.kind is Kind.RATES, self._shares(), self._endings()
        moves = counted(self._steps, "jump" if timed else "step")
        blocks: list[Block] = [
            Text(f"{counted(self._runs, 'run')} of {moves}, seed {self._seed}.", "answer")
        ]
        more = " …" if self._steps >= _SHOWN_STEPS else ""
        for number, path in enumerate(self._openings, 1):
            blocks.append(Text(f"Run {number}: {' → '.join(map(self._name, path.tolist()))}{more}"))
        if self._is_rule and "exploded" in endings:
            exploded = counted(endings["exploded"], "run")
            blocks.append(Text(f"{exploded} exploded, and stopped at {CEILING_TEXT}."))
        for title, heading, values in (
            ("Time in each state" + " before any absorption" * timed, "share of time", shares),
            ("Where the runs ended", "runs ending there", endings),
        ):
            columns = [Column("state", list(values)), Column(heading, list(values.values()))]
            blocks.append(Table(title, columns))
        return blocks
