"""YuNet (Wu, Peng and Yu 2023), as OpenCV publishes and runs it."""

from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from biobench import Array, Detection, fetch_weights
from biobench_plugins.detectors.searching import scaled

_SMALL_SIDE, _PORTRAIT_SIDE = 160, 340
# A tight crop is searched at this size, at which its landmarks are finer, and with this border.
_TIGHT_SIDE, _BORDER = 256, 64
_TIGHT = 0.7  # of the image's side, from which a face makes it a tight crop
_SURE, _DOUBTFUL = 0.7, 0.3


class YuNet:
    def detect(self, image: Array) -> list[Detection]:
        return (
            _search(*scaled(image, _PORTRAIT_SIDE))
            or _search(*scaled(image, 3 * _PORTRAIT_SIDE))
            or _with_border(image)
        )


class SmallYuNet:
    """For benchmarks in which every image has a face, so a doubtful one is the last resort."""

    def detect(self, image: Array) -> list[Detection]:
        small, scale = scaled(image, _SMALL_SIDE, enlarge=True)
        faces = _search(small, scale)
        tallest = max((face.box[3] - face.box[1] for face in faces), default=np.inf)
        if tallest > _TIGHT * max(image.shape[:2]):
            faces = _with_border(image) or faces
        return faces or YuNet().detect(image) or _search(small, scale, confidence=_DOUBTFUL)


def yunet_weights() -> Path:
    name = "face_detection_yunet_2023mar.onnx"
    return fetch_weights(
        name,
        f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{name}",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    )


def _with_border(image: Array) -> list[Detection]:
    return _search(*scaled(image, _TIGHT_SIDE, enlarge=True), border=_BORDER)


def _search(
    small: Array, scale: Array, border: int = 0, confidence: float = _SURE
) -> list[Detection]:
    small = cv2.copyMakeBorder(small, border, border, border, border, cv2.BORDER_CONSTANT)
    model = _model()
    model.setInputSize(small.shape[1::-1])
    model.setScoreThreshold(confidence)
    rows = model.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]
    faces = []
    for row in () if rows is None else rows:  # x, y, width, height, five points and a score
        near, size, points = row[:2] - border, row[2:4], row[4:14].reshape(5, 2) - border
        box = np.concatenate([near * scale, (near + size) * scale])
        faces.append(Detection(box, (points + 0.5) * scale - 0.5))
    return faces


@cache
def _model() -> Any:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    weights = np.fromfile(yunet_weights(), np.uint8)
    return cv2.FaceDetectorYN.create("onnx", weights, np.empty(0, np.uint8), (320, 320), _SURE)
