"""Draws a face whose shape and skin last, under a pose, expression, light and makeup that vary.

Lengths are in units of the height from the eyes to the mouth, from the middle of the face.
"""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from biobench import Array

_RADIUS = 1.15  # of the upright cylinder that the face is wrapped around
_SKIN_EXTENT = 1.6


@dataclass(frozen=True)
class Shot:
    yaw: float = 0  # radians
    smile: float = 0
    makeup: bool = False
    disorder: float = 1  # scales the chance changes of pose, expression and light


def draw(subject: str, view: str, shot: Shot, size: int, extent: float) -> tuple[Array, Array]:
    """A square RGB image that reaches `extent` from its centre, and its five landmarks."""
    person = np.random.default_rng(zlib.crc32(subject.encode()))
    moment = np.random.default_rng(zlib.crc32(f"{subject} {view}".encode()))
    yaw, roll, zoom, dx, dy, grin = moment.normal(0, shot.disorder, 6) * (
        0.05,
        0.02,
        0.012,
        0.015,
        0.015,
        0.15,
    )
    yaw, smile = yaw + shot.yaw, shot.smile + grin
    scale = size / (2 * extent) * (1 + zoom) * np.exp(1j * roll)
    centre = (size - 1) / 2 * (1 + 1j) + scale * (dx + 1j * dy - 0.6 * _RADIUS * np.sin(yaw))

    rows, columns = np.mgrid[:size, :size]
    flat = ((columns + 1j * rows - centre) / scale).astype(np.complex64)
    angle = _arcsin((flat.real / _RADIUS).clip(-1, 1))
    x = _RADIUS * (angle - np.float32(yaw))
    y = flat.imag + np.float32(0.07 * smile) * _blob(abs(x), flat.imag, 0.4, 0.45, 0.3, 0.35)
    colour, points = _paint(person, moment, x, y, shot.makeup, smile, size)

    light = moment.normal(0, 0.09 * shot.disorder, 3).astype(np.float32)
    colour *= ((0.75 + 0.25 * np.cos(angle)) * np.exp(light[0] / 3 + light[1] * x + light[2] * y))[
        ..., None
    ]
    colour *= 1 + 0.025 * shot.disorder * _clouds(moment, 12, size)[..., None]
    colour[np.hypot(flat.real / _RADIUS, flat.imag / 1.55) > 1] = 0.55
    colour += 0.012 * moment.standard_normal((size, size, 1), np.float32)
    seen = centre + scale * (_RADIUS * np.sin(points[:, 0] / _RADIUS + yaw) + 1j * points[:, 1])
    landmarks = np.column_stack([seen.real, seen.imag]).clip(0, size - 1)
    return np.rint(255 * colour.clip(0, 1)).astype(np.uint8), landmarks


def _paint(
    person: np.random.Generator,
    moment: np.random.Generator,
    x: Array,
    y: Array,
    makeup: bool,
    smile: float,
    size: int,
) -> tuple[Array, Array]:
    """The colour at each point of the unwrapped face, and where its landmarks are."""
    eye, eye_width, brow, arch, brow_weight, nose, nose_width, mouth, lips = (
        (0.47, 0.17, -0.76, 0.5, 0.04, 0.08, 0.11, 0.34, 0.08)
        * (1 + person.normal(0, 1, 9) * (0.06, 0.1, 0.05, 0.4, 0.2, 0.5, 0.2, 0.1, 0.2))
    ).tolist()
    mouth += 0.05 * float(smile)
    tone = np.array([0.88, 0.68, 0.57], np.float32) * person.uniform(0.55, 1.05)
    skin = 0.05 * _clouds(person, 18, size) + 0.025 * _clouds(person, 48, size)
    if size > 128:  # pores, which a smaller image cannot show
        spots = (person.random((size, size)) < 0.012) * person.uniform(0.5, 2.5, (size, size))
        skin -= cv2.GaussianBlur(spots.astype(np.float32), (0, 0), 1.5)
    at = [(axis / _SKIN_EXTENT + 1) * (size / 2) for axis in (x, y)]
    skin = cv2.remap(skin, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    colour = tone * (1 + (0.7 if makeup else 1) * skin[..., None])

    side, dark = abs(x), (0.12, 0.08, 0.07)
    shadow, lipstick = moment.uniform(0.1, 0.5, 3), (moment.uniform(0.5, 0.8), 0.1, 0.2)
    for shape, paint in (
        (
            _blob(side, y, eye, -0.56, 0.26, 0.13) * (0.6 if makeup else 0.2),
            shadow if makeup else dark,
        ),
        (
            _blob(
                side, y - arch * (side - eye) ** 2, eye, brow, 0.26, brow_weight + 0.015 * makeup
            ),
            dark,
        ),
        (_blob(side, y, eye, -0.5, eye_width, 0.06), (0.9, 0.9, 0.88)),
        (_blob(side, y, eye, -0.5, 0.065, 0.065), dark),
        (_blob(side, y, nose_width, nose + 0.05, 0.06, 0.035) * 0.8, dark),
        (_blob(side, y, 0, 0.5, mouth, lips), lipstick if makeup else tone * (0.85, 0.6, 0.65)),
        (_blob(side, y, 0, 0.5, mouth, 0.015 + 0.02 * max(float(smile), 0)), dark),
    ):
        colour += shape[..., None] * (np.asarray(paint, np.float32) - colour)
    return colour, np.array([(-eye, -0.5), (eye, -0.5), (0, nose), (-mouth, 0.5), (mouth, 0.5)])


@njit(cache=True)
def _arcsin(values: Array) -> Array:
    """The C library's. numpy's rounds otherwise with AVX-512, which would give other images."""
    return np.arcsin(values)


def _blob(x: Array, y: Array, at_x: float, at_y: float, width: float, height: float) -> Array:
    distance = ((x - at_x) / width) ** 2 + ((y - at_y) / height) ** 2
    return 1 / (1 + distance * distance * distance)


def _clouds(random: np.random.Generator, cells: int, size: int) -> Array:
    noise = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC)
