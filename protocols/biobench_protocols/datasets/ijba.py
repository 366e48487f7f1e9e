"""IJB-A's ten splits for verification: `verify_metadata_1.csv` and `verify_comparisons_1.csv`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from biobench import (
    Block,
    Dataset,
    InputError,
    MissingData,
    Row,
    Sample,
    SampleSet,
    TrialList,
    files_in,
    is_image,
    read_table,
    read_text,
)

_BOX = ("face_x", "face_y", "face_width", "face_height")
_COLUMNS = dict.fromkeys(("template_id", "subject_id", "file", "media_id", *_BOX), ())


def read(folder: Path) -> Dataset:
    return Dataset([], lists={"1:1": partial(_trials, folder, files_in(folder))})


def _trials(folder: Path, files: Sequence[Path]) -> TrialList:
    """Each split is a fold. They share subjects, so a template's id starts with its split."""
    by_name = {file.name.lower(): file for file in files}
    images = {_key(file): file for file in files if is_image(file)}
    sets: list[SampleSet] = []
    blocks = []
    for split in range(1, 11):
        names = (f"verify_{what}_{split}.csv" for what in ("metadata", "comparisons"))
        metadata, comparisons = map(by_name.get, names)
        if metadata and comparisons:
            rows_of = defaultdict(list)
            for row in read_table(metadata, _COLUMNS):
                rows_of[row.text("template_id")].append(row)
            position = {template: len(sets) + at for at, template in enumerate(rows_of)}
            for template, rows in rows_of.items():
                if len({row.text("subject_id") for row in rows}) > 1:
                    raise InputError(f"{metadata}: template {template} has several subjects")
                samples = [_sample(row, folder, images) for row in rows]
                media = [row.text("media_id") for row in rows]
                sets.append(SampleSet(f"{split}/{template}", samples, media))
            blocks.append(Block.listing(_pairs(comparisons, position), fold=split))
    if not blocks:
        raise MissingData(f"{folder} holds no verify_metadata_1.csv with verify_comparisons_1.csv")
    return TrialList(sets, blocks)


def _sample(row: Row, folder: Path, images: dict[tuple[str, str], Path]) -> Sample:
    """One photo may show several subjects, so each has its box."""
    file, subject = PureWindowsPath(row.text("file")), row.text("subject_id")
    left, top, width, height = map(row.number, _BOX)
    path = images.get(_key(file), folder / file.as_posix())
    name = f"{subject}/{file.with_suffix('').as_posix()}"
    return Sample(name, subject, path, box=(left, top, left + width, top + height))


def _key(file: Path | PureWindowsPath) -> tuple[str, str]:
    """Copies differ from the lists in suffixes, and in `frames` for `frame`."""
    return file.parent.name.lower().removesuffix("s"), file.stem.lower()


def _pairs(path: Path, position: dict[str, int]) -> np.ndarray:
    pairs = []
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if templates := re.findall(r"[^\s,;\"]+", text):
            if len(templates) != 2 or not all(each in position for each in templates):
                raise InputError(f"{path}, line {line}: not two templates of its split")
            pairs.append([position[each] for each in templates])
    return np.array(pairs, int).reshape(-1, 2)
