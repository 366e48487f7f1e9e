"""The mutual nearest neighbours of search.py, for any device that torch has."""

import numpy as np
import torch
from torch import Tensor

from biobench import Array
from biobench_plugins.keypoints.products import Precision
from biobench_plugins.keypoints.search import Search


def torch_search(precision: Precision, device: str) -> Search:
    def pack(descriptors: Array) -> tuple[Tensor, Tensor]:
        """As on the CPU, only the factors are rounded, and the sums stay float32."""
        vectors = torch.tensor(descriptors, dtype=torch.float32, device=device)
        return vectors.to(getattr(torch, precision)).float(), vectors.square().sum(dim=1) / 2

    return Search(pack, _mutual_neighbours)


def _mutual_neighbours(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Array:
    (rows, row_offsets), (columns, column_offsets) = first, second
    if not len(rows) or not len(columns):
        return np.empty((0, 2), np.int64)
    distances = (row_offsets[:, None] + column_offsets).addmm_(rows, columns.T, alpha=-1)
    forward, backward = (distances.argmin(dim=side).cpu().numpy() for side in (1, 0))
    mutual = np.flatnonzero(backward[forward] == np.arange(len(forward)))
    return np.column_stack([mutual, forward[mutual]])
