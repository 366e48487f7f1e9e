"""Scores that say nothing."""

import numpy as np
import pandas as pd

from biobench.evaluation.weights import weights_of

_NEARLY_ALL = 0.95


def flat_scores(trials: pd.DataFrame) -> list[str]:
    """A warning, if so. Impostors may all score zero, but genuine trials should not."""
    counts = trials["score"][trials["genuine"]].value_counts()
    if counts.empty:
        return ["no genuine trial has a score"]
    common = counts.index[0]
    score, weights = trials["score"].to_numpy(), weights_of(trials)
    shares = (
        counts.iloc[0] / counts.sum(),
        weights[score == common].trials / weights[~np.isnan(score)].trials,
    )
    if min(shares) < _NEARLY_ALL:
        return []
    return [
        f"{shares[1]:.0%} of the scores are {common:g}, so the figures say little; the faces are "
        "probably too small or too smooth for this system to find anything in them"
    ]
