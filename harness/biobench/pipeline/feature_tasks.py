"""The tasks from vectors to vectors: steps, learners and pooling.

A fitted stage is built afresh, and gets a copy of the rows that `Training` names. All other rows
pass a chunk at a time. A face that failed reaches no component.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array
from biobench.core.errors import ComponentError, InputError
from biobench.core.storage import CacheEntry
from biobench.core.vectors import unit_length
from biobench.pipeline.features import Features, Rows, stored
from biobench.pipeline.isolation import isolated
from biobench.pipeline.outputs import checked
from biobench.pipeline.tasks import Arrays
from biobench.protocols.sets import Members
from biobench.protocols.training import Training

# From the numbers of some usable rows, and an array of them per extractor, to the next arrays.
_Function = Callable[[Array, list[Array]], list[Array]]


def transform(
    inputs: Sequence[CacheEntry],
    counts: Sequence[int],
    stages: Sequence[Stage],
    training: Training | None,
    sections: Sequence[int],
) -> Arrays:
    """Every row after these stages. `counts` says how many of the inputs each extractor has."""
    chain = Chain(inputs, counts, stages, training, sections)
    width = chain.gathered(np.flatnonzero(chain.usable)[:1])[0].shape[1]

    def blocks() -> Iterator[Rows]:
        for rows, numbers, arrays in chain.passed(chain.usable):
            values = np.full((rows.stop - rows.start, width), np.nan, np.float32)
            if len(numbers):
                values[numbers - rows.start] = checked(arrays[0], (len(numbers), width))
            yield Rows(values, chain.lengths[rows])

    return stored(blocks())


class Chain:
    """Stages that are built and fitted, and the features that they start from."""

    def __init__(
        self,
        inputs: Sequence[CacheEntry],
        counts: Sequence[int],
        stages: Sequence[Stage],
        training: Training | None,
        sections: Sequence[int],
    ) -> None:
        self._sections = sections
        spans = zip(counts, accumulate(counts), strict=True)
        self._views = [Features(inputs[end - count : end]) for count, end in spans]
        self.lengths = np.mean([view.lengths for view in self._views], axis=0)
        self.usable = ~np.isnan(self.lengths)
        self._functions: list[_Function] = []
        for stage in stages:
            if stage.is_fitted and training is not None:
                usable = training.keeping(self.usable[training.rows])
                self._functions.append(_fitted(stage, usable, self.gathered))
            else:
                self._functions.append(_transforming(stage, stage.build()))

    def passed(self, wanted: Array) -> Iterator[tuple[slice, Array, list[Array]]]:
        """For each chunk: its rows, those that are wanted, and these after the stages so far."""
        start = 0
        for chunks in zip(*(view.chunks(self._sections) for view in self._views), strict=True):
            rows = slice(start, start := start + len(chunks[0]))
            numbers = np.flatnonzero(wanted[rows]) + rows.start
            is_whole = len(numbers) == len(chunks[0])
            arrays = [c.values if is_whole else c.values[wanted[rows]] for c in chunks]
            for function in self._functions if len(numbers) else ():
                arrays = function(numbers, arrays)
            yield rows, numbers, arrays

    def gathered(self, rows: Array) -> list[Array]:
        wanted, matrices = np.zeros(len(self.usable), bool), list[Array]()
        wanted[rows] = True
        for _, numbers, arrays in self.passed(wanted):
            if len(numbers):
                matrices = matrices or [
                    np.empty((len(rows), a.shape[1]), np.float32) for a in arrays
                ]
                for matrix, array in zip(matrices, arrays, strict=True):
                    matrix[np.searchsorted(rows, numbers)] = array
                if numbers[-1] == rows[-1]:
                    break
        return matrices


def pool(inputs: Sequence[CacheEntry], members: Members, sections: Sequence[int]) -> Arrays:
    """A vector for each set: the sum over its media of their means, at unit length.

    Each image counts by its weight, and by the length of the extractor's own vector, which for
    most networks grows with the face's quality.
    """
    from scipy.sparse import csc_array

    features, count = Features(inputs), len(members.sizes)
    shares = members.shares(features.usable[members.rows])
    owners = np.repeat(np.arange(count), members.sizes)
    shares_by_set = csc_array((shares, (owners, members.rows)), (count, len(features.usable)))
    sums, start = np.zeros((count, features.width)), 0
    for chunk in features.chunks(sections):
        own = shares_by_set[:, start : (start := start + len(chunk))].tocsr()
        touched = np.flatnonzero(np.diff(own.indptr))
        vectors = unit_length(chunk.values) * chunk.lengths[:, None]
        vectors[~chunk.usable] = 0
        sums[touched] += own[touched] @ vectors
    has_a_face = np.bincount(owners, features.usable[members.rows]) > 0
    return stored([Rows(unit_length(sums), np.where(has_a_face, 1.0, np.nan))])


def _fitted(
    stage: Stage, training: Training, gathered: Callable[[Array], list[Array]]
) -> _Function:
    component = stage.build()
    # Rows are in random order, so the first ones are a fair sample.
    most = getattr(component, "most_training_rows", len(training.rows))
    training = training.keeping(np.arange(len(training.rows)) < most)
    if not len(training.rows):
        raise InputError("it has to be fitted, and all training faces failed")
    views = gathered(training.rows)
    groups = training.parts % max(stage.steps.get("crossfit", 0), 1)
    if not np.ptp(groups):
        return _trained(stage, component, views, training)

    # A learner separates its own training pairs too well, which would misplace the classifier's
    # threshold. So each training row comes from a copy that has not seen it.
    def outputs(function: _Function) -> Array:
        return function(training.rows, [view.copy() for view in views])[0]

    def of_a_copy(seen: Array) -> Array:
        seen_views = [view[seen].copy() for view in views]
        return outputs(_trained(stage, stage.build(), seen_views, training.keeping(seen)))

    # A user's learner may keep what it learns in its module, where the next copy would find it.
    seen_by_copies = [groups != group for group in np.unique(groups)]
    fits = [partial(of_a_copy, seen) for seen in seen_by_copies]
    of_copies = [isolated(each) if stage.is_guest else each() for each in fits]
    final = _trained(stage, component, [view.copy() for view in views], training)
    of_final = outputs(final)
    of_training = of_final.astype(np.float32)
    for seen, of_copy in zip(seen_by_copies, of_copies, strict=True):
        # Into the final learner's axes, for classifiers that look at single coordinates.
        left, _, right = np.linalg.svd(of_copy[seen].T @ of_final[seen], full_matrices=False)
        of_training[~seen] = of_copy[~seen] @ (left @ right)

    def crossfitted(rows: Array, arrays: list[Array]) -> list[Array]:
        places = np.searchsorted(training.rows, rows).clip(max=len(training.rows) - 1)
        output, is_new = of_training[places], training.rows[places] != rows
        if is_new.any():
            (new,) = final(rows[is_new], [array[is_new] for array in arrays])
            output[is_new] = checked(new, output[is_new].shape)
        return [output]

    return crossfitted


def _trained(stage: Stage, component: Any, views: list[Array], training: Training) -> _Function:
    X = views if stage.is_multiview else views[0]
    fit(component, X, training.subjects.copy(), pairs=training.pairs.copy())
    return _transforming(stage, component)


def _transforming(stage: Stage, component: Any) -> _Function:
    def function(rows: Array, arrays: list[Array]) -> list[Array]:
        output = component.transform(arrays if stage.is_multiview else arrays[0])
        output = checked(output, (len(rows), None))
        if not np.isfinite(output).all():
            raise ComponentError("it returned NaN or infinity for finite features")
        return [output]

    return function
