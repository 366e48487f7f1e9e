"""Numbers a design's images and sets, and puts the images in batches.

Images are numbered in the order of their content's digest. That order tells a component nothing
about identity, and a changed image moves no batch but its own.
"""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from itertools import pairwise, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biobench.core.contracts import Array
from biobench.core.datasets import Sample, SampleSet
from biobench.core.digests import digest, file_sha256
from biobench.core.engines import Design
from biobench.core.vectors import spans, stable_order
from biobench.faces.degrading import Degrader
from biobench.faces.preparation import Preparation
from biobench.protocols.census import used_sets
from biobench.protocols.sets import Members

_BATCH_IMAGES, _BATCH_BYTES = 256, 6 << 20
_BATCH_PHOTOS, _BATCH_PHOTO_BYTES = 64, 3 << 20  # that have to be cropped, and so are slower
_FEWEST_PHOTOS, _ENOUGH_BATCHES = 8, 16  # so that a small protocol has work for several cores
_ABSENT = "0" * 64, 0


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
    has_masks = bool(faces.masks)
    versions, indices, bits = _uses(design, has_masks)  # version 0 is plain, and 1 is masked
    sets = [design.sets[index] for index in indices.tolist()]
    sizes = np.array([len(each.samples) for each in sets])
    images, rows = _images_of(sets, versions.repeat(sizes), bits.repeat(sizes), faces)

    if degraders:  # each adds a version of the probes
        is_probe = np.isin(indices, np.concatenate([b.probes for b in design.blocks[:reported]]))
        is_probe &= versions == has_masks
        clean, ranks = np.unique(rows[is_probe.repeat(sizes)], return_inverse=True)
        end = max(batch.rows.stop for batch in images.batches if batch.is_tested)
        images, numbers = _with_degraded(images, clean.tolist(), degraders), range(len(degraders))
        moved = rows + len(degraders) * len(clean) * (rows >= end)
        rows = np.concatenate([moved, *(end + number * len(clean) + ranks for number in numbers)])
        versions = np.append(versions, 2 + np.repeat(numbers, is_probe.sum()))
        indices, sizes = (
            np.append(a, np.tile(a[is_probe], len(numbers))) for a in (indices, sizes)
        )

    starts = np.cumsum(sizes) - sizes
    order = stable_order(np.minimum.reduceat(rows, starts))
    numbered = np.full((2 + len(degraders), len(design.sets)), -1, np.int32)
    numbered[versions[order], indices[order]] = np.arange(len(order))
    sets = [design.sets[index] for index in indices[order].tolist()]
    members = _members(sets, sizes[order], rows[spans(starts[order], sizes[order])])
    return Layout(images, sets, members, numbered[0], numbered[int(has_masks)], list(numbered[2:]))


def _images_of(
    sets: Sequence[SampleSet], masked: Array, bits: Array, faces: Preparation
) -> tuple[Images, Array]:
    """Also the row of each of the sets' samples. `masked` and `bits` have an entry for each."""
    samples = [sample for each in sets for sample in each.samples]
    ids = pd.factorize(np.array([sample.id for sample in samples], object))[0]
    image, keys = pd.factorize(2 * ids + masked)
    role_bits, examples = np.zeros((2, len(keys)), int)
    np.bitwise_or.at(role_bits, image, bits)
    examples[image] = np.arange(len(samples))
    roles = np.array([_ROLES.get(_Use(each), "several") for each in range(8)], object)[role_bits]
    roles[keys % 2 == 1] = "masked"
    images, order = arrange([samples[at] for at in examples.tolist()], roles, faces)
    rows = np.empty_like(order)
    rows[order] = np.arange(len(order))
    return images, rows[image]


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
    samples: Sequence[Sample], roles: ArrayLike, faces: Preparation
) -> tuple[Images, Array]:
    """The images in batches, each of one role, and the position in `samples` of each row."""
    found = [*map(content_of, samples)]
    sizes = np.array([size for _, size in found])
    digests = [
        bytes.fromhex(content) if size else hashlib.sha256(s.id.encode(errors="replace")).digest()
        for s, (content, size) in zip(samples, found, strict=True)
    ]
    lots = np.frombuffer(b"".join(digests), ">u8")[::4].astype(np.uint64)
    parts, batches, row = [], [], 0
    for role in ("reference", "probe", "masked", "several", "training"):
        chosen = np.flatnonzero(np.asarray(roles) == role)
        parts.append(chosen := chosen[np.argsort(lots[chosen], kind="stable")])
        bits = math.ceil(math.log2(_batches_wanted(len(chosen), sizes[chosen].sum(), faces)))
        prefixes = lots[chosen] >> np.uint64(32) >> np.uint64(32 - bits)
        for count in np.unique(prefixes, return_counts=True)[1].tolist():
            batches.append(
                Batch(range(row, row := row + count), role == "masked", role != "training")
            )
    order = np.concatenate(parts)
    listed = order.tolist()
    return Images([samples[i] for i in listed], [found[i][0] for i in listed], batches), order


def content_of(sample: Sample) -> tuple[str, int]:
    """The digest of a sample's image and of where its face is, and the image's size in bytes."""
    try:
        if sample.encoded is not None:
            content, size = hashlib.sha256(sample.encoded).hexdigest(), len(sample.encoded)
        elif os.access(sample.path, os.R_OK):  # with embeddings, a million may be absent
            content, size = file_sha256(sample.path), sample.path.stat().st_size
        else:
            return _ABSENT
    except OSError, ValueError:
        return _ABSENT
    if sample.landmarks:
        content = digest(content, dict(sample.landmarks))
    return digest(content, sample.box) if sample.box else content, size


def _batches_wanted(count: int, size: int, faces: Preparation) -> float:
    if faces.crop == "none":
        return max(1, count / _BATCH_IMAGES, size / _BATCH_BYTES)
    for_the_cores = min(count / _FEWEST_PHOTOS, _ENOUGH_BATCHES)
    return max(1, count / _BATCH_PHOTOS, size / _BATCH_PHOTO_BYTES, for_the_cores)


def _uses(design: Design, has_masks: bool) -> tuple[Array, Array, Array]:
    """For each use of a set: whether it is masked, the set's position, and what it is used for."""
    bits = np.zeros((2, len(design.sets)), int)
    for block in design.blocks:
        bits[0, used_sets([block.references])] |= _Use.REFERENCE
        bits[int(has_masks), used_sets([block.probes])] |= _Use.PROBE
    for split in design.splits:
        if split.training is not None:
            bits[0, split.training.ravel()] |= _Use.TRAINING
    masked, indices = np.nonzero(bits)
    return masked, indices, bits[masked, indices]


def _members(sets: Sequence[SampleSet], sizes: Array, rows: Array) -> Members:
    media, weights, starts = np.arange(len(rows)), np.ones(len(rows)), np.cumsum(sizes) - sizes
    for each, start in zip(sets, starts.tolist(), strict=True):
        if each.media:
            firsts: dict[str, int] = {}
            own = [firsts.setdefault(medium, at) for at, medium in enumerate(each.media, start)]
            media[start : start + len(own)] = own
        if each.weights:
            weights[start : start + len(each.weights)] = each.weights
    return Members(sizes, rows, media, weights)
