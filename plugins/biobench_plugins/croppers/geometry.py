"""What the croppers share."""

import cv2
import numpy as np

from biobench import Array, Face


def completed(image: Array, known: Array, typical: Array) -> Face:
    """`typical` has a place for each unknown landmark, in fractions of the width and height."""
    return Face(image, np.where(np.isnan(known), typical * image.shape[1::-1] - 0.5, known))


def levelling(landmarks: Array) -> Array:
    """The turn about the eyes' midpoint that levels them."""
    dx, dy = landmarks[1] - landmarks[0]
    degrees = np.degrees(np.arctan2(dy, dx))
    return cv2.getRotationMatrix2D(tuple(landmarks[:2].mean(axis=0)), degrees, 1)


def warped(image: Array, affine: Array, size: Array) -> Array:
    return cv2.warpAffine(
        image, affine, size.astype(int), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
