"""markovlab solve: the long run, detailed balance and hitting times."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

from engine.analysis.balance import balance
from engine.analysis.classes import periods
from engine.analysis.evolution import distributions_at
from engine.analysis.hitting import hitting
from engine.analysis.long_run import converges, long_run
from engine.analysis.stationary import stationary
from engine.building import to_chain
from engine.chain import Kind
from engine.cli.chain_source import add_chain_arguments, chosen_model
from engine.cli.output import print_blocks, print_json
from engine.errors import MarkovError
from engine.explanation.balance import balance_blocks
from engine.explanation.hitting import hitting_summary
from engine.explanation.long_run import long_run_blocks
from engine.explanation.over_time import distribution_table
from engine.explanation.phrases import wide_cells
from engine.explanation.question import Question
from engine.explanation.rewards import reward_blocks, totals
from engine.explanation.verdict import headline
from engine.model import Model
from engine.presentation.blocks import Block, Table, Text
from engine.start import state_id


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain_arguments(parser)
    for name, purpose in (("target", "a state to arrive at"), ("avoid", "a state to keep out of")):
        parser.add_argument(
            f"--{name}", action="append", default=[], metavar="STATE", help=f"{purpose}; repeatable"
        )
    parser.add_argument(
        "--at", type=float, metavar="TIME", help="also give the distribution at this step or time"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")


def run(arguments: argparse.Namespace) -> None:
    model = _with_targets(chosen_model(arguments), arguments.target, arguments.avoid)
    if model.kind is Kind.RULE:
        _solve_rule(model, arguments)
        return
    question = Question(model, to_chain(model))
    if arguments.avoid and not question.targets:
        raise MarkovError("--avoid needs a --target.")
    if arguments.json:
        print_json(solution_json(question, arguments.at))
    else:
        print_blocks(_blocks(question, arguments.at))


def _with_targets(model: Model, target_names: list[str], avoid_names: list[str]) -> Model:
    """Targets named on the command line replace those saved in the file."""
    targets, avoid = (
        frozenset(state_id(model, name) for name in names) for names in (target_names, avoid_names)
    )
    if not (targets or avoid):
        return model
    setup = replace(model.setup, targets=targets or model.setup.targets - avoid, avoid=avoid)
    return replace(model, setup=setup)


def _solve_rule(model: Model, arguments: argparse.Namespace) -> None:
    from engine.explanation.counts import rule_blocks, rule_json

    if arguments.at is not None:
        raise MarkovError("--at needs a finite chain. For a count model, use markovlab simulate.")
    if arguments.json:
        print_json(rule_json(model))
    else:
        print_blocks(rule_blocks(model))


def _blocks(question: Question, time: float | None) -> list[Block]:
    chain = question.chain
    *_, long_run_part = long_run_blocks(question)
    witness = [block for block in balance_blocks(chain) if not isinstance(block, Table)][:1]
    blocks = [*headline(chain), *long_run_part, *witness]
    if question.targets:
        blocks += hitting_summary(question)
    if time is not None:
        law = distributions_at(chain, question.start, time)[0]
        blocks.append(distribution_table(question, law, time))
    blocks += reward_blocks(question.model, chain)
    # The terminal does not print a table's title.
    printed: list[Block] = []
    for block in blocks:
        printed += [Text(f"{block.title}:"), block] if isinstance(block, Table) else [block]
    return printed


def solution_json(question: Question, time: float | None = None) -> dict[str, Any]:
    chain, law = question.chain, stationary(question.chain)
    names, shares = list(chain.states), law.within.tolist()

    def by_name(values: Any) -> dict[str, Any]:
        return dict(zip(names, np.asarray(values).tolist(), strict=True))

    def means(cells: Any) -> dict[str, Any]:
        """A finite mean past 1e308 is given as text, so that "inf" is always truly infinite."""
        found = by_name(cells)
        for state in np.flatnonzero(np.isinf(cells)):
            if not isinstance(cell := cells[state], float):
                found[names[state]] = f"{cell:.14e}"
        return found

    closed = []
    for label, period in enumerate(periods(chain).tolist()):
        part = {names[state]: shares[state] for state in law.classes.members(label).tolist()}
        cycle = period if question.in_steps else None
        closed.append({"states": list(part), "period": cycle, "stationary": part})
    solution = {
        "kind": chain.kind.value,
        "states": names,
        "closed_classes": closed,
        "reversible": balance(chain).holds,
        "long_run": by_name(long_run(chain, question.start).distribution),
        "long_run_is_limit": converges(chain, question.start),
    }
    if question.targets:
        result = hitting(chain, question.targets, question.avoid)
        mean = means(wide_cells(result.durations, result.certain, np.inf))
        solution["hitting"] = {
            "probability": by_name(result.probability),
            "mean_steps": mean,
            **({} if question.in_steps else {"mean_time": mean}),
            "mean_if_arriving": means(wide_cells(result.durations, result.possible)),
        }
    if time is not None:
        solution["distribution"] = by_name(distributions_at(chain, question.start, time)[0])
    if question.model.rewards:
        solution["rewards"] = totals(question.model, chain)
    return solution
