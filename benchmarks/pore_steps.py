"""Each step of pore matching beside its peers, all on one core, with their results compared.

    pip install -r benchmarks/requirements-pores.txt
    python benchmarks/pore_steps.py PATH/TO/london

The Bosphorus-sized images are mosaics of London faces, since an enlarged face has no pores.
"""

import argparse
import io
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import cv2
import faiss
import kornia
import numpy as np
import onnxruntime
import torch
from measuring import best
from threadpoolctl import threadpool_limits

import biobench
from biobench_plugins.extractors.runtimes import with_openvino
from biobench_plugins.keypoints import detect_pores, mutual_neighbours, pack
from biobench_plugins.keypoints.detector import to_grey
from biobench_plugins.keypoints.products import resolve_precision
from biobench_plugins.matchers.hardnet import HardNet
from biobench_plugins.matchers.orb import Orb
from biobench_plugins.matchers.porenet import PoreNet
from oracles import pore_peers

PRECISIONS = sorted({"float32", resolve_precision("auto")}, reverse=True)
MOST_PATCHES = 2048  # for one timing of the networks, whose cost is the same for every patch


def report(step, images, peer, theirs, ours, target, agreement):
    ratio = theirs / ours
    verdict = "" if not target else f"{target}×" if ratio >= target else f"{target}×, missed"
    cells = [step, images, peer, f"{theirs * 1e3:,.0f}", f"{ours * 1e3:,.1f}", f"{ratio:.1f}×"]
    print("|", " | ".join([*cells, verdict, agreement]), "|", flush=True)


def overlap(found, expected, least):
    ours, theirs = (
        {tuple(row) for row in np.round(np.float64(rows), 3).tolist()} for rows in (found, expected)
    )
    share = len(ours & theirs) / len(ours | theirs)
    if share < least:
        sys.exit(f"only {share:.2%} of the results are the same")
    return f"{share:.2%} of {len(theirs):,} the same"


def detection(name, grey):
    expected, theirs = best(partial(pore_peers.detect, grey))
    found, ours = best(partial(detect_pores, grey))
    report(
        "pore detection",
        name,
        "SciPy, scikit-image",
        theirs,
        ours,
        15,
        overlap(found, expected, 0.995),
    )


def as_onnx(network, shape):
    """The network in each runtime, by name."""
    model, options = io.BytesIO(), onnxruntime.SessionOptions()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            torch.rand(2, *shape),
            model,
            input_names=["x"],
            dynamic_axes={"x": [0]},
            dynamo=False,
        )
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.getvalue(), options)
    runs = {"ONNX Runtime": lambda batch: session.run(None, {"x": batch})}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.onnx")).write_bytes(model.getvalue())
        for precision in PRECISIONS:
            hint = {"float32": "f32", "bfloat16": "bf16"}[precision]
            runs[f"OpenVINO in {precision}"] = with_openvino(path, hint)
    return {
        key: lambda batch, run=run: torch.from_numpy(run(batch.numpy())[0])
        for key, run in runs.items()
    }


