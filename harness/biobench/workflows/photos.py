"""What a few of a protocol's images show about all of them."""

import io
from contextlib import suppress

import numpy as np

from biobench.components.memory import remembered_json
from biobench.components.registry import registry
from biobench.core.contracts import Face
from biobench.core.datasets import Sample
from biobench.core.errors import FaceError, InputError
from biobench.faces.images import open_image, read_image
from biobench.protocols.plan import Plan

_SAMPLED = 12
_LARGE_PIXELS = 2_000_000
_PORTRAIT = 0.35  # of an image's area, below which its face leaves much hair and backdrop
_SMALLEST_PORTRAIT = 96  # pixels


def has_large_photos(plan: Plan) -> bool:
    return any(np.prod(_size(plan.images.samples[row])) > _LARGE_PIXELS for row in _rows(plan))


def refuse_uncropped_portraits(plan: Plan) -> None:
    """Unless the protocol has chosen a crop, which may be "none"."""
    if "crop" in plan.protocol.faces.model_fields_set or plan.record.as_published:
        return
    rows, samples = _rows(plan), plan.images.samples
    large = [row for row in rows if min(_size(samples[row])) >= _SMALLEST_PORTRAIT]
    if 3 * len(large) < len(rows):
        return
    package = registry().find("viola-jones", "cropper").own_package or "biobench"
    asked = "portraits", [plan.images.contents[row] for row in large]
    found = remembered_json(package, asked, lambda: [_is_portrait(samples[row]) for row in large])
    if 3 * sum(found) >= len(rows):
        raise InputError(
            f"{plan.protocol.name}: images such as {samples[large[found.index(True)]].path} are "
            "uncropped portraits, whose hair and backdrop would be scored. In the protocol's TOML "
            'file, which may be `extends = "NAME"` and one more line, set faces.crop = "landmarks" '
            'to cut the faces out, or faces.crop = "none" to score the whole images'
        )


def _rows(plan: Plan) -> list[int]:
    count = len(plan.images.samples)
    return np.unique(np.linspace(0, count - 1, _SAMPLED).astype(int)).tolist()


def _size(sample: Sample) -> tuple[int, int]:
    with suppress(Exception):  # a damaged file can raise anything, and is named when it is cut
        file = sample.path if sample.encoded is None else io.BytesIO(sample.encoded)
        with open_image(file) as image:
            return image.size
    return 0, 0


def _is_portrait(sample: Sample) -> bool:
    """By the cascade, which needs no download."""
    try:
        photo = read_image(sample.path if sample.encoded is None else io.BytesIO(sample.encoded))
        cropper = registry().find("viola-jones", "cropper").build()
        face = cropper.crop(Face(photo, np.full((5, 2), np.nan))).face
    except FaceError:
        return False
    return bool(face.image.size < _PORTRAIT * photo.size)
