"""The tasks of a large protocol, which let each tile's scores go once they are summarised."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from biobench.components.systems import Stage
from biobench.core.datasets import Block
from biobench.core.storage import CacheEntry
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.score_tasks import Classifying
from biobench.pipeline.tasks import Arrays
from biobench.protocols.census import Labels, used_sets
from biobench.protocols.pieces import rectangles
from biobench.protocols.training import Training

if TYPE_CHECKING:
    from biobench.evaluation.summaries.sketch import Sketch

_TILE_VALUES = 1 << 23  # of features on each side, at most
_TILE_SIDE = 2048


def label(_: Sequence[CacheEntry], labels: Labels) -> Arrays:
    """So that they are not sent with each task."""
    return vars(labels).items()


def summarise(
    inputs: Sequence[CacheEntry],
    stage: Stage,
    training: Training | None,
    block: Block,
    searches: bool,
) -> Arrays:
    """From the labels, and then the features."""
    from biobench.evaluation.summaries.sketch import Sketch  # numba is slow to load

    sketch = Sketch(_labels_in(inputs[0]), used_sets([block.probes])[: None if searches else 0])
    classifier, watch = Classifying(inputs[1:], stage, training), Stopwatch("comparison")
    if block.crossed:
        classifier.expect(block)
        side = min(_TILE_SIDE, max(1, _TILE_VALUES // classifier.width))
        for tile in rectangles(block, side, side):
            sketch.add(tile, classifier.matrix(tile, watch))
    else:
        sketch.add(block, classifier.scores(block.pairs(), watch))
    yield from sketch.arrays()
    yield from watch.cost(4 * classifier.width).items()


def merge(inputs: Sequence[CacheEntry]) -> Arrays:
    """From the labels, and then sketches."""
    return merged(_labels_in(inputs[0]), inputs[1:]).arrays()


def merged(labels: Labels, entries: Sequence[CacheEntry]) -> Sketch:
    from biobench.evaluation.summaries.sketch import Sketch

    sketch = Sketch(labels, used_sets([entry["searching"] for entry in entries]))
    for entry in entries:
        sketch.merge(entry.read())
    return sketch


@lru_cache(maxsize=1)
def _labels_in(entry: CacheEntry) -> Labels:
    people, kinds, strata, tail = entry.read("people", "kinds", "strata", "tail").values()
    return Labels(people, kinds, strata, int(tail))
