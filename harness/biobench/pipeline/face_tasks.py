"""The tasks that start from samples: preparing faces, and what extractors and matchers make."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from biobench.components.estimators import fit
from biobench.components.systems import Stage
from biobench.core.contracts import Array, Face, View
from biobench.core.datasets import Sample
from biobench.core.errors import ComponentError, FaceError, InputError
from biobench.core.storage import CacheEntry
from biobench.faces.cutting import Cut, Cutter
from biobench.faces.near_copies import SIDE, perceptual_hash
from biobench.faces.views import derive
from biobench.pipeline.cost import Stopwatch
from biobench.pipeline.features import CHUNK_ROWS, Rows, stored
from biobench.pipeline.outputs import checked, checked_template
from biobench.pipeline.tasks import Arrays
from biobench.protocols.layout import content_of
from biobench.protocols.training import Training

_NO_FACE = Cut(
    Face(np.empty((0, 0, 3), np.uint8), np.full((5, 2), np.nan)),
    "",
    np.zeros((SIDE, SIDE), np.uint8),
    "",
)
_CONFIRMED: set[str] = set()  # keys of the stages whose weights this process has checked


def prepare(
    _: Sequence[CacheEntry],
    images: Sequence[tuple[Sample, str]],
    cutter: Cutter,
    alignment: View | None,
    is_masked: bool,
) -> Arrays:
    cuts, failures = [], []
    for sample, content in images:
        if content_of(sample)[0] != content:  # or another image would get its cache key
            raise InputError(f"{sample.path} changed during the run, or a worker cannot read it")
        try:
            cut, failure = cutter.cut(sample, alignment, is_masked), ""
        except FaceError as error:
            cut, failure = _NO_FACE, str(error)
        cuts.append(cut)
        failures.append(failure)
    return {
        "pixels": np.concatenate([cut.face.image.ravel() for cut in cuts]),
        "shapes": [cut.face.image.shape for cut in cuts],
        "landmarks": [cut.face.landmarks for cut in cuts],
        "failures": failures,
        "digests": [cut.pixels for cut in cuts],
        "thumbnails": [cut.thumbnail for cut in cuts],
        "hashes": [perceptual_hash(cut.thumbnail) for cut in cuts],
        "remarks": np.array([cut.remark for cut in cuts], "S"),
    }.items()


def faces_in(batch: CacheEntry, view: View) -> list[Face | None]:
    """None stands for an image that gave no face."""
    pixels, shapes, landmarks = batch.read("pixels", "shapes", "landmarks").values()
    images = np.split(pixels, np.cumsum(shapes.prod(axis=1))[:-1])
    return [
        derive(Face(image.reshape(shape), points), view) if image.size else None
        for image, shape, points in zip(images, shapes, landmarks, strict=True)
    ]


def extract(inputs: Sequence[CacheEntry], stage: Stage, training: Training | None) -> Arrays:
    """An extractor is fitted in the task that uses it, so that it never has to be pickled."""
    extractor, watch = built(stage, inputs, training), Stopwatch("template")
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


def look_up(_: Sequence[CacheEntry], stage: Stage, places: Array) -> Arrays:
    """`places` has each image's row in a table of embeddings, or −1."""
    table = stage.build()
    vectors = table.vectors()
    if table.provenance() != stage.provenance:
        raise InputError(f"{table.path} changed during the run")

    def rows(chosen: Array) -> Rows:
        features = vectors[chosen].astype(np.float32)
        features[(chosen < 0) | ~features.any(axis=1)] = np.nan  # scripts write zeros for "no face"
        return Rows.raw(features)

    return stored(map(rows, np.split(places, range(CHUNK_ROWS, len(places), CHUNK_ROWS))))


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


def built(
    stage: Stage, batches: Sequence[CacheEntry] = (), training: Training | None = None
) -> Any:
    """An extractor or matcher. With `training`, it is fitted on those rows of the batches."""
    component, expected = stage.build(), stage.provenance.weights_sha256
    # Each process loads a network for itself, and vectors of other weights cannot be compared.
    if expected and not stage.is_live and stage.key not in _CONFIRMED:
        if component.provenance().weights_sha256 != expected:
            raise InputError(
                "its weights differ each time it is loaded; load all of them from a checkpoint, "
                "or seed the layers that start at random"
            )
        _CONFIRMED.add(stage.key)
    if training is not None:
        faces = dict(faces_at(batches, training.rows, component.view))
        training = training.keeping(np.isin(training.rows, list(faces)))
        if not faces:
            raise InputError("it has to be fitted, and all training faces failed")
        fit(component, [*faces.values()], training.subjects, pairs=training.pairs)
    return component


def faces_at(batches: Sequence[CacheEntry], rows: Array, view: View) -> Iterator[tuple[int, Face]]:
    """Those of the rows that have a face, in order. Rows count through all the batches."""
    wanted, start = set(rows.tolist()), 0
    for batch in batches:
        own = range(start, start := start + len(batch["shapes"]))
        if not wanted.isdisjoint(own):
            faces = zip(own, faces_in(batch, view), strict=True)
            yield from ((row, face) for row, face in faces if face and row in wanted)
