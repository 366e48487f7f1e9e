"""The tasks that give scores. A trial with a face that failed scores NaN."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array, Template
from biobench.core.datasets import Block
from biobench.core.errors import InputError
from biobench.core.storage import CacheEntry
from biobench.core.vectors import distinct, groups_of, stable_order
from biobench.evaluation.thresholds import best_threshold
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.features import Features
from biobench.pipeline.fitting import trained
from biobench.pipeline.outputs import checked, checked_template
from biobench.pipeline.stored_faces import faces_at
from biobench.pipeline.tasks import Arrays
from biobench.protocols.sets import Members
from biobench.protocols.training import Training

_PAIR_BLOCK_VALUES = 1 << 21
_MOST_WASTE = 32  # a matrix product may hold so many times the listed pairs, and still be faster


class Classifying:
    """A classifier is fitted in the task that uses it, so that it never has to be pickled."""

    def __init__(
        self, inputs: Sequence[CacheEntry], stage: Stage, training: Training | None
    ) -> None:
        self._views = [Features([entry]) for entry in inputs]
        self._usable = np.all([view.usable for view in self._views], axis=0)
        self._classifier, self.threshold = stage.build(), np.nan
        self.width = sum(view.width for view in self._views)
        if training is not None:
            usable = training.keeping(self._usable[training.rows])
            self.threshold = fit_classifier(self._classifier, self._views, usable)

    def expect(self, block: Block) -> None:
        for view in self._views:
            view.expect(np.append(block.references, block.probes))

    def scores(self, pairs: Array, watch: Stopwatch) -> Array:
        if self._usable.all():
            return classified(self._classifier, self._views, pairs, watch)
        scores, wanted = np.full(len(pairs), np.nan), self._usable[pairs].all(axis=1)
        scores[wanted] = classified(self._classifier, self._views, pairs[wanted], watch)
        return scores

    def matrix(self, tile: Block, watch: Stopwatch) -> Array:
        """Of all of a crossed tile's probes against all of its references."""
        shape = len(tile.probes), len(tile.references)
        if not hasattr(self._classifier, "score_matrix"):
            if not tile.once:
                return self.scores(tile.pairs(), watch).reshape(shape)
            scores = np.zeros(shape)
            scores[np.tril_indices(shape[0], -1)] = self.scores(tile.pairs(), watch)
            return scores
        down, across = self._usable[tile.probes], self._usable[tile.references]
        sides = tile.probes[down], tile.references[across]
        if down.all() and across.all():
            return _matrix(self._classifier, self._views, *sides, watch)
        if not (down.any() and across.any()):
            return np.full(shape, np.nan)
        found = _matrix(self._classifier, self._views, *sides, watch)
        scores = np.full(shape, np.nan, np.result_type(found, np.float32))
        scores[np.outer(down, across)] = found.ravel()
        return scores


def classify(
    inputs: Sequence[CacheEntry], stage: Stage, training: Training | None, block: Block
) -> Arrays:
    classifier, watch = Classifying(inputs, stage, training), Stopwatch("comparison")
    scores = classifier.scores(block.pairs(), watch)
    cost = watch.cost(4 * classifier.width)
    return {"scores": scores, "threshold": classifier.threshold, **cost}.items()


def compare(
    inputs: Sequence[CacheEntry], stage: Stage, places: Array, pairs: Array, tiles: Array
) -> Arrays:
    """Scores for `pairs` of rows of `places`, each of which is an input and a position in it.

    `tiles` has where the pairs are cut into parts, of which one's templates are held at a time.
    """
    matcher, watch, scores = stage.build(), Stopwatch("comparison"), []
    templates: dict[int, Template] = {}
    for tile in np.split(pairs, tiles):
        wanted = np.unique(tile)
        templates = {row: templates[row] for row in wanted if row in templates}
        lacking = np.setdiff1d(wanted, list(templates))
        for rows in (lacking[group] for group in groups_of(places[lacking, 0])):
            batch = inputs[places[rows[0], 0]]
            rows = rows[batch["found"][places[rows, 1]]]
            found = batch.read_groups(map(str, places[rows, 1])).values()
            templates |= zip(rows, found, strict=True)
        scores.append(compared(matcher, templates, tile, watch))
    return {"scores": np.concatenate(scores), **watch.cost()}.items()


