"""Which images make each set, and how much each counts."""

from dataclasses import dataclass

import numpy as np

from biobench.core.contracts import Array
from biobench.core.vectors import spans


@dataclass(frozen=True)
class Members:
    """The members of all sets, one set after the other. It holds no names."""

    sizes: Array  # of each set
    rows: Array  # each member's image
    media: Array  # each member's medium, by a number that no other set uses
    weights: Array

    @property
    def are_the_rows(self) -> bool:
        """Whether set i is just image i, so that there is nothing to pool."""
        return bool((self.sizes == 1).all() and (self.rows == np.arange(len(self.rows))).all())

    def rows_of(self, sets: Array) -> Array:
        """The images in these sets."""
        distinct = np.unique(sets)
        return self.rows[spans(self._starts()[distinct], self.sizes[distinct])]

    def paired(self, pairs: Array) -> tuple[Array, Array]:
        """The positions of all pairs of members in these pairs of sets, and which each is in."""
        sizes = self.sizes[pairs]
        counts = sizes.prod(axis=1)
        owner = np.repeat(np.arange(len(pairs)), counts)
        within = np.divmod(spans(np.zeros_like(counts), counts), sizes[owner, 1])
        return self._starts()[pairs[owner]] + np.column_stack(within), owner

    def shares(self, usable: Array) -> Array:
        """Each member's weight, shared with the other usable members of its medium."""
        in_medium = np.bincount(self.media, usable)[self.media]
        return np.where(usable, self.weights / np.maximum(in_medium, 1), 0)

    def _starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes
