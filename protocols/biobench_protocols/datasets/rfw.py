"""Racial Faces in the Wild: LFW's layout for each of four groups, which are the views.

The images are `data/African/m.0abc/m.0abc_0001.jpg`, and the lists
`txts/African/African_pairs.txt`. InsightFace's copies are called `African_test.bin`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from biobench import Block, Dataset, MissingData, Sample, SampleSet, TrialList, read_trial_list
from biobench_protocols.datasets.lfw import numbered_images, with_images
from biobench_protocols.datasets.lists import files_at

_GROUPS = ("African", "Asian", "Caucasian", "Indian")
_FOLDS = 10


def read(path: Path) -> Dataset:
    files = files_at(path)
    images = {}
    for group in _GROUPS:
        own = [
            f for f in files if group.lower() in map(str.lower, f.relative_to(path.parent).parts)
        ]
        images[group] = numbered_images(own, r"\d{4}")
    samples = [_in_group(sample, group) for group in _GROUPS for sample in images[group]]
    return Dataset(samples, lists={"rfw": partial(_trials, path, files, images)})


def _trials(path: Path, files: Sequence[Path], images: dict[str, list[Sample]]) -> TrialList:
    """The groups' lists one after the other, in folds 1 to 40."""
    by_name = {file.name.lower(): file for file in files}
    sets: list[SampleSet] = []
    blocks: list[Block] = []
    for index, group in enumerate(_GROUPS):
        names = (f"{group.lower()}{ending}" for ending in ("_pairs.txt", "_test.bin", ".bin"))
        if listed := next(filter(None, map(by_name.get, names)), None):
            found = read_trial_list(listed, _FOLDS)
            if listed.suffix.lower() == ".txt":
                found = with_images(found, images[group], path / group)
            for block in found.blocks:
                references, probes = block.references + len(sets), block.probes + len(sets)
                fold = index * _FOLDS + (block.fold or 1)
                blocks.append(Block(references, probes, genuine=block.genuine, fold=fold))
            sets += [SampleSet.of(_in_group(each.samples[0], group)) for each in found.sets]
    if not blocks:
        raise MissingData(f"{path} holds no list like African_pairs.txt or African_test.bin")
    return TrialList(sets, blocks)


def _in_group(sample: Sample, group: str) -> Sample:
    first, *others = (f"{group}/{name}" for name in (sample.id, *sample.other_ids))
    return replace(sample, id=first, view=group, other_ids=tuple(others))
