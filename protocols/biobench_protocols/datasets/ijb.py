"""IJB-B and IJB-C as InsightFace packs them: `loose_crop/`, and the lists in `meta/`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biobench import (
    LANDMARKS,
    Array,
    Block,
    Dataset,
    InputError,
    MissingData,
    Sample,
    SampleSet,
    TrialList,
    read_table,
)

_PLACES = {name: at for at, name in enumerate(LANDMARKS)}
_GALLERIES = {"ijbb": ("S1", "S2"), "ijbc": ("G1", "G2")}


def _read(name: str, folder: Path) -> Dataset:
    lists = {"1:1": partial(_verification, name, folder), "1:N": partial(_searches, name, folder)}
    return Dataset([], lists=lists)


read_ijbb, read_ijbc = partial(_read, "ijbb"), partial(_read, "ijbc")


def _verification(name: str, folder: Path) -> TrialList:
    """Its lists name no subjects."""
    path = _meta(folder, f"{name}_template_pair_label.txt")
    sets, table = _templates(name, folder), _columns(path, [np.int64] * 3)
    ids = pd.Index(list(sets))
    references, probes = (
        ids.get_indexer(pd.Index(table[side])).astype(np.int32) for side in (0, 1)
    )
    if (wrong := (references < 0) | (probes < 0) | ~table[2].isin([0, 1])).any():
        row = " ".join(map(str, table[wrong].iloc[0]))
        raise InputError(f"{path}: '{row}' is not two templates with images, and 1 or 0")
    return TrialList(
        list(sets.values()), [Block(references, probes, genuine=table[2].to_numpy() == 1)]
    )


def _searches(name: str, folder: Path) -> TrialList:
    """The mixed probes search each of two galleries, which share no subject."""
    parts = [*(f"gallery_{each}" for each in _GALLERIES[name]), "probe_mixed"]
    paths = [_meta(folder, f"{name}_1N_{part}.csv") for part in parts]
    templates, sets, positions = _templates(name, folder), list[SampleSet](), []
    for path in paths:
        rows = read_table(path, {"template_id": (), "subject_id": ()})
        subjects = {int(row.number("template_id")): row.text("subject_id") for row in rows}
        if lacking := subjects.keys() - templates.keys():
            raise InputError(f"{path}: template {min(lacking)} has no images")
        positions.append(len(sets) + np.arange(len(subjects)))
        for template, subject in subjects.items():
            named = [replace(sample, subject=subject) for sample in templates[template].samples]
            sets.append(replace(templates[template], samples=named))
    *galleries, probes = positions
    blocks = [Block(own, probes, crossed=True, gallery=n) for n, own in enumerate(galleries, 1)]
    return TrialList(sets, blocks, searches=True)


def _templates(name: str, folder: Path) -> dict[int, SampleSet]:
    """The two lists have the same images in the same order. The detector's score is a weight."""
    paths = [_meta(folder, f"{name}_{what}.txt") for what in ("face_tid_mid", "name_5pts_score")]
    members, faces = (
        _columns(paths[0], [str, np.int64, str]),
        _columns(paths[1], [str, *[float] * 11]),
    )
    if not members[0].equals(faces[0]):
        if faces[0].duplicated().any() or not members[0].isin(faces[0]).all():
            raise InputError(f"{paths[0]} and {paths[1].name} do not list the same images")
        faces = members[[0]].merge(faces, how="left")
    images = paths[0].parent.parent / "loose_crop"
    numbers = faces.iloc[:, 1:].to_numpy()

    image, files = pd.factorize(members[0])
    points = np.empty((len(files), 10))
    points[image] = numbers[:, :10]
    if (differs := (points[image] != numbers[:, :10]).any(axis=1)).any():
        raise InputError(f"{paths[1]} has two different faces in {files[image[differs.argmax()]]}")
    samples = np.empty(len(files), object)
    samples[:] = [
        Sample(file, "", images / file, landmarks=_Points(own))
        for file, own in zip(files.tolist(), points, strict=True)
    ]
    order = np.argsort(members[1].to_numpy(), kind="stable")
    templates, starts = np.unique(members[1].to_numpy()[order], return_index=True)
    columns = samples[image], members[2].to_numpy(object), numbers[:, 10]
    listed = [column[order].tolist() for column in columns]
    return {
        template: SampleSet(str(template), *(tuple(column[start:stop]) for column in listed))
        for template, (start, stop) in zip(
            templates.tolist(), pairwise([*starts.tolist(), len(order)]), strict=True
        )
    }


class _Points(Mapping[str, tuple[float, float]]):
    """Landmarks in a row of an array. Half a million dicts of them take seconds, and 400 MB."""

    __slots__ = ("_row",)

    def __init__(self, row: Array) -> None:
        self._row = row

    def __getitem__(self, name: str) -> tuple[float, float]:
        x, y = self._row.reshape(5, 2)[_PLACES[name]].tolist()
        return x, y

    def __iter__(self) -> Iterator[str]:
        return iter(LANDMARKS)

    def __len__(self) -> int:
        return len(LANDMARKS)


def _meta(folder: Path, name: str) -> Path:
    """Not by a walk of the folder, which holds half a million images."""
    for pattern in ("[mM]eta/*", "*/[mM]eta/*"):
        for path in sorted(folder.glob(pattern)):
            if path.name.lower() == name.lower():
                return path
    raise MissingData(f"{folder} holds no meta/{name}")


def _columns(path: Path, types: list[Any]) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, sep=r"\s+", header=None, dtype=dict(enumerate(types)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if table.shape[1] != len(types) or table.isna().any(axis=None):
        raise InputError(f"{path} does not have {len(types)} fields on each line")
    return table
