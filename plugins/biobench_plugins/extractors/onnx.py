"""Any ONNX model that turns one image into one vector."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, StringConstraints

from biobench import (
    Array,
    Device,
    Face,
    InputError,
    NetworkInput,
    Provenance,
    View,
    file_sha256,
    resolve_device,
)
from biobench_plugins.extractors.runtimes import session, with_openvino

_NUMBER = r"-?(\d+\.?\d*|\.\d+)"
# One number, or one for each channel. Commas would make a sweep.
PerChannel = Annotated[
    str, BeforeValidator(str), StringConstraints(pattern=rf"^{_NUMBER}((/{_NUMBER}){{2}})?$")
]
Size = Annotated[
    str, BeforeValidator(str), StringConstraints(pattern=r"^[1-9]\d{0,3}(x[1-9]\d{0,3})?$")
]
Precision = Literal["float32", "bfloat16"]
_BATCH, _GPU_BATCH = 8, 64  # for ONNX Runtime on one thread, more is no faster
_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}


@dataclass
class Onnx:
    """The model gets (pixels − mean) / std, with pixels from 0 to 255.

    A wrong colour order or scale would only lower the scores, so those have no defaults.
    """

    model: Path
    colour: Literal["rgb", "bgr", "grey"]
    mean: PerChannel
    std: PerChannel
    size: Size | None = None  # WIDTHxHEIGHT; by default the model's own
    align: bool = True  # to ArcFace's five points; otherwise the crop is only resized
    output: int = 0  # which of the model's outputs is the vector
    flip: bool | None = None  # add the vector of the mirror image; by default, if it is aligned
    trained_on: str | None = None  # its training data, for the leaderboard
    precision: Precision = "float32"  # bfloat16 is faster, and changes the scores a little
    device: Device = "cpu"

    @property
    def view(self) -> View:
        return self._input().view

    def provenance(self) -> Provenance:
        self._input()
        beside = self._weight_files()
        sums = [file_sha256(path) for path in (self.model, *beside)]
        weights = sha256("".join(sums).encode()).hexdigest() if beside else sums[0]
        return Provenance(weights, self.precision)

    def extract(self, faces: Sequence[Face]) -> Array:
        fixed = self._session().get_inputs()[0].shape[0]
        size = _BATCH if resolve_device(self.device) == "cpu" else _GPU_BATCH
        run = partial(
            self._run, self._network(), self._session().get_inputs()[0], self._is_channels_last()
        )
        return self._input().features(faces, run, fixed if isinstance(fixed, int) else size)

    def _network(self) -> Callable[[Array], Array]:
        if self.precision == "bfloat16":
            if resolve_device(self.device) == "cuda":
                raise InputError("bfloat16 is for a CPU; for a GPU, export the model in float16")
            compiled = with_openvino(self.model, "bf16", *self._changed())
            return lambda batch: compiled(batch)[self.output]
        own = session(self.model, resolve_device(self.device), *self._changed())
        given, output = own.get_inputs()[0].name, own.get_outputs()[self.output].name
        return lambda batch: own.run([output], {given: batch})[0]

    def _run(
        self, network: Callable[[Array], Array], wanted: Any, is_channels_last: bool, batch: Array
    ) -> Array:
        count = len(batch)
        if isinstance(wanted.shape[0], int) and count < wanted.shape[0]:
            batch = np.resize(batch, (wanted.shape[0], *batch.shape[1:]))
        if is_channels_last:
            batch = batch.transpose(0, 2, 3, 1)
        batch = np.ascontiguousarray(batch, _TYPES.get(wanted.type, np.float32))
        return network(batch).reshape(len(batch), -1)[:count]

    def _input(self) -> NetworkInput:
        mean, std = ([*map(float, text.split("/"))] for text in (self.mean, self.std))
        flip = self.align if self.flip is None else self.flip
        return NetworkInput(self._size(), self.colour, mean, std, self.align, flip)

    def _session(self) -> Any:
        """On the CPU, which tells what the model takes on any machine."""
        return session(self.model, "cpu", *self._changed())

    def _changed(self) -> list[int]:
        return [file.stat().st_ctime_ns for file in (self.model, *self._weight_files())]

    def _weight_files(self) -> list[Path]:
        return _external_data(self.model, self.model.stat().st_ctime_ns)

    def _is_channels_last(self) -> bool:
        shape = self._session().get_inputs()[0].shape
        return shape[3] in (1, 3) and shape[1] not in (1, 3)

    def _size(self) -> tuple[int, int]:
        """Width and height, once the description is known to fit the model."""
        inputs, outputs = self._session().get_inputs(), self._session().get_outputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise InputError(f"{self.model} does not take just one batch of images")
        if not 0 <= self.output < len(outputs):
            raise InputError(f"output={self.output}, but {self.model} has {len(outputs)}, from 0")
        shape = inputs[0].shape[1:]
        channels, height, width = shape[-1:] + shape[:2] if self._is_channels_last() else shape
        given = 1 if self.colour == "grey" else 3
        if isinstance(channels, int) and channels != given:
            raise InputError(
                f"{self.model} takes {channels} channels, and {self.colour} has {given}"
            )
        if self.size is None:
            if not (isinstance(width, int) and isinstance(height, int)):
                raise InputError(f"{self.model} takes any size; name one, as in onnx.size=112x112")
            return width, height
        across, down = map(int, (self.size.split("x") * 2)[:2])
        if any(isinstance(own, int) and own != n for own, n in ((width, across), (height, down))):
            raise InputError(f"size={self.size}, but {self.model} takes {width}x{height}")
        return across, down


@lru_cache(maxsize=2)
def _external_data(path: Path, _changed: int) -> list[Path]:
    """A large model keeps its weights in other files, which its tensors name as their location."""
    model = path.read_bytes()
    # In protobuf: field 1 with the key, then field 2 with the length of the value.
    entries = re.finditer(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])", model)
    names = set()
    for entry in entries:
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1]))
        names.add(os.fsdecode(model[entry.end() : entry.end() + length]))
    return [path.parent / name for name in sorted(names) if (path.parent / name).is_file()]
