"""The peers of networks.py: `python network_peers.py NAME DATA`. Each prints its result."""

import multiprocessing
import os
import pickle
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import biobench

MODELS = biobench.models_folder()
POINTS = np.array(biobench.ARCFACE.points)
BATCH = 8  # faster on a CPU than the usual 64


def listed(lfw):
    """The paths of each pair, and whether it is genuine."""
    paths = {path.stem: path for path in lfw.rglob("*.jpg")}
    rows = [line.split() for line in next(lfw.rglob("pairs.txt")).read_text().splitlines()[1:]]
    sides = [[(r[0], r[1]), (r[0] if len(r) == 3 else r[2], r[-1])] for r in rows]
    pairs = [[paths[f"{name}_{int(number):04}"] for name, number in pair] for pair in sides]
    return pairs, np.array([len(r) == 3 for r in rows])


def ten_fold_accuracy(first, second, genuine):
    from sklearn.model_selection import KFold

    distances = np.sum((biobench.unit_length(first) - biobench.unit_length(second)) ** 2, axis=1)
    right = (distances[:, None] < np.arange(0, 4, 0.01)) == genuine[:, None]
    splits = KFold(10).split(right)
    return np.mean([right[test, right[train].mean(0).argmax()].mean() for train, test in splits])


def of_photos(lfw, embed):
    pairs, genuine = listed(lfw)
    paths = sorted({path for pair in pairs for path in pair})
    vectors = dict(zip(paths, embed(paths), strict=True))
    sides = (np.array([vectors[path] for path in side]) for side in zip(*pairs, strict=True))
    return ten_fold_accuracy(*sides, genuine)


@cache
def detector():
    weights = str(MODELS / "face_detection_yunet_2023mar.onnx")
    return cv2.FaceDetectorYN.create(weights, "", (160, 160), 0.7)


def detected(path):
    photo = cv2.imread(path)
    return photo, detector().detect(cv2.resize(photo, (160, 160), interpolation=cv2.INTER_AREA))[1]


def central_face(path):
    from skimage.transform import estimate_transform

    photo, faces = detected(path)
    face = faces[np.linalg.norm(faces[:, :2] + faces[:, 2:4] / 2 - 80, axis=1).argmin()]
    warp = estimate_transform("similarity", face[4:14].reshape(5, 2) * 250 / 160, POINTS)
    return cv2.warpAffine(photo, warp.params[:2], (112, 112))[..., ::-1]


@cache
def network(threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = onnxruntime.InferenceSession(MODELS / "MobileFaceNet.onnx", options)
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})[0][0]


def script(lfw):
    """OpenCV and ONNX Runtime on all cores: the central face, aligned, with its mirror image."""

    def embed(path):
        x = (central_face(path) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        x = np.float32([x.transpose(2, 0, 1)])
        return network(0)(x) + network(0)(x[..., ::-1].copy())

    return of_photos(lfw, lambda paths: map(embed, paths))


def bare_steps(path):
    cv2.setNumThreads(0)
    x = np.float32([detected(path)[0][69:181, 69:181].transpose(2, 0, 1)]) / 128 - 1
    network(1)(x), network(1)(x)


def bare(lfw):
    """Only decoding, detection and inference, with a process on each core."""
    paths = sorted({path for pair in listed(lfw)[0] for path in pair})
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(bare_steps, paths, chunksize=32)
    return np.nan


def loop(sources, load, device="cpu"):
    import torch

    import torch_net

    def collate(batch):
        cv2.setNumThreads(0)
        images = torch.from_numpy(np.array([*map(load, batch)])).permute(0, 3, 1, 2)
        return (images.contiguous() - 127.5) / 127.5

    net = torch_net.network().to(device)
    batch, workers = (BATCH, 1) if device == "cpu" else (64, 8)
    loader = torch.utils.data.DataLoader(sources, batch, collate_fn=collate, num_workers=workers)
    with torch.no_grad():
        batches = (images.to(device) for images in loader)
        return torch.cat([net(images) + net(images.flip(3)) for images in batches]).cpu().numpy()


def loader_on_photos(lfw):
    return of_photos(lfw, lambda paths: loop(paths, central_face))


def loader_on_a_bin(path, device="cpu"):
    """As InsightFace's, it embeds an image for each pair that it is in."""
    images, genuine = pickle.loads(path.read_bytes())  # networks.py has just written it
    vectors = loop(
        images,
        lambda data: cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB),
        device,
    )
    return ten_fold_accuracy(vectors[::2], vectors[1::2], np.array(genuine))


def loader_on_a_gpu(path):
    return loader_on_a_bin(path, "cuda")


if __name__ == "__main__":
    print(globals()[sys.argv[1]](Path(sys.argv[2])))
