"""Masks that are laid over a probe, placed by the landmarks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_serializer, field_validator

from biobench.core.contracts import LANDMARKS, Array, Crop, Face
from biobench.core.errors import FaceError, unknown
from biobench.core.parameters import recorded
from biobench.faces.geometry import corners, face_height, moved
from biobench.faces.images import read_image

Margin = Annotated[float, Field(ge=-5, le=5)]
Box = tuple[float, float, float, float]
_EYES, _MOUTH = LANDMARKS[:2], LANDMARKS[3:]


class Mask(BaseModel):
    """A box around some landmarks, with margins in units of the eye-to-mouth height.

    Without `around` the box is the whole crop. `image` is stretched over the box, and covers it
    where it is opaque or, if it has no transparency, where it is white.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    around: tuple[str, ...] = ()
    sideways: Margin = 0
    above: Margin = 0
    below: Margin = 0
    shape: Literal["rectangle", "ellipse"] = "rectangle"
    image: Path | None = None

    @field_validator("around")
    @classmethod
    def _known_landmarks(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in set(names).difference(LANDMARKS):
            raise unknown("landmark", name, LANDMARKS)
        return names

    @field_validator("image")
    @classmethod
    def _beside_the_protocol(cls, path: Path, info: ValidationInfo) -> Path:
        path = Path((info.context or {}).get("folder", ""), path).absolute()
        try:
            read_image(path)
        except FaceError as error:
            raise ValueError(f"{path} is {error}") from None
        return path

    @field_serializer("image", when_used="json")
    def _by_content(self, path: Path | None) -> Any:
        return recorded(path)

    def box(self, face: Face, scale: float = 1) -> Box:
        """Left, top, right and bottom, in the crop."""
        height, width = face.image.shape[:2]
        if not self.around:
            return -0.5, -0.5, width - 0.5, height - 0.5
        x, y = face.landmarks[[LANDMARKS.index(name) for name in self.around]].T
        h = face_height(face.landmarks)
        left, right = x.min() - self.sideways * h, x.max() + self.sideways * h
        top, bottom = y.mean() - self.above * h, y.mean() + self.below * h
        if right <= left or bottom <= top:
            raise FaceError("a mask has no area: check its margins")
        wider, taller = (scale - 1) / 2 * (right - left), (scale - 1) / 2 * (bottom - top)
        return left - wider, top - taller, right + wider, bottom + taller

    def covers(self, box: Box, x: Array, y: Array) -> Array:
        """True for each of these points of the crop that the mask hides."""
        left, top, right, bottom = box
        across, down = (x - left) / (right - left), (y - top) / (bottom - top)
        covered = (abs(across - 0.5) <= 0.5) & (abs(down - 0.5) <= 0.5)
        if self.shape == "ellipse":
            covered &= np.hypot(across - 0.5, down - 0.5) <= 0.5
        if self.image:
            stencil = _stencil(self.image)
            rows, columns = (
                (at * n).astype(int).clip(0, n - 1)
                for at, n in zip((down, across), stencil.shape, strict=True)
            )
            covered &= stencil[rows, columns]
        return covered


_LENS: dict[str, Any] = {"sideways": 0.38, "above": 0.28, "below": 0.34, "shape": "ellipse"}
PRESETS = {
    "eyes": [Mask(around=_EYES, sideways=0.35, above=0.35, below=0.2)],
    "mouth": [Mask(around=_MOUTH, sideways=0.15, above=0.2, below=0.25)],
    "lower-face": [Mask(around=_MOUTH, sideways=0.7, above=0.65, below=0.7)],
    "sunglasses": [
        *(Mask(around=(eye,), **_LENS) for eye in _EYES),
        Mask(around=_EYES, sideways=0.55, above=0.14, below=-0.06),
    ],
}


def masked(
    image: Array,
    crop: Crop,
    masks: Sequence[Mask | str],
    scale: float = 1,
    colour: Sequence[int] = (0, 0, 0),
) -> Array:
    """Return a copy of an image in which parts of the face are painted over.

    Args:
        image: The RGB pixels.
        crop: The face, whose landmarks place the masks. Its `affine` leads from `image` to it.
        masks: The masks, or their names, such as "eyes" and "mouth".
        scale: Enlarges each mask about its own centre.
        colour: The paint's red, green and blue, from 0 to 255.

    Examples:
        >>> import numpy as np
        >>> white = np.full((200, 200, 3), 255, np.uint8)
        >>> landmarks = np.array([[70, 80], [130, 80], [100, 110], [80, 140], [120, 140]])
        >>> crop = biobench.aligned(biobench.Face(white, landmarks), biobench.ARCFACE)
        >>> biobench.masked(white, crop, ["eyes"])[80, 70].tolist()  # at the left eye
        [0, 0, 0]
    """
    image, back = image.copy(), cv2.invertAffineTransform(crop.affine)
    size = image.shape[1::-1]
    for mask in expanded(masks):
        box = mask.box(crop.face, scale)
        outline = moved(corners(*box), back)
        left, top = np.clip(np.floor(outline.min(axis=0)), 0, size).astype(int)
        right, bottom = np.clip(np.ceil(outline.max(axis=0)) + 1, 0, size).astype(int)
        rows, columns = np.ogrid[top:bottom, left:right]
        x, y = (a * columns + b * rows + shift for a, b, shift in crop.affine)
        image[top:bottom, left:right][mask.covers(box, x, y)] = colour
    return image


def expanded(masks: Sequence[Any]) -> list[Any]:
    """With its masks in place of each name."""
    for name in masks:
        if isinstance(name, str) and name not in PRESETS:
            raise unknown("mask", name, PRESETS)
    return [mask for each in masks for mask in (PRESETS[each] if isinstance(each, str) else [each])]


def _stencil(path: Path) -> Array:
    with Image.open(path) as image:
        alpha = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))[..., 3]
    return (alpha if alpha.min() < 255 else read_image(path).mean(axis=2)) > 127
