"""Evaluates a model's formulas into a chain, or says what is wrong with the draft."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np

from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.errors import FormulaError, MarkovError
from engine.expressions import Scalar, evaluate, parse, total_of
from engine.model import Edge, Model, is_rest
from engine.rounding import FLOAT_NOISE

# What adding floats can leave over. As a `rest`, it would be an edge that nobody meant.
_LEFTOVER = 1e-15
_PRINTED_FLOAT = re.compile(r"[0.]*[1-9](?:\.?\d){14,18}(?:[eE][-+]?\d+)?")
# Below this, no row's total can overflow.
_LARGEST = 1e300


@dataclass(frozen=True)
class Problem:
    """A fault in a draft, at a state's row or at one of its edges."""

    cause: str
    state: int | None = None
    edge: Edge | None = None

    def message(self, model: Model) -> str:
        if self.edge is not None:
            source, target = map(model.name_of, self.edge)
            return f"The edge from “{source}” to “{target}”: {self.cause}"
        if self.state is not None:
            return f"Row “{model.name_of(self.state)}” {self.cause}"
        return self.cause


@dataclass(frozen=True)
class Built:
    """Edge values and row sums by state id, and the chain if there are no problems."""

    chain: Chain | None = None
    values: Mapping[Edge, Scalar] = field(default_factory=dict)
    row_sums: Mapping[int, Scalar] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()


def build(model: Model) -> Built:
    """A rule has no finite chain, and gives an empty result."""
    if model.arrays is not None or model.kind is Kind.RULE:
        return Built(model.arrays)
    if not model.states:
        return Built(problems=(Problem("The chain has no states yet."),))
    values, rests, problems = _edge_values(model)
    shares: dict[int, list[Scalar]] = {state: [] for state in model.ids}
    for (source, _), value in values.items():
        shares[source].append(value)
    sums = {state: total_of(row) for state, row in shares.items()}
    for source, edges in rests.items():
        left: Scalar = 1 - sums[source]
        if left < 0 or (isinstance(left, float) and left < _LEFTOVER):
            left = Fraction(0)
        values |= dict.fromkeys(edges, left / len(edges))
        sums[source] += left
    if model.kind is Kind.STEPS:
        broken = {problem.state for problem in problems}
        problems += [
            Problem(f"sums to {float(total):.12g}, not 1.", state)
            for state, total in sums.items()
            if total != 1 and abs(float(total) - 1) > FLOAT_NOISE and state not in broken
        ]
    if problems:
        return Built(None, values, sums, tuple(problems))
    rows: list[dict[int, Scalar]] = [{} for _ in model.states]
    # Rescaling a row of printed floats is far quicker in floats, and it is not exact anyway.
    rounded = {state for state, total in sums.items() if model.kind is Kind.STEPS and total != 1}
    index = {state: place for place, state in enumerate(model.ids)}
    for (source, target), value in values.items():
        rows[index[source]][index[target]] = float(value) if source in rounded else value
    try:
        chain = Chain.from_rows(rows, model.names, model.kind)
    except MarkovError as error:
        return Built(None, values, sums, (Problem(str(error)),))
    return Built(replace(chain, exact=None) if _is_rounded(model, sums) else chain, values, sums)


def _is_rounded(model: Model, sums: Mapping[int, Scalar]) -> bool:
    """Whether the entries are printed floats, whose last digits an exact test must not believe."""
    if model.kind is Kind.STEPS:
        return any(total != 1 for total in sums.values())
    return any(_PRINTED_FLOAT.fullmatch(formula) for formula in model.edges.values())


def _edge_values(model: Model) -> tuple[dict[Edge, Scalar], dict[int, list[Edge]], list[Problem]]:
    parameters = model.values
    outcomes: dict[str, Scalar | str] = {}
    values: dict[Edge, Scalar] = {}
    rests: dict[int, list[Edge]] = {}
    problems = []
    for edge, formula in model.edges.items():
        if model.kind is Kind.STEPS and is_rest(formula):
            rests.setdefault(edge[0], []).append(edge)
            continue
        if formula not in outcomes:
            outcomes[formula] = _constant(formula) or _value_or_cause(formula, parameters)
        outcome = outcomes[formula]
        if isinstance(outcome, str):
            problems.append(Problem(outcome, edge[0], edge))
        else:
            values[edge] = outcome
    return values, rests, problems


@lru_cache(maxsize=32_768)
def _constant(formula: str) -> Scalar | None:
    """Most entries of a large chain are plain numbers, which no edit or slider changes."""
    outcome = _value_or_cause(formula, {})
    return None if isinstance(outcome, str) else outcome


def _value_or_cause(formula: str, parameters: Mapping[str, Scalar]) -> Scalar | str:
    if is_rest(formula):
        return "Rates have no total to fill, so “rest” has no meaning. Type a rate."
    try:
        value = evaluate(parse(formula), parameters)
    except FormulaError as error:
        return str(error)
    if float(value) > _LARGEST:
        return f"{formula} is too large to work with."
    return value if value >= 0 else f"{formula} is negative ({float(value):.6g})."


def to_chain(model: Model) -> Chain:
    """The model's chain, or a MarkovError that names the first problems."""
    if model.kind is Kind.RULE:
        raise MarkovError("This is a count model, which has no finite matrix.")
    built = build(model)
    if built.chain is None:
        raise MarkovError(describe_problems(model, built))
    return built.chain


def describe_problems(model: Model, built: Built, most: int = 3) -> str:
    text = " ".join(problem.message(model) for problem in built.problems[:most])
    hidden = len(built.problems) - most
    return f"{text} ({hidden:,} more.)" if hidden > 0 else text


def start_distribution(model: Model) -> Floats:
    """The setup's start weights over a finite chain's states, summing to 1."""
    start = np.zeros(len(model.ids))
    for state, weight in (model.setup.start or {model.ids[0]: Fraction(1)}).items():
        start[model.index_of(state)] = weight
    start /= start.sum()
    return start
