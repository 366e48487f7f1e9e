"""Builds extractors and matchers, fits them, and keeps their weights for other tasks."""

from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.random_states import seed_random_state
from biobench.components.systems import Stage
from biobench.components.weights import NotKept, Unfitted, restore
from biobench.core.contracts import Array, Face
from biobench.core.errors import ComponentError, InputError
from biobench.core.storage import CacheEntry
from biobench.pipeline.isolation import isolated
from biobench.pipeline.outputs import checked, checked_template
from biobench.pipeline.probes import FEW, are_close
from biobench.pipeline.stored_faces import TrainingFaces, faces_at
from biobench.pipeline.tasks import Arrays
from biobench.protocols.training import Training

_CONFIRMED: set[str] = set()  # keys of the stages whose weights this process has checked
_ROUNDING = 1e-4  # of the output's spread


def built(stage: Stage) -> Any:
    if stage.is_fitted and stage.is_guest:  # so it is in a process of its own
        seed_random_state(stage.seed)
    component, expected = stage.build(), stage.provenance.weights_sha256
    # Each process loads a network for itself, and vectors of other weights cannot be compared.
    if expected and not stage.is_live and stage.key not in _CONFIRMED:
        if component.provenance().weights_sha256 != expected:
            raise InputError(
                "its weights differ each time it is loaded; load all of them from a checkpoint, "
                "or seed the layers that start at random"
            )
        _CONFIRMED.add(stage.key)
    return component


def fitted(
    stage: Stage, batches: Sequence[CacheEntry], training: Training
) -> tuple[Any, dict[str, Any]]:
    """On those rows of the batches. Also its weights, which are empty if they cannot be kept."""
    component = built(stage)
    faces = TrainingFaces(batches, training.rows, component.view)
    if not faces:
        raise InputError("it has to be fitted, and all training faces failed")
    training = training.keeping(np.isin(training.rows, faces.rows))
    before = Unfitted(component)
    fit(component, faces, training.subjects, pairs=training.pairs)
    with suppress(NotKept):
        return component, before.weights()
    return component, {}


def learn(inputs: Sequence[CacheEntry], stage: Stage, training: Training, count: int) -> Arrays:
    """From `count` batches. Where the probe that follows them found nothing to keep, it waits."""
    batches, probes = inputs[:count], inputs[count:]
    if all(probe["keeps_weights"] for probe in probes):
        component, weights = fitted(stage, batches, training)
        answer = _on_training_faces(stage, component, batches, training) if weights else []
        yield from weights.items()
        yield from ((f"answer/{at}", array) for at, array in enumerate(answer))


def trained(
    stage: Stage, learned: CacheEntry, batches: Sequence[CacheEntry], training: Training
) -> Any:
    """With the weights that `learn` kept if they give the same answer, and otherwise fitted now."""
    arrays = learned.read()
    expected = [array for name, array in arrays.items() if name.startswith("answer/")]

    def restored() -> Any:
        component = built(stage)
        with stage.entry.scope().entered():
            restore(component, arrays)
        return component

    def is_the_same() -> bool:
        found = _on_training_faces(stage, restored(), batches, training)
        return are_close(expected, found, _ROUNDING)

    # Tried apart, as a failure would leave a user's object half restored.
    try:
        is_kept = isolated(is_the_same) if expected else False
    except ComponentError:
        is_kept = False
    return restored() if is_kept else fitted(stage, batches, training)[0]


def answer_of(stage: Stage, component: Any, faces: Sequence[Face]) -> list[Array]:
    """An extractor's vectors, or a matcher's scores of each against each and its templates."""
    if stage.kind == "extractor":
        return [checked(component.extract(deepcopy(faces)), (len(faces), None))]
    templates = [checked_template(component.template(face)) for face in deepcopy(faces)]
    scores = component.compare(deepcopy(templates), deepcopy(templates))
    arrays = [array for template in templates for array in template.values()]
    return [checked(scores, (len(faces), len(faces))), *arrays]


def _on_training_faces(
    stage: Stage, component: Any, batches: Sequence[CacheEntry], training: Training
) -> list[Array]:
    few = islice(faces_at(batches, training.rows, component.view), FEW)
    return answer_of(stage, component, [face for _, face in few])
