"""What the readers of listed trials share: finding the list, and the images that it names."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from biobench import (
    InputError,
    MissingData,
    Sample,
    SampleSet,
    TrialList,
    files_in,
    is_image,
    match_ids,
    read_trial_list,
)
from biobench_protocols.datasets.files import folded

_KNOWN_BINS = ("lfw", "cfp_ff", "cfp_fp", "calfw", "cplfw", "agedb_30")


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113, as Path.is_file raises on odd names


def files_at(path: Path) -> list[Path]:
    """Those below a folder, or just the .bin file that was given in its place."""
    return [path] if path.suffix.lower() == ".bin" and path.is_file() else files_in(path)


def find(name: str, path: Path, files: Sequence[Path]) -> Path | None:
    """A file among `files`, or beside their folder, where archives often leave the lists."""
    nearby = [*files, *path.parent.glob("*")] if path.is_dir() else files
    return next((file for file in nearby if file.name.lower() == name.lower()), None)


def from_bin(stem: str, path: Path, files: Sequence[Path], wanted: str) -> TrialList:
    """InsightFace's copy, for a dataset without its owners' list, which `wanted` names."""
    found = next((file for file in files if file.name.lower() == f"{stem}.bin"), None)
    if found is None and path.is_file():
        if path.stem.lower() in _KNOWN_BINS or stem.startswith("cfp"):
            raise MissingData(f"it needs {stem}.bin, and {path.name} is another list")
        remark = f"{path.name} is taken to be {stem}.bin, which nothing in such a file can confirm"
        own = read_trial_list(path)
        return replace(own, remarks=[*own.remarks, remark])
    if found is None:
        raise MissingData(f"{path} holds neither {wanted} nor {stem}.bin")
    return read_trial_list(found)


def with_samples(found: TrialList, samples: Sequence[Sample]) -> TrialList:
    """The list with a dataset's own samples in place of those that it names."""
    sets = list(found.sets)
    if sets[0].samples[0].encoded is None:
        places = match_ids([each.id for each in sets], samples)
        for sample, at in zip(samples, places, strict=True):
            if at >= 0:
                sets[at] = SampleSet.of(sample)
    return replace(found, sets=sets)


def below(found: TrialList, folder: Path) -> TrialList:
    """The list with its paths starting from `folder`.

    A file may differ in letter case and image type. Only if no path leads anywhere are files found
    by the ends of their paths, as when the list names no folders.
    """
    samples = [each.samples[0] for each in found.sets]
    if samples[0].encoded is not None:
        return found
    paths = [folder / sample.path for sample in samples]
    missing = [at for at, path in enumerate(paths) if not is_file(path)]
    images: list[Path] = []
    with suppress(InputError):  # embeddings need no images, so the folder may be any
        images = [f for f in files_in(folder) if is_image(f)] if missing else []

    if len(missing) < len(paths):
        by_stem = {_stem(image): image for image in images}
        for at in missing:
            paths[at] = by_stem.get(_stem(paths[at]), paths[at])
    else:
        candidates = [Sample(str(image), "", image) for image in images]
        for image, at in zip(images, match_ids([s.id for s in samples], candidates), strict=True):
            if at >= 0:
                paths[at] = image
    located = [replace(sample, path=path) for sample, path in zip(samples, paths, strict=True)]
    return replace(found, sets=[*map(SampleSet.of, located)])


def _stem(path: Path) -> str:
    text = folded(path)
    return text[: -len(path.suffix)] if is_image(Path(path.name)) else text
