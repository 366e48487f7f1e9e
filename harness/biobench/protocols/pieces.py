"""Cuts blocks of trials into pieces of a size for one task."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from biobench.core.contracts import Array
from biobench.core.datasets import Block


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
        order = np.argsort(probes.astype(np.int64) * (references.max() + 1) + references)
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
