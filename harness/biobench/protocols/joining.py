"""Adds another design's trials to a design, as its dev trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Block, SampleSet
from biobench.core.engines import Design, Split
from biobench.core.errors import InputError, some
from biobench.core.names import name_order
from biobench.protocols.layout import content_of


def joined(design: Design, dev: Design, is_listed: bool) -> Design:
    """A list may call one image by another name, or another image by the same name."""
    sets, places = list(design.sets), []
    position = {each.id: at for at, each in enumerate(sets)}
    for each in dev.sets:
        at = position.get(each.id)
        if at is not None and is_listed and _source_of(each) != _source_of(sets[at]):
            samples = [replace(s, id=f"dev/{s.id}", other_ids=()) for s in each.samples]
            at, each = None, replace(each, id=f"dev/{each.id}", samples=samples)
        places.append(len(sets) if at is None else at)
        sets += [each] * (at is None)
    blocks = [
        replace(b, references=np.take(places, b.references), probes=np.take(places, b.probes))
        for b in dev.blocks
    ]
    gaps = [f"dev: {gap}" for gap in (*dev.gaps, *dev.unmatched)]
    if is_listed:
        gaps += _shared(sets, design.blocks, blocks)

    of_dev = {sets[at].subject for at in _used(blocks)} - {""}
    is_for_dev = np.array([each.subject in of_dev for each in sets])
    numbers = range(len(design.blocks), len(design.blocks) + len(blocks))
    splits, untrainable = [], design.untrainable
    for split in design.splits or [Split(range(len(design.blocks)))]:
        if split.training is not None and split.parts is not None and len(split.training):
            stays = ~is_for_dev[split.training].any(axis=1)
            split = replace(split, training=split.training[stays], parts=split.parts[stays])
            if not stays.all():
                untrainable = "has all of its training subjects in its dev trials"
        splits.append(replace(split, dev=numbers))
    if untrainable != design.untrainable:
        gaps.append("the subjects of its dev trials are left out of training")
    every, gaps = [*design.blocks, *blocks], [*design.gaps, *gaps]
    return replace(
        design, sets=sets, blocks=every, splits=splits, gaps=gaps, untrainable=untrainable
    )


def _source_of(each: SampleSet) -> str:
    """Its images' content. Where those are not at hand, as with embeddings, their ids."""
    contents = (content_of(replace(sample, landmarks={}, box=None)) for sample in each.samples)
    return "".join(c if size else s.id for s, (c, size) in zip(each.samples, contents, strict=True))


def _used(blocks: Sequence[Block]) -> Array:
    return np.unique(np.concatenate([side for b in blocks for side in (b.references, b.probes)]))


def _shared(sets: Sequence[SampleSet], tested: Sequence[Block], dev: Sequence[Block]) -> list[str]:
    """A message if they share people or images. To share a trial is refused."""
    picture, used = pd.factorize(np.array([*map(_source_of, sets)]))[0], (_used(tested), _used(dev))
    common = np.intersect1d(picture[used[0]], picture[used[1]])
    if len(common):
        pairs = [picture[np.concatenate([b.pairs() for b in own])] for own in (tested, dev)]
        among = [pd.DataFrame(np.sort(own[np.isin(own, common).all(axis=1)])) for own in pairs]
        if len(twice := among[0].merge(among[1]).drop_duplicates()):
            example = " ".join(sets[int(np.argmax(picture == at))].id for at in twice.iloc[0])
            raise InputError(f"{len(twice):,} dev trials are tested too, such as '{example}'")
    first, second = ({sets[at].subject for at in own} - {""} for own in used)
    images = {sets[at].subject or sets[at].id for at in used[0][np.isin(picture[used[0]], common)]}
    if both := sorted((first & second) | images, key=name_order):
        return [
            f"its dev and test trials share {some(both)}, so a threshold may suit the test trials "
            "better than it would new people"
        ]
    return []
