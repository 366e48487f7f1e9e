"""A small job for each kind of method, on which the conformance checks watch it."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np

from biobench.components.systems import Stage
from biobench.core.contracts import Array, Face, View
from biobench.core.digests import digest
from biobench.faces.cutting import Cutter
from biobench.faces.views import derive
from biobench.pipeline.outputs import checked, checked_template, fit
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol

ITEMS = 6  # faces or pairs, of which each two in a row show one subject


class Exercise:
    """Calling it gives the component's output for some of the items, in the order given."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.changed: list[str] = []  # the calls that altered their arguments

    def __call__(self, items: Sequence[int] = range(ITEMS)) -> Array:
        return getattr(self, f"_{self.stage.kind}")(self.stage.build(), list(items))

    def expected(self, whole: Array, items: Sequence[int]) -> Array:
        return whole[np.ix_(items, items)] if self.stage.kind == "matcher" else whole[list(items)]

    def genuine_and_impostor(self, scores: Array) -> tuple[Array, Array]:
        if self.stage.kind == "classifier":
            return scores[::2], scores[1::2]
        same = np.arange(ITEMS)[:, None] // 2 == np.arange(ITEMS) // 2
        return scores[same], scores[~same]

    def _extractor(self, extractor: Any, items: list[int]) -> Array:
        faces = [
            derive(deepcopy(_faces(self.stage.alignment)[item]), extractor.view) for item in items
        ]
        return checked(self._watch(extractor.extract, faces), (len(items), None))

    def _matcher(self, matcher: Any, items: list[int]) -> Array:
        faces = [
            derive(deepcopy(_faces(self.stage.alignment)[item]), matcher.view) for item in items
        ]
        templates = [checked_template(self._watch(matcher.template, face)) for face in faces]
        scores = self._watch(matcher.compare, templates, deepcopy(templates[::-1] + templates[:1]))
        return checked(scores, (len(items), len(items) + 1))[:, -2::-1]

    def _step(self, step: Any, items: list[int]) -> Array:
        (view, _), subjects, _ = _features()
        if hasattr(step, "fit"):
            fit(step, view[ITEMS:].copy(), subjects[ITEMS:] - subjects[ITEMS])
        return checked(self._watch(step.transform, view[items]), (len(items), None))

    def _learner(self, learner: Any, items: list[int]) -> Array:
        views, subjects, pairs = _features()

        def rows(chosen: Any) -> Any:
            copies = [view[chosen].copy() for view in views]
            return copies if getattr(learner, "multiview", False) else copies[0]

        training = rows(slice(ITEMS, None)), subjects[ITEMS:] - subjects[ITEMS]
        self._watch(fit, learner, *training, pairs=pairs[ITEMS:] - ITEMS, watched=1)
        return checked(self._watch(learner.transform, rows(items)), (len(items), None))

    def _classifier(self, classifier: Any, items: list[int]) -> Array:
        views, subjects, pairs = _features()
        if hasattr(classifier, "fit"):
            first, second = subjects[pairs[ITEMS:].T]
            X = [view[pairs[ITEMS:]] for view in views]
            self._watch(fit, classifier, X, first == second, groups=first, watched=1)
        scores = self._watch(classifier.decision_function, [view[pairs[items]] for view in views])
        return checked(scores, (len(items),))

    def _watch(self, function: Any, *arguments: Any, watched: int = 0, **named: Any) -> Any:
        before = digest(arguments[watched:], named)
        output = function(*arguments, **named)
        if digest(arguments[watched:], named) != before:
            self.changed.append(function.__name__)
        return output


def portrait() -> Face:
    """A real photo, as a detector need not find a generated face: NASA's of Eileen Collins."""
    from skimage import data

    landmarks = [(204, 101), (246, 103), (224, 126), (203, 143), (243, 145)]
    return Face(data.astronaut(), np.array(landmarks, float))


@cache
def _faces(alignment: View | None) -> list[Face]:
    protocol = load_protocol("synthetic-gallery")
    samples = [s for s in Datasets(None).of(protocol).samples if s.view in ("front", "smiling")]
    cutter = Cutter.of(protocol.faces)
    return [cutter.cut(sample, alignment).face for sample in samples[:ITEMS]]


def _features() -> tuple[list[Array], Array, Array]:
    """Two views of 100 subjects with two rows each, and pairs that are genuine by turns."""
    random, subjects = np.random.default_rng(0), np.arange(200) // 2
    views = [
        (random.normal(size=(100, 48))[subjects] + random.normal(0, 0.4, (200, 48))) / 7
        for _ in range(2)
    ]
    others = np.where(np.arange(200) % 2, np.arange(200) + 2, np.arange(200) + 1)
    pairs = np.column_stack([2 * subjects, np.where(others < 200, others, ITEMS + 1)])
    return [view.astype(np.float32) for view in views], subjects, pairs
