"""A face as a frontal map of its fine texture, at one scale and contrast.

The head is taken to be an upright wedge with a rounded ridge. Lengths are in units of the height
from the eyes to the mouth: u runs across the frontal face, and v down from the eyes.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from biobench import Array, Face
from biobench_plugins.skin.visibility import not_flat

SCALE = 208  # pixels per unit
WIDTH, HEIGHT = 384, 448
_TOP = -0.64
_NOSE_DEPTH = 0.45
_NARROWEST_EYES = 0.85  # in a frontal face
_MOST_YAW = np.pi / 4  # beyond it the near cheek's width hardly changes, and landmarks are poor
_LEAST_WIDTH = 0.3  # of its frontal width, for skin to count as seen
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_NOISE = 0.004  # contrast below this is not amplified


@dataclass(frozen=True)
class Pose:
    """Points of the image are complex numbers."""

    origin: complex
    unit: complex  # one unit across, as the image is turned and scaled
    yaw: float

    @classmethod
    def of(cls, landmarks: Array, frontalise: bool = True) -> Pose:
        points = landmarks @ (1, 1j)
        origin = points[:2].mean()
        unit = (points[3:].mean() - origin) / 1j or 1
        left_eye, right_eye, nose = (points[:3] - origin) / unit
        # The nose alone is often misplaced in a turned face, and the eyes alone miss a small turn.
        by_nose = np.arcsin(min(abs(nose.real) / _NOSE_DEPTH, 1))
        by_eyes = np.arccos(min(abs(right_eye - left_eye) / _NARROWEST_EYES, 1))
        yaw = min(max(by_nose, by_eyes), _MOST_YAW) * np.sign(nose.real) * frontalise
        # The mouth is nearer to the camera than the eyes, and so seems lower in a turned face.
        return cls(origin, unit * (1 - 0.08 * np.sin(yaw) ** 2), float(yaw))

    def across(self, u: Array) -> Array:
        """Where the turn of the head puts each u."""
        return u * np.cos(self.yaw) + (0.3 - 0.6 * np.sqrt(u * u + 0.06)) * np.sin(self.yaw)

    def on_map(self, points: Array) -> Array:
        """The map's x and y for those of the image."""
        seen, u = (points @ (1, 1j) - self.origin) / self.unit, np.linspace(-1.3, 1.3, 261)
        u = u[np.gradient(self.across(u), u) > 0.1]
        x = np.interp(seen.real, self.across(u), u) * SCALE + (WIDTH - 1) / 2
        return np.column_stack([x, (seen.imag - _TOP) * SCALE])


def unwrap(face: Face, frontalise: bool = True, skip_masks: bool = True) -> Array:
    """(HEIGHT, WIDTH, 3) lightness and colour of an RGB face; 0 where the skin is not seen."""
    pose = Pose.of(face.landmarks, frontalise)
    across = pose.across((np.arange(WIDTH) - (WIDTH - 1) / 2) / SCALE)
    places = pose.origin + pose.unit * (across + 1j * (np.arange(HEIGHT)[:, None] / SCALE + _TOP))
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    smooth = cv2.GaussianBlur(face.image.astype(np.float32), (0, 0), 0.3 * abs(pose.unit) / SCALE)
    pixels = cv2.remap(smooth, x, y, cv2.INTER_CUBIC)

    shown = not_flat(face.image, abs(pose.unit)) | (not skip_masks)
    seen = cv2.remap(shown, x, y, cv2.INTER_NEAREST) > 0
    seen &= np.gradient(across) * SCALE > _LEAST_WIDTH
    weight = cv2.merge([seen.astype(np.float32)] * 3)
    total = _wide_blur(weight) + 1e-3

    tones = cv2.transform(np.log(pixels.clip(0) + 16), _OPPONENTS)
    detail = (tones - _wide_blur(tones * weight) / total) * weight
    return detail / np.sqrt(_wide_blur(detail * detail) / total + np.float32(_NOISE**2))


def _wide_blur(image: Array) -> Array:
    """With a σ of about 8 pixels, on a small copy."""
    small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), 2), (WIDTH, HEIGHT))
