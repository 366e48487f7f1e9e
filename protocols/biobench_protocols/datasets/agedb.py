"""AgeDB-30: InsightFace's `agedb_30.bin`, or the images with their owners' protocol for MATLAB."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from biobench import Block, Dataset, InputError, Sample, SampleSet, TrialList, is_image
from biobench_protocols.datasets.lists import files_at, from_bin


def read(path: Path) -> Dataset:
    return Dataset([], lists={"30": partial(_trials, path, files_at(path))})


def _trials(path: Path, files: Sequence[Path]) -> TrialList:
    protocols = [f for f in files if f.suffix.lower() == ".mat" and "30" in f.stem]
    if not protocols:
        return from_bin("agedb_30", path, files, "the protocol for 30 years as a .mat file")

    images = {file.stem.casefold(): file for file in files if is_image(file)}
    position: dict[str, int] = {}
    blocks = []
    for fold, (names, labels) in enumerate(_splits(protocols[0]), 1):
        sides = np.array([[position.setdefault(n, len(position)) for n in side] for side in names])
        blocks.append(Block(sides[0], sides[1], genuine=labels == 1, fold=fold))
    samples = [Sample(n, "", images.get(n.casefold(), path / f"{n}.jpg")) for n in position]
    return TrialList([*map(SampleSet.of, samples)], blocks)


def _splits(path: Path) -> list[tuple[list[list[str]], np.ndarray]]:
    """Each is a struct of a 2 × n cell of structs, whose first field is a name, and n labels."""
    from scipy.io import loadmat

    try:
        splits = [cell.item().item() for cell in loadmat(path)["splits"].reshape(-1, 1)]
        return [
            ([[str(each.item()[0].item()) for each in side] for side in pairs], labels.ravel())
            for pairs, labels, *_ in splits
        ]
    except Exception as error:  # scipy and numpy raise many kinds for another structure
        raise InputError(f"{path} is not AgeDB's protocol ({error})") from None
