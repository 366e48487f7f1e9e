"""Faces of a result as its systems saw them, and a drawing of its masks, for showing to people."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageDraw
from pydantic import ValidationError

from biobench.components.registry import registry
from biobench.core.contracts import ARCFACE, Array, Crop, Face
from biobench.core.datasets import Dataset, Sample
from biobench.core.errors import FaceError, InputError
from biobench.core.files import files_in, is_image
from biobench.core.identifiers import match_ids
from biobench.faces.cutting import Cutter
from biobench.faces.masks import masked
from biobench.faces.preparation import Preparation
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.record import ProtocolRecord
from biobench.results.storing import Result

_DRAWN_SCALE = 4


def publishable_faces(
    result: Result, pairs: Iterable[tuple[str, str]], data: DataPaths
) -> list[tuple[Array | None, Array | None]]:
    """The crops of some trials, with the protocol's masks on the probes.

    Args:
        result: Whose protocol says how faces are cut.
        pairs: The ids of each trial's reference and probe.
        data: From the names of datasets to where they are.

    Returns:
        RGB pixels, or None for a face that is not at hand or that its licence withholds.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0, progress=False)
        >>> result = biobench.load_result(table["folder"][0])
        >>> [(_, probe)] = biobench.publishable_faces(result, [("g00/front", "g00/left")], {})
        >>> probe.ndim
        3
    """
    protocol, wanted, datasets = result.record.protocol, list(pairs), Datasets(data)
    try:
        dataset, faces = datasets.read(protocol.dataset), _preparation(protocol)
    except InputError:
        if datasets.given(protocol.dataset):
            raise
        faces = None
    if faces is None or protocol.degradation:
        return [(None, None)] * len(wanted)
    samples, cutter = (
        _samples(dataset, sorted({n for pair in wanted for n in pair})),
        Cutter.of(faces),
    )

    def crop(name: str, is_masked: bool) -> Array | None:
        with suppress(FaceError, KeyError):
            return cutter.cut(samples[name], None, is_masked).face.image
        return None

    return [(crop(reference, False), crop(probe, True)) for reference, probe in wanted]


def mask_drawing(protocol: ProtocolRecord) -> Array | None:
    """A sketch of a face under a protocol's masks.

    Args:
        protocol: That of a result.

    Returns:
        RGB pixels; None if it has no masks, or one whose picture is not at hand.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0, progress=False)
        >>> biobench.mask_drawing(biobench.load_result(table["folder"][0]).record.protocol) is None
        True
    """
    faces = _preparation(protocol)
    if not (faces and faces.masks):
        return None
    points = _DRAWN_SCALE * np.array(ARCFACE.points)
    sketch = Image.new("RGB", (112 * _DRAWN_SCALE, 124 * _DRAWN_SCALE), "white")
    draw, ink = ImageDraw.Draw(sketch), "#59626d"
    draw.ellipse(list(_DRAWN_SCALE * np.array([14, 6, 98, 120])), "#e9d5c3", ink, _DRAWN_SCALE)
    for eye in points[:2]:
        draw.ellipse([*(eye - (30, 14)), *(eye + np.array((30, 14)))], "white", ink, 3)
        draw.circle(tuple(eye), 11, ink)
    draw.line(
        [*(points[2] - (0, 70)), *(points[2] + (-20, 8)), *(points[2] + (18, 12))],
        fill=ink,
        width=4,
    )
    draw.arc([*(points[3] - (0, 30)), *(points[4] + (0, 24))], 10, 170, fill=ink, width=4)
    image = np.asarray(sketch)
    with suppress(FaceError):
        return masked(image, Crop(Face(image, points), np.eye(2, 3)), faces.masks)
    return None


def _preparation(protocol: ProtocolRecord) -> Preparation | None:
    """A mask's picture comes only from an installed protocol: no path in a result is opened."""
    with suppress(InputError, ValidationError, TypeError, AttributeError):
        if not any(mask.get("image") for mask in protocol.preparation.get("masks", ())):
            masks = [
                {k: v for k, v in m.items() if k != "image"}
                for m in protocol.preparation.get("masks", ())
            ]
            return Preparation.model_validate(protocol.preparation | {"masks": masks})
        faces = load_protocol(registry().find(protocol.name, "protocol").component.target).faces
        return faces if faces.recorded() == protocol.preparation else None
    return None


def _samples(dataset: Dataset, ids: Sequence[str]) -> dict[str, Sample]:
    if dataset.folder is None:
        return {s.id: s for s in dataset.samples if s.subject not in dataset.withheld}
    files = [Sample(str(path), "", path) for path in files_in(dataset.folder) if is_image(path)]
    places = match_ids(ids, files)
    return {ids[at]: sample for sample, at in zip(files, places, strict=True) if at >= 0}
