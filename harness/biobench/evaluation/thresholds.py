"""Thresholds for systems that are not fitted, and so bring none."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.scores import Scores


def fold_thresholds(trials: pd.DataFrame, dev_folds: Mapping[int, Sequence[int]]) -> Array:
    """For each trial, the most accurate threshold on its dev folds: by default all others."""
    score, genuine, folds = (trials[name].to_numpy() for name in ("score", "genuine", "fold"))
    thresholds = np.empty(len(trials))
    for fold in pd.unique(folds):
        dev = (folds != fold) & np.isin(folds, dev_folds.get(fold, folds))
        best = Scores(score[dev & genuine], score[dev & ~genuine]).best_threshold()
        thresholds[folds == fold] = best
    return thresholds
