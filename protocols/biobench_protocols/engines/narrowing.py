"""Narrows a list of trials to some subjects, or to the images that are there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biobench import Array, Block, InputError, MissingData, Sample, SampleSet, TrialList, some
from biobench_protocols.datasets.lists import is_file


def with_present_images(found: TrialList, gaps: list[str]) -> TrialList:
    """A partial copy of a dataset runs on what it has."""
    missing = _missing(found)
    if not missing:
        return found
    present = [_without(each, missing) for each in found.sets]
    sets = [own if own.samples else each for own, each in zip(present, found.sets, strict=True)]
    kept = keeping(replace(found, sets=sets), np.array([bool(own.samples) for own in present]))
    whole = [block for block in kept.blocks if _has_both_kinds(sets, block)]
    count, lacking = sum(map(len, found.blocks)), some(sorted(missing))
    if not whole:
        example = next(iter(missing.values())).path
        raise MissingData(f"the data lacks the images of its {count:,} trials, such as {example}")
    if left_out := count - sum(map(len, whole)):
        gaps.append(f"{left_out:,} trials are left out for lack of {lacking}")
    else:
        gaps.append(f"its sets go without {lacking}")
    return replace(kept, blocks=whole)


def with_whole_folds(found: TrialList, gaps: list[str]) -> TrialList:
    """A missing file in a user's list is a failure, unless its whole fold is missing."""
    missing = _missing(found)
    is_missing = np.array([each.id in missing for each in found.sets])
    blocks = [b for b in found.blocks if not is_missing[np.append(b.references, b.probes)].all()]
    if not blocks or is_missing[used(blocks)].mean() > 0.5:
        raise InputError(
            f"{len(missing):,} of its {len(found.sets):,} files are missing, such as "
            f"{next(iter(missing.values())).path}; say where its paths start with --data"
        )
    if absent := sorted({b.fold or 0 for b in found.blocks} - {b.fold or 0 for b in blocks}):
        gaps.append(f"left out, as none of their images is there: folds {some(map(str, absent))}")
    return replace(found, blocks=blocks)


def _missing(found: TrialList) -> dict[str, Sample]:
    samples = {s.id: s for at in used(found.blocks) for s in found.sets[at].samples}
    return {name: s for name, s in samples.items() if s.encoded is None and not is_file(s.path)}


def _without(each: SampleSet, missing: dict[str, Sample]) -> SampleSet:
    kept = [at for at, sample in enumerate(each.samples) if sample.id not in missing]
    media = [each.media[at] for at in kept] if each.media else []
    weights = [each.weights[at] for at in kept] if each.weights else []
    return SampleSet(each.id, [each.samples[at] for at in kept], media, weights)


def keeping(found: TrialList, is_kept: Array) -> TrialList:
    """Only the trials between these sets."""
    blocks = []
    for block in found.blocks:
        references, probes = is_kept[block.references], is_kept[block.probes]
        if not block.crossed:
            references = probes = references & probes
        genuine = None if block.genuine is None else block.genuine[probes]
        references, probes = block.references[references], block.probes[probes]
        blocks.append(replace(block, references=references, probes=probes, genuine=genuine))
    return replace(found, blocks=[block for block in blocks if len(block)])


def _has_both_kinds(sets: Sequence[SampleSet], block: Block) -> bool:
    genuine = by_subject(sets, block) if block.genuine is None else block.genuine
    return bool(genuine.any() and not genuine.all())


def by_subject(sets: Sequence[SampleSet], block: Block) -> Array:
    subjects = np.unique([each.subject for each in sets], return_inverse=True)
    first, second = subjects[1][block.pairs()].T
    return first == second


def used(blocks: Sequence[Block]) -> list[int]:
    """The positions of the sets in these blocks."""
    sides = (side for block in blocks for side in (block.references, block.probes))
    return sorted({at for side in sides for at in distinct(side)})


def distinct(positions: Array) -> list[int]:
    return np.flatnonzero(np.bincount(positions)).tolist()
