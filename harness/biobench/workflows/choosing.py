"""Picks a contender's settings inside each split, without its test trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from biobench.components.contenders import Contender
from biobench.components.systems import System
from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.errors import InputError
from biobench.evaluation.scores import Scores
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.scorers import Scorer
from biobench.pipeline.tasks import Scoring
from biobench.protocols.plan import Plan, PlannedSplit
from biobench.protocols.training import Training

_INNER_FOLDS = 4


@dataclass(frozen=True)
class Merit:
    """Of one system, on the trials that a split chooses on."""

    scorer: Scorer
    eer: float = np.nan
    auc: float = np.nan
    threshold: float = np.nan
    failure: str | None = None


@dataclass(frozen=True)
class _Rehearsal:
    """Some of those trials, and who may be fitted on for them."""

    blocks: Sequence[Block]
    chosen: Sequence[int]
    genuine: Array  # of all the blocks
    training: Training | None


def check_choosable(plan: Plan, contender: Contender) -> None:
    if contender.choices and not all(_rehearsals(plan, s, contender.systems) for s in plan.splits):
        raise InputError(
            f"--choose has nobody to choose on: {plan.protocol.name} has no dev trials, no folds, "
            "and no training subjects, or too few to hold some out"
        )


def merits(
    scheduler: Scheduler, plan: Plan, split: PlannedSplit, scorers: Sequence[Scorer]
) -> Goal[list[Merit]]:
    rehearsals = _rehearsals(plan, split, [scorer.system for scorer in scorers])
    scorings = [[s.scorings(r.blocks, r.chosen, r.training) for r in rehearsals] for s in scorers]
    judged = partial(_merit, scheduler, rehearsals)
    tasks = [scoring.task for own in scorings for each in own for scoring in each]
    return Goal(tasks, lambda: list(map(judged, scorers, scorings, strict=True)))


def best(found: Sequence[Merit]) -> Merit:
    """By the EER, then by the AUC, and then the first. One that failed fails the choice."""
    failed = (merit for merit in found if merit.failure)
    return next(failed, None) or min(found, key=lambda merit: (merit.eer, -merit.auc))


def scorings_of(blocks: Sequence[Block], split: PlannedSplit, winner: Merit) -> list[Scoring]:
    """The other folds' final scores may be another system's, so they cannot set its threshold."""
    scorings = winner.scorer.scorings(blocks, split.scored, split.training)
    return [replace(scoring, threshold=winner.threshold) for scoring in scorings]


def _rehearsals(plan: Plan, split: PlannedSplit, systems: Sequence[System]) -> list[_Rehearsal]:
    """The dev trials if nothing was fitted on them, and otherwise folds of the training pairs."""
    training, is_fitted = split.training, any(system.is_fitted for system in systems)
    if plan.labels and plan.dev_trials is not None:
        blocks, genuine = plan.blocks[plan.reported :], plan.dev_trials["genuine"].to_numpy()
        return [_Rehearsal(blocks, range(len(blocks)), genuine, training)]
    if split.dev and (plan.dev_trials is not None or not is_fitted):
        tables = [own["genuine"] for own in (plan.trials, plan.dev_trials) if own is not None]
        return [_Rehearsal(plan.blocks, split.dev, np.concatenate(tables), training)]
    if training is None:
        return []
    if not is_fitted:
        return [_Rehearsal([training.block], [0], training.genuine, None)]
    folds, found = training.parts % _INNER_FOLDS, []
    for fold in np.unique(folds) if np.ptp(folds) else ():
        held_out, rest = training.keeping(folds == fold), training.keeping(folds != fold)
        if held_out.genuine.any() and not held_out.genuine.all():
            found.append(_Rehearsal([held_out.block], [0], held_out.genuine, rest))
    return found


def _merit(
    scheduler: Scheduler,
    rehearsals: Sequence[_Rehearsal],
    scorer: Scorer,
    scorings: Sequence[Sequence[Scoring]],
) -> Merit:
    if cause := scheduler.failure_among(scoring.task for own in scorings for scoring in own):
        return Merit(scorer, failure=cause)
    sides = []
    for rehearsal, own in zip(rehearsals, scorings, strict=True):
        scores = np.concatenate([scheduler.entry(each.task)["scores"] for each in own])
        genuine = rehearsal.genuine[np.concatenate([each.piece.trials for each in own])]
        sides.append((scores[genuine], scores[~genuine]))
    curves = [Scores(*own) for own in sides]
    eer, auc = np.mean([(curve.eer(), curve.auc()) for curve in curves], axis=0)
    pooled = Scores(*map(np.concatenate, zip(*sides, strict=True)))
    return Merit(scorer, eer, auc, pooled.best_threshold())
