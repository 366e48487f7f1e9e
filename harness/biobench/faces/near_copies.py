"""Finds images that were saved again or resized, without comparing all with all."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from biobench.core.contracts import Array

SIDE = 32  # of a thumbnail
HASH_BYTES = 32
_BANDS, _BAND_BITS = 32, 24  # an image's hash is sorted by so many choices of its bits
_NEIGHBOURS = 4  # with which it is compared in each of those orders
_MOST_BITS = 48  # in which the hashes of a suspect pair differ
_LEAST_DETAIL = 1.0  # grey levels; plainer images cannot be told apart
_SAME_DETAIL = 0.85  # correlation
_COMPARED_SIDE = 192
_MOST_DIFFERENCE = 7  # grey levels; JPEG at quality 50 leaves up to 3, and a second photo from 14


def thumbnail(image: Array) -> Array:
    step = max(
        1, min(image.shape[:2]) // (16 * SIDE)
    )  # a large photo needs only some of its pixels
    grey = cv2.cvtColor(np.ascontiguousarray(image[::step, ::step]), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def perceptual_hash(small: Array) -> Array:
    import imagehash

    return np.packbits(imagehash.phash(Image.fromarray(small), 16, highfreq_factor=2).hash)


def near_copies(hashes: Array, thumbnails: Callable[[Array], Array]) -> Array:
    """Pairs of rows whose hashes and thumbnails agree, for `show_the_same` to confirm."""
    suspects = _suspects(hashes)
    if not len(suspects):
        return suspects
    rows, places = np.unique(suspects, return_inverse=True)
    details = np.array([_detail(each) for each in thumbnails(rows)])
    parts = np.array_split(places.reshape(-1, 2), len(suspects) // 4096 + 1)
    alike = [np.einsum("ij,ij->i", details[part[:, 0]], details[part[:, 1]]) for part in parts]
    return suspects[np.concatenate(alike) >= _SAME_DETAIL]


def show_the_same(first: Array, second: Array) -> bool:
    """Whether two images differ nowhere by more than saving one again would explain."""
    size = np.minimum(first.shape[1::-1], second.shape[1::-1])
    size = np.maximum(1, np.rint(size * min(0.5, _COMPARED_SIDE / size.max()))).astype(int)
    greys = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).astype(np.float32) for each in (first, second))
    a, b = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys)
    squares = cv2.GaussianBlur(a - b, (0, 0), 0.7) ** 2
    return bool(cv2.blur(squares, (5, 5)).max() <= _MOST_DIFFERENCE**2)


def _suspects(hashes: Array) -> Array:
    random, found = np.random.default_rng(0), [np.empty((0, 2), int)]
    for _ in range(_BANDS):
        keys: Array = np.zeros(len(hashes), np.uint32)
        for bit in random.choice(8 * HASH_BYTES, _BAND_BITS, replace=False):
            keys = keys << 1 | hashes[:, bit // 8] >> int(bit % 8) & 1
        order = np.argsort(keys, kind="stable")
        for step in range(1, _NEIGHBOURS + 1):
            pairs = np.column_stack([order[:-step], order[step:]])
            pairs = pairs[keys[pairs[:, 0]] == keys[pairs[:, 1]]]
            differing = np.bitwise_count(hashes[pairs[:, 0]] ^ hashes[pairs[:, 1]]).sum(axis=1)
            found.append(pairs[differing <= _MOST_BITS])
    return np.unique(np.concatenate(found), axis=0)


def _detail(small: Array) -> Array:
    """At unit length, and without the coarse shading that all portraits of one studio share."""
    grey = small.astype(np.float32)
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 1)).ravel()
    return detail / np.linalg.norm(detail) if detail.std() >= _LEAST_DETAIL else 0 * detail
