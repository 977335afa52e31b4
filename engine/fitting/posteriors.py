"""Posteriors of single parameters, and the conjugate updates that give them exactly."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.intervals import INTERVAL, interval_columns
from engine.presentation.blocks import Block, Column, Table, Text
from engine.presentation.figures import Axis, Band, Figure, Line, Mark
from engine.presentation.numbers import number_text

# A parameter's law is held as its quantile function, which any monotone change of scale keeps.
Quantiles: TypeAlias = Callable[[Floats], Floats]

_MOST_FIGURES = 8


@dataclass(frozen=True)
class Update:
    """What the data do to a prior. `prior` describes it, and `marginals` are by parameter."""

    prior: str
    log_evidence: float
    marginals: Mapping[str, Quantiles]


def gamma_update(
    shape: float, rate: float, events: float, exposure: float
) -> tuple[float, Quantiles]:
    """The log mean of θ^events exp(-θ exposure) under θ ~ Gamma(shape, rate), and the posterior."""
    new_shape, new_rate = shape + events, rate + exposure
    log_mean = (
        math.lgamma(new_shape)
        - math.lgamma(shape)
        - shape * math.log1p(exposure / rate)
        - events * math.log(new_rate)
    )
    return log_mean, lambda levels: special.gammaincinv(new_shape, levels) / new_rate


def beta_update(
    alpha: float, beta: float, successes: float, failures: float
) -> tuple[float, Quantiles]:
    """The log mean of θ^successes (1-θ)^failures under θ ~ Beta(alpha, beta), and the posterior."""
    a, b = alpha + successes, beta + failures
    log_mean = float(special.betaln(a, b) - special.betaln(alpha, beta))
    return log_mean, lambda levels: special.betaincinv(a, b, levels)


def noise_update(
    guess: float, worth: float, count: float, squares: float
) -> tuple[float, Quantiles]:
    """For `count` normal errors with this sum of squares, when 1/σ² ~ Gamma(worth/2, worth
    guess²/2): their log marginal density, and the posterior of σ.
    """
    log_mean, precision = gamma_update(worth / 2, worth * guess**2 / 2, count / 2, squares / 2)
    return log_mean - count / 2 * math.log(2 * math.pi), lambda u: precision(1 - u) ** -0.5


def student(centre: float, scale: float, freedom: float) -> Quantiles:
    return lambda levels: centre + scale * special.stdtrit(freedom, levels)


def _figure(name: str, quantiles: Quantiles) -> Figure:
    levels = special.expit(np.linspace(-6.5, 6.5, 161))
    edges = quantiles(levels)
    with np.errstate(all="ignore"):
        x, density = (edges[1:] + edges[:-1]) / 2, np.diff(levels) / np.diff(edges)
    density[~np.isfinite(density)] = np.nan
    inner = (levels[1:] > INTERVAL[0]) & (levels[:-1] < INTERVAL[1])
    marks: list[Mark] = [
        Band(x[inner], np.zeros(inner.sum()), density[inner], label="95% of the posterior"),
        Line(x, density),
    ]
    return Figure(f"Posterior of {name}", Axis(name), Axis("density"), marks)


def posterior_blocks(preface: str, marginals: Mapping[str, Quantiles]) -> list[Block]:
    rows = np.array([each(np.array([0.5, *INTERVAL])) for each in marginals.values()])
    tip = "The parameter lies between these ends with posterior probability 95%."
    ends = interval_columns(rows[:, 1], rows[:, 2], tip)
    columns = [
        Column("Name", list(marginals)),
        replace(ends[0], name="Median", values=rows[:, 0], tip=""),
        *ends,
    ]
    figures = [_figure(*each) for each in list(marginals.items())[:_MOST_FIGURES]]
    return [Text(preface), Table("Parameter posteriors", columns), *figures]


def update_blocks(update: Update) -> list[Block]:
    evidence = number_text(update.log_evidence, 7)
    preface = f"Prior: {update.prior}. The log evidence is {evidence}."
    return posterior_blocks(preface, update.marginals)
