"""From a system's finished tasks to its table of scored trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biobench.components.systems import System
from biobench.core.contracts import Array
from biobench.evaluation.scores import Scores
from biobench.evaluation.thresholds import fold_thresholds
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.probes import DISTANCES
from biobench.pipeline.tasks import Scoring
from biobench.protocols.plan import Plan
from biobench.results.storing import Scored

_REVERSED_AUC, _REVERSED_ERRORS = 0.45, 3  # the most that it is, and its standard errors below 0.5


def gathered(scheduler: Scheduler, plan: Plan, scorings: Sequence[Scoring]) -> tuple[Array, Array]:
    """Each trial's score and, with folds, its fitted threshold; NaN where `scorings` has none."""
    scores = np.full(sum(map(len, plan.blocks)), np.nan)
    thresholds = np.full(len(scores) if plan.record.has_folds else 0, np.nan)
    for scoring in scorings:
        arrays, trials = scheduler.entry(scoring.task).read(), scoring.piece.trials
        scores[trials] = arrays["scores"]
        if plan.record.has_folds:
            own = arrays.get("threshold", np.nan)
            thresholds[trials] = scoring.threshold if np.isnan(own) else own
    return scores, thresholds


def scored_trials(plan: Plan, scores: Array, thresholds: Array | None = None) -> Scored:
    """The dev trials' scores come last."""
    count = len(plan.trials)
    trials = plan.trials.assign(score=scores[:count])
    dev = None if plan.dev_trials is None else plan.dev_trials.assign(score=scores[count:])
    if not plan.record.has_folds:
        return Scored(trials, dev)
    if dev is not None or thresholds is None or np.isnan(thresholds).all():
        thresholds = fold_thresholds(trials, plan.record.dev_folds, dev)
    return Scored(trials.assign(threshold=thresholds), dev)


def reversed_scores(system: System, trials: pd.DataFrame) -> str | None:
    """Why a user's scorer is refused, if impostors outscore genuine trials far beyond chance."""
    scorer = system.stages[-1]
    if not scorer.is_guest:
        return None
    scored = trials[trials["score"].notna()]
    if scored["genuine"].nunique() < 2:
        return None
    scores = Scores.of(scored)
    auc, genuine, impostor = scores.auc(), scores.n_genuine, scores.n_impostor
    by_chance = ((genuine + impostor + 1) / (12 * genuine * impostor)) ** 0.5
    if auc < min(_REVERSED_AUC, 0.5 - _REVERSED_ERRORS * by_chance):
        return f"{scorer.name}: {DISTANCES.format(f'impostors score higher (AUC {auc:.2f})')}"
    return None
