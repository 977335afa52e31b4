"""Chooses the strength of a regulariser from the training data alone."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats
from engine.data.dataset import Sample
from engine.errors import MarkovError
from engine.fitting.holdout import Holdout, Split, splits
from engine.fitting.protocol import Family, Setting
from engine.progress import checkpoint

# With this many observations, one split ranks strengths as well as several do.
_AMPLE = 20_000


def strength(family: Family, setting: Setting, train: Sample) -> float:
    """The user's value, or else the one on the grid that does best in folds of `train`."""
    chosen = family.option(setting)
    if chosen is not None:
        return float(chosen)
    inner = splits(train, Holdout(folds=1 if len(train.rows) > _AMPLE else 5))
    scores = holdout_curve(family, setting, inner)
    if not inner or not np.isfinite(scores).any():
        return setting.grid[len(setting.grid) // 2]
    return setting.grid[int(np.argmax(scores))]


def holdout_curve(family: Family, setting: Setting, folds: Sequence[Split]) -> Floats:
    """The holdout log-likelihood at each strength on the grid."""
    scores = np.zeros(len(setting.grid))
    for split in folds:
        for index, value in enumerate(setting.grid):
            checkpoint()
            try:
                fit = family.with_option(setting.key, value).predictor(split.train)
                scores[index] += split.test.total(fit.log_likelihoods(split.test))
            except MarkovError:
                scores[index] = -np.inf
    return np.where(np.isnan(scores), -np.inf, scores)
