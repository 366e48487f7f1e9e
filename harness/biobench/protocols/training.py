"""The training side of one split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.protocols.sets import Members


@dataclass(frozen=True)
class Training:
    """All that a fitted stage is told. It holds no name, and nothing of a test subject.

    Its rows are images for the stages before pooling, and sets for the classifier.
    """

    rows: Array
    subjects: Array  # an opaque index for each of `rows`
    parts: Array  # for each of `rows`; no subject or pair spans two
    pairs: Array  # positions in `rows`

    @classmethod
    def of(cls, pairs: Array, parts: Array, subjects: Array) -> Training:
        """From pairs of rows, each pair's part, and the subject of every row that there is."""
        rows, inverse = np.unique(pairs, return_inverse=True)
        local, row_parts = inverse.reshape(-1, 2), np.zeros(len(rows), int)
        row_parts[local] = np.unique(parts, return_inverse=True)[1][:, None]
        opaque = pd.factorize(subjects[rows])[0]
        return cls(rows, opaque, row_parts, local[np.lexsort(local.T)])

    def on_images(self, members: Members) -> Training:
        """From training on sets, to training on all the images in them."""
        if members.are_the_rows:
            return self
        positions, owner = members.paired(self.rows[self.pairs])
        subjects = np.full(members.rows.max() + 1, -1)
        subjects[members.rows[positions]] = self.subjects[self.pairs[owner]]
        return Training.of(members.rows[positions], self.parts[self.pairs[owner, 0]], subjects)

    def keeping(self, keep: Array) -> Training:
        """Only the rows where `keep` is True, and the pairs among them."""
        pairs = (np.cumsum(keep) - 1)[self.pairs[keep[self.pairs].all(axis=1)]]
        subjects = np.unique(self.subjects[keep], return_inverse=True)[1]
        return Training(self.rows[keep], subjects, self.parts[keep], pairs)

    def sample(self, count: int | None, from_the_end: bool = False) -> Training:
        """The rows of so many genuine pairs and so many impostor pairs; None for all."""
        if count is None:
            return self
        keep = np.zeros(len(self.rows), bool)
        for pairs in (self.pairs[self.genuine], self.pairs[~self.genuine]):
            keep[pairs[-count:] if from_the_end else pairs[:count]] = True
        return self.keeping(keep)

    @property
    def block(self) -> Block:
        """Its pairs as trials."""
        return Block.listing(self.rows[self.pairs])

    @property
    def genuine(self) -> Array:
        return self.subjects[self.pairs[:, 0]] == self.subjects[self.pairs[:, 1]]
