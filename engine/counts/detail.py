"""Three ways to list the outcomes of a draw. Every value that they list can really occur."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from engine.arrays import Floats, Ints
from engine.counts.atoms import Atoms, joined, ragged
from engine.counts.draws import Draw

# Stands for "as large as you like", well past the ceiling.
ENDLESS = 2.0**44
# Past this mean, neighbouring counts are the same float, and a draw is taken to equal its mean.
_VAST = 1e15
_SKETCH_DEPTH = 45.0
# Draws this short are listed whole, however unlikely an outcome is.
_SHORT = 4


@dataclass(frozen=True)
class Exact:
    """Every outcome with a probability above about exp(-depth).

    If `strided`, a wide draw gives evenly spaced outcomes, each standing for those around it.
    """

    depth: float = 80.0
    strided: bool = False

    def outcomes(self, draw: Draw, parameters: list[Floats]) -> Atoms:
        low, high = window(draw, parameters, self.depth)
        if not self.strided:
            return _spaced(draw, parameters, low, high - low + 1, np.ones_like(low))
        stride = np.maximum(np.floor(np.sqrt(draw.moments(*parameters)[1]) / 2.5), 1)
        atoms = _spaced(draw, parameters, low, (high - low) // stride + 1, stride)
        return replace(atoms, logs=atoms.logs + np.log(stride)[atoms.rows])


@dataclass(frozen=True)
class Sketch:
    """At most `points` outcomes, weighted to have the true mean and variance."""

    points: int = 72

    def outcomes(self, draw: Draw, parameters: list[Floats]) -> Atoms:
        low, high = window(draw, parameters, _SKETCH_DEPTH)
        width = high - low + 1
        # Powers of 3 keep sums of draws on a common lattice, with odd and even counts alike.
        stride = 3 ** np.ceil(np.log(np.maximum(width / self.points, 1)) / np.log(3))
        lengths = np.floor(width / stride)
        low = low + np.floor((width - 1 - (lengths - 1) * stride) / 2)
        mean, variance = draw.moments(*parameters)
        skewed = (stride > 1) & (mean**2 < 9 * variance) & np.isinf(draw.support(*parameters)[1])
        atoms = _spaced(draw, parameters, low, np.where(skewed, 0, lengths), stride)
        if skewed.any():
            atoms = self._with_graded(atoms, draw, parameters, np.flatnonzero(skewed), high)
        return _matched(atoms, mean, variance)

    def _with_graded(
        self, atoms: Atoms, draw: Draw, parameters: list[Floats], rows: Ints, high: Floats
    ) -> Atoms:
        """A law that is piled up at 0 takes cells that widen away from there."""
        edges = np.floor((high[rows, None] + 2) ** np.linspace(0, 1, self.points + 1)) - 1
        used = np.diff(edges) > 0
        firsts, widths = edges[:, :-1][used], np.diff(edges)[used]
        rows, values = rows[np.nonzero(used)[0]], firsts + (widths - 1) // 2
        logs = draw.log_mass(values, *(each[rows] for each in parameters)) + np.log(widths)
        return joined(atoms.size, [(atoms.rows, atoms.values, atoms.logs), (rows, values, logs)])


@dataclass(frozen=True)
class Extremes:
    """The ends of the support and a typical value or two, with no probabilities."""

    def outcomes(self, draw: Draw, parameters: list[Floats]) -> Atoms:
        mean = np.floor(np.minimum(draw.moments(*parameters)[0], 1e300))
        low, high, _ = np.broadcast_arrays(*draw.support(*parameters), mean)
        high = np.where(np.isinf(high), mean + ENDLESS, high)
        values = np.clip([low, low + 1, mean, mean + 1, high], low, high).T.ravel()
        rows = np.repeat(np.arange(mean.size), 5)
        return Atoms(mean.size, rows, values, np.zeros(values.size)).merged()


Detail: TypeAlias = Exact | Sketch | Extremes


def window(draw: Draw, parameters: list[Floats], depth: float) -> tuple[Floats, Floats]:
    """The range of outcomes outside which each is less likely than exp(-depth) times the mean."""
    mean, variance = draw.moments(*parameters)
    vast = ~(np.abs(mean) < _VAST)
    mean = np.minimum(mean, 1e300)
    least, most, _ = np.broadcast_arrays(*draw.support(*parameters), mean)
    if (most - least).max(initial=0) <= _SHORT:
        return least, most
    centre = np.clip(np.floor(mean), least, most)
    floor = draw.log_mass(centre, *parameters) - depth
    ends = []
    for side, room in ((-1, centre - least), (1, most - centre)):
        # Tails fall steadily, so go out in growing strides and then halve back.
        near, far = np.zeros_like(mean), np.ceil(np.sqrt(2 * depth * variance)) + 1
        room = np.where(vast, 0, np.minimum(room, 1e18))
        while True:
            far = np.fmin(far, room)
            likely = draw.log_mass(centre + side * far, *parameters) > floor
            near = np.where(likely, far, near)
            if not (likely & (far < room)).any():
                break
            far = np.where(likely, 2 * far, far)
        for _ in range(4):
            middle = np.ceil((near + far) / 2)
            likely = draw.log_mass(centre + side * middle, *parameters) > floor
            near, far = np.where(likely, middle, near), np.where(likely, far, middle)
        ends.append(centre + side * far)
    return ends[0], ends[1]


def _spaced(
    draw: Draw, parameters: list[Floats], low: Floats, lengths: Floats, stride: Floats
) -> Atoms:
    rows, places = ragged(lengths)
    values = low[rows] + places * stride[rows]
    logs = draw.log_mass(values, *(parameter[rows] for parameter in parameters))
    if (lengths == 1).any():
        logs[lengths[rows] == 1] = 0
    return Atoms(low.size, rows, values, logs)


def _matched(atoms: Atoms, mean: Floats, variance: Floats) -> Atoms:
    """Tilt the weights by exp(a + bz + cz²), by Newton's method, until the moments are right."""
    wide = (atoms.lengths > _SHORT + 1) & (variance > 1e-3)
    logs = atoms.logs - np.log(atoms.mean(np.ones_like(atoms.logs)))[atoms.rows]
    chosen = wide[atoms.rows]
    rows = (np.cumsum(wide) - 1)[atoms.rows[chosen]]
    z = (atoms.values[chosen] - mean[wide][rows]) / np.sqrt(variance[wide])[rows]
    powers = np.vander(z, 5, increasing=True).T
    for _ in range(20 if rows.size else 0):
        weights = np.exp(logs[chosen])
        moments = np.array([np.bincount(rows, weights * power) for power in powers]).T
        misses = [1, 0, 1] - moments[:, :3]
        tilt = np.linalg.solve(moments[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]], misses[..., None])
        logs[chosen] += np.clip((tilt[rows, :, 0].T * powers[:3]).sum(axis=0), -2, 2)
        if not (unmatched := np.abs(misses).max(axis=1) > 1e-9).any():
            break
    else:
        if rows.size:
            # With no weights, nothing can be concluded from it.
            logs[np.flatnonzero(chosen)[unmatched[rows]]] = np.nan
    return Atoms(atoms.size, atoms.rows, atoms.values, logs)
