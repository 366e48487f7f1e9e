"""A training run's output folder. Several descriptors can share one, and with it their tracks."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from biobench import Array, InputError, TrainingSet
from biobench_plugins.keypoints.weights import read_weights, write_weights
from biobench_plugins.training.mining import (
    TRACK,
    Describe,
    Tracks,
    bgr_images,
    join_tracks,
    mine_subject,
)


def digest(arrays: Iterable[Array]) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(repr(array.shape).encode() + array.tobytes())
    return hashed.hexdigest()[:20]


def claim(out: Path, descriptor: str, run: Mapping[str, Any]) -> None:
    """Reserve the descriptor's files in `out` for this run, unless another run has them."""
    record = out / f"{descriptor}.run.json"
    try:
        out.mkdir(parents=True, exist_ok=True)
        if not any(out.glob(f"{descriptor}.*")):
            with record.open("x") as file:
                json.dump(run, file, indent=1)
        earlier = dict(json.loads(record.read_text()))
    except FileNotFoundError, ValueError, TypeError:
        raise InputError(
            f"{out} holds another {descriptor} already; choose another --out"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error
    if differing := [name for name in run if run[name] != earlier.get(name)]:
        raise InputError(
            f"{out} holds a {descriptor} that differs in {', '.join(differing)}; "
            "choose another --out"
        )


def stored_tracks(
    faces: TrainingSet, miner: str, describe: Describe, out: Path, say: Callable[[str], None]
) -> Tracks:
    """The faces' tracks. Each subject's are mined once and kept, under the hash of its pixels."""
    folder = out / "tracks"
    folder.mkdir(exist_ok=True)
    views = [bgr_images(list(own.values())) for own in faces.faces]
    mined = []
    for number, images in enumerate(views, 1):
        path = folder / f"{miner}-{digest(images)}.safetensors"
        if not path.exists():
            rows = mine_subject(images, describe)
            write_weights(
                path, {name: rows[name] for name in ("images", "keypoints", "matched")}, {}
            )
            say(f"subject {number} of {len(views)}: {len(rows):,} tracks")
        saved = read_weights(path).arrays
        mined.append(np.zeros(len(saved["images"]), TRACK))
        for name, values in saved.items():
            mined[-1][name] = values
    return join_tracks(views, mined)
