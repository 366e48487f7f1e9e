"""What optics, a sensor and compression do to a photo."""

import io
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval
from numpy.random import Generator
from PIL import Image

from biobench import Array, Face


@dataclass
class Blur:
    sigma: Annotated[float, Interval(gt=0, le=100)]

    severities = (1, 2, 4, 8)
    unit = "σ in pixels"

    def degrade(self, photo: Face, random: Generator) -> Array:
        return cv2.GaussianBlur(photo.image, (0, 0), self.sigma)


@dataclass
class Resolution:
    """A face that has no more pixels than that stays as it is."""

    pixels: Annotated[float, Interval(ge=1, le=10_000)]

    severities = (64, 32, 16, 8)
    unit = "pixels between the eyes"

    def degrade(self, photo: Face, random: Generator) -> Array:
        between = np.linalg.norm(photo.landmarks[1] - photo.landmarks[0])
        if between <= self.pixels:
            return photo.image
        size = photo.image.shape[1::-1]
        reduced = [max(1, round(side * self.pixels / between)) for side in size]
        small = cv2.resize(photo.image, reduced, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)


@dataclass
class Noise:
    sigma: Annotated[float, Interval(gt=0, le=255)]

    severities = (5, 10, 20, 40)
    unit = "σ in levels of 255"

    def degrade(self, photo: Face, random: Generator) -> Array:
        noise = self.sigma * random.standard_normal(photo.image.shape, np.float32)
        return np.rint(photo.image + noise).clip(0, 255).astype(np.uint8)


@dataclass
class Exposure:
    """Each stop doubles the light, which is clipped at white. The photo is taken to be sRGB."""

    stops: Annotated[float, Interval(ge=-10, le=10)]

    severities = (-4, -2, 1, 2)
    unit = "stops"

    def degrade(self, photo: Face, random: Generator) -> Array:
        coded = np.arange(256) / 255
        light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        light = np.minimum(light * 2**self.stops, 1)
        coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return cv2.LUT(photo.image, np.rint(255 * coded).astype(np.uint8))


@dataclass
class Jpeg:
    quality: Annotated[int, Interval(ge=1, le=100)]

    severities = (50, 20, 10, 5)
    unit = "quality"

    def degrade(self, photo: Face, random: Generator) -> Array:
        Image.fromarray(photo.image).save(file := io.BytesIO(), "JPEG", quality=self.quality)
        return np.asarray(Image.open(file))
