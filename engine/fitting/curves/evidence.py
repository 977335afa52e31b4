"""The evidence for a curve, and the posteriors of its parameters.

Given ρ the prior is conjugate: Zellner's g-prior on the coefficients, centred on a flat line, and
a gamma prior on 1/σ². The prior of ρ is uniform, and that one integral is done by quadrature.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from engine.arrays import Floats
from engine.fitting.curves.least_squares import Problem, Whitened, over_correlation
from engine.fitting.distributions.parameters import Domain
from engine.fitting.distributions.priors import Hyperparameter, noise_prior, noise_prior_text
from engine.fitting.posteriors import Quantiles, Update, noise_update, student
from engine.fitting.protocol import Family, Setting
from engine.presentation.numbers import number_text

_MIXED = 40
_PROBITS = np.linspace(-4.5, 4.5, 61)


def hyperparameters(level: float, sd: float, noise: float) -> list[Hyperparameter]:
    """By default the curve may stray from the mean by about the data's sd, however small the noise.

    The usual g = n ties the two together, and on precise data it favours curves that are too stiff.
    """
    tip = (
        "As a number of observations (Zellner's g is n over this). By default it is the share of "
        "the variance that the curve leaves unexplained."
    )
    return [
        Hyperparameter("prior_mean", "Guess: flat at", level, "By default, the mean.", Domain.REAL),
        Hyperparameter("prior_mean_worth", "Worth of that guess", (noise / sd) ** 2, tip),
        *noise_prior(noise),
    ]


def settings() -> list[Setting]:
    return [replace(each.setting(), blank="from the data") for each in hyperparameters(0, 1, 1)]


def prior(family: Family, problem: Problem) -> list[float]:
    noise = problem.unit * math.sqrt(problem.independent.squares / (problem.size - problem.rank))
    return [each.value(family) for each in hyperparameters(problem.centre, problem.unit, noise)]


@dataclass(frozen=True, eq=False)
class _Given:
    """The update for one ρ, in the problem's own units."""

    whitened: Whitened
    log_evidence: float
    coefficients: Floats
    spread: float
    noise: Quantiles


def _given(problem: Problem, whitened: Whitened, prior: Sequence[float]) -> _Given:
    level, worth, sd, sd_worth = prior
    n, g, sd = problem.size, problem.size / worth, sd / problem.unit
    flat = np.zeros(problem.rank)
    flat[0] = (level - problem.centre) / problem.unit
    surprise = whitened.triangle[:-1] @ np.append(flat, -1)
    squares = whitened.squares + float(surprise @ surprise) / (1 + g)
    log_density, noise = noise_update(sd, sd_worth, n, squares)
    log_density -= whitened.log_determinant + problem.rank / 2 * math.log1p(g)
    shrink = g / (1 + g)
    return _Given(
        whitened,
        log_density - n * math.log(problem.unit),
        flat + shrink * (whitened.coefficients - flat),
        math.sqrt(shrink * (sd_worth * sd**2 + squares) / (sd_worth + n)),
        noise,
    )


def _over_correlation(problem: Problem, prior: Sequence[float]) -> tuple[Floats, Floats]:
    return over_correlation(problem, lambda case: _given(problem, case, prior).log_evidence)


def log_evidence(problem: Problem, prior: Sequence[float]) -> float:
    if problem.clock is None:
        return _given(problem, problem.independent, prior).log_evidence
    return float(special.logsumexp(_over_correlation(problem, prior)[1]))


def _mixed(laws: Sequence[Quantiles]) -> Quantiles:
    """An equal mixture. On the probit scale each CDF is nearly a line, and interpolates well."""
    if len(laws) == 1:
        return laws[0]
    tables = np.array([law(special.ndtr(_PROBITS)) for law in laws])
    x = np.quantile(tables, np.linspace(0, 1, 150))
    cdf = np.mean([special.ndtr(np.interp(x, table, _PROBITS)) for table in tables], axis=0)
    return _smoothly(cdf, x)


def _smoothly(cdf: Floats, x: Floats) -> Quantiles:
    from scipy.interpolate import PchipInterpolator

    probits, first = np.unique(special.ndtri(np.clip(cdf, 1e-9, 1 - 1e-9)), return_index=True)
    curve = PchipInterpolator(probits, x[first])
    return lambda levels: curve(np.clip(special.ndtri(levels), probits[0], probits[-1]))


def update(problem: Problem, prior: Sequence[float]) -> Update:
    level, worth, sd, sd_worth = prior
    text = (
        f"the coefficients are normal around the flat line at {number_text(level)} (Zellner's "
        f"g-prior with g = {number_text(problem.size / worth)}), and "
        f"{noise_prior_text(sd, sd_worth)}"
    )
    marginals: dict[str, Quantiles] = {}
    cases = [problem.independent]
    if clock := problem.clock:
        nodes, shares = _over_correlation(problem, prior)
        shares = special.softmax(shares)
        z = _smoothly(np.cumsum(shares) - shares / 2, nodes)
        cases = [problem.whitened(each) for each in z((np.arange(_MIXED) + 0.5) / _MIXED)]
        marginals["ρ"] = lambda levels: np.array([clock.correlation(each) for each in z(levels)])
        text += ", with ρ uniform"
    given = [_given(problem, case, prior) for case in cases]
    noise = _mixed([each.noise for each in given])
    coefficients = {}
    for index in np.flatnonzero(~problem.unidentifiable).tolist():
        turn, offset = problem.to_features[index], 0 if index else problem.centre
        coefficients[problem.design.features[index].name] = _mixed(
            [
                student(
                    offset + turn @ each.coefficients,
                    each.spread * math.hypot(*turn @ each.whitened.root),
                    sd_worth + problem.size,
                )
                for each in given
            ]
        )
    marginals = {**coefficients, "σ": lambda levels: problem.unit * noise(levels), **marginals}
    return Update(text, log_evidence(problem, prior), marginals)
