"""Numbers a design's images and sets, and puts the images in batches.

Images are numbered in the order of their content's digest. That order tells a component nothing
about identity, and a changed image moves no batch but its own.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from itertools import pairwise, product

import numpy as np

from biobench.core.contracts import Array
from biobench.core.datasets import Sample, SampleSet
from biobench.core.digests import digest, file_sha256
from biobench.core.engines import Design
from biobench.faces.degrading import Degrader
from biobench.faces.preparation import Preparation
from biobench.protocols.sets import Members

_BATCH_IMAGES, _BATCH_BYTES = 256, 6 << 20
_BATCH_PHOTOS, _BATCH_PHOTO_BYTES = 64, 3 << 20  # that have to be cropped, and so are slower
_FEWEST_PHOTOS, _ENOUGH_BATCHES = 8, 16  # so that a small protocol has work for several cores


class _Use(IntFlag):
    REFERENCE = 1
    PROBE = 2
    TRAINING = 4


_ROLES = {_Use.REFERENCE: "reference", _Use.PROBE: "probe", _Use.TRAINING: "training"}


@dataclass(frozen=True)
class Batch:
    rows: range
    is_masked: bool
    is_tested: bool
    degrader: Degrader | None = None
    clean_rows: tuple[int, ...] = ()  # that show the same samples without the degradation


@dataclass(frozen=True)
class Images:
    """A row for each image. A sample has one more for its masks, and for each degradation."""

    samples: list[Sample]
    contents: list[str]  # each one's digest
    batches: list[Batch]  # those that only train come last

    @property
    def sections(self) -> list[int]:
        """The first row of each degradation, and of the images that only train."""
        return [
            later.rows.start
            for earlier, later in pairwise(self.batches)
            if earlier.degrader is not later.degrader or earlier.is_tested != later.is_tested
        ]


@dataclass(frozen=True)
class Layout:
    images: Images
    sets: list[SampleSet]  # in the order of their rows
    members: Members
    plain: Array  # the number of each of the design's sets, as a reference or in training
    as_probe: Array  # and as a probe, which is another where there are masks
    as_degraded: list[Array]  # and as a probe under each degradation


def lay_out(
    design: Design, faces: Preparation, degraders: Sequence[Degrader], reported: int
) -> Layout:
    """Only the probes of the first `reported` blocks are degraded."""
    uses = _uses(design, bool(faces.masks))
    role_bits: dict[tuple[str, bool], int] = defaultdict(int)
    samples: dict[tuple[str, bool], Sample] = {}
    for (index, is_masked), bits in uses.items():
        for sample in design.sets[index].samples:
            role_bits[sample.id, is_masked] |= bits
            samples[sample.id, is_masked] = sample
    roles = [
        "masked" if is_masked else _ROLES.get(bits, "several")  # type: ignore[call-overload]
        for (_, is_masked), bits in role_bits.items()
    ]
    images, order = arrange(list(samples.values()), roles, faces)
    row_of = dict(zip(samples, np.argsort(order).tolist(), strict=True))

    # A set's versions are 0 for plain, 1 for masked, and then one for each degradation.
    rows = {
        (index, int(is_masked)): [row_of[s.id, is_masked] for s in design.sets[index].samples]
        for index, is_masked in uses
    }
    if degraders:
        indices = np.unique(np.concatenate([block.probes for block in design.blocks[:reported]]))
        probes = {index: rows[index, int(bool(faces.masks))] for index in indices.tolist()}
        clean = sorted({row for own in probes.values() for row in own})
        end = max(batch.rows.stop for batch in images.batches if batch.is_tested)
        images, added = _with_degraded(images, clean, degraders), len(degraders) * len(clean)
        rows = {use: [row + added * (row >= end) for row in own] for use, own in rows.items()}
        rank = {row: at for at, row in enumerate(clean)}
        for number, (index, own) in product(range(len(degraders)), probes.items()):
            rows[index, 2 + number] = [end + number * len(clean) + rank[row] for row in own]

    ordered = sorted(rows, key=lambda use: min(rows[use]))
    numbers = np.full((2 + len(degraders), len(design.sets)), -1)
    for number, (index, version) in enumerate(ordered):
        numbers[version, index] = number
    sets = [design.sets[index] for index, _ in ordered]
    members = _members(sets, [rows[use] for use in ordered])
    as_probe = numbers[int(bool(faces.masks))]
    return Layout(images, sets, members, numbers[0], as_probe, list(numbers[2:]))


def _with_degraded(images: Images, probes: Sequence[int], degraders: Sequence[Degrader]) -> Images:
    """The other batches stay as they are, so that a study shares their work with a plain run."""
    tested = [batch for batch in images.batches if batch.is_tested]
    batches, order, is_probe = list(tested), list(range(tested[-1].rows.stop)), set(probes)
    for degrader, batch in product(degraders, tested):
        if clean := tuple(row for row in batch.rows if row in is_probe):
            rows = range(len(order), len(order) + len(clean))
            batches.append(replace(batch, rows=rows, degrader=degrader, clean_rows=clean))
            order += clean
    for batch in images.batches[len(tested) :]:
        batches.append(replace(batch, rows=range(len(order), len(order) + len(batch.rows))))
        order += batch.rows
    return Images([images.samples[i] for i in order], [images.contents[i] for i in order], batches)


def arrange(
    samples: Sequence[Sample], roles: Sequence[str], faces: Preparation
) -> tuple[Images, list[int]]:
    """The images in batches, each of one role, and the position in `samples` of each row."""
    contents, sizes = zip(*map(content_of, samples), strict=True)
    lots = [
        content if size else hashlib.sha256(sample.id.encode(errors="replace")).hexdigest()
        for sample, content, size in zip(samples, contents, sizes, strict=True)
    ]
    order: list[int] = []
    batches = []
    for role in ("reference", "probe", "masked", "several", "training"):
        chosen = sorted((i for i, own in enumerate(roles) if own == role), key=lots.__getitem__)
        wanted = _batches_wanted(len(chosen), sum(sizes[i] for i in chosen), faces)
        bits = math.ceil(math.log2(wanted))
        groups = defaultdict(list)
        for index in chosen:
            groups[int(lots[index][:8], 16) >> (32 - bits)].append(index)
        for group in groups.values():
            rows = range(len(order), len(order) + len(group))
            batches.append(Batch(rows, role == "masked", role != "training"))
            order += group
    return Images([samples[i] for i in order], [contents[i] for i in order], batches), order


def content_of(sample: Sample) -> tuple[str, int]:
    """The digest of a sample's image and of where its face is, and the image's size in bytes."""
    try:
        if sample.encoded is None:
            content, size = file_sha256(sample.path), sample.path.stat().st_size
        else:
            content, size = hashlib.sha256(sample.encoded).hexdigest(), len(sample.encoded)
    except (OSError, ValueError):
        content, size = "0" * 64, 0
    if sample.landmarks:
        content = digest(content, dict(sample.landmarks))
    return digest(content, sample.box) if sample.box else content, size


def _batches_wanted(count: int, size: int, faces: Preparation) -> float:
    if faces.crop == "none":
        return max(1, count / _BATCH_IMAGES, size / _BATCH_BYTES)
    for_the_cores = min(count / _FEWEST_PHOTOS, _ENOUGH_BATCHES)
    return max(1, count / _BATCH_PHOTOS, size / _BATCH_PHOTO_BYTES, for_the_cores)


def _uses(design: Design, has_masks: bool) -> dict[tuple[int, bool], int]:
    """What each set is used for, by its position and by whether it is masked."""
    bits = np.zeros((2, len(design.sets)), int)
    for block in design.blocks:
        bits[0, block.references] |= _Use.REFERENCE
        bits[int(has_masks), block.probes] |= _Use.PROBE
    for split in design.splits:
        if split.training is not None:
            bits[0, split.training.ravel()] |= _Use.TRAINING
    return {
        (index, bool(side)): int(bits[side, index]) for side, index in np.argwhere(bits).tolist()
    }


def _members(sets: Sequence[SampleSet], rows: Sequence[list[int]]) -> Members:
    numbers: dict[tuple[int, object], int] = {}
    media: list[int] = []
    weights: list[float] = []
    for number, each in enumerate(sets):
        own = each.media or range(len(each.samples))
        media += [numbers.setdefault((number, medium), len(numbers)) for medium in own]
        weights += each.weights or [1.0] * len(each.samples)
    sizes, flat = [len(own) for own in rows], [row for own in rows for row in own]
    return Members(np.array(sizes), np.array(flat), np.array(media), np.array(weights))
