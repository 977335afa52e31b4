"""Switching between steps and rates. Both ways keep the stationary distributions."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from engine.building import build, describe_problems
from engine.chain import Chain, Kind
from engine.edits.consistency import with_graph
from engine.edits.formulas import divided, rest_formula, rows_of
from engine.errors import MarkovError
from engine.expressions import Scalar
from engine.model import REST, Model, is_rest
from engine.presentation.numbers import formula_text


def with_kind(model: Model, kind: Kind) -> tuple[Model, str]:
    """The switched model, and a sentence on what happened to its numbers."""
    if kind is model.kind:
        return model, ""
    if kind is Kind.RATES:
        note = "Each probability is now a rate per unit of time, and self-loops are gone."
        return _as_rates(model), note
    pace = _pace(_fastest_exit(model))
    note = "Each rate is now a probability per step, and self-loops take the rest."
    if pace != 1:
        note = (
            f"Each rate was divided by {formula_text(pace)} to give a probability per step, so "
            f"{formula_text(pace)} steps stand for one unit of time. Self-loops take the rest."
        )
    return _as_steps(model, pace), note


def _as_rates(model: Model) -> Model:
    if model.arrays:
        from scipy.sparse import diags_array

        steps = model.arrays.sparse
        rates = Chain.from_matrix(steps - diags_array(steps.diagonal()), model.names, Kind.RATES)
        return replace(model, kind=Kind.RATES, arrays=rates, source=None)
    rows = rows_of(model)
    edges = {
        (source, target): rest_formula(tuple(rows[source].values()))
        if is_rest(formula)
        else formula
        for (source, target), formula in model.edges.items()
        if source != target
    }
    return with_graph(replace(model, kind=Kind.RATES, source=None), edges)


def _fastest_exit(model: Model) -> Scalar:
    if model.arrays:
        return float(-model.arrays.matrix.diagonal().min())
    built = build(model)
    if model.states and built.problems:
        raise MarkovError(f"Mend the rates first. {describe_problems(model, built)}")
    return max(built.row_sums.values(), default=0)


def _pace(fastest: Scalar) -> Fraction:
    """A round number of steps per unit of time that no state's total rate exceeds."""
    if fastest <= 1:
        return Fraction(1)
    decade = Fraction(10) ** math.floor(math.log10(fastest))
    return next(decade * times for times in (1, 2, 5, 10, 20) if decade * times >= fastest)


def _as_steps(model: Model, pace: Fraction) -> Model:
    if model.arrays:
        from scipy.sparse import diags_array

        matrix = model.arrays.sparse / float(pace) + diags_array(np.ones(model.arrays.size))
        steps = Chain.from_matrix(matrix, model.names, Kind.STEPS)
        return replace(model, kind=Kind.STEPS, arrays=steps, source=None)
    edges = {
        edge: formula if pace == 1 else divided(formula, pace)
        for edge, formula in model.edges.items()
    }
    loops = {(state, state): REST for state in model.ids}
    return with_graph(replace(model, kind=Kind.STEPS, source=None), edges | loops)
