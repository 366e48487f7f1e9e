"""The box of scikit-image's frontal cascade, with the eyes levelled if they are known."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from biobench import Array, Crop, Face, FaceError, moved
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
    short = min(small.shape)
    smallest = max(24, short // 8)
    found = _cascade().detect_multi_scale(
        small,
        scale_factor=1.1,
        step_ratio=1,
        min_size=(smallest, smallest),
        max_size=(short, short),
        intersection_score_threshold=0.95,
    )
    if not found:
        raise FaceError("no face found")
    sides = np.array([box["width"] for box in found])
    centres = np.array([(box["c"], box["r"]) for box in found]) + sides[:, None] / 2
    best = np.argmax(sides - np.linalg.norm(centres - np.array(small.shape[::-1]) / 2, axis=1))
    # A face is found at several sizes, and their median is steadier than any one of them.
    same_face = np.linalg.norm(centres - centres[best], axis=1) < sides[best] / 5
    centre, half = np.median(centres[same_face], axis=0), np.median(sides[same_face]) / 2
    return np.concatenate([(centre - half).clip(0) * scale, (centre + half) * scale])


@cache
def _cascade() -> Any:
    from skimage import data, feature

    return feature.Cascade(data.lbp_frontal_face_cascade_filename())
