"""An underfitted, the best and an overfitted curve, to be seen in one row."""

from engine.fitting.comparison import Comparison, Row
from engine.fitting.curves.fit import CurveFit
from engine.fitting.curves.plots import fit_figure
from engine.presentation.figures import Figure


def side_by_side(comparison: Comparison) -> list[Figure]:
    """The recommended curve, between a simpler one that predicts worse and the most complex."""
    best = comparison.recommended
    fits = {
        row: row.score.fit
        for row in comparison.rows
        if row.score and isinstance(row.score.fit, CurveFit) and row.holdout is not None
    }
    if best is None or best not in fits:
        return []

    def size(row: Row) -> int:
        return fits[row].curve.problem.rank

    def score(row: Row) -> float:
        return row.holdout or 0.0

    noise = fits[best].curve.problem.clock
    alike = [row for row in fits if fits[row].curve.problem.clock == noise and row.parameters]
    simpler = [row for row in alike if size(row) < size(best)]
    richer = [row for row in alike if size(row) > size(best)]
    # A line shows underfitting better than a constant does.
    under = min(simpler, key=lambda row: (size(row) == 1, size(row), score(row)), default=None)
    over = min(richer, key=score, default=None)
    worse = over is not None and over not in comparison.close
    chosen = {"Underfit": under, "Best": best, "Overfit" if worse else "No better": over}
    shown = {role: row for role, row in chosen.items() if row and row.family}
    return [_figure(comparison, *each) for each in shown.items()] if len(shown) > 1 else []


def _figure(comparison: Comparison, role: str, row: Row) -> Figure:
    """Fitted without the last fold, so that the curve is seen to hit or miss new points."""
    assert row.family
    fit = row.family.predictor(comparison.folds[-1].train)
    assert isinstance(fit, CurveFit)
    return fit_figure(
        fit.curve, comparison.sample, comparison.last_held_out, f"{role}: {row.title}"
    )
