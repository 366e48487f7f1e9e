"""Scores a random sample of a result's trials again, with the installed system of its name."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biobench.components.systems import System
from biobench.core.contracts import Array
from biobench.core.digests import library_versions
from biobench.evaluation.thresholds import fold_thresholds
from biobench.execution.scheduler import Scheduler
from biobench.pipeline.scorers import fit_to
from biobench.pipeline.tasks import Scoring
from biobench.protocols.plan import Plan, PlannedSplit
from biobench.protocols.schema import Protocol
from biobench.results.records import Record
from biobench.results.storing import Scored
from biobench.workflows.choosing import Merit, best, merits, scorings_of
from biobench.workflows.contests import Contest, prepared
from biobench.workflows.scoring import gathered
from biobench.workflows.verification.declarations import installed_system, winners_in
from biobench.workflows.verification.outcomes import Failed, NotChecked
from biobench.workflows.verification.summaries import rerun_summary
from biobench.workflows.verification.tolerance import compare_scores

CHOICE_TOLERANCE = 0.005  # of the EER that a split chooses by
_LEAST_TRIALS, _LEAST_GENUINE = 100, 10


def rerun_sample(
    record: Record, stored: Scored, protocol: Protocol, plan: Plan | None, scheduler: Scheduler
) -> str:
    if plan is None:
        raise NotChecked(f"that needs the very images that it used: --data {protocol.dataset}=PATH")
    contender, free_text = installed_system(record, protocol)
    if free_text:
        raise NotChecked(f"{free_text[0]} is a file or free text, which is never used")
    contender = replace(contender, systems=tuple(fit_to(plan, s) for s in contender.systems))
    winners = winners_in(record, contender)
    for name, value in contender.parameters(winners).items():
        if name.endswith((".pca", ".crossfit")) and value and record.parameters.get(name) == 0:
            raise Failed(f"its settings do not show that {name} is 0")
    (contest,) = prepared(scheduler, plan, [contender])
    plan = plan.degraded[0] if plan.degraded else plan
    split, choice = _a_choice(scheduler, contest, plan, winners) if winners else (None, None)
    if record.is_summary:
        try:
            return rerun_summary(
                stored, plan, choice.scorer if choice else contest.scorer, scheduler
            )
        except Failed as reason:
            raise Failed(f"{reason}{_other_libraries(record)}") from None
    scorings = (
        scorings_of(plan.blocks, split, choice) if split and choice else contest.scorings(plan)
    )
    random.SystemRandom().shuffle(scorings)  # so that nobody knows which trials are safe to edit
    trials = pd.concat([stored.trials, stored.dev])[["genuine", "score"]]
    genuine, chosen = trials["genuine"].to_numpy(), np.zeros(len(trials), bool)
    sample, is_dev = [], np.arange(len(trials)) >= len(stored.trials)
    for wanted in (~is_dev, is_dev):
        for scoring in (each for each in scorings if wanted[each.piece.trials].any()):
            own = chosen & wanted
            if own.sum() >= _LEAST_TRIALS and genuine[own].sum() >= _LEAST_GENUINE:
                break
            sample.append(scoring)
            chosen[scoring.piece.trials] = True

    scores, thresholds = _scored(scheduler, plan, sample, record.system)
    try:
        spread = compare_scores(trials, scores, chosen)
        if plan.record.has_folds and stored.dev is None:  # or they follow from the dev scores
            if not (contender.choices or contender.systems[0].is_fitted):
                clean = stored.trials
                if record.protocol.degradation:  # its thresholds are the clean run's
                    again = _scored(scheduler, plan, contest.scorings(contest.plan), record.system)
                    clean = clean.assign(score=again[0])
                thresholds = fold_thresholds(clean, plan.record.dev_folds)
            known = ~np.isnan(thresholds)
            if not np.allclose(stored.trials["threshold"][known], thresholds[known], 0, spread):
                raise Failed("the rerun fold has another threshold")
    except Failed as reason:
        raise Failed(f"{reason}{_other_libraries(record)}") from None
    return f"{chosen.sum():,} of {len(trials):,} trials were rerun, and agree within the tolerance"


def _scored(
    scheduler: Scheduler, plan: Plan, scorings: Sequence[Scoring], title: str
) -> tuple[Array, Array]:
    def read() -> tuple[Array, Array]:
        if cause := scheduler.failure_among(scoring.task for scoring in scorings):
            raise NotChecked(f"the installed system failed: {cause}")
        return gathered(scheduler, plan, scorings)

    return scheduler.run([scoring.task for scoring in scorings], title, read)


def _a_choice(
    scheduler: Scheduler, contest: Contest, plan: Plan, winners: Sequence[System]
) -> tuple[PlannedSplit, Merit]:
    """A random split and its choice, once that is known to be as good as the best."""
    if len(winners) != len(plan.splits):
        raise Failed(f"it names {len(winners)} choices for {len(plan.splits)} splits")
    split, winner = random.SystemRandom().choice(list(zip(plan.splits, winners, strict=True)))
    (found,) = scheduler.reach(
        [merits(scheduler, contest.plan, split, contest.scorers)], winner.name
    )
    if cause := best(found).failure:
        raise NotChecked(f"the installed system failed: {cause}")
    claimed = next(merit for merit in found if merit.scorer.system is winner)
    if claimed.eer > best(found).eer + CHOICE_TOLERANCE:
        raise Failed("the rerun split chooses other settings")
    return split, claimed


def _other_libraries(record: Record) -> str:
    other = [
        f"{name} {record.versions[name]} (here {version})"
        for name, version in library_versions().items()
        if record.versions.get(name, version) != version
    ]
    return f"; it was made with {', '.join(other)}" if other else ""
