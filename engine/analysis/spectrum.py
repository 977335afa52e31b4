"""Eigenvalues, and the spectral gap that sets the final speed of convergence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.analysis import graph
from engine.analysis.absorption import visits_to_each
from engine.analysis.caching import per_chain
from engine.analysis.classes import classes
from engine.analysis.leaving import Leaving
from engine.analysis.mixing import mixes
from engine.analysis.stationary import stationary
from engine.analysis.trees import reversible_weights
from engine.arrays import Floats
from engine.chain import Chain, Kind
from engine.isolation import isolated

Complexes = NDArray[np.complex128]

SPECTRUM_LIMIT = 2_000
# Relative to the fastest rate, an eigenvalue this near 0 has lost too many digits to rounding.
_RESOLVED = 1e-9
_UNINTERRUPTED = 250


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues of P or Q, slowest first. `gap` is None if it is lost in rounding.

    For steps it is 1 minus the largest modulus after the first; for rates, the least decay rate.
    """

    eigenvalues: Complexes
    gap: float | None


def _eigenvalues(block: Floats, *, symmetric: bool = False) -> Complexes:
    solver = np.linalg.eigvalsh if symmetric else np.linalg.eigvals
    values = solver(block) if len(block) <= _UNINTERRUPTED else isolated(solver, block)
    return np.asarray(values, dtype=np.complex128)


def _class_eigenvalues(moves: Floats, totals: Floats) -> Complexes:
    """Of P - I or Q. A reversible block is made symmetric, as drift would ruin its eigenvalues."""
    if len(moves) > 1 and reversible_weights(moves):
        return _eigenvalues(np.sqrt(moves) * np.sqrt(moves.T) - np.diag(totals), symmetric=True)
    return _eigenvalues(moves - np.diag(totals))


def _slowest_decay(chain: Chain, moves: Floats) -> float | None:
    """From the largest eigenvalue of the group inverse, which elimination gives accurately."""
    law = stationary(chain).within
    others = np.arange(chain.size) != law.argmax()
    columns = visits_to_each(Leaving.of(moves, others), chain.size - 1)
    times = np.zeros_like(moves)
    times[np.ix_(others, others)] = np.column_stack([column.floats for column in columns])
    if not times.max() < 1e290:
        return None
    centring = np.eye(chain.size) - law
    values = _eigenvalues(centring @ times @ centring)
    sound = values[np.abs(values) > 1e-6 * np.abs(values).max()]
    return float((1 / sound).real.min())


@per_chain
def spectrum(chain: Chain) -> Spectrum:
    chain.dense("Finding the eigenvalues", SPECTRUM_LIMIT)
    found, moves = classes(chain), graph.as_dense(graph.moves_of(chain))
    totals = graph.row_sums(moves)
    parts = []
    for label in range(found.count):
        members = found.members(label)
        part = _class_eigenvalues(graph.restricted(moves, members), totals[members])
        if label < found.closed_count:
            part[np.abs(part).argmin()] = 0
        parts.append(part)
    shifts = np.concatenate(parts)
    decays, values = -shifts.real, shifts
    if chain.kind is Kind.STEPS:
        values = 1 + shifts
        # This is 1 - |value|, without cancellation near 1.
        decays = (2 * decays - np.abs(shifts) ** 2) / (1 + np.abs(values))
    order = np.lexsort((-values.imag, -values.real, np.where(shifts == 0, -np.inf, decays)))
    noise = _RESOLVED * totals.max()
    gap: float | None = float(decays[order[1]]) if chain.size > 1 else 1.0
    if not mixes(chain):
        gap = 0.0
    elif chain.size > 1 and decays[order[1]] < noise:
        near_one = np.abs(shifts[decays < noise]).max() < 1e3 * noise
        gap = _slowest_decay(chain, moves) if near_one else None
    return Spectrum(values[order], gap)
