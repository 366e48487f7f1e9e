"""The tasks from vectors to vectors: tables, steps, learners and pooling.

A fitted stage is built afresh, and gets a copy of the rows that `Training` names. All other rows
pass a chunk at a time. A face that failed reaches no component.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array
from biobench.core.errors import ComponentError, InputError
from biobench.core.storage import CacheEntry
from biobench.core.vectors import stable_order, unit_length
from biobench.pipeline.features import CHUNK_ROWS, Features, Rows, stored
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


def look_up(
    _: Sequence[CacheEntry],
    stage: Stage,
    places: Array,
    stamp: object,
    stages: Sequence[Stage] = (),
    members: Members | None = None,
    sections: Sequence[int] = (),
) -> Arrays:
    """`places` has each image's row in a table of embeddings, or −1."""
    vectors = stage.build().vectors(stamp)
    functions = [_transforming(each, each.build()) for each in stages]
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32, casting="unsafe"))
    # Scripts write zeros for "no face".
    is_usable = (places >= 0) & np.isfinite(lengths[places]) & (lengths[places] > 0)
    if not is_usable.any():
        raise ComponentError("it returned NaN or infinity for every face")

    def after_the_stages(chosen: Array) -> Array:
        arrays = [vectors[chosen].astype(np.float32, copy=False)]
        for function in functions:
            arrays = function(chosen, arrays)
        return arrays[0]

    width = after_the_stages(places[is_usable][:1]).shape[1]

    def chunks() -> Iterator[Rows]:
        starts = sorted({*range(0, len(places), CHUNK_ROWS), *sections})
        for start, stop in pairwise([*starts, len(places)]):
            chosen, usable = places[start:stop], is_usable[start:stop]
            if usable.all():
                values = after_the_stages(chosen)
            else:
                values = np.full((len(chosen), width), np.nan, np.float32)
                values[usable] = after_the_stages(chosen[usable]) if usable.any() else 0
            yield Rows(values, np.where(usable, lengths[chosen].astype(float), np.nan))

    if members is None or members.are_the_rows:
        return stored(chunks())
    return _pooled(chunks(), is_usable, width, members)


def pool(inputs: Sequence[CacheEntry], members: Members, sections: Sequence[int]) -> Arrays:
    features = Features(inputs)
    return _pooled(features.chunks(sections), features.usable, features.width, members)


def _pooled(chunks: Iterable[Rows], usable: Array, width: int, members: Members) -> Arrays:
    """A vector for each set: the sum over its media of their means, at unit length.

    Each image counts by its weight, and by the length of the extractor's own vector, which for
    most networks grows with the face's quality.
    """
    from biobench.pipeline.summing import add_rows  # numba is slow to load

    order = stable_order(members.rows)
    rows, shares = members.rows[order], members.shares(usable[members.rows])[order]
    owners = np.repeat(np.arange(len(members.sizes)), members.sizes)[order]
    sums, start = np.zeros((len(members.sizes), width)), 0
    for chunk in chunks:
        own = slice(*np.searchsorted(rows, [start, start + len(chunk)]))
        norms = np.sqrt(np.einsum("ij,ij->i", chunk.values, chunk.values))
        scales, local = chunk.lengths / np.where(norms == 0, 1, norms), rows[own] - start
        add_rows(sums, owners[own], chunk.values, local, shares[own] * scales[local])
        start += len(chunk)
    has_a_face = np.bincount(owners, usable[rows]) > 0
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
