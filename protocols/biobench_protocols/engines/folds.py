"""Splits for trials in folds."""

from collections.abc import Sequence

import numpy as np

from biobench import Block, Split


def fold_splits(blocks: Sequence[Block], numbers: Sequence[int], trains: bool) -> list[Split]:
    """Among the blocks with these numbers, each fold is tested, and the others come before it."""
    splits = []
    for fold in sorted({blocks[number].fold or 0 for number in numbers}):
        own = [number for number in numbers if blocks[number].fold == fold]
        others = [number for number in numbers if blocks[number].fold != fold]
        pairs = parts = None
        if trains:
            pairs = np.concatenate([blocks[number].pairs() for number in others])
            parts = np.concatenate([np.full(len(blocks[n]), blocks[n].fold) for n in others])
        splits.append(Split(own, others, pairs, parts))
    return splits
