"""The peers of large.py. Each runs in its job's folder, and prints its seconds last."""

import sys
import time

import numpy as np
import pandas as pd

TILE = 2048


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ijb_script():
    """What InsightFace's evaluation does once it has the embeddings. It gives no intervals."""
    from sklearn.metrics import roc_curve

    def table(name):
        return pd.read_csv(f"meta/ijbc_{name}.txt", sep=" ", header=None)

    members, pairs = table("face_tid_mid"), table("template_pair_label").to_numpy()
    templates, media = members[1].to_numpy(), members[2].to_numpy()
    vectors = np.load("random.npz")["embeddings"]
    vectors *= table("name_5pts_score")[11].to_numpy(np.float32)[:, None]
    names = np.unique(templates)
    pooled = np.zeros((names.max() + 1, vectors.shape[1]))
    for name in names:
        (own,) = np.where(templates == name)
        means = [vectors[own[media[own] == each]].mean(axis=0) for each in np.unique(media[own])]
        pooled[name] = np.sum(means, axis=0)
    pooled, scores = unit(pooled), np.empty(len(pairs))
    for start in range(0, len(pairs), 100_000):
        first, second, _ = pairs[start : start + 100_000].T
        scores[start : start + 100_000] = np.sum(pooled[first] * pooled[second], axis=1)
    fmr, tar, _ = roc_curve(pairs[:, 2], scores)
    print({rate: tar[fmr <= rate].max() for rate in (1e-2, 1e-4, 1e-6)}, file=sys.stderr)


def faiss_search():
    """Each probe's 20 best candidates from an exact index, and from them rank 1."""
    import faiss

    vectors = np.load("random.npz")["embeddings"]
    faiss.normalize_L2(vectors)
    is_probe = np.zeros(len(vectors), bool)
    is_probe[:11_000] = np.arange(11_000) % 11 > 0
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors[~is_probe])
    found = index.search(vectors[is_probe], 20)[1]
    print(np.mean(found[:, 0] == np.flatnonzero(is_probe) // 11), file=sys.stderr)


def pair_products():
    """Only the products, on all cores, of vectors that are loaded already."""
    vectors, out = np.load("random.npz")["embeddings"], np.empty((TILE, TILE), np.float32)
    start = time.perf_counter()
    for top in range(0, len(vectors), TILE):
        for left in range(0, top + 1, TILE):
            product(vectors[top : top + TILE], vectors[left : left + TILE], out)
    return time.perf_counter() - start


def search_products():
    vectors, out = np.load("random.npz")["embeddings"], np.empty((TILE, TILE), np.float32)
    probes, gallery, start = vectors[:10_000], vectors[10_000:], time.perf_counter()
    for left in range(0, len(gallery), TILE):
        for top in range(0, len(probes), TILE):
            product(probes[top : top + TILE], gallery[left : left + TILE], out)
    return time.perf_counter() - start


def product(first, second, out):
    np.matmul(first, second.T, out=out[: len(first), : len(second)])


if __name__ == "__main__":
    began = time.perf_counter()
    print(globals()[sys.argv[1]]() or time.perf_counter() - began)
