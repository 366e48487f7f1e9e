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
            return unit_length(probes[0]) @ unit_length(references[0]).T
        left, right = (np.hstack([*map(unit_length, side)]) for side in (probes, references))
        return (left / len(probes)) @ right.T
