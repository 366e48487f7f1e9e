"""One picture under several names, and the harm that it does to a protocol."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from biobench.components.memory import remembered_json
from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR, Sample
from biobench.core.storage import CacheEntry
from biobench.core.vectors import groups_of
from biobench.faces.images import read_image, source_of
from biobench.faces.near_copies import near_copies, show_the_same
from biobench.protocols.layout import Batch, Images
from biobench.protocols.plan import Plan

Copies = Sequence[Sequence[int]]  # groups of rows

_MOST_SELF_COMPARISONS = 0.05  # of the genuine trials; real collections have a few


def copies_among(
    images: Images, batches: Sequence[Batch], entries: Sequence[CacheEntry]
) -> list[list[int]]:
    """Rows with the same pixels, or that were saved again or resized."""
    found = [entry.read("digests", "hashes") for entry in entries]
    digests, hashes = (np.concatenate([own[name] for own in found]) for name in found[0])
    rows = np.concatenate([batch.rows for batch in batches])
    usable = np.flatnonzero(digests != "")
    starts = np.cumsum([0, *(len(batch.rows) for batch in batches)])

    def thumbnails(chosen: Array) -> Array:
        places = usable[chosen]
        owners = np.searchsorted(starts, places, "right") - 1
        parts = [(owners[own[0]], places[own]) for own in groups_of(owners)]
        return np.concatenate([entries[at]["thumbnails"][own - starts[at]] for at, own in parts])

    pictures = pd.factorize(digests[usable])[0]
    suspects = near_copies(hashes[usable], thumbnails)
    suspects = suspects[pictures[suspects[:, 0]] != pictures[suspects[:, 1]]]
    if len(near := pictures[suspects[_confirmed(images, rows[usable[suspects]])]]):
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array((np.ones(len(near)), tuple(near.T)), shape=(len(usable),) * 2)
        pictures = connected_components(links, directed=False)[1][pictures]
    is_repeated = np.bincount(pictures)[pictures] > 1
    repeated = rows[usable[is_repeated]]
    groups = [repeated[own].tolist() for own in groups_of(pictures[is_repeated]) if len(own)]
    return [own for own in groups if len({images.samples[row].id for row in own}) > 1]


def _confirmed(images: Images, pairs: Array) -> Array:
    """For each pair of rows, by their pixels."""

    @lru_cache(maxsize=16)
    def pixels(row: int) -> Array:
        return read_image(source_of(images.samples[row]))

    def compare() -> list[bool]:
        return [show_the_same(pixels(first), pixels(second)) for first, second in pairs.tolist()]

    asked = "copies", [images.contents[row] for row in pairs.ravel()]
    return np.array(remembered_json("biobench", asked, compare) if len(pairs) else [], bool)


def leaks(plan: Plan, copies: Copies) -> list[tuple[Sample, Sample]]:
    """Pairs of copies, of which a split trains on one and tests the other."""
    samples, found = plan.images.samples, {}
    trainings = [(split.training, split.eval) for split in plan.splits if split.training]
    for training, blocks in trainings if copies else ():
        trains, tests = np.zeros((2, len(samples)), bool)
        trains[plan.members.rows_of(training.rows)] = True
        for block in (plan.blocks[number] for number in blocks):
            tests[plan.members.rows_of(np.append(block.references, block.probes))] = True
        for rows in map(list, copies):
            if trains[rows].any() and tests[rows].any():
                first, second = rows[trains[rows].argmax()], rows[tests[rows].argmax()]
                found[rows[0]] = samples[first], samples[second]
    return list(found.values())


def self_comparisons(plan: Plan, copies: Copies) -> str | None:
    """Why the figures would flatter, if many genuine trials compare a picture with its copy."""
    if not copies or plan.record.as_published or len(plan.trials) == 1:
        return None
    picture = {plan.images.samples[row].id: at for at, rows in enumerate(copies) for row in rows}
    genuine = plan.trials[plan.trials["genuine"]]
    first, second = (genuine[side].astype(str).map(picture) for side in ("reference", "probe"))
    same = genuine[(first == second).to_numpy()]
    if len(same) <= max(1, _MOST_SELF_COMPARISONS * len(genuine)):
        return None
    example = f"{same['reference'].iloc[0]} = {same['probe'].iloc[0]}"
    return (
        f"{len(same):,} of its {len(genuine):,} genuine trials compare an image with its own copy, "
        f"such as {example}; remove the copies, which `biobench data check` lists"
    )


def copied_distractors(images: Images, copies: Copies) -> list[str]:
    """Those that are one of the protocol's own pictures, each as "distractor = picture"."""
    found = []
    for rows in copies:
        sides = {images.samples[row].subject == DISTRACTOR: images.samples[row].id for row in rows}
        if len(sides) == 2:
            found.append(f"{sides[True]} = {sides[False]}")
    return found
