"""Cosine similarity. It learns nothing, so it also runs where there are no training subjects."""

from collections.abc import Sequence

import numpy as np

from biobench import Array, unit_length
from biobench_plugins.classifiers.pair_features import pair_features


class Cosine:
    def decision_function(self, X: Sequence[Array]) -> Array:
        return np.hstack(pair_features(X, "cosine")).mean(axis=1)

    def score_matrix(self, probes: Sequence[Array], references: Sequence[Array]) -> Array:
        if len(probes) == 1:
            return _at_unit_length(probes[0]) @ _at_unit_length(references[0]).T
        left, right = (np.hstack([*map(unit_length, side)]) for side in (probes, references))
        return (left / len(probes)) @ right.T


def _at_unit_length(rows: Array) -> Array:
    """Most features are so already, and dividing again would add 4% to the products."""
    return rows if abs(np.vecdot(rows, rows) - 1).max() < 1e-6 else unit_length(rows)