def enrol_and_compare(
    inputs: Sequence[CacheEntry],
    stage: Stage,
    training: Training,
    members: Members,
    block: Block,
    needs_threshold: bool,
) -> Arrays:
    """For a matcher that is fitted: from what it learned, and all batches of faces."""
    learned, *inputs = inputs
    matcher = trained(stage, learned, inputs, training.on_images(members))
    of_threshold = training.rows[training.pairs[: None if needs_threshold else 0]]
    sets = np.concatenate([block.pairs(), of_threshold])
    positions, owners = members.paired(sets)
    pairs, enrolling, comparing = (
        members.rows[positions],
        Stopwatch("template"),
        Stopwatch("comparison"),
    )
    templates = {}
    for row, face in faces_at(inputs, np.unique(pairs), matcher.view):
        with enrolling.timing(1):
            templates[row] = checked_template(matcher.template(face))
    weights = members.shares(np.ones(len(members.rows), bool))[positions].prod(axis=1)
    pooled = _pooled(compared(matcher, templates, pairs, comparing), owners, weights)
    scores, of_training = np.split(pooled, [len(block)])
    sizes = [sum(array.nbytes for array in template.values()) for template in templates.values()]
    yield "scores", scores
    if needs_threshold:
        yield "threshold", best_threshold(of_training, training.genuine)
    yield from (*enrolling.cost(float(np.mean(sizes or [0]))).items(), *comparing.cost().items())


def compared(
    matcher: Any, templates: Mapping[int, Template], pairs: Array, watch: Stopwatch
) -> Array:
    """In one call if the pairs are all against all, and otherwise in one for each probe."""
    scores = np.full(len(pairs), np.nan)
    usable = np.flatnonzero(np.isin(pairs, list(templates)).all(axis=1))
    if not len(usable):
        return scores
    is_crossed = len(usable) >= math.prod(len(np.unique(side)) for side in pairs[usable].T)
    for chosen in [usable] if is_crossed else [usable[g] for g in groups_of(pairs[usable, 1])]:
        (references, columns), (probes, rows) = map(distinct, pairs[chosen].T)
        given = [[templates[row] for row in side] for side in (probes, references)]
        with watch.timing(len(references) * len(probes)):
            block = matcher.compare(*given)
        scores[chosen] = checked(block, (len(probes), len(references)))[rows, columns]
    return scores


def pool_scores(inputs: Sequence[CacheEntry], owners: Array, weights: Array) -> Arrays:
    """For each pair of sets, the weighted mean of its images' scores that did not fail.

    `owners` and `weights` have an entry for each score of the inputs, one after the other.
    """
    scores = np.concatenate([entry["scores"] for entry in inputs])
    return {"scores": _pooled(scores, owners, weights)}.items()


def _pooled(scores: Array, owners: Array, weights: Array) -> Array:
    counts = ~np.isnan(scores) & (weights > 0)
    totals = np.bincount(owners, np.where(counts, scores, 0) * weights)
    shares = np.bincount(owners, counts * weights)
    return totals / np.where(shares > 0, shares, np.nan)


def fit_classifier(classifier: Any, views: Sequence[Features], training: Training) -> float:
    """Returns its threshold: its own, or else the most accurate one on the training pairs."""
    pairs, genuine = training.rows[training.pairs], training.genuine
    if genuine.all() or not genuine.any():
        raise InputError("training needs genuine and impostor pairs, and too many faces failed")
    if hasattr(classifier, "fit"):
        groups = training.subjects[training.pairs[:, 0]]
        fit(classifier, [view[pairs] for view in views], genuine.copy(), groups=groups)
    if (threshold := getattr(classifier, "threshold_", None)) is not None:
        return float(threshold)
    scores = classified(classifier, views, pairs, Stopwatch("comparison"))
    return best_threshold(scores, genuine)


def classified(classifier: Any, views: Sequence[Features], pairs: Array, watch: Stopwatch) -> Array:
    if len(pairs) and hasattr(classifier, "score_matrix"):
        (references, columns), (probes, rows) = map(distinct, pairs.T)
        if len(references) * len(probes) <= _MOST_WASTE * len(pairs):
            matrix = _matrix(classifier, views, probes, references, watch)
            return matrix.ravel().take(rows * len(references) + columns).astype(float)

    size = max(1, _PAIR_BLOCK_VALUES // sum(view.width for view in views))
    scores = np.empty(len(pairs))
    # A list's own order may give its labels away.
    order = stable_order(pairs[:, 1].astype(np.int64) << 32 | pairs[:, 0])
    for start in range(0, len(pairs), size):
        chosen = order[start : start + size]
        block = [view[pairs[chosen]] for view in views]
        with watch.timing(len(block[0])):
            output = classifier.decision_function(block)
        scores[chosen] = checked(output, (len(block[0]),))
    return scores


def _matrix(
    classifier: Any, views: Sequence[Features], probes: Array, references: Array, watch: Stopwatch
) -> Array:
    sides = [[view[side] for view in views] for side in (probes, references)]
    with watch.timing(len(references) * len(probes)):
        matrix = classifier.score_matrix(*sides)
    return checked(matrix, (len(probes), len(references)))
