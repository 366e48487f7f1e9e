"""The three folders that biobench keeps between runs."""

import os
from pathlib import Path

import platformdirs


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def data_folder() -> Path:
    return _folder("BIOBENCH_DATA", platformdirs.user_data_path("biobench") / "data")


def models_folder() -> Path:
    """Return the folder for downloaded weights. The variable `BIOBENCH_MODELS` can set it.

    Examples:
        >>> weights = biobench.models_folder() / "mine.onnx"
    """
    return _folder("BIOBENCH_MODELS", platformdirs.user_data_path("biobench") / "models")


def cache_folder() -> Path:
    return _folder("BIOBENCH_CACHE", platformdirs.user_cache_path("biobench"))
