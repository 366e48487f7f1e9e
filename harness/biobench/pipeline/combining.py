"""The tasks from scores to scores: normalising and fusing. A trial that failed stays failed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.core.storage import CacheEntry
from biobench.evaluation.thresholds import best_threshold
from biobench.pipeline.outputs import checked
from biobench.pipeline.tasks import Arrays

_LEAST_COHORT = 2


def collect(inputs: Sequence[CacheEntry], order: Array) -> Arrays:
    yield "scores", np.concatenate([entry["scores"] for entry in inputs])[order]


def normalise(
    inputs: Sequence[CacheEntry],
    stage: Stage,
    people: Sequence[Array],
    probes: Array,
    references: Array,
) -> Arrays:
    """From the trials' scores, and the probes' and the references' against their cohorts.

    Those two have a row per probe. `people` has the subjects of their rows and columns.
    """
    normaliser, scores = stage.build(), inputs[0]["scores"]
    matrices = []
    for entry, rows, columns in zip(inputs[1:], people[::2], people[1::2], strict=True):
        is_own = rows[:, None] == columns  # a training subject is no part of its own cohort
        matrices.append(np.where(is_own, np.nan, entry["scores"].reshape(is_own.shape)))
    is_scored = ~np.isnan(scores)
    sides = []
    for matrix, rows in ((matrices[0], probes), (matrices[1].T, references)):
        if (
            usable := int((~np.isnan(matrix)).any(axis=0).sum())
        ) < _LEAST_COHORT and is_scored.any():
            raise InputError(f"its cohort has {usable} usable faces, as the training faces failed")
        used, places = np.unique(rows[is_scored], return_inverse=True)
        sides.append(checked(normaliser.describe(matrix[used]), (len(used), None))[places])
    normalised = normaliser.normalise(scores[is_scored], *sides)
    scores[is_scored] = checked(normalised, (int(is_scored.sum()),))
    yield "scores", scores


def calibrate(inputs: Sequence[CacheEntry], stage: Stage | None, genuine: Array) -> Arrays:
    """From each part's scores, and then each part's on training pairs that are `genuine` or not."""
    columns = [entry["scores"] for entry in inputs]
    half = len(columns) // 2
    scores, of_training = np.column_stack(columns[:half]), np.column_stack(columns[half:])
    if stage:
        fuser = fitted_fuser(stage, of_training, genuine)
        scores, of_training = fused(fuser, scores), fused(fuser, of_training)
    return {
        "scores": scores.ravel(),
        "threshold": best_threshold(of_training.ravel(), genuine),
    }.items()


def fitted_fuser(stage: Stage, scores: Array, genuine: Array) -> Any:
    is_scored = ~np.isnan(scores).any(axis=1)
    if len(np.unique(genuine[is_scored])) < 2:
        raise InputError("fusing needs genuine and impostor trials to fit on, and too many failed")
    fit(fuser := stage.build(), scores[is_scored], genuine[is_scored])
    return fuser


def fused(fuser: Any, scores: Array) -> Array:
    is_scored, found = ~np.isnan(scores).any(axis=1), np.full(len(scores), np.nan)
    if is_scored.any():
        found[is_scored] = checked(fuser.fuse(scores[is_scored]), (int(is_scored.sum()),))
    return found
