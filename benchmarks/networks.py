"""MobileFaceNet on the whole LFW and CFP, beside a plain script of OpenCV and ONNX Runtime."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from measuring import BIOBENCH, heading, once, row
from skimage.transform import estimate_transform
from sklearn.model_selection import KFold

import biobench
from biobench_plugins.detectors.yunet import yunet_weights

MODEL = biobench.models_folder() / "MobileFaceNet.onnx"
ONNX = {"colour": "rgb", "mean": "123.675/116.28/103.53", "std": "58.395/57.12/57.375"}


def plain_script(lfw):
    """The central face, aligned, with its mirror image; ten-fold accuracy on a grid."""
    detector = cv2.FaceDetectorYN.create(str(yunet_weights()), "", (160, 160), 0.7)
    network, points = onnxruntime.InferenceSession(MODEL), np.array(biobench.ARCFACE.points)
    paths = {path.stem: path for path in lfw.rglob("*.jpg")}
    rows = [line.split() for line in next(lfw.rglob("pairs.txt")).read_text().splitlines()[1:]]
    pairs = [[(r[0], r[1]), (r[0] if len(r) == 3 else r[2], r[-1])] for r in rows]

    def embed(name, number):
        photo = cv2.imread(paths[f"{name}_{int(number):04}"])
        faces = detector.detect(cv2.resize(photo, (160, 160), interpolation=cv2.INTER_AREA))[1]
        face = faces[np.linalg.norm(faces[:, :2] + faces[:, 2:4] / 2 - 80, axis=1).argmin()]
        warp = estimate_transform("similarity", face[4:14].reshape(5, 2) * 250 / 160, points)
        x = cv2.warpAffine(photo, warp.params[:2], (112, 112))[..., ::-1] / 255
        x = np.float32([((x - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(2, 0, 1)])
        feed = network.get_inputs()[0].name
        vector = sum(network.run(None, {feed: each})[0][0] for each in (x, x[..., ::-1].copy()))
        return vector / np.linalg.norm(vector)

    vectors = {image: embed(*image) for image in {image for pair in pairs for image in pair}}
    distances = np.array([np.sum((vectors[a] - vectors[b]) ** 2) for a, b in pairs])
    genuine = np.array([len(r) == 3 for r in rows])
    right = (distances[:, None] < np.arange(0, 4, 0.01)) == genuine[:, None]
    splits = KFold(10).split(right)
    return np.mean([right[test, right[train].mean(0).argmax()].mean() for train, test in splits])


def command(protocol, data, *options):
    """Seconds with an empty cache, and the figures."""
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [
            BIOBENCH,
            "run",
            protocol,
            "--data",
            data,
            "--out",
            scratch,
            "--json",
            *options,
        ]
        environment = os.environ | {"BIOBENCH_CACHE": scratch}
        output, seconds = once(lambda: subprocess.check_output(arguments, env=environment))
    return seconds, json.loads(output)[0]["metrics"]


def main(lfw, cfp):
    heading("Protocol", "System", "Accuracy (%)", "Failed trials", "Seconds")
    for protocol, data in (
        ("lfw", f"lfw={lfw}"),
        ("cfp-ff", f"cfp={cfp}"),
        ("cfp-fp", f"cfp={cfp}"),
    ):
        settings = [f"--set=onnx.{key}={value}" for key, value in (ONNX | {"model": MODEL}).items()]
        for system, options in (("mobilefacenet", []), ("onnx", settings)):
            seconds, found = command(protocol, data, "-s", system, *options)
            row(
                protocol,
                system,
                f"{100 * found['accuracy']:.2f}",
                found["n_failed"],
                f"{seconds:.0f}",
            )
    accuracy, seconds = once(lambda: plain_script(lfw))
    row("lfw", "the script", f"{100 * accuracy:.2f}", 0, f"{seconds:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("cfp", type=Path)
    main(**vars(parser.parse_args()))
