"""Scores a random sample of a result's trials again, with the installed system of its name."""

import random

import numpy as np
import pandas as pd

from biobench.components.systems import System
from biobench.core.contracts import Array
from biobench.core.digests import library_versions
from biobench.evaluation.scores import Scores
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.graph import fit_to, scoring_tasks
from biobench.protocols.plan import Plan
from biobench.protocols.schema import Protocol
from biobench.results.records import Record
from biobench.workflows.preparing import starts
from biobench.workflows.scoring import first_failure, gathered, scored_trials
from biobench.workflows.verification.declarations import installed_system
from biobench.workflows.verification.outcomes import Failed, NotChecked

# Another CPU rounds differently, which moves a few matches or a learner's last steps.
SPREAD_TOLERANCE = 0.1  # of the impostor scores' standard deviation
SCORE_TOLERANCE = 0.05  # of the score itself
OUTLIERS = 0.02  # of the genuine trials, and of the impostor trials
AUC_TOLERANCE = 0.005
_LEAST_TRIALS, _LEAST_GENUINE = 100, 10


def rerun_sample(
    record: Record,
    trials: pd.DataFrame,
    protocol: Protocol,
    plan: Plan | None,
    scheduler: Scheduler,
) -> str:
    if plan is None:
        raise NotChecked(f"that needs the very images that it used: --data {protocol.dataset}=PATH")
    system, free_text = installed_system(record, protocol)
    if free_text:
        raise NotChecked(f"{free_text[0]} is a file or free text, which is never used")
    system = fit_to(plan, system)
    for name, value in system.parameters.items():
        if name.endswith((".pca", ".crossfit")) and value and record.parameters.get(name) == 0:
            raise Failed(f"its settings do not show that {name} is 0")
    scorings = scoring_tasks(plan, system, starts(scheduler, plan, [system])[0].sources)
    random.SystemRandom().shuffle(scorings)  # so that nobody knows which trials are safe to edit
    genuine, chosen = trials["genuine"].to_numpy(), np.zeros(len(trials), bool)
    sample = []
    while scorings and (chosen.sum() < _LEAST_TRIALS or genuine[chosen].sum() < _LEAST_GENUINE):
        sample.append(scorings.pop())
        chosen[sample[-1].piece.trials] = True

    def read() -> tuple[np.ndarray, np.ndarray]:
        if cause := first_failure(scheduler, sample):
            raise NotChecked(f"the installed system failed: {cause}")
        return gathered(scheduler, plan, sample)

    scores, thresholds = scheduler.run([scoring.task for scoring in sample], record.system, read)
    try:
        _compare(trials, scores, chosen, thresholds, plan, system)
    except Failed as reason:
        raise Failed(f"{reason}{_other_libraries(record)}") from None
    return f"{chosen.sum():,} of {len(trials):,} trials were rerun, and agree within the tolerance"


def _other_libraries(record: Record) -> str:
    other = [
        f"{name} {record.versions[name]} (here {version})"
        for name, version in library_versions().items()
        if record.versions.get(name, version) != version
    ]
    return f"; it was made with {', '.join(other)}" if other else ""


def _compare(
    trials: pd.DataFrame,
    scores: Array,
    chosen: Array,
    thresholds: Array,
    plan: Plan,
    system: System,
) -> None:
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
    if plan.record.has_folds:
        if not system.is_fitted:  # its thresholds follow from the stored scores
            thresholds = scored_trials(plan, trials["score"].to_numpy())["threshold"].to_numpy()
        known = ~np.isnan(thresholds)
        if not np.allclose(trials["threshold"][known], thresholds[known], 0, spread):
            raise Failed("the rerun fold has another threshold")
