"""`markovlab fit`: compare models of a data file."""

import argparse
import sys
from collections import deque
from dataclasses import replace
from pathlib import Path

from engine.cli.data_source import add_data_arguments, chosen_setup
from engine.cli.output import print_blocks, print_json
from engine.data.loading import load
from engine.data.setup import Choice
from engine.errors import MarkovError
from engine.fitting import registry
from engine.fitting.comparison import Comparison, compare
from engine.fitting.hypothesis import Hypothesis
from engine.fitting.markov.estimates import PSEUDO_COUNT
from engine.fitting.plan import Plan
from engine.fitting.significance import bootstrapping, hypotheses, significance_blocks
from engine.fitting.summary import summary_blocks, summary_json
from engine.presentation.blocks import Text

_MOST_REPLICATES = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_arguments(parser)
    add = parser.add_argument
    add(
        "--model", action="append", metavar="NAME", help="a model such as markov:2; repeat for more"
    )
    add("--prior", action="append", type=float, metavar="W", help="one prior weight for each model")
    holdout = parser.add_mutually_exclusive_group().add_argument
    holdout("--folds", type=int, metavar="K", help="folds of cross-validation (5)")
    holdout("--split", type=float, metavar="SHARE", help="hold out this share once instead")
    add("--seed", type=int, metavar="S", help="for the folds and the bootstrap (1)")
    add("--pseudo-count", type=float, metavar="A", help="smooth by this count, not a tuned one")
    add("--tests", action="store_true", help="add the likelihood-ratio tests")
    add("--bootstrap", type=int, metavar="N", help="also bootstrap the tests that need it")
    add("-o", "--output", type=Path, metavar="BEST.chain", help="save the recommended chain")
    add("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    setup = chosen_setup(arguments)
    plan = _plan(arguments, Plan.from_setup(setup))
    if arguments.bootstrap is not None and not 1 <= arguments.bootstrap <= _MOST_REPLICATES:
        raise MarkovError(f"--bootstrap needs from 1 to {_MOST_REPLICATES:,} replicates.")
    loaded = load(setup.recipe, _uses(plan))
    comparison = compare(loaded.dataset, plan)
    if not any(row.score for row in comparison.rows):
        reasons = " ".join(f"{row.title}: {row.failure}" for row in comparison.rows[:3])
        raise MarkovError(f"No model could be fitted. {reasons}")
    tests = _tests(arguments, comparison)
    saved = _save(comparison, arguments.output) if arguments.output else []
    for note in (*loaded.report.notes, *saved):
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        extra = {} if tests is None else {"tests": list(map(_test_json, tests))}
        print_json(summary_json(comparison) | extra)
    else:
        extras = [] if tests is None else significance_blocks(tests)
        print_blocks([Text(loaded.report.summary), *summary_blocks(comparison), *extras])


def _plan(arguments: argparse.Namespace, plan: Plan) -> Plan:
    candidates = tuple(map(Choice, arguments.model)) if arguments.model else plan.candidates
    if arguments.prior:
        if len(arguments.prior) != len(candidates):
            raise MarkovError("Give one --prior for each --model, in the same order.")
        weighted = zip(candidates, arguments.prior, strict=True)
        candidates = tuple(replace(each, prior=prior) for each, prior in weighted)
    given = {
        "folds": arguments.folds if arguments.split is None else 1,
        "share": arguments.split,
        "seed": arguments.seed,
    }
    holdout = replace(plan.holdout, **{k: value for k, value in given.items() if value is not None})
    smoothing = {} if arguments.pseudo_count is None else {PSEUDO_COUNT.key: arguments.pseudo_count}
    return Plan(candidates, {**plan.shared, **smoothing}, holdout)


def _uses(plan: Plan) -> registry.Uses:
    names = [each.name for each in plan.candidates]
    for name in names:
        # A misspelt model is refused before a large file is read.
        registry.create(name)
    uses = registry.common_uses(names)
    if names and not uses:
        raise MarkovError(
            f"{', '.join(names)} cannot share a table: they answer different questions, or some "
            "give densities and others probabilities."
        )
    return uses


def _tests(arguments: argparse.Namespace, comparison: Comparison) -> list[Hypothesis] | None:
    if not (arguments.tests or arguments.bootstrap):
        return None
    stages = deque([hypotheses(comparison)], maxlen=1)
    if arguments.bootstrap:
        stages.extend(bootstrapping(stages[0], comparison.plan.holdout.seed, arguments.bootstrap))
    return stages.pop()


def _test_json(test: Hypothesis) -> dict[str, object]:
    return {
        "test": test.title,
        "statistic": test.statistic,
        "degrees_of_freedom": test.freedom,
        "p": test.p,
        "method": test.method,
        "sentence": test.sentence,
    }


def _save(comparison: Comparison, path: Path) -> list[str]:
    from engine.fitting.chosen import opened
    from engine.formats import write_model

    preferred = [comparison.favourite, *(row for row in comparison.ranking if row.sound)]
    row = next((row for row in preferred if row and row.family and row.family.opens), None)
    if row is None:
        raise MarkovError(f"None of these models is a chain, so {path} was not written.")
    opening = opened(comparison, row)
    notes = write_model(opening.model, path)
    which = "" if row is comparison.favourite else ", the best of those that are chains"
    return [f"{path} holds {row.title}{which}.", *opening.notes, *notes]
