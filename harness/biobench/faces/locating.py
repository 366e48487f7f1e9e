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


def detected(detector: Detector, photo: Array, subject: str) -> tuple[Array, int]:
    """The subject's landmarks, and how many faces there are.

    The subject is the "largest", or the most "central" of those at least half as large as that.
    """
    faces = detector.detect(photo)
    if not faces:
        raise FaceError("no face found")
    boxes = np.array([face.box for face in faces])
    sides = np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
    is_large = sides >= sides.max() / 2
    offsets = np.hypot(*((boxes[:, :2] + boxes[:, 2:] - photo.shape[1::-1]) / 2).T)
    chosen = (
        np.argmax(sides) if subject == "largest" else np.argmin(np.where(is_large, offsets, np.inf))
    )
    return faces[int(chosen)].landmarks, len(faces)


def check_landmarks(landmarks: Array) -> None:
    """The bounds are wide enough for a profile, and hold at any turn of the photo."""
    points = landmarks @ (1, 1j)
    eyes, mouth = points[:2].mean(), points[3:].mean()
    if abs(mouth - eyes) < 2:
        raise FaceError("its landmarks cannot be a face's: the mouth is where the eyes are")
    # The midpoint of the eyes moves to 0, and that of the mouth to i.
    left_eye, right_eye, nose, left_mouth, right_mouth = 1j * (points - eyes) / (mouth - eyes)
    faults = {
        "the eyes or the mouth are too wide": max(abs(left_eye), abs(left_mouth - 1j)) > 1.5,
        "the nose is not between the eyes and the mouth": abs(nose - 0.55j) > 1.3,
        "they do not form an upright face": (right_eye - left_eye).real < -0.5
        or (right_mouth - left_mouth).real < -0.5,
    }
    for fault in (fault for fault, is_so in faults.items() if is_so):
        raise FaceError(f"its landmarks cannot be a face's: {fault}")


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
