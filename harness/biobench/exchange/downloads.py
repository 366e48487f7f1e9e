"""Model files, found in the models folder or downloaded into it."""

from pathlib import Path

from biobench.core.digests import file_sha256
from biobench.core.errors import InputError
from biobench.core.folders import models_folder


def fetch_weights(name: str, url: str, sha256: str | None) -> Path:
    """The file `name` in the models folder, downloaded from `url` unless it is there already.

    `sha256` may be None only where `url` itself pins the content, as a commit does.
    """
    path = models_folder() / name
    if path.is_file() and sha256 in (None, file_sha256(path)):
        return path
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, sha256, fname=name, path=path.parent))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise InputError(
            f"could not download {name} ({cause}); get it from {url} and put it "
            f"in {path.parent}, or set BIOBENCH_MODELS to its folder"
        ) from error
