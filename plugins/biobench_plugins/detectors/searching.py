"""Detectors run on a small copy, in which a portrait's face has the size they were built for."""

import cv2
import numpy as np

from biobench import Array


def scaled(image: Array, side: int, enlarge: bool = False) -> tuple[Array, Array]:
    """A copy whose longer side is at most `side`, and the image's width and height over its own."""
    size = np.array(image.shape[1::-1])
    factor = side / size.max() if enlarge else min(1, side / size.max())
    new_size = np.maximum(1, np.rint(size * factor)).astype(int)
    method = cv2.INTER_AREA if factor <= 1 else cv2.INTER_LINEAR
    return cv2.resize(image, new_size, interpolation=method), size / new_size
