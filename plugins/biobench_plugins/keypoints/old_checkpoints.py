"""Checkpoints from before torch 1.6, as the papers' authors published them.

torch opens these only by running whatever code they hold. The format is that of its
`_legacy_load`: five pickles, and then the bytes of each storage.
"""

import math
import pickle
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from biobench import Array

_MAGIC = 0x1950A86A20F9469CFC6C
_TYPES = {
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


@dataclass
class _Storage:
    dtype: np.dtype
    content: bytes = b""  # which follows the pickles


class OldTensor:
    def __init__(self, storage: _Storage, offset: int, shape: Any, strides: Any, *_: Any) -> None:
        self._storage, self._offset, self._shape, self._strides = storage, offset, shape, strides

    def array(self) -> Array:
        """numpy checks that it lies within its storage."""
        content, dtype = self._storage.content, self._storage.dtype
        if math.prod(self._shape) * dtype.itemsize > len(content):
            raise ValueError("a tensor is larger than its storage")
        strides = [step * dtype.itemsize for step in self._strides]
        return np.ndarray(self._shape, dtype, content, self._offset * dtype.itemsize, strides)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, storages: dict[str, _Storage]) -> None:
        super().__init__(file, encoding="latin1")
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        """Its functions are new each time, as a pickle can set the attributes of what it gets."""
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: OldTensor(*arguments)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in _TYPES:
                return _TYPES[name]
        raise pickle.UnpicklingError(f"it holds a {module}.{name}")

    def persistent_load(self, saved: Any) -> _Storage:
        kind, dtype, key, _device, _size, view = saved
        if kind != "storage" or dtype not in _TYPES.values() or view is not None:
            raise pickle.UnpicklingError("it holds an unknown kind of storage")
        return self._storages.setdefault(key, _Storage(np.dtype(dtype)))


def load_old_checkpoint(file: BinaryIO) -> Any:
    """What was saved, with an `OldTensor` for each tensor."""
    storages: dict[str, _Storage] = {}
    magic, _version, _system, saved, keys = (_Unpickler(file, storages).load() for _ in range(5))
    if magic != _MAGIC:
        raise ValueError("it is no checkpoint")
    for key in keys:
        size = int.from_bytes(file.read(8), "little") * storages[key].dtype.itemsize
        storages[key].content = file.read(size)
        if len(storages[key].content) < size:
            raise EOFError("it is cut short")
    return saved
