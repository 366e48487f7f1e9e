"""Files of learned arrays: ours, which describe themselves, and the published checkpoints."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from biobench import Array, InputError, Provenance, file_sha256, writing
from biobench_plugins.keypoints.old_checkpoints import OldTensor, load_old_checkpoint

_KEY = "biobench"  # a single entry, because safetensors writes several in no fixed order


@dataclass(frozen=True, eq=False)
class Weights:
    """`about` may hold `architecture`, `dataset`, `subjects` and `settings`."""

    path: Path
    sha256: str
    arrays: Mapping[str, Array]
    about: Mapping[str, Any]

    def provenance(self, precision: str) -> Provenance:
        subjects = tuple(self.about.get("subjects", ()))
        return Provenance(self.sha256, precision, self.about.get("dataset"), subjects)

    def require(self, shapes: Mapping[str, tuple[int, ...]], what: str) -> None:
        for name, shape in shapes.items():
            found = self.arrays[name].shape if name in self.arrays else "missing"
            if found != shape:
                raise InputError(f"{self.path} is not {what}: {name} is {found}, not {shape}")
            if not np.isfinite(self.arrays[name]).all():
                raise InputError(f"{self.path} is damaged: {name} is not finite")


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with writing(path), partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_weights(path: Path, arrays: Mapping[str, Array], about: Mapping[str, Any]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_atomically(path, safetensors.numpy.save(contiguous, {_KEY: json.dumps(about)}))


def read_weights(path: Path) -> Weights:
    """A safetensors file, or a torch checkpoint that holds nothing but tensors and plain values."""
    if not path.is_file():
        raise InputError(f"there is no weights file {path}")
    status = path.stat()
    return _read(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, _version: tuple[int, ...]) -> Weights:
    arrays, about = _safetensors(path) if path.suffix == ".safetensors" else (_torch(path), {})
    return Weights(path, file_sha256(path), arrays, about)


def _safetensors(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            about = dict(json.loads((file.metadata() or {}).get(_KEY, "{}")))
            return {name: file.get_tensor(name) for name in file.keys()}, about  # noqa: SIM118
    except (safetensors.SafetensorError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a readable safetensors file ({error})") from error


def _torch(path: Path) -> dict[str, Array]:
    try:
        saved = _checkpoint(path)
        state = saved.get("state_dict", saved) if isinstance(saved, dict) else None
        found = {name: _array(v) for name, v in state.items()} if isinstance(state, dict) else None
    except ImportError:  # of torch, which has a message of its own
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(
            f"{path} is refused: it is damaged, or holds objects other than tensors"
        ) from error
    if found is None:
        raise InputError(f"{path} holds no named tensors")
    return {str(name).removeprefix("module."): a for name, a in found.items() if a is not None}


def _checkpoint(path: Path) -> Any:
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"PK"):
            return load_old_checkpoint(file)
        import torch

        return torch.load(file, map_location="cpu", weights_only=True)


def _array(value: Any) -> Array | None:
    if isinstance(value, OldTensor):
        return value.array().astype(np.float32)
    return value.detach().float().numpy() if hasattr(value, "detach") else None
