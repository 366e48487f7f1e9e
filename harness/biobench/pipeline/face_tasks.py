"""The tasks that start from samples: preparing faces, and what extractors and matchers make."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from biobench.components.systems import Stage
from biobench.core.contracts import Array, Face, View
from biobench.core.datasets import Sample
from biobench.core.errors import ComponentError, FaceError, InputError, describe
from biobench.core.storage import CacheEntry
from biobench.faces.cutting import Cut, Cutter
from biobench.faces.degrading import Degrader
from biobench.faces.near_copies import SIDE, perceptual_hash
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.features import Rows, stored
from biobench.pipeline.fitting import built, trained
from biobench.pipeline.outputs import checked, checked_template
from biobench.pipeline.stored_faces import faces_in
from biobench.pipeline.tasks import Arrays
from biobench.protocols.layout import content_of
from biobench.protocols.training import Training

_NO_FACE = Cut(
    Face(np.empty((0, 0, 3), np.uint8), np.full((5, 2), np.nan)),
    "",
    np.zeros((SIDE, SIDE), np.uint8),
    "",
    np.full((5, 2), np.nan),
)


def prepare(
    clean: Sequence[CacheEntry],
    images: Sequence[tuple[Sample, str]],
    cutter: Cutter,
    alignment: View | None,
    is_masked: bool,
    degrader: Degrader | None = None,
    places: Sequence[int] = (),
) -> Arrays:
    """A degraded batch takes its landmarks from these places of the clean one."""
    cuts, failures = [], []
    located = clean[0]["located"][list(places)] if clean else [None] * len(images)
    for (sample, content), known in zip(images, located, strict=True):
        if content_of(sample)[0] != content:  # or another image would get its cache key
            raise InputError(f"{sample.path} changed during the run, or a worker cannot read it")
        try:
            cut, failure = cutter.cut(sample, alignment, is_masked, degrader, known), ""
        except FaceError as error:
            cut, failure = _NO_FACE, str(error)
        except Exception as error:
            if degrader is None or isinstance(error, MemoryError):
                raise
            severity = next(iter(degrader.arguments.values()))
            cause = str(error) if isinstance(error, ComponentError) else describe(error)
            raise ComponentError(f"{cause}, at {severity} on {sample.path}") from error
        cuts.append(cut)
        failures.append(failure)
    return {
        "pixels": np.concatenate([cut.face.image.ravel() for cut in cuts]),
        "shapes": [cut.face.image.shape for cut in cuts],
        "landmarks": [cut.face.landmarks for cut in cuts],
        "located": [cut.located for cut in cuts],
        "failures": failures,
        "digests": [cut.pixels for cut in cuts],
        "thumbnails": [cut.thumbnail for cut in cuts],
        "hashes": [perceptual_hash(cut.thumbnail) for cut in cuts],
        "remarks": np.array([cut.remark for cut in cuts], "S"),
    }.items()


def extract(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None = None) -> Arrays:
    """With `training`, the first input has what it learned, and the others are all batches."""
    if training:
        learned, *inputs = inputs
    extractor = trained(stage, learned, inputs, training) if training else built(stage)
    watch = Stopwatch("template")
    batches = [extracted(extractor, faces_in(batch, extractor.view), watch) for batch in inputs]
    widths = {features.shape[1] for features in batches} - {0}
    if len(widths) > 1:
        raise ComponentError(f"it returned {min(widths)}, and then {max(widths)} dimensions")
    for number, features in enumerate(batches):
        if widths and not features.shape[1]:  # a batch without any face
            batches[number] = np.full((len(features), *widths), np.nan, np.float32)
    yield from stored(map(Rows.raw, batches))
    yield from watch.cost().items()


def extracted(extractor: Any, faces: Sequence[Face | None], watch: Stopwatch) -> Array:
    found = [face for face in faces if face]
    if not found:
        return np.empty((len(faces), 0), np.float32)
    with watch.timing(len(found)):
        output = extractor.extract(found)
    output = checked(output, (len(found), None))
    features = np.full((len(faces), output.shape[1]), np.nan, np.float32)
    features[[face is not None for face in faces]] = output
    return features


def enrol(inputs: Sequence[CacheEntry], stage: Stage) -> Arrays:
    matcher = built(stage)
    faces = faces_in(inputs[0], matcher.view)
    yield "found", [face is not None for face in faces]
    watch, size = Stopwatch("template"), 0
    for index, face in enumerate(faces):
        with watch.timing(face is not None):
            template = matcher.template(face) if face else {}
        for name, array in checked_template(template).items():
            yield f"{index}/{name}", array
            size += array.nbytes
    yield from watch.cost(size / max(watch.count, 1)).items()
