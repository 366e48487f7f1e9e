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


def window(
    image: Array, centre: Array, width: float, degrees: float, side: int
) -> tuple[Array, Array]:
    """A square of the image, turned anticlockwise, at `side` pixels; and the affine map back."""
    size = np.array(image.shape[1::-1])
    near = np.clip(centre - 0.75 * width, 0, size - 1).astype(int)
    far = np.clip(centre + 0.75 * width, near + 1, size).astype(int)
    # Turning samples without smoothing, so the region is brought to its scale first.
    region = image[near[1] : far[1], near[0] : far[0]]
    small, scale = scaled(region, max(1, round((far - near).max() * side / width)), enlarge=True)
    middle = (centre - near + 0.5) / scale - 0.5
    turn = cv2.getRotationMatrix2D(tuple(map(float, middle)), degrees, 1)
    turn[:, 2] += (side - 1) / 2 - middle
    back = cv2.invertAffineTransform(turn) * scale[:, None]
    back[:, 2] += 0.5 * scale - 0.5 + near
    return cv2.warpAffine(small, turn, (side, side)), back
