"""The landmarks of the face that a protocol means."""

from collections.abc import Sequence

import numpy as np

from biobench.core.contracts import LANDMARKS, Array, Detector
from biobench.core.datasets import Sample
from biobench.core.errors import FaceError

# Where the landmarks lie in a typical box around a whole face, as fractions of its sides.
_TYPICAL_IN_BOX = np.array([(0.3, 0.4), (0.7, 0.4), (0.5, 0.58), (0.34, 0.76), (0.66, 0.76)])


def given_landmarks(sample: Sample) -> Array:
    """NaN for those that the dataset lacks."""
    known = np.array([sample.landmarks.get(name, (np.nan, np.nan)) for name in LANDMARKS], float)
    for pair in (known[:2], known[3:]):  # many tools call the subject's left "left"
        if pair[0, 0] > pair[1, 0]:
            pair[:] = pair[::-1].copy()
    return known


def detected(detector: Detector, photo: Array, subject: str) -> Array:
    """The landmarks of the "largest" or the most "central" face."""
    faces = detector.detect(photo)
    if not faces:
        raise FaceError("no face found")
    boxes = np.array([face.box for face in faces])
    if subject == "largest":
        return faces[int(np.argmax(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)))].landmarks
    offsets = (boxes[:, :2] + boxes[:, 2:] - photo.shape[1::-1]) / 2
    return faces[int(np.argmin(np.hypot(*offsets.T)))].landmarks


def detected_in(detector: Detector, photo: Array, box: Sequence[float]) -> Array:
    """The landmarks of the face nearest the middle of a box. None outside the box counts."""
    near, far = np.array(box[:2]), np.array(box[2:])
    margin = (far - near) / 2
    left, top = np.maximum(near - margin, 0).astype(int)
    right, bottom = np.maximum(far + margin, 0).astype(int)
    region = photo[top:bottom, left:right]
    faces = detector.detect(np.ascontiguousarray(region)) if region.size else []
    found = [face.landmarks + np.array([left, top]) for face in faces]
    offsets = [abs(landmarks.mean(axis=0) - (near + margin)) / margin for landmarks in found]
    distances = [offset.max() for offset in offsets]  # 1 at the edge of the box
    if min(distances, default=np.inf) > 1:
        raise FaceError("no face found")
    return found[int(np.argmin(distances))]


def typical_in(box: Sequence[float]) -> Array:
    near, far = np.array(box[:2]), np.array(box[2:])
    return near + _TYPICAL_IN_BOX * (far - near)
