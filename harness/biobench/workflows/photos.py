"""What a few of a protocol's images show about all of them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from biobench.components.memory import remembered_json
from biobench.components.registry import registry
from biobench.core.contracts import Face
from biobench.core.datasets import Sample
from biobench.core.errors import FaceError, InputError
from biobench.faces.images import open_image, read_image, source_of
from biobench.protocols.plan import Plan

_SAMPLED = 9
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
    package = registry().find("yunet", "detector").own_package or "biobench"
    asked = "portraits", [plan.images.contents[row] for row in large]
    found = remembered_json(package, asked, lambda: _portraits([samples[row] for row in large]))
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
        file = source_of(sample)
        with open_image(file) as image:
            return image.size
    return 0, 0


def _portraits(samples: Sequence[Sample]) -> list[bool]:
    """The cascade goes first, so that fingerprints need no download. YuNet errs far less."""
    if 3 * sum(map(_may_be_a_portrait, samples)) < len(samples):
        return []
    try:
        return [*map(_is_portrait, samples)]
    except InputError as error:
        raise InputError(f"{error}; or set faces.crop, so that no face is looked for") from None


def _may_be_a_portrait(sample: Sample) -> bool:
    cropper = registry().find("viola-jones", "cropper").build()
    with suppress(FaceError):
        photo = read_image(source_of(sample))
        height, width = photo.shape[:2]
        middle = photo[height // 4 : -(height // 4), width // 4 : -(width // 4)]
        for part in (photo, middle, np.rot90(photo), np.rot90(photo, 3)):
            with suppress(FaceError):
                face = cropper.crop(Face(np.ascontiguousarray(part), np.full((5, 2), np.nan))).face
                return bool(face.image.size < _PORTRAIT * photo.size)
    return False


def _is_portrait(sample: Sample) -> bool:
    with suppress(FaceError):
        photo = read_image(source_of(sample))
        faces = registry().find("yunet", "detector").build().detect(photo)
        areas = [np.prod(face.box[2:] - face.box[:2]) for face in faces]
        return bool(areas and max(areas) < _PORTRAIT * np.prod(photo.shape[:2]))
    return False
