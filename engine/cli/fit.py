"""`markovlab fit`: compare models of a data file."""

import argparse
import math
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.cli.data_source import add_data_arguments, chosen_setup
from engine.cli.output import print_blocks, print_json
from engine.data.dataset import Dataset, Question
from engine.data.loading import load
from engine.data.setup import Choice
from engine.errors import MarkovError
from engine.expressions import evaluate, parse
from engine.fitting import registry
from engine.fitting.comparison import Comparison, compare
from engine.fitting.hypothesis import Hypothesis
from engine.fitting.markov.estimates import PSEUDO_COUNT
from engine.fitting.plan import NEW_VALUE, Plan, with_companions
from engine.fitting.protocol import Setting, Value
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
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="a model's setting")
    add("--classify", type=float, metavar="VALUE", help="which model a new value came from")
    add("--tests", action="store_true", help="add the likelihood-ratio tests")
    add("--bootstrap", type=int, metavar="N", help="also bootstrap the tests that need it")
    add("-o", "--output", type=Path, metavar="BEST.chain", help="save the recommended chain")
    add("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> None:
    setup = chosen_setup(arguments)
    plan = _plan(arguments, Plan.from_setup(setup))
    if arguments.bootstrap is not None and not 1 <= arguments.bootstrap <= _MOST_REPLICATES:
        raise MarkovError(f"--bootstrap needs from 1 to {_MOST_REPLICATES:,} replicates.")
    if not 0 <= (arguments.pseudo_count or 0) < math.inf:
        raise MarkovError("--pseudo-count must be 0 or more.")
    loaded = load(setup.recipe, _uses(plan))
    if arguments.classify is not None and loaded.dataset.question is not Question.DISTRIBUTION:
        raise MarkovError("--classify needs distributions. Add --question distribution.")
    if arguments.model:
        plan = replace(plan, candidates=tuple(with_companions(plan.candidates, loaded.dataset)))
    comparison = compare(loaded.dataset, _with_options(plan, arguments.option, loaded.dataset))
    if not any(row.score for row in comparison.rows):
        reasons = " ".join(f"{row.title}: {row.failure}" for row in comparison.rows[:3])
        raise MarkovError(f"No model could be fitted. {reasons}")
    tests = _tests(arguments, comparison)
    saved = _save(comparison, arguments.output) if arguments.output else []
    for note in (*loaded.report.notes, *saved):
        print(f"note: {note}", file=sys.stderr)
    if arguments.json:
        extra = {} if tests is None else {"tests": list(map(_test_json, tests))}
        print_json(summary_json(comparison) | extra | _classified(comparison))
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
    shared = {PSEUDO_COUNT.key: arguments.pseudo_count, NEW_VALUE: arguments.classify}
    shared = {key: value for key, value in shared.items() if value is not None}
    return Plan(candidates, {**plan.shared, **shared}, holdout)


def _with_options(plan: Plan, assignments: Sequence[str], data: Dataset) -> Plan:
    """Give each option to every model that has such a setting."""
    if not assignments:
        return plan
    given = {key.strip(): text.strip() for key, _, text in (a.partition("=") for a in assignments)}
    candidates, known = [], set[str]()
    for each in plan.candidates_for(data, None):
        settings: Sequence[Setting] = ()
        with suppress(MarkovError):
            settings = plan.family(each, data, None).settings(data)
        known |= {setting.key for setting in settings}
        options = {s.key: _value(s, given[s.key]) for s in settings if s.key in given}
        candidates.append(replace(each, options={**each.options, **options}))
    if unknown := sorted(given.keys() - known):
        have = ", ".join(sorted(known)) or "none"
        raise MarkovError(f"No model here has the setting “{unknown[0]}”. They have: {have}.")
    return replace(plan, candidates=tuple(candidates))


def _value(setting: Setting, text: str) -> Value:
    if setting.control in ("number", "strength"):
        return float(evaluate(parse(text))) if text else None
    if setting.control == "text":
        return text
    choices: dict[str, Value] = {"yes": True, "no": False}
    if setting.control == "choice":
        choices = {choice.lower(): choice for choice in setting.choices}
    if text.lower() not in choices:
        raise MarkovError(f"{setting.key} must be one of: {'; '.join(choices)}.")
    return choices[text.lower()]


def _classified(comparison: Comparison) -> dict[str, object]:
    value = comparison.plan.new_value
    if value is None or comparison.data.question is not Question.DISTRIBUTION:
        return {}
    from engine.fitting.classification import Classifier

    classifier = Classifier.of(comparison)
    pairs = zip(classifier.titles, classifier.posterior(value), strict=True)
    return {"classified": [{"title": title, "posterior": chance} for title, chance in pairs]}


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
