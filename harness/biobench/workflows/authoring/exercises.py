"""A small job for each kind of method, on which the conformance checks watch it."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.random_states import stir_random_state
from biobench.components.systems import Stage
from biobench.core.contracts import Array, Face, View
from biobench.core.digests import digest
from biobench.faces.cutting import Cutter
from biobench.faces.views import derive
from biobench.pipeline.isolation import isolated
from biobench.pipeline.outputs import checked, checked_template
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.workflows.authoring.states import state_of

ITEMS = 6  # faces or pairs, of which each two in a row show one subject
_TRAINING_FACES = 12


class Exercise:
    """Calling it gives the component's output for some of the items, in the order given."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.changed: list[str] = []  # the calls that altered their arguments
        self._seed = 0  # of the training data
        count = ITEMS + 2 * _TRAINING_FACES * stage.is_fitted
        self._faces = (
            _faces(stage.alignment, count) if stage.kind in ("extractor", "matcher") else []
        )

    def __call__(self, items: Sequence[int] = range(ITEMS)) -> Array:
        if not (self.stage.is_guest and self.stage.is_fitted):
            return self._here(items)
        stir_random_state()
        output, self.changed = isolated(lambda: (self._here(items), self.changed))
        return output

    def after_another_fit(self) -> tuple[Array, list[str]]:
        """The output in a process that has fitted on other data, and what that fit changed."""

        def both() -> tuple[Array, list[str]]:
            before = state_of(self.stage)
            self._here(range(ITEMS), seed=1)
            after = state_of(self.stage)
            return self._here(range(ITEMS)), [n for n in after if after[n] != before.get(n)]

        return isolated(both)

    def expected(self, whole: Array, items: Sequence[int]) -> Array:
        return whole[np.ix_(items, items)] if self.stage.kind == "matcher" else whole[list(items)]

    def genuine_and_impostor(self, scores: Array) -> tuple[Array, Array]:
        if self.stage.kind != "matcher":
            return scores[::2], scores[1::2]
        same = np.arange(ITEMS)[:, None] // 2 == np.arange(ITEMS) // 2
        return scores[same], scores[~same]

    def _here(self, items: Sequence[int], seed: int = 0) -> Array:
        self._seed = seed
        return getattr(self, f"_{self.stage.kind}")(self.stage.build(), list(items))

    def _ready_for(self, component: Any, items: list[int]) -> list[Face]:
        """The faces of these items, for an extractor or matcher that is fitted by then."""

        def faces(numbers: Iterable[int]) -> list[Face]:
            return [derive(deepcopy(self._faces[n]), component.view) for n in numbers]

        if self.stage.is_fitted:
            start, subjects = ITEMS + self._seed * _TRAINING_FACES, np.arange(_TRAINING_FACES) // 2
            training = faces(range(start, start + _TRAINING_FACES))
            fit(component, training, subjects, pairs=_pairs(_TRAINING_FACES))
        return faces(items)

    def _extractor(self, extractor: Any, items: list[int]) -> Array:
        faces = self._ready_for(extractor, items)
        return checked(self._watch(extractor.extract, faces), (len(items), None))

    def _matcher(self, matcher: Any, items: list[int]) -> Array:
        faces = self._ready_for(matcher, items)
        templates = [checked_template(self._watch(matcher.template, face)) for face in faces]
        scores = self._watch(matcher.compare, templates, deepcopy(templates[::-1] + templates[:1]))
        return checked(scores, (len(items), len(items) + 1))[:, -2::-1]

    def _step(self, step: Any, items: list[int]) -> Array:
        (view, _), subjects, _ = _features(self._seed)
        if hasattr(step, "fit"):
            fit(step, view[ITEMS:].copy(), subjects[ITEMS:] - subjects[ITEMS])
        return checked(self._watch(step.transform, view[items]), (len(items), None))

    def _learner(self, learner: Any, items: list[int]) -> Array:
        views, subjects, pairs = _features(self._seed)

        def rows(chosen: Any) -> Any:
            copies = [view[chosen].copy() for view in views]
            return copies if getattr(learner, "multiview", False) else copies[0]

        training = rows(slice(ITEMS, None)), subjects[ITEMS:] - subjects[ITEMS]
        self._watch(fit, learner, *training, pairs=pairs[ITEMS:] - ITEMS, watched=1)
        return checked(self._watch(learner.transform, rows(items)), (len(items), None))

    def _classifier(self, classifier: Any, items: list[int]) -> Array:
        views, subjects, pairs = _features(self._seed)
        if hasattr(classifier, "fit"):
            first, second = subjects[pairs[ITEMS:].T]
            X = [view[pairs[ITEMS:]] for view in views]
            self._watch(fit, classifier, X, first == second, groups=first, watched=1)
        scores = self._watch(classifier.decision_function, [view[pairs[items]] for view in views])
        return checked(scores, (len(items),))

    def _normaliser(self, normaliser: Any, items: list[int]) -> Array:
        scores, _ = _scores(self._seed, 1)
        sides = [
            checked(self._watch(normaliser.describe, cohort), (len(items), None))
            for cohort in np.split(np.random.default_rng(0).normal(size=(ITEMS, 40))[items], 2, 1)
        ]
        return checked(self._watch(normaliser.normalise, scores[items, 0], *sides), (len(items),))

    def _fuser(self, fuser: Any, items: list[int]) -> Array:
        scores, genuine = _scores(self._seed, 2)
        self._watch(fit, fuser, scores[ITEMS:].copy(), genuine[ITEMS:].copy(), watched=1)
        return checked(self._watch(fuser.fuse, scores[items]), (len(items),))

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
def _faces(alignment: View | None, count: int) -> list[Face]:
    protocol = load_protocol("synthetic-gallery")
    samples = [s for s in Datasets(None).of(protocol).samples if s.view in ("front", "smiling")]
    cutter = Cutter.of(protocol.faces)
    return [cutter.cut(sample, alignment).face for sample in samples[:count]]


def _features(seed: int) -> tuple[list[Array], Array, Array]:
    """Two views of 100 subjects with two rows each, and their pairs."""
    random, subjects = np.random.default_rng(seed), np.arange(200) // 2
    views = [
        (random.normal(size=(100, 48))[subjects] + random.normal(0, 0.4, (200, 48))) / 7
        for _ in range(2)
    ]
    return [view.astype(np.float32) for view in views], subjects, _pairs(200)


def _scores(seed: int, systems: int) -> tuple[Array, Array]:
    """Of 200 trials, which are genuine by turns."""
    genuine = np.arange(200) % 2 == 0
    return np.random.default_rng(seed).normal(size=(200, systems)) + 4 * genuine[:, None], genuine


def _pairs(count: int) -> Array:
    """Of so many rows, two for each subject. They are genuine by turns."""
    rows = np.arange(count)
    others = rows + 1 + rows % 2
    return np.column_stack([rows // 2 * 2, np.where(others < count, others, ITEMS + 1)])
