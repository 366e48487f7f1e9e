"""The box of scikit-image's frontal cascade, with the eyes levelled if they are known."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from biobench import Array, Crop, Face, FaceError, moved
from biobench_plugins.croppers.cascade import Cascade, clusters
from biobench_plugins.croppers.geometry import completed, levelling, warped
from biobench_plugins.detectors.searching import scaled

_SEARCH_SIDE = 340
_TYPICAL = np.array([(0.3, 0.35), (0.7, 0.35), (0.5, 0.58), (0.34, 0.78), (0.66, 0.78)])


class ViolaJones:
    needs_landmarks = False

    def crop(self, photo: Face) -> Crop:
        image, landmarks, affine = photo.image, photo.landmarks, np.eye(2, 3)
        if not np.isnan(landmarks[:2]).any():
            affine = levelling(landmarks)
            image = warped(image, affine, np.array(image.shape[1::-1]))
            landmarks = moved(landmarks, affine)
        left, top, right, bottom = np.rint(viola_jones_box(image)).astype(int)
        affine[:, 2] -= left, top
        box = image[top:bottom, left:right].copy()
        return Crop(completed(box, landmarks - (left, top), _TYPICAL), affine)


def viola_jones_box(image: Array) -> Array:
    """Left, top, right and bottom of the face that is largest and nearest to the centre."""
    small, scale = scaled(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _SEARCH_SIDE)
    windows = _cascade().windows(small, smallest=max(24, min(small.shape) // 8), step=1.1)
    found = clusters(windows, overlap=0.95, least=4)
    if not len(found):
        raise FaceError("no face found")
    sides = found[:, 2]
    centres = found[:, :2] + sides[:, None] / 2
    best = np.argmax(sides - np.linalg.norm(centres - np.array(small.shape[::-1]) / 2, axis=1))
    # A face is found at several sizes, and their median is steadier than any one of them.
    same_face = np.linalg.norm(centres - centres[best], axis=1) < sides[best] / 5
    centre, half = np.median(centres[same_face], axis=0), np.median(sides[same_face]) / 2
    return np.concatenate([(centre - half).clip(0) * scale, (centre + half) * scale])


@cache
def _cascade() -> Cascade:
    from skimage import data

    return Cascade(Path(data.lbp_frontal_face_cascade_filename()))
