"""InsightFace's verification files: a pickle of (encoded images, labels).

Images 2i and 2i + 1 are pair i. They are aligned faces, and have no names.
"""

import io
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from biobench.core.contracts import LANDMARKS, Array, Point, arcface_points
from biobench.core.datasets import Sample
from biobench.core.errors import InputError

MAX_BYTES = 4 * 10**9


def read_bin(path: Path) -> tuple[list[Sample], Array, Array]:
    """The distinct images, each trial's pair of them, and whether it is genuine.

    A sample's id is the position at which its image first occurs.
    """
    if not path.is_file():
        raise InputError(f"no file {path}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 10**9} GB")
    try:
        with path.open("rb") as file:
            stored_images, stored_labels = _PlainUnpickler(file, encoding="bytes").load()
        images, genuine = [*map(_encoded, stored_images)], _labels(stored_labels)
    except InputError as error:
        raise InputError(f"{path} is refused: {error}") from None
    except Exception:  # a damaged pickle can raise anything
        raise InputError(
            f"{path} is damaged, or is not InsightFace's pickle of encoded images and labels"
        ) from None
    if not images or len(images) != 2 * len(genuine):
        raise InputError(f"{path} has {len(images):,} images for {len(genuine):,} pairs")

    places: dict[bytes, list[str]] = {}
    for at, image in enumerate(images):
        places.setdefault(image, []).append(str(at))
    samples = [
        Sample(
            id=first,
            subject="",
            path=path.with_name(f"{path.name}#{first}"),
            landmarks=_landmarks(image),
            encoded=image,
            other_ids=tuple(others),
        )
        for image, (first, *others) in places.items()
    ]
    numbers = {image: number for number, image in enumerate(places)}
    return samples, np.array([numbers[image] for image in images]).reshape(-1, 2), genuine


def write_bin(path: Path, pairs: Sequence[Sequence[bytes]], genuine: Sequence[bool]) -> None:
    """An image that is in several pairs is stored once, as pickle remembers objects."""
    with path.open("xb") as file:
        pickle.dump(([image for pair in pairs for image in pair], list(genuine)), file, protocol=4)


class _Type:
    """Stands in for numpy's dtype."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self.code = code.decode() if isinstance(code, bytes) else code
        if self.code not in ("b1", "u1", "i1", "i2", "i4", "i8", "f4", "f8"):
            raise InputError("it holds an array of something other than plain numbers")

    def __setstate__(self, state: Any) -> None:
        self.code = (">" if state[1] in (">", b">") else "<") + self.code[-2:]


class _Array:
    """Stands in for numpy's arrays and scalars, so that none of numpy's code meets the file."""

    def __init__(self, *_: object) -> None:
        self.values: Array = np.empty(0)

    def __setstate__(self, state: Any) -> None:
        *_, kind, _, content = state
        self.values = np.frombuffer(content, kind.code)


def _from_buffer(content: bytes, kind: _Type, *_: object) -> _Array:
    array = _Array()
    array.values = np.frombuffer(content, kind.code)
    return array


class _PlainUnpickler(pickle.Unpickler):
    """Beside bytes, numbers and lists, it knows only what pickled arrays are made of."""

    def find_class(self, module: str, name: str) -> Any:
        # New objects each time, so that a pickle cannot alter what the next one is given.
        makers = {
            ("numpy", "ndarray"): lambda: None,
            ("numpy", "dtype"): lambda *given: _Type(*given),
            ("numpy", "_reconstruct"): lambda *_: _Array(),
            ("numpy", "_frombuffer"): lambda *given: _from_buffer(*given),
            ("numpy", "scalar"): lambda kind, content: _from_buffer(content, kind),
            ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),  # bytes, for Python 2
            ("__builtin__", "bytes"): lambda: b"",
        }
        if (key := (module.partition(".")[0], name)) not in makers:
            raise InputError(f"it asks for {module}.{name}, and only bytes and arrays are allowed")
        return makers[key]


def _encoded(image: Any) -> bytes:
    if isinstance(image, _Array) and image.values.dtype == np.uint8:
        return image.values.tobytes()
    if isinstance(image, bytes | bytearray):
        return bytes(image)
    raise TypeError


def _labels(stored: Any) -> Array:
    if not isinstance(stored, _Array):
        plain = [each.values.item() if isinstance(each, _Array) else each for each in stored]
        values = np.fromiter(plain, float)
    else:
        values = stored.values
    if not np.isin(values, (0, 1)).all():
        raise InputError("its labels are not all true or false")
    return values == 1


def _landmarks(image: bytes) -> dict[str, Point]:
    try:
        width, height = Image.open(io.BytesIO(image)).size
    except Exception:  # it fails, and is counted, when it is read
        return {}
    return dict(zip(LANDMARKS, arcface_points(width, height), strict=True))
