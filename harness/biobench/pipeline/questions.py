"""What each kind of component is asked in a probe: its own task, on a few of that task's inputs."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import islice, product

import numpy as np

from biobench.components.systems import Stage
from biobench.core.contracts import Array, Face, View
from biobench.core.datasets import Sample
from biobench.core.storage import CacheEntry
from biobench.faces.cutting import Cutter
from biobench.pipeline import face_tasks, feature_tasks, score_tasks
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.features import Features
from biobench.pipeline.outputs import checked, checked_template
from biobench.pipeline.probes import FEW, Ask
from biobench.protocols.training import Training


def of_cutter(
    inputs: Sequence[CacheEntry],
    images: Sequence[tuple[Sample, str]],
    cutter: Cutter,
    alignment: View | None,
    _: None,
) -> Ask:
    def ask() -> list[Array]:
        arrays = dict(face_tasks.prepare(inputs, images, cutter, alignment, False))
        return [np.asarray(arrays[name]) for name in ("landmarks", "pixels", "failures")]

    return ask


def of_extractor(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None) -> Ask:
    extractor = face_tasks.built(stage, inputs, training)
    faces, watch = _few_faces(inputs, extractor.view), Stopwatch("template")
    return lambda: [face_tasks.extracted(extractor, deepcopy(faces), watch)] if faces else []


def of_matcher(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None) -> Ask:
    matcher = face_tasks.built(stage, inputs, training)
    faces = _few_faces(inputs, matcher.view)

    def ask() -> list[Array]:
        templates = [checked_template(matcher.template(face)) for face in deepcopy(faces)]
        scores = matcher.compare(deepcopy(templates), deepcopy(templates))
        arrays = [array for template in templates for array in template.values()]
        return [checked(scores, (len(faces), len(faces))), *arrays]

    return ask if faces else list


def of_chain(
    inputs: Sequence[CacheEntry],
    counts: Sequence[int],
    stages: Sequence[Stage],
    training: Training | None,
) -> Ask:
    without_copies = [replace(stage, steps={}) for stage in stages]
    chain = feature_tasks.Chain(inputs, counts, without_copies, training)
    return lambda: chain.gathered(np.flatnonzero(chain.usable)[:FEW])


def of_classifier(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None) -> Ask:
    views = [Features([entry]) for entry in inputs]
    usable = np.all([view.usable for view in views], axis=0)
    classifier = stage.build()
    if training is not None:
        score_tasks.fit_classifier(classifier, views, training.keeping(usable[training.rows]))
    rows = np.flatnonzero(usable)[:FEW]
    pairs = np.array([*product(rows, rows)])

    def ask() -> list[Array]:
        scores = score_tasks.classified(classifier, views, pairs, Stopwatch("comparison"))
        threshold = getattr(classifier, "threshold_", None)
        return [scores.reshape(len(rows), len(rows)), np.array(threshold, float)]

    return ask if len(rows) else list


def _few_faces(batches: Sequence[CacheEntry], view: View) -> list[Face]:
    faces = (face for batch in batches for face in face_tasks.faces_in(batch, view) if face)
    return list(islice(faces, FEW))
