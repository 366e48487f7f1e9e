"""Celebrities in Frontal-Profile: `001/frontal/01.jpg`, and the lists under `Protocol/`."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from biobench import Block, Dataset, InputError, Sample, SampleSet, TrialList, is_image, read_text
from biobench_protocols.datasets.lists import files_at, find, from_bin

_IMAGE = re.compile(r"(\d{3})[/\\](frontal|profile)[/\\](\d+)\.\w+$", re.IGNORECASE)
_PAIRS = re.compile(r"/(ff|fp)/(\d+)/(same|diff)\.txt$")


def read(path: Path) -> Dataset:
    files = files_at(path)
    images = (_sample(str(f), f) for f in files if is_image(f))
    samples = [sample for sample in images if sample]
    lists = {kind: partial(_trials, kind, path, files, samples) for kind in ("ff", "fp")}
    return Dataset(samples, lists=lists)


def _trials(kind: str, path: Path, files: Sequence[Path], samples: Sequence[Sample]) -> TrialList:
    """A row such as `5,1` names rows of the frontal list and, for "fp", of the profile list."""
    parts = {
        (int(found[2]), found[3] == "diff"): file
        for file in files
        if (found := _PAIRS.search(file.as_posix().lower())) and found[1] == kind
    }
    first, second = (find(f"Pair_list_{side}.txt", path, files) for side in kind)
    if not (parts and first and second):
        return from_bin(f"cfp_{kind}", path, files, "CFP's folder Protocol")

    present = {sample.id: sample for sample in samples}
    listed = {file: _numbered(file, present) for file in (first, second)}
    every = {sample.id: sample for own in listed.values() for sample in own.values()}
    position = {name: at for at, name in enumerate(every)}
    blocks = []
    for fold in sorted({fold for fold, _ in parts}):
        rows = [
            (position[reference.id], position[probe.id], not is_different)
            for is_different in (False, True)
            if (file := parts.get((fold, is_different)))
            for reference, probe in _pairs(file, listed[first], listed[second])
        ]
        references, probes, genuine = np.array(rows, int).reshape(-1, 3).T
        blocks.append(Block(references, probes, genuine=genuine == 1, fold=fold))
    return TrialList([*map(SampleSet.of, every.values())], blocks)


def _sample(name: str, path: Path) -> Sample | None:
    if not (found := _IMAGE.search(name)):
        return None
    subject, view = found[1], found[2].lower()
    return Sample(f"{subject}/{view}/{found[3]}", subject, path, view)


def _numbered(path: Path, present: dict[str, Sample]) -> dict[int, Sample]:
    numbered = {}
    for line, text in _lines(path):
        number, *_, name = text.split() * 2
        sample = _sample(name, path.parent / name.replace("\\", "/"))
        if not (sample and number.isdecimal()):
            raise InputError(f"{path}, line {line}: not '1 ../Data/Images/001/frontal/01.jpg'")
        numbered[int(number)] = present.get(sample.id, sample)
    return numbered


def _pairs(
    path: Path, references: dict[int, Sample], probes: dict[int, Sample]
) -> list[tuple[Sample, Sample]]:
    pairs = []
    for line, text in _lines(path):
        try:
            first, second = map(int, re.split(r"[,;\s]+", text))
            pairs.append((references[first], probes[second]))
        except ValueError, KeyError:
            raise InputError(f"{path}, line {line}: not two numbers of listed images") from None
    return pairs


def _lines(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, read_text(path).splitlines()), 1)
    return [(number, text) for number, text in lines if text]
