"""The dataset `files`: whatever a list of trials names below a folder."""

from pathlib import Path

from biobench import Dataset, InputError


def read(folder: Path) -> Dataset:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return Dataset([], folder=folder)
