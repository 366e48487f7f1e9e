"""Neural networks as extractors. Only `TorchModel` imports torch, and only when it runs."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args
from weakref import WeakKeyDictionary

import numpy as np

from biobench.components.torch_modes import evaluating, is_torch_module
from biobench.core.contracts import Array, Face, Provenance, Steps, View, arcface_points
from biobench.core.devices import without_tf32
from biobench.core.errors import InputError, unknown

Colour = Literal["rgb", "bgr", "grey"]
Precision = Literal["own", "bfloat16", "float16"]
_CPU_BATCH, _GPU_BATCH = 8, 64  # on a CPU, larger ones leave its cache and take three times as long
_takes_channels_last: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()  # by module
PerChannel = float | Sequence[float]
HOW_TO_WRAP = (
    "a torch module does not say what input it takes; wrap it, as in biobench.TorchModel(net, "
    'size=112, colour="rgb", mean=127.5, std=127.5, flip=True)'
)


@dataclass(frozen=True)
class NetworkInput:
    """What a network is fed: (pixels − mean) / std, with pixels from 0 to 255, channels first.

    With `align`, the landmarks fall on ArcFace's points, scaled to the height; otherwise the
    protocol's crop is resized. With `flip`, the output for the mirror image is added.
    """

    size: tuple[int, int]  # width and height
    colour: Colour
    mean: PerChannel
    std: PerChannel
    align: bool = True
    flip: bool = False

    def __post_init__(self) -> None:
        if self.colour not in ("rgb", "bgr", "grey"):
            raise unknown("colour", str(self.colour), ("rgb", "bgr", "grey"))
        mean, std = np.ravel(self.mean), np.ravel(self.std)
        if self.colour == "grey" and (len(mean), len(std)) != (1, 1):
            raise InputError("grey has one channel, so mean and std are one number each")
        if not {len(mean), len(std)} <= {1, 3}:
            raise InputError("mean and std are each one number, or one for each of three channels")
        if not std.all():
            raise InputError("std cannot be 0")
        if (abs(std) < 1).any() or ((mean > 0) & (mean < 1)).any():
            raise InputError(
                "mean and std look as if pixels ran from 0 to 1, but they run to 255; "
                "multiply both by 255, so that 0.5 becomes 127.5"
            )

    @property
    def view(self) -> View:
        points = arcface_points(*self.size) if self.align else None
        return View(self.size, self.colour, points=points)

    def features(
        self, faces: Sequence[Face], network: Callable[[Array], Array], batch_size: int
    ) -> Array:
        """`network` takes a float32 batch of at most `batch_size` images."""
        mean, std = (np.array(each, np.float32).reshape(-1, 1, 1) for each in (self.mean, self.std))
        outputs = []
        for start in range(0, len(faces), batch_size):
            images = np.array([np.atleast_3d(f.image) for f in faces[start : start + batch_size]])
            batch = (np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.float32) - mean) / std
            batches = [batch, batch[..., ::-1].copy()] if self.flip else [batch]
            rows = [np.asarray(network(each), np.float32) for each in batches]
            outputs.append(np.sum(rows, axis=0).reshape(len(images), -1))
        return np.concatenate(outputs)


class TorchModel:
    """A torch module that turns a batch of images into a batch of vectors, as an extractor.

    The module runs as it is at the call, on its own device, in `eval()` mode and without
    gradients. It is left as it was.

    Args:
        module: It takes an (n, channels, height, width) tensor.
        size: The side of a square image, or its width and height.
        colour: "rgb", "bgr" or "grey".
        mean: The module gets (pixels − mean) / std, with pixels from 0 to 255. One number, or one
            per channel.
        std: One number, or one per channel.
        flip: Add the vector of the mirror image, as most papers do.
        align: Move the landmarks onto ArcFace's points. If False, the crop is only resized.
        output: If the module returns a tuple or a dict, the index or key of the vectors.
        batch_size: The most images in one call. By default 8 on a CPU, and 64 on a GPU.
        precision: "bfloat16" or "float16" runs it under `torch.autocast`, which is faster on
            hardware for that type, and changes the scores a little. The result records it.
        trained_on: Its training data, which the leaderboard shows.

    Examples:
        >>> from torch import nn
        >>> net = nn.Sequential(nn.Conv2d(3, 8, 16, stride=16), nn.Flatten())
        >>> model = biobench.TorchModel(net, size=112, colour="rgb", mean=127.5, std=127.5)
        >>> table = biobench.run("synthetic-gallery", {"Mine": model}, jobs=0)
        >>> table.label[0]
        'Mine'
    """

    steps = Steps()
    evaluates_itself = True

    def __init__(
        self,
        module: Any,
        *,
        size: int | tuple[int, int],
        colour: Colour,
        mean: PerChannel,
        std: PerChannel,
        flip: bool = False,
        align: bool = True,
        output: int | str = 0,
        batch_size: int | None = None,
        precision: Precision = "own",
        trained_on: str | None = None,
    ) -> None:
        if not is_torch_module(module) or isinstance(module, type):
            raise InputError(f"TorchModel takes an instance of torch.nn.Module, not {module!r:.80}")
        width, height = map(int, np.broadcast_to(size, 2))
        if min(width, height, 1 if batch_size is None else batch_size) < 1:
            raise InputError("TorchModel's size and batch_size are at least 1")
        if precision not in get_args(Precision):
            raise unknown("precision", str(precision), get_args(Precision))
        self.module, self.trained_on, self.precision = module, trained_on, precision
        self.device: str | None = None  # to which a run moves it
        self.input = NetworkInput((width, height), colour, mean, std, align, flip)
        self._output, self._batch_size = output, batch_size
        self.__name__ = type(module).__name__

    @property
    def view(self) -> View:
        return self.input.view

    def provenance(self) -> Provenance:
        import torch

        weights = hashlib.sha256()
        for name, tensor in self.module.state_dict().items():
            if torch.is_tensor(tensor):
                flat = (tensor.dequantize() if tensor.is_quantized else tensor).cpu().reshape(-1)
                weights.update(name.encode())
                weights.update(flat.contiguous().view(torch.uint8).numpy().data)
        own = str(self._like().dtype).removeprefix("torch.")
        return Provenance(weights.hexdigest(), own if self.precision == "own" else self.precision)

    def extract(self, faces: Sequence[Face]) -> Array:
        import torch

        if self.device:
            self.module.to(self.device)
        like = self._like()
        size = self._batch_size or (_CPU_BATCH if like.is_cpu else _GPU_BATCH)
        with evaluating(self.module), torch.no_grad(), without_tf32(), self._autocast(like):
            return self.input.features(faces, partial(self._forward, like), size)

    def _autocast(self, like: Any) -> AbstractContextManager[Any]:
        import torch

        if self.precision == "own":
            return nullcontext()
        return torch.autocast(like.device.type, getattr(torch, self.precision))

    def _forward(self, like: Any, batch: Array) -> Array:
        """With the channels last in memory, a CPU's convolutions take a third less time."""
        import torch

        images = torch.from_numpy(batch).to(like)
        interleaved = images.contiguous(memory_format=torch.channels_last) if like.is_cpu else None
        if interleaved is not None and self.module not in _takes_channels_last:
            expected, _takes_channels_last[self.module] = self._vectors(images.clone()), False
            with suppress(Exception):  # as of a `view`, which needs the usual order
                found = self._vectors(interleaved.clone())
                _takes_channels_last[self.module] = np.allclose(
                    found, expected, 0, 1e-3 * expected.std()
                )
        is_interleaved = interleaved is not None and _takes_channels_last[self.module]
        return self._vectors(interleaved if is_interleaved else images)

    def _vectors(self, batch: Any) -> Array:
        import torch

        output = self.module(batch)
        vectors = output if torch.is_tensor(output) else _item(output, self._output)
        if vectors.shape[:1] != batch.shape[:1] and len(batch) > 1:  # squeeze() drops a batch of 1
            raise InputError(f"it returned {tuple(vectors.shape)} for {len(batch)} images")
        return vectors.float().cpu().numpy()

    def _like(self) -> Any:
        """A tensor with the device and the type that the module's input needs."""
        import torch

        own = (each for each in self.module.parameters() if each.is_floating_point())
        return next(own, torch.empty(0))


def _item(output: Any, key: int | str) -> Any:
    try:
        return output[key]
    except LookupError, TypeError:
        holds = f" with the keys {', '.join(map(str, output))}" if isinstance(output, dict) else ""
        raise InputError(
            f"it returned a {type(output).__name__}{holds}; tell TorchModel which output= to use"
        ) from None
