"""Estimates with their 95% intervals, tabled and qualified in the same way by every family."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from statistics import NormalDist

import numpy as np

from engine.arrays import Floats
from engine.presentation.blocks import Column, Table
from engine.presentation.numbers import listed

INTERVAL = np.array([0.025, 0.975])
Z_95 = NormalDist().inv_cdf(0.975)
FROM_CURVATURE = "An end of the 95% confidence interval, from the curvature of the likelihood."
NOT_CONVERGED = "The fit has not converged, so its likelihood may be too low."


def telling_digits(low: Floats, high: Floats, least: int) -> int:
    """Enough significant digits to show the width of every interval."""
    wide = (high > low) & np.isfinite(high) & np.isfinite(low)
    sizes = np.abs(low[wide]) / (high[wide] - low[wide])
    return min(max(math.ceil(math.log10(sizes.max(initial=1))) + 2, least), 12)


def known(values: Floats) -> list[float | None]:
    """Cells for a table, blank where a value is NaN."""
    return [None if math.isnan(value) else value for value in values.tolist()]


def interval_columns(low: Floats, high: Floats, tip: str, least: int = 4) -> list[Column]:
    digits = telling_digits(low, high, least)
    return [
        Column(name, known(ends), tip=tip, digits=digits)
        for name, ends in (("2.5%", low), ("97.5%", high))
    ]


def parameter_table(names: Sequence[str], values: Floats, low: Floats, high: Floats) -> Table:
    ends = interval_columns(low, high, FROM_CURVATURE)
    columns = [Column("Parameter", names), Column("Estimate", values, digits=ends[0].digits)]
    return Table("Parameters", columns if np.isnan(low).all() else columns + ends)


def boundary_notes(names: Iterable[str], on_boundary: Iterable[object]) -> tuple[str, ...]:
    which = list(compress(names, on_boundary))
    if not which:
        return ()
    return (f"The best fit lies on the boundary for {listed(which)}, where there is no interval.",)
