"""YuNet (Wu, Peng and Yu 2023), as OpenCV publishes and runs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from biobench import Array, Detection, fetch_weights, moved
from biobench_plugins.detectors.searching import scaled, window

_SMALL_SIDE, _PORTRAIT_SIDE = 160, 340
# A tight crop is searched at this size, at which its landmarks are finer, and with this border.
_TIGHT_SIDE, _BORDER = 256, 64
_TIGHT = 0.7  # of the image's side, from which a face makes it a tight crop
_CONFIRMED, _FOUND, _FAINT = 0.85, 0.7, 0.3  # confidences
_WINDOW = 2.25  # times a face's height: what a portrait shows
_TRIAL_SIDE = 128  # of the window in which each turn is tried
_UPRIGHT_DEGREES, _TURNED_DEGREES = 12, 17
_MOST_REFINED = 8


@dataclass(frozen=True)
class _Face:
    box: Array
    landmarks: Array
    confidence: float
    searched_height: float  # in the copy in which it was found

    @property
    def centre(self) -> Array:
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def height(self) -> float:
        return float(np.max(self.box[2:] - self.box[:2]))

    @property
    def degrees(self) -> float:
        """By how much it leans clockwise."""
        across, down = self.landmarks[3:].mean(axis=0) - self.landmarks[:2].mean(axis=0)
        return float(np.degrees(np.arctan2(-across, down)))

    @property
    def leans(self) -> bool:
        """The landmarks of a turned face come out too upright, its eyes the least so."""
        across, down = self.landmarks[1] - self.landmarks[0]
        is_frontal = across > self.height / 5
        of_the_eyes = np.degrees(np.arctan2(down, across)) if is_frontal else 0
        return bool(max(abs(self.degrees), abs(of_the_eyes)) > _UPRIGHT_DEGREES)


class YuNet:
    side = _PORTRAIT_SIDE  # of the window in which a face gets its final landmarks
    sure = 0.93  # from this confidence on, an upright face is not tried in other turns

    def detect(self, image: Array) -> list[Detection]:
        faces = self._upright(image) or self._faint(image)
        middle = np.array(image.shape[1::-1]) / 2
        faces += self._overlooked(image, middle, faces)
        tallest = max((face.height for face in faces), default=0)
        # The subject is among the large ones near the middle.
        faces.sort(key=lambda f: (f.height < tallest / 2, np.linalg.norm(f.centre - middle)))
        for at, face in enumerate(faces[:_MOST_REFINED]):
            if at == 0 or face.height == tallest:
                faces[at] = self._refined(image, face)
        return [Detection(face.box, face.landmarks) for face in faces]

    def _upright(self, image: Array) -> list[_Face]:
        return (
            _search(*scaled(image, _PORTRAIT_SIDE))
            or _search(*scaled(image, 3 * _PORTRAIT_SIDE))
            or _with_border(image)
        )

    def _faint(self, image: Array) -> list[_Face]:
        """A face that is turned far or very small, if a closer look confirms it."""
        found = (self._confirmed(image, each) for each in _faint_candidates(image))
        return next(filter(None, found), [])

    def _overlooked(self, image: Array, middle: Array, faces: list[_Face]) -> list[_Face]:
        """Where all faces are far from the middle, a smaller or a turned one may be there."""
        offsets = [float(np.linalg.norm(face.centre - middle)) for face in faces]
        if not faces or any(far < face.height for far, face in zip(offsets, faces, strict=True)):
            return []
        width = min(1.5 * min(offsets), max(image.shape))
        candidates = [
            face
            for degrees in range(0, 360, 90)
            for face in _in_window(image, middle, width, degrees, _PORTRAIT_SIDE, _FAINT)
            if all(np.linalg.norm(face.centre - known.centre) > known.height / 2 for known in faces)
        ]
        return self._confirmed(image, candidates)

    def _confirmed(self, image: Array, candidates: list[_Face]) -> list[_Face]:
        """The first that a closer look shows to be a face."""
        candidates.sort(key=lambda face: -face.confidence)
        closer = (self._turned(image, face) for face in candidates[:_MOST_REFINED])
        return list(islice((face for face in closer if face and face.confidence > _CONFIRMED), 1))

    def _refined(self, image: Array, face: _Face) -> _Face:
        if face.confidence < self.sure or face.leans:
            turned = self._turned(image, face)
            is_turned = turned and abs(turned.degrees) > _TURNED_DEGREES
            if turned and is_turned and turned.confidence > face.confidence:
                return turned
        for _ in range(2 * self._is_out_of_scale(image, face)):  # the first corrects its size
            face = _look_at(image, face, 0, self.side) or face
        return face

    def _is_out_of_scale(self, image: Array, face: _Face) -> bool:
        """Whether it was found far from the size at which its landmarks are finest."""
        share = face.searched_height / (self.side / _WINDOW)
        return share < 0.75 or (share > 1.5 and max(image.shape) > 1.2 * self.side)

    def _turned(self, image: Array, face: _Face) -> _Face | None:
        """At the turn in which it is clearest."""
        trials = [_look_at(image, face, turn, _TRIAL_SIDE) for turn in range(0, 360, 45)]
        best = max(filter(None, trials), key=lambda each: each.confidence, default=None)
        for _ in range(2):
            best = best and (_look_at(image, best, best.degrees, self.side) or best)
        return best


class SmallYuNet(YuNet):
    """For benchmarks in which every image has a face, so a faint one is the last resort."""

    side, sure = 180, 0.905

    def _upright(self, image: Array) -> list[_Face]:
        faces = _search(*scaled(image, _SMALL_SIDE, enlarge=True))
        tallest = max((face.box[3] - face.box[1] for face in faces), default=np.inf)
        if tallest > _TIGHT * max(image.shape[:2]):
            faces = _with_border(image) or faces
        return faces or super()._upright(image)

    def _faint(self, image: Array) -> list[_Face]:
        small, scale = scaled(image, _SMALL_SIDE, enlarge=True)
        return super()._faint(image) or _search(small, scale, confidence=_FAINT)

    def _is_out_of_scale(self, image: Array, face: _Face) -> bool:
        return face.searched_height < 0.6 * self.side / _WINDOW


def yunet_weights() -> Path:
    name = "face_detection_yunet_2023mar.onnx"
    return fetch_weights(
        name,
        f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{name}",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    )


def _with_border(image: Array) -> list[_Face]:
    return _search(*scaled(image, _TIGHT_SIDE, enlarge=True), border=_BORDER)


def _faint_candidates(image: Array) -> Iterator[list[_Face]]:
    """Ever more costly searches."""
    middle, longest = np.array(image.shape[1::-1]) / 2, max(image.shape[:2])
    for side in (_PORTRAIT_SIDE, 3 * _PORTRAIT_SIDE):
        if side == _PORTRAIT_SIDE or longest > side / 2:
            for degrees in range(0, 360, 90):
                yield _in_window(image, middle, 1.2 * longest, degrees, side, _FAINT)
    if longest > 4 * _PORTRAIT_SIDE:
        yield _search(*scaled(image, 8 * _PORTRAIT_SIDE))


def _look_at(image: Array, face: _Face, degrees: float, side: int) -> _Face | None:
    """The same face again, in a window around it that is turned by `degrees`."""
    found = _in_window(image, face.centre, _WINDOW * face.height, degrees, side, _FOUND)
    near = [each for each in found if np.linalg.norm(each.centre - face.centre) < face.height / 2]
    return max(near, key=lambda each: each.confidence, default=None)


def _in_window(
    image: Array, centre: Array, width: float, degrees: float, side: int, confidence: float
) -> list[_Face]:
    pixels, back = window(image, centre, width, degrees, side)
    faces = []
    for face in _search(pixels, np.ones(2), confidence=confidence):
        middle, half = moved(face.centre, back), (face.box[2:] - face.box[:2]) * width / side / 2
        box, landmarks = np.append(middle - half, middle + half), moved(face.landmarks, back)
        faces.append(_Face(box, landmarks, face.confidence, face.searched_height))
    return faces


def _search(small: Array, scale: Array, border: int = 0, confidence: float = _FOUND) -> list[_Face]:
    small = cv2.copyMakeBorder(small, border, border, border, border, cv2.BORDER_CONSTANT)
    model = _model(small.shape[1::-1])
    model.setScoreThreshold(confidence)
    rows = model.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]
    faces = []
    for row in () if rows is None else rows:  # x, y, width, height, five points and a score
        near, size, points = row[:2] - border, row[2:4], row[4:14].reshape(5, 2) - border
        box = np.concatenate([near * scale, (near + size) * scale])
        if size.min() > 1:
            faces.append(_Face(box, (points + 0.5) * scale - 0.5, row[14], size[1]))
    return faces


@lru_cache(maxsize=6)
def _model(size: tuple[int, int]) -> Any:
    """One for each size of input, as changing that takes longer than a small search."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    weights = np.fromfile(yunet_weights(), np.uint8)
    return cv2.FaceDetectorYN.create("onnx", weights, np.empty(0, np.uint8), size, _FOUND)
