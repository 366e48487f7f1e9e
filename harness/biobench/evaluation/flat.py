"""Scores that say nothing."""

import pandas as pd

_NEARLY_ALL = 0.95


def flat_scores(trials: pd.DataFrame) -> list[str]:
    """A warning, if so. Impostors may all score zero, but genuine trials should not."""
    counts = trials["score"][trials["genuine"]].value_counts()
    if counts.empty:
        return ["no genuine trial has a score"]
    common = counts.index[0]
    shares = (
        counts.iloc[0] / counts.sum(),
        (trials["score"] == common).sum() / trials["score"].count(),
    )
    if min(shares) < _NEARLY_ALL:
        return []
    return [
        f"{shares[1]:.0%} of the scores are {common:g}, so the figures say little; the faces are "
        "probably too small or too smooth for this system to find anything in them"
    ]
