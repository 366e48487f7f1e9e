"""Cuts blocks of trials into pieces of a size for one task."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.vectors import groups_of, stable_order

# In trials. The largest takes some seconds, so that one scheduler can feed a thousand workers.
_SMALLEST_SHARE, _LARGEST_SHARE = 1 << 24, 1 << 29
_ENOUGH_SHARES = 12


@dataclass(frozen=True)
class Piece:
    """Its trials are in the order of the sets' numbers, since the table's gives labels away."""

    block: Block  # without labels
    firsts: Array  # for each probe, where its trials start in the table
    offsets: Array  # from there, for each reference of a crossed block; otherwise just 0

    @property
    def trials(self) -> Array:
        """The position in the table of each of its trials."""
        return (self.firsts[:, None] + self.offsets).ravel()


def pieces(blocks: Sequence[Block], chosen: Sequence[int], most: int) -> Iterator[Piece]:
    """Of the chosen blocks, with at most `most` trials each, or else one probe."""
    starts = np.cumsum([0, *map(len, blocks)])
    for number in (number for number in chosen if blocks[number].crossed):
        yield from _crossed(blocks[number], starts[number], most)
    if listed := [number for number in chosen if not blocks[number].crossed]:
        references = np.concatenate([blocks[number].references for number in listed])
        probes = np.concatenate([blocks[number].probes for number in listed])
        positions = np.concatenate([np.arange(starts[n], starts[n + 1]) for n in listed])
        order = stable_order(probes.astype(np.int64) * (references.max() + 1) + references)
        for part in np.split(order, range(most, len(order), most)):
            yield Piece(Block(references[part], probes[part]), positions[part], np.zeros(1, int))


def whole(blocks: Sequence[Block], chosen: Sequence[int]) -> Piece:
    """All trials of the chosen blocks, in the table's order."""
    starts, numbers = np.cumsum([0, *map(len, blocks)]), sorted(chosen)
    pairs = np.concatenate([blocks[number].pairs() for number in numbers])
    positions = np.concatenate([np.arange(starts[n], starts[n + 1]) for n in numbers])
    return Piece(Block.listing(pairs), positions, np.zeros(1, int))


def _crossed(block: Block, start: int, most: int) -> Iterator[Piece]:
    across, down = np.argsort(block.references), np.argsort(block.probes)
    step = max(1, most // len(across))
    for part in np.split(down, range(step, len(down), step)):
        piece = Block(block.references[across], block.probes[part], crossed=True)
        yield Piece(piece, start + part * len(across), across)


def rectangles(block: Block, height: int, width: int) -> Iterator[Block]:
    """A crossed block in parts of so many probes and references. If it is `once`, in squares."""
    width = height if block.once else width
    for top in range(0, len(block.probes), height):
        for left in range(0, top + 1 if block.once else len(block.references), width):
            sides = block.references[left : left + width], block.probes[top : top + height]
            if len(part := Block(*sides, crossed=True, once=block.once and left == top)):
                yield part


def shares(block: Block, most_listed: int) -> Iterator[Block]:
    """A large block in parts for a task each, with its labels. They depend on the block alone."""
    if not block.crossed:
        # By their probes, so that each part is a dense piece of the matrix.
        counts = np.bincount(block.probes)
        parts = ((np.cumsum(counts) - counts) // most_listed).astype(np.uint16)[block.probes]
        for own in groups_of(parts):
            genuine = None if block.genuine is None else block.genuine[own]
            yield Block(block.references[own], block.probes[own], genuine=genuine)
        return
    area = min(max(len(block) // _ENOUGH_SHARES, _SMALLEST_SHARE), _LARGEST_SHARE)
    down = math.ceil(len(block.probes) / max(area**0.5, area / len(block.references)))
    height = math.ceil(len(block.probes) / down)
    across = math.ceil(len(block.references) * height / area)
    yield from rectangles(block, height, math.ceil(len(block.references) / across))
