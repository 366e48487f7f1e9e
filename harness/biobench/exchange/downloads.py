"""Model files, found in the models folder or downloaded into it."""

import os
from collections.abc import Callable
from pathlib import Path

from biobench.core.digests import file_sha256
from biobench.core.errors import InputError
from biobench.core.folders import models_folder


def fetch_weights(
    name: str, url: str, sha256: str | None, check: Callable[[Path], object] | None = None
) -> Path:
    """Download a file into the models folder, unless it is there already, and return its path.

    Args:
        name: The file's name in that folder.
        url: Where to get it.
        sha256: Its checksum. It may be None only where `url` itself pins the content, as a commit
            does. Then give `check`.
        check: A function that reads the download, and raises an error if it is not to be kept.

    Examples:
        >>> url = "https://example.org/mine.onnx"
        >>> path = biobench.fetch_weights("mine.onnx", url, sha256="9f86d0…")  # doctest: +SKIP
    """
    path = models_folder() / name
    if path.is_file() and (sha256 == file_sha256(path) if sha256 else not no_content(path)):
        return path
    import pooch

    pooch.get_logger().setLevel("WARNING")
    unchecked = path.with_name(f".{os.getpid()}.{name}")
    try:
        pooch.retrieve(url, sha256, fname=unchecked.name, path=path.parent)
        if cause := no_content(unchecked):
            raise InputError(cause)
        if check:
            check(unchecked)
        return unchecked.replace(path)
    except (OSError, ValueError) as error:
        is_told = isinstance(error, InputError)
        cause = str(error) if is_told else getattr(error, "strerror", None) or type(error).__name__
        raise InputError(
            f"could not download {name} ({cause}); get it from {url} and put it "
            f"in {path.parent}, or set BIOBENCH_MODELS to its folder"
        ) from error
    finally:
        unchecked.unlink(missing_ok=True)


def no_content(file: Path) -> str | None:
    """What a server sent in place of a file, if it plainly did."""
    with file.open("rb") as opened:
        start = opened.read(200).lstrip().lower()
    if not start:
        return "the server sent an empty file"
    if start.startswith((b"<!doctype html", b"<html", b"version https://git-lfs")):
        return "the server sent a page in place of the file"
    return None
