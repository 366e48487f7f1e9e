"""Whether scores that were computed again agree with the stored ones."""

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.scores import Scores
from biobench.workflows.verification.outcomes import Failed

# Another CPU rounds differently, which moves a few matches or a learner's last steps.
SPREAD_TOLERANCE = 0.1  # of the impostor scores' standard deviation
SCORE_TOLERANCE = 0.05  # of the score itself
OUTLIERS = 0.02  # of the genuine trials, and of the impostor trials
AUC_TOLERANCE = 0.005


def compare_scores(trials: pd.DataFrame, scores: Array, chosen: Array) -> float:
    """Returns by how much a score near 0 may differ."""
    genuine = trials["genuine"].to_numpy()
    spread = SPREAD_TOLERANCE * np.nan_to_num(
        pd.Series(scores[np.isfinite(scores) & ~genuine]).std()
    )
    close = np.isclose(trials["score"], scores, SCORE_TOLERANCE, spread, equal_nan=True)
    if max(np.mean(~close[chosen & kind]) for kind in (genuine, ~genuine)) > OUTLIERS:
        raise Failed(f"{np.sum(~close[chosen]):,} of {chosen.sum():,} rerun trials score otherwise")
    stored, rerun = (
        Scores(values[chosen & genuine], values[chosen & ~genuine]).auc()
        for values in (trials["score"].to_numpy(), scores)
    )
    if stored - rerun > AUC_TOLERANCE:  # rounding has no favourite side
        raise Failed(f"the rerun trials have an AUC of {rerun:.3f}, not {stored:.3f}")
    return float(spread)