def description(name, bgr, kind):
    shape = kind().architecture
    image, keypoints = bgr if shape.colour else to_grey(bgr), detect_pores(bgr)
    keypoints = keypoints[:: max(1, len(keypoints) // MOST_PATCHES)][:MOST_PATCHES]
    eager = pore_peers.eager_network(shape.channels)
    if kind is HardNet:
        eager = kornia.feature.HardNet(pretrained=False).eval()
    eager.load_state_dict({key: torch.tensor(array) for key, array in kind().loaded.arrays.items()})
    runtimes = as_onnx(eager, (shape.channels, shape.size, shape.size))
    arguments = image, keypoints, shape.size, shape.coordinates
    peers = {
        "kornia" if kind is HardNet else "eager PyTorch": best(
            partial(pore_peers.describe, eager, *arguments)
        ),
    }
    for peer, network in runtimes.items():
        peers[peer] = best(partial(pore_peers.describe, network, *arguments, batch=32))
    for precision in PRECISIONS:
        found, ours = best(partial(kind(precision=precision).describe_all, image, keypoints))
        for peer, (expected, theirs) in peers.items():
            if "OpenVINO" in peer and not peer.endswith(precision):
                continue
            exact = peers["ONNX Runtime"][0] if peer.endswith("bfloat16") else expected
            error, their_error = (
                np.linalg.norm(x - exact, axis=1).max() for x in (found, expected)
            )
            if error > (1e-3 if precision == "float32" else 0.05):
                sys.exit(f"the descriptors differ from those of {peer} by {error}")
            target = (
                None
                if "ONNX" in peer or "OpenVINO" in peer
                else 5
                if precision == "float32"
                else 10
            )
            step = f"{kind.__name__}, {precision}, {len(keypoints):,} patches"
            same = f"within {error:.1g}" + f"; the peer {their_error:.1g}" * bool(their_error)
            report(step, name, peer, theirs, ours, target, same)


def by_faiss(first, second):
    index = faiss.IndexBinaryFlat if first.dtype == np.uint8 else faiss.IndexFlatL2
    nearest = []
    for queries, stored in ((first, second), (second, first)):
        flat = index(first.shape[1] * (8 if first.dtype == np.uint8 else 1))
        flat.add(stored)
        nearest.append(flat.search(queries, 1)[1][:, 0])
    mutual = np.flatnonzero(nearest[1][nearest[0]] == np.arange(len(first)))
    return np.column_stack([mutual, nearest[0][mutual]])


def by_biobench(first, second, precision):
    return mutual_neighbours(pack(first, precision), pack(second, precision))


def search(name, first, second):
    binary = first.dtype == np.uint8
    peers = {
        "BFMatcher": best(partial(pore_peers.cross_checked, first, second)),
        "faiss": best(partial(by_faiss, first, second)),
    }
    for precision in ["float32"] if binary else PRECISIONS:
        found, ours = best(partial(by_biobench, first, second, precision))
        step = f"{'Hamming' if binary else 'L2, ' + precision}, {len(first):,} × {len(second):,}"
        for peer, (expected, theirs) in peers.items():
            target = 2 if peer == "faiss" else 15 if binary or precision == "bfloat16" else 6
            same = overlap(found, expected, 0.998 if precision == "float32" else 0.97)
            report(step, name, peer, theirs, ours, target, same)


def mosaic(images):
    tiles = [
        cv2.copyMakeBorder(image, 0, 350, 0, 400, cv2.BORDER_REFLECT)[:350, :400]
        for image in images
    ]
    return np.vstack([np.hstack(tiles[start : start + 3]) for start in range(0, 12, 3)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("london", type=Path, help="the folder of the London set")
    faces = biobench.training_set(
        "london-dev", {"london": parser.parse_args().london}, "test"
    ).faces
    views = [
        [cv2.cvtColor(own[view].image, cv2.COLOR_RGB2BGR) for own in faces[:12]]
        for view in ("neutral_front", "smiling_front")
    ]
    threadpool_limits(1)
    for set_threads in (cv2.setNumThreads, torch.set_num_threads, faiss.omp_set_num_threads):
        set_threads(1)
    print("| Step | Images | Peer | Peer, ms | biobench, ms | Ratio | Target | Results |")
    print("|---|---|---|--:|--:|--:|---|---|")
    sizes = {"London": [view[0] for view in views], "1400×1200": [mosaic(view) for view in views]}
    for name, pair in sizes.items():
        detection(name, to_grey(pair[0]))
        for kind in (HardNet, PoreNet):
            description(name, pair[0], kind)
        for matcher in (HardNet(), Orb()):
            search(name, *(matcher.features(to_grey(image))[1] for image in pair))


if __name__ == "__main__":
    main()
