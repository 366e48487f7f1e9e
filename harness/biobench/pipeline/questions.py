"""What each kind of component is asked in a probe: its own task, on a few of that task's inputs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array, View
from biobench.core.datasets import Sample
from biobench.core.storage import CacheEntry
from biobench.core.vectors import as_array
from biobench.faces.cutting import Cutter
from biobench.faces.degrading import Degrader
from biobench.pipeline import face_tasks, feature_tasks, score_tasks
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.features import Features
from biobench.pipeline.fitting import answer_of, built, fitted
from biobench.pipeline.probes import FEW, Ask
from biobench.pipeline.stored_faces import faces_in
from biobench.protocols.training import Training


def of_cutter(
    inputs: Sequence[CacheEntry],
    images: Sequence[tuple[Sample, str]],
    cutter: Cutter,
    alignment: View | None,
    degrader: Degrader | None,
    _: None,
) -> Ask:
    def ask() -> list[Array]:
        arrays = dict(face_tasks.prepare(inputs, images, cutter, alignment, False, degrader))
        return [np.asarray(arrays[name]) for name in ("landmarks", "pixels", "failures")]

    return ask


def of_faces(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None) -> Ask:
    """For an extractor or a matcher."""
    component, weights = fitted(stage, inputs, training) if training else (built(stage), None)
    every = (face for batch in inputs for face in faces_in(batch, component.view) if face)
    faces, are_kept = list(islice(every, FEW)), [np.array(bool(weights))] if training else []
    return lambda: answer_of(stage, component, faces) + are_kept if faces else []


def of_chain(
    inputs: Sequence[CacheEntry],
    counts: Sequence[int],
    stages: Sequence[Stage],
    training: Training | None,
) -> Ask:
    without_copies = [replace(stage, steps={}) for stage in stages]
    chain = feature_tasks.Chain(inputs, counts, without_copies, training, ())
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


def of_normaliser(_: Sequence[CacheEntry], stage: Stage, __: None) -> Ask:
    normaliser, scores = stage.build(), np.random.default_rng(0).normal(size=(2 * FEW, 51))

    def ask() -> list[Array]:
        sides = np.split(as_array(normaliser.describe(scores[:, 1:].copy())), 2)
        return [as_array(normaliser.normalise(scores[:FEW, 0].copy(), *sides))]

    return ask


def of_fuser(_: Sequence[CacheEntry], stage: Stage, count: int, __: None) -> Ask:
    genuine = np.arange(100) % 2 == 0
    scores = np.random.default_rng(0).normal(size=(100, count)) + genuine[:, None]
    fit(fuser := stage.build(), scores.copy(), genuine)
    return lambda: [as_array(fuser.fuse(scores[:FEW].copy()))]
