"""LFW and the sets made like it: images named `First_Last_0001.jpg`, and a list of pairs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from biobench import Dataset, Sample, SampleSet, TrialList, files_in, read_trial_list
from biobench_protocols.datasets.files import images_named, none_found
from biobench_protocols.datasets.lists import files_at, find, from_bin


def read_images(folder: Path) -> Dataset:
    samples = numbered_images(files_in(folder), r"\d{4}")
    if not samples:
        raise none_found(folder, "Aaron_Peirsol_0001.jpg")
    return Dataset(samples)


def _read(name: str, list_name: str, number: str, path: Path) -> Dataset:
    files = files_at(path)
    samples, listed = numbered_images(files, number), find(list_name, path, files)
    if listed is None:
        return Dataset(samples, lists={name: partial(from_bin, name, path, files, list_name)})
    found = with_images(read_trial_list(listed), samples, path)
    pairs = [
        (block.fold or 1, found.sets[first].id, found.sets[second].id)
        for block in found.blocks
        for first, second in block.pairs().tolist()
    ]
    return Dataset(samples, pairs, lists={name: lambda: found})


read = partial(_read, "lfw", "pairs.txt", r"\d{4}")
read_calfw = partial(_read, "calfw", "pairs_CALFW.txt", r"\d{4}")
read_cplfw = partial(_read, "cplfw", "pairs_CPLFW.txt", r"\d+")


def numbered_images(files: Sequence[Path], number: str) -> list[Sample]:
    """Each one's view is its number."""
    spelling: dict[str, str] = {}
    samples = []
    for path, name in images_named(files, rf"(.+)_({number})"):
        subject = spelling.setdefault(name[1].casefold(), name[1])
        samples.append(Sample(f"{subject}_{name[2]}", subject, path, name[2]))
    return samples


def with_images(found: TrialList, samples: Sequence[Sample], folder: Path) -> TrialList:
    """The list with these images. Those that it names beyond them get the ids they would have."""
    present = {sample.id.casefold(): sample for sample in samples}
    sets = []
    for (named,) in (each.samples for each in found.sets):
        stem = named.path.stem
        absent = Sample(stem, named.subject, folder / named.path, stem.rpartition("_")[2])
        sets.append(SampleSet.of(present.get(stem.casefold(), absent)))
    return replace(found, sets=sets)
