"""Tests a typed distribution against the balance equations."""

import re
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

import numpy as np

from engine.analysis import graph
from engine.analysis.long_run import long_run
from engine.arrays import Floats, Ints
from engine.chain import Chain
from engine.model import Model
from engine.rounding import last_place
from engine.start import weight_formulas, weight_values

_RELATIVE = 1e-12
_DECIMAL = re.compile(r"\d*\.\d{2,}(?:[eE][-+]?\d{1,3})?")
_PERCENTAGE = re.compile(r"(\d*\.?\d+)\s*%")


class Outcome(IntEnum):
    HOLDS = 0
    ROUNDED = 1  # it holds as nearly as the typed decimals allow
    FAILS = 2


@dataclass(frozen=True, eq=False)
class Check:
    """Each state's flow out and in, leaving loops aside, and the Outcome of its equation."""

    guess: Floats
    outflow: Floats
    inflow: Floats
    outcomes: Ints
    total: float
    normalised: Outcome
    # Whether it is a multiple of a stationary distribution.
    proportional: Outcome


def _judged(holds: bool, nearly: bool) -> Outcome:
    return Outcome.HOLDS if holds else Outcome.ROUNDED if nearly else Outcome.FAILS


def _rounding_in(formula: str) -> float:
    """Half the last place of a number given to hundredths or finer. Anything else is exact."""
    if percentage := _PERCENTAGE.fullmatch(formula):
        return last_place(percentage[1]) / 200
    return last_place(formula) / 2 if _DECIMAL.fullmatch(formula) else 0.0


def check_answer(model: Model, chain: Chain, text: str) -> Check:
    formulas = weight_formulas(model, text)
    typed = {model.index_of(id_): value for id_, value in weight_values(model, formulas).items()}
    guess, slack = np.zeros(chain.size), np.zeros(chain.size)
    guess[list(typed)] = list(typed.values())
    for id_, formula in formulas.items():
        slack[model.index_of(id_)] = _rounding_in(formula.strip()) * (1 + _RELATIVE)
    moves = graph.moves_of(chain)
    leaving = graph.row_sums(moves)
    outflow, inflow = guess * leaving, guess @ moves
    errors, total = np.abs(outflow - inflow), sum(typed.values())
    holds = errors <= _RELATIVE * outflow
    if chain.exact is not None and all(isinstance(value, Fraction) for value in typed.values()):
        net = [Fraction(0)] * chain.size
        for x, value in typed.items():
            for y, entry in chain.exact[x].items():
                net[x] -= Fraction(value) * entry
                net[y] += Fraction(value) * entry
        holds = np.array([not each for each in net])
    nearly = errors <= slack * leaving + slack @ moves
    outcomes = np.where(holds, Outcome.HOLDS, np.where(nearly, Outcome.ROUNDED, Outcome.FAILS))
    # On a slow chain, nearly balanced flows can hide weights that are far off.
    right = long_run(chain, guess / guess.sum()).distribution
    whole = total == 1 if isinstance(total, Fraction) else abs(total - 1) <= _RELATIVE
    normalised = _judged(whole, abs(total - 1) <= slack.sum())
    scale = guess.sum() if normalised is Outcome.FAILS else 1
    close = np.abs(guess - right * scale) <= slack + _RELATIVE * guess
    proportional = _judged(bool(holds.all()), bool(close.all() and nearly.all()))
    return Check(guess, outflow, inflow, outcomes, float(total), normalised, proportional)
