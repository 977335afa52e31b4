"""Observations in a plot, marked by whether they were trained on or held out."""

from engine.arrays import Bools, Floats
from engine.presentation.figures import Mark, Points


def split_points(x: Floats, y: Floats, held: Bools) -> list[Mark]:
    size = 6 if len(x) <= 200 else 3
    trained = Points(x[~held], y[~held], label="training", colour="text", size=size, opacity=0.55)
    tested = Points(
        x[held], y[held], label="holdout", colour="warning", symbol="diamond", size=size + 2
    )
    return [trained, tested] if held.any() else [trained]
