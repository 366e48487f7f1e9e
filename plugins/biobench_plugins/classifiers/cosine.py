"""Cosine similarity. It learns nothing, so it also runs where there are no training subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biobench import Array, Device, resolve_device, unit_length
from biobench_plugins.classifiers.pair_features import pair_features


@dataclass
class Cosine:
    device: Device = "cpu"  # of the matrix products

    def decision_function(self, X: Sequence[Array]) -> Array:
        return np.hstack(pair_features(X, "cosine")).mean(axis=1)

    def score_matrix(self, probes: Sequence[Array], references: Sequence[Array]) -> Array:
        if len(probes) == 1:
            left, right = _at_unit_length(probes[0]), _at_unit_length(references[0])
        else:
            left, right = (np.hstack([*map(unit_length, side)]) for side in (probes, references))
            left /= len(probes)
        if (device := resolve_device(self.device)) == "cpu":
            return left @ right.T
        return products_on(device, left, right)


def products_on(device: str, left: Array, right: Array) -> Array:
    import torch

    first, second = (torch.tensor(side, device=device) for side in (left, right))
    return (first @ second.T).cpu().numpy()


def _at_unit_length(rows: Array) -> Array:
    """Most features are so already, and dividing again would add 4% to the products."""
    return rows if abs(np.vecdot(rows, rows) - 1).max() < 1e-6 else unit_length(rows)
