"""Digests of values, and the versions of the libraries, for cache keys and for naming results."""

import hashlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

_LIBRARIES = (
    "biobench numba numpy onnxruntime onnxruntime-gpu opencv-python-headless openvino pillow "
    "scikit-image scikit-learn scipy torch"
)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=_plain, sort_keys=True).encode()).hexdigest()


def fingerprint(array: Any) -> list[Any]:
    """What `digest` takes an array for. It is small, so the array can be let go."""
    whole = array.data if array.ndim and array.flags.c_contiguous else array.tobytes()
    return [array.shape, array.dtype.str, hashlib.sha256(whole).hexdigest()]


def object_digest(value: Any) -> str:
    """Tells objects of one name apart."""
    import cloudpickle

    try:
        return digest(cloudpickle.dumps(value))
    except Exception:  # whatever cannot be pickled raises its own kind
        return digest(id(value))


def file_sha256(path: Path) -> str:
    """Return the SHA-256 checksum of a file, in hexadecimal.

    Args:
        path: The file.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("weights.bin").write_bytes(b"abc")
        >>> biobench.file_sha256(Path("weights.bin"))[:8]
        'ba7816bf'
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def library_versions() -> dict[str, str]:
    versions: dict[str, str] = {}
    for name in _LIBRARIES.split():
        for distribution in metadata.distributions(name=name):
            versions.setdefault(name, distribution.version)
    return versions


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if hasattr(value, "tobytes"):
        return fingerprint(value)
    return vars(value)
