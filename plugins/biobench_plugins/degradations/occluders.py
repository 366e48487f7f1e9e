"""The protocols' masks, at any size and in several colours."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from biobench import Array, Crop, Face, masked, moved
from biobench_plugins.croppers.geometry import levelling

_COLOURS = {"black": (0, 0, 0), "white": (255,) * 3, "grey": (128,) * 3, "blue": (120, 170, 215)}


@dataclass
class EyesAndMouth:
    """`skin` is the face's own median colour, and `random` is another colour for each photo."""

    size: Annotated[float, Interval(gt=0, le=5)]
    colour: Literal["black", "white", "grey", "blue", "skin", "random"] = "black"

    masks: ClassVar[tuple[str, ...]] = ("eyes", "mouth")
    severities = (0.5, 1, 1.5)
    unit = "size"

    def degrade(self, photo: Face, random: Generator) -> Array:
        level = levelling(photo.landmarks)
        crop = Crop(Face(photo.image, moved(photo.landmarks, level)), level)
        return masked(photo.image, crop, self.masks, self.size, self._rgb(photo, random))

    def _rgb(self, photo: Face, random: Generator) -> tuple[int, ...]:
        if self.colour == "random":
            return tuple(random.integers(256, size=3).tolist())
        if self.colour == "skin":
            last = np.array(photo.image.shape[1::-1]) - 1
            (left, top), (right, bottom) = (
                corner.clip(0, last).astype(int)
                for corner in (photo.landmarks.min(axis=0), photo.landmarks.max(axis=0))
            )
            middle = photo.image[top : bottom + 1, left : right + 1]
            return tuple(np.median(middle, axis=(0, 1)).astype(int).tolist())
        return _COLOURS[self.colour]


class Eyes(EyesAndMouth):
    masks = ("eyes",)


class Mouth(EyesAndMouth):
    masks = ("mouth",)


class LowerFace(EyesAndMouth):
    masks = ("lower-face",)


class Sunglasses(EyesAndMouth):
    masks = ("sunglasses",)
