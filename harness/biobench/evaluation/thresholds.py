"""The thresholds of folds, for systems that bring none, and for protocols with dev trials."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.scores import Scores


def best_threshold(scores: Array, genuine: Array) -> float:
    return Scores(scores[genuine], scores[~genuine]).best_threshold()


def fold_thresholds(
    trials: pd.DataFrame, dev_folds: Mapping[int, Sequence[int]], dev: pd.DataFrame | None = None
) -> Array:
    """For each trial, the most accurate threshold on the trials that `dev_of_folds` gives."""
    source = trials if dev is None else dev
    score, genuine = source["score"].to_numpy(), source["genuine"].to_numpy()
    thresholds = np.empty(len(trials))
    for own, chosen in dev_of_folds(trials, dev_folds, dev):
        thresholds[own] = best_threshold(score[chosen], genuine[chosen])
    return thresholds


def dev_of_folds(
    trials: pd.DataFrame, dev_folds: Mapping[int, Sequence[int]], dev: pd.DataFrame | None
) -> Iterator[tuple[Array, Array]]:
    """Each fold's trials, and its rows of `dev` or, without that, of its dev folds in `trials`.

    The dev folds are by default all others.
    """
    folds = trials["fold"].to_numpy()
    for fold in pd.unique(folds):
        others = (folds != fold) & np.isin(folds, dev_folds.get(fold, folds))
        yield folds == fold, others if dev is None else dev["fold"].to_numpy() == fold
