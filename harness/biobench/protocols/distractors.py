"""Distractors: images of other people, which make any gallery larger and have no probes."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from biobench.core.datasets import DISTRACTOR, Block, Sample, SampleSet
from biobench.core.engines import Design
from biobench.core.errors import InputError, some
from biobench.core.files import MAX_FILES, files_in, is_image
from biobench.core.text import read_text
from biobench.protocols.census import used_sets


def with_distractors(design: Design, place: Path, with_images: bool) -> Design:
    """Each gallery's probes also meet all the images in a folder, or on a list."""
    if not design.searches:
        raise InputError("distractors are for a gallery, and its probes search none")
    samples = list(_in_a_folder(place) if place.is_dir() else _on_a_list(place, with_images))
    if not 0 < len(samples) <= MAX_FILES:
        raise InputError(f"{place} has {len(samples):,} distractors; give 1 to {MAX_FILES:,}")
    _refuse_its_own(design, samples)

    numbers = len(design.sets) + np.arange(len(samples))
    blocks, splits = list(design.blocks), list(design.splits)
    for own in [split.eval for split in splits] or [range(len(blocks))]:
        first = len(blocks)
        for fold, gallery in dict.fromkeys((blocks[at].fold, blocks[at].gallery) for at in own):
            same = [
                blocks[at] for at in own if (blocks[at].fold, blocks[at].gallery) == (fold, gallery)
            ]
            probes = used_sets([block.probes for block in same])
            blocks.append(Block(numbers, probes, crossed=True, fold=fold, gallery=gallery))
        added = [*own, *range(first, len(blocks))]
        splits = [replace(each, eval=added) if each.eval is own else each for each in splits]
    sets = [*design.sets, *(SampleSet(sample.id, (sample,)) for sample in samples)]
    return replace(design, sets=sets, blocks=blocks, splits=splits)


def _in_a_folder(folder: Path) -> Iterator[Sample]:
    for path in filter(is_image, files_in(folder)):
        name = Path(folder.name, *path.parts[len(folder.parts) :]).as_posix()
        yield Sample(name, DISTRACTOR, path)


def _on_a_list(path: Path, with_images: bool) -> Iterator[Sample]:
    """A line is a path from the list's folder or, with embeddings, just an id."""
    if not path.is_file():
        raise InputError(f"distractors: no file or folder {path}")
    lines = map(str.strip, read_text(path).replace("\\", "/").splitlines())
    names, folder = list(dict.fromkeys(filter(None, lines))), path.parent
    tried = names[:: len(names) // 1000 + 1]
    missing = [name for name in tried if not os.access(folder / name, os.R_OK)]
    if len(missing) <= len(tried) / 2:
        return (Sample(name, DISTRACTOR, folder / name) for name in names)
    if with_images:
        raise InputError(f"most images on {path} are missing, such as {folder / missing[0]}")
    nowhere = path / "(no image)"  # one for all, as a million paths take seconds to make
    return (Sample(name, DISTRACTOR, nowhere) for name in names)


def _refuse_its_own(design: Design, distractors: list[Sample]) -> None:
    own = [sample for each in design.sets for sample in each.samples]
    ids, paths = {sample.id for sample in own}, {str(sample.path) for sample in own}
    if both := [s.id for s in distractors if s.id in ids or str(s.path) in paths]:
        raise InputError(
            f"{len(both):,} distractors are also the protocol's own images: {some(both)}; "
            "a distractor has to show somebody else"
        )
