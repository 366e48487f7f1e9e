"""What can be seen of an RGB face. Lengths are in units of the eye-to-mouth height."""

import cv2
import numpy as np

from biobench import Array, Face, face_height

_FLAT_REACH = 0.025  # from the middle of the smallest patch that counts as a mask
_FEATURE_REACH = 0.12  # from a landmark
_BLURS = (0.004, 0.01, 0.025)  # σ; fine detail lies between the first two, coarse between the last
_SHARP = 0.6  # fine detail, as a share of the coarse, in the skin of a sharp photo


def not_flat(image: Array, unit: float) -> Array:
    """0 on and around each patch of one exact colour, which is paint or glare and never skin."""
    side = 2 * int(np.clip(round(unit * _FLAT_REACH), 2, 32)) + 1
    ranges = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    varied = 255 - cv2.inRange(ranges, (0, 0, 0), (0, 0, 0))
    return cv2.erode(varied, np.ones((side + 6, side + 6), np.uint8))


def features_seen(face: Face) -> float:
    """The share of the eyes, the nose and the corners of the mouth that no mask hides."""
    unit = face_height(face.landmarks)
    around = np.zeros(face.image.shape[:2], np.uint8)
    for point in np.rint(face.landmarks).astype(int).tolist():
        cv2.circle(around, point, round(abs(unit) * _FEATURE_REACH), 1, cv2.FILLED)
    return cv2.mean(not_flat(face.image, unit), around)[0] / 255


def sharpness(face: Face) -> float:
    """From 0 to 1, for a face whose skin shows as much fine detail as a sharp photo's."""
    unit = max(face_height(face.landmarks), 1)
    near, far = face.landmarks.min(axis=0) - 0.3 * unit, face.landmarks.max(axis=0) + 0.3 * unit
    (left, top), (right, bottom) = np.clip([near, far], 0, face.image.shape[1::-1]).astype(int)
    middle = face.image[top:bottom, left:right]
    if not middle.size:
        return 0.0
    clear_of_masks = np.ones((2 * round(2 * _BLURS[-1] * unit) + 1,) * 2, np.uint8)
    seen = cv2.erode(not_flat(middle, unit), clear_of_masks) > 0
    if not seen.any():
        return 0.0
    green = np.log(middle[..., 1] + np.float32(16))
    blurred = [cv2.GaussianBlur(green, (0, 0), sigma * unit)[seen] for sigma in _BLURS]
    fine, coarse = np.median(abs(np.diff(blurred, axis=0)), axis=1)
    return float(min(fine / (_SHARP * coarse + 1e-6), 1))
